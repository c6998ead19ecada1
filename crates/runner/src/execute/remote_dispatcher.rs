//! Dividing the missing runs into tasks for an [`Executor`], and storing the replies.
//!
//! The first tasks hold one run each, and their duration sets the size of later tasks. A task that takes too long
//! returns its remaining runs unmade.

use std::{io, time::Duration};

use super::{
    backlog::{Backlog, FIRST_DEFERRED_LEVEL, MIN_TIME_SLICE},
    remote_task::{Reply, TaskCodec},
    worker_pool::PoolOutcome,
};
use crate::{
    error::{Error, Result},
    plan::{Batch, Executor, Monitor, Plan, Progress, Settings, TICK},
    store::Block,
};

/// Receives finished blocks. It is called at least once a tick, with an empty list if no block has finished.
pub type BlockSink<'a> = &'a mut dyn FnMut(Vec<Block>) -> Result<()>;

/// Each slot works on one task and has another waiting, so that it is never idle.
pub(super) const TASKS_PER_SLOT: usize = 2;
const MIN_TASK_TIME: Duration = Duration::from_millis(500);
/// The assumed time that the executor's scheduler, which all slots share, spends on a task, and its bandwidth.
const SCHEDULING_COST: Duration = Duration::from_micros(500);
const BYTES_PER_SECOND: f64 = 100e6;
/// A task is sized to take this many times its overhead.
const WORK_PER_OVERHEAD: u32 = 10;
/// A task mixes at least this many batches, so that all points are visited early.
const BATCHES_PER_TASK: u64 = 8;

pub(crate) struct Dispatcher<'a> {
    executor: &'a dyn Executor,
    tasks: TaskCodec<'a>,
    plan: &'a Plan,
    monitor: &'a Monitor,
    throughput: Throughput,
    /// How many tasks fit in memory at once, if the workers share this machine's.
    max_in_flight: usize,
}

/// The speed of the workers, as an exponentially weighted average over their replies.
#[derive(Default)]
struct Throughput {
    runs: f64,
    seconds: f64,
    reading: Duration,
}

impl Throughput {
    fn observe(&mut self, reply: &Reply) {
        self.runs = self.runs / 2.0 + reply.work_done.runs as f64;
        self.seconds = self.seconds / 2.0 + reply.running.as_secs_f64();
        self.reading = reply.reading;
    }

    /// How many runs fit in this time. Before the first reply, the answer is 1.
    fn runs_in(&self, time: Duration) -> u64 {
        ((time.as_secs_f64() * self.runs / self.seconds) as u64).max(1)
    }
}

/// Takes up to `runs` runs from the backlog's lowest level. The rest of each batch goes to the back.
fn take_runs(backlog: &mut Backlog<()>, mut runs: u64) -> Vec<Batch> {
    let (mut taken, longest, level) = (Vec::new(), runs.div_ceil(BATCHES_PER_TASK), backlog.next_level());
    while runs > 0
        && backlog.next_level() == level
        && let Some(mut batch) = backlog.pop().map(|entry| entry.batch)
    {
        backlog.push_back(batch.split_off(longest.min(runs).min(u32::MAX.into()) as u32, backlog.stride));
        runs -= u64::from(batch.len(backlog.stride));
        taken.push(batch);
    }
    taken
}

pub(super) fn executor_error(source: io::Error) -> Error {
    Error::Io { action: "use the executor".into(), source }
}

impl<'a> Dispatcher<'a> {
    pub fn new(executor: &'a dyn Executor, plan: &'a Plan, settings: &'a Settings) -> Result<Self> {
        let tasks_that_fit =
            |threads: usize| settings.resources().memory.0 / plan.memory.0.max(1) / threads.max(1) as u64;
        let max_in_flight =
            executor.local_threads().map_or(usize::MAX, |threads| tasks_that_fit(threads).max(1) as usize);
        let (tasks, monitor) = (TaskCodec::of(plan)?, &settings.monitor);
        Ok(Self { executor, tasks, plan, monitor, throughput: Throughput::default(), max_in_flight })
    }

