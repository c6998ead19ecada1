//! Cutting the missing runs into tasks for an executor, and storing the replies.
//!
//! The first tasks have one run each, and the time that they took sizes the next. A task that proves too long comes
//! back with the rest of its runs undone.

use std::{collections::VecDeque, io, time::Duration};

use super::{
    Failure, Store,
    task::{Reply, Tasks},
};
use crate::{
    census::Span,
    crew::TICK,
    error::{Error, Result},
    plan::Plan,
    store::Batch,
    watch::{Progress, Watch},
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
/// A task mixes at least this many spans, so that all points are visited early.
const SPANS_PER_TASK: u64 = 8;

pub(crate) struct Dispatcher<'a> {
    executor: &'a dyn Executor,
    tasks: Tasks<'a>,
    stride: u32,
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

/// The runs that no task has.
struct Backlog {
    spans: VecDeque<Span>,
    runs: u64,
    stride: u32,
}

impl Backlog {
    fn add(&mut self, spans: Vec<Span>) {
        self.runs += spans.iter().map(|span| u64::from(span.len(self.stride))).sum::<u64>();
        self.spans.extend(spans);
    }

    /// Takes pieces from the front, and puts the rest of each span at the back.
    fn take(&mut self, mut runs: u64) -> Vec<Span> {
        let (mut taken, longest) = (Vec::new(), runs.div_ceil(SPANS_PER_TASK));
        while runs > 0
            && let Some(span) = self.spans.pop_front()
        {
            let len = u64::from(span.len(self.stride)).min(longest).min(runs);
            let end = span.end.min(span.start + len as u32 * self.stride);
            taken.push(Span { end, ..span });
            self.spans.extend((end < span.end).then_some(Span { start: end, ..span }));
            (runs, self.runs) = (runs - len, self.runs - len);
        }
        taken
    }
}

impl<'a> Dispatcher<'a> {
    pub fn new(executor: &'a dyn Executor, plan: &'a Plan, watch: &'a Watch) -> Result<Self> {
        Ok(Self { executor, tasks: Tasks::of(plan)?, stride: plan.stride(), watch, pace: Pace::default() })
    }

    pub fn run(&mut self, spans: Vec<Span>, store: Store<'_>, progress: &mut Progress) -> Result<Vec<Failure>> {
        let failed = |source| Error::Io { action: "use the executor".into(), source };
        let mut backlog = Backlog { spans: VecDeque::new(), runs: 0, stride: self.stride };
        backlog.add(spans);
        let (mut in_flight, mut failures) = (0, Vec::new());
        while in_flight > 0 || backlog.runs > 0 {
            let is_stopping = self.watch.check().is_err();
            let slots = self.executor.slots().map_err(failed)?.max(1);
            if !is_stopping && backlog.runs > 0 && in_flight < TASKS_PER_SLOT * slots {
                self.executor.submit(self.next_task(&mut backlog, slots)).map_err(failed)?;
                in_flight += 1;
                continue;
            }
            match self.executor.receive(if is_stopping { Duration::ZERO } else { TICK }).map_err(failed)? {
                None if is_stopping => break,
                None => store(&Batch::default())?,
                Some(bytes) => {
                    let reply = Reply::read(&bytes)?;
                    in_flight -= 1;
                    self.pace.observe(&reply);
                    backlog.add(reply.left);
                    store(&reply.delivery.tally(progress, &mut failures))?;
                }
            }
            self.watch.report(*progress);
        }
        Ok(failures)
    }

    fn next_task(&self, backlog: &mut Backlog, slots: usize) -> Vec<u8> {
        let sending = Duration::from_secs_f64(self.tasks.baggage() as f64 / BANDWIDTH);
        let overhead = self.pace.reading + (SCHEDULING + sending) * slots as u32;
        let aim = SHORTEST_AIM.max(overhead * WORK_PER_OVERHEAD);
        // Towards the end tasks shrink, so that all slots finish together.
        let share = backlog.runs.div_ceil((TASKS_PER_SLOT * slots) as u64);
        let runs = share.clamp(self.pace.runs_in(aim / WORK_PER_OVERHEAD), self.pace.runs_in(aim));
        self.tasks.write(backlog.take(runs), 2 * aim)
    }
}
