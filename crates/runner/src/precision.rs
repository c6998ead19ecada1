//! When a point has had enough replicas.
//!
//! The rule sees replicas in order and looks only at fixed counts, so threads and resumes cannot move where it stops.

use epigrid_core::{Column, ColumnValues};
use epigrid_experiment::Experiment;

use crate::statistics::{Moments, Output, student, wilson};

#[derive(Clone)]
pub(crate) struct Stopping {
    output: Output,
    within: f64,
    seen: Moments,
}

impl Stopping {
    /// The rule before any replica, if the experiment has one.
    pub fn of(experiment: &Experiment) -> Option<Self> {
        let precision = experiment.replicas().precision.as_ref()?;
        let output = Output::all(experiment).into_iter().find(|output| output.column.name == precision.of)?;
        Some(Self { output, within: precision.within, seen: Moments::default() })
    }

    /// The column of the runs that it looks at.
    pub fn source<'a>(&self, experiment: &'a Experiment) -> &'a Column {
        &experiment.run_columns()[self.output.source]
    }

    /// Takes a row of that column.
    pub fn add(&mut self, source: &ColumnValues, row: usize) {
        if let Some(value) = self.output.of_number(source.number(row)) {
            self.seen.add(value);
        }
    }

    pub fn is_met(&self) -> bool {
        let Moments { count, mean, .. } = self.seen;
        let Some(error) = self.seen.variance_of_mean().map(f64::sqrt) else { return false };
        let half_width = if self.output.is_flag() {
            let (low, high) = wilson(mean.clamp(0.0, 1.0), count);
            (high - low) / 2.0
        } else {
            student(count - 1.0) * error
        };
        // What has not been seen in n runs may still have a chance of 3 / n.
        let is_share = self.output.is_flag() || self.output.column.name == "attack_rate";
        half_width.max(if is_share { 3.0 / count } else { 0.0 }) <= self.within
    }
}

/// The next count of replicas to look at: 10, 20, … 50, and then a quarter more each time.
pub(crate) fn checkpoint_after(replicas: u32) -> u32 {
    let mut checkpoint = 0;
    while checkpoint <= replicas {
        checkpoint += (checkpoint / 4).max(10);
    }
    checkpoint
}
