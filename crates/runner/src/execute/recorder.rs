//! The interface between a worker and the kind of run that it makes, and the clock that divides a worker's time.

use std::sync::atomic::{AtomicBool, AtomicU64, Ordering};

use serde::{Deserialize, Serialize};

use super::Failure;
use crate::plan::{Batch, Progress};

/// Makes runs on one thread, and keeps *records* of them: blocks for a sweep, or distances for a calibration.
pub trait Recorder {
    /// A run in progress. It is reused for the next run, and moves to another worker if the run is paused.
    type Simulation: Send + 'static;
    type Records: Default + Send + 'static;

    /// Starts or continues the first run of `batch`. The call may return early once the timer has ticked or the
    /// recorder is full, and is then repeated with the same first run.
    fn advance(&mut self, simulation: &mut Option<Self::Simulation>, batch: Batch, timer: Timer<'_>) -> Advance;

    /// Whether the records should be sent to the calling thread now.
    fn is_full(&self) -> bool;

    /// The records and the cell-steps since the last call.
    fn take(&mut self) -> (Self::Records, u128);
}

pub enum Advance {
    Finished,
    Unfinished {
        /// The fraction of `max_steps` that the run has made.
        fraction: f64,
        /// Whether the run has lasted longer than an outbreak that burns out would.
        is_persistent: bool,
    },
}

/// A counter that the calling thread increments at each tick, so a worker keeps time with one atomic load a step.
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

/// Expires at the clock's next tick.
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

/// The work that a worker did since it last sent its records.
#[derive(Default, Serialize, Deserialize)]
pub struct WorkDone {
    pub runs: u64,
    pub cell_steps: u128,
    pub failures: Vec<Failure>,
}

impl WorkDone {
    /// Adds this work to the totals. `failures` keeps only the lowest-numbered runs.
    pub fn add_to(self, progress: &mut Progress, failures: &mut Vec<Failure>) {
        const MAX_FAILURES: usize = 100;
        progress.done += self.runs;
        progress.cell_steps += self.cell_steps;
        failures.extend(self.failures);
        failures.sort_unstable();
        failures.truncate(MAX_FAILURES);
    }
}
