//! The summary table: for each point, statistics of each output over its runs.

use std::ops::Range;

use epigrid_core::{Column, ColumnType, ColumnValues};
use epigrid_experiment::DesignPoint;

use super::{Table, empty_columns, int_column, point_column, point_value, repeat_row};
use crate::{
    analysis::{EmpiricalDistribution, NumericOutput, StoredRuns, wilson_interval},
    error::Result,
};

pub const QUANTILES: [(&str, f64); 3] = [("q05", 0.05), ("q50", 0.5), ("q95", 0.95)];

/// The columns `NAME_STATISTIC` for some statistics of a column.
pub fn statistic_columns<'a>(of: &'a Column, statistics: &'a [&str]) -> impl Iterator<Item = Column> + 'a {
    statistics.iter().map(|statistic| Column::new(&format!("{}_{statistic}", of.name), ColumnType::Real, &of.meaning))
}

fn statistics_of(output: &NumericOutput) -> &'static [&'static str] {
    if output.is_flag() {
        &["mean", "low", "high"]
    } else {
        &["mean", "sd", "se", QUANTILES[0].0, QUANTILES[1].0, QUANTILES[2].0]
    }
}

/// The outputs of some or all of one point's runs.
pub struct PointSample {
    pub point: u32,
    replicas: usize,
    distributions: Vec<EmpiricalDistribution>,
}

impl PointSample {
    /// Sorts the values on this thread, which saves work for the single thread that merges samples.
    pub fn sort(&mut self) {
        self.distributions.iter_mut().for_each(|distribution| _ = distribution.sorted());
    }

    /// Adds other runs of the same point.
    pub fn merge(&mut self, other: Self) {
        self.replicas += other.replicas;
        self.distributions.iter_mut().zip(other.distributions).for_each(|(own, other)| own.merge(other));
    }
}

pub struct SummaryTable<'a> {
    runs: StoredRuns<'a>,
    outputs: Vec<NumericOutput>,
    pub columns: Vec<Column>,
    /// The position in `columns` of each output's mean.
    pub means: Vec<usize>,
}

impl<'a> SummaryTable<'a> {
    pub fn new(runs: StoredRuns<'a>) -> Self {
        let (experiment, mut means) = (&runs.plan.experiment, Vec::new());
        let replicas = int_column("replicas", "The runs at the point.");
        let mut columns = [vec![point_column()], experiment.columns(), vec![replicas]].concat();
        if experiment.replicas().precision.is_some() {
            let meaning = "Whether the point reached the precision that was asked for.";
            columns.push(Column::new("converged", ColumnType::Bool, meaning));
        }
        let outputs = NumericOutput::all(experiment);
        for output in &outputs {
            means.push(columns.len());
            columns.extend(statistic_columns(&output.column, statistics_of(output)));
        }
        Self { runs, outputs, columns, means }
    }

    pub fn empty_sample(&self, point: u32) -> PointSample {
        PointSample { point, replicas: 0, distributions: vec![EmpiricalDistribution::default(); self.outputs.len()] }
    }

    /// Adds some `rows` of the runs' outputs to a sample.
    pub fn add_runs(&self, sample: &mut PointSample, columns: &[ColumnValues], rows: Range<usize>) {
        sample.replicas += rows.len();
        for (output, distribution) in self.outputs.iter().zip(&mut sample.distributions) {
            let values = rows.clone().filter_map(|row| output.value_from_source(columns[output.source].number(row)));
            values.for_each(|value| distribution.add(value));
        }
    }

    /// Appends a point's row to `table`. `sample` must hold all of the point's runs, and is emptied.
    pub fn add_row(&self, table: &mut [ColumnValues], point: &DesignPoint, sample: &mut PointSample) {
        let (keys, statistics) = table.split_at_mut(self.means[0]);
        let converged = self.runs.converged(sample.point).map(Into::into);
        let (number, replicas) = (point_value(sample.point), (std::mem::take(&mut sample.replicas) as u64).into());
        repeat_row(keys, [&number].into_iter().chain(point.values()).chain([&replicas]).chain(&converged), 1);

        let mut statistics = statistics.iter_mut();
        let mut put = |values: &[Option<f64>]| {
            values.iter().zip(&mut statistics).for_each(|(&value, column)| column.push_real(value));
        };
        for (output, distribution) in self.outputs.iter().zip(&mut sample.distributions) {
            match distribution.sorted() {
                None => statistics_of(output).iter().for_each(|_| put(&[None])),
                Some(sorted) if output.is_flag() => {
                    let (low, high) = wilson_interval(sorted.mean(), sorted.count as f64);
                    put(&[sorted.mean(), low, high].map(Some));
                }
                Some(sorted) => {
                    let deviation = sorted.standard_deviation();
                    put(&[Some(sorted.mean()), deviation, deviation.map(|sd| sd / (sorted.count as f64).sqrt())]);
                    put(&QUANTILES.map(|(_, share)| Some(sorted.quantile(share))));
                }
            }
            distribution.clear();
        }
    }
}

/// The first rows of the summary.
pub fn summary_head(runs: StoredRuns<'_>, max_rows: usize) -> Result<Table> {
    let (experiment, summary, mut groups) = (&runs.plan.experiment, SummaryTable::new(runs), runs.scan()?);
    let mut table = empty_columns(&summary.columns);
    for point in 0..runs.plan.points.len() as u32 {
        if table[0].len() == max_rows {
            break;
        }
        let mut sample = summary.empty_sample(point);
        while let Some(group) = groups.next_of(point)? {
            let outputs = group.outputs(experiment, experiment.run_columns())?;
            summary.add_runs(&mut sample, &outputs, 0..group.runs.len());
        }
        if sample.replicas > 0 {
            summary.add_row(&mut table, &runs.plan.point(point)?, &mut sample);
        }
    }
    let rows = (0..table[0].len()).map(|row| table.iter().map(|column| column.get(row)).collect()).collect();
    Ok(Table { columns: summary.columns, rows })
}
