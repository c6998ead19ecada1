//! The mean of each output at each point, for as many points as the budget allows.

use epigrid_runner::internal::{Moments, NumericOutput, StoredRuns, SweepSource};
use serde_json::{Value as Json, json};

use super::{estimates_json, output_limits::OutputLimits, parameter::Parameter, sample_evenly};

pub struct PointMeans<'a> {
    parameters: &'a [Parameter],
    /// The numbers of the points that are kept, ascending.
    pub kept: Vec<u32>,
    /// For each parameter, its level at each kept point.
    levels: Vec<Vec<usize>>,
    /// For each kept point so far, its number of runs and the moments of its outputs.
    rows: Vec<(u32, Vec<Moments>)>,
}

fn distinct(levels: &[usize]) -> Vec<usize> {
    let mut distinct = levels.to_vec();
    distinct.sort_unstable();
    distinct.dedup();
    distinct
}

impl<'a> PointMeans<'a> {
    pub fn new(source: &SweepSource<'_>, parameters: &'a [Parameter], budget: usize) -> Self {
        let (experiment, indices, outputs) = (source.experiment, &source.indices, source.outputs.len());
        // A sampled value costs as much as several numbers: it has all its digits, and a level of its own.
        let per_parameter = if experiment.design() == "grid" { 1 } else { 8 };
        let limit = budget / (3 + 3 * outputs + per_parameter * parameters.len());
        let kept: Vec<_> = sample_evenly(indices.len(), limit).into_iter().map(|point| point as u32).collect();
        let levels = |parameter: &Parameter| {
            kept.iter().map(|&point| parameter.level(experiment, indices[point as usize])).collect()
        };
        Self { parameters, levels: parameters.iter().map(levels).collect(), kept, rows: Vec::new() }
    }

    /// Must be called for every point, in order. It ignores those that are not kept.
    pub fn add(&mut self, point: u32, replicas: u32, moments: &[Moments]) {
        if self.kept.get(self.rows.len()) == Some(&point) {
            self.rows.push((replicas, moments.to_vec()));
        }
    }

    /// The parameters, with the levels that the kept points have.
    pub fn parameters(&self) -> Json {
        let parameters = self.parameters.iter().zip(&self.levels);
        parameters.map(|(parameter, levels)| parameter.to_json(&distinct(levels))).collect()
    }

    pub fn finish(&self, outputs: &[NumericOutput], limits: &[OutputLimits], runs: StoredRuns<'_>) -> Json {
        let renumbered = |levels: &Vec<usize>| {
            let listed = distinct(levels);
            levels.iter().map(|level| listed.partition_point(|other| other < level)).collect::<Json>()
        };
        let of_output = |(position, output): (usize, &NumericOutput)| {
            estimates_json(
                self.rows
                    .iter()
                    .map(|(_, moments)| limits[position].clip(moments[position].estimate(output.is_flag()))),
            )
        };
        let converged = self.kept.iter().map(|&point| runs.converged(point));
        json!({
            "numbers": self.kept,
            "levels": self.levels.iter().map(renumbered).collect::<Json>(),
            "replicas": self.rows.iter().map(|(replicas, _)| *replicas).collect::<Json>(),
            "converged": converged.collect::<Option<Json>>(),
            "outputs": outputs.iter().enumerate().map(of_output).collect::<Json>(),
        })
    }
}
