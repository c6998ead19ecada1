//! Samples the unit cube. Except in a Latin hypercube, a larger sample starts with the points of a smaller one.
//!
//! Stored results depend on these numbers. So only the generator's raw output is used, which is fixed, and none of
//! `rand`'s distributions, which may change between releases.

use rand::Rng;
use rand_pcg::Pcg64;
use sobol::{Sobol, params::JoeKuoD6};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Sampler {
    Lhs,
    Sobol,
    Random,
    Saltelli,
}

/// The layout of the points of a Saltelli design.
///
/// Each sample is a pair of independent rows, A and B, and then a row for each parameter: A with that parameter's value
/// from B. Each row is crossed with every combination of the sweep's lists.
#[derive(Clone, Debug)]
pub struct Saltelli {
    /// The keys that are sampled.
    pub parameters: Vec<String>,
    /// How many of the swept columns belong to those keys. The columns of the lists come after them.
    pub sampled_columns: usize,
    /// The number of samples.
    pub samples: usize,
    /// The number of combinations of the lists.
    pub combinations: usize,
}

impl Saltelli {
    /// The index of a point: `row` is 0 for A, 1 for B, and 2 and up for the parameters.
    pub fn point(&self, sample: usize, row: usize, combination: usize) -> usize {
        (sample * (self.parameters.len() + 2) + row) * self.combinations + combination
    }
}

/// A Saltelli design takes two dimensions for each parameter, and the smallest table of direction numbers has 100.
pub const MAX_PARAMETERS: usize = 50;

/// Rows of `dimensions` numbers in [0, 1), one row after another.
pub fn sample_unit_cube(sampler: Sampler, samples: usize, dimensions: usize, seed: u64) -> Vec<f64> {
    let mut rng = Pcg64::new(seed.into(), u128::from_be_bytes(*b"epigrid's design"));
    match sampler {
        Sampler::Random => (0..samples * dimensions).map(|_| unit_float(rng.next_u64())).collect(),
        Sampler::Lhs => latin_hypercube(samples, dimensions, &mut rng),
        Sampler::Sobol => shifted_sobol(dimensions, &mut rng).take(samples).flatten().collect(),
        Sampler::Saltelli => {
            let rows = |pair: Vec<f64>| {
                let (a, b) = pair.split_at(dimensions);
                let mixed = (0..dimensions)
                    .flat_map(|from_b| (0..dimensions).map(move |at| if at == from_b { b[at] } else { a[at] }));
                pair.iter().copied().chain(mixed).collect::<Vec<_>>()
            };
            shifted_sobol(2 * dimensions, &mut rng).take(samples).flat_map(rows).collect()
        }
    }
}

fn unit_float(bits: u64) -> f64 {
    (bits >> 11) as f64 / (1u64 << 53) as f64
}

/// A uniform index below `count`, from 64 random bits.
pub fn random_index(bits: u64, count: usize) -> usize {
    ((u128::from(bits) * count as u128) >> 64) as usize
}

/// Each dimension has one sample in each of `samples` equal strata, in the order of a Fisher-Yates shuffle.
fn latin_hypercube(samples: usize, dimensions: usize, rng: &mut Pcg64) -> Vec<f64> {
    let mut cube = vec![0.0; samples * dimensions];
    for dimension in 0..dimensions {
        for stratum in 0..samples {
            let earlier = random_index(rng.next_u64(), stratum + 1);
            cube[stratum * dimensions + dimension] = (stratum as f64 + unit_float(rng.next_u64())) / samples as f64;
            cube.swap(stratum * dimensions + dimension, earlier * dimensions + dimension);
        }
    }
    cube
}

/// The Sobol sequence with Joe and Kuo's direction numbers. A random digital shift keeps the sequence balanced, and
/// moves its first point off the corner.
fn shifted_sobol(dimensions: usize, rng: &mut Pcg64) -> impl Iterator<Item = Vec<f64>> {
    let shift: Vec<_> = (0..dimensions).map(|_| rng.next_u64()).collect();
    let shifted =
        move |point: Vec<u64>| point.iter().zip(&shift).map(|(bits, shift)| unit_float(bits ^ shift)).collect();
    Sobol::<u64>::new(dimensions, &JoeKuoD6::minimal()).map(shifted)
}
