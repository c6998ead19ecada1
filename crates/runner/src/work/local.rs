//! Making runs on a pool of threads, while the calling thread stores what they send.
//!
//! Each worker owns one simulation. A thread without a worker, or whose worker has finished, takes bands of the grids
//! that are still in flight.

use std::{
    sync::{
        Arc,
        atomic::{AtomicU64, Ordering},
        mpsc::{self, RecvTimeoutError},
    },
    time::{Duration, Instant},
};

use super::{Failure, STOP, Shared, queue::Queue, worker::Worker};
use crate::{
    census::Span,
    crew::{Crew, TICK},
    error::Result,
    plan::Plan,
    store::Batch,
    watch::Progress,
};

/// How long to wait, when told to stop, for workers to hand in their finished runs. One may be deep in a huge step.
const GRACE: Duration = Duration::from_millis(200);

/// What a crew leaves undone.
pub struct Shift {
    /// The first of the runs that failed.
    pub failures: Vec<Failure>,
    /// The runs that were not started.
    pub left: Vec<Span>,
}

impl Crew {
    /// Runs `spans`, and hands what is finished to `store`. Once that returns false, the runs in flight are the last.
    pub fn run_while(
        &self,
        plan: &Arc<Plan>,
        spans: Vec<Span>,
        mut store: impl FnMut(&Batch) -> Result<bool>,
        progress: &mut Progress,
    ) -> Result<Shift> {
        let (workers, plan) = (self.workers, plan.clone());
        let queue = Queue::new(spans, plan.stride(), workers);
        let shared = Arc::new(Shared { plan, backend: self.backend, queue, clock: AtomicU64::new(0) });
        let (sender, deliveries) = mpsc::sync_channel(2 * workers);
        let for_workers = shared.clone();
        self.pool.spawn_broadcast(self.on_each_worker(move || Worker::new(&for_workers, &sender).work()));

        let (mut failures, mut last_tick, mut stopping_since) = (Vec::new(), Instant::now(), None::<Instant>);
        let stored = loop {
            let delivery = match deliveries.recv_timeout(TICK.saturating_sub(last_tick.elapsed())) {
                Err(RecvTimeoutError::Disconnected) => break Ok(()),
                received => received.unwrap_or_default(),
            };
            match store(&delivery.tally(progress, &mut failures)) {
                Ok(true) => {}
                Ok(false) => shared.queue.close(),
                Err(error) => break Err(error),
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
        stored?;
        self.watch.report(*progress);
        Ok(Shift { failures, left: shared.queue.left() })
    }
}
