//! The day's moves in one band, worked out without waiting for any other band.
//!
//! A band plays the moves in its own rows and in a halo of rows on either side. The far side of the halo lacks its
//! true surroundings, so some moves there go wrong, and now and then an error is passed on inwards. To catch that,
//! two bands compare the steps that they found for everyone within two rows of their seam. If they differ, both
//! play again with a wider halo. That ends, because a chain of ever earlier moves does. A lone band is its own neighbour.
//!
//! Once every seam agrees, the result is exactly the sequential one. For take the first person whom their own band
//! moved wrongly. Their move depends only on earlier moves within two cells. Those were the band's own, or were found
//! equal to a neighbouring band's own, and being earlier they were right. So this one was right too.

use std::ops::Range;

use super::{
    Today,
    floor::Floor,
    frame::Frame,
    grid::{Cells, Grid},
};
use crate::vector::Simd;

/// A move can be swayed by people this many rows away.
const REACH: usize = 2;
/// The halo that a band tries first, and by which it widens it. It keeps any wider one that it comes to need.
pub const HALO: usize = 8;

#[derive(Default)]
pub struct Plan {
    /// The band's rows after the moves.
    pub cells: Vec<Cells>,
    /// The steps taken from those rows, and from the `margin` of words on either side.
    steps: Vec<[u32; 4]>,
    margin: usize,
    added_halo: usize,
}

impl Plan {
    pub fn make<S: Simd>(&mut self, today: Today<'_, S>, grid: Grid<'_>, rows: &Range<usize>, floor: &mut Floor<S>) {
        let frame = Frame::around(today.simd, grid, rows, HALO + self.added_halo);
        floor.play(frame, grid, today.day, today.rules.movement);
        let reach = if frame.is_whole { 0 } else { REACH };
        let (top, end) = (rows.start as isize, rows.end as isize);
        floor.write_cells(frame, top..end, &mut self.cells);
        floor.write_steps(frame, top - reach as isize..end + reach as isize, &mut self.steps);
        self.margin = reach * frame.words();
    }

    pub fn widen(&mut self) {
        self.added_halo += HALO;
    }

    /// The steps taken from the band's own rows.
    pub fn steps(&self) -> &[u32] {
        self.steps[self.margin..].as_flattened()
    }

    /// Whether this band and the one below it found the same steps around their seam.
    pub fn agrees_with(&self, below: &Self) -> bool {
        self.steps.ends_with(&below.steps[..2 * below.margin])
    }
}
