//! The proposal distribution: a mixture of normals around the better half of the population, within the unit cube.
//!
//! Each normal has the covariance of its centre's nearest neighbours, so the mixture follows a curved ridge (Filippi et
//! al. 2013, on perturbation kernels). Some draws use a wider normal, which limits the weights of outliers. Stored
//! calibrations depend on these exact numbers, so they use `libm`.

use crate::calibration::{
    cholesky::{Cholesky, dot, minus},
    particles::Particle,
    search_rng::SearchRng,
};

/// This limits the cost of an accepted run, whose weight needs the density of every normal.
const MAX_CENTERS: usize = 1000;
const WIDE_PROBABILITY: f64 = 0.2;
/// The standard deviation of the wide normal, and the least of any normal, relative to the population's.
const WIDE_SD: f64 = 1.5;
const MIN_SD: f64 = 0.25;

/// A proposal without centres is the prior.
pub struct Proposal {
    dimensions: usize,
    /// The population's covariance. Centres are in whitened coordinates, in which that covariance is the identity.
    population_cholesky: Cholesky,
    centers: Vec<Center>,
}

struct Center {
    position: Vec<f64>,
    weight: f64,
    cholesky: Cholesky,
}

impl Proposal {
    /// `population` must be sorted with its best particle first.
    pub fn new(population: &[Particle], dimensions: usize) -> Self {
        let half = &population[..population.len() / 2];
        let chosen: Vec<_> = half.iter().step_by(half.len().div_ceil(MAX_CENTERS).max(1)).collect();
        if chosen.is_empty() {
            return Self { dimensions, population_cholesky: Cholesky::default(), centers: Vec::new() };
        }
        let count = chosen.len() as f64;
        let mean: Vec<_> =
            (0..dimensions).map(|i| chosen.iter().map(|one| one.shares[i]).sum::<f64>() / count).collect();
        let offsets: Vec<_> = chosen.iter().map(|particle| minus(&particle.shares, &mean)).collect();
        // Few particles in many dimensions lie in a hyperplane. Inflating the variances lets the search leave it.
        let inflation = if chosen.len() < 5 * dimensions { 1.2 } else { 1.0001 };
        let population_cholesky = Cholesky::of(&offsets, dimensions, |variance| variance * inflation + 1e-24);

        let positions: Vec<_> =
            chosen.iter().map(|particle| population_cholesky.solve(particle.shares.clone())).collect();
        let total: f64 = chosen.iter().map(|particle| particle.weight).sum();
        let center = |(particle, position): (&&Particle, &Vec<f64>)| {
            let mut neighbors: Vec<_> = positions.iter().map(|other| minus(other, position)).collect();
            // Non-negative floats sort in the same order as their bits.
            neighbors.sort_by_cached_key(|offset| dot(offset, offset).to_bits());
            neighbors.truncate((positions.len() / 4).max(5 * dimensions));
            let cholesky = Cholesky::of(&neighbors, dimensions, |variance| variance + MIN_SD * MIN_SD);
            Center { position: position.clone(), weight: particle.weight / total, cholesky }
        };
        Self { dimensions, centers: chosen.iter().zip(&positions).map(center).collect(), population_cholesky }
    }

    /// Draws a point of the unit cube. A draw outside it is rejected and repeated, which scales all densities alike.
    pub fn draw(&self, rng: &mut SearchRng) -> Vec<f64> {
        let Some(last) = self.centers.last() else { return (0..self.dimensions).map(|_| rng.uniform()).collect() };
        loop {
            let mut left = rng.uniform();
            let reached = self.centers.iter().find(|center| {
                left -= center.weight;
                left < 0.0
            });
            let (center, is_wide) = (reached.unwrap_or(last), rng.uniform() < WIDE_PROBABILITY);
            let whitened: Vec<_> = (0..self.dimensions).map(|_| rng.normal()).collect();
            let step = if is_wide {
                whitened.iter().map(|x| x * WIDE_SD).collect()
            } else {
                center.cholesky.multiply(&whitened)
            };
            let shares = self
                .population_cholesky
                .multiply(&center.position.iter().zip(step).map(|(x, step)| x + step).collect::<Vec<_>>());
            if shares.iter().all(|share| (0.0..1.0).contains(share)) {
                return shares;
            }
        }
    }

    /// The importance weight: the prior's density over the proposal's, up to a factor common to the whole generation.
    pub fn weight(&self, shares: &[f64]) -> f64 {
        if self.centers.is_empty() {
            return 1.0;
        }
        let (position, wide_volume) =
            (self.population_cholesky.solve(shares.to_vec()), libm::pow(WIDE_SD, self.dimensions as f64));
        let density = |center: &Center| {
            let offset = minus(&position, &center.position);
            let wide = libm::exp(-0.5 * dot(&offset, &offset) / (WIDE_SD * WIDE_SD)) / wide_volume;
            let whitened = center.cholesky.solve(offset);
            let near = libm::exp(-0.5 * dot(&whitened, &whitened)) / center.cholesky.determinant();
            center.weight * (WIDE_PROBABILITY * wide + (1.0 - WIDE_PROBABILITY) * near)
        };
        1.0 / self.centers.iter().map(density).sum::<f64>()
    }
}
