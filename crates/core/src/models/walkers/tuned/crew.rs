//! Sharing the bands of a grid among the threads of the current rayon pool.

use std::sync::{Mutex, MutexGuard, PoisonError};

use rayon::prelude::*;

use super::{super::stream::Dart, bulk::Sieve, floor::Floor, frame::Lanes, sheet::Sheet};
use crate::vector::Simd;

/// Working memory, which holds nothing from one job to the next.
pub struct Scratch<S: Simd> {
    pub floor: Floor<S>,
    pub sheet: Sheet<S, 4>,
    pub lanes: Vec<Lanes>,
    pub sieve: Sieve,
    /// The people whom a job is about, by the numbers of their cells.
    pub cells: Vec<u32>,
    /// And by the indices of their records.
    pub indices: Vec<u32>,
    pub words: Vec<u32>,
    pub draws: Vec<u32>,
    pub darts: Vec<Dart>,
}

impl<S: Simd> Default for Scratch<S> {
    fn default() -> Self {
        let (floor, sheet, lanes, sieve, [cells, indices, words, draws], darts) = Default::default();
        Self { floor, sheet, lanes, sieve, cells, indices, words, draws, darts }
    }
}

/// Lends working memory to jobs. There is only as much of it as there have been jobs at one time.
pub struct Crew<S: Simd> {
    idle: Mutex<Vec<Scratch<S>>>,
}

impl<S: Simd> Crew<S> {
    pub fn new() -> Self {
        Self { idle: Mutex::default() }
    }

    /// Does a job for each pair of entries, in any order.
    pub fn each<A, B>(&self, first: A, second: B, job: impl Fn(A::Item, B::Item, &mut Scratch<S>) + Sync)
    where
        A: IntoParallelIterator<Iter: IndexedParallelIterator>,
        B: IntoParallelIterator<Iter: IndexedParallelIterator>,
    {
        // Rayon runs a single entry on the calling thread, so a grid of one band never waits for the pool.
        first.into_par_iter().zip(second).with_max_len(1).for_each(|(a, b)| self.alone(|scratch| job(a, b, scratch)));
    }

    /// Does a job on this thread.
    pub fn alone<R>(&self, job: impl FnOnce(&mut Scratch<S>) -> R) -> R {
        let mut scratch = self.idle().pop().unwrap_or_default();
        let result = job(&mut scratch);
        self.idle().push(scratch);
        result
    }

    fn idle(&self) -> MutexGuard<'_, Vec<Scratch<S>>> {
        self.idle.lock().unwrap_or_else(PoisonError::into_inner)
    }
}
