//! SIMD vectors of 32-bit words, so that a kernel is written once for every instruction set.
//!
//! This is the only module with `unsafe` code. Each instruction set is a token type, such as `Avx2`, that only a
//! successful CPU feature check can construct. Vectors are created only through a token. Holding a token or a vector
//! therefore proves that the processor has the instructions.
#![allow(unsafe_code)]

#[cfg(target_arch = "x86_64")]
mod avx2;
#[cfg(target_arch = "x86_64")]
mod avx512;
#[cfg_attr(feature = "wide-portable", path = "portable_16_lanes.rs")]
mod portable;
#[cfg(test)]
mod tests;

use std::ops::{BitAnd, BitOr, BitXor, Not};

pub(crate) use portable::Portable;
#[cfg(target_arch = "x86_64")]
pub(crate) use {avx2::Avx2, avx512::Avx512};

/// The number of lanes in the widest vector. Buffers that are accessed in whole vectors have this much padding.
pub(crate) const MAX_LANES: usize = 16;

/// A bit for each 16-bit number.
pub(crate) type BitTable = [u32; 1 << 11];

/// The table's bit for the low half of `index`.
#[inline(always)]
pub(crate) fn bit_of(table: &BitTable, index: u32) -> u32 {
    table[(index / u32::BITS) as usize % table.len()] >> (index % u32::BITS) & 1
}

/// An instruction set that this processor has.
pub(crate) trait Simd: Copy + Send + Sync + 'static {
    type Words: Words;
    const LANES: usize;

    fn name(self) -> &'static str;

    /// Calls `kernel` with the instructions enabled. The kernel and everything that it calls must be
    /// `#[inline(always)]`, or they are compiled without those instructions.
    fn vectorize<R>(self, kernel: impl FnOnce() -> R) -> R;

    fn splat(self, word: u32) -> Self::Words;

    /// Loads the first `4 * LANES` bytes, at any alignment.
    fn load_bytes(self, bytes: &[u8]) -> Self::Words;

    /// A bit for each byte that is not zero, the first byte lowest.
    fn nonzero_bytes(self, bytes: &[u8; 64]) -> u64;

    /// [`bit_of`] each lane, the first lane lowest.
    #[inline(always)]
    fn look_up_bits(self, table: &BitTable, indices: Self::Words) -> u32 {
        let mut words = [0; MAX_LANES];
        indices.store(&mut words);
        words[..Self::LANES].iter().rev().fold(0, |bits, &index| 2 * bits + bit_of(table, index))
    }

    /// The number of lanes in a mask. Limiting the width speeds up processors without a population count instruction.
    #[inline(always)]
    fn count_lanes(mask: u32) -> usize {
        (mask % (1 << Self::LANES)).count_ones() as usize
    }

    /// The indices of the lanes whose bit is set in `mask`, compressed to the front. The other lanes are unspecified.
    #[inline(always)]
    fn lane_indices(self, mask: u32) -> Self::Words {
        self.count_from(0).compress(mask)
    }

    /// Loads the first `LANES` words.
    #[inline(always)]
    fn load(self, words: &[u32]) -> Self::Words {
        self.load_bytes(bytemuck::cast_slice(&words[..Self::LANES]))
    }

    /// Loads every second word of the first `8 * LANES` bytes, starting with the first. The order of the lanes depends
    /// on the back end.
    #[inline(always)]
    fn load_even_words(self, bytes: &[u8]) -> Self::Words {
        let mut words = [self.load_bytes(bytes), self.load_bytes(&bytes[4 * Self::LANES..])];
        // Interleaving rotates the bits of each word's position by one, so this rotates them back by one.
        for _ in 0..Self::LANES.ilog2() {
            words = words[0].interleave(words[1]);
        }
        words[0]
    }

    /// `first`, `first + 1` and so on.
    #[inline(always)]
    fn count_from(self, first: u32) -> Self::Words {
        self.splat(first).add(self.load(&[0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15]))
    }
}

