//! The backlog as the workers of one pool share it.

use std::{
    sync::{
        Mutex, MutexGuard, PoisonError,
        atomic::{AtomicBool, Ordering},
    },
    time::Duration,
};

use super::backlog::{Backlog, DEFERRED, Entry, level_after};
use crate::plan::Batch;

/// What becomes of a run that looks endless.
#[derive(Clone, Copy)]
pub enum LongRuns {
    /// It goes on to its end.
    Finish,
    /// It gives way to other batches. Up to this many such runs are kept in memory, and others start again later.
    Pause(usize),
    /// It is discarded, and its point's other runs are left undone. The caller has other work that is not in the queue.
    Postpone,
}

pub struct Queue<S> {
    pub stride: u32,
    /// Whether runs are handed out a few at a time and in order, for a caller that uses them in order.
    pub is_ascending: bool,
    workers: usize,
    long_runs: LongRuns,
    state: Mutex<State<S>>,
    /// Whether a worker has found no batch since one last came back. It is read after each run, without the lock.
    is_awaited: AtomicBool,
}

struct State<S> {
    backlog: Backlog<S>,
    /// Batches in workers' hands of which a part may come back.
    lent: usize,
    closed: bool,
    /// Each run that [`LongRuns::Postpone`] discarded, and how long it had had.
    postponed: Vec<(Batch, Duration)>,
}

pub enum Next<S> {
    Work(Entry<S>),
    Wait,
    Done,
}

impl<S> Queue<S> {
    /// A worker keeps a batch for one tick, and puts the rest at the back. So all points are visited early, and a
    /// partial result is a coarse picture of the whole.
    pub fn round_robin(batches: Vec<Batch>, stride: u32, workers: usize, long_runs: LongRuns) -> Self {
        let state = State { backlog: Backlog::new(batches, stride), lent: 0, closed: false, postponed: Vec::new() };
        Self { stride, is_ascending: false, workers, long_runs, state: Mutex::new(state), is_awaited: false.into() }
    }

    pub fn ascending(batch: Batch) -> Self {
        Self { is_ascending: true, ..Self::round_robin(vec![batch], 1, 1, LongRuns::Finish) }
    }

    fn state(&self) -> MutexGuard<'_, State<S>> {
        self.state.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// Lends a batch of at most `most_runs`, which must be given back.
    pub fn take(&self, most_runs: u32) -> Next<S> {
        let mut state = self.state();
        if state.closed {
            return Next::Done;
        }
        let is_postponed = matches!(self.long_runs, LongRuns::Postpone) && state.backlog.next_level() != Some(0);
        let Some(mut entry) = (if is_postponed { None } else { state.backlog.pop() }) else {
            self.is_awaited.store(true, Ordering::Relaxed);
            return if state.lent > 0 { Next::Wait } else { Next::Done };
        };
        state.backlog.push_front(entry.batch.split_off(most_runs, self.stride));
        // Near the end, leave enough pieces for the others.
        while state.backlog.untried_batches() + 1 < self.workers && entry.batch.len(self.stride) > 1 {
            state.backlog.push_back(entry.batch.split_off(entry.batch.len(self.stride) / 2, self.stride));
        }
        state.lent += 1;
        Next::Work(entry)
    }

    /// Ends a loan. `rest` has the runs that were not started, if any.
    pub fn give_back(&self, rest: Batch) {
        let mut state = self.state();
        state.lent -= 1;
        if !rest.is_empty() {
            if self.is_ascending {
                state.backlog.push_front(rest)
            } else {
                state.backlog.push_back(rest)
            }
            self.is_awaited.store(false, Ordering::Relaxed);
        }
    }

    /// Whether a worker is idle, so that a batch should be given back now.
    pub fn is_awaited(&self) -> bool {
        self.is_awaited.load(Ordering::Relaxed)
    }

    /// Takes back a long run with its simulation, if it should give way. Returns whether it did.
    pub fn preempt(&self, run: Batch, elapsed: Duration, simulation: &mut Option<S>) -> bool {
        let mut state = self.state();
        let State { backlog, postponed, .. } = &mut *state;
        let Some(level) = level_after(elapsed).filter(|_| backlog.can_defer(elapsed, self.workers)) else {
            return false;
        };
        match self.long_runs {
            LongRuns::Finish => return false,
            LongRuns::Pause(most) => {
                // A run that cannot be kept is discarded only for the sake of runs that have not been tried.
                let fits = backlog.paused_runs() < most;
                if backlog.next_level().is_none_or(|waiting| waiting >= if fits { level } else { DEFERRED }) {
                    return false;
                }
                backlog.defer(run, elapsed, simulation.take().filter(|_| fits));
            }
            LongRuns::Postpone => {
                backlog.note_slow(run.point, elapsed);
                postponed.push((run, elapsed));
            }
        }
        true
    }

    /// Hands out nothing more.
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
    use super::{super::backlog::FIRST_SLICE, *};

    fn queue(long_runs: LongRuns) -> Queue<&'static str> {
        let batches = vec![Batch { point: 0, start: 0, end: 9 }, Batch { point: 1, start: 0, end: 1 }];
        Queue::round_robin(batches, 1, 2, long_runs)
    }

    #[test]
    fn an_idle_worker_gets_a_share_of_a_batch_that_is_lent() {
        let queue = queue(LongRuns::Finish);
        let (Next::Work(long), Next::Work(_)) = (queue.take(99), queue.take(99)) else { panic!("there are two") };
        assert!(!queue.is_awaited() && matches!(queue.take(99), Next::Wait) && queue.is_awaited());
        queue.give_back(Batch { start: 1, ..long.batch });
        assert!(!queue.is_awaited() && matches!((queue.take(99), queue.take(99)), (Next::Work(_), Next::Work(_))));
    }

    #[test]
    fn without_memory_to_pause_a_run_it_is_discarded_only_while_others_are_untried() {
        let (queue, run) = (queue(LongRuns::Pause(0)), |point| Batch { point, start: 0, end: 1 });
        assert!(!queue.preempt(run(2), FIRST_SLICE / 2, &mut Some("state")));
        assert!(queue.preempt(run(2), FIRST_SLICE, &mut Some("state")));
        assert_eq!(queue.state().backlog.paused_runs(), 0);
        while queue.state().backlog.next_level() < Some(DEFERRED) {
            queue.take(99);
        }
        assert!(!queue.preempt(run(3), FIRST_SLICE * 8, &mut Some("state")));
    }
}
