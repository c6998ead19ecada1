//! Removing a *selection* of rows from a column. A selection has a bit for each row, in groups of 64.

use crate::{
    Backend,
    backend::dispatch,
    vector::{Simd, Words},
};

pub const GROUP: usize = u64::BITS as usize;

/// Moves the `count` selected words to `taken`, which must have room for a vector more.
pub fn remove(backend: Backend, column: &mut Vec<u32>, selection: &[u64], count: usize, taken: &mut [u32]) {
    /// Memory is given back as a wave passes, unless there is little of it.
    const KEPT_CAPACITY: usize = 1 << 14;
    /// With fewer than one row in so many, it is quicker to fill their places than to move all others up. The two leave
    /// the rows in different orders, so this is part of the stream.
    const FEW: usize = 12;
    if count * FEW < column.len() {
        dispatch!(backend,
            simd => simd.vectorize(#[inline(always)] || fill_from_end(column, selection, taken)),
            else fill_from_end(column, selection, taken));
    } else {
        dispatch!(backend, simd => simd.vectorize(#[inline(always)] || partition(simd, column, selection, taken)), else {
            let mut bits = (0..).map(|row| selection[row / GROUP] >> (row % GROUP) & 1);
            column.extract_if(.., |_| bits.next() == Some(1)).enumerate().for_each(|(at, word)| taken[at] = word);
        });
    }
    if column.capacity() > KEPT_CAPACITY.max(4 * column.len()) {
        column.shrink_to(2 * column.len());
    }
}

/// Moves the selected words of a column to `taken`, and fills their places from the end.
#[inline(always)]
fn fill_from_end(column: &mut Vec<u32>, selection: &[u64], taken: &mut [u32]) {
    /// Listing this many rows of every group, selected or not, saves a mispredicted loop on most.
    const USUAL: usize = 6;
    const GROUPS: usize = 8;
    let (mut rows, words, mut done) = ([0; GROUPS * GROUP + USUAL], column.as_mut_slice(), 0);
    for (chunk, groups) in selection.chunks(GROUPS).enumerate().rev() {
        let mut len = 0;
        for (first, &(mut bits)) in (chunk * GROUPS * GROUP..).step_by(GROUP).zip(groups) {
            let (end, mut next) = (len + bits.count_ones() as usize, len);
            loop {
                for row in &mut rows[next..][..USUAL] {
                    (*row, bits) = (first as u32 + bits.trailing_zeros(), bits & bits.wrapping_sub(1));
                }
                next += USUAL;
                if next >= end {
                    break;
                }
            }
            len = end;
        }
        for &row in rows[..len].iter().rev() {
            taken[done] = words[row as usize];
            done += 1;
            words[row as usize] = words[words.len() - done];
        }
    }
    column.truncate(column.len() - done);
}

/// Moves the selected words of a column to `taken`. All words keep their order.
#[inline(always)]
fn partition<S: Simd>(simd: S, column: &mut Vec<u32>, selection: &[u64], taken: &mut [u32]) {
    let (len, mut kept_end, mut taken_end) = (column.len(), 0, 0);
    column.resize(selection.len() * GROUP, 0);
    let words = column.as_mut_slice();
    for (group, &bits) in selection.iter().enumerate() {
        for first in (0..GROUP).step_by(S::LANES) {
            let (vector, lanes) =
                (simd.load(&words[group * GROUP + first..]), (bits >> first) as u32 % (1 << S::LANES));
            vector.compress(lanes).store(&mut taken[taken_end..]);
            vector.compress(lanes ^ ((1 << S::LANES) - 1)).store(&mut words[kept_end..]);
            taken_end += S::count_lanes(lanes);
            kept_end += S::LANES - S::count_lanes(lanes);
        }
    }
    column.truncate(len - taken_end);
}
