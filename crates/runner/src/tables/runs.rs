//! A row for each run: its own numbers, its point's values, and its outputs.

use epigrid_core::{Column, ColumnValues};
use epigrid_experiment::{DesignPoint, Experiment};

use super::{empty_columns, point_column, repeat_row, whole_number};
use crate::store::Group;

pub struct RunLayout {
    pub columns: Vec<Column>,
    /// For each parameter, whether it has a column of its own.
    is_new: Vec<bool>,
    first_output: usize,
}

impl RunLayout {
    pub fn of(experiment: &Experiment) -> Self {
        let own = vec![
            point_column(),
            whole_number("replica", "The run's number at its point."),
            whole_number("run_seed", "The run's own seed."),
        ];
        // A parameter with an output's name, as `people` can be, has its value too, and one column serves for both.
        let (params, outputs) = (experiment.columns(), experiment.run_columns().to_vec());
        let is_new: Vec<_> =
            params.iter().map(|param| outputs.iter().all(|output| output.name != param.name)).collect();
        let params = params.into_iter().zip(&is_new).filter_map(|(param, is_new)| is_new.then_some(param)).collect();
        let (output_count, columns) = (outputs.len(), [own, params, outputs].concat());
        Self { first_output: columns.len() - output_count, columns, is_new }
    }

    /// The columns before the outputs, without rows.
    pub fn empty_inputs(&self) -> Vec<ColumnValues> {
        empty_columns(&self.columns[..self.first_output])
    }

    /// Appends the runs of a group to those columns.
    pub fn add_inputs(&self, columns: &mut [ColumnValues], point: &DesignPoint, group: &Group) {
        let [numbers, replicas, seeds, params @ ..] = columns else { unreachable!("these three come first") };
        numbers.extend_slots(group.runs.iter().map(|_| group.point.into()));
        replicas.extend_slots(group.runs.iter().map(|run| run.replica.into()));
        seeds.extend_slots(group.runs.iter().map(|run| point.run_seed(run.replica).0 as i64));
        let values = point.values().zip(&self.is_new).filter_map(|(value, is_new)| is_new.then_some(value));
        repeat_row(params, values, group.runs.len());
    }
}
