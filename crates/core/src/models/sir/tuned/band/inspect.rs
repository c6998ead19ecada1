//! Reading the states of a band's cells, for painting and for choosing cells.

use ndarray::ArrayViewMut1;

use super::Band;
use crate::{geometry::Cell, models::sir::rules::State, vector::Simd};

impl<S: Simd> Band<S> {
    /// The state of a cell, except that the exposed read as recovered, as neither has a plane. See [`Self::exposed`].
    #[inline(always)]
    pub fn state(&self, cell: Cell) -> State {
        let word = self.layout.word_of(cell);
        if self.susceptible.intersects(word) {
            State::Susceptible
        } else if self.infected.cells.intersects(word) {
            State::Infected
        } else if self.vaccinated.as_ref().is_some_and(|plane| plane.intersects(word)) {
            State::Vaccinated
        } else if self.people.as_ref().is_none_or(|plane| plane.intersects(word)) {
            State::Recovered
        } else {
            State::Empty
        }
    }

    /// Writes [`Self::state`] for a row of cells that starts at `first`.
    pub fn paint(&self, first: Cell, mut row: ArrayViewMut1<'_, u8>) {
        row.fill(if self.people.is_some() { State::Empty } else { State::Recovered } as u8);
        for (plane, state) in [
            (self.people.as_ref(), State::Recovered),
            (self.vaccinated.as_ref(), State::Vaccinated),
            (Some(&self.infected.cells), State::Infected),
            (Some(&self.susceptible), State::Susceptible),
        ] {
            plane.inspect(|plane| plane.paint(&self.layout, first, state as u8, &mut row));
        }
    }

    #[inline(always)]
    pub fn is_susceptible(&self, cell: Cell) -> bool {
        self.susceptible.intersects(self.layout.word_of(cell))
    }

    pub fn list_susceptible(&self, cells: &mut Vec<Cell>) {
        if self.counts.states[State::Susceptible as usize] > 0 {
            self.susceptible.list_cells(&self.layout, cells);
        }
    }

    /// The susceptible of each row of words, followed by some empty words.
    pub fn susceptible_rows(&self) -> impl Iterator<Item = &[u32]> {
        self.susceptible.words()[self.layout.offsets()].chunks_exact(self.layout.stride)
    }

    pub fn exposed(&self) -> impl Iterator<Item = Cell> {
        self.cohorts.exposed().flat_map(|word| self.layout.cells(word))
    }
}
