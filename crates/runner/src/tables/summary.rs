//! A row for each point.

use epigrid_core::{Column, ColumnType, Value};
use epigrid_experiment::{Experiment, Point};

use super::{number, point_column, whole_number};
use crate::{
    census::Census,
    statistics::{Distribution, Output, wilson},
};

pub const QUANTILES: [(&str, f64); 3] = [("q05", 0.05), ("q50", 0.5), ("q95", 0.95)];

pub struct Summary<'a> {
    experiment: &'a Experiment,
    outputs: Vec<(Output, Distribution)>,
    replicas: u32,
    row: Vec<Value>,
}

/// A column for each statistic of another.
pub fn statistic_columns<'a>(of: &'a Column, statistics: &'a [&str]) -> impl Iterator<Item = Column> + 'a {
    statistics.iter().map(|statistic| Column::new(&format!("{}_{statistic}", of.name), ColumnType::Real, &of.meaning))
}

fn statistics_of(output: &Output) -> &'static [&'static str] {
    if output.is_flag() {
        &["mean", "low", "high"]
    } else {
        &["mean", "sd", "se", QUANTILES[0].0, QUANTILES[1].0, QUANTILES[2].0]
    }
}

impl<'a> Summary<'a> {
    pub fn new(experiment: &'a Experiment) -> Self {
        let outputs = Output::all(experiment).into_iter().map(|output| (output, Distribution::default())).collect();
        Self { experiment, outputs, replicas: 0, row: Vec::new() }
    }

    pub fn columns(&self) -> Vec<Column> {
        let mut columns =
            [vec![point_column()], self.experiment.columns(), vec![whole_number("replicas", "The runs at the point.")]]
                .concat();
        if self.experiment.replicas().precision.is_some() {
            columns.push(Column::new(
                "converged",
                ColumnType::Bool,
                "Whether the point reached the precision that was asked for.",
            ));
        }
        columns.extend(
            self.outputs.iter().flat_map(|(output, _)| statistic_columns(&output.column, statistics_of(output))),
        );
        columns
    }

    pub fn add(&mut self, run: &[Value]) {
        self.replicas += 1;
        for (output, distribution) in &mut self.outputs {
            if let Some(value) = output.of(run) {
                distribution.add(value);
            }
        }
    }

    /// The mean so far of each of [`Output::all`].
    pub fn means(&mut self) -> impl Iterator<Item = Option<f64>> {
        self.outputs.iter_mut().map(|(_, distribution)| distribution.sorted().map(|sorted| sorted.mean()))
    }

    /// The row for the runs so far, which it forgets.
    pub fn take_row(&mut self, point_number: u32, point: &Point, census: &Census) -> &[Value] {
        let row = &mut self.row;
        row.clear();
        row.push(number(point_number));
        row.extend(point.values().cloned());
        row.push(number(std::mem::take(&mut self.replicas)));
        row.extend(census.stops.get(point_number as usize).map(|stop| Value::Bool(stop.converged)));
        for (output, distribution) in &mut self.outputs {
            match distribution.sorted() {
                None => row.extend(statistics_of(output).iter().map(|_| Value::Null)),
                Some(sorted) if output.is_flag() => {
                    let (low, high) = wilson(sorted.mean(), sorted.count as f64);
                    row.extend([sorted.mean(), low, high].map(Value::Real));
                }
                Some(sorted) => {
                    let deviation = sorted.standard_deviation();
                    row.extend(
                        [Some(sorted.mean()), deviation, deviation.map(|sd| sd / (sorted.count as f64).sqrt())]
                            .map(Value::from),
                    );
                    row.extend(QUANTILES.map(|(_, share)| Value::Real(sorted.quantile(share))));
                }
            }
            distribution.clear();
        }
        row
    }
}
