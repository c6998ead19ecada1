//! The thresholds of bit-sliced Bernoulli trials, as Boolean functions of a cell's neighbour count.
//!
//! A trial succeeds if its uniform is below a 32-bit threshold. Cells of one word have different counts, so a table
//! lookup would handle one cell at a time. Instead, each digit of the threshold is computed from the count's bits `k0`,
//! `k1` and `k2` as `a ^ k1 & b ^ k2 & (c ^ k1 & d)` (algebraic normal form), where `a` to `d` are [`Term`]s.

use super::{pending_words::RoundTerms, stream::DIGITS};
use crate::{random::Chance, vector::MAX_LANES};

/// One of the four functions of `k0`. The discriminant is the index of its vector in the sampler's table of terms.
#[derive(Clone, Copy)]
#[repr(u8)]
pub enum Term {
    Zero = 0,
    One = MAX_LANES as u8,
    Odd = 2 * MAX_LANES as u8,
    Even = 3 * MAX_LANES as u8,
}

/// A probability for each neighbour count modulo 8, as [`BernoulliSampler`](super::BernoulliSampler) reads it.
#[derive(Clone)]
pub struct Thresholds {
    /// The outcome of every trial, if all probabilities are 0 or all are 1.
    pub(super) fixed_outcome: Option<bool>,
    /// The terms `a` to `d` of each digit, most significant digit first.
    terms: [[Term; 4]; DIGITS as usize],
}

impl Thresholds {
    /// The same probability for every cell.
    pub fn constant(chance: Chance) -> Self {
        let threshold = chance.threshold().unwrap_or(u32::MAX);
        let term = |digit: usize| if threshold << digit >> (DIGITS - 1) == 0 { Term::Zero } else { Term::One };
        let terms = std::array::from_fn(|digit| [term(digit), Term::Zero, Term::Zero, Term::Zero]);
        Self {
            fixed_outcome: [Chance::NEVER, Chance::ALWAYS].contains(&chance).then_some(chance == Chance::ALWAYS),
            terms,
        }
    }

    /// The probabilities for 1 to 8 neighbours. Either all of them must be 1, or none.
    pub fn by_count(chance: impl Fn(u32) -> Chance) -> Self {
        let chances = [8, 1, 2, 3, 4, 5, 6, 7].map(chance);
        let all = |chance| chances == [chance; 8];
        let fixed_outcome = (all(Chance::NEVER) || all(Chance::ALWAYS)).then(|| all(Chance::ALWAYS));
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
        Self { fixed_outcome, terms }
    }

    #[inline(always)]
    pub(super) fn of_round(&self, round: usize) -> &RoundTerms {
        &self.terms.as_chunks().0[round]
    }

    pub fn is_never(&self) -> bool {
        self.fixed_outcome == Some(false)
    }
}
