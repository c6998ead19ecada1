//! The steps that a [roster](super::roster) records for each host: when it entered its state, and when its waits end.
//!
//! With short waits, a stamp is the lowest byte of the step, and shares a word with the host's cell. Otherwise it has a
//! word of its own, since steps and waits together stay below 2^31.

use crate::{
    models::landscape::rules::{Stage, Timing},
    vector::{Simd, Words},
};

/// Waits up to this many steps are short.
pub const LONGEST_SHORT_WAIT: u32 = 127;
/// Stamps of one byte are brought forward this often, before they can wrap around.
pub const RENEWAL_STEPS: u32 = 64;

/// The place of one stamp in a roster's row.
#[derive(Clone, Copy)]
pub struct Stamp {
    pub column: usize,
    shift: u32,
    mask: u32,
    /// How far the stamp can lie in the future, if it is a byte.
    lead: u32,
}

/// The stamps of one state.
#[derive(Clone, Copy)]
pub struct Stamps {
    pub are_bytes: bool,
    /// The words of a row.
    pub columns: usize,
}

impl Stamps {
    pub fn new(stage: &Stage) -> Self {
        let are_bytes = stage.random_waits.len() <= 1
            && stage.longest_fixed_wait <= LONGEST_SHORT_WAIT
            && stage.random_waits.iter().all(|wait| wait.is_at_most(LONGEST_SHORT_WAIT));
        Self { are_bytes, columns: if are_bytes { 1 } else { 2 + stage.random_waits.len() } }
    }

    #[inline(always)]
    pub fn entered(self) -> Stamp {
        match self.are_bytes {
            true => Stamp { column: 0, shift: 16, mask: 0xFF, lead: 0 },
            false => Stamp::word(1),
        }
    }

    /// The end of one of the state's random waits.
    #[inline(always)]
    pub fn due(self, wait: usize) -> Stamp {
        match self.are_bytes {
            true => Stamp { column: 0, shift: 24, mask: 0xFF, lead: LONGEST_SHORT_WAIT },
            false => Stamp::word(2 + wait),
        }
    }

    /// The stamp that decides whether a host may try a rule, and the steps that must have passed since.
    pub fn of(self, timing: Timing) -> Option<(Stamp, u32)> {
        match timing {
            Timing::Always => None,
            Timing::After(steps) => Some((self.entered(), steps)),
            Timing::AfterRandom(wait) => Some((self.due(wait), 0)),
        }
    }
}

impl Stamp {
    fn word(column: usize) -> Self {
        Self { column, shift: 0, mask: u32::MAX, lead: 0 }
    }

    #[inline(always)]
    pub fn set(self, word: &mut u32, step: u32) {
        *word = *word & !(self.mask << self.shift) | step << self.shift & self.mask << self.shift;
    }

    /// The steps from the stamp in this word to `step`. It is negative for a stamp in the future.
    #[inline(always)]
    pub fn age(self, word: u32, step: u32) -> i32 {
        ((step + self.lead).wrapping_sub(word >> self.shift) & self.mask) as i32 - self.lead as i32
    }

    /// A bit for each word whose [age](Self::age) is at least `least`.
    #[inline(always)]
    pub fn have_reached_age<S: Simd>(self, simd: S, words: S::Words, step: u32, least: u32) -> u32 {
        let age_with_lead = (!words.shr(self.shift)).add(simd.splat(step + self.lead + 1)) & simd.splat(self.mask);
        (!age_with_lead.add(simd.splat((least + self.lead).wrapping_neg()))).shr(31).nonzero()
    }

    /// Brings old stamps forward, so that they are at most `most` steps old.
    pub fn renew(self, words: &mut [u32], step: u32, most: u32) {
        for word in words {
            self.set(word, step.wrapping_sub(self.age(*word, step).min(most as i32) as u32));
        }
    }
}
