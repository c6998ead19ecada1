//! The health, defence and timers of the people in one band, as a structure of arrays.
//!
//! Unless the grid is sparse, only people who have ever been ill or vaccinated have an entry. The others are
//! susceptible and in full health, and their defence is not drawn yet. The daily passes have no branches, so that the
//! compiler vectorises them.

use super::super::{
    outputs::StateCounts,
    rules::{FULL, Rules, State},
    stream::Delays,
    strip_layout::Column,
};
use crate::vector::Simd;

/// Declares [`Person`] and [`PersonTable`] from one list of fields, so that all columns keep the same length.
macro_rules! columns {
    ($($(#[$doc:meta])* $field:ident: $kind:ty,)+) => {
        #[derive(Clone, Copy, Default)]
        pub struct Person {
            $($(#[$doc])* pub $field: $kind,)+
        }

        /// Entries are in no particular order.
        #[derive(Clone, Default)]
        pub struct PersonTable {
            $(pub $field: Vec<$kind>,)+
        }

        impl PersonTable {
            pub fn push(&mut self, person: Person) {
                $(self.$field.push(person.$field);)+
            }

            pub fn swap_remove(&mut self, index: usize) -> Person {
                Person { $($field: self.$field.swap_remove(index),)+ }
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
    /// 0 for people who have died and are about to be removed.
    health: u32,
    defense: u32,
    /// Whether `defense` is drawn yet. Only on a sparse grid do people have an entry before that.
    has_defense: bool,
    /// Days since the person was last infected or became immune, up to [`MAX_ELAPSED`].
    elapsed: u32,
    incubation: u32,
    damage_delay: u32,
    state: State,
    previous_state: State,
}

/// Longer than any duration that a parameter allows, and below `u32::MAX`, which stands for permanent immunity.
const MAX_ELAPSED: u32 = u32::MAX - 1;

/// Narrow sums fit more people in a vector. A count of this many people fits in a byte.
const BYTE_SUM_LEN: usize = 128;

/// Multiplies two values in millionths, each at most [`FULL`], and rounds down, using only 32-bit arithmetic.
#[inline(always)]
fn share_of(amount: u32, share: u32) -> u32 {
    (amount * (share / 1000) + amount * (share % 1000) / 1000) / 1000
}

/// What a day of illness costs someone with this defence.
#[inline(always)]
fn loss(defense: u32, damage: u32) -> u32 {
    (FULL - defense) * (damage / FULL) + share_of(FULL - defense, damage % FULL)
}

impl PersonTable {
    pub fn position(&self, index: usize) -> (u32, Column) {
        (self.row[index], self.column[index])
    }

    pub fn is_in(&self, wanted: State) -> impl ExactSizeIterator<Item = bool> {
        self.state.iter().map(move |&state| state == wanted)
    }

    pub fn count(&self, simd: impl Simd, state: State) -> usize {
        let in_chunk = |states: &[State]| states.iter().map(|&each| u8::from(each == state)).sum::<u8>();
        vectorized!(simd, self.state.chunks(BYTE_SUM_LEN).map(|states| usize::from(in_chunk(states))).sum())
    }

    pub fn changed_state(&self) -> impl ExactSizeIterator<Item = bool> {
        self.state.iter().zip(&self.previous_state).map(|(state, previous_state)| state != previous_state)
    }

    /// Valid before [`Self::heal`] has advanced the timers.
    pub fn illness_ends_today(&self, rules: &Rules) -> impl ExactSizeIterator<Item = bool> {
        let last_day = rules.illness_steps - 1;
        self.state.iter().zip(&self.elapsed).map(move |(state, &elapsed)| state.is_ill() & (elapsed == last_day))
    }

    pub fn takes_damage(&self) -> impl ExactSizeIterator<Item = bool> {
        let timers = self.elapsed.iter().zip(&self.damage_delay);
        self.state.iter().zip(timers).map(|(state, (elapsed, delay))| state.is_ill() & (elapsed >= delay))
    }

    pub fn infect(&mut self, index: usize, delays: Delays) {
        (self.state[index], self.elapsed[index]) = (State::Incubating, 0);
        (self.incubation[index], self.damage_delay[index]) = (delays.incubation, delays.damage_delay);
    }

    pub fn vaccinate(&mut self, index: usize, rules: &Rules) {
        (self.state[index], self.elapsed[index]) = (rules.protected_state(), 0);
    }

    /// Advances the timers by a day, ends the stages that are over, and restores health.
    pub fn heal(&mut self, simd: impl Simd, rules: &Rules) {
        self.previous_state.copy_from_slice(&self.state);
        vectorized!(simd, {
            advance_timers(&mut self.state, &mut self.elapsed, &mut self.defense, &self.incubation, rules);
            regain_health(&mut self.health, &self.state, rules);
        });
    }

    /// Subtracts the day's loss from ill people who are past their damage delay. The entries in `crits` take a critical
    /// loss: their health is computed first, into `after_crits`, and overwrites the result of the pass over everyone.
    pub fn damage(&mut self, simd: impl Simd, crits: &[u32], rules: &Rules, after_crits: &mut Vec<u32>) {
        after_crits.clear();
        after_crits.extend(crits.iter().map(|&index| {
            let loss = loss(self.defense[index as usize], rules.damage);
            self.health[index as usize].saturating_sub(rules.critical_loss(loss))
        }));
        let (mut health, damage) = (std::mem::take(&mut self.health), rules.damage);
        vectorized!(simd, {
            for ((health, &defense), damaged) in health.iter_mut().zip(&self.defense).zip(self.takes_damage()) {
                // Without the `min` this becomes a masked store, which is slow on some processors.
                *health = health.saturating_sub(loss(defense, damage) * u32::from(damaged)).min(FULL);
            }
        });
        crits.iter().zip(after_crits).for_each(|(&index, remaining)| health[index as usize] = *remaining);
        self.health = health;
    }

    pub fn count_states(&self, simd: impl Simd) -> StateCounts {
        vectorized!(simd, {
            let mut counts = StateCounts::default();
            for (states, previous_states) in
                self.state.chunks(BYTE_SUM_LEN).zip(self.previous_state.chunks(BYTE_SUM_LEN))
            {
                let (mut by_state, mut changed) = ([0u8; 4], 0u8);
                for (&state, &previous_state) in states.iter().zip(previous_states) {
                    by_state.iter_mut().zip(State::ALL).for_each(|(count, each)| *count += u8::from(state == each));
                    changed += u8::from(state != previous_state);
                }
                counts = counts + StateCounts { by_state: by_state.map(u64::from), changed: changed.into(), health: 0 };
            }
            for healths in self.health.chunks(4096) {
                counts.health += u64::from(healths.iter().sum::<u32>());
            }
            counts
        })
    }
}

#[inline(always)]
fn advance_timers(states: &mut [State], timers: &mut [u32], defenses: &mut [u32], incubations: &[u32], rules: &Rules) {
    let Rules { illness_steps, defense_per_illness, .. } = *rules;
    let (protected, immune_steps) = (rules.protected_state(), rules.immune_steps.unwrap_or(u32::MAX));
    for (((state, elapsed), defense), &incubation) in states.iter_mut().zip(timers).zip(defenses).zip(incubations) {
        let (was, days) = (*state, (*elapsed + 1).min(MAX_ELAPSED));
        let recovers = was.is_ill() & (days == illness_steps);
        let mut now = was;
        now = if (was == State::Incubating) & (days == incubation) { State::Contagious } else { now };
        now = if (was == State::Immune) & (days == immune_steps) { State::Susceptible } else { now };
        *state = if recovers { protected } else { now };
        *elapsed = if recovers { 0 } else { days };
        *defense = (*defense + if recovers { defense_per_illness } else { 0 }).min(FULL);
    }
}

#[inline(always)]
fn regain_health(healths: &mut [u32], states: &[State], rules: &Rules) {
    let Rules { heal_sick, heal_healthy, .. } = *rules;
    for (health, state) in healths.iter_mut().zip(states) {
        let if_ill = share_of(*health, heal_sick);
        *health = (*health + if state.is_ill() { if_ill } else { heal_healthy }).min(FULL);
    }
}
