//! Who has been in a state for a rule's `after`, without an age for each cell.
//!
//! Those who enter in one step come of age together, so they wait as a cohort in a queue and cost nothing meanwhile.
//! One who leaves early is only marked, and is dropped when the cohort comes up or when they enter the state again. A
//! cell is therefore in the queue at most once, and no `after` can make it longer than the band has cells.

use crate::{
    lattice::{CellList, Cells, Layout, Plane, Queue},
    vector::Simd,
};

pub struct Timer {
    after: u64,
    /// Each cohort, with the first step in which it tries the rule.
    queue: Queue<u64>,
    /// Those in the queue who have left the state.
    gone: Plane,
    gone_cells: u64,
    /// Those who have waited long enough and are still in the state.
    pub ripe: Plane,
    pub ripe_cells: u64,
}

impl Timer {
    pub fn new(layout: &Layout, after: u64) -> Self {
        let (gone, ripe) = (Plane::empty(layout), Plane::empty(layout));
        Self { after, queue: Queue::default(), gone, gone_cells: 0, ripe, ripe_cells: 0 }
    }

    pub fn clear(&mut self) {
        self.queue.clear();
        for (plane, cells) in [(&mut self.gone, &mut self.gone_cells), (&mut self.ripe, &mut self.ripe_cells)] {
            if std::mem::take(cells) > 0 {
                plane.clear();
            }
        }
    }

    #[inline(always)]
    pub fn vectorize<S: Simd>(&mut self, simd: S, step: u64, cells: Cells<'_>, spare: &mut CellList) {
        if self.gone_cells > 0 {
            self.gone.select(simd, cells, spare);
            if !spare.all().is_empty() {
                self.drop_gone(simd, spare);
            }
        }
        self.queue.push(step + self.after, cells);
    }

    /// Notes that cells which are waiting or ripe have left the state.
    #[inline(always)]
    pub fn leave<S: Simd>(&mut self, simd: S, cells: Cells<'_>, spare: &mut CellList) {
        self.ripe.take(simd, cells, spare);
        let ripe = spare.all();
        self.gone.flip(simd, cells);
        self.gone.flip(simd, ripe);
        self.ripe_cells -= ripe.count();
        self.gone_cells += cells.count() - ripe.count();
    }

    /// Appends those whose wait ends in this step to `due`, and forgets them.
    #[inline(always)]
    pub fn take_due<S: Simd>(&mut self, simd: S, step: u64, due: &mut CellList) {
        while self.queue.len() > 0 && *self.queue.label(0) <= step {
            self.take_oldest(simd, due);
        }
    }

    #[inline(always)]
    fn take_oldest<S: Simd>(&mut self, simd: S, list: &mut CellList) {
        let (Some(cohort), start) = (self.queue.pop(), list.end()) else { return };
        if self.gone_cells == 0 {
            return list.extend(cohort);
        }
        list.extend_with_some(
            simd,
            cohort,
            #[inline(always)]
            |place, cells| cells ^ self.gone.take_patch(simd, place, cells),
        );
        self.gone_cells -= cohort.count() - list.since(start).count();
    }

    /// Keeps cells that were due, for a rule that may not take them at once.
    #[inline(always)]
    pub fn ripen<S: Simd>(&mut self, simd: S, due: Cells<'_>) {
        self.ripe.flip(simd, due);
        self.ripe_cells += due.count();
    }

    /// Sends every cohort once round the queue, without those who have left.
    #[inline(always)]
    fn drop_gone<S: Simd>(&mut self, simd: S, kept: &mut CellList) {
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
