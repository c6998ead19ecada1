//! Making numbered runs in parallel and consuming their results in order, so that timing cannot affect the outcome.

use std::{
    collections::BTreeMap,
    ops::{ControlFlow, Range},
    panic,
    sync::{
        Arc,
        atomic::{AtomicBool, Ordering},
    },
};

use super::{
    recorder::{Advance, Recorder, Timer},
    work_queue::WorkQueue,
    worker_pool::{Control, WorkerPool},
};
use crate::{
    error::Result,
    plan::{Batch, Progress},
};

/// Keeps what a function returns for each run.
struct ResultRecorder<F, T> {
    make_run: Arc<F>,
    results: Vec<(u32, T)>,
}

impl<F: Fn(u32, &AtomicBool) -> T, T: Send + 'static> Recorder for ResultRecorder<F, T> {
    type Simulation = ();
    type Records = Vec<(u32, T)>;

    fn advance(&mut self, _: &mut Option<()>, batch: Batch, timer: Timer<'_>) -> Advance {
        let result = (self.make_run)(batch.start, &timer.clock.stopped);
        if timer.clock.stopped.load(Ordering::Relaxed) {
            return Advance::Unfinished { fraction: 0.0, is_persistent: false };
        }
        self.results.push((batch.start, result));
        Advance::Finished
    }

    fn is_full(&self) -> bool {
        false
    }

    fn take(&mut self) -> (Self::Records, u128) {
        (std::mem::take(&mut self.results), 0)
    }
}

impl WorkerPool {
    /// Passes the results of `make_run` to `consume` in order, until `consume` breaks or no run is left.
    ///
    /// `consume` is called on this thread many times a second, sometimes with no results, and updates the progress. A
    /// run may return early once its flag is set, and its result is then discarded. A panic in a run is propagated.
    pub fn run_in_order<T: Send + 'static>(
        &self,
        numbers: Range<u32>,
        make_run: impl Fn(u32, &AtomicBool) -> T + Send + Sync + 'static,
        progress: &mut Progress,
        mut consume: impl FnMut(&mut dyn Iterator<Item = T>, &mut Progress) -> Result<ControlFlow<()>>,
    ) -> Result<()> {
        let (make_run, mut waiting, mut next_due) = (Arc::new(make_run), BTreeMap::new(), numbers.start);
        let queue = WorkQueue::ascending(Batch { point: 0, start: numbers.start, end: numbers.end });
        let new_recorder = move || ResultRecorder { make_run: make_run.clone(), results: Vec::new() };
        self.monitor.report(*progress);
        let outcome = self.run(queue, new_recorder, progress, |results, failures, progress| {
            waiting.extend(results);
            let mut ready = std::iter::from_fn(|| waiting.remove(&next_due).inspect(|_| next_due += 1));
            let is_over = consume(&mut ready, progress)?.is_break() || !failures.is_empty();
            Ok(if is_over { Control::Cancel } else { Control::Continue })
        })?;
        if let Some(failure) = outcome.failures.into_iter().next() {
            panic::resume_unwind(Box::new(failure.message));
        }
        self.monitor.check_stop()
    }
}
