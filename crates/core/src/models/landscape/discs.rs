//! The cells within a radius of some centres, as words of a bitmap.

use std::ops::Range;

use super::{
    cell_set::{BITS, CellWord},
    population::Position,
};
use crate::{
    Cell, Size,
    campaign::{Campaign, ring::Disc},
};

pub struct Discs<'a> {
    pub centers: &'a [CellWord],
    pub disc: &'a Disc,
    pub size: Size,
}

impl Discs<'_> {
    /// Visits words that are not empty, and may overlap.
    #[inline(always)]
    pub fn for_each_word(&self, mut visit: impl FnMut(CellWord)) {
        let (half_widths, Size { width, height }) = (self.disc.half_widths(), self.size);
        let word = |y: usize, x: usize, bits: u64| CellWord { first: Position::of(Cell { y, x }), bits };
        if half_widths[0] >= BITS {
            for center in self.centers.iter().flat_map(|word| word.cells()) {
                self.disc.for_each_span_around(center.cell(), |y, columns| {
                    words_of_span(columns).for_each(|(x, bits)| visit(word(y, x, bits)));
                });
            }
            return;
        }
        let on_grid = |x: usize| u64::MAX.unbounded_shr((x + BITS).saturating_sub(width) as u32);
        for (first, bits) in self.centers.iter().map(|word| (word.first.cell(), word.bits)) {
            // All centres of the word are widened together, from the disc's outermost row in.
            let masks = [if first.x > 0 { u64::MAX } else { 0 }, on_grid(first.x), on_grid(first.x + BITS)];
            let (mut words, mut reach) = ([0, bits, 0], 0);
            for (rows, &half_width) in half_widths.iter().enumerate().rev() {
                while reach < half_width {
                    reach += 1;
                    let (left, right) = (bits << (BITS - reach), bits >> (BITS - reach));
                    words = [words[0] | left, words[1] | bits << reach | bits >> reach, words[2] | right];
                }
                for side in (0..3).filter(|&side| words[side] & masks[side] != 0) {
                    let (x, bits) = (first.x + side * BITS - BITS, words[side] & masks[side]);
                    if first.y + rows < height {
                        visit(word(first.y + rows, x, bits));
                    }
                    if (1..=first.y).contains(&rows) {
                        visit(word(first.y - rows, x, bits));
                    }
                }
            }
        }
    }

    /// Like [`Self::for_each_word`], without the cells that are outside a campaign's region.
    #[inline(always)]
    pub fn for_each_word_in_region(&self, campaign: &Campaign, mut visit: impl FnMut(CellWord)) {
        self.for_each_word(
            #[inline(always)]
            |word| match campaign.region {
                Some(_) => {
                    word.filter(|position| campaign.is_in_region(position.cell())).into_iter().for_each(&mut visit)
                }
                None => visit(word),
            },
        );
    }
}

/// The first column and the bits of each word that a range of columns covers.
#[inline]
fn words_of_span(columns: Range<usize>) -> impl Iterator<Item = (usize, u64)> {
    (columns.start / BITS * BITS..columns.end).step_by(BITS).map(move |x| {
        (x, u64::MAX << columns.start.saturating_sub(x) & u64::MAX >> (x + BITS).saturating_sub(columns.end))
    })
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::{Seed, models::landscape::cell_set::CellSet};

    #[test]
    fn discs_hold_exactly_the_cells_within_the_radius() {
        let mut draws = Seed(1).site(0, 0).sequence(0);
        for case in 0..400 {
            let size = Size { width: [1, 5, 63, 64, 65, 128, 200][case % 7], height: 1 + draws.below(12) as usize };
            let radius = [0.0, 1.0, 2.5, 9.0, 63.0, 64.0, 90.0, 300.0][case % 8];
            let cells: Vec<_> = (0..draws.below(6)).map(|_| size.cell(draws.below(size.cells()))).collect();
            let (mut set, mut centers, mut found) = (CellSet::default(), Vec::new(), Vec::new());
            cells.iter().for_each(|&cell| _ = set.fit(size).insert(Position::of(cell)));
            set.fit(size).drain_into(&mut centers);
            let disc = Disc::new(size, false, radius, [1.0; 2]);
            Discs { centers: &centers, disc: &disc, size }.for_each_word(|word| set.insert_word(word));
            set.list(None, &mut found);
            found.sort();
            let distance = |a: Cell, b: Cell| (a.x.abs_diff(b.x) as f64).hypot(a.y.abs_diff(b.y) as f64);
            let expected = size.in_reading_order().filter(|&cell| cells.iter().any(|&to| distance(cell, to) <= radius));
            assert_eq!(found, expected.map(Position::of).collect::<Vec<_>>(), "{size:?} {radius} {cells:?}");
            assert_eq!(set.len(), found.len() as u64);
        }
    }
}
