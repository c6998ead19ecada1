//! Weighted particles, and the state of a search, which is all that a folder stores of a calibration.

use std::ops::ControlFlow;

use serde::{Deserialize, Serialize};

/// A run that came close to the data.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Particle {
    /// The particle's position in each prior, from 0 to 1. On this scale every prior is uniform.
    pub shares: Vec<f64>,
    pub seed: u64,
    pub distance: f64,
    pub weight: f64,
}

impl Particle {
    /// Lower is better. The seed is random, so it breaks ties fairly, for example among outbreaks that all die out.
    pub fn rank(&self) -> (f64, u64) {
        (self.distance, self.seed)
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Generation {
    pub runs: u64,
    pub accepted: u64,
    /// The largest distance in the population after this generation.
    pub tolerance: Option<f64>,
    pub effective_sample_size: f64,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct SearchState {
    /// A hash of the search's experiment. Results format 1 has none.
    #[serde(default)]
    pub identity: Option<String>,
    /// The finished generations.
    pub generations: Vec<Generation>,
    /// The population after the finished generations, best first. Its weights sum to 1.
    pub population: Vec<Particle>,
    /// The number of runs in the current generation, and the particles among them that beat the population's worst.
    pub open_runs: u64,
    pub accepted: Vec<Particle>,
    /// The three quantiles of the fit on each day, once they are known.
    pub bands: Option<Vec<[f64; 3]>>,
}

impl SearchState {
    /// Whether a search in this many dimensions could have reached this state.
    pub fn is_valid(&self, dimensions: usize) -> bool {
        let is_valid = |particle: &Particle| {
            particle.shares.len() == dimensions
                && particle.shares.iter().all(|share| (0.0..=1.0).contains(share))
                && particle.weight >= 0.0
        };
        let mut runs = self.generations.iter().map(|generation| generation.runs);
        runs.try_fold(self.open_runs, u64::checked_add).is_some()
            && self.population.iter().chain(&self.accepted).all(is_valid)
    }

    pub fn runs(&self) -> u64 {
        self.generations.iter().map(|generation| generation.runs).sum::<u64>() + self.open_runs
    }

    pub fn tolerance(&self) -> Option<f64> {
        self.population.last().map(|worst| worst.distance)
    }

    /// Whether the budget is spent, or every particle meets the data exactly.
    pub fn is_over(&self, max_runs: u64) -> bool {
        self.runs() >= max_runs || self.tolerance() == Some(0.0)
    }

    /// Records the next run, and breaks if that ends the generation.
    pub fn record(&mut self, accepted: Option<Particle>, particles: usize) -> ControlFlow<()> {
        (self.open_runs, self.bands) = (self.open_runs + 1, None);
        self.accepted.extend(accepted);
        if self.accepted.len() < particles {
            return ControlFlow::Continue(());
        }
        self.end_generation(particles);
        ControlFlow::Break(())
    }

    /// Ends the generation, by keeping the best of the old and the new.
    ///
    /// Both are importance samples of the posterior at the old tolerance, so they are pooled in proportion to their
    /// effective sizes. Dropping the worst then leaves a sample at a lower tolerance, under the same weights.
    pub fn end_generation(&mut self, particles: usize) {
        if self.open_runs == 0 {
            return;
        }
        let (runs, accepted) = (std::mem::take(&mut self.open_runs), self.accepted.len() as u64);
        for sample in [&mut self.population, &mut self.accepted] {
            let size = effective_size(sample);
            scale_weights_to(sample, size);
        }
        self.population.append(&mut self.accepted);
        self.population.sort_by(|a, b| a.distance.total_cmp(&b.distance).then(a.seed.cmp(&b.seed)));
        self.population.truncate(particles);
        scale_weights_to(&mut self.population, 1.0);
        let (tolerance, effective_sample_size) = (self.tolerance(), effective_size(&self.population));
        self.generations.push(Generation { runs, accepted, tolerance, effective_sample_size });
    }
}

fn scale_weights_to(sample: &mut [Particle], total: f64) {
    let sum: f64 = sample.iter().map(|particle| particle.weight).sum();
    sample.iter_mut().for_each(|particle| particle.weight = particle.weight / sum * total);
}

/// Kish's effective sample size: how many particles of equal weight would be as precise.
pub fn effective_size(sample: &[Particle]) -> f64 {
    let weights = || sample.iter().map(|particle| particle.weight);
    let sum: f64 = weights().sum();
    if sample.is_empty() { 0.0 } else { sum * sum / weights().map(|weight| weight * weight).sum::<f64>() }
}

/// The weighted distribution of one quantity over a population, as ascending pairs of value and weight.
pub struct Marginal(Vec<(f64, f64)>);

impl Marginal {
    pub fn new(population: &[Particle], values: impl Iterator<Item = f64>) -> Self {
        let mut pairs: Vec<_> = values.zip(population.iter().map(|particle| particle.weight)).collect();
        pairs.sort_by(|a, b| a.0.total_cmp(&b.0));
        Self(pairs)
    }

    /// The least value with this fraction of the weight at or below it.
    pub fn quantile(&self, share: f64) -> Option<f64> {
        let mut below = 0.0;
        let reached = self.0.iter().find(|(_, weight)| {
            below += weight;
            below >= share
        });
        reached.or(self.0.last()).map(|&(value, _)| value)
    }

    pub fn band(&self) -> Option<[f64; 3]> {
        Some([self.quantile(0.05)?, self.quantile(0.5)?, self.quantile(0.95)?])
    }

    pub fn weight_below(&self, limit: f64) -> f64 {
        self.0.iter().take_while(|(value, _)| *value < limit).map(|(_, weight)| weight).sum()
    }

    pub fn mean_and_deviation(&self) -> [f64; 2] {
        let mean: f64 = self.0.iter().map(|(value, weight)| value * weight).sum();
        [mean, self.0.iter().map(|(value, weight)| weight * (value - mean) * (value - mean)).sum::<f64>().sqrt()]
    }
}
