//! Tables as CSV.

use std::{borrow::Borrow, fmt::Write as _, io};

use epigrid_core::{Column, Value};

/// Writes rows as CSV. Numbers read back to the same bits, and text is escaped so that no spreadsheet sees a formula.
pub struct CsvWriter<W: io::Write> {
    writer: csv::Writer<W>,
    field: String,
}

impl<W: io::Write> CsvWriter<W> {
    /// Creates a writer and writes the header.
    pub fn new(out: W, columns: &[Column]) -> io::Result<Self> {
        let mut writer = Self::without_header(out);
        writer.push(columns.iter().map(|column| Value::from(column.name.as_str())))?;
        Ok(writer)
    }

    pub(crate) fn without_header(out: W) -> Self {
        Self { writer: csv::Writer::from_writer(out), field: String::new() }
    }

    /// Writes a row.
    pub fn push(&mut self, row: impl Iterator<Item = impl Borrow<Value>>) -> io::Result<()> {
        for value in row {
            let value = value.borrow();
            self.field.clear();
            _ = write!(self.field, "{value}");
            if value.number().is_none() && self.field.starts_with(['=', '+', '-', '@', '\t', '\r']) {
                self.field.insert(0, '\'');
            }
            self.writer.write_field(&self.field).map_err(into_io)?;
        }
        self.writer.write_record(None::<&[u8]>).map_err(into_io)
    }

    /// Flushes the buffer and returns the output.
    pub fn finish(self) -> io::Result<W> {
        self.writer.into_inner().map_err(csv::IntoInnerError::into_error)
    }
}

/// Converts an error and keeps its I/O kind, so that a caller can recognise a closed pipe.
fn into_io(error: csv::Error) -> io::Error {
    match error.into_kind() {
        csv::ErrorKind::Io(error) => error,
        other => io::Error::other(format!("{other:?}")),
    }
}
