//! Reads and writes grids as text, with one character for each cell and one line for each row.

use std::io::{self, Write};

use epigrid_core::{
    Color, Schema,
    ndarray::{Array2, ArrayView2},
};

use crate::{ReadError, error::Place, shapes::brightness};

/// Writes each row as a line. If `colored`, ANSI escape codes give each cell its colour as the background.
pub fn write_text(mut out: impl Write, grid: ArrayView2<'_, u8>, schema: &Schema, colored: bool) -> io::Result<()> {
    let escapes: Vec<_> = schema.legend.iter().map(|look| ansi_escape(look.color)).collect();
    let mut line = String::new();
    for row in grid.rows() {
        line.clear();
        let mut previous = None;
        for &look in row {
            if colored && previous.replace(look) != Some(look) {
                line.push_str(&escapes[usize::from(look)]);
            }
            line.push(schema.legend[usize::from(look)].symbol);
        }
        line.push_str(if colored { "\x1b[0m\n" } else { "\n" });
        out.write_all(line.as_bytes())?;
    }
    out.flush()
}

/// Sets both background and foreground, so that white and black cells show on light and dark terminals alike.
fn ansi_escape(background: Color) -> String {
    let Color([red, green, blue]) = background;
    let grey = if brightness(background) >= 0.5 { 0 } else { 255 };
    format!("\x1b[48;2;{red};{green};{blue};38;2;{grey};{grey};{grey}m")
}

/// Reads a map in the legend's characters. Of two looks with the same character, the first is taken.
///
/// A byte-order mark, blank lines, trailing blanks and captions above the map (lines that start with `# `) are ignored.
/// Any kind of line ending is accepted.
pub fn read_text(text: &str, schema: &Schema) -> Result<Array2<u8>, ReadError> {
    let look_of = |symbol: char| schema.legend.iter().position(|look| look.symbol == symbol);
    let lines = text.trim_start_matches('\u{feff}').lines().flat_map(|line| line.trim_end_matches('\r').split('\r'));
    let rows = lines.map(|row| row.trim_end_matches(|end: char| end.is_whitespace() && look_of(end).is_none()));

    let (mut cells, mut first_row) = (Vec::new(), None);
    for (line, row) in (1..).zip(rows).filter(|(_, row)| !row.is_empty()) {
        if row.starts_with("# ") && row.chars().any(|symbol| look_of(symbol).is_none()) {
            let Some((first_line, _)) = first_row else { continue };
            let message = format!("a caption after the map that starts on line {first_line}; a file holds one map");
            return Err(ReadError::at(Place::Character { line, column: 1 }, message));
        }
        let start = cells.len();
        for (column, symbol) in (1..).zip(row.chars()) {
            let unknown = || ReadError::at(Place::Character { line, column }, unknown_symbol(symbol, schema));
            cells.push(look_of(symbol).ok_or_else(unknown)? as u8);
        }
        let length = cells.len() - start;
        let (first_line, width) = *first_row.get_or_insert((line, length));
        if length != width {
            let message = format!("this row's length is {length}, but that of line {first_line} is {width}");
            return Err(ReadError::at(Place::Character { line, column: length.min(width) + 1 }, message));
        }
    }
    let (_, width) = first_row.ok_or_else(|| ReadError::new("the map is empty"))?;
    Ok(Array2::from_shape_vec((cells.len() / width, width), cells).expect("the rows are equally long"))
}

fn unknown_symbol(symbol: char, schema: &Schema) -> String {
    let known: Vec<_> = schema.legend.iter().map(|look| format!("{:?} ({})", look.symbol, look.name)).collect();
    format!("{symbol:?} is no character of `{}`, which has {}", schema.name, known.join(", "))
}
