//! The initial placement of people, shared by all back ends.
//!
//! Each cell is first occupied with about the right probability, a word of cells at a time. Random cells are then
//! filled or freed until the count is exact. Neither stage favours any cell, so all placements are equally likely.

use rayon::prelude::*;

use super::{
    rules::Rules,
    stream::{Day, Purpose},
    strip_layout::StripLayout,
};
use crate::Site;

/// The probability is a multiple of `1 / SCALE`. A 12-bit uniform takes three Philox blocks.
const SCALE: u64 = 1 << 12;
/// Fewer words than this are not worth handing to another thread.
const MIN_WORDS_PER_JOB: usize = 1 << 12;

/// A bit plane of the occupied cells, row after row in the [`StripLayout`].
pub fn initial_occupancy(day: Day, rules: &Rules) -> Vec<u32> {
    let (layout, cells, people) = (StripLayout::new(rules.size.width), rules.size.cells(), rules.people);
    // Rounding away from one half means that corrections look for the commoner kind of cell, which is quick to find.
    let threshold = if 2 * people <= cells { people * SCALE / cells } else { (people * SCALE).div_ceil(cells) };
    let (site, words) = (day.site(Purpose::Placement), layout.words as usize);
    let draw = |place: usize| uniforms_below(site, place as u32, threshold) & layout.valid_bits(place % words);
    let mut occupied: Vec<_> =
        (0..rules.size.height * words).into_par_iter().with_min_len(MIN_WORDS_PER_JOB).map(draw).collect();

    let mut placed: u64 = occupied.iter().map(|word| u64::from(word.count_ones())).sum();
    let mut draws = day.site(Purpose::PlacementCorrection).sequence(0);
    while placed != people {
        let (row, column) = layout.locate(draws.below(cells) as u32);
        let word = &mut occupied[layout.word_index(row, column) as usize];
        if (*word >> column.bit() & 1 == 1) == (placed > people) {
            *word ^= 1 << column.bit();
            placed = if placed > people { placed - 1 } else { placed + 1 };
        }
    }
    occupied
}

/// Bit-sliced comparison: the mask of cells whose uniform is below `limit`. Random word `i` holds bit `i` of each.
fn uniforms_below(site: Site, place: u32, limit: u64) -> u32 {
    match limit {
        0 => 0,
        SCALE => u32::MAX,
        _ => (0..)
            .zip([0, 1, 2].map(|block| site.block(place, block)).as_flattened())
            .fold(0, |below, (bit, word)| if limit >> bit & 1 == 1 { below | !word } else { below & !word }),
    }
}
