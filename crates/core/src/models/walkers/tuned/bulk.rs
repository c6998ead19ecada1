//! Choosing from a list of people, and drawing for each of them, a vector at a time.

use crate::{
    Site,
    vector::{MAX_LANES, Simd, Words},
};

/// A loop that is spelt out, so that what it looks up by its index is known to the compiler.
macro_rules! unrolled {
    ($index:ident in [$($number:literal)+] $body:block) => {$({
        let $index: usize = $number;
        $body
    })+};
}
pub(super) use unrolled;

/// The first `len` entries of a buffer that only grows, so that reusing it clears nothing.
#[inline]
pub fn room<T: Clone + Default>(buffer: &mut Vec<T>, len: usize) -> &mut [T] {
    if buffer.len() < len {
        buffer.resize(len, T::default());
    }
    &mut buffer[..len]
}

/// The words of a vector, and then zeros.
#[inline(always)]
pub fn lanes(vector: impl Words) -> [u32; MAX_LANES] {
    let mut lanes = [0; MAX_LANES];
    vector.store(&mut lanes);
    lanes
}

/// Appends the lanes whose bit is set in `mask`.
#[inline(always)]
pub fn push_lanes<S: Simd>(list: &mut Vec<u32>, vector: S::Words, mask: u32) {
    let len = list.len() + S::count_lanes(mask);
    list.extend_from_slice(&lanes(vector.compress(mask))[..S::LANES]);
    list.truncate(len);
}

/// Finds the entries of a list that meet a condition, without a branch on any of them.
#[derive(Default)]
pub struct Sieve {
    flags: Vec<u8>,
    kept: Vec<u32>,
}

impl Sieve {
    /// The positions at which `conditions` is true, in order.
    pub fn keep<S: Simd>(&mut self, simd: S, conditions: impl ExactSizeIterator<Item = bool>) -> &[u32] {
        let len = conditions.len();
        let flags = room(&mut self.flags, len.next_multiple_of(64));
        let kept = room(&mut self.kept, len + MAX_LANES);
        flags[len..].fill(0);
        let count = simd.vectorize(
            #[inline(always)]
            || {
                write_flags(flags, conditions);
                let mut count = 0;
                for (group, flags) in flags.as_chunks().0.iter().enumerate() {
                    count += list_bits(simd, simd.nonzero_bytes(flags), 64 * group as u32, &mut kept[count..]);
                }
                count
            },
        );
        &kept[..count]
    }
}

/// As a function's own argument, `flags` is known to overlap nothing that the conditions read.
#[inline(always)]
fn write_flags(flags: &mut [u8], conditions: impl Iterator<Item = bool>) {
    for (flag, condition) in flags.iter_mut().zip(conditions) {
        *flag = condition.into();
    }
}

/// Writes the positions of the bits that are set, counted from `first`, and says how many there are.
#[inline(always)]
fn list_bits<S: Simd>(simd: S, mut bits: u64, first: u32, found: &mut [u32]) -> usize {
    /// So many are written whether or not there are as many, which is quicker than a branch that cannot be predicted.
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

/// The first word of block number `block` of each cell.
pub fn draw<'a, S: Simd>(simd: S, (site, block): (Site, u32), cells: &[u32], buffer: &'a mut Vec<u32>) -> &'a [u32] {
    let stride = 2 * S::LANES;
    let draws = room(buffer, cells.len().next_multiple_of(stride));
    draws[..cells.len()].copy_from_slice(cells);
    simd.vectorize(
        #[inline(always)]
        || {
            let generator = site.vectorized(simd);
            for draws in draws.chunks_exact_mut(stride) {
                let [low, high] = generator.blocks([simd.load(draws), simd.load(&draws[S::LANES..])], block);
                low[0].store(draws);
                high[0].store(&mut draws[S::LANES..]);
            }
        },
    );
    &draws[..cells.len()]
}
