//! Which random numbers `walkers` uses for what. Any change here is a new stream version.
//!
//! A person's draws are addressed by the number of the cell where they stand at that moment. So people need no
//! identity, and a back end may keep them in any order.

use std::{hint::select_unpredictable, ops::Range};

use super::rules::{Rules, millionths};
use crate::{Seed, Site};

/// What a draw is for. The numbers are part of the stream.
#[derive(Clone, Copy)]
pub enum Purpose {
    Placement = 0,
    Defense = 1,
    Carry = 2,
    /// First cases, and those that are brought in from outside.
    Infect = 3,
    Course = 4,
    Fatal = 5,
    Move = 6,
    Contact = 7,
    Crit = 8,
    Vaccinate = 9,
}

/// One day of one run.
#[derive(Clone, Copy, Default)]
pub struct Day {
    pub seed: Seed,
    pub number: u64,
}

/// The days from catching it to being contagious, and to the first damage.
#[derive(Clone, Copy, Default)]
pub struct Course {
    pub incubation: u32,
    pub damage_delay: u32,
}

/// Someone's part in a day's moves.
pub struct Turn {
    /// People move in the order of these, ties by cell.
    pub priority: u32,
    /// Picks one of the cells that are open to them, as a share of 2^32.
    pub choice: u32,
}

impl Day {
    #[inline]
    pub fn site(self, purpose: Purpose) -> Site {
        self.seed.site(purpose as u16, self.number)
    }

    pub fn turn(self, cell: u32) -> Turn {
        let [priority, choice, ..] = self.site(Purpose::Move).block(cell, 0);
        Turn { priority, choice }
    }

    pub fn defense(self, cell: u32, rules: &Rules) -> u32 {
        let [z, _] = two_normals(self.site(Purpose::Defense), cell);
        millionths(rules.defense.at(z).clamp(0.0, 1.0)) as u32
    }

    #[inline]
    pub fn course(self, cell: u32, rules: &Rules) -> Course {
        let [first, second] = two_normals(self.site(Purpose::Course), cell);
        // The cast saturates: at 0, and at more days than any illness lasts.
        let whole = |days: f64| days.round_ties_even() as u32;
        Course {
            incubation: whole(rules.incubation.at(first)).max(1),
            damage_delay: whole(rules.damage_delay.at(second)),
        }
    }
}

/// Independent standard normals by Marsaglia's polar method, from a cell's first point in the unit disc.
#[inline(always)]
fn two_normals(site: Site, cell: u32) -> [f64; 2] {
    let point = |x: u32, y: u32| {
        let coordinate = |word: u32| (f64::from(word as i32) + 0.5) / f64::from(1u32 << 31);
        let (x, y) = (coordinate(x), coordinate(y));
        (x, y, x * x + y * y)
    };
    let mut block = 0;
    loop {
        let [a, b, c, d] = site.block(cell, block);
        let (x, y) = select_unpredictable(point(a, b).2 < 1.0, (a, b), (c, d));
        if let (x, y, square @ ..1.0) = point(x, y) {
            let scale = (-2.0 * libm::log(square) / square).sqrt();
            return [x * scale, y * scale];
        }
        block += 1;
    }
}

/// The cells where people start, a bit for each.
pub struct Placement(Vec<u64>);

impl Placement {
    /// Floyd's sampling: every set of cells is as likely, and a person costs one draw however full the grid.
    pub fn draw(day: Day, rules: &Rules) -> Self {
        let cells = rules.size.cells();
        let mut taken = vec![0u64; cells.div_ceil(64) as usize];
        let mut draws = day.site(Purpose::Placement).sequence(0);
        for newest in cells - rules.people..cells {
            let drawn = draws.below(newest + 1);
            let cell = if taken[drawn as usize / 64] >> (drawn % 64) & 1 == 0 { drawn } else { newest };
            taken[cell as usize / 64] |= 1 << (cell % 64);
        }
        Self(taken)
    }

    /// Those within a range of cells, in reading order.
    pub fn within(&self, cells: Range<usize>) -> impl Iterator<Item = u32> {
        let of_word = |word: usize| {
            let nonzero = |bits: u64| (bits != 0).then_some(bits);
            std::iter::successors(nonzero(self.0[word]), move |bits| nonzero(bits & (bits - 1)))
                .map(move |bits| 64 * word + bits.trailing_zeros() as usize)
        };
        let words = cells.start / 64..cells.end.div_ceil(64);
        words.flat_map(of_word).filter(move |cell| cells.contains(cell)).map(|cell| cell as u32)
    }
}
