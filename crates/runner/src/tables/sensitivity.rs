//! The sensitivity table: Sobol indices of each output's mean, for a Saltelli design.

use epigrid_core::{Column, ColumnType};
use epigrid_experiment::{internal, internal::Saltelli};

use super::{RowWriter, Table, TableTarget};
use crate::{
    analysis::{NumericOutput, StoredRuns, sobol_indices},
    error::Result,
    store::StagedTable,
};

/// Collects the means of all points, and then computes the table.
pub struct Sensitivity<'a> {
    runs: StoredRuns<'a>,
    design: Saltelli,
    outputs: Vec<NumericOutput>,
    /// Each output's mean at each point, by point index. NaN marks a missing mean.
    means: Vec<f64>,
}

impl<'a> Sensitivity<'a> {
    /// Returns `None` unless the experiment has a Saltelli design.
    pub fn new(runs: StoredRuns<'a>) -> Option<Self> {
        let (design, outputs) = (internal::saltelli(&runs.plan.experiment)?, NumericOutput::all(&runs.plan.experiment));
        Some(Self { runs, design, means: vec![f64::NAN; runs.plan.points.len() * outputs.len()], outputs })
    }

    /// Stores each output's mean at the point with this number.
    pub fn set_means(&mut self, point: u32, means: impl Iterator<Item = Option<f64>>) {
        let slots = &mut self.means[self.runs.plan.points[point as usize].index as usize * self.outputs.len()..];
        slots.iter_mut().zip(means).for_each(|(slot, mean)| *slot = mean.unwrap_or(f64::NAN));
    }

    /// The columns of the lists that are crossed with the samples. Each combination of their values gets its own rows.
    fn list_columns(&self) -> Vec<usize> {
        internal::swept_columns(&self.runs.plan.experiment).split_off(self.design.sampled_columns)
    }

    fn columns(&self) -> Vec<Column> {
        let all = self.runs.plan.experiment.columns();
        let names = ["output", "parameter"].map(|name| Column::new(name, ColumnType::Text, "What the indices are of."));
        let indices = ["s1", "st", "s1_low", "s1_high", "st_low", "st_high"];
        let indices = indices.map(|name| Column::new(name, ColumnType::Real, "A Sobol index."));
        self.list_columns().into_iter().map(|index| all[index].clone()).chain(names).chain(indices).collect()
    }

    pub(crate) fn write(self, target: &TableTarget<'_>) -> Result<StagedTable> {
        let mut writer = RowWriter::new(target, "sensitivity", self.columns())?;
        for combination in 0..self.design.combinations {
            writer.extend(&self.rows_for_combination(combination)?.rows)?;
        }
        writer.finish()
    }

    /// The rows for one combination of the lists' values, ordered by output and then by parameter.
    pub fn rows_for_combination(&self, combination: usize) -> Result<Table> {
        let (design, mut table) = (&self.design, Table { columns: self.columns(), rows: Vec::new() });
        let point = self.runs.plan.experiment.point(design.point(0, 0, combination))?;
        let values: Vec<_> = self.list_columns().iter().filter_map(|&at| point.values().nth(at).cloned()).collect();
        for (position, output) in self.outputs.iter().enumerate() {
            let mean = |sample, row| self.means[design.point(sample, row, combination) * self.outputs.len() + position];
            let means_of = |sample| (0..design.parameters.len() + 2).map(|row| mean(sample, row)).collect();
            let mut samples: Vec<Vec<_>> = (0..design.samples).map(means_of).collect();
            samples.retain(|sample| !sample.iter().any(|mean| mean.is_nan()));
            let indices = sobol_indices(&samples, design.parameters.len(), self.runs.monitor)?;
            for (parameter, indices) in design.parameters.iter().zip(indices) {
                let names = [output.column.name.as_str().into(), parameter.as_str().into()];
                table.rows.push([&values[..], &names, &indices].concat());
            }
        }
        Ok(table)
    }
}
