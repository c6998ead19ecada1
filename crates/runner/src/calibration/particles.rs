//! Weighted particles, and their marginal distributions.

use serde::{Deserialize, Serialize};

/// One row of a posterior. Only approximate Bayesian computation gives it a distance.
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
