//! A roster: the hosts of one state in one tile, as a table with a row for each host.
//!
//! A row has the host's cell and its [stamps](super::stamp). A random wait is drawn when the host enters, and a step
//! finds the waits that are over by a vectorised scan. It [selects](super::selection) their rows.

use super::{
    selection::{self, GROUP},
    stamp::{LONGEST_SHORT_WAIT, RENEWAL_STEPS, Stamps},
};
use crate::{
    Backend,
    backend::dispatch,
    models::landscape::rules::{Stage, Timing},
    random::Draws,
    vector::{BitTable, MAX_LANES, Simd, bit_of},
};

/// The first word of a roster's row, whose low half is the host's cell. The high half may hold stamps, or old ones.
pub type Host = u32;

#[inline(always)]
pub fn cell_of(host: Host) -> u16 {
    host as u16
}

#[derive(Clone)]
pub struct Roster {
    stamps: Stamps,
    /// The first column.
    pub hosts: Vec<Host>,
    other_columns: Vec<Vec<u32>>,
}

impl Roster {
    pub fn new(stage: &Stage) -> Self {
        let stamps = Stamps::new(stage);
        Self { stamps, hosts: Vec::new(), other_columns: vec![Vec::new(); stamps.columns - 1] }
    }

    pub fn bytes_per_host(stage: &Stage) -> u64 {
        (Stamps::new(stage).columns * size_of::<u32>()) as u64
    }

    fn column(&self, column: usize) -> &[u32] {
        column.checked_sub(1).map_or(&self.hosts, |other| &self.other_columns[other])
    }

    fn column_mut(&mut self, column: usize) -> &mut [u32] {
        column.checked_sub(1).map_or(&mut self.hosts, |other| &mut self.other_columns[other])
    }

    pub fn clear(&mut self) {
        self.hosts.clear();
        self.other_columns.iter_mut().for_each(Vec::clear);
    }

    /// Completes the rows from `first` on, which have been appended to `hosts`.
    pub fn start_waits(
        &mut self,
        first: usize,
        stage: &Stage,
        (step, backend): (u32, Backend),
        draws: &mut Draws,
        words: &mut Vec<u64>,
    ) {
        if !stage.has_waits() {
            return;
        }
        let (stamps, len) = (self.stamps, self.hosts.len());
        self.other_columns.iter_mut().for_each(|column| column.resize(len, 0));
        let entered = stamps.entered();
        self.column_mut(entered.column)[first..].iter_mut().for_each(|word| entered.set(word, step));
        for (wait, table) in stage.random_waits.iter().map(|wait| wait.table()).enumerate() {
            let (due, leading_bits): (_, &[u16]) =
                (stamps.due(wait), bytemuck::cast_slice(draws.many(backend, (len - first).div_ceil(4), words)));
            let rows = self.column_mut(due.column)[first..].iter_mut().zip(leading_bits);
            let mut draw = |leading| step + table.draw_by_halves(leading, || draws.bits() as u16);
            // With the stamp's place as a constant, the loop is twice as fast.
            match stamps.are_bytes {
                true => rows.for_each(|(word, &leading)| stamps.due(0).set(word, draw(leading))),
                false => rows.for_each(|(word, &leading)| *word = draw(leading)),
            }
        }
    }

    pub fn redraw_waits(&mut self, stage: &Stage, step: u32, draws: &mut Draws) {
        let (entered, longest) = (self.stamps.entered(), if self.stamps.are_bytes { LONGEST_SHORT_WAIT } else { !0 });
        for (wait, table) in stage.random_waits.iter().map(|wait| wait.table()).enumerate() {
            let due = self.stamps.due(wait);
            for row in 0..self.hosts.len() {
                if due.age(self.column(due.column)[row], step) < 0 {
                    let waited = entered.age(self.column(entered.column)[row], step) as u32;
                    let wait = table.draw_longer_than(waited, draws.bits() as u32).min(longest);
                    due.set(&mut self.column_mut(due.column)[row], step - waited + wait);
                }
            }
        }
    }

