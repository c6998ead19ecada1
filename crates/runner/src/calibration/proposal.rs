//! Where a generation looks: a mixture of normals around the better half of the population, within the unit cube.
//!
//! Each normal has the shape of its centre's neighbours, so the mixture follows a curved ridge (Filippi et al. 2013, on
//! perturbation kernels). A few draws go wide, which keeps the weights of outliers in check. Stored calibrations depend
//! on these numbers, so they come from a generator's raw output and from `libm`.

use std::f64::consts::TAU;

use rand::Rng;
use rand_pcg::Pcg64;
use xxhash_rust::xxh3::xxh3_128;

use super::population::Particle;

/// Each accepted run is weighed against every centre.
const MOST_CENTERS: usize = 1000;
const WIDE_SHARE: f64 = 0.2;
/// In standard deviations of the population, as is the narrowest that a normal can be.
const WIDE: f64 = 1.5;
const NARROWEST: f64 = 0.25;

/// Without centres, it is the prior.
pub struct Proposal {
    dimensions: usize,
    /// The shape of the whole population. Centres are in the space in which that is round.
    whole: Shape,
    centers: Vec<Center>,
}

struct Center {
    place: Vec<f64>,
    weight: f64,
    shape: Shape,
}

/// The Cholesky factor of a covariance, as rows of growing length.
struct Shape(Vec<Vec<f64>>);

/// The random numbers of one run of a search.
pub struct Dice(Pcg64);

impl Dice {
    pub fn new(seed: u64, generation: usize, index: u64) -> Self {
        let state = xxh3_128(bytemuck::cast_slice(&[seed, generation as u64, index]));
        Self(Pcg64::new(state, u128::from_be_bytes(*b"epigrid's search")))
    }

    /// 53 bits, which a float holds exactly.
    pub fn seed(&mut self) -> u64 {
        self.0.next_u64() >> 11
    }

    pub fn uniform(&mut self) -> f64 {
        self.seed() as f64 / (1u64 << 53) as f64
    }

    pub fn normal(&mut self) -> f64 {
        (-2.0 * libm::log(1.0 - self.uniform())).sqrt() * libm::cos(TAU * self.uniform())
    }
}

fn dot(a: &[f64], b: &[f64]) -> f64 {
    a.iter().zip(b).map(|(a, b)| a * b).sum()
}

fn minus(a: &[f64], b: &[f64]) -> Vec<f64> {
    a.iter().zip(b).map(|(a, b)| a - b).collect()
}

impl Shape {
    /// Of these offsets from a centre, with each variance then passed through `widen`.
    fn of(offsets: &[Vec<f64>], dimensions: usize, widen: impl Fn(f64) -> f64) -> Self {
        let moment =
            |i: usize, j: usize| offsets.iter().map(|offset| offset[i] * offset[j]).sum::<f64>() / offsets.len() as f64;
        let mut rows: Vec<Vec<f64>> = Vec::new();
        for i in 0..dimensions {
            let mut row = Vec::new();
            for (j, above) in rows.iter().enumerate() {
                row.push((moment(i, j) - dot(&row, above)) / above[j]);
            }
            row.push((widen(moment(i, i)) - dot(&row, &row)).sqrt());
            rows.push(row);
        }
        Self(rows)
    }

    fn stretch(&self, round: &[f64]) -> Vec<f64> {
        self.0.iter().map(|row| dot(row, round)).collect()
    }

    fn unstretch(&self, mut vector: Vec<f64>) -> Vec<f64> {
        for (i, row) in self.0.iter().enumerate() {
            vector[i] = (vector[i] - dot(&row[..i], &vector)) / row[i];
        }
        vector
    }

    fn volume(&self) -> f64 {
        self.0.iter().map(|row| row[row.len() - 1]).product()
    }
}

impl Proposal {
    /// From a population that has its best first.
    pub fn new(population: &[Particle], dimensions: usize) -> Self {
        let half = &population[..population.len() / 2];
        let chosen: Vec<_> = half.iter().step_by(half.len().div_ceil(MOST_CENTERS).max(1)).collect();
        if chosen.is_empty() {
            return Self { dimensions, whole: Shape(Vec::new()), centers: Vec::new() };
        }
        let count = chosen.len() as f64;
        let mean: Vec<_> =
            (0..dimensions).map(|i| chosen.iter().map(|one| one.shares[i]).sum::<f64>() / count).collect();
        let offsets: Vec<_> = chosen.iter().map(|particle| minus(&particle.shares, &mean)).collect();
        // Few particles in many dimensions lie in a plane, and the search must not be caught in it.
        let slack = if chosen.len() < 5 * dimensions { 1.2 } else { 1.0001 };
        let whole = Shape::of(&offsets, dimensions, |variance| variance * slack + 1e-24);

        let places: Vec<_> = chosen.iter().map(|particle| whole.unstretch(particle.shares.clone())).collect();
        let total: f64 = chosen.iter().map(|particle| particle.weight).sum();
        let center = |(particle, place): (&&Particle, &Vec<f64>)| {
            let mut neighbors: Vec<_> = places.iter().map(|other| minus(other, place)).collect();
            // The bits of a number that is not negative sort as it does.
            neighbors.sort_by_cached_key(|offset| dot(offset, offset).to_bits());
            neighbors.truncate((places.len() / 4).max(5 * dimensions));
            let shape = Shape::of(&neighbors, dimensions, |variance| variance + NARROWEST * NARROWEST);
            Center { place: place.clone(), weight: particle.weight / total, shape }
        };
        Self { dimensions, centers: chosen.iter().zip(&places).map(center).collect(), whole }
    }

    /// A point of the cube. A draw outside it is made again from the start, which scales every density alike.
    pub fn draw(&self, dice: &mut Dice) -> Vec<f64> {
        let Some(last) = self.centers.last() else { return (0..self.dimensions).map(|_| dice.uniform()).collect() };
        loop {
            let mut left = dice.uniform();
            let reached = self.centers.iter().find(|center| {
                left -= center.weight;
                left < 0.0
            });
            let (center, is_wide) = (reached.unwrap_or(last), dice.uniform() < WIDE_SHARE);
            let round: Vec<_> = (0..self.dimensions).map(|_| dice.normal()).collect();
            let step = if is_wide { round.iter().map(|x| x * WIDE).collect() } else { center.shape.stretch(&round) };
            let shares =
                self.whole.stretch(&center.place.iter().zip(step).map(|(x, step)| x + step).collect::<Vec<_>>());
            if shares.iter().all(|share| (0.0..1.0).contains(share)) {
                return shares;
            }
        }
    }

    /// The prior's density over this one's, up to a factor that is the same for the whole generation.
    pub fn weight(&self, shares: &[f64]) -> f64 {
        if self.centers.is_empty() {
            return 1.0;
        }
        let (place, wide_volume) = (self.whole.unstretch(shares.to_vec()), libm::pow(WIDE, self.dimensions as f64));
        let density = |center: &Center| {
            let offset = minus(&place, &center.place);
            let wide = libm::exp(-0.5 * dot(&offset, &offset) / (WIDE * WIDE)) / wide_volume;
            let round = center.shape.unstretch(offset);
            let near = libm::exp(-0.5 * dot(&round, &round)) / center.shape.volume();
            center.weight * (WIDE_SHARE * wide + (1.0 - WIDE_SHARE) * near)
        };
        1.0 / self.centers.iter().map(density).sum::<f64>()
    }
}