/// A vector. Operations work lane by lane unless they say otherwise.
pub(crate) trait Words:
    Copy + Send + BitAnd<Output = Self> + BitOr<Output = Self> + BitXor<Output = Self> + Not<Output = Self>
{
    /// Overwrites the first `LANES` words.
    fn store(self, words: &mut [u32]);

    /// The wrapping sum.
    fn add(self, other: Self) -> Self;

    fn shl(self, bits: u32) -> Self;

    fn shr(self, bits: u32) -> Self;

    /// The high and low halves of each product with `factor`, in the lane order of [`Self::shuffled`].
    fn mul_wide_shuffled(self, factor: u32) -> (Self, Self);

    /// Permutes the lanes into the order that a wide multiply produces. Shuffling twice restores the original order.
    fn shuffled(self) -> Self;

    /// Rotates the lanes: lane `i` takes the word of lane `(i + by) % LANES`.
    fn rotated(self, by: usize) -> Self;

    /// The lanes of both vectors alternately, starting with the first of `self`.
    fn interleave(self, other: Self) -> [Self; 2];

    /// A bit for each lane that is not zero, the first lane lowest.
    fn nonzero(self) -> u32;

    /// Moves the lanes whose bit is set in `mask` to the front, in order. The other lanes are unspecified.
    fn compress(self, mask: u32) -> Self;

    /// The inverse of [`Self::compress`]: spreads the first lanes over those set in `mask`, and zeroes the others.
    fn expand(self, mask: u32) -> Self;

    /// An optimisation barrier. It returns `self`, and makes the compiler compute pinned vectors in source order.
    #[inline(always)]
    fn pinned(self) -> Self {
        self
    }

    /// The bits of `set` where `self` has a one, and elsewhere those of `clear`.
    #[inline(always)]
    fn select(self, set: Self, clear: Self) -> Self {
        clear ^ self & (set ^ clear)
    }

    /// The bits that are set in at least two of the three.
    #[inline(always)]
    fn majority(self, b: Self, c: Self) -> Self {
        self & b | (self ^ b) & c
    }
}

/// Prefetches the cache line of `words[at]`. The index may be out of bounds. This does nothing except on x86 and Arm.
#[inline(always)]
pub(crate) fn prefetch(words: &[impl Copy], at: usize) {
    #[cfg(target_arch = "x86_64")]
    // SAFETY: every x86-64 processor has SSE, and a prefetch of any address is only a hint.
    unsafe {
        std::arch::x86_64::_mm_prefetch::<{ std::arch::x86_64::_MM_HINT_T1 }>(words.as_ptr().wrapping_add(at).cast());
    }
    #[cfg(target_arch = "aarch64")]
    // SAFETY: a prefetch of any address is only a hint.
    unsafe {
        let address = words.as_ptr().wrapping_add(at);
        std::arch::asm!("prfm pldl2keep, [{}]", in(reg) address, options(readonly, nostack, preserves_flags));
    }
    #[cfg(not(any(target_arch = "x86_64", target_arch = "aarch64")))]
    let _ = (words, at);
}

/// Like [`std::array::from_fn`], which is not always inlined and would then miss the back end's instructions.
#[inline(always)]
pub(crate) fn lanes<T: Copy + Default, const N: usize>(value: impl Fn(usize) -> T) -> [T; N] {
    let mut values = [T::default(); N];
    for (lane, slot) in values.iter_mut().enumerate() {
        *slot = value(lane);
    }
    values
}

/// The positions of the bits that are set in a mask, lowest first.
#[inline(always)]
pub(crate) fn set_bits(mut mask: u64) -> impl Iterator<Item = usize> {
    std::iter::from_fn(move || {
        let bit = (mask != 0).then_some((mask.trailing_zeros() % u64::BITS) as usize);
        mask &= mask.wrapping_sub(1);
        bit
    })
}

/// Implements `&`, `|` and `^` for a wrapper of an x86 register.
#[cfg(target_arch = "x86_64")]
macro_rules! bit_operators {
    ($vector:ident: $($operator:ident $method:ident $intrinsic:ident),+) => {$(
        impl std::ops::$operator for $vector {
            type Output = Self;

            #[inline(always)]
            fn $method(self, other: Self) -> Self {
                // SAFETY: the vector exists, so its instruction set was detected.
                Self(unsafe { $intrinsic(self.0, other.0) })
            }
        }
    )+};
}
#[cfg(target_arch = "x86_64")]
use bit_operators;

/// For each mask of eight lanes, the indices of its set bits. The table replaces a compress instruction.
#[cfg_attr(feature = "wide-portable", allow(dead_code, reason = "only x86 then uses it"))]
const LANE_INDICES: &[[u8; 8]; 256] = &{
    let mut table = [[0; 8]; 256];
    let mut mask = 0;
    while mask < 256 {
        let (mut rest, mut kept) = (mask as u8, 0);
        while rest != 0 {
            table[mask][kept] = rest.trailing_zeros() as u8;
            rest &= rest - 1;
            kept += 1;
        }
        mask += 1;
    }
    table
};
