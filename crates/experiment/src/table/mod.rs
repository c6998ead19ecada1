//! Reads tables as spreadsheets save them: any of four delimiters, titles above the header, empty rows and columns.

mod columns;
pub(crate) mod date_column;
mod date_parser;
mod matrix;
mod number_parser;
mod typed_columns;

use std::{cell::OnceCell, cmp::Reverse, sync::Arc};

pub(crate) use columns::{NumberColumn, is_missing};
pub(crate) use number_parser::DecimalMark;
use typed_columns::TypedColumn;

use crate::error::{InputError, Origin, Source};

/// If several delimiters fit equally well, the first wins, so a single column of `0,5` is not read as two columns.
const DELIMITERS: [u8; 4] = *b"\t;,|";
/// The header is looked for in this many rows.
const MAX_TITLE_ROWS: usize = 100;
/// Enough for the largest sweep, with an empty line after each point.
const MAX_LINES: usize = 20_000_000;
/// Each cell takes about fifty bytes while the table is read.
pub(crate) const MAX_CELLS: usize = 50_000_000;

struct Row {
    /// The row's byte offset in the text. In a table of typed columns, the row's number from 1.
    offset: usize,
    /// The trimmed cells, without trailing empty ones.
    cells: Vec<Box<str>>,
    /// The number of cells, including trailing empty ones.
    width: usize,
    /// Whether an unclosed quote has merged several lines into one cell.
    has_stray_quote: bool,
}

/// A header and at least one row, from a CSV or Parquet file.
pub(crate) struct DataTable {
    source: Arc<Source>,
    delimiter: u8,
    header: Row,
    rows: Vec<Row>,
    /// The columns of a Parquet table, whose rows have no `cells`. Empty for CSV.
    typed: Vec<TypedColumn>,
    /// Whether any cell clearly has a decimal point, and whether any has a decimal comma. Cached for all columns.
    detected_marks: OnceCell<[bool; 2]>,
}

/// Splits the text into rows, skipping empty rows and comments. With a space as the delimiter, so is any run of them.
fn split_rows(text: &str, delimiter: u8) -> impl Iterator<Item = Row> {
    let mut reader =
        csv::ReaderBuilder::new().delimiter(delimiter).has_headers(false).flexible(true).from_reader(text.as_bytes());
    let records = std::iter::from_fn(move || {
        // A flexible reader of valid text in memory has no way to fail.
        let record = reader.records().next()?.ok()?;
        Some((record.position()?.byte() as usize..reader.position().byte() as usize, record))
    });
    records.filter_map(move |(span, record)| {
        let clean = |cell: &str| cell.trim().trim_matches('"').trim_matches(['\u{200B}', '\u{FEFF}']).into();
        let mut cells: Vec<Box<str>> = record.iter().map(clean).collect();
        cells.retain(|cell| delimiter != b' ' || !cell.is_empty());
        let width = cells.len();
        cells.truncate(cells.iter().rposition(|cell| !cell.is_empty())? + 1);
        let written = text[span.clone()].trim_start_matches('\n');
        let is_closed = |cell: &str| written.contains(&format!("\"{}\"", cell.replace('"', "\"\"")));
        let has_stray_quote = record.iter().rfind(|cell| cell.contains('\n')).is_some_and(|cell| !is_closed(cell));
        (has_stray_quote || !(cells[0].starts_with("# ") || delimiter == b' ' && &*cells[0] == "#")).then_some(Row {
            offset: span.end - written.len(),
            cells,
            width,
            has_stray_quote,
        })
    })
}

/// Refuses a table that would fill the memory, before any row is parsed.
fn check_size(source: &Source, delimiters: &[u8]) -> Result<(), InputError> {
    let count = |wanted: u8| source.text.bytes().filter(|&byte| byte == wanted).count();
    let lines = count(b'\n');
    let cells = lines + delimiters.iter().map(|&delimiter| count(delimiter)).max().unwrap_or(0);
    let sizes = [(lines, MAX_LINES, "lines"), (cells, MAX_CELLS, "cells")];
    sizes.into_iter().find(|(size, most, _)| size > most).map_or(Ok(()), |(size, most, what)| {
        Err(InputError::new(format!("{} has about {size} {what}, over the limit of {most} for a table", source.name)))
    })
}

