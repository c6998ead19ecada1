//! The states of a cell.

use crate::{Cell, Size, campaign::People, state_set::StateSet};

/// What a cell holds, in the order of the schema's legend and states.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum State {
    Healthy,
    Vaccinated,
    Recovered,
    Infected,
    Dead,
    Empty,
    Water,
    Facility,
}

impl State {
    /// The number of states that a person can be in. They come first.
    pub const PERSON_STATES: usize = Self::Empty as usize;

    #[inline(always)]
    pub fn from_legend(look: u8) -> Self {
        // Unlike a table, a `match` compiles to no lookup.
        match look {
            0 => Self::Healthy,
            1 => Self::Vaccinated,
            2 => Self::Recovered,
            3 => Self::Infected,
            4 => Self::Dead,
            5 => Self::Empty,
            6 => Self::Water,
            _ => Self::Facility,
        }
    }
}

/// The healthy people, whom a campaign can vaccinate. It never asks about another state.
pub struct Healthy<'a> {
    pub size: Size,
    pub cells: &'a [State],
    pub count: u64,
}

impl People for Healthy<'_> {
    fn size(&self) -> Size {
        self.size
    }

    fn count(&self, _: StateSet) -> u64 {
        self.count
    }

    #[inline]
    fn is_in(&self, cell: Cell, _: StateSet) -> bool {
        self.cells[self.size.index(cell)] == State::Healthy
    }

    fn list(&self, _: StateSet, cells: &mut Vec<Cell>) {
        let healthy = (0..).zip(self.cells).filter(|(_, state)| **state == State::Healthy);
        cells.extend(healthy.map(|(number, _)| self.size.cell(number)));
    }

    fn can_enter(&self, _: StateSet) -> bool {
        false
    }
}
