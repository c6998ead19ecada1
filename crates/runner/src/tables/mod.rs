//! The public tables, which are always built from the stored runs.
//!
//! `runs`, `summary`, `series`, `curves`, `sensitivity`, `effects`, `pooled_effects` and `maps` each define one table.
//! `build` writes the first five in one pass, and `table_file` encodes any table as Parquet or CSV.

mod build;
mod csv;
mod curves;
mod effects;
mod export;
mod maps;
mod ordered_jobs;
mod pooled_effects;
mod row_group_jobs;
mod runs;
mod sensitivity;
mod series;
mod spill_file;
mod summary;
mod table_file;

pub(crate) use build::build_tables;
pub use csv::CsvWriter;
pub use curves::PointSeries;
pub use effects::Comparison;
pub(crate) use effects::compare;
use epigrid_core::{Column, ColumnType, ColumnValues, Value};
pub(crate) use export::export;
pub(crate) use maps::{MapWriter, read_maps};
pub(crate) use runs::RunsTable;
pub use sensitivity::Sensitivity;
pub(crate) use summary::summary_head;
pub(crate) use table_file::{RowWriter, TableTarget};

/// A row group ends once it has this many values. A thread holds one row group of a table at a time.
const ROW_GROUP_VALUES: usize = 1 << 20;

/// A small table in memory.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Table {
    /// The table's columns.
    pub columns: Vec<Column>,
    /// A value for each column in each row.
    pub rows: Vec<Vec<Value>>,
}

impl Table {
    /// The value of a row in the column with this name, or null if there is none.
    pub fn get<'a>(&self, row: &'a [Value], name: &str) -> &'a Value {
        self.columns.iter().zip(row).find(|(column, _)| column.name == name).map_or(&Value::Null, |(_, value)| value)
    }
}

fn int_column(name: &str, meaning: &str) -> Column {
    Column::new(name, ColumnType::Int, meaning)
}

fn point_column() -> Column {
    int_column("point", "The point's number.")
}

fn replica_column() -> Column {
    int_column("replica", "The run's number at its point.")
}

fn point_value(number: u32) -> Value {
    Value::Int(number.into())
}

fn empty_columns(columns: &[Column]) -> Vec<ColumnValues> {
    columns.iter().map(|column| ColumnValues::new(column.kind)).collect()
}

/// Appends `rows` copies of one row.
fn repeat_row<'a>(columns: &mut [ColumnValues], values: impl Iterator<Item = &'a Value>, rows: usize) {
    columns.iter_mut().zip(values).for_each(|(column, value)| column.repeat(value, rows));
}

/// Appends rows to a table, column by column.
fn append_columns(table: &mut [ColumnValues], rows: Vec<ColumnValues>) {
    table.iter_mut().zip(rows).for_each(|(column, more)| column.append(more));
}
