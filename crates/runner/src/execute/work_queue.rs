//! The backlog behind a lock, as the workers of one pool share it.

use std::{
    sync::{
        Mutex, MutexGuard, PoisonError,
        atomic::{AtomicBool, Ordering},
    },
    time::Duration,
};

use super::backlog::{Backlog, Entry, FIRST_DEFERRED_LEVEL, level_after};
use crate::plan::Batch;

/// What happens to a run that looks endless.
#[derive(Clone, Copy)]
pub enum LongRunPolicy {
    /// The run continues to its end.
    Finish,
    /// The run is preempted. Up to this many such runs are kept in memory, and any others restart later.
    Pause(usize),
    /// The run is discarded and its point is left unfinished, because the caller has other work outside this queue.
    Postpone,
}

pub struct WorkQueue<S> {
    pub stride: u32,
    /// Whether runs are handed out a few at a time and in order, for a caller that uses them in order.
    pub is_ascending: bool,
    workers: usize,
    long_runs: LongRunPolicy,
    state: Mutex<State<S>>,
    /// Set when a worker finds no batch, and cleared when runs are given back. Workers read it without the lock.
    has_idle_worker: AtomicBool,
}

struct State<S> {
    backlog: Backlog<S>,
    /// The batches that workers have taken and not yet given back.
    batches_out: usize,
    closed: bool,
    /// Each run that [`LongRunPolicy::Postpone`] discarded, with its running time.
    postponed: Vec<(Batch, Duration)>,
}

pub enum NextWork<S> {
    Work(Entry<S>),
    Wait,
    Done,
}

impl<S> WorkQueue<S> {
    /// A queue in which a worker keeps a batch for one tick and then puts the rest at the back. All points are
    /// therefore visited early, and a partial result is a coarse picture of the whole sweep.
    pub fn round_robin(batches: Vec<Batch>, stride: u32, workers: usize, long_runs: LongRunPolicy) -> Self {
        let state =
            State { backlog: Backlog::new(batches, stride), batches_out: 0, closed: false, postponed: Vec::new() };
        Self {
            stride,
            is_ascending: false,
            workers,
            long_runs,
            state: Mutex::new(state),
            has_idle_worker: false.into(),
        }
    }

    pub fn ascending(batch: Batch) -> Self {
        Self { is_ascending: true, ..Self::round_robin(vec![batch], 1, 1, LongRunPolicy::Finish) }
    }

    fn state(&self) -> MutexGuard<'_, State<S>> {
        self.state.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// Takes a batch of at most `max_runs` runs. The worker must call [`Self::give_back`] afterwards.
    pub fn take(&self, max_runs: u32) -> NextWork<S> {
        let mut state = self.state();
        if state.closed {
            return NextWork::Done;
        }
        let is_postponed = matches!(self.long_runs, LongRunPolicy::Postpone) && state.backlog.next_level() != Some(0);
        let Some(mut entry) = (if is_postponed { None } else { state.backlog.pop() }) else {
            self.has_idle_worker.store(true, Ordering::Relaxed);
            return if state.batches_out > 0 { NextWork::Wait } else { NextWork::Done };
        };
        state.backlog.push_front(entry.batch.split_off(max_runs, self.stride));
        // When few batches are left, split this one so that the other workers have work too.
        while state.backlog.untried_batches() + 1 < self.workers && entry.batch.len(self.stride) > 1 {
            state.backlog.push_back(entry.batch.split_off(entry.batch.len(self.stride) / 2, self.stride));
        }
        state.batches_out += 1;
        NextWork::Work(entry)
    }

    /// Ends a worker's turn with a batch. `rest` holds the runs that it did not start, and may be empty.
    pub fn give_back(&self, rest: Batch) {
        let mut state = self.state();
        state.batches_out -= 1;
        if !rest.is_empty() {
            if self.is_ascending {
                state.backlog.push_front(rest)
            } else {
                state.backlog.push_back(rest)
            }
            self.has_idle_worker.store(false, Ordering::Relaxed);
        }
    }

    /// If so, busy workers should give the rest of their batches back.
    pub fn has_idle_worker(&self) -> bool {
        self.has_idle_worker.load(Ordering::Relaxed)
    }

    /// Preempts a long run and takes its simulation, if the policy and the backlog call for it. Returns whether it did.
    pub fn preempt(&self, run: Batch, elapsed: Duration, simulation: &mut Option<S>) -> bool {
        let mut state = self.state();
        let State { backlog, postponed, .. } = &mut *state;
        let Some(level) = level_after(elapsed).filter(|_| backlog.can_defer(elapsed, self.workers)) else {
            return false;
        };
        match self.long_runs {
            LongRunPolicy::Finish => return false,
            LongRunPolicy::Pause(limit) => {
                // A run that does not fit in memory loses its work, so it is preempted only for runs not yet started.
                let fits = backlog.paused_runs() < limit;
                if backlog.next_level().is_none_or(|waiting| waiting >= if fits { level } else { FIRST_DEFERRED_LEVEL })
                {
                    return false;
                }
                backlog.defer(run, elapsed, simulation.take().filter(|_| fits));
            }
            LongRunPolicy::Postpone => {
                backlog.mark_slow(run.point, elapsed);
                postponed.push((run, elapsed));
            }
        }
        true
    }

    /// Stops handing out batches.
    pub fn close(&self) {
        self.state().closed = true;
    }

    /// The runs that were not started, and those that were postponed.
    pub fn left(&self) -> (Vec<Batch>, Vec<(Batch, Duration)>) {
        let state = self.state();
        (state.backlog.batches().collect(), state.postponed.clone())
    }
}

#[cfg(test)]
mod tests {
    use super::{super::backlog::MIN_TIME_SLICE, *};

    fn queue(long_runs: LongRunPolicy) -> WorkQueue<&'static str> {
        let batches = vec![Batch { point: 0, start: 0, end: 9 }, Batch { point: 1, start: 0, end: 1 }];
        WorkQueue::round_robin(batches, 1, 2, long_runs)
    }

    #[test]
    fn an_idle_worker_gets_a_share_of_a_batch_that_is_lent() {
        let queue = queue(LongRunPolicy::Finish);
        let (NextWork::Work(long), NextWork::Work(_)) = (queue.take(99), queue.take(99)) else {
            panic!("there are two")
        };
        assert!(!queue.has_idle_worker() && matches!(queue.take(99), NextWork::Wait) && queue.has_idle_worker());
        queue.give_back(Batch { start: 1, ..long.batch });
        assert!(
            !queue.has_idle_worker()
                && matches!((queue.take(99), queue.take(99)), (NextWork::Work(_), NextWork::Work(_)))
        );
    }

    #[test]
    fn without_memory_to_pause_a_run_it_is_discarded_only_while_others_are_untried() {
        let (queue, run) = (queue(LongRunPolicy::Pause(0)), |point| Batch { point, start: 0, end: 1 });
        assert!(!queue.preempt(run(2), MIN_TIME_SLICE / 2, &mut Some("state")));
        assert!(queue.preempt(run(2), MIN_TIME_SLICE, &mut Some("state")));
        assert_eq!(queue.state().backlog.paused_runs(), 0);
        while queue.state().backlog.next_level() < Some(FIRST_DEFERRED_LEVEL) {
            queue.take(99);
        }
        assert!(!queue.preempt(run(3), MIN_TIME_SLICE * 8, &mut Some("state")));
    }
}
