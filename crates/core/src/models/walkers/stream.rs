//! The random stream of `walkers`: which draw is used for what. Any change here is a new stream version.
//!
//! A person's draws are addressed by the cell where they stand at that moment. People therefore need no identifier, and
//! a back end may store them in any order. `docs/reference/walkers.md` has the full layout.

use std::{cmp::Ordering, hint::select_unpredictable};

use super::{
    rules::{Normal, Rules, State, millionths},
    strip_layout::{Column, StripLayout},
};
use crate::{Seed, Site};

/// What a draw is for. The numbers are part of the stream.
#[derive(Clone, Copy)]
pub enum Purpose {
    Placement = 0,
    Defense = 1,
    Carry = 2,
    /// Selects the first cases, and those that an intervention infects.
    Infect = 3,
    Delays = 4,
    Fatal = 5,
    Move = 6,
    Contact = 7,
    Crit = 8,
    Vaccinate = 9,
    /// Orders movers with the same priority.
    Tie = 10,
    /// Adjusts the initial placement to exactly `people`.
    PlacementCorrection = 11,
    /// Draws pending delays again when a run gets another seed.
    DelaysAgain = 12,
}

/// One day of one run.
#[derive(Clone, Copy, Default)]
pub struct Day {
    pub seed: Seed,
    pub number: u64,
}

/// The days from infection to being contagious, and to the first damage.
#[derive(Clone, Copy, Default)]
pub struct Delays {
    pub incubation: u32,
    pub damage_delay: u32,
}

/// The bits of a move priority. Equal priorities are ordered by [`Day::tiebreak`].
pub const PRIORITY_BITS: usize = 11;
/// The first Philox blocks of a place hold the priority and one coin flip. Later blocks choose the destination.
pub const PRIORITY_BLOCKS: u32 = 3;

/// One person's draws for a day's move. They are bit-sliced: the cells of one word of the [`StripLayout`] share their
/// Philox blocks, and each cell takes its own bit of every random word.
#[derive(Clone, Copy)]
pub struct MoveDraws {
    site: Site,
    place: u32,
    bit: u32,
}

impl MoveDraws {
    /// People move in ascending order of priority.
    pub fn priority(self) -> u32 {
        self.leading_bits() % (1 << PRIORITY_BITS)
    }

    /// Compares two priorities from the top, and draws only as many blocks as that takes.
    pub fn compare_priority(self, other: Self) -> Ordering {
        let digit = |draws: Self, block: u32| (draws.nibble(block) << (4 * block)) % (1 << PRIORITY_BITS);
        let mut orders = (0..PRIORITY_BLOCKS).rev().map(|block| digit(self, block).cmp(&digit(other, block)));
        orders.find(|order| order.is_ne()).unwrap_or(Ordering::Equal)
    }

    /// Chooses one of `free` cells exactly uniformly, by rejection sampling from 4-bit numbers.
    pub fn choose(self, free: usize) -> usize {
        let mut draws = (PRIORITY_BLOCKS..).map(|block| self.nibble(block));
        let mut first = |accept: fn(&u32) -> bool| draws.find(accept).unwrap_or_default();
        let of_three = |draw: u32| if draw % 4 < 3 { draw % 4 } else { draw / 4 };
        let of_five = |draw: u32| if draw < 12 { draw % 4 } else { 4 };
        let coin = || self.leading_bits() >> PRIORITY_BITS;
        let choice = match free {
            0 => 0,
            3 => of_three(first(|&draw| draw < 15)),
            5 => of_five(first(|&draw| draw < 15)),
            6 => of_three(first(|&draw| draw < 15)) * 2 + coin(),
            7 => first(|draw| draw % 8 < 7) % 8,
            _ => first(|_| true) % free as u32,
        };
        choice as usize
    }

    fn leading_bits(self) -> u32 {
        (0..PRIORITY_BLOCKS).map(|block| self.nibble(block) << (4 * block)).sum()
    }

    /// This cell's four bits of a block, with the bit from word 0 lowest.
    fn nibble(self, block: u32) -> u32 {
        self.site.block(self.place, block).iter().rfold(0, |number, word| number << 1 | word >> self.bit & 1)
    }
}

impl Day {
    #[inline]
    pub fn site(self, purpose: Purpose) -> Site {
        self.seed.site(purpose as u16, self.number)
    }

    pub fn move_draws(self, cell: u32, layout: StripLayout) -> MoveDraws {
        let (row, column) = layout.locate(cell);
        self.move_draws_at(row, column, layout)
    }

