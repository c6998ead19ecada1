//! An adapter through which [`sampling`](crate::sampling) chooses cells from any kind of grid.

use crate::{geometry::Cell, sampling::Candidates};

/// The cells of `grid` that satisfy `is_eligible`. `take` is called for each chosen cell, and must make it ineligible.
pub fn candidates<G>(
    grid: &mut G,
    is_eligible: impl Fn(&G, Cell) -> bool,
    take: impl FnMut(&mut G, Cell),
) -> impl Candidates {
    Adapter(grid, is_eligible, take)
}

struct Adapter<'a, G, IsEligible, Take>(&'a mut G, IsEligible, Take);

impl<G, IsEligible: Fn(&G, Cell) -> bool, Take: FnMut(&mut G, Cell)> Candidates for Adapter<'_, G, IsEligible, Take> {
    fn is_eligible(&self, cell: Cell) -> bool {
        self.1(self.0, cell)
    }

    fn take(&mut self, cell: Cell) {
        self.2(self.0, cell);
    }
}
