//! Running a plan's batches, either on this machine's threads or through an executor.

use std::{collections::HashSet, sync::Arc};

use super::{
    Failure,
    block_recorder::BlockRecorder,
    remote_dispatcher::{BlockSink, Dispatcher},
    work_queue::{LongRunPolicy, WorkQueue},
    worker_pool::{Control, WorkerPool},
};
use crate::{
    error::Result,
    plan::{Batch, Plan, Progress, Resources, Settings},
};

pub(crate) struct Scheduler<'a> {
    plan: &'a Arc<Plan>,
    pub pool: WorkerPool,
    /// How many paused runs fit in memory beside those in flight.
    max_paused: usize,
    dispatcher: Option<Dispatcher<'a>>,
    /// The points that are skipped for now because a run there looks endless. Adaptive replicas come in rounds, and
    /// such a run would keep the next round from starting. `None` if no point may be postponed.
    postponed: Option<HashSet<u32>>,
}

impl<'a> Scheduler<'a> {
    pub fn new(settings: &'a Settings, plan: &'a Arc<Plan>, resources: Resources) -> Result<Self> {
        /// The most memory that paused runs take together.
        const PAUSED_BYTES: u64 = 256 << 20;
        let workers = resources.runs_at_once(plan.memory)?;
        let spare = resources.memory.0 - workers as u64 * plan.memory.0;
        let dispatcher = settings.executor.as_deref().map(|remote| Dispatcher::new(remote, plan, settings));
        Ok(Self {
            plan,
            pool: WorkerPool::new(settings, resources, workers)?,
            max_paused: (spare.min(PAUSED_BYTES) / plan.memory.0.max(1)) as usize,
            dispatcher: dispatcher.transpose()?,
            postponed: plan.experiment.replicas().precision.is_some().then(HashSet::new),
        })
    }

    /// Fails if the executor's workers cannot make these runs, for example because they are of another release.
    pub fn check_workers(&self) -> Result<()> {
        self.dispatcher.as_ref().map_or(Ok(()), Dispatcher::check_workers)
    }

    /// Runs `batches` until they are done or the caller asks to stop, and returns the first few failures.
    pub fn run(
        &mut self,
        mut batches: Vec<Batch>,
        store: BlockSink<'_>,
        progress: &mut Progress,
    ) -> Result<Vec<Failure>> {
        self.postponed.iter().for_each(|postponed| batches.retain(|batch| !postponed.contains(&batch.point)));
        let should_postpone = self.postponed.is_some();
        let outcome = if let Some(dispatcher) = &mut self.dispatcher {
            dispatcher.run(batches, should_postpone, store, progress)?
        } else {
            let long_runs =
                if should_postpone { LongRunPolicy::Postpone } else { LongRunPolicy::Pause(self.max_paused) };
            let queue = WorkQueue::round_robin(batches, self.plan.stride(), self.pool.workers, long_runs);
            let recorder = BlockRecorder::factory(self.plan, self.pool.backend);
            self.pool.run(queue, recorder, progress, |blocks, _, _| store(blocks).map(|()| Control::Continue))?
        };
        if let Some(postponed) = &mut self.postponed {
            let undone = outcome.left.iter().chain(outcome.postponed.iter().map(|(run, _)| run));
            postponed.extend(undone.map(|batch| batch.point));
        }
        Ok(outcome.failures)
    }

    /// Lets the next calls of [`Self::run`] make the runs of postponed points. Returns whether there are any.
    pub fn stop_postponing(&mut self) -> bool {
        self.postponed.take().is_some_and(|postponed| !postponed.is_empty())
    }
}
