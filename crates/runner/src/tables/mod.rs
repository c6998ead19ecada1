//! The public tables, built in one pass over the stored runs, in memory that does not grow with their number.

mod csv;
mod curves;
mod effects;
mod layout;
mod parquet;
mod sensitivity;
mod series;
mod sink;
mod spool;
mod summary;

use std::path::Path;

pub use csv::CsvWriter;
pub(crate) use curves::Curves;
pub(crate) use effects::{effects, effects_head};
use epigrid_core::{Column, ColumnType, Value};
use epigrid_experiment::{Experiment, Point};
pub(crate) use layout::RunLayout;
pub(crate) use parquet::to_csv as parquet_to_csv;
pub(crate) use sensitivity::Sensitivity;
use series::SeriesTables;
pub use sink::Format;
use sink::Sink;
use summary::Summary;

use crate::{
    census::Census,
    error::Result,
    plan::Plan,
    store::{Parts, Runs, Staged, Staging},
    watch::{Progress, Stage, Watch},
};

/// The folder of the series files.
pub(crate) const SERIES: &str = "series";
pub(crate) const OF_A_SWEEP: [&str; 5] = ["runs", "summary", "curves", "sensitivity", "effects"];
pub(crate) const OF_A_CALIBRATION: [&str; 3] = ["posterior", "fit", "generations"];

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
        let mut sink = Sink::new(target, stem, self.columns.clone())?;
        self.rows.iter().try_for_each(|row| sink.push(row, &[]))?;
        sink.finish()
    }
}

/// Where tables go.
pub(crate) struct Target<'a> {
    pub folder: &'a Path,
    pub staging: Staging,
    pub format: Format,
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

/// Goes through the runs that a census counted.
pub(crate) struct Counted<'a> {
    plan: &'a Plan,
    census: &'a Census,
    pub runs: Runs<'a>,
    watch: &'a Watch,
    pub row: Vec<Value>,
}

impl<'a> Counted<'a> {
    pub fn new(plan: &'a Plan, census: &'a Census, parts: &'a mut Parts, watch: &'a Watch) -> Result<Self> {
        Ok(Self { plan, census, runs: Runs::new(parts)?, watch, row: Vec::new() })
    }

    /// The next replica of a point, whose outputs are then in `row`.
    pub fn next_of(&mut self, point: u32) -> Result<Option<u32>> {
        while let Some(run) = self.runs.next_of(point)? {
            self.watch.check()?;
            if self.census.counts(self.plan, point, run.replica) {
                self.runs.row(&mut self.row, self.plan.experiment.run_columns().len())?;
                return Ok(Some(run.replica));
            }
        }
        Ok(None)
    }

    /// A point and its first replica, if it has any runs.
    fn first_of(&mut self, point: u32) -> Result<Option<(Point, u32)>> {
        self.next_of(point)?.map(|replica| Ok((self.plan.point(point)?, replica))).transpose()
    }
}

pub(crate) fn build(
    plan: &Plan,
    census: &Census,
    parts: &mut Parts,
    target: &Target<'_>,
    watch: &Watch,
) -> Result<Built> {
    const REPORT_EVERY: u64 = 1024;
    let experiment = &plan.experiment;
    let layout = RunLayout::of(experiment);
    let mut run_table = Sink::new(target, "runs", layout.columns.clone())?;
    let mut summary = Summary::new(experiment);
    let mut summary_table = Sink::new(target, "summary", summary.columns())?;
    let mut series = SeriesTables::new(experiment, target)?;
    let mut sensitivity = Sensitivity::new(experiment);

    let mut counted = Counted::new(plan, census, parts, watch)?;
    let mut progress = Progress { stage: Stage::Writing, done: 0, total: census.runs, cell_steps: 0 };
    for (point_number, planned) in (0..).zip(&plan.points) {
        let Some((point, first)) = counted.first_of(point_number)? else { continue };
        series.iter_mut().for_each(|series| series.start_point(point_number, &point));
        run_table.hold(RunLayout::FIRST_PARAM, layout.params(&point).collect());
        let mut next = Some(first);
        while let Some(replica) = next {
            run_table.push(&RunLayout::own(point_number, &point, replica), &counted.row)?;
            summary.add(&counted.row);
            if let Some(series) = &mut series {
                series.add_run(replica, &mut counted.runs, watch)?;
            }
            if progress.done.is_multiple_of(REPORT_EVERY) {
                watch.report(progress);
            }
            progress.done += 1;
            next = counted.next_of(point_number)?;
        }
        if let Some(sensitivity) = &mut sensitivity {
            sensitivity.set_means(planned.index, summary.means());
        }
        summary_table.push(summary.take_row(point_number, &point, census), &[])?;
        series.iter_mut().try_for_each(|series| series.end_point(watch))?;
    }

    let mut built = vec![run_table.finish()?, summary_table.finish()?];
    built.extend(series.map(SeriesTables::finish).transpose()?.into_iter().flatten());
    built.extend(sensitivity.map(|sensitivity| sensitivity.write(target, watch)).transpose()?);
    Ok(built)
}

pub(crate) fn summary_head(
    plan: &Plan,
    census: &Census,
    parts: &mut Parts,
    most_rows: usize,
    watch: &Watch,
) -> Result<Table> {
    let (mut summary, mut counted) = (Summary::new(&plan.experiment), Counted::new(plan, census, parts, watch)?);
    let mut table = Table { columns: summary.columns(), rows: Vec::new() };
    for point_number in 0..plan.points.len() as u32 {
        if table.rows.len() == most_rows {
            break;
        }
        let Some((point, _)) = counted.first_of(point_number)? else { continue };
        summary.add(&counted.row);
        while counted.next_of(point_number)?.is_some() {
            summary.add(&counted.row);
        }
        table.rows.push(summary.take_row(point_number, &point, census).to_vec());
    }
    Ok(table)
}