impl DataTable {
    /// Reads a CSV table. The header and the delimiter are those that give the most names accepted by `is_name`.
    pub fn from_csv(source: Arc<Source>, is_name: impl Fn(&str) -> bool) -> Result<Self, InputError> {
        check_size(&source, &DELIMITERS)?;
        let mut best = None;
        for delimiter in DELIMITERS {
            for (index, row) in split_rows(&source.text, delimiter).take(MAX_TITLE_ROWS).enumerate() {
                // If no name is known, take the widest row, so that the error lists its names.
                let names = row.cells.iter().filter(|cell| is_name(cell)).count();
                let score = (names, if names == 0 { row.cells.len() } else { 0 });
                if best.is_none_or(|(best, _, _)| score > best) {
                    best = Some((score, delimiter, index));
                }
            }
        }
        if best.is_none_or(|((names, _), ..)| names == 0)
            && let Some(table) = Self::as_numpy_saves(&source, &is_name)
        {
            return Ok(table);
        }
        let empty = || InputError::new(format!("{} has no rows below a header", source.name));
        let (_, delimiter, index) = best.ok_or_else(empty)?;
        let mut rows = split_rows(&source.text, delimiter).skip(index);
        let (mut header, rows) = (rows.next().ok_or_else(empty)?, rows.collect::<Vec<_>>());
        if let Some(row) = rows.iter().chain([&header]).find(|row| row.has_stray_quote) {
            let message =
                "a quote in this row is not closed, and would swallow the rows below; close it, or take it out";
            return Err(source.at(row.offset..usize::MAX).error(message));
        }
        if rows.is_empty() {
            return Err(empty());
        }
        // R's `write.table` numbers the rows in quotes, and leaves that column out of the header.
        let is_numbered = |(number, row): (usize, &Row)| {
            row.width == header.width + 1 && source.text[row.offset..].starts_with(&format!("\"{number}\""))
        };
        if (1..).zip(&rows).all(is_numbered) {
            header.cells.insert(0, "".into());
            header.width += 1;
        }
        Ok(Self::new(source, delimiter, header, rows))
    }

    /// A table whose cells are separated by spaces or whose header is a comment, if that gives it a known name.
    fn as_numpy_saves(source: &Arc<Source>, is_name: &dyn Fn(&str) -> bool) -> Option<Self> {
        let lines = source
            .text
            .split_inclusive('\n')
            .scan(0, |end, line| Some((std::mem::replace(end, *end + line.len()), line)));
        let headers = lines.take(MAX_TITLE_ROWS).flat_map(|(offset, line)| {
            let split = move |delimiter| {
                Some((delimiter, Row { offset, ..split_rows(line.trim_start_matches(['#', ' ']), delimiter).next()? }))
            };
            DELIMITERS.into_iter().chain([b' ']).filter_map(split)
        });
        let names = |header: &Row| header.cells.iter().filter(|cell| is_name(cell)).count();
        let (delimiter, header) =
            headers.filter(|(_, header)| names(header) > 0).min_by_key(|(_, header)| Reverse(names(header)))?;
        let rows: Vec<_> = split_rows(&source.text, delimiter).filter(|row| row.offset > header.offset).collect();
        // With spaces, an empty cell would shift the later ones.
        let is_regular = !rows.is_empty()
            && rows.iter().all(|row| !row.has_stray_quote && (delimiter != b' ' || row.width == header.width));
        is_regular.then(|| Self::new(source.clone(), delimiter, header, rows))
    }

