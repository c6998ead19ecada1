//! The initial placement of people, on vectors and threads. It makes the draws of `placement::initial_occupancy`.

use super::{
    super::{placement::Placement, stream::Purpose},
    compaction::to_array,
    context::Context,
    grid::{Band, Cells, OCCUPIED, band_of},
};
use crate::vector::Simd;
use rayon::prelude::*;

/// Starts a run with a susceptible person in each of `people` random cells.
pub fn place_people<S: Simd>(context: &Context<S>, bands: &mut [Band]) {
    let (placement, count) = (Placement::new(context.day, &context.rules), bands.len());
    let placed = bands.par_iter_mut().map(|band| vectorized!(context.simd, fill(context, &placement, band))).sum();
    placement.correct(placed, |row, column, occupied| {
        let band = &mut bands[band_of(row as usize, count, context.rules.size.height)];
        let (cells, bit) = band.word_and_bit((row - band.rows.start as u32, column));
        Placement::set(&mut cells[OCCUPIED], bit, occupied)
    });
}

/// Occupies each of the band's cells with about the right probability, and returns the number of people.
#[inline(always)]
fn fill<S: Simd>(context: &Context<S>, placement: &Placement, band: &mut Band) -> u64 {
    let (simd, layout) = (context.simd, band.layout);
    let generator = context.day.site(Purpose::Placement).vectorized(simd);
    let first_place = band.rows.start as u32 * layout.words;
    for (vector, cells) in band.cells.chunks_mut(S::LANES).enumerate() {
        let blocks = generator.successive_blocks(simd.count_from(first_place + (vector * S::LANES) as u32), 0);
        for (cells, occupied) in cells.iter_mut().zip(to_array(placement.occupied(blocks, simd.splat(0)))) {
            *cells = Cells::default();
            cells[OCCUPIED] = occupied;
        }
    }
    let mut people = 0;
    for row in band.cells.chunks_exact_mut(layout.words as usize) {
        for (word, cells) in row.iter_mut().enumerate() {
            cells[OCCUPIED] &= layout.valid_bits(word);
            people += u64::from(cells[OCCUPIED].count_ones());
        }
    }
    people
}
