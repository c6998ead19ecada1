//! The cells that have spent a rule's `after` steps in its state, found without an age for each cell.
//!
//! With a fixed wait, cells that enter the state in the same step become eligible together, so they wait as one cohort
//! in a queue, at no cost per step. Deletion is lazy: a cell that leaves the state early is only marked as cancelled,
//! and is dropped when its cohort is due or when it enters the state again. A cell is therefore queued at most once,
//! whatever `after` is. A random wait uses a [`Calendar`] instead.

use std::sync::Arc;

use super::calendar::Calendar;
use crate::{
    Seed,
    distribution::Wait,
    lattice::{CellList, CellSlice, Layout, ListQueue, Plane},
    vector::Simd,
};

#[derive(Clone)]
pub struct DelayQueue {
    waiting: Waiting,
    /// The cells that have waited long enough and are still in the state.
    pub eligible: Plane,
    pub eligible_count: u64,
}

#[derive(Clone)]
enum Waiting {
    Fixed(Cohorts),
    Random(Box<Calendar>),
}

#[derive(Clone)]
struct Cohorts {
    after: u64,
    /// Each cohort is labelled with the first step in which it tries the rule.
    queue: ListQueue<u64>,
    /// The queued cells that have left the state.
    cancelled: Plane,
    cancelled_count: u64,
}

impl DelayQueue {
    /// A `random` wait comes with the index of the first rule that shares it.
    pub fn new(layout: &Layout, after: u64, random: Option<(usize, Arc<Wait>)>) -> Self {
        let waiting = match random {
            Some((owner, wait)) => Waiting::Random(Box::new(Calendar::new(layout, owner, wait))),
            None => Waiting::Fixed(Cohorts {
                after,
                queue: ListQueue::default(),
                cancelled: Plane::empty(layout),
                cancelled_count: 0,
            }),
        };
        Self { waiting, eligible: Plane::empty(layout), eligible_count: 0 }
    }

    pub fn clear(&mut self) {
        match &mut self.waiting {
            Waiting::Random(calendar) => calendar.clear(),
            Waiting::Fixed(cohorts) => {
                cohorts.queue.clear();
                if std::mem::take(&mut cohorts.cancelled_count) > 0 {
                    cohorts.cancelled.clear();
                }
            }
        }
        if std::mem::take(&mut self.eligible_count) > 0 {
            self.eligible.clear();
        }
    }

    /// Queues the `cells` that entered the state in `step`.
    #[inline(always)]
    pub fn enqueue<S: Simd>(
        &mut self,
        simd: S,
        layout: &Layout,
        (seed, step): (Seed, u64),
        cells: CellSlice<'_>,
        spare: &mut CellList,
    ) {
        match &mut self.waiting {
            Waiting::Random(calendar) => calendar.enqueue(simd, layout, (seed, step), cells),
            Waiting::Fixed(cohorts) => cohorts.enqueue(simd, step, cells, spare),
        }
    }

    /// Records that `cells`, which are queued or eligible, have left the state.
    #[inline(always)]
    pub fn remove<S: Simd>(&mut self, simd: S, cells: CellSlice<'_>, spare: &mut CellList) {
        self.eligible.take(simd, cells, spare);
        let eligible = spare.all();
        let waiting = cells.count() - eligible.count();
        self.eligible_count -= eligible.count();
        match &mut self.waiting {
            _ if waiting == 0 => {}
            Waiting::Random(calendar) => calendar.cancel(simd, cells),
            Waiting::Fixed(cohorts) => {
                cohorts.cancelled.toggle(simd, cells);
                cohorts.cancelled.toggle(simd, eligible);
                cohorts.cancelled_count += waiting;
            }
        }
    }

    /// Moves the cells whose wait ends in `step` from the queue to `due`.
    #[inline(always)]
    pub fn take_due<S: Simd>(&mut self, simd: S, step: u64, due: &mut CellList) {
        match &mut self.waiting {
            Waiting::Random(calendar) => calendar.take_due(simd, step, due),
            Waiting::Fixed(cohorts) => {
                while cohorts.queue.len() > 0 && *cohorts.queue.label(0) <= step {
                    cohorts.take_oldest(simd, due);
                }
            }
        }
    }

    /// Keeps cells that were due, for a rule that may not fire for them at once.
    #[inline(always)]
    pub fn add_eligible<S: Simd>(&mut self, simd: S, due: CellSlice<'_>) {
        self.eligible.toggle(simd, due);
        self.eligible_count += due.count();
    }

    /// Draws the random waits that are not over after `step` again.
    pub fn redraw(&mut self, layout: &Layout, seed: Seed, step: u64) {
        if let Waiting::Random(calendar) = &mut self.waiting {
            calendar.redraw(layout, seed, step);
        }
    }
}

impl Cohorts {
    #[inline(always)]
    fn enqueue<S: Simd>(&mut self, simd: S, step: u64, cells: CellSlice<'_>, spare: &mut CellList) {
        if self.cancelled_count > 0 {
            self.cancelled.select(simd, cells, spare);
            if !spare.all().is_empty() {
                self.purge_cancelled(simd, spare);
            }
        }
        self.queue.push(step + self.after, cells);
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
