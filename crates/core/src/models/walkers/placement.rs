//! The initial placement of people, shared by all back ends.
//!
//! Each cell is first occupied with about the right probability, a word of cells at a time. Random cells are then
//! filled or freed until the count is exact. Neither stage favours any cell, so all placements are equally likely.

use std::ops::{BitAnd, BitOr, Not};

use super::{
    rules::Rules,
    stream::{Day, Purpose},
    strip_layout::{Column, StripLayout},
};
use crate::Size;

/// The probability is a multiple of `1 / SCALE`. A 12-bit uniform takes three Philox blocks.
const SCALE: u64 = 1 << 12;

/// A bit plane of the occupied cells, row after row in the [`StripLayout`].
pub fn initial_occupancy(day: Day, rules: &Rules) -> Vec<u32> {
    let (placement, layout) = (Placement::new(day, rules), StripLayout::new(rules.size.width));
    let (site, words) = (day.site(Purpose::Placement), layout.words as usize);
    let draw = |place: usize| {
        placement.occupied([0, 1, 2].map(|block| site.block(place as u32, block)), 0) & layout.valid_bits(place % words)
    };
    let mut plane: Vec<_> = (0..rules.size.height * words).map(draw).collect();
    placement.correct(plane.iter().map(|word| u64::from(word.count_ones())).sum(), |row, column, occupied| {
        Placement::set(&mut plane[layout.word_index(row, column) as usize], column.bit(), occupied)
    });
    plane
}

pub struct Placement {
    day: Day,
    size: Size,
    people: u64,
    threshold: u64,
}

impl Placement {
    pub fn new(day: Day, &Rules { size, people, .. }: &Rules) -> Self {
        let cells = size.cells();
        // Rounding away from one half means that corrections look for the commoner kind of cell, which is quick to
        // find.
        let threshold = if 2 * people <= cells { people * SCALE / cells } else { (people * SCALE).div_ceil(cells) };
        Self { day, size, people, threshold }
    }

    /// The first stage, as a bit-sliced comparison: the mask of the cells whose uniform is below the threshold. Word
    /// `i` of `blocks` holds bit `i` of each uniform.
    #[inline(always)]
    pub fn occupied<W>(&self, blocks: [[W; 4]; 3], none: W) -> W
    where
        W: Copy + BitAnd<Output = W> + BitOr<Output = W> + Not<Output = W>,
    {
        let mut below = none;
        for (bit, &word) in blocks.as_flattened().iter().enumerate() {
            below = if self.threshold >> bit & 1 == 1 { below | !word } else { below & !word };
        }
        if self.threshold == SCALE { !none } else { below }
    }

    /// The second stage, after the first has `placed` some people. `set` is to apply [`Self::set`] to a row and column.
    pub fn correct(&self, mut placed: u64, mut set: impl FnMut(u32, Column, bool) -> bool) {
        let (layout, mut draws) =
            (StripLayout::new(self.size.width), self.day.site(Purpose::PlacementCorrection).sequence(0));
        while placed != self.people {
            let (row, column) = layout.locate(draws.below(self.size.cells()) as u32);
            if set(row, column, placed < self.people) {
                placed = if placed < self.people { placed + 1 } else { placed - 1 };
            }
        }
    }

    /// Fills or frees a cell, and returns whether that changed it.
    pub fn set(word: &mut u32, bit: u32, occupied: bool) -> bool {
        let changes = (*word >> bit & 1 == 1) != occupied;
        *word ^= u32::from(changes) << bit;
        changes
    }
}
