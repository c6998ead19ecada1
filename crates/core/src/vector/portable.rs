//! The portable back end: four lanes, in the target's baseline instructions (SSE2, NEON, or else plain integers).

#[cfg_attr(target_arch = "aarch64", path = "portable/neon_masks.rs")]
mod masks;

use std::ops;

use wide::u32x4;

use super::{Simd, Words};

const LANES: usize = 4;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Portable;

#[derive(Clone, Copy)]
pub(crate) struct Quad(u32x4);

impl Simd for Portable {
    type Words = Quad;
    const LANES: usize = LANES;

    fn name(self) -> &'static str {
        "portable"
    }

    #[inline(always)]
    fn vectorize<R>(self, kernel: impl FnOnce() -> R) -> R {
        kernel()
    }

    #[inline(always)]
    fn splat(self, word: u32) -> Quad {
        Quad(u32x4::splat(word))
    }

    #[inline(always)]
    fn load_bytes(self, bytes: &[u8]) -> Quad {
        Quad(bytemuck::pod_read_unaligned(&bytes[..4 * LANES]))
    }

    #[inline(always)]
    fn nonzero_bytes(self, bytes: &[u8; 64]) -> u64 {
        masks::nonzero_bytes(bytes)
    }

    /// Arm counts bits in a vector register, and the way there and back takes longer than this lookup.
    #[cfg(target_arch = "aarch64")]
    #[inline(always)]
    fn count_lanes(mask: u32) -> usize {
        const COUNTS: &[u8; 1 << LANES] = &[0, 1, 1, 2, 1, 2, 2, 3, 1, 2, 2, 3, 2, 3, 3, 4];
        COUNTS[mask as usize % COUNTS.len()].into()
    }
}

impl Words for Quad {
    #[inline(always)]
    fn store(self, words: &mut [u32]) {
        words[..LANES].copy_from_slice(self.0.as_array());
    }

    #[inline(always)]
    fn add(self, other: Self) -> Self {
        Self(self.0 + other.0)
    }

    #[inline(always)]
    fn shl(self, bits: u32) -> Self {
        Self(self.0 << bits)
    }

    #[inline(always)]
    fn shr(self, bits: u32) -> Self {
        Self(self.0 >> bits)
    }

    #[inline(always)]
    fn mul_wide_shuffled(self, factor: u32) -> (Self, Self) {
        let [first, second] = bytemuck::cast::<_, [u32x4; 2]>(self.0.widening_mul(u32x4::splat(factor)));
        let [even, odd] = Self(first).interleave(Self(second));
        let [low, high] = even.interleave(odd);
        (high.shuffled(), low.shuffled())
    }

    #[inline(always)]
    fn shuffled(self) -> Self {
        if cfg!(target_arch = "x86_64") { Self(self.0.shuffle_consts::<0, 2, 1, 3>()) } else { self }
    }

    #[inline(always)]
    fn rotated(self, by: usize) -> Self {
        Self(match by % LANES {
            0 => self.0,
            1 => self.0.shuffle_consts::<1, 2, 3, 0>(),
            2 => self.0.shuffle_consts::<2, 3, 0, 1>(),
            _ => self.0.shuffle_consts::<3, 0, 1, 2>(),
        })
    }

    #[inline(always)]
    fn interleave(self, other: Self) -> [Self; 2] {
        [Self(self.0.interleave_low(other.0)), Self(self.0.interleave_high(other.0))]
    }

    #[inline(always)]
    fn nonzero(self) -> u32 {
        masks::nonzero(self)
    }

    #[inline(always)]
    fn compress(self, mask: u32) -> Self {
        masks::compress(self, mask)
    }

    #[inline(always)]
    fn expand(self, mask: u32) -> Self {
        masks::expand(self, mask)
    }

    /// NEON selects bits in one instruction.
    #[cfg(target_arch = "aarch64")]
    #[inline(always)]
    fn majority(self, b: Self, c: Self) -> Self {
        (self ^ b).select(c, self)
    }
}

impl ops::BitAnd for Quad {
    type Output = Self;

    #[inline(always)]
    fn bitand(self, other: Self) -> Self {
        Self(self.0 & other.0)
    }
}

impl ops::BitOr for Quad {
    type Output = Self;

    #[inline(always)]
    fn bitor(self, other: Self) -> Self {
        Self(self.0 | other.0)
    }
}

impl ops::BitXor for Quad {
    type Output = Self;

    #[inline(always)]
    fn bitxor(self, other: Self) -> Self {
        Self(self.0 ^ other.0)
    }
}

impl ops::Not for Quad {
    type Output = Self;

    #[inline(always)]
    fn not(self) -> Self {
        Self(!self.0)
    }
}
