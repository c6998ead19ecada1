//! The batches that are waiting to run, as a multilevel feedback queue.
//!
//! A run that looks endless is *preempted* in favour of batches at a lower level, so that runs which never die out
//! cannot hold up quick ones. Preemption never changes a result. The levels are served in this order:
//!
//! - 0: runs that have not been started;
//! - 1: runs that have not been started, at points where another run was preempted;
//! - 2 and up: preempted runs, one level higher each time their running time has grown fourfold.

use std::{
    collections::{HashSet, VecDeque},
    time::Duration,
};

use crate::plan::Batch;

/// No run is preempted before it has run for this long.
pub const MIN_TIME_SLICE: Duration = Duration::from_millis(100);
pub const FIRST_DEFERRED_LEVEL: usize = 2;
/// Preemption stops once this much work per worker is paused or was discarded, which bounds what a kill can lose.
const MAX_DEFERRED_PER_WORKER: Duration = Duration::from_secs(20);

/// A preempted run whose simulation is kept in memory.
pub struct Paused<S> {
    pub simulation: S,
    /// How long it has been worked on.
    pub elapsed: Duration,
}

pub struct Entry<S> {
    pub batch: Batch,
    /// If present, the paused run is the batch's only run.
    pub paused: Option<Box<Paused<S>>>,
}

pub struct Backlog<S> {
    pub stride: u32,
    levels: Vec<VecDeque<Entry<S>>>,
    /// The points at which a run was preempted.
    slow_points: HashSet<u32>,
    runs: u64,
    paused_runs: usize,
    /// The total running time of the runs that are paused or were discarded.
    deferred_time: Duration,
}

/// The level of a run that is preempted after `elapsed`, or `None` if it is too early to preempt.
pub fn level_after(elapsed: Duration) -> Option<usize> {
    (elapsed.as_micros() / MIN_TIME_SLICE.as_micros())
        .checked_ilog(4)
        .map(|fourfolds| FIRST_DEFERRED_LEVEL + fourfolds as usize)
}

impl<S> Backlog<S> {
    pub fn new(batches: Vec<Batch>, stride: u32) -> Self {
        let levels = vec![VecDeque::with_capacity(batches.len()), VecDeque::new()];
        let (slow_points, deferred_time) = (HashSet::new(), Duration::ZERO);
        let mut backlog = Self { stride, levels, slow_points, runs: 0, paused_runs: 0, deferred_time };
        batches.into_iter().for_each(|batch| backlog.push_back(batch));
        backlog
    }

    pub fn runs(&self) -> u64 {
        self.runs
    }

    pub fn paused_runs(&self) -> usize {
        self.paused_runs
    }

    pub fn batches(&self) -> impl Iterator<Item = Batch> {
        self.levels.iter().flatten().map(|entry| entry.batch)
    }

    pub fn untried_batches(&self) -> usize {
        self.levels[..FIRST_DEFERRED_LEVEL].iter().map(VecDeque::len).sum()
    }

    pub fn push_back(&mut self, batch: Batch) {
        self.push(batch, VecDeque::push_back);
    }

    pub fn push_front(&mut self, batch: Batch) {
        self.push(batch, VecDeque::push_front);
    }

    fn push(&mut self, batch: Batch, put: fn(&mut VecDeque<Entry<S>>, Entry<S>)) {
        if !batch.is_empty() {
            self.runs += u64::from(batch.len(self.stride));
            put(&mut self.levels[usize::from(self.slow_points.contains(&batch.point))], Entry { batch, paused: None });
        }
    }

    /// The level of the next batch. Batches whose point has since proved slow are first moved to level 1.
    pub fn next_level(&mut self) -> Option<usize> {
        while let Some(entry) = self.levels[0].pop_front_if(|entry| self.slow_points.contains(&entry.batch.point)) {
            self.levels[1].push_back(entry);
        }
        self.levels.iter().position(|level| !level.is_empty())
    }

    pub fn pop(&mut self) -> Option<Entry<S>> {
        let level = self.next_level()?;
        let entry = self.levels[level].pop_front()?;
        self.runs -= u64::from(entry.batch.len(self.stride));
        if let Some(paused) = &entry.paused {
            (self.paused_runs, self.deferred_time) = (self.paused_runs - 1, self.deferred_time - paused.elapsed);
        }
        Some(entry)
    }

    /// Whether the limit on deferred work has room for a run that took `elapsed`.
    pub fn can_defer(&self, elapsed: Duration, workers: usize) -> bool {
        self.deferred_time + elapsed <= MAX_DEFERRED_PER_WORKER * workers as u32
    }

    /// Records that a run of this point was preempted after `elapsed`.
    pub fn mark_slow(&mut self, point: u32, elapsed: Duration) {
        self.slow_points.insert(point);
        self.deferred_time += elapsed;
    }

    /// Queues a single preempted run. If its simulation is not kept, the run will start again from step 0.
    pub fn defer(&mut self, run: Batch, elapsed: Duration, simulation: Option<S>) {
        self.mark_slow(run.point, elapsed);
        (self.runs, self.paused_runs) = (self.runs + 1, self.paused_runs + usize::from(simulation.is_some()));
        let level = level_after(elapsed).unwrap_or(FIRST_DEFERRED_LEVEL);
        self.levels.resize_with(self.levels.len().max(level + 1), VecDeque::new);
        let paused = simulation.map(|simulation| Box::new(Paused { simulation, elapsed }));
        self.levels[level].push_back(Entry { batch: run, paused });
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn other_points_come_first_then_other_replicas_then_the_paused_runs_that_had_least() {
        let batch = |point, start, end| Batch { point, start, end };
        let mut backlog = Backlog::new(vec![batch(0, 2, 9), batch(1, 0, 9)], 1);
        backlog.defer(batch(0, 0, 1), MIN_TIME_SLICE * 4, Some("long"));
        backlog.defer(batch(0, 1, 2), MIN_TIME_SLICE, Some("short"));
        assert!(!backlog.can_defer(MAX_DEFERRED_PER_WORKER, 1));

        let entries = std::iter::from_fn(|| backlog.pop());
        let order: Vec<_> = entries.map(|entry| (entry.batch, entry.paused.map(|paused| paused.simulation))).collect();
        let untried = [(batch(1, 0, 9), None), (batch(0, 2, 9), None)];
        assert_eq!(order, [untried, [(batch(0, 1, 2), Some("short")), (batch(0, 0, 1), Some("long"))]].concat());
        assert!(backlog.can_defer(MAX_DEFERRED_PER_WORKER, 1) && backlog.runs() == 0);
    }
}
