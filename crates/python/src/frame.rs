//! Tables on their way to Python, as Arrow columns that polars takes without a copy.

use std::{io::Cursor, iter};

use epigrid_core::{Column, ColumnType, Value};
use epigrid_runner::Table;
use polars::prelude::{CompatLevel, ParallelStrategy, ParquetReader, SerReader};
use polars_arrow::{
    array::{Array, MutableArray, MutableBinaryViewArray, MutableBooleanArray, MutablePrimitiveArray, StructArray},
    datatypes::{ArrowDataType, Field},
    ffi::export_iterator,
};
use pyo3::{prelude::*, types::PyCapsule};

use crate::error::FolderError;

#[pyclass(frozen, module = "epigrid._native")]
#[derive(Clone)]
pub struct Frame(StructArray);

impl From<Table> for Frame {
    fn from(table: Table) -> Self {
        let mut frame = FrameBuilder::new(table.columns);
        table.rows.iter().for_each(|row| frame.push(row));
        frame.finish()
    }
}

impl Frame {
    fn new<'a>(columns: impl Iterator<Item = (&'a str, Box<dyn Array>)>) -> Self {
        let (fields, arrays): (_, Vec<_>) =
            columns.map(|(name, array)| (Field::new(name.into(), array.dtype().clone(), true), array)).unzip();
        let rows = arrays.first().map_or(0, |array| array.len());
        Self(StructArray::new(ArrowDataType::Struct(fields), rows, arrays, None))
    }
}

#[pymethods]
impl Frame {
    /// Arrow's PyCapsule interface, which lets a producer ignore the schema that is asked for.
    #[pyo3(signature = (requested_schema=None))]
    fn __arrow_c_stream__<'py>(
        &self,
        py: Python<'py>,
        requested_schema: Option<Py<PyAny>>,
    ) -> PyResult<Bound<'py, PyCapsule>> {
        drop(requested_schema);
        let field = Field::new("".into(), self.0.dtype().clone(), false);
        let stream = export_iterator(Box::new(iter::once(Ok(self.0.to_boxed()))), field);
        PyCapsule::new_with_value(py, stream, c"arrow_array_stream")
    }
}

/// Reads a table on the calling thread alone. Python's polars needs its threads for that, which a fork leaves behind.
#[pyfunction]
pub fn read_parquet(py: Python<'_>, file: &[u8]) -> PyResult<Frame> {
    py.detach(|| {
        let table = ParquetReader::new(Cursor::new(file)).read_parallel(ParallelStrategy::None).finish();
        let table = table.map_err(|error| FolderError::new_err(format!("cannot read a table: {error}")))?;
        Ok(Frame::new(table.columns().iter().map(|column| {
            (column.name().as_str(), column.as_materialized_series().rechunk().to_arrow(0, CompatLevel::newest()))
        })))
    })
}

/// Takes rows, and keeps columns.
pub struct FrameBuilder(Vec<(String, Values)>);

enum Values {
    Bool(MutableBooleanArray),
    Int(MutablePrimitiveArray<i64>),
    Real(MutablePrimitiveArray<f64>),
    Text(MutableBinaryViewArray<str>),
}

impl FrameBuilder {
    pub fn new(columns: Vec<Column>) -> Self {
        let values = |kind| match kind {
            ColumnType::Bool => Values::Bool(MutableBooleanArray::new()),
            ColumnType::Int => Values::Int(MutablePrimitiveArray::new()),
            ColumnType::Real => Values::Real(MutablePrimitiveArray::new()),
            ColumnType::Text => Values::Text(MutableBinaryViewArray::new()),
        };
        Self(columns.into_iter().map(|column| (column.name, values(column.kind))).collect())
    }

    pub fn push(&mut self, row: &[Value]) {
        for ((_, values), value) in self.0.iter_mut().zip(row) {
            match (values, value) {
                (Values::Bool(flags), _) => flags.push(value.number().map(|flag| flag != 0.0)),
                (Values::Int(ints), &Value::Int(int)) => ints.push(Some(int)),
                (Values::Int(ints), _) => ints.push(None),
                (Values::Real(reals), _) => reals.push(value.number()),
                (Values::Text(texts), _) => texts.push(value.text()),
            }
        }
    }

    pub fn finish(mut self) -> Frame {
        Frame::new(self.0.iter_mut().map(|(name, values)| {
            let array = match values {
                Values::Bool(flags) => flags.as_box(),
                Values::Int(ints) => ints.as_box(),
                Values::Real(reals) => reals.as_box(),
                Values::Text(texts) => texts.as_box(),
            };
            (name.as_str(), array)
        }))
    }
}
