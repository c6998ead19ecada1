//! Tables as Parquet, a row group at a time. This is the only module that knows polars.
//!
//! polars writes the file: its schema, page headers, row groups and footer. The values are laid out by [`pages`].

mod pages;
mod quiet;
mod read;

use std::{cell::RefCell, io, rc::Rc};

use epigrid_core::{Column, ColumnType, Value};
use pages::Pages;
use polars::{
    io::parquet::write::BatchedWriter,
    prelude::{self as pl, DataType},
};

pub use self::read::to_csv;
use crate::store::NewFile;

/// Values in a row group, which is what a table holds in memory.
const GROUP_VALUES: usize = 1 << 21;

/// polars keeps the file that it is given, so it gets a share of it.
struct SharedFile(Rc<RefCell<NewFile>>);

impl io::Write for SharedFile {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.0.borrow_mut().write(bytes)
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

pub struct ParquetWriter {
    file: Rc<RefCell<NewFile>>,
    writer: BatchedWriter<SharedFile>,
    columns: Vec<Pages>,
    rows: usize,
    /// The values that are the same in row after row, their first column, and the rows that they have been added for.
    held: Vec<Value>,
    held_from: usize,
    held_rows: usize,
}

fn field(column: &Column) -> pl::Field {
    let kind = match column.kind {
        ColumnType::Bool => DataType::Boolean,
        ColumnType::Int => DataType::Int64,
        ColumnType::Real => DataType::Float64,
        ColumnType::Text => DataType::String,
    };
    pl::Field::new(column.name.as_str().into(), kind)
}

impl ParquetWriter {
    pub fn new(file: NewFile, columns: &[Column]) -> io::Result<Self> {
        let (file, schema) = (Rc::new(RefCell::new(file)), columns.iter().map(field).collect::<pl::Schema>());
        if schema.len() < columns.len() {
            return Err(io::Error::other("two of its columns have the same name"));
        }
        // Each page brings its own statistics. Otherwise polars would want them of text too, for an index of pages.
        let writer = pl::ParquetWriter::new(SharedFile(file.clone())).with_statistics(pl::StatisticsOptions::empty());
        let mut writer = writer.batched(&schema).map_err(io::Error::other)?;
        let described = writer.parquet_schema().columns().iter().zip(columns);
        let columns =
            described.map(|(described, column)| Pages::new(column.kind, described.descriptor.clone())).collect();
        Ok(Self { file, writer, columns, rows: 0, held: Vec::new(), held_from: 0, held_rows: 0 })
    }

    /// See [`Sink::hold`](super::Sink::hold).
    pub fn hold(&mut self, first_column: usize, values: Vec<Value>) {
        self.add_held();
        (self.held_from, self.held) = (first_column, values);
    }

    fn add_held(&mut self) {
        let rows = self.rows - std::mem::replace(&mut self.held_rows, self.rows);
        self.columns[self.held_from..]
            .iter_mut()
            .zip(&self.held)
            .for_each(|(column, value)| column.repeat(value, rows));
    }

    #[inline]
    pub fn push(&mut self, before: &[Value], after: &[Value]) -> io::Result<()> {
        self.columns.iter_mut().zip(before).for_each(|(column, value)| column.push(value));
        self.columns[before.len() + self.held.len()..]
            .iter_mut()
            .zip(after)
            .for_each(|(column, value)| column.push(value));
        self.rows += 1;
        if self.rows * self.columns.len() >= GROUP_VALUES { self.write_group() } else { Ok(()) }
    }

    fn write_group(&mut self) -> io::Result<()> {
        self.add_held();
        self.held_rows = 0;
        let pages = self.columns.iter_mut().map(Pages::take).collect::<io::Result<Vec<_>>>()?;
        self.writer.write_row_group(std::mem::take(&mut self.rows) as u64, &pages).map_err(io::Error::other)
    }

    pub fn finish(mut self) -> io::Result<NewFile> {
        if self.rows > 0 {
            self.write_group()?;
        }
        self.writer.finish().map_err(io::Error::other)?;
        drop(self.writer);
        Ok(Rc::into_inner(self.file).expect("the writer held the only other share").into_inner())
    }
}
