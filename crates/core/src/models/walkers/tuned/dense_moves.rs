//! The moves of a crowded grid, divided among threads that do not wait for each other (overlapped tiling).
//!
//! A *group* of adjacent bands computes the moves in its own rows and in an *overlap* of rows on each side. Moves at
//! the outer edge of the overlap may be wrong, and occasionally an error propagates inwards. Adjacent groups therefore
//! compare their moves within two rows of their boundary, and if any differ, both repeat with a wider overlap. A single
//! group is its own neighbour. `docs/reference/walkers.md` shows that this ends, and gives exactly the sequential
//! result.

use std::{collections::HashSet, ops::Range};

use rayon::prelude::*;

use super::{
    band_moves::BandMoves,
    context::{Context, ScratchPool},
    grid::{Band, Cells, Grid, band_of},
    move_kernel::MoveKernel,
    subgrids::Subgrids,
};
use crate::vector::Simd;

/// A move can depend on people up to this many rows away.
const REACH: usize = 2;
/// The rows by which an overlap widens.
const WIDENING: usize = 4;
/// In a taller group, cache misses cost more than the smaller share of overlap saves.
pub const MAX_GROUP_ROWS: usize = 256;

/// The rows of overlap that are seldom too few, unless most cells are occupied. A longer boundary has more chances to
/// disagree, and each further row about halves each chance.
pub fn initial_overlap(width: usize) -> usize {
    width.ilog2() as usize + 3
}

#[derive(Default)]
pub struct DenseMoves {
    groups: Vec<Group>,
    bands_per_group: usize,
}

impl DenseMoves {
    /// Computes each group's moves, and repeats those beside a disagreeing boundary until all boundaries agree.
    pub fn compute<S: Simd>(
        &mut self,
        context: &Context<S>,
        grid: Grid<'_>,
        moves: &mut [BandMoves],
        scratch: &ScratchPool<S>,
    ) {
        self.regroup(grid);
        let count = self.groups.len();
        let mut agree = vec![false; count];
        for attempt in 0.. {
            let groups = self.groups.par_iter_mut().enumerate();
            scratch.par_zip(groups, moves.par_chunks_mut(self.bands_per_group), |(own, group), moves, scratch| {
                if !agree[own] || !agree[(own + count - 1) % count] {
                    group.extra_overlap += if attempt > 0 { WIDENING } else { 0 };
                    group.compute(context, grid, moves, &mut scratch.kernel);
                }
            });
            let agrees_below = |above: usize| self.groups[above].agrees_with(&self.groups[(above + 1) % count]);
            (0..count).into_par_iter().map(agrees_below).collect_into_vec(&mut agree);
            if !agree.contains(&false) {
                return;
            }
        }
    }

    /// The steps that were taken from the cells of the band with this number.
    pub fn steps(&self, number: usize, band: &Band) -> &[u32] {
        let group = &self.groups[number / self.bands_per_group];
        group.steps[group.margin + (band.rows.start - group.rows.start) * band.layout.words as usize..].as_flattened()
    }

    fn regroup(&mut self, grid: Grid<'_>) {
        let bands_per_group = bands_per_group(grid.bands.len(), grid.bands[0].rows.len(), self.available_threads());
        if bands_per_group != self.bands_per_group {
            let extra_overlap = self.groups.iter().map(|group| group.extra_overlap).max().unwrap_or(0);
            let group = |bands: &[Band]| Group {
                rows: bands[0].rows.start..bands[bands.len() - 1].rows.end,
                extra_overlap,
                ..Group::default()
            };
            *self = Self { groups: grid.bands.chunks(bands_per_group).map(group).collect(), bands_per_group };
        }
    }

    /// In a sweep, most of the pool's threads are busy with other runs, and thin groups would only waste time. The
    /// estimate therefore follows the number of threads that helped on the previous day, with room to grow.
    fn available_threads(&self) -> usize {
        const GROWTH: usize = 4;
        let active = self.groups.iter().map(|group| group.thread).collect::<HashSet<_>>().len();
        let estimate = active.checked_sub(1).map_or(usize::MAX, |helpers| 2 + GROWTH * helpers);
        estimate.min(rayon::current_num_threads())
    }
}

/// Groups are as tall as they can be while all threads get about the same number of them.
fn bands_per_group(bands: usize, band_rows: usize, threads: usize) -> usize {
    let most = (MAX_GROUP_ROWS / band_rows).max(1);
    bands.div_ceil(threads * bands.div_ceil(threads * most))
}

#[derive(Default)]
struct Group {
    rows: Range<usize>,
    /// The steps taken from these rows, with `margin` extra words before and after them.
    steps: Vec<[u32; 4]>,
    margin: usize,
    /// A group keeps any wider overlap that it has needed.
    extra_overlap: usize,
    /// The thread that computed the moves.
    thread: Option<usize>,
}

impl Group {
    /// Writes the planes after the moves to `moves`, which has an entry for each of the group's bands.
    fn compute<S: Simd>(
        &mut self,
        context: &Context<S>,
        grid: Grid<'_>,
        moves: &mut [BandMoves],
        kernel: &mut MoveKernel<S>,
    ) {
        let overlap = initial_overlap(context.rules.size.width) + self.extra_overlap;
        let subgrids = Subgrids::covering(context.simd, grid, &self.rows, overlap);
        kernel.run(subgrids, grid, context.day, context.rules.movement);

        let (top, words, mut rows) = (self.rows.start as isize, subgrids.words(), Vec::with_capacity(self.rows.len()));
        for (moves, band) in
            moves.iter_mut().zip(&grid.bands[band_of(self.rows.start, grid.bands.len(), grid.height)..])
        {
            moves.cells.resize(band.cells.len(), Cells::default());
            rows.extend(moves.cells.chunks_exact_mut(words));
        }
        kernel.write_cells(subgrids, top, &mut rows);

        let reach = if subgrids.is_whole_grid { 0 } else { REACH };
        (self.margin, self.thread) = (reach * words, rayon::current_thread_index());
        self.steps.resize(self.rows.len() * words + 2 * self.margin, [0; 4]);
        kernel.write_steps(subgrids, top - reach as isize, &mut self.steps.chunks_exact_mut(words).collect::<Vec<_>>());
    }

    /// Whether this group and the one below it found the same steps around their boundary.
    fn agrees_with(&self, below: &Self) -> bool {
        self.steps.ends_with(&below.steps[..2 * below.margin])
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn groups_get_thinner_as_threads_get_more() {
        let rows = [1, 2, 16, 24, 32, 64, 128, 500].map(|threads| 32 * bands_per_group(128, 32, threads));
        assert_eq!(rows, [256, 256, 256, 192, 128, 64, 32, 32]);
        assert_eq!(bands_per_group(3, 1000, 1), 1);
    }
}
