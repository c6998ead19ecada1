//! What is known of those in one band who have ever been ill or vaccinated, a column for each thing.
//!
//! The others need no record: they are susceptible and in full health, and their defence is yet to be drawn.
//!
//! The daily passes take everyone alike and have no branches, so that the compiler turns them into vector code.

use super::super::{
    fold::Column,
    ledger::Census,
    rules::{FULL, Rules, State},
    stream::Course,
};
use crate::vector::Simd;

/// Declares [`Record`] and [`Records`] from one list of fields, so that their columns cannot fall out of step.
macro_rules! columns {
    ($($(#[$doc:meta])* $field:ident: $kind:ty,)+) => {
        #[derive(Clone, Copy)]
        pub struct Record {
            $($(#[$doc])* pub $field: $kind,)+
        }

        /// In no particular order.
        #[derive(Default)]
        pub struct Records {
            $(pub $field: Vec<$kind>,)+
        }

        impl Records {
            pub fn push(&mut self, record: Record) {
                $(self.$field.push(record.$field);)+
            }

            /// Takes someone out, and puts the last record in their place.
            pub fn swap_remove(&mut self, index: usize) -> Record {
                Record { $($field: self.$field.swap_remove(index),)+ }
            }

            pub fn clear(&mut self) {
                $(self.$field.clear();)+
            }
        }
    };
}

columns! {
    /// Counted from the top of the band.
    row: u32,
    column: Column,
    /// 0 for those who have died and are about to be removed.
    health: u32,
    defense: u32,
    /// Days since they last caught it or became immune, up to [`OLDEST`].
    age: u32,
    incubation: u32,
    damage_delay: u32,
    state: State,
    yesterday: State,
}

/// Where ages stop: beyond any duration that can be given, and short of the one that stands for never.
const OLDEST: u32 = u32::MAX - 1;

impl Record {
    /// Its defence is yet to be filled in.
    pub fn new((row, column): (u32, Column)) -> Self {
        let state = State::Susceptible;
        Self { row, column, health: FULL, defense: 0, age: 0, incubation: 0, damage_delay: 0, state, yesterday: state }
    }
}

/// `share` of `amount`, both in millionths and at most [`FULL`], rounded down. Nothing here needs more than 32 bits.
#[inline(always)]
fn share_of(amount: u32, share: u32) -> u32 {
    (amount * (share / 1000) + amount * (share % 1000) / 1000) / 1000
}

/// What a day of illness costs someone with this defence.
#[inline(always)]
fn loss(defense: u32, damage: u32) -> u32 {
    (FULL - defense) * (damage / FULL) + share_of(FULL - defense, damage % FULL)
}

impl Records {
    pub fn place(&self, index: usize) -> (u32, Column) {
        (self.row[index], self.column[index])
    }

    pub fn have_changed(&self) -> impl ExactSizeIterator<Item = bool> {
        self.state.iter().zip(&self.yesterday).map(|(state, yesterday)| state != yesterday)
    }

    /// Before [`Self::heal`], whose illness ends today.
    pub fn are_at_the_end(&self, rules: &Rules) -> impl ExactSizeIterator<Item = bool> {
        let last_age = rules.illness_steps - 1;
        self.state.iter().zip(&self.age).map(move |(state, &age)| state.is_ill() & (age == last_age))
    }

    pub fn are_hurting(&self) -> impl ExactSizeIterator<Item = bool> {
        let ages = self.age.iter().zip(&self.damage_delay);
        self.state.iter().zip(ages).map(|(state, (age, delay))| state.is_ill() & (age >= delay))
    }

    pub fn catch(&mut self, index: usize, course: Course) {
        (self.state[index], self.age[index]) = (State::Incubating, 0);
        (self.incubation[index], self.damage_delay[index]) = (course.incubation, course.damage_delay);
    }

    pub fn protect(&mut self, index: usize, rules: &Rules) {
        (self.state[index], self.age[index]) = (rules.protected(), 0);
    }

    /// Makes everyone a day older, ends the stages that are over, and gives back health.
    pub fn heal(&mut self, simd: impl Simd, rules: &Rules) {
        self.yesterday.copy_from_slice(&self.state);
        simd.vectorize(
            #[inline(always)]
            || {
                grow_older(&mut self.state, &mut self.age, &mut self.defense, &self.incubation, rules);
                regain(&mut self.health, &self.state, rules);
            },
        );
    }

    /// Takes the day's loss from those who are past their delay. For `crits` it is critical: what is left to them is
    /// worked out first, in `after_crits`, and put in place of what the pass over everyone leaves.
    pub fn damage(&mut self, simd: impl Simd, crits: &[u32], rules: &Rules, after_crits: &mut Vec<u32>) {
        after_crits.clear();
        after_crits.extend(crits.iter().map(|&index| {
            let loss = loss(self.defense[index as usize], rules.damage);
            self.health[index as usize].saturating_sub(rules.critical(loss))
        }));
        let (mut health, damage) = (std::mem::take(&mut self.health), rules.damage);
        simd.vectorize(
            #[inline(always)]
            || {
                for ((health, &defense), hurting) in health.iter_mut().zip(&self.defense).zip(self.are_hurting()) {
                    // Without the `min` this becomes a masked store, which is slow on some processors.
                    *health = health.saturating_sub(loss(defense, damage) * u32::from(hurting)).min(FULL);
                }
            },
        );
        crits.iter().zip(after_crits).for_each(|(&index, left)| health[index as usize] = *left);
        self.health = health;
    }

    pub fn census(&self, simd: impl Simd) -> Census {
        simd.vectorize(
            #[inline(always)]
            || {
                let mut census = Census::default();
                // Narrow sums fill a vector with more people. These chunks are too short to overflow them.
                for (states, yesterdays) in self.state.chunks(128).zip(self.yesterday.chunks(128)) {
                    let (mut by_state, mut changed) = ([0u8; 4], 0u8);
                    for (&state, &yesterday) in states.iter().zip(yesterdays) {
                        by_state.iter_mut().zip(State::ALL).for_each(|(count, each)| *count += u8::from(state == each));
                        changed += u8::from(state != yesterday);
                    }
                    census = census + Census { by_state: by_state.map(u64::from), changed: changed.into(), health: 0 };
                }
                for healths in self.health.chunks(4096) {
                    census.health += u64::from(healths.iter().sum::<u32>());
                }
                census
            },
        )
    }
}

#[inline(always)]
fn grow_older(states: &mut [State], ages: &mut [u32], defenses: &mut [u32], incubations: &[u32], rules: &Rules) {
    let Rules { illness_steps, defense_per_illness, .. } = *rules;
    let (protected, immune_steps) = (rules.protected(), rules.immune_steps.unwrap_or(u32::MAX));
    for (((state, age), defense), &incubation) in states.iter_mut().zip(ages).zip(defenses).zip(incubations) {
        let (was, days) = (*state, (*age + 1).min(OLDEST));
        let recovers = was.is_ill() & (days == illness_steps);
        let mut now = was;
        now = if (was == State::Incubating) & (days == incubation) { State::Contagious } else { now };
        now = if (was == State::Immune) & (days == immune_steps) { State::Susceptible } else { now };
        *state = if recovers { protected } else { now };
        *age = if recovers { 0 } else { days };
        *defense = (*defense + if recovers { defense_per_illness } else { 0 }).min(FULL);
    }
}

#[inline(always)]
fn regain(healths: &mut [u32], states: &[State], rules: &Rules) {
    let Rules { heal_sick, heal_healthy, .. } = *rules;
    for (health, state) in healths.iter_mut().zip(states) {
        let if_ill = share_of(*health, heal_sick);
        *health = (*health + if state.is_ill() { if_ill } else { heal_healthy }).min(FULL);
    }
}
