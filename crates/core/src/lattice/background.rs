//! A background hazard: a risk that is equal for all cells, such as imported infection. Its probability may be far
//! below the 2^-32 that a 32-bit uniform resolves, so a small hazard is sampled as a Poisson process over the cells.

use std::ops::Range;

use super::stream;
use crate::{Site, Size, geometry::Cell, random::Chance};

/// Each strip of this many rows has its own Poisson process, so that a band need draw only those near it.
pub const STRIP_ROWS: usize = 64;
/// From this hazard up, a draw for every cell is faster than Poisson hits, and 32 digits are precise enough.
const MIN_PER_CELL_HAZARD: f64 = 1.0 / 256.0;

/// The method by which each cell is hit with probability `1 - exp(-hazard)`.
#[derive(Clone, Copy, PartialEq)]
pub enum Background {
    None,
    /// A Poisson process with this hazard; see [`for_each_poisson_hit`].
    PoissonHits(f64),
    /// Each cell draws its own uniform.
    PerCell(Chance),
}

impl Background {
    pub fn new(hazard: f64) -> Self {
        match hazard {
            ..=0.0 => Self::None,
            ..MIN_PER_CELL_HAZARD => Self::PoissonHits(hazard),
            _ => Self::PerCell(Chance::new(-libm::expm1(-hazard))),
        }
    }
}

/// Visits the cells of `rows` that a Poisson process hits, possibly more than once. Each strip that `rows` overlaps
/// is drawn in full.
///
/// Hits are drawn in order of arrival time, so the hits at a lower hazard are a subset of those at a higher one.
pub fn for_each_poisson_hit(site: Site, size: Size, rows: Range<usize>, hazard: f64, mut hit: impl FnMut(Cell)) {
    for top in (rows.start / STRIP_ROWS * STRIP_ROWS..rows.end).step_by(STRIP_ROWS) {
        let strip = Size { height: STRIP_ROWS.min(size.height - top), ..size };
        let (place, expected_hits) = ((top / STRIP_ROWS) as u32, hazard * strip.cells() as f64);
        if !may_hit(site.block(place, 0)[0], expected_hits) {
            continue;
        }
        let mut draws = site.sequence(place);
        let mut time = draws.exponential();
        while time < expected_hits {
            let cell = strip.cell(draws.below(strip.cells()));
            if rows.contains(&(top + cell.y)) {
                hit(Cell { y: top + cell.y, ..cell });
            }
            time += draws.exponential();
        }
    }
}

/// Whether a strip may have a hit, given the first word of its draws. An exponential variate is at least its uniform,
/// so this rules out most strips without a logarithm.
#[inline(always)]
pub fn may_hit(first_word: u32, expected_hits: f64) -> bool {
    f64::from(first_word) <= expected_hits * (1u64 << u32::BITS) as f64 + 1.0
}

/// Whether each cell, in reading order, is hit. This is the plain form, for the reference implementations.
pub fn hit_mask(background: Background, size: Size, per_cell: Site, poisson: Site) -> Vec<bool> {
    let mut is_hit = vec![false; size.cells() as usize];
    match background {
        Background::None => {}
        Background::PoissonHits(hazard) => {
            for_each_poisson_hit(poisson, size, 0..size.height, hazard, |cell| is_hit[size.index(cell)] = true);
        }
        Background::PerCell(chance) => {
            for cell in size.in_reading_order() {
                is_hit[size.index(cell)] = stream::happens(per_cell, size, cell, chance);
            }
        }
    }
    is_hit
}
