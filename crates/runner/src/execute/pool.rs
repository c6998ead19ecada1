//! The threads of this machine that make runs, while the calling thread takes what they record.
//!
//! Each worker owns one simulation. A thread without a worker, or whose worker has finished, takes bands of the grids
//! that are still in flight.

use std::{
    sync::{
        Arc, Barrier,
        mpsc::{self, RecvTimeoutError},
    },
    time::{Duration, Instant},
};

use epigrid_core::Backend;
use rayon::ThreadPool;

use super::{
    Failure,
    queue::Queue,
    recorder::{Clock, Recorder},
    worker::Worker,
};
use crate::{
    Resources, Runner,
    error::Result,
    plan::Batch,
    watch::{Progress, TICK, Watch},
};

/// How long to wait, when told to stop, for workers to hand in their finished runs. One may be deep in a huge step.
const GRACE: Duration = Duration::from_millis(200);
/// Workers can hand in this many times more while the calling thread waits for the disk.
const SPARE_DELIVERIES: usize = 128;

pub struct WorkerPool {
    pub backend: Backend,
    pub threads: ThreadPool,
    /// The threads that have a run of their own.
    pub workers: usize,
    pub watch: Watch,
}

/// What the workers should do next.
pub enum Control {
    Continue,
    /// Finish the runs in flight, and start no more.
    Drain,
    /// Give up the runs in flight.
    Cancel,
}

/// What the workers left undone.
pub struct Ending {
    /// The first of the runs that failed.
    pub failures: Vec<Failure>,
    /// The runs that were not started.
    pub left: Vec<Batch>,
    /// Each run that looked endless and was postponed, and how long it had had.
    pub postponed: Vec<(Batch, Duration)>,
}

impl WorkerPool {
    /// `workers` is what [`Resources::runs_at_once`] allows.
    pub fn new(runner: &Runner, resources: Resources, workers: usize) -> Result<Self> {
        Ok(Self { backend: runner.backend, threads: resources.pool()?, workers, watch: runner.watch.clone() })
    }

    /// Makes the runs of `queue`, with a new recorder for each worker.
    ///
    /// `consume` is called on this thread at least once a tick, with any new records and the failures so far.
    pub(super) fn run<R: Recorder>(
        &self,
        queue: Queue<R::Simulation>,
        new_recorder: impl Fn() -> R + Send + Sync + 'static,
        progress: &mut Progress,
        mut consume: impl FnMut(R::Records, &[Failure], &mut Progress) -> Result<Control>,
    ) -> Result<Ending> {
        let (workers, shared) = (self.workers, Arc::new((queue, Clock::default())));
        let (sender, deliveries) = mpsc::sync_channel(2 * workers + SPARE_DELIVERIES);
        let (for_workers, started) = (shared.clone(), Barrier::new(workers));
        self.threads.spawn_broadcast(move |thread| {
            if thread.index() < workers {
                // Wait until all workers have started. Otherwise a thread that is helping with another run's band
                // could pick up a worker's loop, and block that run until the queue is empty.
                started.wait();
                Worker::new(&for_workers.0, &for_workers.1, &sender, new_recorder()).work();
            }
        });

        let (queue, clock) = shared.as_ref();
        let (mut failures, mut last_tick, mut stopping_since) = (Vec::new(), Instant::now(), None::<Instant>);
        let consumed = loop {
            let (records, done) = match deliveries.recv_timeout(TICK.saturating_sub(last_tick.elapsed())) {
                Err(RecvTimeoutError::Disconnected) => break Ok(()),
                received => received.unwrap_or_default(),
            };
            done.add_to(progress, &mut failures);
            match consume(records, &failures, progress) {
                Ok(Control::Continue) => {}
                Ok(Control::Drain) => queue.close(),
                ended => break ended.map(drop),
            }
            if self.watch.check().is_err() {
                clock.stop();
                if stopping_since.get_or_insert_with(Instant::now).elapsed() > GRACE {
                    break Ok(());
                }
                last_tick = Instant::now();
            } else if last_tick.elapsed() >= TICK {
                clock.tick();
                self.watch.report(*progress);
                last_tick = Instant::now();
            }
        };
        clock.stop();
        consumed?;
        self.watch.report(*progress);
        let (left, postponed) = queue.left();
        Ok(Ending { failures, left, postponed })
    }
}
