//! What a band holds, seen from outside.

use ndarray::ArrayViewMut1;

use super::Band;
use crate::{geometry::Cell, models::sir::rules::State, vector::Simd};

impl<S: Simd> Band<S> {
    /// Whether the first and the last column have held someone infected.
    pub fn sides_reached(&self) -> [bool; 2] {
        self.sides_reached
    }

    /// What a cell holds, but that the exposed read as recovered: they are in no plane. See [`Self::exposed`].
    #[inline(always)]
    pub fn state(&self, cell: Cell) -> State {
        let word = self.layout.word_of(cell);
        if self.susceptible.has_any(word) {
            State::Susceptible
        } else if self.infected.has_any(word) {
            State::Infected
        } else if self.vaccinated.as_ref().is_some_and(|plane| plane.has_any(word)) {
            State::Vaccinated
        } else if self.people.as_ref().is_none_or(|plane| plane.has_any(word)) {
            State::Recovered
        } else {
            State::Empty
        }
    }

    /// [`Self::state`] for a row of cells from `first` on.
    pub fn paint(&self, first: Cell, mut row: ArrayViewMut1<'_, u8>) {
        row.fill(if self.people.is_some() { State::Empty } else { State::Recovered } as u8);
        for (plane, state) in [
            (self.people.as_ref(), State::Recovered),
            (self.vaccinated.as_ref(), State::Vaccinated),
            (Some(&self.infected), State::Infected),
            (Some(&self.susceptible), State::Susceptible),
        ] {
            plane.inspect(|plane| plane.paint(&self.layout, first, state as u8, &mut row));
        }
    }

    pub fn exposed(&self) -> impl Iterator<Item = Cell> {
        self.cohorts.exposed().flat_map(|word| self.layout.cells(word))
    }
}
