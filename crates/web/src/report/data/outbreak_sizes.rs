//! How large the outbreaks were: histograms of the attack rate, and of the number of infections.

use epigrid_core::{Role, Value};
use epigrid_runner::{
    Error,
    internal::{NumericOutput, SweepSource},
};
use serde_json::{Value as Json, json};

use super::sample_evenly;

const MAX_BINS: f64 = 50.0;
/// What a point's histograms cost of the budget. Most of their counts have only one digit.
const POINT_COST: usize = 40;

pub struct OutbreakSizes<'a> {
    attack_rate: Option<&'a NumericOutput>,
    infections: Option<&'a NumericOutput>,
    highest_rate: f64,
    /// The number of bins per unit of attack rate.
    resolution: f64,
    all: Histograms,
    /// The histograms of a sample of the points, by ascending point number.
    by_point: Vec<(u32, Histograms)>,
}

#[derive(Default)]
struct Histograms {
    /// Runs by attack rate. A bin includes its upper end, so that a rate of 1 needs no bin of its own.
    by_rate: Vec<u64>,
    /// Runs with 0 infections, with 1, 2 to 3, 4 to 7, and so on.
    by_count: Vec<u64>,
}

fn count_in(bins: &mut Vec<u64>, bin: Option<usize>) {
    if let Some(bin) = bin {
        bins.resize(bins.len().max(bin + 1), 0);
        bins[bin] += 1;
    }
}

/// The most bins per unit for which bins have a round width and [`MAX_BINS`] of them reach `highest`.
fn resolution_for(highest: f64) -> f64 {
    let round = (-12..=12).rev().flat_map(|power| [5.0, 2.0, 1.0].map(|digit| digit * libm::exp10(power.into())));
    round.into_iter().find(|resolution| highest > 0.0 && highest * resolution <= MAX_BINS).unwrap_or(MAX_BINS)
}

impl<'a> OutbreakSizes<'a> {
    /// Makes a pass over the runs, because the bins depend on the highest attack rate.
    pub fn new(source: &'a SweepSource<'_>, points: &[u32], budget: usize) -> Result<Self, Error> {
        let find = |role| source.outputs.iter().find(|output| output.column.role == Some(role));
        let (attack_rate, infections) = (find(Role::AttackRate), find(Role::Infections));
        let (mut scan, mut highest_rate) = (source.runs.scan()?, 0f64);
        for point in 0..source.experiment.points() as u32 {
            scan.for_each_run(point, |_, run| {
                highest_rate = highest_rate.max(attack_rate.and_then(|output| output.value_in(run)).unwrap_or(0.0));
                Ok(())
            })?;
        }
        let chosen = sample_evenly(points.len(), budget / POINT_COST);
        let by_point = chosen.into_iter().map(|at| (points[at], Histograms::default())).collect();
        let (resolution, all) = (resolution_for(highest_rate), Histograms::default());
        Ok(Self { attack_rate, infections, highest_rate, resolution, all, by_point })
    }

    pub fn add(&mut self, point: u32, run: &[Value]) {
        /// Keeps a rate such as 0.14 in the bin whose upper end it is, however the product below rounds.
        const SLACK: f64 = 1e-9;

        let rate = self.attack_rate.and_then(|output| output.value_in(run));
        let rate = rate.map(|rate| (rate * self.resolution - SLACK).min(MAX_BINS) as usize);
        let count = self.infections.and_then(|output| output.value_in(run));
        let count = count.map(|count| (u64::BITS - (count as u64).leading_zeros()) as usize);
        let by_point =
            self.by_point.binary_search_by_key(&point, |(point, _)| *point).ok().map(|at| &mut self.by_point[at].1);
        for histograms in by_point.into_iter().chain([&mut self.all]) {
            count_in(&mut histograms.by_rate, rate);
            count_in(&mut histograms.by_count, count);
        }
    }

    /// Null if no one was ever infected.
    pub fn finish(self) -> Json {
        if self.highest_rate <= 0.0 {
            return Json::Null;
        }
        let to_json = |point: Option<u32>, Histograms { by_rate, by_count }: &Histograms| json!({ "point": point, "byRate": by_rate, "byCount": by_count });
        json!({
            "width": 1.0 / self.resolution,
            "all": to_json(None, &self.all),
            "points": self.by_point.iter().map(|(point, histograms)| to_json(Some(*point), histograms)).collect::<Json>(),
        })
    }
}
