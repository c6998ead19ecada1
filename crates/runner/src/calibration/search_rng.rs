//! The random numbers of a search. Stored calibrations depend on them, so they come from a generator's raw output.

use std::f64::consts::TAU;

use rand::Rng;
use rand_pcg::Pcg64;
use xxhash_rust::xxh3::xxh3_128;

/// The random numbers of one job of a search.
pub struct SearchRng(Pcg64);

impl SearchRng {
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
