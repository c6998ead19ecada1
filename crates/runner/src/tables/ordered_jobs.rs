//! Jobs that run on a thread pool, and whose results are taken in the order in which they were started.

use std::{
    collections::VecDeque,
    panic::{self, AssertUnwindSafe},
    sync::mpsc::{self, Receiver},
    thread,
};

use rayon::ScopeFifo;

pub struct OrderedJobs<'a, 'scope, T> {
    scope: &'a ScopeFifo<'scope>,
    results: VecDeque<Receiver<thread::Result<T>>>,
}

impl<'a, 'scope, T: Send + 'scope> OrderedJobs<'a, 'scope, T> {
    pub fn new(scope: &'a ScopeFifo<'scope>) -> Self {
        Self { scope, results: VecDeque::new() }
    }

    /// The jobs whose results have not been taken.
    pub fn len(&self) -> usize {
        self.results.len()
    }

    pub fn start(&mut self, job: impl FnOnce() -> T + Send + 'scope) {
        let (sender, result) = mpsc::sync_channel(1);
        self.scope.spawn_fifo(move |_| _ = sender.send(panic::catch_unwind(AssertUnwindSafe(job))));
        self.results.push_back(result);
    }

    /// Waits for the oldest job, if there is one. A panic in the job is propagated.
    pub fn take(&mut self) -> Option<T> {
        let result = self.results.pop_front()?.recv().expect("every job sends its result");
        Some(result.unwrap_or_else(|payload| panic::resume_unwind(payload)))
    }
}
