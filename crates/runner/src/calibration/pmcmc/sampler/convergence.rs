//! Keeping the chains' draws at the full temperature, and judging whether they have converged.

use super::{CHAINS, MIN_EFFECTIVE_SIZE, MIN_SETTLED, Phase, Sampler};
use crate::calibration::{
    pmcmc::{
        chains::Draw,
        statistics::{drift, effective_size_of_chains, mean, quantile},
        target::Coordinates,
    },
    search_rng::SearchRng,
};

impl Sampler {
    /// Adds a generation to the kept draws, and ends the sampling if they have converged.
    pub(super) fn keep(&mut self, by_chain: Vec<Vec<Draw>>, rng: &mut SearchRng) {
        self.kept.push(by_chain);
        self.settled += 1;
        self.kept.drain(..self.kept.len().saturating_sub((2 * self.settled / 3).max(1)));
        let (draws, dimensions) = (self.kept.concat().concat(), self.dimensions as f64);
        let size = self.effective_size();
        self.refit_to_chains(&draws, dimensions / (dimensions + size.max(CHAINS as f64)));
        if self.settled >= MIN_SETTLED
            && size >= self.wanted_size()
            && draws.len() >= self.particles
            && !self.is_drifting()
        {
            self.phase = Phase::Evidence;
        } else if self.settled >= MIN_SETTLED {
            self.rescue_lost_chains(rng);
        }
    }

    /// Whether the chains are still moving together, in any coordinate or in their likelihood.
    fn is_drifting(&self) -> bool {
        const STANDARD_ERRORS: f64 = 3.0;
        self.scores_by_chain()
            .chain([self.by_chain(|draw| draw.log_likelihood)])
            .any(|chains| drift(&chains) > STANDARD_ERRORS)
    }

    /// Restarts from another chain any that is stuck far below the rest, in a mode without weight.
    fn rescue_lost_chains(&mut self, rng: &mut SearchRng) {
        let log_posterior = |draw: &Draw| draw.log_likelihood + draw.point.log_prior(Coordinates::Scores);
        let levels: Vec<_> = self.by_chain(log_posterior).iter().map(|levels| mean(levels)).collect();
        let floor = quantile(&mut levels.clone(), 0.75) - 10.0 - 3.0 * (self.dimensions as f64).sqrt();
        let sound: Vec<_> = (0..CHAINS).filter(|&chain| levels[chain] >= floor).collect();
        for lost in (0..CHAINS).filter(|&chain| levels[chain] < floor) {
            self.chains[lost] = self.chains[sound[(rng.uniform() * sound.len() as f64) as usize]].clone();
            (self.kept, self.settled) = Default::default();
        }
    }

    fn by_chain(&self, value: impl Fn(&Draw) -> f64) -> Vec<Vec<f64>> {
        (0..CHAINS).map(|chain| self.kept.iter().flat_map(|chains| &chains[chain]).map(&value).collect()).collect()
    }

    /// For each coordinate, the kept scores of each chain.
    fn scores_by_chain(&self) -> impl Iterator<Item = Vec<Vec<f64>>> {
        (0..self.dimensions).map(|index| self.by_chain(|draw| draw.point.scores[index]))
    }

    pub fn wanted_size(&self) -> f64 {
        (0.4 * self.particles as f64).max(MIN_EFFECTIVE_SIZE)
    }

    /// The least effective sample size of any parameter or move of a walk.
    pub fn effective_size(&self) -> f64 {
        let sizes = self.scores_by_chain().map(|chains| effective_size_of_chains(&chains));
        if self.kept.is_empty() { 0.0 } else { sizes.fold(f64::MAX, f64::min) }
    }
}
