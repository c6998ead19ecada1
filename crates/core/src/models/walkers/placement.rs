//! Where people start. Every back end places them through this.
//!
//! Each cell is first taken with about the right chance, which can be done for many at once. Random cells are then
//! filled or freed until the count is exact. Neither part favours any cell, so every set of cells is as likely.

use rayon::prelude::*;

use super::{
    fold::Fold,
    rules::Rules,
    stream::{Day, Purpose},
};
use crate::Site;

/// The chance is a whole number of these parts. Its binary digits take three blocks.
const PARTS: u64 = 1 << 12;
/// Fewer words than this are not worth handing to another thread.
const WORTH_SHARING: usize = 1 << 12;

/// A bit for each cell, row after row in the words of the [`Fold`].
pub fn starting_cells(day: Day, rules: &Rules) -> Vec<u32> {
    let (fold, cells, people) = (Fold::new(rules.size.width), rules.size.cells(), rules.people);
    // Rounding away from a half leaves the corrections to the commoner kind of cell, which is quick to find.
    let parts = if 2 * people <= cells { people * PARTS / cells } else { (people * PARTS).div_ceil(cells) };
    let (site, words) = (day.site(Purpose::Placement), fold.words as usize);
    let draw = |place: usize| below(site, place as u32, parts) & fold.cells_in(place % words);
    let mut taken: Vec<_> =
        (0..rules.size.height * words).into_par_iter().with_min_len(WORTH_SHARING).map(draw).collect();

    let mut placed: u64 = taken.iter().map(|word| u64::from(word.count_ones())).sum();
    let mut draws = day.site(Purpose::Correction).sequence(0);
    while placed != people {
        let (row, column) = fold.locate(draws.below(cells) as u32);
        let word = &mut taken[fold.place(row, column) as usize];
        if (*word >> column.bit() & 1 == 1) == (placed > people) {
            *word ^= 1 << column.bit();
            placed = if placed > people { placed - 1 } else { placed + 1 };
        }
    }
    taken
}

/// The bits whose number is below `limit`. Each word of the blocks is a binary digit of it, the lowest first.
fn below(site: Site, place: u32, limit: u64) -> u32 {
    match limit {
        0 => 0,
        PARTS => u32::MAX,
        _ => (0..)
            .zip([0, 1, 2].map(|block| site.block(place, block)).as_flattened())
            .fold(0, |below, (digit, word)| if limit >> digit & 1 == 1 { below | !word } else { below & !word }),
    }
}
