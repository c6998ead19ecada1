//! How large the outbreaks were: histograms of the attack rate, and of the number of infections.

use epigrid_core::Value;
use serde_json::{Value as Json, json};

use super::spread;
use crate::statistics::Output;

const MOST_BINS: f64 = 50.0;
/// What a point's histograms cost, in numbers. Most of their counts have one digit.
const POINT_COST: usize = 40;

pub struct Sizes<'a> {
    attack_rate: Option<&'a Output>,
    infections: Option<&'a Output>,
    highest_rate: f64,
    /// Bins to a unit of attack rate. It is settled by the first run that is added.
    resolution: Option<f64>,
    all: Histograms,
    /// Of some points, by ascending number.
    own: Vec<(u32, Histograms)>,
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

/// The most bins to a unit that have a round width and reach `highest`.
fn resolution_for(highest: f64) -> f64 {
    let round = (-12..=12).rev().flat_map(|power| [5.0, 2.0, 1.0].map(|digit| digit * libm::exp10(power.into())));
    round.into_iter().find(|resolution| highest > 0.0 && highest * resolution <= MOST_BINS).unwrap_or(MOST_BINS)
}

impl<'a> Sizes<'a> {
    pub fn new(outputs: &'a [Output], points: &[u32], room: usize) -> Self {
        let find = |name: &str| outputs.iter().find(|output| output.column.name == name);
        Self {
            attack_rate: find("attack_rate"),
            infections: find("total_infections"),
            highest_rate: 0.0,
            resolution: None,
            all: Histograms::default(),
            own: spread(points.len(), room / POINT_COST)
                .into_iter()
                .map(|at| (points[at], Histograms::default()))
                .collect(),
        }
    }

    /// Takes every run, before any is added.
    pub fn survey(&mut self, run: &[Value]) {
        self.highest_rate = self.highest_rate.max(self.attack_rate.and_then(|output| output.of(run)).unwrap_or(0.0));
    }

    pub fn add(&mut self, point: u32, run: &[Value]) {
        /// Keeps a rate such as 0.14 in the bin that it ends, however its product rounds.
        const SLACK: f64 = 1e-9;
        let resolution = *self.resolution.get_or_insert_with(|| resolution_for(self.highest_rate));
        let rate = self.attack_rate.and_then(|output| output.of(run));
        let rate = rate.map(|rate| (rate * resolution - SLACK).min(MOST_BINS) as usize);
        let count = self.infections.and_then(|output| output.of(run));
        let count = count.map(|count| (u64::BITS - (count as u64).leading_zeros()) as usize);
        let own = self.own.binary_search_by_key(&point, |(point, _)| *point).ok().map(|at| &mut self.own[at].1);
        for histograms in own.into_iter().chain([&mut self.all]) {
            count_in(&mut histograms.by_rate, rate);
            count_in(&mut histograms.by_count, count);
        }
    }

    /// Null if no one was ever infected.
    pub fn finish(self) -> Json {
        let Some(resolution) = self.resolution.filter(|_| self.highest_rate > 0.0) else { return Json::Null };
        let to_json = |point: Option<u32>, Histograms { by_rate, by_count }: &Histograms| json!({ "point": point, "byRate": by_rate, "byCount": by_count });
        json!({
            "width": 1.0 / resolution,
            "all": to_json(None, &self.all),
            "points": self.own.iter().map(|(point, histograms)| to_json(Some(*point), histograms)).collect::<Json>(),
        })
    }
}