    /// Reads a table without a header, whose columns have these `names`.
    pub fn without_header(source: Arc<Source>, names: &[&str], origin: &Origin) -> Result<Self, InputError> {
        check_size(&source, &DELIMITERS)?;
        let first_width = |delimiter| split_rows(&source.text, delimiter).next().map_or(0, |row| row.cells.len());
        let delimiters = || DELIMITERS.into_iter().chain([b' ']);
        let widest = delimiters().map(first_width).max().unwrap_or(0);
        let Some(delimiter) = delimiters()
            .find(|&delimiter| first_width(delimiter) == names.len())
            .filter(|_| names.len() > 1 || widest == 1)
        else {
            return Err(origin.error(format!(
                "`columns` has {} names, but {} has {widest} columns",
                names.len(),
                source.name
            )));
        };
        let header = Row {
            offset: 0,
            cells: names.iter().map(|&name| name.into()).collect(),
            width: names.len(),
            has_stray_quote: false,
        };
        let rows = split_rows(&source.text, delimiter).collect();
        Ok(Self::new(source, delimiter, header, rows))
    }

    fn new(source: Arc<Source>, delimiter: u8, header: Row, rows: Vec<Row>) -> Self {
        Self { source, delimiter, header, rows, typed: Vec::new(), detected_marks: OnceCell::new() }
    }

    /// Drops the column with this name, or with an empty name those that have none.
    pub fn ignore(&mut self, name: &str, origin: &Origin) -> Result<(), InputError> {
        let columns = match name {
            "" => (0..self.header.cells.len()).filter(|&column| self.header.cells[column].is_empty()).collect(),
            _ => vec![self.find(name, origin)?],
        };
        for column in columns {
            let cells = self.rows.iter_mut().chain([&mut self.header]).filter_map(|row| row.cells.get_mut(column));
            cells.for_each(|cell| *cell = "".into());
        }
        Ok(())
    }

    pub fn retain(&mut self, is_chosen: &[bool]) {
        let mut is_chosen = is_chosen.iter();
        self.rows.retain(|_| is_chosen.next() == Some(&true));
        self.detected_marks.take();
    }

    /// Refuses a row that is longer than the header, if the extra delimiter may have moved or split the cell in
    /// `column`.
    pub fn check_row_widths(&self, column: usize) -> Result<(), InputError> {
        let is_split = |pair: &[Box<str>]| {
            pair[1].len() == 3 && DecimalMark::Point.parse(&pair.join(",")).is_some() && self.delimiter == b','
        };
        let is_ragged = self.rows.iter().any(|row| row.width <= self.header.width);
        let is_suspect = |row: &&Row| {
            row.cells.len() > self.header.cells.len()
                || is_ragged && row.cells.windows(2).take(column + 1).any(is_split)
        };
        self.rows.iter().filter(|row| row.width > self.header.width).find(is_suspect).map_or(Ok(()), |row| {
            let (cells, names) = (row.width, self.header.width);
            Err(self.origin(row).error(format!(
                "this row has {cells} cells and the header has {names}; a number or date with a comma in it needs quotes"
            )))
        })
    }

    /// Refuses a value in a column without a name. It would be lost, or be half of a number with a decimal comma.
    pub fn check_cells_have_names(&self) -> Result<(), InputError> {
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

    fn origin(&self, row: &Row) -> Origin {
        self.source.at(row.offset..usize::MAX)
    }

    /// The name of the table's file.
    pub fn name(&self) -> &str {
        &self.source.name
    }

    pub fn rows(&self) -> usize {
        self.rows.len()
    }

    /// The position, name and origin of each column that has a name.
    pub fn header(&self) -> impl Iterator<Item = (usize, (&str, Origin))> {
        let names = self.header.cells.iter().map(|name| (name.as_ref(), self.origin(&self.header)));
        names.enumerate().filter(|(_, (name, _))| !name.is_empty())
    }

    pub fn cells(&self, column: usize) -> impl Iterator<Item = (&str, Origin)> {
        (0..self.rows()).map(move |row| self.cell(row, column))
    }

    pub fn origins(&self) -> impl Iterator<Item = Origin> {
        self.rows.iter().map(|row| self.origin(row))
    }

    pub fn cell(&self, row: usize, column: usize) -> (&str, Origin) {
        let row = &self.rows[row];
        let text = match self.typed.get(column) {
            Some(typed) => typed.text(row.offset - 1),
            None => row.cells.get(column).map_or("", AsRef::as_ref),
        };
        (text, self.origin(row))
    }
}
