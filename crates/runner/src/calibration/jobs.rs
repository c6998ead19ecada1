//! Numbered jobs on a pool of threads, whose results are taken in the order of their numbers.

use std::{
    collections::BTreeMap,
    ops::{ControlFlow, Range},
    panic::{self, AssertUnwindSafe},
    sync::{
        Mutex,
        atomic::{AtomicBool, AtomicU64, Ordering::Relaxed},
        mpsc::{self, RecvTimeoutError},
    },
};

use crate::{
    crew::{Crew, TICK, locked},
    error::Result,
};

impl Crew {
    /// Gives `take` the result of each job in order, until it breaks or none is left, so that timing decides nothing.
    ///
    /// A job may give up once its flag is set: no result is taken after that. `tick` is called on this thread, at the
    /// start and then many times a second.
    pub fn in_order<T: Send>(
        &self,
        numbers: Range<u64>,
        job: impl Fn(u64, &AtomicBool) -> T + Sync,
        take: impl FnMut(T) -> ControlFlow<()> + Send,
        mut tick: impl FnMut() -> Result<()>,
    ) -> Result<()> {
        let (next, halt) = (AtomicU64::new(numbers.start), AtomicBool::new(false));
        let queue = Mutex::new((numbers.start, BTreeMap::new(), take));
        let work = || {
            while let Some(number) =
                Some(next.fetch_add(1, Relaxed)).filter(|&n| n < numbers.end && !halt.load(Relaxed))
            {
                let result = job(number, &halt);
                let (due, waiting, take) = &mut *locked(&queue);
                waiting.insert(number, result);
                while let Some(result) = waiting.remove(due).filter(|_| !halt.load(Relaxed)) {
                    *due += 1;
                    halt.fetch_or(take(result).is_break(), Relaxed);
                }
            }
        };
        self.pool.in_place_scope(|scope| {
            let (alive, ended) = mpsc::channel::<()>();
            let (work, halt) = (&work, &halt);
            let start = self.on_each_worker(move || {
                let _alive = &alive;
                if let Err(panic) = panic::catch_unwind(AssertUnwindSafe(work)) {
                    halt.store(true, Relaxed);
                    panic::resume_unwind(panic);
                }
            });
            scope.spawn_broadcast(move |_, thread| start(thread));
            loop {
                tick().and_then(|()| self.watch.check()).inspect_err(|_| halt.store(true, Relaxed))?;
                if ended.recv_timeout(TICK) == Err(RecvTimeoutError::Disconnected) {
                    return Ok(());
                }
            }
        })
    }
}
