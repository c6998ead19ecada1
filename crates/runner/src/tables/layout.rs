//! The columns of the runs table: a run's own numbers, its point's values, and its outputs.

use epigrid_core::{Column, Value};
use epigrid_experiment::{Experiment, Point};

use super::{number, point_column, whole_number};

pub struct RunLayout {
    pub columns: Vec<Column>,
    /// For each parameter, whether it has a column of its own.
    is_new: Vec<bool>,
}

impl RunLayout {
    pub const FIRST_PARAM: usize = 3;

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
        Self { columns: [own, params, outputs].concat(), is_new }
    }

    pub fn own(point_number: u32, point: &Point, replica: u32) -> [Value; Self::FIRST_PARAM] {
        [number(point_number), number(replica), point.run_seed(replica).0.into()]
    }

    pub fn params(&self, point: &Point) -> impl Iterator<Item = Value> {
        point.values().zip(&self.is_new).filter(|(_, is_new)| **is_new).map(|(value, _)| value.clone())
    }
}
