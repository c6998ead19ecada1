//! Vectors as plain arrays, which the compiler maps onto whatever the target has (SSE2, NEON).

use std::{array, ops};

use super::{LANES_IN, RANKS, Simd, Words};

/// With `wide-portable`, a machine without AVX-512 can test the kernels at that width.
const LANES: usize = if cfg!(feature = "wide-portable") { 16 } else { 8 };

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
    fn enter<R>(self, kernel: impl FnOnce() -> R) -> R {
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
    fn lanes_in(self, mask: u32) -> Array {
        let (mut lanes, mut found) = ([0; LANES], 0);
        for first in (0..LANES as u32).step_by(8) {
            let eight = (mask >> first) as u8;
            lanes[found..][..8].copy_from_slice(&LANES_IN[usize::from(eight)].map(|lane| first + u32::from(lane)));
            found += eight.count_ones() as usize;
        }
        Array(lanes)
    }

    #[inline(always)]
    fn nonzero_bytes(self, bytes: &[u8; 64]) -> u64 {
        /// Multiplying by this gathers the low bits of eight bytes in the top one.
        const GATHER: u64 = 0x0102_0408_1020_4080;
        let (found, mut bits) = (bytes.map(|byte| u8::from(byte != 0)), 0);
        for (index, &eight) in found.as_chunks().0.iter().enumerate() {
            bits |= u64::from_le_bytes(eight).wrapping_mul(GATHER) >> 56 << (8 * index);
        }
        bits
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
    fn packed(self, mask: u32) -> Self {
        let (mut packed, mut found) = ([0; LANES], 0);
        for (words, eight) in self.0.as_chunks::<8>().0.iter().zip(mask.to_le_bytes()) {
            packed[found..][..8]
                .copy_from_slice(&LANES_IN[usize::from(eight)].map(|lane| words[usize::from(lane % 8)]));
            found += eight.count_ones() as usize;
        }
        Self(packed)
    }

    #[inline(always)]
    fn unpacked(self, mask: u32) -> Self {
        let (mut unpacked, mut found) = ([0; LANES], 0);
        for (words, eight) in unpacked.as_chunks_mut::<8>().0.iter_mut().zip(mask.to_le_bytes()) {
            *words =
                RANKS[usize::from(eight)].map(|rank| self.0[found + rank as usize % 8] & !i32::from(rank >> 7) as u32);
            found += eight.count_ones() as usize;
        }
        Self(unpacked)
    }
}

impl ops::BitAnd for Array {
    type Output = Self;

    #[inline(always)]
    fn bitand(self, other: Self) -> Self {
        self.zip(other, |a, b| a & b)
    }
}

impl ops::BitOr for Array {
    type Output = Self;

    #[inline(always)]
    fn bitor(self, other: Self) -> Self {
        self.zip(other, |a, b| a | b)
    }
}

impl ops::BitXor for Array {
    type Output = Self;

    #[inline(always)]
    fn bitxor(self, other: Self) -> Self {
        self.zip(other, |a, b| a ^ b)
    }
}

impl ops::Not for Array {
    type Output = Self;

    #[inline(always)]
    fn not(self) -> Self {
        self.map(|word| !word)
    }
}
