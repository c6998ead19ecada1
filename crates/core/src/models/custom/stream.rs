//! `custom`'s random stream: which draw decides what. Any change here changes results, and needs a new stream version.

use crate::{Seed, Site};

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
            Self::Move(index) => (7, index),
        };
        seed.site((kind * Self::INDICES_PER_KIND + index) as u16, step)
    }
}
