//! Encoding a table as Parquet or CSV, and writing it to a file one row group at a time.

use std::{
    io::{self, Write},
    path::{Path, PathBuf},
};

use epigrid_core::{Column, ColumnValues, Value};
use rayon::prelude::*;

use super::{CsvWriter, ROW_GROUP_VALUES, empty_columns};
use crate::{
    error::{IoContext, Result},
    plan::Plan,
    store::{
        Folder, Format, NewFile, StagedTable, Staging,
        parquet::{ColumnChunk, ParquetEncoder, ParquetWriter},
    },
};

/// Where tables are written, and in which format.
pub struct TableTarget<'a> {
    pub folder: &'a Path,
    pub staging: &'a Staging,
    pub format: Format,
    /// The plan's experiment hash, which Parquet files carry in their metadata.
    pub experiment_hash: u64,
}

impl<'a> TableTarget<'a> {
    pub fn in_results(folder: &'a Folder, staging: &'a Staging, plan: &Plan) -> Self {
        Self { folder: folder.path(), staging, format: Format::Parquet, experiment_hash: plan.experiment_hash() }
    }
}

/// Turns the values of a table's columns into the bytes of its format. Threads share it.
pub struct TableEncoder {
    pub columns: Vec<Column>,
    /// `None` for CSV.
    parquet: Option<ParquetEncoder>,
    /// The path that error messages name.
    path: PathBuf,
}

/// Encoded rows, ready to be written.
pub struct RowGroup {
    pub rows: usize,
    encoded: Encoded,
}

enum Encoded {
    Parquet(Vec<ColumnChunk>),
    Csv(Vec<u8>),
}

impl TableEncoder {
    pub fn new(target: &TableTarget<'_>, stem: &str, columns: Vec<Column>) -> Result<Self> {
        let path = target.folder.join(target.format.file_name(stem));
        let parquet = (target.format == Format::Parquet).then(|| ParquetEncoder::new(&columns)).transpose();
        Ok(Self { parquet: parquet.context("write", &path)?, columns, path })
    }

    /// When this is called on a thread pool, the columns are encoded in parallel.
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
pub struct TableFile {
    name: String,
    path: PathBuf,
    writer: FormatWriter,
    pub rows: usize,
}

enum FormatWriter {
    Parquet(Box<ParquetWriter>),
    Csv(Box<NewFile>),
}

impl TableFile {
    pub fn new(target: &TableTarget<'_>, stem: &str, encoder: &TableEncoder) -> Result<Self> {
        let name = target.format.file_name(stem);
        let path = target.folder.join(&name);
        let mut file = target.staging.create(path.clone())?;
        let writer = match &encoder.parquet {
            Some(encoder) => FormatWriter::Parquet(ParquetWriter::new(file, encoder, target.experiment_hash).into()),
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
            _ => unreachable!("a file and its row groups come from one encoder"),
        }
        .context("write", &self.path)
    }

    pub fn finish(self) -> Result<StagedTable> {
        let file = match self.writer {
            FormatWriter::Parquet(writer) => writer.finish().context("write", &self.path)?,
            FormatWriter::Csv(file) => *file,
        };
        Ok((self.name, file.finish()?))
    }
}

/// Writes a table whose rows come one at a time, on the calling thread.
pub struct RowWriter {
    encoder: TableEncoder,
    file: TableFile,
    pending: Vec<ColumnValues>,
}

impl RowWriter {
    pub fn new(target: &TableTarget<'_>, stem: &str, columns: Vec<Column>) -> Result<Self> {
        let (pending, encoder) = (empty_columns(&columns), TableEncoder::new(target, stem, columns)?);
        Ok(Self { file: TableFile::new(target, stem, &encoder)?, encoder, pending })
    }

    pub fn extend(&mut self, rows: &[Vec<Value>]) -> Result<()> {
        for row in rows {
            self.pending.iter_mut().zip(row).for_each(|(column, value)| column.push(value));
            if self.pending[0].len() * self.pending.len() >= ROW_GROUP_VALUES {
                self.write_group()?;
            }
        }
        Ok(())
    }

    fn write_group(&mut self) -> Result<()> {
        let values = std::mem::replace(&mut self.pending, empty_columns(&self.encoder.columns));
        self.file.write(&self.encoder.encode(values)?)
    }

    pub fn finish(mut self) -> Result<StagedTable> {
        if !self.pending[0].is_empty() {
            self.write_group()?;
        }
        self.file.finish()
    }
}
