//! A row for each recorded step, in files of bounded size, and the curves that follow from them.

use epigrid_core::{Column, Value};
use epigrid_experiment::{Experiment, Point};

use super::{Built, SERIES, Sink, Target, curves::Curves, number, point_column, whole_number};
use crate::{error::Result, store::Runs, watch::Watch};

const ROWS_PER_FILE: u64 = 10_000_000;
/// The swept columns follow `point`, `replica` and `step`.
const FIRST_SWEPT: usize = 3;

pub struct SeriesTables<'a> {
    target: &'a Target<'a>,
    columns: Vec<Column>,
    swept_columns: Vec<usize>,
    recorded_replicas: u32,
    /// How far apart the recorded steps are, and how many outputs each has.
    shape: (u64, usize),
    /// The current point's number and swept values.
    point: Value,
    swept: Vec<Value>,
    file: Sink,
    rows: u64,
    built: Built,
    curves: Curves,
    curve_table: Sink,
    row: Vec<Value>,
}

pub fn stem(file: u64) -> String {
    format!("{SERIES}/part-{file:05}")
}

fn open(target: &Target<'_>, file: u64, columns: &[Column]) -> Result<Sink> {
    Sink::new(target, &stem(file), columns.to_vec())
}

impl<'a> SeriesTables<'a> {
    pub fn new(experiment: &Experiment, target: &'a Target<'a>) -> Result<Option<Self>> {
        let Some(series) = experiment.series() else { return Ok(None) };
        let (all, swept_columns, outputs) =
            (experiment.columns(), experiment.swept_columns(), experiment.schema().step_columns());
        let step_and_swept = [whole_number("step", "The step.")]
            .into_iter()
            .chain(swept_columns.iter().map(|&index| all[index].clone()));
        let step_and_swept: Vec<_> = step_and_swept.collect();
        let columns = [
            &[point_column(), whole_number("replica", "The run's number at its point.")],
            &step_and_swept[..],
            &outputs,
        ]
        .concat();
        Ok(Some(Self {
            file: open(target, 0, &columns)?,
            curves: Curves::new(target.staging.0.clone(), &outputs, series.every),
            curve_table: Sink::new(
                target,
                "curves",
                [vec![point_column()], step_and_swept, Curves::columns(&outputs)].concat(),
            )?,
            target,
            columns,
            swept_columns,
            recorded_replicas: series.replicas,
            shape: (series.every, outputs.len()),
            point: Value::Null,
            swept: Vec::new(),
            rows: 0,
            built: Vec::new(),
            row: Vec::new(),
        }))
    }

    pub fn start_point(&mut self, point_number: u32, point: &Point) {
        self.point = number(point_number);
        self.swept = self.swept_columns.iter().filter_map(|&index| point.values().nth(index).cloned()).collect();
        self.file.hold(FIRST_SWEPT, self.swept.clone());
    }

    pub fn add_run(&mut self, replica: u32, runs: &mut Runs<'_>, watch: &Watch) -> Result<()> {
        if replica >= self.recorded_replicas {
            return Ok(());
        }
        self.curves.start_run();
        runs.series(self.shape, &mut self.row, |step, row| {
            watch.check()?;
            if self.rows > 0 && self.rows.is_multiple_of(ROWS_PER_FILE) {
                let next = open(self.target, self.rows / ROWS_PER_FILE, &self.columns)?;
                self.built.push(std::mem::replace(&mut self.file, next).finish()?);
                self.file.hold(FIRST_SWEPT, self.swept.clone());
            }
            self.rows += 1;
            self.curves.add_step(step, row)?;
            self.file.push(&[self.point.clone(), number(replica), step.into()], row)
        })
    }

    pub fn end_point(&mut self, watch: &Watch) -> Result<()> {
        let mut key = [&[self.point.clone(), Value::Null], &self.swept[..]].concat();
        self.curves.end_point(watch, |step, statistics| {
            key[1] = step.into();
            self.curve_table.push(&key, statistics)
        })
    }

    pub fn finish(mut self) -> Result<Built> {
        self.built.extend([self.file.finish()?, self.curve_table.finish()?]);
        Ok(self.built)
    }
}
