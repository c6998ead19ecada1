//! One run, seen as the data would see it, and its distance from them.

use std::{
    ops::Range,
    sync::atomic::{AtomicBool, Ordering},
};

use epigrid_core::{Backend, Run, Seed, Value};
use epigrid_experiment::{Calibration, Experiment, Observation, Window};

/// Starts the runs of a calibration, and compares them with its data.
pub struct Trials {
    experiment: Experiment,
    backend: Backend,
    /// The place of the matched column in a step's row.
    column: usize,
    /// The rows that are fitted, in blocks of `aggregate` days, each with its count on the distance's scale.
    blocks: Vec<(Range<usize>, f64)>,
}

/// A run that steps only as far as it is asked about.
pub struct Trajectory<'a> {
    trials: &'a Trials,
    run: Run,
    cells: u64,
    scale: f64,
    offset: i64,
    /// At each step so far, the count of a state or the sum of the events.
    levels: Vec<f64>,
    row: Vec<Value>,
    halt: &'a AtomicBool,
}

/// The last step that a calibration can ask about, with this offset.
pub fn last_step(calibration: &Calibration, offset: i64) -> u64 {
    (offset + calibration.counts.window(calibration.counts.last_day() + calibration.project).last).max(0) as u64
}

impl Trials {
    pub fn new(experiment: &Experiment, calibration: &Calibration, backend: Backend) -> Self {
        let Calibration { counts, aggregate, distance, until, matched, .. } = calibration;
        let fitted = &counts.rows[..counts.rows.partition_point(|row| row.day <= *until)];
        let mut end = 0;
        let block = |rows: &[Observation]| {
            end += rows.len();
            (end - rows.len()..end, distance.transform(rows.iter().map(|row| row.count).sum()))
        };
        let blocks = fitted.chunk_by(|a, b| a.day / aggregate == b.day / aggregate).map(block).collect();
        let column = experiment.schema().step_columns().iter().position(|column| column == matched);
        Self {
            experiment: experiment.clone(),
            backend,
            column: column.expect("`match` names one of the model's columns"),
            blocks,
        }
    }

    pub fn calibration(&self) -> &Calibration {
        self.experiment.calibration().expect("it was made from a calibration")
    }

    /// A run at step 0, unless the values do not go together. Once `halt` is set, what it tells is of no use.
    pub fn start<'a>(&'a self, shares: &[f64], seed: u64, halt: &'a AtomicBool) -> Option<Trajectory<'a>> {
        let trial = self.experiment.trial(shares).ok()?;
        let run =
            Run::new(&trial.scenario, self.backend, Seed(seed).unpaired(), last_step(self.calibration(), trial.offset));
        let (cells, scale, offset) = (trial.scenario.size().cells(), trial.scale, trial.offset);
        let mut trajectory =
            Trajectory { trials: self, run, cells, scale, offset, levels: Vec::new(), row: Vec::new(), halt };
        trajectory.note_level();
        Some(trajectory)
    }
}

impl Trajectory<'_> {
    fn is_of_events(&self) -> bool {
        self.trials.calibration().matched.counts_events
    }

    fn note_level(&mut self) {
        self.row.clear();
        self.run.step_row(&mut self.row);
        let earlier = self.levels.last().filter(|_| self.is_of_events()).unwrap_or(&0.0);
        self.levels.push(earlier + self.row[self.trials.column].number().unwrap_or(0.0));
    }

    /// Before step 0 and after its end, a run has no events and its states stand still.
    fn level(&mut self, day: i64) -> f64 {
        let step = day + self.offset;
        while (self.levels.len() as i64) <= step && !self.halt.load(Ordering::Relaxed) && self.run.step() {
            self.note_level();
        }
        if step < 0 && self.is_of_events() {
            0.0
        } else {
            self.levels[(step.max(0) as usize).min(self.levels.len() - 1)]
        }
    }

    /// The count that this run would give a row.
    pub fn count(&mut self, window: Window) -> f64 {
        (self.level(window.last) - window.before.map_or(0.0, |before| self.level(before))) * self.scale
    }

    /// Its distance from the data. It is given up as soon as that is sure to be above `tolerance`.
    pub fn distance(&mut self, tolerance: f64) -> Option<f64> {
        let (blocks, calibration) = (&self.trials.blocks, self.trials.calibration());
        let (mut squares, mut distance) = (0.0, 0.0);
        for (rows, observed) in blocks {
            let rows = &calibration.counts.rows[rows.clone()];
            let difference =
                calibration.distance.transform(rows.iter().map(|row| self.count(row.window)).sum()) - observed;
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
