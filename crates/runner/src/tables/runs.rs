//! The runs table: for each run, its numbers and seed, its point's parameters, and its outputs.

use epigrid_core::{Column, ColumnValues};
use epigrid_experiment::{DesignPoint, Experiment};

use super::{empty_columns, int_column, point_column, repeat_row, replica_column};
use crate::store::RunGroup;

pub struct RunsTable {
    pub columns: Vec<Column>,
    /// For each parameter, whether it has a column of its own.
    has_column: Vec<bool>,
    first_output: usize,
}

impl RunsTable {
    pub fn of(experiment: &Experiment) -> Self {
        let own = vec![point_column(), replica_column(), int_column("run_seed", "The run's own seed.")];
        // A parameter that shares its name with an output, such as `people`, has the same value, so one column serves
        // both.
        let (params, outputs) = (experiment.columns(), experiment.run_columns().to_vec());
        let has_column: Vec<_> =
            params.iter().map(|param| outputs.iter().all(|output| output.name != param.name)).collect();
        let params =
            params.into_iter().zip(&has_column).filter_map(|(param, has_column)| has_column.then_some(param)).collect();
        let (output_count, columns) = (outputs.len(), [own, params, outputs].concat());
        Self { first_output: columns.len() - output_count, columns, has_column }
    }

    /// Empty columns for everything that precedes the outputs.
    pub fn empty_inputs(&self) -> Vec<ColumnValues> {
        empty_columns(&self.columns[..self.first_output])
    }

    /// Appends the runs of a group to the columns from [`Self::empty_inputs`].
    pub fn add_inputs(&self, columns: &mut [ColumnValues], point: &DesignPoint, group: &RunGroup) {
        let [numbers, replicas, seeds, params @ ..] = columns else { unreachable!("these three come first") };
        numbers.extend_slots(group.runs.iter().map(|_| group.point.into()));
        replicas.extend_slots(group.runs.iter().map(|run| run.replica.into()));
        seeds.extend_slots(group.runs.iter().map(|run| point.run_seed(run.replica).0 as i64));
        let values = point.values().zip(&self.has_column).filter_map(|(value, has_column)| has_column.then_some(value));
        repeat_row(params, values, group.runs.len());
    }
}
