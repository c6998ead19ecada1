//! Cohorts: the hosts of one cell that entered a state with waits in the same step.
//!
//! The number of hosts is generic, so that a single run and an [`ensemble`](super::ensemble) share this code. Cohorts
//! are kept sorted, and an empty one draws nothing. The order of one run's draws therefore does not depend on the others.

use super::rules::{Stage, Timing};

/// A number of hosts, or one for each of many runs. The default is none.
pub trait Count: Default {
    fn is_zero(&self) -> bool;

    fn add(&mut self, other: &Self);
}

impl Count for u32 {
    #[inline]
    fn is_zero(&self) -> bool {
        *self == 0
    }

    #[inline]
    fn add(&mut self, other: &Self) {
        *self += other;
    }
}

/// What the hosts of a cohort have in common.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub struct Key {
    /// It is 0 once all the cohort's waits are over, so that such cohorts are joined.
    entered: u32,
    state: u32,
    /// A bit for each of the state's random waits that is over.
    ended_waits: u32,
}

impl Key {
    pub fn new(state: usize, step: u64) -> Self {
        Self { entered: step as u32, state: state as u32, ended_waits: 0 }
    }

    #[inline]
    fn may_try(self, timing: Timing, step: u64) -> bool {
        match timing {
            Timing::Always => true,
            Timing::After(steps) => step as u32 - self.entered >= steps,
            Timing::AfterRandom(wait) => self.ended_waits >> wait & 1 != 0,
        }
    }

    /// Forgets when the hosts entered, if no rule needs that any more.
    #[inline]
    fn simplified(self, stages: &[Stage], step: u64) -> Self {
        let stage = &stages[self.state as usize];
        let is_over = self.ended_waits.count_ones() as usize == stage.random_waits.len()
            && step as u32 - self.entered >= stage.longest_fixed_wait;
        Self { entered: if is_over { 0 } else { self.entered }, ..self }
    }
}

#[derive(Clone, Default)]
pub struct Cohorts<C>(Vec<(Key, C)>);

impl<C: Count> Cohorts<C> {
    pub const BYTES_EACH: u64 = size_of::<(Key, C)>() as u64;

    pub fn iter_mut(&mut self) -> impl Iterator<Item = (Key, &mut C)> {
        self.0.iter_mut().map(|(key, hosts)| (*key, hosts))
    }

    /// The hosts of a state's cohorts that may try a rule with this timing.
    #[inline]
    pub fn ready(&mut self, state: usize, timing: Timing, step: u64) -> impl Iterator<Item = &mut C> {
        let is_ready = move |key: Key| key.state as usize == state && key.may_try(timing, step);
        self.iter_mut().filter_map(move |(key, hosts)| is_ready(key).then_some(hosts))
    }

    /// The hosts of a cohort, which is created if need be.
    #[inline]
    pub fn entry(&mut self, key: Key) -> &mut C {
        let at = self.0.iter().position(|(other, _)| *other >= key).unwrap_or(self.0.len());
        if self.0.get(at).is_none_or(|(other, _)| *other != key) {
            self.0.insert(at, (key, C::default()));
        }
        &mut self.0[at].1
    }

    /// Splits off the hosts whose random waits end in this step. `take` removes each host with some chance.
    #[inline]
    pub fn end_waits(&mut self, stages: &[Stage], step: u64, mut take: impl FnMut(&mut C, f64) -> C) {
        for wait in 0..stages.iter().map(|stage| stage.random_waits.len()).max().unwrap_or(0) {
            self.regroup(|key, hosts| {
                let pending = stages[key.state as usize].random_waits.get(wait);
                let chance = pending
                    .filter(|_| key.ended_waits >> wait & 1 == 0)?
                    .table()
                    .chance_of_ending(step as u32 - key.entered);
                Some((
                    Key { ended_waits: key.ended_waits | 1 << wait, ..key }.simplified(stages, step),
                    take(hosts, chance),
                ))
            });
        }
    }

    /// Joins the cohorts that no rule can tell apart, and drops the empty ones.
    #[inline]
    pub fn tidy(&mut self, stages: &[Stage], step: u64) {
        if stages.iter().any(|stage| stage.longest_fixed_wait > 0) {
            self.regroup(|key, hosts| {
                Some(key.simplified(stages, step)).filter(|&new| new != key).map(|new| (new, std::mem::take(hosts)))
            });
        }
        self.0.retain(|(_, hosts)| !hosts.is_zero());
    }

    /// Visits each cohort in order, and moves the hosts that `split` takes from it to the cohort that it names.
    #[inline]
    fn regroup(&mut self, mut split: impl FnMut(Key, &mut C) -> Option<(Key, C)>) {
        let mut next = 0;
        while let Some((key, hosts)) = self.0.get_mut(next) {
            let (key, moved) = (*key, split(*key, hosts));
            if let Some((new, hosts)) = moved.filter(|(_, hosts)| !hosts.is_zero()) {
                self.entry(new).add(&hosts);
            }
            // A new cohort before this one has shifted it.
            next += if self.0[next].0 == key { 1 } else { 2 };
        }
    }
}
