//! The spans of replicas that await a worker.
//!
//! A worker keeps a span for one tick, and puts the rest at the back. So all points are visited early, and a partial
//! result is a coarse picture of the whole.

use std::{collections::VecDeque, sync::Mutex};

use crate::{census::Span, crew::locked};

pub struct Queue {
    stride: u32,
    workers: usize,
    state: Mutex<State>,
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
        Self { stride, workers, state: Mutex::new(State { spans: spans.into(), lent: 0, closed: false }) }
    }

    pub fn take(&self) -> Next {
        let mut state = locked(&self.state);
        if state.closed {
            return Next::Done;
        }
        let Some(mut span) = state.spans.pop_front() else {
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
            state.spans.extend((next < span.end).then_some(Span { start: next, ..span }));
        }
    }
}
