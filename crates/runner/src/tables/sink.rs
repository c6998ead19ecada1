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

    /// Whether `name` is what a table in this format is called.
    pub(crate) fn names(self, name: &str) -> bool {
        name.strip_suffix(self.extension()).is_some_and(|stem| {
            match stem.strip_prefix(SERIES).and_then(|rest| rest.strip_prefix("/part-")) {
                Some(number) => number.parse::<u32>().is_ok(),
                None => ["runs", "summary", "curves", "sensitivity", "effects"].contains(&stem),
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
    Csv(Box<CsvWriter<NewFile>>),
}

impl Sink {
    pub fn new(target: &Target<'_>, stem: &str, columns: Vec<Column>) -> Result<Self> {
        let name = format!("{stem}{}", target.format.extension());
        let path = target.folder.join(&name);
        let file = target.staging.create(path.clone())?;
        let writer = match target.format {
            Format::Parquet => ParquetWriter::new(file, columns).map(|writer| Encoder::Parquet(writer.into())),
            Format::Csv => CsvWriter::new(file, &columns).map(|writer| Encoder::Csv(writer.into())),
        };
        Ok(Self { writer: writer.context("write", &path)?, name, path })
    }

    #[inline]
    pub fn push<'a>(&mut self, row: impl Iterator<Item = &'a Value>) -> Result<()> {
        match &mut self.writer {
            Encoder::Parquet(writer) => writer.push(row),
            Encoder::Csv(writer) => writer.push(row),
        }
        .context("write", &self.path)
    }

    pub fn finish(self) -> Result<(String, Staged)> {
        let file = match self.writer {
            Encoder::Parquet(writer) => writer.finish(),
            Encoder::Csv(writer) => writer.finish(),
        };
        Ok((self.name, file.context("write", &self.path)?.finish()?))
    }
}
