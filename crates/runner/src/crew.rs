//! The threads of this machine that make runs, for a sweep or for a calibration.

use std::{
    sync::{Barrier, Mutex, MutexGuard, PoisonError},
    time::Duration,
};

use epigrid_core::Backend;
use rayon::{BroadcastContext, ThreadPool};

use crate::{Resources, Runner, error::Result, watch::Watch};

/// How often the calling thread reports progress and looks for a stop. A sweep's workers hand in their runs as often.
pub(crate) const TICK: Duration = Duration::from_millis(50);

pub(crate) struct Crew {
    pub backend: Backend,
    pub pool: ThreadPool,
    /// The threads that have a run of their own. The others take bands of the grids in flight.
    pub workers: usize,
    pub watch: Watch,
}

impl Crew {
    /// `workers` is what [`Resources::runs_at_once`] allows.
    pub fn new(runner: &Runner, resources: Resources, workers: usize) -> Result<Self> {
        Ok(Self { backend: runner.backend, pool: resources.pool()?, workers, watch: runner.watch.clone() })
    }

    /// What to broadcast to the pool so that each worker calls `work` once.
    pub fn on_each_worker<W: Fn()>(&self, work: W) -> impl Fn(BroadcastContext<'_>) + use<W> {
        let (workers, ready) = (self.workers, Barrier::new(self.workers));
        move |thread| {
            if thread.index() < workers {
                // No band exists until every worker has its thread. So none can start beneath a band, and hold up that run.
                ready.wait();
                work();
            }
        }
    }
}

pub(crate) fn locked<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}
