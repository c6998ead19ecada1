//! Sobol indices of each output's mean, from a Saltelli design.
//!
//! The estimators are those that Saltelli and others (2010) recommend: theirs for the first order, and Jansen's for the
//! total. Intervals are the middle 95 % of a bootstrap over the samples.

use epigrid_core::{Column, ColumnType, Value};
use epigrid_experiment::{Experiment, Saltelli, random_index};
use rand::Rng;
use rand_pcg::Pcg64;

use super::{RowWriter, Table, Target};
use crate::{
    error::Result,
    statistics::{Distribution, Output},
    store::Staged,
    watch::Watch,
};

const RESAMPLES: usize = 500;

pub struct Sensitivity<'a> {
    experiment: &'a Experiment,
    design: Saltelli,
    outputs: Vec<Output>,
    /// Each output's mean at each point, by index. NaN stands for none.
    means: Vec<f64>,
}

impl<'a> Sensitivity<'a> {
    pub fn new(experiment: &'a Experiment) -> Option<Self> {
        let (design, outputs) = (experiment.saltelli()?, Output::all(experiment));
        Some(Self { experiment, design, means: vec![f64::NAN; experiment.points() * outputs.len()], outputs })
    }

    pub fn set_means(&mut self, index: u32, means: impl Iterator<Item = Option<f64>>) {
        let slots = &mut self.means[index as usize * self.outputs.len()..];
        slots.iter_mut().zip(means).for_each(|(slot, mean)| *slot = mean.unwrap_or(f64::NAN));
    }

    /// Lists that are crossed with the samples get indices for each of their combinations, and a column each.
    fn listed(&self) -> Vec<usize> {
        self.experiment.swept_columns().split_off(self.design.sampled_columns)
    }

    fn columns(&self) -> Vec<Column> {
        let all = self.experiment.columns();
        let mut columns: Vec<_> = self.listed().into_iter().map(|index| all[index].clone()).collect();
        columns.extend(
            ["output", "parameter"].map(|name| Column::new(name, ColumnType::Text, "What the indices are of.")),
        );
        columns.extend(
            ["s1", "st", "s1_low", "s1_high", "st_low", "st_high"]
                .map(|name| Column::new(name, ColumnType::Real, "A Sobol index.")),
        );
        columns
    }

    pub fn write(self, target: &Target<'_>, watch: &Watch) -> Result<(String, Staged)> {
        let mut table = RowWriter::new(target, "sensitivity", self.columns())?;
        for combination in 0..self.design.combinations {
            self.of_combination(combination, watch)?.rows.iter().try_for_each(|row| table.push(row))?;
        }
        table.finish()
    }

    /// The rows of one combination of the lists, by output and parameter.
    pub fn of_combination(&self, combination: usize, watch: &Watch) -> Result<Table> {
        let (design, listed) = (&self.design, self.listed());
        let mut table = Table { columns: self.columns(), rows: Vec::new() };
        let point = self.experiment.point(design.point(0, 0, combination))?;
        let values: Vec<_> = listed.iter().filter_map(|&index| point.values().nth(index).cloned()).collect();
        for (position, output) in self.outputs.iter().enumerate() {
            let mean = |sample, row| self.means[design.point(sample, row, combination) * self.outputs.len() + position];
            let rows = (0..design.samples)
                .map(|sample| (0..design.parameters.len() + 2).map(|row| mean(sample, row)).collect::<Vec<_>>());
            let samples: Vec<_> = rows.filter(|sample| !sample.iter().any(|mean| mean.is_nan())).collect();
            for (parameter, indices) in
                design.parameters.iter().zip(bootstrap(&samples, design.parameters.len(), watch)?)
            {
                let names = [output.column.name.as_str().into(), parameter.as_str().into()];
                table.rows.push([&values[..], &names, &indices].concat());
            }
        }
        Ok(table)
    }
}

/// For each parameter: the first-order index, the total one, and the ends of the interval of each.
fn bootstrap(samples: &[Vec<f64>], parameters: usize, watch: &Watch) -> Result<Vec<[Value; 6]>> {
    let Some(estimates) = indices(&samples.iter().collect::<Vec<_>>(), parameters) else {
        return Ok(vec![[const { Value::Null }; 6]; parameters]);
    };
    let mut rng = Pcg64::new(0, u128::from_be_bytes(*b"sobol bootstraps"));
    let mut spreads = vec![<[Distribution; 2]>::default(); parameters];
    for _ in 0..RESAMPLES {
        watch.check()?;
        let resample: Vec<_> = samples.iter().map(|_| &samples[random_index(rng.next_u64(), samples.len())]).collect();
        for (spread, [first, total]) in spreads.iter_mut().zip(indices(&resample, parameters).unwrap_or_default()) {
            spread[0].add(first);
            spread[1].add(total);
        }
    }
    let row = |([first, total], spread): ([f64; 2], &mut [Distribution; 2])| {
        let mut end = |index: usize, share| spread[index].sorted().map(|sorted| sorted.quantile(share)).into();
        [first.into(), total.into(), end(0, 0.025), end(0, 0.975), end(1, 0.025), end(1, 0.975)]
    };
    Ok(estimates.into_iter().zip(&mut spreads).map(row).collect())
}

/// Each parameter's first-order and total index, unless the output does not vary.
fn indices(samples: &[&Vec<f64>], parameters: usize) -> Option<Vec<[f64; 2]>> {
    let average =
        |term: &dyn Fn(&[f64]) -> f64| samples.iter().map(|sample| term(sample)).sum::<f64>() / samples.len() as f64;
    // Measured from one of its own values, a constant output has no variance at all.
    let origin = samples.first()?[0];
    let mean = origin + average(&|f| (f[0] - origin + (f[1] - origin)) / 2.0);
    let variance = average(&|f| ((f[0] - mean).powi(2) + (f[1] - mean).powi(2)) / 2.0);
    let of = |row: usize| {
        [
            average(&|f| (f[1] - mean) * (f[row] - f[0])) / variance,
            average(&|f| (f[row] - f[0]).powi(2)) / (2.0 * variance),
        ]
    };
    (variance > 0.0).then(|| (2..parameters + 2).map(of).collect())
}
