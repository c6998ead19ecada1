//! A sequential generator, for when the number of draws is not known in advance, as in rejection sampling.

use std::convert::Infallible;

use rand::{Rng, TryRng};

use super::Site;

/// The 32-bit words of one place's random blocks, in order.
///
/// The results of the methods below never change. The distributions of `rand` also work on a `Sequence`, but may
/// change between releases of `rand`.
#[derive(Clone, Debug)]
pub struct Sequence {
    site: Site,
    place: u32,
    words_taken: u64,
    block: [u32; 4],
}

impl Sequence {
    pub(super) fn new(site: Site, place: u32) -> Self {
        Self { site, place, words_taken: 0, block: [0; 4] }
    }

    /// A uniform integer below `limit`. The probabilities of any two values differ by at most 2^-64.
    pub fn below(&mut self, limit: u64) -> u64 {
        ((u128::from(self.next_u64()) * u128::from(limit)) >> 64) as u64
    }

    /// A uniform number in [0, 1), which is a multiple of 2^-53.
    pub fn uniform(&mut self) -> f64 {
        (self.next_u64() >> 11) as f64 / (1u64 << 53) as f64
    }

    /// An exponential variate with mean 1. Small values keep all 64 bits of the draw.
    pub fn exponential(&mut self) -> f64 {
        let uniform = (self.next_u64() as f64 + 0.5) / (1u128 << 64) as f64;
        -libm::log1p(-uniform)
    }

    pub(crate) fn normal(&mut self) -> f64 {
        polar_normal(|| self.uniform())
    }
}

/// A standard normal variate, by Marsaglia's polar method.
pub(super) fn polar_normal(mut uniform: impl FnMut() -> f64) -> f64 {
    loop {
        let (x, y) = (2.0 * uniform() - 1.0, 2.0 * uniform() - 1.0);
        let square = x * x + y * y;
        if square > 0.0 && square < 1.0 {
            return x * (-2.0 * libm::log(square) / square).sqrt();
        }
    }
}

impl TryRng for Sequence {
    type Error = Infallible;

    #[inline]
    fn try_next_u32(&mut self) -> Result<u32, Infallible> {
        let word = (self.words_taken % 4) as usize;
        if word == 0 {
            self.block = self.site.block(self.place, (self.words_taken / 4) as u32);
        }
        self.words_taken += 1;
        Ok(self.block[word])
    }

    #[inline]
    fn try_next_u64(&mut self) -> Result<u64, Infallible> {
        Ok(u64::from(self.next_u32()) << 32 | u64::from(self.next_u32()))
    }

    fn try_fill_bytes(&mut self, bytes: &mut [u8]) -> Result<(), Infallible> {
        for chunk in bytes.chunks_mut(4) {
            chunk.copy_from_slice(&self.next_u32().to_le_bytes()[..chunk.len()]);
        }
        Ok(())
    }
}