    /// Call this in every step.
    pub fn renew_stamps(&mut self, step: u32) {
        if step.is_multiple_of(RENEWAL_STEPS) && self.stamps.are_bytes {
            self.stamps.entered().renew(&mut self.hosts, step, LONGEST_SHORT_WAIT);
            self.stamps.due(0).renew(&mut self.hosts, step, 0);
        }
    }

    pub fn may_try(&self, row: usize, timing: Timing, step: u32) -> bool {
        let stamp = self.stamps.of(timing);
        stamp.is_none_or(|(stamp, least)| stamp.age(self.column(stamp.column)[row], step) >= least as i32)
    }

    /// Selects the rows that [may try](Self::may_try) a rule.
    pub fn select_ready(&self, timing: Timing, step: u32, backend: Backend, selection: &mut Vec<u64>) {
        let Some((stamp, least)) = self.stamps.of(timing) else { return self.select_all(selection) };
        dispatch!(backend, simd => simd.vectorize(#[inline(always)] || {
            self.select_by_vectors(simd, stamp.column, selection, #[inline(always)] |words| {
                stamp.have_reached_age(simd, words, step, least)
            });
        }), else self.select_rows(selection, |row| self.may_try(row, timing, step)));
    }

    /// Selects the hosts whose cells have their bit set.
    pub fn select_by_cell(&self, cells: &BitTable, backend: Backend, selection: &mut Vec<u64>) {
        dispatch!(backend, simd => simd.vectorize(#[inline(always)] || {
            self.select_by_vectors(simd, 0, selection, #[inline(always)] |hosts| simd.look_up_bits(cells, hosts));
        }), else self.select_rows(selection, |row| bit_of(cells, self.hosts[row]) == 1));
    }

    fn select_all(&self, selection: &mut Vec<u64>) {
        let len = self.hosts.len();
        selection.clear();
        selection.extend((0..len).step_by(GROUP).map(|first| u64::MAX >> (first + GROUP).saturating_sub(len)));
    }

    fn select_rows(&self, selection: &mut Vec<u64>, is_selected: impl Fn(usize) -> bool) {
        self.select_all(selection);
        let others = (0..self.hosts.len()).filter(|&row| !is_selected(row));
        others.for_each(|row| selection[row / GROUP] ^= 1 << (row % GROUP));
    }

    /// `selected` gives a bit for each word of a vector from this column.
    #[inline(always)]
    fn select_by_vectors<S: Simd>(
        &self,
        simd: S,
        column: usize,
        selection: &mut Vec<u64>,
        selected: impl Fn(S::Words) -> u32,
    ) {
        let ((groups, rest), mut last) = (self.column(column).as_chunks::<GROUP>(), [0; GROUP]);
        last[..rest.len()].copy_from_slice(rest);
        self.select_all(selection);
        for (bits, group) in selection.iter_mut().zip(groups.iter().chain([&last])) {
            let mut all = 0;
            for first in (0..GROUP).step_by(S::LANES) {
                all |= u64::from(selected(simd.load(&group[first..]))) << first;
            }
            *bits &= all;
        }
    }

    /// Moves the selected hosts to the end of `taken`.
    pub fn take_selected(&mut self, selection: &[u64], backend: Backend, taken: &mut Vec<Host>) {
        let (before, leaving) = (taken.len(), selection.iter().map(|bits| bits.count_ones() as usize).sum::<usize>());
        for column in self.other_columns.iter_mut().chain([&mut self.hosts]).filter(|_| leaving > 0) {
            taken.resize(before + leaving + MAX_LANES, 0);
            selection::remove(backend, column, selection, leaving, &mut taken[before..]);
        }
        taken.truncate(before + leaving);
    }

    /// Removes one host, and fills its place from the end.
    pub fn swap_remove(&mut self, row: usize) -> Host {
        self.other_columns.iter_mut().for_each(|column| _ = column.swap_remove(row));
        self.hosts.swap_remove(row)
    }
}