    /// Sends a task without runs for each slot, and waits for the replies.
    pub fn check_workers(&self) -> Result<()> {
        let slots = self.executor.slots().map_err(executor_error)?.max(1);
        for _ in 0..slots {
            self.executor.submit(self.tasks.write(Vec::new(), Duration::ZERO, false)).map_err(executor_error)?;
        }
        let mut replies = 0;
        while replies < slots {
            self.monitor.check_stop()?;
            if let Some(bytes) = self.executor.receive(TICK).map_err(executor_error)? {
                self.tasks.read_reply(&bytes)?;
                replies += 1;
            }
        }
        Ok(())
    }

    /// With `should_postpone`, a point at which a run looks endless is left unfinished.
    pub fn run(
        &mut self,
        batches: Vec<Batch>,
        should_postpone: bool,
        store: BlockSink<'_>,
        progress: &mut Progress,
    ) -> Result<PoolOutcome> {
        let (mut backlog, mut failures) = (Backlog::new(batches, self.plan.stride()), Vec::new());
        // `level` is the backlog level of the tasks in flight. A higher level waits until they have all returned.
        // Otherwise the runs that they return unmade would queue behind its slower tasks.
        let (mut in_flight, mut level) = (0, 0);
        while in_flight > 0 || backlog.runs() > 0 {
            let is_stopping = self.monitor.check_stop().is_err();
            let slots = self.executor.slots().map_err(executor_error)?.max(1);
            if let Some(next) = backlog.next_level().map(|next| next.min(FIRST_DEFERRED_LEVEL)).filter(|_| !is_stopping)
            {
                if in_flight == 0 && next != level {
                    if should_postpone {
                        break;
                    }
                    (level, self.throughput) = (next, Throughput::default());
                }
                if next <= level && in_flight < self.max_in_flight.min(TASKS_PER_SLOT * slots) {
                    let may_preempt = level < FIRST_DEFERRED_LEVEL
                        && (should_postpone || backlog.runs() > 1)
                        && backlog.can_defer(MIN_TIME_SLICE, slots);
                    self.executor.submit(self.next_task(&mut backlog, slots, may_preempt)).map_err(executor_error)?;
                    in_flight += 1;
                    continue;
                }
            }
            match self.executor.receive(if is_stopping { Duration::ZERO } else { TICK }).map_err(executor_error)? {
                None if is_stopping => break,
                None => store(Vec::new())?,
                Some(bytes) => {
                    let (reply, blocks) = self.tasks.read_reply(&bytes)?;
                    in_flight -= 1;
                    self.throughput.observe(&reply);
                    reply.postponed.into_iter().for_each(|(run, elapsed)| backlog.defer(run, elapsed, None));
                    reply.left.into_iter().for_each(|batch| backlog.push_back(batch));
                    reply.work_done.add_to(progress, &mut failures);
                    store(blocks)?;
                }
            }
            self.monitor.report(*progress);
        }
        Ok(PoolOutcome { failures, left: backlog.batches().collect(), postponed: Vec::new() })
    }

    fn next_task(&self, backlog: &mut Backlog<()>, slots: usize, may_preempt: bool) -> Vec<u8> {
        let sending = Duration::from_secs_f64(self.tasks.shared_bytes() as f64 / BYTES_PER_SECOND);
        let overhead = self.throughput.reading + (SCHEDULING_COST + sending) * slots as u32;
        let task_time = MIN_TASK_TIME.max(overhead * WORK_PER_OVERHEAD);
        // Towards the end tasks shrink, so that all slots finish together.
        let fair_share = backlog.runs().div_ceil((TASKS_PER_SLOT * slots) as u64);
        let runs = fair_share
            .clamp(self.throughput.runs_in(task_time / WORK_PER_OVERHEAD), self.throughput.runs_in(task_time));
        self.tasks.write(take_runs(backlog, runs), 2 * task_time, may_preempt)
    }
}
