//! Tables as spreadsheets save them: any of three delimiters, titles above the header, empty rows and columns.

mod numbers;

use std::sync::Arc;

use epigrid_core::Value;
pub(crate) use numbers::DecimalMark;

use crate::{
    InputError,
    error::{Origin, Source},
    keys::Key,
};

/// Where several fit, the first wins: a lone column of `0,5` is not two columns.
const DELIMITERS: [u8; 3] = *b"\t;,";
/// The header is looked for in this many rows.
const MOST_TITLE_ROWS: usize = 100;

struct Row {
    /// Where it starts in the text.
    offset: usize,
    /// Trimmed, and without the empty ones at the end.
    cells: Vec<Box<str>>,
}

pub(crate) struct Sheet {
    source: Arc<Source>,
    delimiter: u8,
    header: Row,
    rows: Vec<Row>,
}

/// The rows that hold anything but a comment.
fn split(text: &str, delimiter: u8) -> impl Iterator<Item = Row> {
    let reader =
        csv::ReaderBuilder::new().delimiter(delimiter).has_headers(false).flexible(true).from_reader(text.as_bytes());
    // A flexible reader of valid text in memory has no way to fail.
    reader.into_records().map_while(Result::ok).filter_map(move |record| {
        let clean = |cell: &str| cell.trim().trim_matches('"').trim_matches(['\u{200B}', '\u{FEFF}']).into();
        let mut cells: Vec<Box<str>> = record.iter().map(clean).collect();
        cells.truncate(cells.iter().rposition(|cell| !cell.is_empty())? + 1);
        let offset = record.position()?.byte() as usize;
        let blank_lines = text[offset..].len() - text[offset..].trim_start_matches('\n').len();
        (!cells[0].starts_with("# ")).then_some(Row { offset: offset + blank_lines, cells })
    })
}

impl Sheet {
    /// Reads a table whose header is the row with the most names that `is_name` knows.
    pub fn with_header(source: Arc<Source>, is_name: impl Fn(&str) -> bool) -> Result<Self, InputError> {
        let mut best = None;
        for delimiter in DELIMITERS {
            for (index, row) in split(&source.text, delimiter).take(MOST_TITLE_ROWS).enumerate() {
                // With no name known, the widest row is the one to complain about.
                let names = row.cells.iter().filter(|cell| is_name(cell)).count();
                let score = (names, if names == 0 { row.cells.len() } else { 0 });
                if best.is_none_or(|(best, _, _)| score > best) {
                    best = Some((score, delimiter, index));
                }
            }
        }
        let empty = || InputError::new(format!("{} has no rows below a header", source.name));
        let (_, delimiter, index) = best.ok_or_else(empty)?;
        let mut rows = split(&source.text, delimiter).skip(index);
        let (header, rows) = (rows.next().ok_or_else(empty)?, rows.collect::<Vec<_>>());
        if rows.is_empty() {
            return Err(empty());
        }
        let sheet = Self { source, delimiter, header, rows };
        sheet.refuse_stray_cells()?;
        Ok(sheet)
    }

    /// A value under no name would be lost, or means that a decimal comma was taken for a delimiter.
    fn refuse_stray_cells(&self) -> Result<(), InputError> {
        for row in &self.rows {
            let unnamed = |&(column, cell): &(usize, &str)| {
                !cell.is_empty() && self.header.cells.get(column).is_none_or(|name| name.is_empty())
            };
            if let Some((column, cell)) = row.cells.iter().map(AsRef::as_ref).enumerate().find(unnamed) {
                let hint = if column == 0 { "; save the table without its row numbers" } else { "" };
                return Err(self
                    .origin(row)
                    .error(format!("`{cell}` is in column {}, which has no name in the header{hint}", column + 1)));
            }
        }
        Ok(())
    }

