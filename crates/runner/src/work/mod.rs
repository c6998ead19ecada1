//! Doing the missing runs, on this machine's threads or through an executor, while the calling thread stores them.

mod dispatcher;
mod local;
mod queue;
mod task;
mod worker;

use std::{
    fmt,
    sync::{Arc, atomic::AtomicU64},
};

use dispatcher::Dispatcher;
pub use dispatcher::Executor;
use epigrid_core::Backend;
use queue::Queue;
use serde::{Deserialize, Serialize};

use crate::{Progress, Resources, Runner, census::Span, crew::Crew, error::Result, plan::Plan, store::Batch};

/// The value of the clock that tells workers to stop.
const STOP: u64 = u64::MAX;

/// A run that panicked.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Failure {
    /// The point's number.
    pub point: u32,
    /// The replica.
    pub replica: u32,
    /// What the panic said.
    pub message: String,
}

impl fmt::Display for Failure {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "point {}, replica {}: {}", self.point, self.replica, self.message)
    }
}

/// What a worker hands in.
#[derive(Default, Serialize, Deserialize)]
struct Delivery {
    #[serde(skip)]
    batch: Batch,
    runs: u64,
    cell_steps: u128,
    failures: Vec<Failure>,
}

impl Delivery {
    /// Counts its runs, and keeps the first of all failures. Returns the records.
    fn tally(self, progress: &mut Progress, failures: &mut Vec<Failure>) -> Batch {
        const MOST_FAILURES: usize = 100;
        progress.done += self.runs;
        progress.cell_steps += self.cell_steps;
        failures.extend(self.failures);
        failures.sort_unstable();
        failures.truncate(MOST_FAILURES);
        self.batch
    }
}

struct Shared {
    plan: Arc<Plan>,
    backend: Backend,
    queue: Queue,
    /// Counts ticks, so that a worker needs only a load at each step to keep time.
    clock: AtomicU64,
}

/// Takes finished runs. It is called at least once a tick, with none if need be.
type Store<'a> = &'a mut dyn FnMut(&Batch) -> Result<()>;

/// Whoever makes a plan's runs.
pub(crate) enum Workforce<'a> {
    Local(Crew, &'a Arc<Plan>),
    Remote(Dispatcher<'a>),
}

impl<'a> Workforce<'a> {
    pub fn hire(runner: &'a Runner, plan: &'a Arc<Plan>, resources: Resources, workers: usize) -> Result<Self> {
        Ok(match &runner.executor {
            None => Self::Local(Crew::new(runner, resources, workers)?, plan),
            Some(executor) => Self::Remote(Dispatcher::new(executor.as_ref(), plan, &runner.watch)?),
        })
    }

    /// Runs `spans` until they are done or the caller asks to stop, and returns the first of the runs that failed.
    pub fn run(&mut self, spans: Vec<Span>, store: Store<'_>, progress: &mut Progress) -> Result<Vec<Failure>> {
        match self {
            Self::Local(crew, plan) => {
                let shift = crew.run_while(plan, spans, |batch| store(batch).map(|()| true), progress)?;
                Ok(shift.failures)
            }
            Self::Remote(dispatcher) => dispatcher.run(spans, store, progress),
        }
    }
}
