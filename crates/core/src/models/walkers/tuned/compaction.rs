//! Stream compaction: packing the entries that meet a condition into a list, a vector at a time.

use crate::vector::{MAX_LANES, Simd, Words};

/// The first `len` entries of a buffer that only grows, so that reuse costs no clearing. They may hold old values.
#[inline]
pub fn reuse<T: Clone + Default>(buffer: &mut Vec<T>, len: usize) -> &mut [T] {
    if buffer.len() < len {
        buffer.resize(len, T::default());
    }
    &mut buffer[..len]
}

/// The lanes of a vector, padded with zeros.
#[inline(always)]
pub fn to_array(vector: impl Words) -> [u32; MAX_LANES] {
    let mut lanes = [0; MAX_LANES];
    vector.store(&mut lanes);
    lanes
}

/// Appends the lanes whose bit is set in `mask`.
#[inline(always)]
pub fn push_lanes<S: Simd>(list: &mut Vec<u32>, vector: S::Words, mask: u32) {
    let len = list.len() + S::count_lanes(mask);
    list.extend_from_slice(&to_array(vector.compress(mask))[..S::LANES]);
    list.truncate(len);
}

/// Finds the entries of a list that meet a condition, without a branch per entry.
#[derive(Default)]
pub struct Compactor {
    flags: Vec<u8>,
    indices: Vec<u32>,
}

impl Compactor {
    pub fn indices_where<S: Simd>(&mut self, simd: S, conditions: impl ExactSizeIterator<Item = bool>) -> &[u32] {
        let len = conditions.len();
        let flags = reuse(&mut self.flags, len.next_multiple_of(64));
        let indices = reuse(&mut self.indices, len + MAX_LANES);
        flags[len..].fill(0);
        let count = vectorized!(simd, {
            write_flags(flags, conditions);
            let mut count = 0;
            for (group, flags) in flags.as_chunks().0.iter().enumerate() {
                count += write_bit_positions(simd, simd.nonzero_bytes(flags), 64 * group as u32, &mut indices[count..]);
            }
            count
        });
        &indices[..count]
    }
}

/// A separate function, so that the compiler knows that `flags` aliases nothing that the conditions read.
#[inline(always)]
fn write_flags(flags: &mut [u8], conditions: impl Iterator<Item = bool>) {
    for (flag, condition) in flags.iter_mut().zip(conditions) {
        *flag = condition.into();
    }
}

/// Writes `first` plus the position of each set bit to `found`, and returns their number.
#[inline(always)]
fn write_bit_positions<S: Simd>(simd: S, mut bits: u64, first: u32, found: &mut [u32]) -> usize {
    /// This many entries are written even if fewer bits are set, which is faster than an unpredictable branch.
    const FEW: usize = 3;
    let count = bits.count_ones() as usize;
    if count <= FEW {
        for entry in &mut found[..FEW] {
            (*entry, bits) = (first + bits.trailing_zeros(), bits & bits.wrapping_sub(1));
        }
    } else {
        let mut written = 0;
        for lane in (0..64).step_by(S::LANES) {
            let mask = (bits >> lane) as u32 & ((1 << S::LANES) - 1);
            simd.lane_indices(mask).add(simd.splat(first + lane)).store(&mut found[written..]);
            written += S::count_lanes(mask);
        }
    }
    count
}
