//! A table on its way to a file, a row group at a time.

use std::{
    io::{self, Write},
    path::PathBuf,
};

use epigrid_core::{Column, ColumnValues, Value};
use rayon::prelude::*;

use super::{
    CsvWriter, GROUP_VALUES, SERIES, Target, empty_columns,
    parquet::{ColumnChunk, ParquetEncoder, ParquetWriter},
};
use crate::{
    error::{IoContext, Result},
    store::{NewFile, Staged},
};

/// A file format for tables.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Format {
    /// What results folders hold.
    Parquet,
    /// Comma-separated text, with nulls left empty.
    Csv,
}

impl Format {
    fn extension(self) -> &'static str {
        match self {
            Self::Parquet => ".parquet",
            Self::Csv => ".csv",
        }
    }

    pub(crate) fn file_name(self, stem: &str) -> String {
        format!("{stem}{}", self.extension())
    }

    /// Whether `name` is what one of these tables, or a part of a series, is called in this format.
    pub(crate) fn names(self, name: &str, stems: &[&str]) -> bool {
        name.strip_suffix(self.extension()).is_some_and(|stem| {
            match stem.strip_prefix(SERIES).and_then(|rest| rest.strip_prefix("/part-")) {
                Some(number) => number.parse::<u32>().is_ok(),
                None => stems.contains(&stem),
            }
        })
    }
}

/// Turns the values of a table's columns into the bytes of its format. Threads share it.
pub struct Encoder {
    pub columns: Vec<Column>,
    /// None for CSV.
    parquet: Option<ParquetEncoder>,
    /// For messages.
    path: PathBuf,
}

/// Rows that are ready for their file.
pub struct RowGroup {
    pub rows: usize,
    encoded: Encoded,
}

enum Encoded {
    Parquet(Vec<ColumnChunk>),
    Csv(Vec<u8>),
}

impl Encoder {
    pub fn new(target: &Target<'_>, stem: &str, columns: Vec<Column>) -> Result<Self> {
        let path = target.folder.join(target.format.file_name(stem));
        let parquet = (target.format == Format::Parquet).then(|| ParquetEncoder::new(&columns)).transpose();
        Ok(Self { parquet: parquet.context("write", &path)?, columns, path })
    }

    /// On a thread pool, the other threads help with the columns.
    pub fn encode(&self, values: Vec<ColumnValues>) -> Result<RowGroup> {
        let rows = values[0].len();
        let encoded = match &self.parquet {
            Some(parquet) => {
                let encode = |(position, column)| parquet.encode(position, column);
                let chunks: io::Result<_> = match rayon::current_thread_index() {
                    Some(_) => values.into_par_iter().enumerate().map(encode).collect(),
                    None => values.into_iter().enumerate().map(encode).collect(),
                };
                chunks.map(Encoded::Parquet)
            }
            None => {
                let mut writer = CsvWriter::without_header(Vec::new());
                let written = (0..rows).try_for_each(|row| writer.push(values.iter().map(|column| column.get(row))));
                written.and_then(|()| writer.finish()).map(Encoded::Csv)
            }
        };
        Ok(RowGroup { rows, encoded: encoded.context("write", &self.path)? })
    }
}

/// One file of a table.
pub struct Sink {
    name: String,
    path: PathBuf,
    writer: FormatWriter,
    pub rows: usize,
}

enum FormatWriter {
    Parquet(Box<ParquetWriter>),
    Csv(Box<NewFile>),
}

impl Sink {
    pub fn new(target: &Target<'_>, stem: &str, encoder: &Encoder) -> Result<Self> {
        let name = target.format.file_name(stem);
        let path = target.folder.join(&name);
        let mut file = target.staging.create(path.clone())?;
        let writer = match &encoder.parquet {
            Some(encoder) => FormatWriter::Parquet(ParquetWriter::new(file, encoder, target.experiment).into()),
            None => {
                CsvWriter::new(&mut file, &encoder.columns).and_then(CsvWriter::finish).context("write", &path)?;
                FormatWriter::Csv(file.into())
            }
        };
        Ok(Self { name, path, writer, rows: 0 })
    }

    pub fn write(&mut self, group: &RowGroup) -> Result<()> {
        self.rows += group.rows;
        match (&mut self.writer, &group.encoded) {
            (FormatWriter::Parquet(writer), Encoded::Parquet(columns)) => writer.write(group.rows, columns),
            (FormatWriter::Csv(file), Encoded::Csv(bytes)) => file.write_all(bytes),
            _ => unreachable!("a sink and its row groups come from one encoder"),
        }
        .context("write", &self.path)
    }

    pub fn finish(self) -> Result<(String, Staged)> {
        let file = match self.writer {
            FormatWriter::Parquet(writer) => writer.finish().context("write", &self.path)?,
            FormatWriter::Csv(file) => *file,
        };
        Ok((self.name, file.finish()?))
    }
}

/// Writes a table whose rows come one at a time, on the calling thread.
pub struct RowWriter {
    encoder: Encoder,
    sink: Sink,
    pending: Vec<ColumnValues>,
}

impl RowWriter {
    pub fn new(target: &Target<'_>, stem: &str, columns: Vec<Column>) -> Result<Self> {
        let (pending, encoder) = (empty_columns(&columns), Encoder::new(target, stem, columns)?);
        Ok(Self { sink: Sink::new(target, stem, &encoder)?, encoder, pending })
    }

    pub fn push(&mut self, row: &[Value]) -> Result<()> {
        self.pending.iter_mut().zip(row).for_each(|(column, value)| column.push(value));
        if self.pending[0].len() * self.pending.len() >= GROUP_VALUES { self.write_group() } else { Ok(()) }
    }

    fn write_group(&mut self) -> Result<()> {
        let values = std::mem::replace(&mut self.pending, empty_columns(&self.encoder.columns));
        self.sink.write(&self.encoder.encode(values)?)
    }

    pub fn finish(mut self) -> Result<(String, Staged)> {
        if !self.pending[0].is_empty() {
            self.write_group()?;
        }
        self.sink.finish()
    }
}
