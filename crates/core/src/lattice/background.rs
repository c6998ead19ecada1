//! A chance that is the same for every cell, and may be far below what a 32-bit uniform resolves.

use std::ops::Range;

use super::stream;
use crate::{Site, Size, geometry::Cell, random::Chance};

/// The rows that share one sequence of hits.
pub const STRIP_ROWS: usize = 64;
/// From this hazard up, a draw for every cell is quicker than throwing hits, and 32 digits are plenty.
const DENSE_FROM: f64 = 1.0 / 256.0;

/// How the cells are reached, each with chance `1 - exp(-hazard)`.
#[derive(Clone, Copy, PartialEq)]
pub enum Background {
    None,
    /// Hits are thrown with this hazard; see [`for_each_hit`].
    Sparse(f64),
    /// Each cell draws its own uniform.
    Dense(Chance),
}

impl Background {
    pub fn new(hazard: f64) -> Self {
        match hazard {
            ..=0.0 => Self::None,
            ..DENSE_FROM => Self::Sparse(hazard),
            _ => Self::Dense(Chance::new(-libm::expm1(-hazard))),
        }
    }
}

/// Throws a Poisson process at `rows`, which start on a strip. A cell may be hit more than once.
///
/// Hits come in the order of their arrival times, so those of a lower hazard are among those of a higher one.
pub fn for_each_hit(site: Site, size: Size, rows: Range<usize>, hazard: f64, mut hit: impl FnMut(Cell)) {
    for top in rows.clone().step_by(STRIP_ROWS) {
        let strip = Size { height: STRIP_ROWS.min(rows.end - top), ..size };
        let mut draws = site.sequence((top / STRIP_ROWS) as u32);
        let mut time = draws.exponential();
        while time < hazard * strip.cells() as f64 {
            let cell = strip.cell(draws.below(strip.cells()));
            hit(Cell { y: top + cell.y, ..cell });
            time += draws.exponential();
        }
    }
}

/// For each cell in reading order, whether it is reached. Draws for every cell come from `dense`, hits from `sparse`.
pub fn reached(background: Background, size: Size, dense: Site, sparse: Site) -> Vec<bool> {
    let mut reached = vec![false; size.cells() as usize];
    match background {
        Background::None => {}
        Background::Sparse(hazard) => {
            for_each_hit(sparse, size, 0..size.height, hazard, |cell| reached[size.index(cell)] = true);
        }
        Background::Dense(chance) => {
            for cell in size.in_reading_order() {
                reached[size.index(cell)] = stream::happens(dense, size, cell, chance);
            }
        }
    }
    reached
}
