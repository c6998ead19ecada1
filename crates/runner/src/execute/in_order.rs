//! Numbered runs whose results are used in the order of their numbers, so that timing decides nothing.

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
    Control, Queue, WorkerPool,
    recorder::{Advance, Recorder, Timer},
};
use crate::{Progress, error::Result, plan::Batch};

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
            return Advance::Unfinished { share: 0.0, is_persistent: false };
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
    /// Gives `consume` the results of `make_run` in order, until it breaks or none is left. It is called on this thread,
    /// many times a second and at times with no results, and keeps the progress up to date.
    ///
    /// A run may give up once its flag is set, and its result is then not used. A run's panic is passed on.
    pub fn run_in_order<T: Send + 'static>(
        &self,
        numbers: Range<u32>,
        make_run: impl Fn(u32, &AtomicBool) -> T + Send + Sync + 'static,
        progress: &mut Progress,
        mut consume: impl FnMut(&mut dyn Iterator<Item = T>, &mut Progress) -> Result<ControlFlow<()>>,
    ) -> Result<()> {
        let (make_run, mut waiting, mut due) = (Arc::new(make_run), BTreeMap::new(), numbers.start);
        let queue = Queue::ascending(Batch { point: 0, start: numbers.start, end: numbers.end });
        let new_recorder = move || ResultRecorder { make_run: make_run.clone(), results: Vec::new() };
        self.watch.report(*progress);
        let ending = self.run(queue, new_recorder, progress, |results, failures, progress| {
            waiting.extend(results);
            let mut ready = std::iter::from_fn(|| waiting.remove(&due).inspect(|_| due += 1));
            let is_over = consume(&mut ready, progress)?.is_break() || !failures.is_empty();
            Ok(if is_over { Control::Cancel } else { Control::Continue })
        })?;
        if let Some(failure) = ending.failures.into_iter().next() {
            panic::resume_unwind(Box::new(failure.message));
        }
        self.watch.check()
    }
}
