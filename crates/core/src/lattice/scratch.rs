//! Scratch space for one band's step. Each thread has its own, which therefore stays in that core's cache.

use std::cell::Cell;

use super::{BernoulliSampler, CellList};

#[derive(Default)]
pub struct Scratch {
    pub sampler: BernoulliSampler,
    pub hits: CellList,
    pub spare: [CellList; 2],
}

thread_local! {
    static SCRATCH: Cell<Option<Box<Scratch>>> = const { Cell::new(None) };
}

impl Scratch {
    /// Runs `work` with this thread's scratch. A panic drops the scratch, so that no other run finds it half filled.
    #[inline(always)]
    pub fn with(work: impl FnOnce(&mut Self)) {
        let mut scratch = SCRATCH.take().unwrap_or_default();
        work(&mut scratch);
        SCRATCH.set(Some(scratch));
    }
}
