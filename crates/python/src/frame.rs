//! Passes tables to Python as Arrow columns, which polars takes without copying.

use std::iter;

use epigrid_core::{Column, ColumnValues, Value};
use epigrid_runner::{Table, internal::to_arrow};
use polars_arrow::{
    array::{Array, StructArray},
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
    fn new(columns: Vec<(String, ColumnValues)>) -> Self {
        let columns = columns.into_iter().map(|(name, values)| (name, to_arrow(values)));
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

/// Reads a table using only the calling thread. polars' own reader needs its thread pool, which a forked process lacks.
#[pyfunction]
pub fn read_parquet(py: Python<'_>, file: &[u8]) -> PyResult<Frame> {
    let columns = py.detach(|| epigrid_runner::internal::read_parquet(file, usize::MAX).map(Frame::new));
    columns.map_err(|why| FolderError::new_err(format!("cannot read a table: {why}")))
}

/// Collects rows into columns.
pub struct FrameBuilder(Vec<(String, ColumnValues)>);

impl FrameBuilder {
    pub fn new(columns: Vec<Column>) -> Self {
        Self(columns.into_iter().map(|column| (column.name, ColumnValues::new(column.kind))).collect())
    }

    pub fn push(&mut self, row: &[Value]) {
        self.0.iter_mut().zip(row).for_each(|((_, values), value)| values.push(value));
    }

    pub fn finish(self) -> Frame {
        Frame::new(self.0)
    }
}
