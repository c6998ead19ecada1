//! Samples of the unit cube. But for a Latin hypercube, more samples begin with the same ones.
//!
//! Results folders depend on these numbers, so they use only a generator's raw output, which never changes.

use rand::Rng;
use rand_pcg::Pcg64;
use sobol::{Sobol, params::JoeKuoD6};

use super::Sampler;

/// A Saltelli design takes two dimensions for each, and the smallest table of direction numbers has 100.
pub const MOST_PARAMETERS: usize = 50;

/// Rows of `dimensions` numbers from 0 up to but not including 1, one after another.
pub fn sample(sampler: Sampler, samples: usize, dimensions: usize, seed: u64) -> Vec<f64> {
    let mut rng = Pcg64::new(seed.into(), u128::from_be_bytes(*b"epigrid's design"));
    match sampler {
        Sampler::Random => (0..samples * dimensions).map(|_| share(rng.next_u64())).collect(),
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

fn share(bits: u64) -> f64 {
    (bits >> 11) as f64 / (1u64 << 53) as f64
}

/// An index below `count`, from 64 random bits. Unlike `rand`'s ranges, it is the same in every release.
pub fn random_index(bits: u64, count: usize) -> usize {
    ((u128::from(bits) * count as u128) >> 64) as usize
}

/// Each dimension has one sample in each of `samples` equal stretches.
fn latin_hypercube(samples: usize, dimensions: usize, rng: &mut Pcg64) -> Vec<f64> {
    let mut cube = vec![0.0; samples * dimensions];
    for dimension in 0..dimensions {
        for stretch in 0..samples {
            let earlier = random_index(rng.next_u64(), stretch + 1);
            cube[stretch * dimensions + dimension] = (stretch as f64 + share(rng.next_u64())) / samples as f64;
            cube.swap(stretch * dimensions + dimension, earlier * dimensions + dimension);
        }
    }
    cube
}

/// Sobol's sequence with Joe and Kuo's direction numbers. A random digital shift keeps its balance, and moves its first
/// point off the corner.
fn shifted_sobol(dimensions: usize, rng: &mut Pcg64) -> impl Iterator<Item = Vec<f64>> {
    let shift: Vec<_> = (0..dimensions).map(|_| rng.next_u64()).collect();
    let shifted = move |point: Vec<u64>| point.iter().zip(&shift).map(|(bits, shift)| share(bits ^ shift)).collect();
    Sobol::<u64>::new(dimensions, &JoeKuoD6::minimal()).map(shifted)
}
