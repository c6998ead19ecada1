//! What every back end counts, and how that becomes the schema's outputs.

use super::rules::{FULL, State};
use crate::{Tally, Value};

/// The living at the end of a day.
#[derive(Clone, Copy, Default)]
pub struct Census {
    pub by_state: [u64; 4],
    /// Those whose state is not yesterday's.
    pub changed: u64,
    pub health: u64,
}

impl std::ops::Add for Census {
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

/// What happened in a day.
#[derive(Clone, Copy, Default)]
pub struct Events {
    pub contacts: u64,
    pub hits: u64,
    pub infections: u64,
}

impl Events {
    /// Adds infections that came after a day was closed to its counts.
    pub fn amend(self, counts: &mut [u64]) {
        counts[State::Susceptible as usize] -= self.infections;
        counts[State::Incubating as usize] += self.infections;
    }
}

/// The totals of a run.
#[derive(Default)]
pub struct Ledger {
    deaths: u64,
    contacts: u64,
    hits: u64,
}

impl Ledger {
    /// Adds a day to the totals, and reports it. Of `people`, those that the census lacks are dead.
    pub fn close_day(&mut self, people: u64, census: Census, events: Events, tally: &mut Tally) {
        let living: u64 = census.by_state.iter().sum();
        let died_today = people - living - self.deaths;
        self.deaths += died_today;
        self.contacts += events.contacts;
        self.hits += events.hits;

        let mean_health = (living > 0).then(|| census.health as f64 / (living * u64::from(FULL)) as f64);
        tally.counts.clear();
        tally.counts.extend(census.by_state.into_iter().chain([self.deaths]));
        tally.new_infections = events.infections;
        tally.changed = census.changed + died_today;
        tally.can_reignite = false;
        tally.outputs.clear();
        tally.outputs.extend([events.contacts.into(), events.hits.into(), mean_health.into()]);
    }

    pub fn run_outputs(&self) -> [Value; 3] {
        [self.deaths, self.contacts, self.hits].map(Value::from)
    }
}
