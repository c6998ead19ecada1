//! The mean of each output at each point that there is room for.

use serde_json::{Value as Json, json};

use super::{Parameter, estimates, spread};
use crate::{
    inventory::Inventory,
    plan::Plan,
    statistics::{Moments, Output},
};

pub struct Points<'a> {
    parameters: &'a [Parameter],
    /// The numbers of the points that are kept, ascending.
    kept: Vec<u32>,
    /// For each parameter, its level at each of them.
    levels: Vec<Vec<usize>>,
    /// For each of them so far, its runs and its outputs.
    rows: Vec<(u32, Vec<Moments>)>,
}

fn distinct(levels: &[usize]) -> Vec<usize> {
    let mut distinct = levels.to_vec();
    distinct.sort_unstable();
    distinct.dedup();
    distinct
}

impl<'a> Points<'a> {
    pub fn new(plan: &Plan, parameters: &'a [Parameter], outputs: usize, room: usize) -> Self {
        // A sampled value costs as much as several numbers: it has all its digits, and a level of its own.
        let per_parameter = if plan.experiment.design() == "grid" { 1 } else { 8 };
        let most = room / (3 + 3 * outputs + per_parameter * parameters.len());
        let kept: Vec<_> = spread(plan.points.len(), most).into_iter().map(|point| point as u32).collect();
        let levels = |parameter: &Parameter| {
            kept.iter()
                .map(|&point| parameter.level(&plan.experiment, plan.points[point as usize].index as usize))
                .collect()
        };
        Self { parameters, levels: parameters.iter().map(levels).collect(), kept, rows: Vec::new() }
    }

    pub fn kept(&self) -> &[u32] {
        &self.kept
    }

    /// Takes every point in turn.
    pub fn add(&mut self, point: u32, replicas: u32, moments: &[Moments]) {
        if self.kept.get(self.rows.len()) == Some(&point) {
            self.rows.push((replicas, moments.to_vec()));
        }
    }

    /// The parameters, with the levels that the kept points have.
    pub fn parameters(&self) -> Json {
        self.parameters
            .iter()
            .zip(&self.levels)
            .map(|(parameter, levels)| parameter.to_json(&distinct(levels)))
            .collect()
    }

    pub fn finish(&self, outputs: &[Output], inventory: &Inventory) -> Json {
        let renumbered = |levels: &Vec<usize>| {
            let listed = distinct(levels);
            levels.iter().map(|level| listed.partition_point(|other| other < level)).collect::<Json>()
        };
        let of_output = |(place, output): (usize, &Output)| {
            estimates(self.rows.iter().map(|(_, moments)| moments[place].estimate(output.is_flag())))
        };
        let converged = self.kept.iter().map(|&point| Some(inventory.stops.get(point as usize)?.converged));
        json!({
            "numbers": self.kept,
            "levels": self.levels.iter().map(renumbered).collect::<Json>(),
            "replicas": self.rows.iter().map(|(replicas, _)| *replicas).collect::<Json>(),
            "converged": converged.collect::<Option<Json>>(),
            "outputs": outputs.iter().enumerate().map(of_output).collect::<Json>(),
        })
    }
}
