//! What a job on one band is given: the read-only [`Context`], and [`Scratch`] memory from a pool.

use std::sync::{Mutex, MutexGuard, PoisonError};

use rayon::prelude::*;

use super::{
    super::{
        rules::Rules,
        stream::{Day, PolarPoint},
        strip_layout::Column,
    },
    batched_draws::Blocks,
    compaction::Compactor,
    company::CompanyFinder,
    grid::Located,
    move_kernel::MoveKernel,
    planes::Planes,
    subgrids::Staging,
};
use crate::vector::Simd;

#[derive(Clone)]
pub struct Context<S> {
    pub simd: S,
    pub rules: Rules,
    pub day: Day,
}

/// Reusable buffers. Their contents are not kept from one job to the next.
pub struct Scratch<S: Simd> {
    pub kernel: MoveKernel<S>,
    pub planes: Planes<S, 4>,
    pub staging: Vec<Staging>,
    pub compactor: Compactor,
    pub company: CompanyFinder,
    /// The people that a job works on, as cell numbers.
    pub cells: Vec<u32>,
    /// The same people, as indices into the person table.
    pub indices: Vec<u32>,
    pub words: Vec<u32>,
    pub blocks: Blocks,
    pub positions: Vec<(u32, Column)>,
    pub located: Vec<Located>,
    pub points: Vec<PolarPoint>,
}

impl<S: Simd> Default for Scratch<S> {
    fn default() -> Self {
        let (kernel, planes, staging, compactor, company, [cells, indices, words], blocks, positions, located, points) =
            Default::default();
        Self { kernel, planes, staging, compactor, company, cells, indices, words, blocks, positions, located, points }
    }
}

/// Lends scratch memory to jobs. It holds only as many sets of buffers as there have been concurrent jobs.
pub struct ScratchPool<S: Simd>(Mutex<Vec<Scratch<S>>>);

impl<S: Simd> ScratchPool<S> {
    pub fn new() -> Self {
        Self(Mutex::default())
    }

    /// Runs `job` on each pair of entries, on the current thread pool and in any order.
    pub fn par_zip<A, B>(&self, first: A, second: B, job: impl Fn(A::Item, B::Item, &mut Scratch<S>) + Sync)
    where
        A: IntoParallelIterator<Iter: IndexedParallelIterator>,
        B: IntoParallelIterator<Iter: IndexedParallelIterator>,
    {
        // Rayon runs a single entry on the calling thread, so a grid of one band never waits for the pool.
        first.into_par_iter().zip(second).with_max_len(1).for_each(|(a, b)| self.with(|scratch| job(a, b, scratch)));
    }

    pub fn with<R>(&self, job: impl FnOnce(&mut Scratch<S>) -> R) -> R {
        let mut scratch = self.idle().pop().unwrap_or_default();
        let result = job(&mut scratch);
        self.idle().push(scratch);
        result
    }

    fn idle(&self) -> MutexGuard<'_, Vec<Scratch<S>>> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }
}
