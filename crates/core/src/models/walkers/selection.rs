//! Random selection of hits, crits, deaths, first cases and vaccinations. Each candidate draws a random priority, and
//! the lowest priorities are selected, so the order in which candidates are visited does not matter.

use rand::Rng;

use super::stream::{Day, Purpose};
use crate::random::Chance;

/// A uniform draw in the high half, and the candidate's cell in the low half to break ties.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub struct Priority(u64);

impl Priority {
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

    /// The highest priority that is selected when each has probability `p`, or `None` if none can be.
    pub fn cutoff(p: f64) -> Option<Self> {
        let last_draw = Chance::new(p).threshold().map_or(Some(u32::MAX), |threshold| threshold.checked_sub(1));
        last_draw.map(|draw| Self::new(draw, u32::MAX))
    }
}

#[derive(Clone, Copy)]
pub enum Selection {
    /// Selects each candidate independently, with this probability.
    Bernoulli(f64),
    /// Selects this many candidates, or all of them if there are fewer.
    WithoutReplacement(u64),
}

/// Implements `pool`: selects an exact share of all candidates on the grid, and carries the fraction to the next day.
#[derive(Clone, Copy, Default)]
pub struct Pool {
    /// In units of 2^-64. `None` if `pool` is false.
    carry: Option<u64>,
}

impl Pool {
    /// Draws the first carry of the pool whose priorities are drawn for `purpose`.
    pub fn new(pooled: bool, day: Day, purpose: Purpose) -> Self {
        Self { carry: pooled.then(|| day.site(Purpose::Carry).sequence(purpose as u32).next_u64()) }
    }

    /// How to select a share `p` of today's candidates.
    pub fn selection(&mut self, p: f64, candidates: usize) -> Selection {
        let Some(carry) = &mut self.carry else { return Selection::Bernoulli(p) };
        let due = (p * (1u128 << 64) as f64) as u128 * candidates as u128 + u128::from(*carry);
        *carry = due as u64;
        Selection::WithoutReplacement((due >> 64) as u64)
    }
}
