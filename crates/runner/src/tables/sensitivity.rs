//! The sensitivity table: Sobol indices of each output's mean, for a Saltelli design.

use epigrid_core::{Column, ColumnType, Value};
use epigrid_experiment::{internal, internal::Saltelli};

use super::{RowWriter, Table, TableTarget, pooled_effects::samples_column};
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
        let keys: Vec<_> = self.list_columns().into_iter().map(|index| all[index].clone()).collect();
        [&keys[..], &names, &indices, &[samples_column(&keys)]].concat()
    }

    pub(crate) fn write(self, target: &TableTarget<'_>) -> Result<StagedTable> {
        let mut writer = RowWriter::new(target, "sensitivity", self.columns())?;
        for combination in 0..self.design.combinations {
            writer.extend(&self.rows_for_combination(combination)?.rows)?;
        }
        writer.finish()
    }

    /// The means of each sample in which the output has a value at every point.
    fn complete_samples(&self, output: usize, combination: usize) -> Vec<Vec<f64>> {
        let design = &self.design;
        let mean = |sample, row| self.means[design.point(sample, row, combination) * self.outputs.len() + output];
        let means_of = |sample| (0..design.parameters.len() + 2).map(|row| mean(sample, row)).collect::<Vec<_>>();
        (0..design.samples).map(means_of).filter(|sample| !sample.iter().any(|mean| mean.is_nan())).collect()
    }

    /// Names the outputs whose indices leave out samples, if there are any.
    pub fn warning(&self) -> Option<String> {
        let describe = |(position, output): (usize, &NumericOutput)| {
            let used =
                (0..self.design.combinations).map(|combination| self.complete_samples(position, combination).len());
            used.min()
                .filter(|&used| used < self.design.samples)
                .map(|used| format!("`{}` ({used})", output.column.name))
        };
        let outputs = self.outputs.iter().enumerate().filter_map(describe).reduce(|all, next| all + ", " + &next)?;
        Some(format!(
            "Sobol indices leave out each sample in which the output is null or a run is missing, which can bias them. \
             These use fewer than the design's {} samples: {outputs}.",
            self.design.samples
        ))
    }

    /// Reads from the runs which means exist, and returns [`Self::warning`].
    pub(crate) fn scan_for_warning(mut self) -> Result<Option<String>> {
        let mut scan = self.runs.scan()?;
        for point in 0..self.runs.plan.points.len() as u32 {
            let mut values = vec![None; self.outputs.len()];
            scan.for_each_run(point, |_, row| {
                values
                    .iter_mut()
                    .zip(&self.outputs)
                    .for_each(|(value, output)| *value = value.or(output.value_in(row)));
                Ok(())
            })?;
            self.set_means(point, values.into_iter());
        }
        Ok(self.warning())
    }

    /// The rows for one combination of the lists' values, ordered by output and then by parameter.
    pub fn rows_for_combination(&self, combination: usize) -> Result<Table> {
        let (design, mut table) = (&self.design, Table { columns: self.columns(), rows: Vec::new() });
        let point = self.runs.plan.experiment.point(design.point(0, 0, combination))?;
        let values: Vec<_> = self.list_columns().iter().filter_map(|&at| point.values().nth(at).cloned()).collect();
        for (position, output) in self.outputs.iter().enumerate() {
            let samples = self.complete_samples(position, combination);
            let indices = sobol_indices(&samples, design.parameters.len(), self.runs.monitor)?;
            for (parameter, indices) in design.parameters.iter().zip(indices) {
                let names = [output.column.name.as_str().into(), parameter.as_str().into()];
                table.rows.push([&values[..], &names, &indices, &[Value::from(samples.len() as u64)]].concat());
            }
        }
        Ok(table)
    }
}
