//! A test-only replacement for `portable` with sixteen lanes, so that any machine can test the width of AVX-512.

use std::{array, ops};

use super::{Simd, Words, set_bits};

const LANES: usize = 16;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Portable;

#[derive(Clone, Copy)]
pub(crate) struct Array([u32; LANES]);

impl Array {
    #[inline(always)]
    fn zip(mut self, other: Self, combine: impl Fn(u32, u32) -> u32) -> Self {
        for lane in 0..LANES {
            self.0[lane] = combine(self.0[lane], other.0[lane]);
        }
        self
    }

    #[inline(always)]
    fn map(self, change: impl Fn(u32) -> u32) -> Self {
        self.zip(self, |word, _| change(word))
    }
}

impl Simd for Portable {
    type Words = Array;
    const LANES: usize = LANES;

    fn name(self) -> &'static str {
        "portable"
    }

    #[inline(always)]
    fn vectorize<R>(self, kernel: impl FnOnce() -> R) -> R {
        kernel()
    }

    #[inline(always)]
    fn splat(self, word: u32) -> Array {
        Array([word; LANES])
    }

    #[inline(always)]
    fn load_bytes(self, bytes: &[u8]) -> Array {
        Array(bytemuck::pod_read_unaligned(&bytes[..4 * LANES]))
    }

    #[inline(always)]
    fn nonzero_bytes(self, bytes: &[u8; 64]) -> u64 {
        bytes.iter().rfold(0, |bits, &byte| bits << 1 | u64::from(byte != 0))
    }
}

impl Words for Array {
    #[inline(always)]
    fn store(self, words: &mut [u32]) {
        words[..LANES].copy_from_slice(&self.0);
    }

    #[inline(always)]
    fn add(self, other: Self) -> Self {
        self.zip(other, u32::wrapping_add)
    }

    #[inline(always)]
    fn shl(self, bits: u32) -> Self {
        self.map(|word| word << bits)
    }

    #[inline(always)]
    fn shr(self, bits: u32) -> Self {
        self.map(|word| word >> bits)
    }

    #[inline(always)]
    fn mul_wide_shuffled(self, factor: u32) -> (Self, Self) {
        (
            self.map(|word| ((u64::from(word) * u64::from(factor)) >> 32) as u32),
            self.map(|word| word.wrapping_mul(factor)),
        )
    }

    #[inline(always)]
    fn shuffled(self) -> Self {
        self
    }

    #[inline(always)]
    fn rotated(self, by: usize) -> Self {
        Self(array::from_fn(|lane| self.0[(lane + by) % LANES]))
    }

    #[inline(always)]
    fn interleave(self, other: Self) -> [Self; 2] {
        [0, LANES / 2].map(|first| Self(array::from_fn(|lane| [self, other][lane % 2].0[first + lane / 2])))
    }

    #[inline(always)]
    fn nonzero(self) -> u32 {
        let bits = self.zip(Self(array::from_fn(|lane| 1 << lane)), |word, bit| if word == 0 { 0 } else { bit });
        bits.0.into_iter().fold(0, |mask, bit| mask | bit)
    }

    #[inline(always)]
    fn compress(self, mask: u32) -> Self {
        let mut packed = [!0; LANES];
        set_bits(mask.into()).zip(&mut packed).for_each(|(lane, word)| *word = self.0[lane]);
        Self(packed)
    }

    #[inline(always)]
    fn expand(self, mask: u32) -> Self {
        let mut unpacked = [0; LANES];
        set_bits(mask.into()).zip(self.0).for_each(|(lane, word)| unpacked[lane] = word);
        Self(unpacked)
    }
}

macro_rules! lanewise_operators {
    ($($operator:ident $method:ident),+) => {$(
        impl ops::$operator for Array {
            type Output = Self;

            #[inline(always)]
            fn $method(self, other: Self) -> Self {
                self.zip(other, ops::$operator::$method)
            }
        }
    )+};
}
lanewise_operators!(BitAnd bitand, BitOr bitor, BitXor bitxor);

impl ops::Not for Array {
    type Output = Self;

    #[inline(always)]
    fn not(self) -> Self {
        self.map(|word| !word)
    }
}
