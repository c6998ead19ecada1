//! The state of a search, which is all that a folder stores of it.

use std::ops::ControlFlow;

use serde::{Deserialize, Serialize};

use crate::calibration::particles::{Particle, effective_size};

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
