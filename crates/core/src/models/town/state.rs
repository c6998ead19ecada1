//! The states of a cell.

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
        use State::*;
        [Healthy, Vaccinated, Recovered, Infected, Dead, Empty, Water, Facility][usize::from(look)]
    }
}
