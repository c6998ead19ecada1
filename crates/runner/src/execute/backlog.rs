//! The batches that wait to be run, as a multilevel feedback queue.
//!
//! Every point starts at level 0. When one of its runs uses up the level's time slice and looks far from its end, it
//! gives way, and the point moves to a level with a longer slice. Lower levels are served first, so runs that never die
//! out cannot keep quick ones from being made. None of this changes a result.

use std::{
    collections::{HashMap, VecDeque},
    time::Duration,
};

use crate::plan::Batch;

/// The time slice of level 0. Each further level has four times as much.
pub const FIRST_SLICE: Duration = Duration::from_millis(250);
/// Runs stop giving way once this much work for each worker is paused or was discarded. It bounds what a kill can cost.
const SET_ASIDE_PER_WORKER: Duration = Duration::from_secs(20);

/// A run that gave way.
pub struct Paused<S> {
    pub simulation: S,
    /// How long it has been worked on.
    pub elapsed: Duration,
}

pub struct Entry<S> {
    pub batch: Batch,
    /// If there is one, it is the batch's only run.
    pub paused: Option<Box<Paused<S>>>,
}

pub struct Backlog<S> {
    pub stride: u32,
    levels: Vec<VecDeque<Entry<S>>>,
    /// The points that are above level 0.
    slow_points: HashMap<u32, usize>,
    runs: u64,
    paused: usize,
    set_aside: Duration,
}

fn slice(level: usize) -> Duration {
    FIRST_SLICE.saturating_mul(4u32.saturating_pow(level as u32))
}

impl<S> Backlog<S> {
    pub fn new(batches: Vec<Batch>, stride: u32) -> Self {
        let runs = batches.iter().map(|batch| u64::from(batch.len(stride))).sum();
        let levels = vec![batches.into_iter().map(|batch| Entry { batch, paused: None }).collect()];
        Self { stride, levels, slow_points: HashMap::new(), runs, paused: 0, set_aside: Duration::ZERO }
    }

    pub fn runs(&self) -> u64 {
        self.runs
    }

    pub fn paused_runs(&self) -> usize {
        self.paused
    }

    pub fn batches(&self) -> impl Iterator<Item = Batch> {
        self.levels.iter().flatten().map(|entry| entry.batch)
    }

    pub fn len(&self) -> usize {
        self.levels.iter().map(VecDeque::len).sum()
    }

    pub fn level_of(&self, point: u32) -> usize {
        self.slow_points.get(&point).copied().unwrap_or(0)
    }

    pub fn push_back(&mut self, batch: Batch) {
        self.push(Entry { batch, paused: None }, VecDeque::push_back);
    }

    pub fn push_front(&mut self, batch: Batch) {
        self.push(Entry { batch, paused: None }, VecDeque::push_front);
    }

    fn push(&mut self, entry: Entry<S>, put: fn(&mut VecDeque<Entry<S>>, Entry<S>)) {
        if !entry.batch.is_empty() {
            let level = self.level_of(entry.batch.point);
            self.runs += u64::from(entry.batch.len(self.stride));
            put(&mut self.levels[level], entry);
        }
    }

    /// The level of the next batch. Batches whose point has turned out slow since they were added move up first.
    pub fn next_level(&mut self) -> Option<usize> {
        loop {
            let (level, front) = self.levels.iter().enumerate().find_map(|(level, all)| Some((level, all.front()?)))?;
            let own = self.level_of(front.batch.point);
            if own == level {
                return Some(level);
            }
            let entry = self.levels[level].pop_front()?;
            self.levels[own].push_back(entry);
        }
    }

    pub fn pop(&mut self) -> Option<Entry<S>> {
        let level = self.next_level()?;
        let entry = self.levels[level].pop_front()?;
        self.runs -= u64::from(entry.batch.len(self.stride));
        if let Some(paused) = &entry.paused {
            (self.paused, self.set_aside) = (self.paused - 1, self.set_aside - paused.elapsed);
        }
        Some(entry)
    }

    /// Whether the limit on work that is set aside has room for a run that took `elapsed`.
    pub fn can_set_aside(&self, elapsed: Duration, workers: usize) -> bool {
        self.set_aside + elapsed <= SET_ASIDE_PER_WORKER * workers as u32
    }

    /// Whether a run of this point has used up its time slice, while a batch waits that is not known to be slower.
    pub fn is_overdue(&mut self, point: u32, elapsed: Duration) -> bool {
        let level = self.level_of(point);
        elapsed >= slice(level) && self.next_level().is_some_and(|waiting| waiting <= level)
    }

    /// Notes that a run of this point gave way after `elapsed`.
    pub fn note_slow(&mut self, point: u32, elapsed: Duration) {
        let mut level = self.level_of(point);
        while slice(level) <= elapsed {
            level += 1;
        }
        self.levels.resize_with(self.levels.len().max(level + 1), VecDeque::new);
        self.slow_points.insert(point, level);
        self.set_aside += elapsed;
    }

    /// Takes back a single run that gave way. Without its simulation, it will start again.
    pub fn defer(&mut self, batch: Batch, elapsed: Duration, simulation: Option<S>) {
        self.note_slow(batch.point, elapsed);
        self.paused += usize::from(simulation.is_some());
        let paused = simulation.map(|simulation| Box::new(Paused { simulation, elapsed }));
        self.push(Entry { batch, paused }, VecDeque::push_back);
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_slow_point_waits_until_the_others_are_done_and_keeps_its_simulation() {
        let batch = |point, start, end| Batch { point, start, end };
        let mut backlog = Backlog::new(vec![batch(0, 1, 9), batch(1, 0, 9)], 1);
        assert!(!backlog.is_overdue(0, FIRST_SLICE / 2) && backlog.is_overdue(0, FIRST_SLICE));
        backlog.defer(batch(0, 0, 1), FIRST_SLICE, Some("state"));
        assert!(!backlog.is_overdue(0, FIRST_SLICE * 3) && backlog.is_overdue(0, FIRST_SLICE * 4));

        assert_eq!(backlog.pop().unwrap().batch, batch(1, 0, 9));
        assert!(!backlog.is_overdue(1, FIRST_SLICE), "all that waits is known to be slow");
        assert!(!backlog.can_set_aside(SET_ASIDE_PER_WORKER, 1));
        assert_eq!(backlog.pop().unwrap().paused.unwrap().simulation, "state");
        assert!(backlog.can_set_aside(SET_ASIDE_PER_WORKER, 1));
        assert_eq!((backlog.pop().unwrap().batch, backlog.runs()), (batch(0, 1, 9), 0));
    }
}
