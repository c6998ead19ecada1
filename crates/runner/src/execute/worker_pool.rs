//! The thread pool that makes runs on this machine, while the calling thread receives their records.
//!
//! Each worker is a thread that owns one simulation. A thread that is not a worker, or has run out of batches, helps to
//! step the bands of the grids that are still running.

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
    recorder::{Clock, Recorder},
    work_queue::WorkQueue,
    worker::Worker,
};
use crate::{
    error::Result,
    plan::{Batch, Monitor, Progress, Resources, Settings, TICK, thread_pool},
};

/// After a stop, how long to wait for the workers' finished runs. A worker may be in the middle of a very long step.
const STOP_GRACE_PERIOD: Duration = Duration::from_millis(200);
/// Extra capacity of the channel, so that workers can go on while the calling thread waits for the disk.
const SPARE_MESSAGES: usize = 128;

pub struct WorkerPool {
    pub backend: Backend,
    pub threads: ThreadPool,
    /// How many of the threads make runs of their own.
    pub workers: usize,
    pub monitor: Monitor,
}

/// What the workers should do next.
pub enum Control {
    Continue,
    /// Finish the runs in flight, and start no more.
    Drain,
    /// Abandon the runs in flight.
    Cancel,
}

/// The runs that the workers did not complete.
pub struct PoolOutcome {
    /// The first few of the runs that panicked.
    pub failures: Vec<Failure>,
    /// The runs that were not started.
    pub left: Vec<Batch>,
    /// Each run that was postponed because it looked endless, with its running time.
    pub postponed: Vec<(Batch, Duration)>,
}

impl WorkerPool {
    /// `workers` is what [`Resources::runs_at_once`] allows.
    pub fn new(settings: &Settings, resources: Resources, workers: usize) -> Result<Self> {
        let Settings { backend, monitor, .. } = settings;
        Ok(Self { backend: *backend, threads: thread_pool(&resources)?, workers, monitor: monitor.clone() })
    }

    /// Makes the runs of `queue`, with a new recorder for each worker.
    ///
    /// `consume` is called on this thread at least once a tick, with any new records and the failures so far.
    pub(super) fn run<R: Recorder>(
        &self,
        queue: WorkQueue<R::Simulation>,
        new_recorder: impl Fn() -> R + Send + Sync + 'static,
        progress: &mut Progress,
        mut consume: impl FnMut(R::Records, &[Failure], &mut Progress) -> Result<Control>,
    ) -> Result<PoolOutcome> {
        let (workers, shared) = (self.workers, Arc::new((queue, Clock::default())));
        let (sender, receiver) = mpsc::sync_channel(2 * workers + SPARE_MESSAGES);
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
            let (records, done) = match receiver.recv_timeout(TICK.saturating_sub(last_tick.elapsed())) {
                Err(RecvTimeoutError::Disconnected) => break Ok(()),
                received => received.unwrap_or_default(),
            };
            done.add_to(progress, &mut failures);
            match consume(records, &failures, progress) {
                Ok(Control::Continue) => {}
                Ok(Control::Drain) => queue.close(),
                ended => break ended.map(drop),
            }
            if self.monitor.check_stop().is_err() {
                clock.stop();
                if stopping_since.get_or_insert_with(Instant::now).elapsed() > STOP_GRACE_PERIOD {
                    break Ok(());
                }
                last_tick = Instant::now();
            } else if last_tick.elapsed() >= TICK {
                clock.tick();
                self.monitor.report(*progress);
                last_tick = Instant::now();
            }
        };
        clock.stop();
        consumed?;
        self.monitor.report(*progress);
        let (left, postponed) = queue.left();
        Ok(PoolOutcome { failures, left, postponed })
    }
}
