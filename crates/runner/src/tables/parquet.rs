//! Tables as Parquet, a row group at a time. This is the only module that knows polars.

use std::{cell::RefCell, io, rc::Rc, sync::Arc};

use epigrid_core::{Column, ColumnType, Value};
use polars::{io::parquet::write::BatchedWriter, prelude as pl, prelude::IntoColumn};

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

enum Values {
    Bool(Vec<bool>),
    Int(Vec<i64>),
    Real(Vec<f64>),
    /// Each text, and how many rows in a stretch have it.
    Text(Vec<(Option<Arc<str>>, usize)>),
}

struct Builder {
    column: Column,
    values: Values,
    /// The rows that are null, but for text.
    nulls: Vec<usize>,
}

impl Builder {
    fn new(column: Column) -> Self {
        let values = match column.kind {
            ColumnType::Bool => Values::Bool(Vec::new()),
            ColumnType::Int => Values::Int(Vec::new()),
            ColumnType::Real => Values::Real(Vec::new()),
            ColumnType::Text => Values::Text(Vec::new()),
        };
        Self { column, values, nulls: Vec::new() }
    }

    #[inline]
    fn push(&mut self, row: usize, value: &Value) {
        match (&mut self.values, value) {
            (Values::Int(ints), &Value::Int(int)) => ints.push(int),
            (Values::Real(reals), &Value::Real(real)) => reals.push(real),
            (Values::Bool(flags), &Value::Bool(flag)) => flags.push(flag),
            (Values::Text(stretches), _) => push_text(stretches, value),
            (values, _) => {
                let number = value.number();
                self.nulls.extend(number.is_none().then_some(row));
                match (values, number.unwrap_or(0.0)) {
                    (Values::Int(ints), number) => ints.push(number as i64),
                    (Values::Real(reals), number) => reals.push(number),
                    (Values::Bool(flags), number) => flags.push(number != 0.0),
                    (Values::Text(_), _) => {}
                }
            }
        }
    }

    /// The rows so far, which it forgets.
    fn take(&mut self, rows: usize) -> pl::Column {
        let Self { column, values, nulls } = std::mem::replace(self, Self::new(self.column.clone()));
        let name = pl::PlSmallStr::from(column.name);
        let validity = (!nulls.is_empty()).then(|| {
            let mut valid = vec![true; rows];
            nulls.into_iter().for_each(|row| valid[row] = false);
            valid.into_iter().collect()
        });
        match values {
            Values::Int(ints) => pl::Int64Chunked::from_vec_validity(name, ints, validity).into_column(),
            Values::Real(reals) => pl::Float64Chunked::from_vec_validity(name, reals, validity).into_column(),
            Values::Bool(flags) => {
                let mut flags = pl::BooleanChunked::from_bitmap(name, flags.into_iter().collect());
                flags.with_validities(&[validity]);
                flags.into_column()
            }
            Values::Text(stretches) => {
                let texts = stretches.iter().flat_map(|(text, rows)| std::iter::repeat_n(text.as_deref(), *rows));
                texts.collect::<pl::StringChunked>().with_name(name).into_column()
            }
        }
    }
}

fn push_text(stretches: &mut Vec<(Option<Arc<str>>, usize)>, value: &Value) {
    let text = value.text();
    match stretches.last_mut() {
        Some((last, rows)) if last.as_deref() == text => *rows += 1,
        _ => stretches.push((text.map(Arc::from), 1)),
    }
}

pub struct ParquetWriter {
    file: Rc<RefCell<NewFile>>,
    writer: BatchedWriter<SharedFile>,
    builders: Vec<Builder>,
    rows: usize,
}

fn frame(builders: &mut [Builder], rows: usize) -> pl::PolarsResult<pl::DataFrame> {
    pl::DataFrame::new(rows, builders.iter_mut().map(|builder| builder.take(rows)).collect())
}

impl ParquetWriter {
    pub fn new(file: NewFile, columns: Vec<Column>) -> io::Result<Self> {
        let (file, mut builders) =
            (Rc::new(RefCell::new(file)), columns.into_iter().map(Builder::new).collect::<Vec<_>>());
        // Not in parallel, which would start polars' own pool of threads.
        let writer = pl::ParquetWriter::new(SharedFile(file.clone()))
            .with_compression(pl::ParquetCompression::Snappy)
            .set_parallel(false);
        let writer =
            frame(&mut builders, 0).and_then(|empty| writer.batched(empty.schema())).map_err(io::Error::other)?;
        Ok(Self { file, writer, builders, rows: 0 })
    }

    #[inline]
    pub fn push<'a>(&mut self, row: impl Iterator<Item = &'a Value>) -> io::Result<()> {
        let mut builders = self.builders.iter_mut();
        row.for_each(|value| builders.next().into_iter().for_each(|builder| builder.push(self.rows, value)));
        self.rows += 1;
        if self.rows * self.builders.len() >= GROUP_VALUES { self.write_group() } else { Ok(()) }
    }

    fn write_group(&mut self) -> io::Result<()> {
        frame(&mut self.builders, std::mem::take(&mut self.rows))
            .and_then(|frame| self.writer.write_batch(&frame))
            .map_err(io::Error::other)
    }

    pub fn finish(mut self) -> io::Result<NewFile> {
        self.write_group()?;
        self.writer.finish().map_err(io::Error::other)?;
        drop(self.writer);
        Ok(Rc::into_inner(self.file).expect("the writer held the only other share").into_inner())
    }
}
