//! Which random numbers `walkers` uses for what. Any change here is a new stream version.
//!
//! A person's draws are addressed by where they stand at that moment. So people need no identity, and a back end may
//! keep them in any order.

use std::hint::select_unpredictable;

use super::{
    fold::Fold,
    rules::{Rules, millionths},
};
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
    /// Orders movers with the same priority.
    Tie = 10,
    /// Makes the count of the placed exact.
    Correction = 11,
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

/// The binary digits of a priority that are drawn for everyone. Those who share them are ordered by a further draw.
pub const PRIORITY_DIGITS: usize = 11;
/// The blocks of a word that hold those digits and a coin. The later ones are for picking a cell.
pub const PRIORITY_BLOCKS: u32 = 3;

/// Someone's draws for a day's moves. Each word of a block has one binary digit for each cell of a [`Fold`]'s word.
#[derive(Clone, Copy)]
pub struct Turn {
    site: Site,
    place: u32,
    bit: u32,
}

impl Turn {
    /// People move in the order of these, and then of [`Day::tiebreak`].
    pub fn priority(self) -> u32 {
        self.leading_digits() % (1 << PRIORITY_DIGITS)
    }

    /// Which of so many open cells they step to, each with exactly the same chance.
    pub fn pick(self, open: usize) -> usize {
        let mut draws = (PRIORITY_BLOCKS..).map(|block| self.sixteenth(block));
        let mut first = |is_fit: fn(&u32) -> bool| draws.find(is_fit).unwrap_or_default();
        let of_three = |draw: u32| if draw % 4 < 3 { draw % 4 } else { draw / 4 };
        let of_five = |draw: u32| if draw < 12 { draw % 4 } else { 4 };
        let coin = || self.leading_digits() >> PRIORITY_DIGITS;
        let picked = match open {
            0 => 0,
            3 => of_three(first(|&draw| draw < 15)),
            5 => of_five(first(|&draw| draw < 15)),
            6 => of_three(first(|&draw| draw < 15)) * 2 + coin(),
            7 => first(|draw| draw % 8 < 7) % 8,
            _ => first(|_| true) % open as u32,
        };
        picked as usize
    }

    fn leading_digits(self) -> u32 {
        (0..PRIORITY_BLOCKS).map(|block| self.sixteenth(block) << (4 * block)).sum()
    }

    /// The four digits of a block as a number, the first lowest.
    fn sixteenth(self, block: u32) -> u32 {
        self.site.block(self.place, block).iter().rfold(0, |number, word| number << 1 | word >> self.bit & 1)
    }
}

impl Day {
    #[inline]
    pub fn site(self, purpose: Purpose) -> Site {
        self.seed.site(purpose as u16, self.number)
    }

    pub fn turn(self, cell: u32, fold: Fold) -> Turn {
        let (row, column) = fold.locate(cell);
        Turn { site: self.site(Purpose::Move), place: fold.place(row, column), bit: column.bit() }
    }

    /// What orders two movers with the same priority.
    pub fn tiebreak(self, cell: u32) -> (u32, u32) {
        (self.site(Purpose::Tie).block(cell, 0)[0], cell)
    }

    /// A cell's first point in the unit disc.
    #[inline(always)]
    pub fn dart(self, purpose: Purpose, cell: u32) -> Dart {
        let mut block = 0;
        loop {
            let [a, b, c, d] = self.site(purpose).block(cell, block);
            let (x, y) = select_unpredictable(Dart::new(a, b).square() < 1.0, (a, b), (c, d));
            if Dart::new(x, y).square() < 1.0 {
                return Dart::new(x, y);
            }
            block += 1;
        }
    }
}

/// A random point, from which Marsaglia's polar method makes two independent standard normals.
#[derive(Clone, Copy)]
pub struct Dart([f64; 2]);

impl Dart {
    #[inline(always)]
    pub fn defense(self, rules: &Rules) -> u32 {
        let [z, _] = self.normals();
        millionths(rules.defense.at(z).clamp(0.0, 1.0)) as u32
    }

    #[inline(always)]
    pub fn course(self, rules: &Rules) -> Course {
        let [first, second] = self.normals();
        // The cast saturates: at 0, and at more days than any illness lasts.
        let whole = |days: f64| days.round_ties_even() as u32;
        Course {
            incubation: whole(rules.incubation.at(first)).max(1),
            damage_delay: whole(rules.damage_delay.at(second)),
        }
    }

    #[inline(always)]
    fn new(x: u32, y: u32) -> Self {
        Self([x, y].map(|word| (f64::from(word as i32) + 0.5) / f64::from(1u32 << 31)))
    }

    #[inline(always)]
    fn square(self) -> f64 {
        let [x, y] = self.0;
        x * x + y * y
    }

    #[inline(always)]
    fn normals(self) -> [f64; 2] {
        let scale = (-2.0 * libm::log(self.square()) / self.square()).sqrt();
        self.0.map(|coordinate| coordinate * scale)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Whatever the number of open cells, no pick is favoured, and none by those who move early or late.
    #[test]
    fn picks_are_even_and_independent_of_priorities() {
        let (day, fold, cells) = (Day { seed: Seed(1), number: 1 }, Fold::new(100), 100_000);
        for open in 1..=8 {
            let mut times = vec![[0.0; 4]; open];
            for turn in (0..cells).map(|cell| day.turn(cell, fold)) {
                times[turn.pick(open)][turn.priority() as usize >> (PRIORITY_DIGITS - 2)] += 1.0;
            }
            let expected = f64::from(cells) / (4 * open) as f64;
            let is_near = |times: &f64| (times - expected).abs() < 4.0 * expected.sqrt();
            assert!(times.as_flattened().iter().all(is_near), "{times:?}");
        }
    }
}
