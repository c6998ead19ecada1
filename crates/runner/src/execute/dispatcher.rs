//! Cutting the missing runs into tasks for an executor, and storing the replies.
//!
//! The first tasks have one run each, and the time that they took sizes the next. A task that proves too long comes
//! back with the rest of its runs undone.

use std::{io, time::Duration};

use super::{
    Store,
    backlog::{Backlog, DEFERRED, FIRST_SLICE},
    pool::Ending,
    task::{Reply, Tasks},
};
use crate::{
    error::{Error, Result},
    plan::{Batch, Plan},
    watch::{Progress, TICK, Watch},
};

/// Something that has tasks done elsewhere, each by [`Runner::perform`](crate::Runner::perform).
///
/// A task may be done any number of times, so a lost one can just be sent again.
pub trait Executor: Send + Sync {
    /// How many tasks it can work on at once, at present.
    fn slots(&self) -> io::Result<usize>;

    /// Takes a task, without waiting for it.
    fn submit(&self, task: Vec<u8>) -> io::Result<()>;

    /// The reply to any one task, if one comes in time. It should fail only once it has no finished reply left.
    fn receive(&self, patience: Duration) -> io::Result<Option<Vec<u8>>>;
}

/// One to work on, and one waiting so that the slot is never idle.
const TASKS_PER_SLOT: usize = 2;
const SHORTEST_AIM: Duration = Duration::from_millis(500);
/// What a task costs the scheduler that all slots share, and the bytes that reach a worker in a second.
const SCHEDULING: Duration = Duration::from_micros(500);
const BANDWIDTH: f64 = 100e6;
/// A task aims to take this many times its overhead.
const WORK_PER_OVERHEAD: u32 = 10;
/// A task mixes at least this many batches, so that all points are visited early.
const BATCHES_PER_TASK: u64 = 8;

pub(crate) struct Dispatcher<'a> {
    executor: &'a dyn Executor,
    tasks: Tasks<'a>,
    plan: &'a Plan,
    watch: &'a Watch,
    pace: Pace,
}

/// What the replies have shown, with recent ones counting most.
#[derive(Default)]
struct Pace {
    runs: f64,
    seconds: f64,
    reading: Duration,
}

impl Pace {
    fn observe(&mut self, reply: &Reply) {
        self.runs = self.runs / 2.0 + reply.delivery.runs as f64;
        self.seconds = self.seconds / 2.0 + reply.running.as_secs_f64();
        self.reading = reply.reading;
    }

    /// How many runs fit in this time. Before any reply, one.
    fn runs_in(&self, time: Duration) -> u64 {
        ((time.as_secs_f64() * self.runs / self.seconds) as u64).max(1)
    }
}

/// Takes pieces from the front of the backlog's lowest level, and puts the rest of each batch at the back.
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

fn failed(source: io::Error) -> Error {
    Error::Io { action: "use the executor".into(), source }
}

impl<'a> Dispatcher<'a> {
    pub fn new(executor: &'a dyn Executor, plan: &'a Plan, watch: &'a Watch) -> Result<Self> {
        Ok(Self { executor, tasks: Tasks::of(plan)?, plan, watch, pace: Pace::default() })
    }

    /// Sends a task without runs for each slot, and waits for the replies.
    pub fn check_workers(&self) -> Result<()> {
        let slots = self.executor.slots().map_err(failed)?.max(1);
        for _ in 0..slots {
            self.executor.submit(self.tasks.write(Vec::new(), Duration::ZERO, false)).map_err(failed)?;
        }
        let mut replies = 0;
        while replies < slots {
            self.watch.check()?;
            if let Some(bytes) = self.executor.receive(TICK).map_err(failed)? {
                Reply::read(&bytes, self.plan)?;
                replies += 1;
            }
        }
        Ok(())
    }

    /// With `postpones`, it leaves the points at which a run looks endless undone.
    pub fn run(
        &mut self,
        batches: Vec<Batch>,
        postpones: bool,
        store: Store<'_>,
        progress: &mut Progress,
    ) -> Result<Ending> {
        let (mut backlog, mut failures) = (Backlog::new(batches, self.plan.stride()), Vec::new());
        // The level in the backlog of the tasks in flight. A higher level waits until those are all back, since what
        // those leave undone would otherwise queue behind them.
        let (mut in_flight, mut level) = (0, 0);
        while in_flight > 0 || backlog.runs() > 0 {
            let is_stopping = self.watch.check().is_err();
            let slots = self.executor.slots().map_err(failed)?.max(1);
            if let Some(next) = backlog.next_level().map(|next| next.min(DEFERRED)).filter(|_| !is_stopping) {
                if in_flight == 0 && next != level {
                    if postpones {
                        break;
                    }
                    (level, self.pace) = (next, Pace::default());
                }
                if next <= level && in_flight < TASKS_PER_SLOT * slots {
                    let may_give_way =
                        level < DEFERRED && (postpones || backlog.runs() > 1) && backlog.can_defer(FIRST_SLICE, slots);
                    self.executor.submit(self.next_task(&mut backlog, slots, may_give_way)).map_err(failed)?;
                    in_flight += 1;
                    continue;
                }
            }
            match self.executor.receive(if is_stopping { Duration::ZERO } else { TICK }).map_err(failed)? {
                None if is_stopping => break,
                None => store(Vec::new())?,
                Some(bytes) => {
                    let (reply, blocks) = Reply::read(&bytes, self.plan)?;
                    in_flight -= 1;
                    self.pace.observe(&reply);
                    reply.postponed.into_iter().for_each(|(run, elapsed)| backlog.defer(run, elapsed, None));
                    reply.left.into_iter().for_each(|batch| backlog.push_back(batch));
                    reply.delivery.add_to(progress, &mut failures);
                    store(blocks)?;
                }
            }
            self.watch.report(*progress);
        }
        Ok(Ending { failures, left: backlog.batches().collect(), postponed: Vec::new() })
    }

    fn next_task(&self, backlog: &mut Backlog<()>, slots: usize, may_give_way: bool) -> Vec<u8> {
        let sending = Duration::from_secs_f64(self.tasks.shared_bytes() as f64 / BANDWIDTH);
        let overhead = self.pace.reading + (SCHEDULING + sending) * slots as u32;
        let aim = SHORTEST_AIM.max(overhead * WORK_PER_OVERHEAD);
        // Towards the end tasks shrink, so that all slots finish together.
        let share = backlog.runs().div_ceil((TASKS_PER_SLOT * slots) as u64);
        let runs = share.clamp(self.pace.runs_in(aim / WORK_PER_OVERHEAD), self.pace.runs_in(aim));
        self.tasks.write(take_runs(backlog, runs), 2 * aim, may_give_way)
    }
}
