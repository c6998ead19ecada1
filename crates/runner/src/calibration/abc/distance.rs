//! Simulating the counts that one run would have produced, and measuring their distance from the data.

use std::{
    ops::Range,
    sync::atomic::{AtomicBool, Ordering},
};

use epigrid_core::{Backend, Run, Seed, Value};
use epigrid_experiment::{
    Calibration, Experiment, internal,
    internal::{Observation, ObservedSeries, Window, observed_series},
};

use crate::calibration::last_step;

/// Starts the runs of a calibration, and compares them with its data.
pub struct Simulator {
    experiment: Experiment,
    backend: Backend,
    /// The position of the matched column in a step's row.
    column: usize,
    /// The fitted rows in blocks of `aggregate` days, each with its observed count on the distance's scale.
    blocks: Vec<(Range<usize>, f64)>,
}

/// A run that is stepped lazily, only as far as the days that are asked for.
pub struct Trajectory<'a> {
    simulator: &'a Simulator,
    run: Run,
    cells: u64,
    scale: f64,
    offset: i64,
    /// For each step so far, the count of the matched state or the cumulative count of the matched events.
    levels: Vec<f64>,
    row: Vec<Value>,
    cancel: &'a AtomicBool,
}

impl Simulator {
    pub fn new(experiment: &Experiment, backend: Backend) -> Self {
        let calibration = experiment.calibration().expect("only a calibration is searched");
        let ObservedSeries { rows, aggregate, distance, until, .. } = observed_series(calibration);
        let fitted = &rows[..rows.partition_point(|row| row.day <= *until)];
        let mut end = 0;
        let block = |rows: &[Observation]| {
            end += rows.len();
            (end - rows.len()..end, distance.transform(rows.iter().map(|row| row.count).sum()))
        };
        let blocks = fitted.chunk_by(|a, b| a.day / aggregate == b.day / aggregate).map(block).collect();
        let column = experiment.schema().step_columns().iter().position(|column| *column == calibration.matched);
        let column = column.expect("`match` names one of the model's columns");
        Self { experiment: experiment.clone(), backend, column, blocks }
    }

    pub fn calibration(&self) -> &Calibration {
        self.experiment.calibration().expect("it was made from a calibration")
    }

    /// Starts a run, unless the parameter values are incompatible. Once `cancel` is set, the run's results are invalid.
    pub fn start<'a>(&'a self, shares: &[f64], seed: u64, cancel: &'a AtomicBool) -> Option<Trajectory<'a>> {
        let trial = internal::trial(&self.experiment, shares).ok()?;
        let run =
            Run::new(&trial.scenario, self.backend, Seed(seed).unpaired(), last_step(self.calibration(), trial.offset));
        let (cells, scale, offset) = (trial.scenario.size().cells(), trial.scale, trial.offset);
        let mut trajectory =
            Trajectory { simulator: self, run, cells, scale, offset, levels: Vec::new(), row: Vec::new(), cancel };
        trajectory.record_level();
        Some(trajectory)
    }
}

impl Trajectory<'_> {
    fn counts_events(&self) -> bool {
        self.simulator.calibration().matched.counts_events
    }

    fn record_level(&mut self) {
        self.row.clear();
        self.run.step_row(&mut self.row);
        let earlier = self.levels.last().filter(|_| self.counts_events()).unwrap_or(&0.0);
        self.levels.push(earlier + self.row[self.simulator.column].number().unwrap_or(0.0));
    }

    /// The level on a day of the data. Before step 0 and after its end, a run has no events and its states are
    /// constant.
    fn level(&mut self, day: i64) -> f64 {
        let step = day + self.offset;
        while (self.levels.len() as i64) <= step && !self.cancel.load(Ordering::Relaxed) && self.run.step() {
            self.record_level();
        }
        crate::execute::fail_with(&self.run);
        if step < 0 && self.counts_events() {
            0.0
        } else {
            self.levels[(step.max(0) as usize).min(self.levels.len() - 1)]
        }
    }

    /// The simulated count for a row of the data that covers this window.
    pub fn count(&mut self, window: Window) -> f64 {
        (self.level(window.last) - window.before.map_or(0.0, |before| self.level(before))) * self.scale
    }

    /// The root-mean-square distance from the data, or `None` as soon as it is certain to exceed `tolerance`.
    pub fn distance(&mut self, tolerance: f64) -> Option<f64> {
        let (blocks, series) = (&self.simulator.blocks, observed_series(self.simulator.calibration()));
        let (mut squares, mut distance) = (0.0, 0.0);
        for (rows, observed) in blocks {
            let rows = &series.rows[rows.clone()];
            let difference = series.distance.transform(rows.iter().map(|row| self.count(row.window)).sum()) - observed;
            squares += difference * difference;
            distance = (squares / blocks.len() as f64).sqrt();
            if distance > tolerance {
                return None;
            }
        }
        Some(distance)
    }

    pub fn cell_steps(&self) -> u128 {
        u128::from(self.run.steps()) * u128::from(self.cells)
    }
}
