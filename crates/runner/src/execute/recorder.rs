//! What a worker needs to know about the kind of runs that it makes.

use std::sync::atomic::{AtomicBool, AtomicU64, Ordering};

use serde::{Deserialize, Serialize};

use super::Failure;
use crate::{Progress, plan::Batch};

/// Makes runs on one thread, and keeps what is wanted of them.
pub trait Recorder {
    /// A run in progress. It is reused for the next run, and moves to another worker if the run is paused.
    type Simulation: Send + 'static;
    type Records: Default + Send + 'static;

    /// Makes the first run of `batch`, or goes on with it. It may return early once the timer has ticked or the
    /// recorder is full, and is then called again with the same first run.
    fn advance(&mut self, simulation: &mut Option<Self::Simulation>, batch: Batch, timer: Timer<'_>) -> Advance;

    /// Whether its records should be handed in now.
    fn is_full(&self) -> bool;

    /// The records and the cell-steps since the last call.
    fn take(&mut self) -> (Self::Records, u128);
}

pub enum Advance {
    Finished,
    Unfinished {
        /// The share of `max_steps` that the run has made.
        share: f64,
        /// Whether it has gone on for longer than an outbreak that burns out would.
        is_persistent: bool,
    },
}

/// The calling thread ticks this, so that a worker needs only a load at each step to keep time.
#[derive(Default)]
pub struct Clock {
    ticks: AtomicU64,
    pub stopped: AtomicBool,
}

impl Clock {
    pub fn tick(&self) {
        self.ticks.fetch_add(1, Ordering::Release);
    }

    pub fn stop(&self) {
        self.stopped.store(true, Ordering::Relaxed);
        self.tick();
    }

    pub fn timer(&self) -> Timer<'_> {
        Timer { clock: self, started: self.ticks.load(Ordering::Acquire) }
    }
}

/// Runs out at the clock's next tick.
#[derive(Clone, Copy)]
pub struct Timer<'a> {
    pub clock: &'a Clock,
    started: u64,
}

impl Timer<'_> {
    #[inline]
    pub fn has_ticked(self) -> bool {
        self.clock.ticks.load(Ordering::Relaxed) != self.started
    }
}

/// How much work some records stand for.
#[derive(Default, Serialize, Deserialize)]
pub struct WorkDone {
    pub runs: u64,
    pub cell_steps: u128,
    pub failures: Vec<Failure>,
}

impl WorkDone {
    /// Adds it to the totals, of which `failures` keeps only the first.
    pub fn add_to(self, progress: &mut Progress, failures: &mut Vec<Failure>) {
        const MOST_FAILURES: usize = 100;
        progress.done += self.runs;
        progress.cell_steps += self.cell_steps;
        failures.extend(self.failures);
        failures.sort_unstable();
        failures.truncate(MOST_FAILURES);
    }
}
