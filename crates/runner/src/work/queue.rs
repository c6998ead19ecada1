//! The spans of replicas that await a worker.
//!
//! A worker keeps a span for one tick, and puts the rest at the back. So all points are visited early, and a partial
//! result is a coarse picture of the whole. It puts the rest back sooner if another worker has nothing to do.

use std::{
    collections::VecDeque,
    sync::{
        Mutex,
        atomic::{AtomicBool, Ordering},
    },
};

use crate::{census::Span, crew::locked};

pub struct Queue {
    stride: u32,
    workers: usize,
    state: Mutex<State>,
    /// Whether a worker has found no span since one last came back. It is read after each run, without the lock.
    is_awaited: AtomicBool,
}

struct State {
    spans: VecDeque<Span>,
    /// Spans in workers' hands of which a part may come back.
    lent: usize,
    closed: bool,
}

pub enum Next {
    Work(Span),
    Wait,
    Done,
}

impl Queue {
    pub fn new(spans: Vec<Span>, stride: u32, workers: usize) -> Self {
        let state = Mutex::new(State { spans: spans.into(), lent: 0, closed: false });
        Self { stride, workers, state, is_awaited: AtomicBool::new(false) }
    }

    pub fn take(&self) -> Next {
        let mut state = locked(&self.state);
        if state.closed {
            return Next::Done;
        }
        let Some(mut span) = state.spans.pop_front() else {
            self.is_awaited.store(true, Ordering::Relaxed);
            return if state.lent > 0 { Next::Wait } else { Next::Done };
        };
        // Near the end, leave enough pieces for the others.
        while state.spans.len() + 1 < self.workers && span.len(self.stride) > 1 {
            let middle = span.start + span.len(self.stride) / 2 * self.stride;
            state.spans.push_back(Span { start: middle, ..span });
            span.end = middle;
        }
        state.lent += usize::from(span.len(self.stride) > 1);
        Next::Work(span)
    }

    /// Whether a worker is idle, so that a span should be given back now.
    pub fn is_awaited(&self) -> bool {
        self.is_awaited.load(Ordering::Relaxed)
    }

    /// Hands out nothing more.
    pub fn close(&self) {
        locked(&self.state).closed = true;
    }

    pub fn left(&self) -> Vec<Span> {
        locked(&self.state).spans.iter().copied().collect()
    }

    /// Ends the loan of a span, which was done up to the replica `next`.
    pub fn give_back(&self, span: Span, next: u32) {
        if span.len(self.stride) > 1 {
            let mut state = locked(&self.state);
            state.lent -= 1;
            if next < span.end {
                state.spans.push_back(Span { start: next, ..span });
                self.is_awaited.store(false, Ordering::Relaxed);
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_idle_worker_gets_a_share_of_a_span_that_is_lent() {
        let queue = Queue::new(vec![Span { point: 0, start: 0, end: 9 }, Span { point: 1, start: 0, end: 1 }], 1, 2);
        let (Next::Work(long), Next::Work(_)) = (queue.take(), queue.take()) else { panic!("there are two spans") };
        assert!(!queue.is_awaited() && matches!(queue.take(), Next::Wait) && queue.is_awaited());
        queue.give_back(long, 1);
        assert!(!queue.is_awaited() && matches!((queue.take(), queue.take()), (Next::Work(_), Next::Work(_))));
    }
}
