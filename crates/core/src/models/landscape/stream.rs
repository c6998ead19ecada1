//! `landscape`'s random stream: which draws decide what. Any change here changes results, and needs a new stream version.
//!
//! Each purpose has a sequence of draws for each step and tile. So the order of the work within a tile is part of the
//! stream too, as are the constants that choose between methods.

use crate::{Seed, random::Draws};

#[derive(Clone, Copy)]
pub enum Purpose {
    /// The hosts that a state takes at step 0.
    Start(usize),
    /// A rule's contacts.
    Scatter(usize),
    /// A rule's draws for the whole grid: dispersion in a gather, or hits at random hosts.
    Spread(usize),
    /// The hosts for which a rule fires.
    Fire(usize),
    /// The waits of the hosts that rules have moved, or the ends of waits.
    Waits,
    WaitsAgain,
    Infect,
    Move,
    /// A change from outside, between two steps.
    Change,
}

impl Purpose {
    const INDICES_PER_KIND: usize = 1 << 12;

    pub fn draws(self, seed: Seed, step: u64, stream: u32) -> Draws {
        Draws::new(seed.site(self.number(), step), stream)
    }

    pub fn number(self) -> u16 {
        let (kind, index) = match self {
            Self::Start(state) => (0, state),
            Self::Scatter(rule) => (1, rule),
            Self::Spread(rule) => (2, rule),
            Self::Fire(rule) => (3, rule),
            Self::Waits => (4, 0),
            Self::WaitsAgain => (4, 1),
            Self::Infect => (4, 2),
            Self::Move => (4, 3),
            Self::Change => (4, 4),
        };
        (kind * Self::INDICES_PER_KIND + index) as u16
    }
}
