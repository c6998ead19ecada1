//! The public tables, which are always built from the stored runs.

mod build;
mod csv;
mod curves;
mod effects;
mod encode;
mod jobs;
mod parquet;
mod runs;
mod sensitivity;
mod series;
mod sink;
mod spool;
mod summary;

use std::path::Path;

pub(crate) use build::build;
pub use csv::CsvWriter;
pub(crate) use curves::PointSeries;
pub(crate) use effects::{effects, effects_head};
use epigrid_core::{Column, ColumnType, ColumnValues, Value};
use epigrid_experiment::Experiment;
pub(crate) use parquet::is_own;
pub use parquet::{READER_THREAD, read as read_parquet, to_arrow};
pub(crate) use runs::RunLayout;
pub(crate) use sensitivity::Sensitivity;
pub use sink::Format;
use sink::RowWriter;
pub(crate) use summary::summary_head;

use crate::{
    error::Result,
    store::{Staged, Staging},
};

/// A row group ends once it has this many values. It is what a thread holds of a table at a time.
const GROUP_VALUES: usize = 1 << 20;
/// The folder of the series files.
pub(crate) const SERIES: &str = "series";
pub(crate) const OF_A_SWEEP: [&str; 5] = ["runs", "summary", "curves", "sensitivity", "effects"];
pub(crate) const OF_A_CALIBRATION: [&str; 3] = ["posterior", "fit", "generations"];

/// Every name that a table can have, but for the series.
pub(crate) fn all_stems() -> Vec<&'static str> {
    [&OF_A_SWEEP[..], &OF_A_CALIBRATION].concat()
}

/// The tables that a finished folder of this experiment has, with just the first file of its series.
pub(crate) fn stems(experiment: &Experiment) -> Vec<String> {
    if experiment.calibration().is_some() {
        return OF_A_CALIBRATION.map(String::from).into();
    }
    let mut stems = vec!["runs".into(), "summary".into()];
    stems.extend(experiment.series().into_iter().flat_map(|_| ["curves".into(), series::stem(0)]));
    stems.extend(experiment.saltelli().map(|_| "sensitivity".into()));
    stems
}

/// A small table in memory.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Table {
    /// Its columns.
    pub columns: Vec<Column>,
    /// A value for each column in each row.
    pub rows: Vec<Vec<Value>>,
}

impl Table {
    /// The value of a row in the column with this name, or null if there is none.
    pub fn get<'a>(&self, row: &'a [Value], name: &str) -> &'a Value {
        self.columns.iter().zip(row).find(|(column, _)| column.name == name).map_or(&Value::Null, |(_, value)| value)
    }

    pub(crate) fn write(&self, target: &Target<'_>, stem: &str) -> Result<(String, Staged)> {
        let mut writer = RowWriter::new(target, stem, self.columns.clone())?;
        self.rows.iter().try_for_each(|row| writer.push(row))?;
        writer.finish()
    }
}

/// Where tables go.
pub(crate) struct Target<'a> {
    pub folder: &'a Path,
    pub staging: &'a Staging,
    pub format: Format,
    /// [`Plan::digest`](crate::plan::Plan::digest), which Parquet files carry.
    pub experiment: u64,
}

/// Finished tables that await their places, by name within the folder.
type Built = Vec<(String, Staged)>;

fn whole_number(name: &str, meaning: &str) -> Column {
    Column::new(name, ColumnType::Int, meaning)
}

fn point_column() -> Column {
    whole_number("point", "The point's number.")
}

fn number(number: u32) -> Value {
    Value::Int(number.into())
}

fn empty_columns(columns: &[Column]) -> Vec<ColumnValues> {
    columns.iter().map(|column| ColumnValues::new(column.kind)).collect()
}

/// Gives each column the next of `values`, for `rows` rows.
fn repeat_row<'a>(columns: &mut [ColumnValues], values: impl Iterator<Item = &'a Value>, rows: usize) {
    columns.iter_mut().zip(values).for_each(|(column, value)| column.repeat(value, rows));
}

/// Appends rows to a table, column by column.
fn append_columns(table: &mut [ColumnValues], rows: Vec<ColumnValues>) {
    table.iter_mut().zip(rows).for_each(|(column, more)| column.append(more));
}
