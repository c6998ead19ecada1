//! A roster: the hosts of one state in one tile, as a table with a row for each host, in no particular order.
//!
//! A random wait is drawn when the host enters, and a step finds the waits that are over by a vectorised scan. Steps and
//! waits together stay below 2^31.

use crate::{
    Backend,
    backend::dispatch,
    models::landscape::rules::{Stage, Timing},
    random::Draws,
    vector::{MAX_LANES, Simd, Words, prefetch},
};

#[derive(Clone, Default)]
pub struct Roster {
    pub cells: Vec<u16>,
    /// The step in which each host entered the state. Empty if the state has no wait.
    entered: Vec<u32>,
    /// For each random wait, the step in which it ends.
    due: Vec<Vec<u32>>,
}

impl Roster {
    pub fn bytes_per_host(stage: &Stage) -> u64 {
        (size_of::<u16>() + size_of::<u32>() * (usize::from(stage.has_waits()) + stage.random_waits.len())) as u64
    }

    pub fn clear(&mut self) {
        self.cells.clear();
        self.entered.clear();
        self.due.iter_mut().for_each(Vec::clear);
    }

    /// Completes the rows of the hosts that have been appended to `cells`.
    pub fn start_waits(&mut self, stage: &Stage, step: u32, backend: Backend, draws: &mut Draws, words: &mut Vec<u64>) {
        if !stage.has_waits() {
            return;
        }
        let new = self.cells.len() - self.entered.len();
        self.entered.resize(self.cells.len(), step);
        self.due.resize(stage.random_waits.len(), Vec::new());
        for (due, wait) in self.due.iter_mut().zip(&stage.random_waits) {
            let (table, uniforms): (_, &[u32]) =
                (wait.table(), bytemuck::cast_slice(draws.many(backend, new.div_ceil(2), words)));
            due.extend(uniforms[..new].iter().map(|&uniform| step + table.draw(uniform)));
        }
    }

    pub fn redraw_waits(&mut self, stage: &Stage, step: u32, draws: &mut Draws) {
        for (due, wait) in self.due.iter_mut().zip(&stage.random_waits) {
            for (due, &entered) in due.iter_mut().zip(&self.entered).filter(|(due, _)| **due > step) {
                *due = entered + wait.table().draw_longer_than(step - entered, draws.bits() as u32);
            }
        }
    }

    pub fn may_try(&self, row: usize, timing: Timing, step: u32) -> bool {
        match timing {
            Timing::Always => true,
            Timing::After(steps) => self.entered[row] + steps <= step,
            Timing::AfterRandom(wait) => self.due[wait][row] <= step,
        }
    }

    /// Replaces `rows` by those that [may try](Self::may_try) a rule, in ascending order.
    pub fn find_ready(&self, timing: Timing, step: u32, backend: Backend, rows: &mut Vec<u32>) {
        rows.clear();
        let (column, limit) = match timing {
            Timing::After(steps) if steps <= step => (&self.entered[..], step - steps),
            Timing::AfterRandom(wait) => (&self.due[wait][..], step),
            _ => (&[][..], 0),
        };
        let scanned = dispatch!(backend, simd => simd.vectorize(#[inline(always)] || find_at_most(simd, column, limit, rows)), else 0);
        rows.extend((scanned as u32..self.cells.len() as u32).filter(|&row| self.may_try(row as usize, timing, step)));
    }

    /// Prepares the cache for taking so many rows. The scan for them has already read the waits.
    pub fn prefetch(&self, rows: usize) {
        prefetch_for(rows, &self.cells);
        prefetch_for(rows, &self.entered);
    }

    /// Removes `rows`, which are in ascending order, and fills their places from the end.
    pub fn remove(&mut self, rows: &[u32]) {
        remove_rows(&mut self.cells, rows);
        self.due
            .iter_mut()
            .chain([&mut self.entered])
            .filter(|column| !column.is_empty())
            .for_each(|column| remove_rows(column, rows));
    }
}

/// Fetches all `items` in order, if so many visits would reach most of their cache lines one miss at a time.
#[inline]
pub fn prefetch_for<T: Copy>(visits: usize, items: &[T]) {
    let per_line = 64 / size_of::<T>();
    if visits * per_line >= items.len() {
        (0..items.len()).step_by(per_line).for_each(|at| prefetch(items, at));
    }
}

#[inline]
fn remove_rows<T: Copy>(column: &mut Vec<T>, rows: &[u32]) {
    /// Memory is given back as a wave passes, unless there is little of it.
    const KEPT_CAPACITY: usize = 1 << 14;
    let (items, len) = (column.as_mut_slice(), rows.len());
    for (&row, last) in rows.iter().rev().zip((0..items.len()).rev()) {
        items[row as usize] = items[last];
    }
    column.truncate(column.len() - len);
    if column.capacity() > KEPT_CAPACITY.max(4 * column.len()) {
        column.shrink_to(2 * column.len());
    }
}

/// Appends the positions of the values up to `limit` among the whole vectors, and returns how many values those hold.
#[inline(always)]
fn find_at_most<S: Simd>(simd: S, values: &[u32], limit: u32, rows: &mut Vec<u32>) -> usize {
    const CHUNK: usize = 256;
    let (mut found, whole) = ([0; CHUNK + MAX_LANES], values.len() - values.len() % S::LANES);
    for (start, chunk) in (0..).step_by(CHUNK).zip(values[..whole].chunks(CHUNK)) {
        let mut len = 0;
        for (first, vector) in (start..).step_by(S::LANES).zip(chunk.chunks_exact(S::LANES)) {
            // Subtracting `limit + 1` sets the top bit of exactly the values that are wanted.
            let lanes = simd.load(vector).add(simd.splat(!limit)).shr(31).nonzero();
            simd.lane_indices(lanes).add(simd.splat(first)).store(&mut found[len..]);
            len += S::count_lanes(lanes);
        }
        rows.extend_from_slice(&found[..len]);
    }
    whole
}
