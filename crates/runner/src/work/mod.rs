//! Doing the missing runs on a pool of threads, while the calling thread stores what they send.
//!
//! Each worker owns one simulation. A thread without a worker, or whose worker has finished, takes bands of the grids
//! that are still in flight.

mod queue;
mod worker;

use std::{
    sync::{
        Arc, Barrier,
        atomic::{AtomicU64, Ordering},
        mpsc::{self, RecvTimeoutError},
    },
    time::{Duration, Instant},
};

use epigrid_core::Backend;
use queue::Queue;
use rayon::ThreadPool;
use worker::Worker;

use crate::{
    census::Span,
    error::Result,
    plan::Plan,
    store::{Batch, Writer},
    watch::{Progress, Watch},
};

/// How often workers hand in what they have, and move on to another point.
const TICK: Duration = Duration::from_millis(50);
/// How long to wait, when told to stop, for workers to hand in their finished runs. One may be deep in a huge step.
const GRACE: Duration = Duration::from_millis(200);
/// The value of the clock that tells workers to stop.
const STOP: u64 = u64::MAX;

/// A run that panicked.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
#[non_exhaustive]
pub struct Failure {
    /// The point's number.
    pub point: u32,
    /// The replica.
    pub replica: u32,
    /// What the panic said.
    pub message: String,
}

/// What a worker hands in.
#[derive(Default)]
struct Delivery {
    batch: Batch,
    runs: u64,
    cell_steps: u128,
    failures: Vec<Failure>,
}

struct Shared {
    plan: Arc<Plan>,
    backend: Backend,
    queue: Queue,
    /// Counts ticks, so that a worker needs only a load at each step to keep time.
    clock: AtomicU64,
}

pub(crate) struct Crew<'a> {
    pub plan: &'a Arc<Plan>,
    pub backend: Backend,
    pub pool: ThreadPool,
    pub workers: usize,
    pub watch: &'a Watch,
}

impl Crew<'_> {
    /// Runs and stores `spans`, and returns the first of the runs that failed.
    pub fn run(&self, spans: Vec<Span>, writer: &mut Writer, progress: &mut Progress) -> Result<Vec<Failure>> {
        const MOST_FAILURES: usize = 100;
        let (workers, plan) = (self.workers, self.plan.clone());
        let queue = Queue::new(spans, plan.stride(), workers);
        let shared = Arc::new(Shared { plan, backend: self.backend, queue, clock: AtomicU64::new(0) });
        let (sender, deliveries) = mpsc::sync_channel(2 * workers);
        // No band exists until every worker has its thread. So none can start beneath a band, and hold up that run.
        let (for_workers, ready) = (shared.clone(), Barrier::new(workers));
        self.pool.spawn_broadcast(move |thread| {
            if thread.index() < workers {
                ready.wait();
                Worker::new(&for_workers, &sender).work();
            }
        });

        let (mut failures, mut last_tick, mut stopping_since) = (Vec::new(), Instant::now(), None::<Instant>);
        let stored = loop {
            let delivery = match deliveries.recv_timeout(TICK.saturating_sub(last_tick.elapsed())) {
                Err(RecvTimeoutError::Disconnected) => break Ok(()),
                received => received.unwrap_or_default(),
            };
            progress.done += delivery.runs;
            progress.cell_steps += delivery.cell_steps;
            failures.extend(delivery.failures);
            failures.sort_unstable();
            failures.truncate(MOST_FAILURES);
            if let Err(error) = writer.add(&delivery.batch, self.watch) {
                break Err(error);
            }
            if self.watch.check().is_err() {
                shared.clock.store(STOP, Ordering::Relaxed);
                if stopping_since.get_or_insert_with(Instant::now).elapsed() > GRACE {
                    break Ok(());
                }
                last_tick = Instant::now();
            } else if last_tick.elapsed() >= TICK {
                shared.clock.fetch_add(1, Ordering::Relaxed);
                self.watch.report(*progress);
                last_tick = Instant::now();
            }
        };
        shared.clock.store(STOP, Ordering::Relaxed);
        stored.and_then(|()| writer.commit()).and_then(|()| self.watch.check())?;
        self.watch.report(*progress);
        Ok(failures)
    }
}
