//! A table on its way to a file, a row at a time.

use epigrid_core::{Column, Value};

use super::{CsvWriter, SERIES, Target, parquet::ParquetWriter};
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

pub struct Sink {
    name: String,
    path: std::path::PathBuf,
    writer: Encoder,
}

enum Encoder {
    Parquet(Box<ParquetWriter>),
    Csv { writer: Box<CsvWriter<NewFile>>, held: Vec<Value> },
}

impl Sink {
    pub fn new(target: &Target<'_>, stem: &str, columns: Vec<Column>) -> Result<Self> {
        let name = target.format.file_name(stem);
        let path = target.folder.join(&name);
        let file = target.staging.create(path.clone())?;
        let writer = match target.format {
            Format::Parquet => ParquetWriter::new(file, &columns).map(|writer| Encoder::Parquet(writer.into())),
            Format::Csv => {
                CsvWriter::new(file, &columns).map(|writer| Encoder::Csv { writer: writer.into(), held: Vec::new() })
            }
        };
        Ok(Self { writer: writer.context("write", &path)?, name, path })
    }

    /// Gives a stretch of columns their values for all the rows to come, as a point's parameters have for its runs.
    pub fn hold(&mut self, first_column: usize, values: Vec<Value>) {
        match &mut self.writer {
            Encoder::Parquet(writer) => writer.hold(first_column, values),
            Encoder::Csv { held, .. } => *held = values,
        }
    }

    /// Adds a row, from the values before and after those that are held.
    #[inline]
    pub fn push(&mut self, before: &[Value], after: &[Value]) -> Result<()> {
        match &mut self.writer {
            Encoder::Parquet(writer) => writer.push(before, after),
            Encoder::Csv { writer, held } => writer.push(before.iter().chain(&*held).chain(after)),
        }
        .context("write", &self.path)
    }

    pub fn finish(self) -> Result<(String, Staged)> {
        let file = match self.writer {
            Encoder::Parquet(writer) => writer.finish(),
            Encoder::Csv { writer, .. } => writer.finish(),
        };
        Ok((self.name, file.context("write", &self.path)?.finish()?))
    }
}
