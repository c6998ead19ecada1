//! The stopping rule of adaptive replicas, which decides when a point has had enough.
//!
//! The rule sees replicas in order and is tested only at fixed checkpoints, so threads and resumes cannot affect it.

use epigrid_core::{Column, ColumnValues, Role};
use epigrid_experiment::Experiment;

use super::{
    Moments, NumericOutput,
    intervals::{student_t_975, wilson_interval},
};

#[derive(Clone)]
pub(crate) struct StoppingRule {
    output: NumericOutput,
    within: f64,
    moments: Moments,
}

impl StoppingRule {
    /// The rule before it has seen any replica, if the experiment has adaptive replicas.
    pub fn of(experiment: &Experiment) -> Option<Self> {
        let precision = experiment.replicas().precision.as_ref()?;
        let output = NumericOutput::all(experiment).into_iter().find(|output| output.column.name == precision.of)?;
        Some(Self { output, within: precision.within, moments: Moments::default() })
    }

    /// The column of the runs table that the rule reads.
    pub fn source<'a>(&self, experiment: &'a Experiment) -> &'a Column {
        &experiment.run_columns()[self.output.source]
    }

    /// Adds one run, given its row in the source column.
    pub fn add(&mut self, source: &ColumnValues, row: usize) {
        if let Some(value) = self.output.value_from_source(source.number(row)) {
            self.moments.add(value);
        }
    }

    pub fn is_met(&self) -> bool {
        let count = self.moments.count;
        let (Some(mean), Some(variance)) = (self.moments.mean(), self.moments.variance_of_mean()) else { return false };
        let half_width = if self.output.is_flag() {
            let (low, high) = wilson_interval(mean.clamp(0.0, 1.0), count);
            (high - low) / 2.0
        } else {
            student_t_975(count - 1.0) * variance.sqrt()
        };
        // The rule of three: an event that was not seen in n runs may still have a probability of 3 / n.
        let is_proportion = self.output.is_flag() || self.output.column.role == Some(Role::AttackRate);
        half_width.max(if is_proportion { 3.0 / count } else { 0.0 }) <= self.within
    }
}

/// The next number of replicas at which the rule is tested: 10, 20, … 50, and then a quarter more each time.
pub(crate) fn checkpoint_after(replicas: u32) -> u32 {
    let mut checkpoint = 0;
    while checkpoint <= replicas {
        checkpoint += (checkpoint / 4).max(10);
    }
    checkpoint
}
