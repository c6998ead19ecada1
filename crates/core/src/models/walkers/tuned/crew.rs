//! Sharing the bands of a grid among the threads of the current rayon pool.

use std::sync::{Mutex, MutexGuard, PoisonError};

use rayon::prelude::*;

use super::band::Scratch;

/// Lends working memory to jobs. There is only as much of it as there have been jobs at one time.
#[derive(Default)]
pub struct Crew {
    idle: Mutex<Vec<Scratch>>,
}

impl Crew {
    /// Does a job for each pair of entries, in any order.
    pub fn each<A, B>(&self, first: A, second: B, job: impl Fn(A::Item, B::Item, &mut Scratch) + Sync)
    where
        A: IntoParallelIterator<Iter: IndexedParallelIterator>,
        B: IntoParallelIterator<Iter: IndexedParallelIterator>,
    {
        // Rayon runs a single entry on the calling thread, so a grid of one band never waits for the pool.
        first.into_par_iter().zip(second).with_max_len(1).for_each(|(a, b)| self.alone(|scratch| job(a, b, scratch)));
    }

    /// Does a job on this thread.
    pub fn alone<R>(&self, job: impl FnOnce(&mut Scratch) -> R) -> R {
        let mut scratch = self.idle().pop().unwrap_or_default();
        let result = job(&mut scratch);
        self.idle().push(scratch);
        result
    }

    fn idle(&self) -> MutexGuard<'_, Vec<Scratch>> {
        self.idle.lock().unwrap_or_else(PoisonError::into_inner)
    }
}
