//! Choosing from a list of people, and drawing for each of them, a vector at a time.

use crate::{
    Site,
    vector::{MOST_LANES, Simd, Words},
};

/// Visits the entries in order, but reads eight before it visits any of them.
///
/// Many cloud machines never let a load overtake a store whose address is not yet known. Where a visit writes to a
/// place that its entry names, reading one by one would make each entry wait for the one before.
#[inline(always)]
pub fn read_ahead<T: Copy>(entries: &[T], mut visit: impl FnMut(T)) {
    let (batches, rest) = entries.as_chunks();
    for &[a, b, c, d, e, f, g, h] in batches {
        visit(a);
        visit(b);
        visit(c);
        visit(d);
        visit(e);
        visit(f);
        visit(g);
        visit(h);
    }
    rest.iter().copied().for_each(visit);
}

/// The first `len` entries of a buffer that only grows, so that reusing it clears nothing.
#[inline]
pub fn room<T: Clone + Default>(buffer: &mut Vec<T>, len: usize) -> &mut [T] {
    if buffer.len() < len {
        buffer.resize(len, T::default());
    }
    &mut buffer[..len]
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
        let kept = room(&mut self.kept, len + MOST_LANES);
        flags[len..].fill(0);
        let count = simd.enter(
            #[inline(always)]
            || {
                write_flags(flags, conditions);
                let mut count = 0;
                for (group, flags) in flags.as_chunks().0.iter().enumerate() {
                    let bits = pack(flags);
                    if bits == 0 {
                        continue;
                    }
                    for first in (0..64).step_by(S::LANES) {
                        let mask = (bits >> first) as u32 & ((1 << S::LANES) - 1);
                        simd.lanes_in(mask).add(simd.splat((64 * group + first) as u32)).store(&mut kept[count..]);
                        count += mask.count_ones() as usize;
                    }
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

/// Eight bytes of 0 or 1 as bits, the lowest first.
#[inline(always)]
pub fn pack_bytes(flags: u64) -> u8 {
    /// Multiplying by this gathers the low bits of all bytes in the top one.
    const GATHER: u64 = 0x0102_0408_1020_4080;
    (flags.wrapping_mul(GATHER) >> 56) as u8
}

#[inline(always)]
fn pack(flags: &[u8; 64]) -> u64 {
    let mut bits = 0;
    for (index, &eight) in flags.as_chunks().0.iter().enumerate() {
        bits |= u64::from(pack_bytes(u64::from_le_bytes(eight))) << (8 * index);
    }
    bits
}

/// What `digest` makes of block number `block` of each cell.
pub fn draw<'a, S: Simd>(
    simd: S,
    (site, block): (Site, u32),
    cells: &[u32],
    buffer: &'a mut Vec<u32>,
    digest: impl Fn([S::Words; 4]) -> S::Words,
) -> &'a [u32] {
    let stride = 2 * S::LANES;
    let draws = room(buffer, cells.len().next_multiple_of(stride));
    let (whole, rest) = cells.split_at(cells.len() / stride * stride);
    let mut padded = [0; 2 * MOST_LANES];
    padded[..rest.len()].copy_from_slice(rest);
    simd.enter(
        #[inline(always)]
        || {
            for (cells, first) in [(whole, 0), (&padded[..stride], whole.len())] {
                for (cells, draws) in cells.chunks_exact(stride).zip(draws[first..].chunks_exact_mut(stride)) {
                    let [low, high] = site.blocks(simd, [simd.load(cells), simd.load(&cells[S::LANES..])], block);
                    digest(low).store(draws);
                    digest(high).store(&mut draws[S::LANES..]);
                }
            }
        },
    );
    &draws[..cells.len()]
}
