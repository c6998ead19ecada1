//! Tables as spreadsheets save them: any of four delimiters, titles above the header, empty rows and columns.

mod columns;
mod date_spelling;
pub(crate) mod dates;
mod numbers;
mod typed;

use std::{cell::OnceCell, sync::Arc};

pub(crate) use columns::{NumberColumn, is_gap};
pub(crate) use numbers::DecimalMark;
use typed::TypedColumn;

use crate::{
    InputError, Loader,
    error::{Origin, Source},
};

/// Where several fit, the first wins: a lone column of `0,5` is not two columns.
const DELIMITERS: [u8; 4] = *b"\t;,|";
/// The header is looked for in this many rows.
const MOST_TITLE_ROWS: usize = 100;
/// Room for the most points of a sweep, with an empty line after each.
const MOST_LINES: usize = 20_000_000;

struct Row {
    /// Where it starts in the text. In a table of typed columns, its number from 1.
    offset: usize,
    /// Trimmed, and without the empty ones at the end.
    cells: Vec<Box<str>>,
    /// With those.
    width: usize,
    /// Whether a quote that is not closed as it should be has made one cell of several lines.
    has_stray_quote: bool,
}

pub(crate) struct Sheet {
    source: Arc<Source>,
    delimiter: u8,
    header: Row,
    rows: Vec<Row>,
    /// The columns of a table that has no text. Its rows then have no `cells`.
    typed: Vec<TypedColumn>,
    /// Whether any cell shows a decimal point, and any a decimal comma. Every column may ask.
    shown_marks: OnceCell<[bool; 2]>,
}

/// The rows that hold anything but a comment.
fn split(text: &str, delimiter: u8) -> impl Iterator<Item = Row> {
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
        cells.truncate(cells.iter().rposition(|cell| !cell.is_empty())? + 1);
        let written = text[span.clone()].trim_start_matches('\n');
        let is_closed = |cell: &str| written.contains(&format!("\"{}\"", cell.replace('"', "\"\"")));
        let has_stray_quote = record.iter().rfind(|cell| cell.contains('\n')).is_some_and(|cell| !is_closed(cell));
        (has_stray_quote || !cells[0].starts_with("# ")).then_some(Row {
            offset: span.end - written.len(),
            cells,
            width: record.len(),
            has_stray_quote,
        })
    })
}

/// Refuses a table that would fill the memory, before any of it is split.
fn refuse_oversized(source: &Source, delimiters: &[u8]) -> Result<(), InputError> {
    let count = |wanted: u8| source.text.bytes().filter(|&byte| byte == wanted).count();
    let lines = count(b'\n');
    let cells = lines + delimiters.iter().map(|&delimiter| count(delimiter)).max().unwrap_or(0);
    let sizes = [(lines, MOST_LINES, "lines"), (cells, Loader::MOST_TABLE_CELLS, "cells")];
    sizes.into_iter().find(|(size, most, _)| size > most).map_or(Ok(()), |(size, most, what)| {
        Err(InputError::new(format!("{} has about {size} {what}, over the limit of {most} for a table", source.name)))
    })
}

impl Sheet {
    /// Reads a table whose header is the row with the most names that `is_name` knows.
    pub fn below_header(source: Arc<Source>, is_name: impl Fn(&str) -> bool) -> Result<Self, InputError> {
        refuse_oversized(&source, &DELIMITERS)?;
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
        Ok(Self { source, delimiter, header, rows, typed: Vec::new(), shown_marks: OnceCell::new() })
    }

    /// Drops the rows that are not chosen.
    pub fn retain(&mut self, is_chosen: &[bool]) {
        let mut is_chosen = is_chosen.iter();
        self.rows.retain(|_| is_chosen.next() == Some(&true));
        self.shown_marks.take();
    }

    /// Refuses a row that is longer than the header, in a way that may have moved or split the cell in `column`.
    pub fn refuse_long_rows(&self, column: usize) -> Result<(), InputError> {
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

    /// A value under no name would be lost, or means that a decimal comma was taken for a delimiter.
    pub fn refuse_stray_cells(&self) -> Result<(), InputError> {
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
                || !cell.is_empty() && is_gap(cell)
        };
        let last_line = source.text.trim_end().lines().next_back().unwrap_or_default().as_bytes();
        let delimiter =
            DELIMITERS.into_iter().chain([b' ']).find(|delimiter| last_line.contains(delimiter)).unwrap_or(b',');
        refuse_oversized(&source, &[delimiter])?;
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

    /// The name of its file.
    pub fn name(&self) -> &str {
        &self.source.name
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
        (0..self.rows()).map(move |row| self.cell(row, column))
    }

    pub fn cell(&self, row: usize, column: usize) -> (&str, Origin) {
        let row = &self.rows[row];
        let text = match self.typed.get(column) {
            Some(typed) => typed.text(row.offset - 1),
            None => row.cells.get(column).map_or("", AsRef::as_ref),
        };
        (text, self.origin(row))
    }

    /// Where each row is.
    pub fn origins(&self) -> impl Iterator<Item = Origin> {
        self.rows.iter().map(|row| self.origin(row))
    }
}
