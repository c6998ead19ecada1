//! The pooled effects table: for a sampled design, the distribution of each effect across the samples.

use std::collections::BTreeMap;

use epigrid_core::{Column, ColumnType, Value};
use epigrid_experiment::internal::{self, SampleLayout};

use super::{Table, int_column};
use crate::{
    analysis::{EmpiricalDistribution, MeanComparison, Moments, NumericOutput},
    error::Result,
    plan::Plan,
};

pub(super) struct PooledEffects<'a> {
    plan: &'a Plan,
    layout: SampleLayout,
    /// For each combination of the sweep's lists, the effects on each output.
    by_combination: BTreeMap<usize, Vec<SampleEffects>>,
}

/// One value for each sample at which both the point and its baseline have a mean.
#[derive(Clone, Default)]
struct SampleEffects {
    means: Moments,
    baseline_means: Moments,
    differences: EmpiricalDistribution,
    relatives: EmpiricalDistribution,
}

impl<'a> PooledEffects<'a> {
    /// Returns `None` unless the design is sampled.
    pub fn new(plan: &'a Plan) -> Option<Self> {
        Some(Self { plan, layout: internal::sample_layout(&plan.experiment)?, by_combination: BTreeMap::new() })
    }

    /// Adds the comparison of each output at the point with this number.
    pub fn add(&mut self, point: u32, comparisons: &[MeanComparison]) {
        let combination = self.plan.points[point as usize].index as usize % self.layout.combinations;
        let outputs = self.by_combination.entry(combination).or_default();
        outputs.resize_with(comparisons.len(), SampleEffects::default);
        for (effects, comparison) in outputs.iter_mut().zip(comparisons) {
            let Some((mean, baseline)) = comparison.point.mean().zip(comparison.baseline.mean()) else { continue };
            effects.means.add(mean);
            effects.baseline_means.add(baseline);
            effects.differences.add(mean - baseline);
            if baseline != 0.0 {
                effects.relatives.add((mean - baseline) / baseline);
            }
        }
    }

    /// A row for each combination and output.
    pub fn table(self, outputs: &[NumericOutput]) -> Result<Table> {
        let experiment = &self.plan.experiment;
        let (all, listed) =
            (experiment.columns(), internal::swept_columns(experiment).split_off(self.layout.sampled_columns));
        let keys: Vec<_> = listed.iter().map(|&position| all[position].clone()).collect();
        let mut table = Table { columns: [&keys[..], &statistic_columns(&keys)].concat(), rows: Vec::new() };
        for (combination, effects) in self.by_combination {
            let point = experiment.point(combination)?;
            for (output, mut effects) in outputs.iter().zip(effects) {
                let mut row: Vec<_> =
                    listed.iter().filter_map(|&position| point.values().nth(position).cloned()).collect();
                row.extend([output.column.name.as_str().into(), Value::Int(effects.means.count as i64)]);
                row.extend([effects.means.mean(), effects.baseline_means.mean()].map(Value::from));
                for sorted in [effects.differences.sorted(), effects.relatives.sorted()] {
                    let statistics = sorted.map(|sorted| [sorted.mean(), sorted.quantile(0.05), sorted.quantile(0.95)]);
                    row.extend([0, 1, 2].map(|statistic| Value::from(statistics.map(|all| all[statistic]))));
                }
                table.rows.push(row);
            }
        }
        Ok(table)
    }
}

fn statistic_columns(keys: &[Column]) -> Vec<Column> {
    let real = |name: &str, meaning| Column::new(name, ColumnType::Real, meaning);
    let with_quantiles = |name, meaning| ["", "_q05", "_q95"].map(|end| real(&format!("{name}{end}"), meaning));
    let mut columns = vec![
        Column::new("output", ColumnType::Text, "What is compared."),
        samples_column(keys),
        real("mean", "The output's mean over the samples."),
        real("baseline_mean", "Its mean over their baselines."),
    ];
    columns.extend(with_quantiles("difference", "A sample's mean less its baseline's, across the samples."));
    columns.extend(with_quantiles("relative", "A sample's difference over its baseline's mean, across the samples."));
    columns
}

/// The column `samples`, or `samples_used` if the user has a parameter of that name among `keys`.
pub(super) fn samples_column(keys: &[Column]) -> Column {
    let name = if keys.iter().any(|key| key.name == "samples") { "samples_used" } else { "samples" };
    int_column(name, "The samples that have a value of the output, which are the ones that count.")
}
