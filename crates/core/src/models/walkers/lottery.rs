//! How hits, crits, deaths and first cases are chosen: each candidate draws a ticket, and the lowest tickets win.

use rand::Rng;

use super::stream::{Day, Purpose};
use crate::random::Chance;

/// A uniform draw, and after it the holder's cell to break ties.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub struct Ticket(u64);

impl Ticket {
    #[inline(always)]
    pub fn new(draw: u32, cell: u32) -> Self {
        Self(u64::from(draw) << 32 | u64::from(cell))
    }

    #[inline(always)]
    pub fn draw(self) -> u32 {
        (self.0 >> 32) as u32
    }

    pub fn cell(self) -> u32 {
        self.0 as u32
    }

    /// The highest ticket that wins when each has the chance `p`, unless none can.
    pub fn last_to_win(p: f64) -> Option<Self> {
        let last_draw = Chance::new(p).threshold().map_or(Some(u32::MAX), |threshold| threshold.checked_sub(1));
        last_draw.map(|draw| Self::new(draw, u32::MAX))
    }
}

/// Which tickets win.
#[derive(Clone, Copy)]
pub enum Winners {
    /// Each by itself, with this chance.
    ByChance(f64),
    /// The lowest so many, or all if there are fewer.
    Lowest(u64),
}

/// A worldwide rate that is met exactly over time, because the fraction that one day leaves goes to the next.
#[derive(Clone, Copy, Default)]
pub struct Pool {
    /// In units of 2^-64. `None` if the rules have no pools.
    carry: Option<u64>,
}

impl Pool {
    /// The pool for the tickets of one purpose, at the start of a run.
    pub fn new(pooled: bool, day: Day, purpose: Purpose) -> Self {
        Self { carry: pooled.then(|| day.site(Purpose::Carry).sequence(purpose as u32).next_u64()) }
    }

    /// Which of today's tickets win, at the rate `p`.
    pub fn winners(&mut self, p: f64, tickets: usize) -> Winners {
        let Some(carry) = &mut self.carry else { return Winners::ByChance(p) };
        let due = (p * (1u128 << 64) as f64) as u128 * tickets as u128 + u128::from(*carry);
        *carry = due as u64;
        Winners::Lowest((due >> 64) as u64)
    }
}
