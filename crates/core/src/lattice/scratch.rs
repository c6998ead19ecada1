//! Working space for one band's step. Each thread keeps its own, so it stays in that core's cache.

use std::cell::Cell;

use super::{CellList, Trials};

#[derive(Default)]
pub struct Scratch {
    pub trials: Trials,
    pub hits: CellList,
    pub spare: [CellList; 2],
}

thread_local! {
    static SCRATCH: Cell<Option<Box<Scratch>>> = const { Cell::new(None) };
}

impl Scratch {
    /// Lends out this thread's scratch. If `work` panics it is dropped, so that no half-filled queue meets another run.
    #[inline(always)]
    pub fn with(work: impl FnOnce(&mut Self)) {
        let mut scratch = SCRATCH.take().unwrap_or_default();
        work(&mut scratch);
        SCRATCH.set(Some(scratch));
    }
}