    /// Reads a rectangle of numbers, below any titles, as its width and its numbers in reading order.
    pub fn grid(source: Arc<Source>, allowed: &epigrid_core::Domain) -> Result<(usize, Vec<f64>), InputError> {
        // A row of "no data" is no title: skipping it would move the map.
        let is_datum = |cell: &str| {
            [DecimalMark::Point, DecimalMark::Comma].into_iter().any(|mark| mark.parse(cell).is_some())
                || ["NA", "N/A", "#N/A", "null", "none", "-", "?"].iter().any(|gap| gap.eq_ignore_ascii_case(cell))
        };
        let last_line = source.text.trim_end().lines().next_back().unwrap_or_default().as_bytes();
        let delimiter =
            DELIMITERS.into_iter().chain([b' ']).find(|delimiter| last_line.contains(delimiter)).unwrap_or(b',');
        let (mut width, mut numbers) = (None, Vec::new());
        for row in split(&source.text, delimiter).skip_while(|row| !row.cells.iter().any(|cell| is_datum(cell))) {
            let (origin, expected) = (source.at(row.offset..usize::MAX), *width.get_or_insert(row.cells.len()));
            if row.cells.len() != expected {
                return Err(
                    origin.error(format!("this row has {} numbers, but the first has {expected}", row.cells.len()))
                );
            }
            for (column, cell) in (1..).zip(&row.cells) {
                // Numbers this small have no thousands, so either mark is a decimal one.
                let mark = if cell.contains(',') { DecimalMark::Comma } else { DecimalMark::Point };
                let number = mark.parse(cell).and_then(|number| allowed.admit(&number)?.number());
                numbers.push(
                    number.ok_or_else(|| origin.error(format!("column {column} must be {allowed}, not `{cell}`")))?,
                );
            }
        }
        Ok((
            width.ok_or_else(|| InputError::new(format!("{} is neither a PNG nor a CSV of numbers", source.name)))?,
            numbers,
        ))
    }

    fn origin(&self, row: &Row) -> Origin {
        self.source.at(row.offset..usize::MAX)
    }

    pub fn rows(&self) -> usize {
        self.rows.len()
    }

    /// The position and name of each column that has one.
    pub fn header(&self) -> impl Iterator<Item = (usize, (&str, Origin))> {
        let names = self.header.cells.iter().map(|name| (name.as_ref(), self.origin(&self.header)));
        names.enumerate().filter(|(_, (name, _))| !name.is_empty())
    }

    pub fn cells(&self, column: usize) -> impl Iterator<Item = (&str, Origin)> {
        self.rows.iter().map(move |row| (row.cells.get(column).map_or("", AsRef::as_ref), self.origin(row)))
    }

    /// A column's numbers, in the one format that fits all its rows. A cell that is no number stays text.
    pub fn numbers(&self, column: usize, key: &Key, mark: Option<DecimalMark>) -> Result<Vec<Value>, InputError> {
        let mark = mark.map_or_else(|| self.decide_mark(column, key), Ok)?;
        let name = &key.name;
        let number = |(cell, origin): (&str, Origin)| match (mark.parse(cell), mark.other().parse(cell)) {
            (Some(number), _) => Ok(number),
            (None, Some(_)) => {
                Err(origin.error(format!("`{cell}` does not fit `{name}`, whose `decimal` mark is \"{mark}\"")))
            }
            (None, None) => Ok(cell.into()),
        };
        self.cells(column).map(number).collect()
    }

    fn decide_mark(&self, column: usize, key: &Key) -> Result<DecimalMark, InputError> {
        let name = &key.name;
        if let Some(mark) = self.cells(column).find_map(|(cell, _)| DecimalMark::shown_by(cell)) {
            return Ok(mark);
        }
        // `1.234` is in doubt where semicolons or other cells suggest a country of decimal commas. So is `1.000` for a
        // whole number, unless other cells have decimal points.
        let is_shown =
            |mark| self.rows.iter().flat_map(|row| &row.cells).any(|cell| DecimalMark::shown_by(cell) == Some(mark));
        let point_in_doubt = self.delimiter == b';'
            || is_shown(DecimalMark::Comma)
            || key.domain.is_whole() && !is_shown(DecimalMark::Point);
        for (cell, origin) in self.cells(column).filter(|(cell, _)| point_in_doubt || cell.contains(',')) {
            if let (Some(point), Some(comma)) = (DecimalMark::Point.parse(cell), DecimalMark::Comma.parse(cell))
                && point != comma
            {
                return Err(origin.error(format!(
                    "`{cell}` in `{name}` could be {point} or {comma}; settle it with `decimal = \".\"` or `decimal = \",\"` under `[design]`"
                )));
            }
        }
        Ok(DecimalMark::Point)
    }
}
