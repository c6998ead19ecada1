//! One band's moves, computed without waiting for other bands (overlapped tiling, checked afterwards).
//!
//! A band computes the moves in its own rows and in an *overlap* of rows on each side. Moves at the outer edge of the
//! overlap may be wrong, and occasionally an error propagates inwards. Adjacent bands therefore compare their moves
//! within two rows of their boundary, and if any differ, both repeat with a wider overlap. A single band is its own
//! neighbour. `docs/reference/walkers.md` shows that this ends, and gives exactly the sequential result.

use super::{
    context::Context,
    grid::{Cells, Grid},
    move_kernel::MoveKernel,
    person_table::Person,
    subgrids::Subgrids,
};
use crate::vector::Simd;

/// A move can depend on people up to this many rows away.
const REACH: usize = 2;
/// The initial overlap in rows, and the amount by which it widens. A band keeps any wider overlap that it has needed.
pub const OVERLAP: usize = 8;

#[derive(Default)]
pub struct BandMoves {
    /// The band's rows after the moves.
    pub cells: Vec<Cells>,
    /// The steps taken from those rows, with `margin` extra words before and after them.
    steps: Vec<[u32; 4]>,
    margin: usize,
    /// The people who have stepped out of the band: upwards, then downwards.
    pub emigrants: [Vec<Person>; 2],
    extra_overlap: usize,
}

impl BandMoves {
    pub fn compute<S: Simd>(&mut self, context: &Context<S>, grid: Grid<'_>, band: usize, kernel: &mut MoveKernel<S>) {
        let rows = &grid.bands[band].rows;
        let subgrids = Subgrids::covering(context.simd, grid, rows, OVERLAP + self.extra_overlap);
        kernel.run(subgrids, grid, context.day, context.rules.movement);
        let reach = if subgrids.is_whole_grid { 0 } else { REACH };
        let (top, end) = (rows.start as isize, rows.end as isize);
        kernel.write_cells(subgrids, top..end, &mut self.cells);
        kernel.write_steps(subgrids, top - reach as isize..end + reach as isize, &mut self.steps);
        self.margin = reach * subgrids.words();
    }

    pub fn widen_overlap(&mut self) {
        self.extra_overlap += OVERLAP;
    }

    /// The steps taken from the band's own rows.
    pub fn steps(&self) -> &[u32] {
        self.steps[self.margin..].as_flattened()
    }

    /// Whether this band and the one below it found the same steps around their boundary.
    pub fn agrees_with(&self, below: &Self) -> bool {
        self.steps.ends_with(&below.steps[..2 * below.margin])
    }
}
