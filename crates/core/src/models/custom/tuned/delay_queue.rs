//! The cells that have spent a rule's `after` steps in its state, found without an age for each cell.
//!
//! Cells that enter the state in the same step become eligible together, so they wait as one cohort in a queue, at no
//! cost per step. Deletion is lazy: a cell that leaves the state early is only marked as cancelled, and is dropped when
//! its cohort is due or when it enters the state again. A cell is therefore queued at most once, whatever `after` is.

use crate::{
    lattice::{CellList, CellSlice, Layout, ListQueue, Plane},
    vector::Simd,
};

pub struct DelayQueue {
    after: u64,
    /// Each cohort is labelled with the first step in which it tries the rule.
    queue: ListQueue<u64>,
    /// The queued cells that have left the state.
    cancelled: Plane,
    cancelled_count: u64,
    /// The cells that have waited long enough and are still in the state.
    pub eligible: Plane,
    pub eligible_count: u64,
}

impl DelayQueue {
    pub fn new(layout: &Layout, after: u64) -> Self {
        let (queue, cancelled, eligible) = (ListQueue::default(), Plane::empty(layout), Plane::empty(layout));
        Self { after, queue, cancelled, cancelled_count: 0, eligible, eligible_count: 0 }
    }

    pub fn clear(&mut self) {
        self.queue.clear();
        if std::mem::take(&mut self.cancelled_count) > 0 {
            self.cancelled.clear();
        }
        if std::mem::take(&mut self.eligible_count) > 0 {
            self.eligible.clear();
        }
    }

    /// Queues the `cells` that entered the state in `step`.
    #[inline(always)]
    pub fn enqueue<S: Simd>(&mut self, simd: S, step: u64, cells: CellSlice<'_>, spare: &mut CellList) {
        if self.cancelled_count > 0 {
            self.cancelled.select(simd, cells, spare);
            if !spare.all().is_empty() {
                self.purge_cancelled(simd, spare);
            }
        }
        self.queue.push(step + self.after, cells);
    }

    /// Records that `cells`, which are queued or eligible, have left the state.
    #[inline(always)]
    pub fn remove<S: Simd>(&mut self, simd: S, cells: CellSlice<'_>, spare: &mut CellList) {
        self.eligible.take(simd, cells, spare);
        let eligible = spare.all();
        self.cancelled.toggle(simd, cells);
        self.cancelled.toggle(simd, eligible);
        self.eligible_count -= eligible.count();
        self.cancelled_count += cells.count() - eligible.count();
    }

    /// Moves the cells whose wait ends in `step` from the queue to `due`.
    #[inline(always)]
    pub fn take_due<S: Simd>(&mut self, simd: S, step: u64, due: &mut CellList) {
        while self.queue.len() > 0 && *self.queue.label(0) <= step {
            self.take_oldest(simd, due);
        }
    }

    #[inline(always)]
    fn take_oldest<S: Simd>(&mut self, simd: S, list: &mut CellList) {
        let (Some(cohort), start) = (self.queue.pop(), list.end()) else { return };
        if self.cancelled_count == 0 {
            return list.extend(cohort);
        }
        list.extend_filtered(
            simd,
            cohort,
            #[inline(always)]
            |offset, cells| cells ^ self.cancelled.take_tile(simd, offset, cells),
        );
        self.cancelled_count -= cohort.count() - list.since(start).count();
    }

    /// Keeps cells that were due, for a rule that may not fire for them at once.
    #[inline(always)]
    pub fn add_eligible<S: Simd>(&mut self, simd: S, due: CellSlice<'_>) {
        self.eligible.toggle(simd, due);
        self.eligible_count += due.count();
    }

    /// Removes the cancelled cells from every cohort, by popping each cohort and pushing it again.
    #[inline(always)]
    fn purge_cancelled<S: Simd>(&mut self, simd: S, kept: &mut CellList) {
        for _ in 0..self.queue.len() {
            let due = *self.queue.label(0);
            kept.clear();
            self.take_oldest(simd, kept);
            if !kept.all().is_empty() {
                self.queue.push(due, kept.all());
            }
        }
    }
}