    #[inline]
    pub fn move_draws_at(self, row: u32, column: Column, layout: StripLayout) -> MoveDraws {
        MoveDraws { site: self.site(Purpose::Move), place: layout.word_index(row, column), bit: column.bit() }
    }

    /// The sort key for movers with equal priorities.
    pub fn tiebreak(self, cell: u32) -> (u32, u32) {
        (self.site(Purpose::Tie).block(cell, 0)[0], cell)
    }

    /// Draws those `delays` of an ill person again that are not over, given the days that have `elapsed`.
    pub fn redraw_delays(self, rules: &Rules, cell: u32, state: State, elapsed: u32, delays: Delays) -> Delays {
        let mut draws = self.site(Purpose::DelaysAgain).sequence(cell);
        let mut redraw = |normal: Normal, floor: f64, is_pending: bool, old: u32| {
            let days = normal.quantile_above(floor, draws.uniform()).map(|days| days.round_ties_even() as u32);
            if is_pending { days.unwrap_or(0).max(elapsed + 1) } else { old }
        };
        // An incubation lasts at least a day, so on the day of infection nothing is known about it.
        let floor = f64::from(elapsed) + 0.5;
        let incubation_floor = if elapsed == 0 { f64::NEG_INFINITY } else { floor };
        Delays {
            incubation: redraw(rules.incubation, incubation_floor, state == State::Incubating, delays.incubation),
            damage_delay: redraw(rules.damage_delay, floor, delays.damage_delay > elapsed, delays.damage_delay),
        }
    }

    /// Draws a uniform point in the unit disc, by rejection sampling from the square.
    pub fn polar_point(self, purpose: Purpose, cell: u32) -> PolarPoint {
        let mut block = 0;
        loop {
            if let Some(point) = PolarPoint::from_block(self.site(purpose).block(cell, block)) {
                return point;
            }
            block += 1;
        }
    }
}

/// A point from which Marsaglia's polar method makes two independent standard normals.
#[derive(Clone, Copy)]
pub struct PolarPoint([f64; 2]);

impl PolarPoint {
    /// The first of a block's two points that is in the unit disc.
    #[inline(always)]
    pub fn from_block([a, b, c, d]: [u32; 4]) -> Option<Self> {
        let (x, y) = select_unpredictable(Self::new(a, b).squared_norm() < 1.0, (a, b), (c, d));
        Some(Self::new(x, y)).filter(|point| point.squared_norm() < 1.0)
    }

    #[inline(always)]
    pub fn defense(self, rules: &Rules) -> u32 {
        let [z, _] = self.normals();
        millionths(rules.defense.at(z).clamp(0.0, 1.0)) as u32
    }

    #[inline(always)]
    pub fn delays(self, rules: &Rules) -> Delays {
        let [first, second] = self.normals();
        // The cast saturates: at 0, and at more days than any illness lasts.
        let whole = |days: f64| days.round_ties_even() as u32;
        Delays {
            incubation: whole(rules.incubation.at(first)).max(1),
            damage_delay: whole(rules.damage_delay.at(second)),
        }
    }

    #[inline(always)]
    fn new(x: u32, y: u32) -> Self {
        Self([x, y].map(|word| (f64::from(word as i32) + 0.5) / f64::from(1u32 << 31)))
    }

    #[inline(always)]
    fn squared_norm(self) -> f64 {
        let [x, y] = self.0;
        x * x + y * y
    }

    #[inline(always)]
    fn normals(self) -> [f64; 2] {
        let scale = (-2.0 * libm::log(self.squared_norm()) / self.squared_norm()).sqrt();
        self.0.map(|coordinate| coordinate * scale)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// For every number of free cells, each choice is equally likely in each quartile of the priorities.
    #[test]
    fn choices_are_uniform_and_independent_of_priorities() {
        let (day, layout, cells) = (Day { seed: Seed(1), number: 1 }, StripLayout::new(100), 100_000);
        for free in 1..=8 {
            let mut times = vec![[0.0; 4]; free];
            for draws in (0..cells).map(|cell| day.move_draws(cell, layout)) {
                times[draws.choose(free)][draws.priority() as usize >> (PRIORITY_BITS - 2)] += 1.0;
            }
            let expected = f64::from(cells) / (4 * free) as f64;
            let is_near = |times: &f64| (times - expected).abs() < 4.0 * expected.sqrt();
            assert!(times.as_flattened().iter().all(is_near), "{times:?}");
        }
    }
}
