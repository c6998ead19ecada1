//! Making runs, on this machine's threads or through an executor.
//!
//! The unit of work is a [`Batch`]: a point and a range of its replicas. Batches wait in a [`Backlog`](backlog::Backlog).
//! A [`WorkerPool`] gives them to its workers, each of which has a [`Recorder`](recorder::Recorder) that makes the runs
//! and decides what is kept. Sweeps, `evaluate` and executors' tasks record blocks; a calibration records distances.

mod backlog;
mod block_recorder;
mod dispatcher;
mod in_order;
mod pool;
mod queue;
mod recorder;
mod task;
mod worker;

use std::{collections::HashSet, fmt, sync::Arc};

use block_recorder::BlockRecorder;
use dispatcher::Dispatcher;
pub use dispatcher::Executor;
use pool::Control;
pub(crate) use pool::WorkerPool;
use queue::{LongRuns, Queue};
use serde::{Deserialize, Serialize};

use crate::{
    Progress, Resources, Runner,
    error::Result,
    plan::{Batch, Plan},
    store::Block,
};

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

/// Takes finished blocks. It is called at least once a tick, with none if need be.
type Store<'a> = &'a mut dyn FnMut(Vec<Block>) -> Result<()>;

/// Has the runs of a plan made, here or by the runner's executor.
pub(crate) struct Scheduler<'a> {
    plan: &'a Arc<Plan>,
    pub pool: WorkerPool,
    /// How many paused runs fit in memory beside those in flight.
    most_paused: usize,
    dispatcher: Option<Dispatcher<'a>>,
    /// Adaptive replicas come in rounds, and an endless run would keep the next round from starting. So at first the
    /// points with such runs are left out, and this has them.
    postponed: Option<HashSet<u32>>,
}

impl<'a> Scheduler<'a> {
    pub fn new(runner: &'a Runner, plan: &'a Arc<Plan>, resources: Resources) -> Result<Self> {
        /// The most memory that paused runs take together.
        const PAUSED_BYTES: u64 = 256 << 20;
        let workers = resources.runs_at_once(plan.memory)?;
        let spare = resources.memory.0 - workers as u64 * plan.memory.0;
        let dispatcher = runner.executor.as_deref().map(|executor| Dispatcher::new(executor, plan, &runner.watch));
        Ok(Self {
            plan,
            pool: WorkerPool::new(runner, resources, workers)?,
            most_paused: (spare.min(PAUSED_BYTES) / plan.memory.0.max(1)) as usize,
            dispatcher: dispatcher.transpose()?,
            postponed: plan.experiment.replicas().precision.is_some().then(HashSet::new),
        })
    }

    /// Fails if the executor's workers cannot make these runs, as when they are of another release.
    pub fn check_workers(&self) -> Result<()> {
        self.dispatcher.as_ref().map_or(Ok(()), Dispatcher::check_workers)
    }

    /// Runs `batches` until they are done or the caller asks to stop, and returns the first of the runs that failed.
    pub fn run(&mut self, mut batches: Vec<Batch>, store: Store<'_>, progress: &mut Progress) -> Result<Vec<Failure>> {
        self.postponed.iter().for_each(|postponed| batches.retain(|batch| !postponed.contains(&batch.point)));
        let postpones = self.postponed.is_some();
        let ending = if let Some(dispatcher) = &mut self.dispatcher {
            dispatcher.run(batches, postpones, store, progress)?
        } else {
            let long_runs = if postpones { LongRuns::Postpone } else { LongRuns::Pause(self.most_paused) };
            let queue = Queue::round_robin(batches, self.plan.stride(), self.pool.workers, long_runs);
            let recorder = BlockRecorder::factory(self.plan, self.pool.backend);
            self.pool.run(queue, recorder, progress, |blocks, _, _| store(blocks).map(|()| Control::Continue))?
        };
        if let Some(postponed) = &mut self.postponed {
            let undone = ending.left.iter().chain(ending.postponed.iter().map(|(run, _)| run));
            postponed.extend(undone.map(|batch| batch.point));
        }
        Ok(ending.failures)
    }

    /// Lets the next calls of [`Self::run`] make the runs of postponed points. Returns whether there are any.
    pub fn stop_postponing(&mut self) -> bool {
        self.postponed.take().is_some_and(|postponed| !postponed.is_empty())
    }
}
