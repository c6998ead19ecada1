//! The random stream of `town`: which draw is used for what. Any change here is a new stream version.

use crate::{Seed, Site};

/// What a draw is for. The numbers are part of the stream.
#[derive(Clone, Copy)]
pub enum Purpose {
    Terrain = 0,
    InitialState = 1,
    /// A case's outcome, its number of hits, and where each hit lands.
    Case = 2,
    Breakthrough = 3,
    Gather = 4,
    Infect = 5,
    Vaccinate = 6,
}

impl Purpose {
    pub fn site(self, seed: Seed, step: u64) -> Site {
        seed.site(self as u16, step)
    }
}

/// For purposes where every cell draws, a Philox block serves this many consecutive cells, with one word each.
pub const CELLS_PER_BLOCK: usize = 4;

/// Positions of the words in a case's [`Purpose::Case`] blocks, counted through consecutive blocks.
pub mod case_word {
    pub const OUTCOME: usize = 0;
    pub const HIT_COUNT: usize = 1;
    /// This word and each later one give the target of one hit.
    pub const FIRST_HIT: usize = 2;
}
