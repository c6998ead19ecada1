//! The counts that every back end keeps, and their conversion to the schema's outputs.

use super::rules::{FULL, State};
use crate::{Tally, Value};

/// Sums over the living at the end of a day.
#[derive(Clone, Copy, Default)]
pub struct StateCounts {
    pub by_state: [u64; 4],
    /// People whose state changed today.
    pub changed: u64,
    pub health: u64,
}

impl std::ops::Add for StateCounts {
    type Output = Self;

    #[inline(always)]
    fn add(self, other: Self) -> Self {
        Self {
            by_state: std::array::from_fn(|state| self.by_state[state] + other.by_state[state]),
            changed: self.changed + other.changed,
            health: self.health + other.health,
        }
    }
}

#[derive(Clone, Copy, Default)]
pub struct Events {
    pub contacts: u64,
    pub hits: u64,
    pub infections: u64,
}

#[derive(Clone, Default)]
pub struct Totals {
    /// The events that are not yet reported.
    pub today: Events,
    deaths: u64,
    contacts: u64,
    hits: u64,
}

impl Totals {
    /// Adds today's events to the totals and fills in `tally`. Any of `people` who are missing from `counts` are dead.
    pub fn report_day(&mut self, people: u64, counts: StateCounts, tally: &mut Tally) {
        let events = std::mem::take(&mut self.today);
        let living: u64 = counts.by_state.iter().sum();
        let died_today = people - living - self.deaths;
        self.deaths += died_today;
        self.contacts += events.contacts;
        self.hits += events.hits;

        let mean_health = (living > 0).then(|| counts.health as f64 / (living * u64::from(FULL)) as f64);
        tally.counts.clear();
        tally.counts.extend(counts.by_state.into_iter().chain([self.deaths]));
        tally.new_infections = events.infections;
        tally.changed = counts.changed + died_today;
        tally.can_reignite = false;
        tally.outputs.clear();
        tally.outputs.extend([events.contacts.into(), events.hits.into(), mean_health.into()]);
    }

    /// Applies the infections made since [`Self::report_day`] to the `counts` that it reported.
    pub fn report_late_infections(&mut self, counts: &mut [u64]) {
        let infections = std::mem::take(&mut self.today).infections;
        counts[State::Susceptible as usize] -= infections;
        counts[State::Incubating as usize] += infections;
    }

    pub fn deaths(&self) -> u64 {
        self.deaths
    }

    pub fn run_outputs(&self) -> [Value; 3] {
        [self.deaths, self.contacts, self.hits].map(Value::from)
    }
}
