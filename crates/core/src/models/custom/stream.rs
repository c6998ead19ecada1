//! `custom`'s random stream: which draw decides what. Any change here changes results, and needs a new stream version.

use super::Definition;
use crate::{Cell, Seed, Site, Size, lattice::stream};

/// What a draw is for, with the index of its state, rule or move. `docs/reference/custom.md` describes each.
#[derive(Clone, Copy)]
pub enum Purpose {
    Share(usize),
    Occupied,
    Count(usize),
    Neighbors(usize),
    Background(usize),
    PoissonHits(usize),
    Infect,
    Move(usize),
    /// The index is that of the first rule with the wait.
    Wait(usize),
    WaitAgain(usize),
}

impl Purpose {
    const INDICES_PER_KIND: usize = 1 << 12;

    pub fn site(self, seed: Seed, step: u64) -> Site {
        let (kind, index) = match self {
            Self::Share(state) => (0, state),
            Self::Occupied => (1, 0),
            Self::Count(state) => (2, state),
            Self::Neighbors(rule) => (3, rule),
            Self::Background(rule) => (4, rule),
            Self::PoissonHits(rule) => (5, rule),
            Self::Infect => (6, 0),
            // Up to 32,000 moves take the kinds from 7 to 14.
            Self::Move(index) => (7, index),
            Self::Wait(rule) => (15, rule),
            Self::WaitAgain(rule) => (15, Definition::MOST_RULES + rule),
        };
        seed.site((kind * Self::INDICES_PER_KIND + index) as u16, step)
    }
}

/// The uniform that decides a cell's wait. The cell's word is the place, and the mask of its bit is the block number.
pub fn wait_uniform(site: Site, size: Size, cell: Cell) -> u32 {
    site.block(stream::word_number(size, cell), stream::bit(cell))[0]
}
