//! Chances that depend on a count of neighbours, as bit operations on that count.

use super::stream::DIGITS;
use crate::{random::Chance, vector::MAX_LANES};

/// A function of the count's lowest bit. Its value is where a table of the four has room for its vector.
#[derive(Clone, Copy)]
#[repr(u8)]
pub enum Term {
    Zero = 0,
    One = MAX_LANES as u8,
    Odd = 2 * MAX_LANES as u8,
    Even = 3 * MAX_LANES as u8,
}

/// A chance for each count of neighbours modulo 8, in the form that [`Trials`](super::Trials) reads.
#[derive(Clone)]
pub struct Odds {
    /// What all the chances are, if that takes no draw.
    pub(super) foregone: Option<bool>,
    /// A digit of the threshold is `a ^ k1 & b ^ k2 & (c ^ k1 & d)` in the bits of the count. These are its terms.
    pub(super) terms: [[Term; 4]; DIGITS as usize],
}

impl Odds {
    /// The same chance for every cell.
    pub fn flat(chance: Chance) -> Self {
        let threshold = chance.threshold().unwrap_or(u32::MAX);
        let constant = |digit: usize| if threshold << digit >> (DIGITS - 1) == 0 { Term::Zero } else { Term::One };
        let terms = std::array::from_fn(|digit| [constant(digit), Term::Zero, Term::Zero, Term::Zero]);
        Self { foregone: [Chance::NEVER, Chance::ALWAYS].contains(&chance).then_some(chance == Chance::ALWAYS), terms }
    }

    /// Either all of the chances are certain or none is.
    pub fn by_count(chances: [Chance; 8]) -> Self {
        let all = |chance| chances == [chance; 8];
        let foregone = (all(Chance::NEVER) || all(Chance::ALWAYS)).then(|| all(Chance::ALWAYS));
        // The Möbius transform turns a truth table into the coefficients of its polynomial, for all digits at once.
        let mut polynomial = chances.map(|chance| chance.threshold().unwrap_or(u32::MAX));
        for bit in [1, 2, 4] {
            (0..8).filter(|count| count & bit != 0).for_each(|count| polynomial[count] ^= polynomial[count ^ bit]);
        }
        let coefficient = |index: usize, digit: usize| (polynomial[index] << digit >> (DIGITS - 1)) as usize;
        let term = |digit, at| {
            [Term::Zero, Term::One, Term::Odd, Term::Even][coefficient(at, digit) | coefficient(at + 1, digit) << 1]
        };
        let terms = std::array::from_fn(|digit| [0, 2, 4, 6].map(|at| term(digit, at)));
        Self { foregone, terms }
    }

    pub fn is_never(&self) -> bool {
        self.foregone == Some(false)
    }
}
