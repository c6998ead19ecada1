//! The hosts of one state in one tile.
//!
//! A count for each cell costs a cache miss at every change, so a state is only *counted* once something needs to look
//! its cells up. Until then, a listed state has only its roster, and any other state logs its arrivals. One such state
//! does not even do that, since its hosts are those that are in no other. None of this changes a result.

use std::borrow::Cow;

use super::{
    cell_count::CellCount,
    marks::Marks,
    roster::{Host, Roster, cell_of},
    selection::GROUP,
};
use crate::{
    Backend,
    models::landscape::{
        hosts::Step,
        rules::{Stage, Timing},
        sift::sift,
    },
    random::Draws,
    vector::{prefetch, set_bits},
};

/// A contact with the host in a slot of one of the tile's cells.
#[derive(Clone, Copy, Default)]
pub struct Hit {
    pub cell: u16,
    pub slot: u32,
}

/// Some of the hosts in one of the tile's cells.
#[derive(Clone, Copy, Default)]
pub struct LocalGroup {
    pub cell: u16,
    pub hosts: u32,
}

/// Hosts on their way from one state to another.
#[derive(Clone, Default)]
pub struct Departures {
    pub groups: Vec<LocalGroup>,
    pub singles: Vec<Host>,
}

impl Departures {
    pub fn is_empty(&self) -> bool {
        self.groups.is_empty() && self.singles.is_empty()
    }

    pub fn clear(&mut self) {
        self.groups.clear();
        self.singles.clear();
    }

    pub fn iter(&self) -> impl Iterator<Item = LocalGroup> {
        self.groups.iter().copied().chain(as_groups(&self.singles))
    }
}

fn as_groups(hosts: &[Host]) -> impl Iterator<Item = LocalGroup> {
    hosts.iter().map(|&host| LocalGroup { cell: cell_of(host), hosts: 1 })
}

/// The working memory of one thread.
#[derive(Default)]
pub struct Scratch {
    pub words: Vec<u64>,
    selection: Vec<u64>,
    /// For each cell, the hosts that are still to be found in a roster, and those that it still lists. The first
    /// is zero between uses.
    sought: Vec<[u32; 2]>,
    /// For each rule, the hosts that it has taken in this step.
    pub departures: Vec<Departures>,
    /// For each rule, the hazards that fields give its cells. Empty if it has none.
    pub hazards: Vec<Vec<f32>>,
    pub sums: Vec<f32>,
}

/// How a state knows the cells of its hosts.
#[derive(Clone, Copy, PartialEq)]
pub enum Tracking {
    /// Its `counts` are up to date.
    Counted,
    /// By its roster, or else by its log of arrivals.
    Uncounted,
    /// It has the hosts that no other state has.
    Remainder,
}

#[derive(Clone)]
pub struct Compartment<C> {
    pub total: u64,
    pub tracking: Tracking,
    /// By cell. It may be empty in place of all zeros.
    pub counts: Vec<C>,
    /// The hosts that are not yet in `counts`, if the state is not listed.
    arrivals: Vec<LocalGroup>,
    /// Empty unless the state is listed.
    pub roster: Roster,
}

/// Fetches all `counts` in order, if so many visits would reach most of their cache lines one miss at a time.
#[inline]
fn prefetch_for<C: CellCount>(visits: usize, counts: &[C]) {
    let per_line = 64 / size_of::<C>();
    if visits * per_line >= counts.len() {
        (0..counts.len()).step_by(per_line).for_each(|at| prefetch(counts, at));
    }
}

fn add_to_counts<C: CellCount>(counts: &mut Vec<C>, cells: usize, groups: impl Iterator<Item = LocalGroup>) {
    counts.resize(cells, C::default());
    let counts = counts.as_mut_slice();
    prefetch_for(groups.size_hint().0, counts);
    groups.for_each(move |group| counts[usize::from(group.cell)].add(group.hosts));
}

/// Appends each of the groups' hosts. Writing a fixed number of them saves a mispredicted loop on most groups.
fn repeat_cells(groups: &[LocalGroup], total: usize, listed: &mut Vec<Host>) {
    const FEW: usize = 16;
    let mut end = listed.len();
    listed.resize(end + total + FEW, 0);
    let rows = listed.as_mut_slice();
    for &LocalGroup { cell, hosts } in groups {
        rows[end..][..FEW].fill(cell.into());
        if hosts as usize > FEW {
            rows[end..][..hosts as usize].fill(cell.into());
        }
        end += hosts as usize;
    }
    listed.truncate(end);
}

impl<C: CellCount> Compartment<C> {
    pub fn new(stage: &Stage) -> Self {
        let (counts, arrivals) = Default::default();
        Self { total: 0, tracking: Tracking::Uncounted, counts, arrivals, roster: Roster::new(stage) }
    }

    pub fn clear(&mut self, tracking: Tracking) {
        (self.total, self.tracking) = (0, tracking);
        self.counts.clear();
        self.arrivals.clear();
        self.roster.clear();
    }

    /// The true counts of a tile with this many cells, or nothing in place of all zeros. Not for the remainder.
    pub fn current_counts(&self, cells: usize) -> Cow<'_, [C]> {
        if self.tracking == Tracking::Counted || self.total == 0 {
            return Cow::Borrowed(&self.counts);
        }
        let mut counts = self.counts.clone();
        add_to_counts(&mut counts, cells, self.arrivals.iter().copied().chain(as_groups(&self.roster.hosts)));
        Cow::Owned(counts)
    }

    pub fn start_counting(&mut self, counts: Vec<C>) {
        (self.counts, self.tracking) = (counts, Tracking::Counted);
        self.arrivals.clear();
    }

    /// Adds hosts, without the waits of listed ones, and returns their number.
    pub fn add(&mut self, stage: &Stage, cells: usize, arrived: &Departures) -> u64 {
        let in_groups: u64 = arrived.groups.iter().map(|group| u64::from(group.hosts)).sum();
        match self.tracking {
            Tracking::Counted => add_to_counts(&mut self.counts, cells, arrived.iter()),
            Tracking::Uncounted if !stage.is_listed => {
                self.arrivals.extend(arrived.iter());
                if self.arrivals.len() > cells / 2 {
                    add_to_counts(&mut self.counts, cells, self.arrivals.drain(..));
                }
            }
            _ => {}
        }
        if stage.is_listed {
            if in_groups > 0 {
                repeat_cells(&arrived.groups, in_groups as usize, &mut self.roster.hosts);
            }
            self.roster.hosts.extend_from_slice(&arrived.singles);
        }
        let hosts = in_groups + arrived.singles.len() as u64;
        self.total += hosts;
        hosts
    }

    /// The hosts of a cell are interchangeable, so those that are left in this state can count as its first slots.
    pub fn take_hit(&mut self, hits: &[Hit], taken: &mut Vec<Host>) {
        let counts = self.counts.as_mut_slice();
        let take = |_, Hit { cell, slot }| {
            let count = &mut counts[usize::from(cell)];
            let is_taken = slot < count.get();
            count.subtract(is_taken.into());
            ((), [is_taken])
        };
        sift(hits, take, |[hit]| hit.append_to(taken, |Hit { cell, .. }, ()| cell.into()));
    }

    /// Takes each listed host whose wait is over with this chance. `taken` must be empty.
    pub fn take_by_chance(
        &mut self,
        step: &Step<'_>,
        timing: Timing,
        chance: f64,
        taken: &mut Vec<Host>,
        draws: &mut Draws,
        Scratch { selection, .. }: &mut Scratch,
    ) {
        /// Below this chance, it is quicker to skip to the next host that is taken than to look at each.
        const RARE: f64 = 0.02;
        if timing == Timing::Always && chance < RARE {
            let (per_skip, mut end) = (1.0 / libm::log1p(-chance), self.roster.hosts.len());
            let mut skipped = || (libm::log1p(-draws.uniform()) * per_skip) as usize;
            while let Some(row) = end.checked_sub(skipped().saturating_add(1)) {
                taken.push(self.roster.swap_remove(row));
                end = row;
            }
        } else {
            self.roster.select_ready(timing, step.number as u32, step.context.backend, selection);
            if chance < 1.0 {
                selection.iter_mut().for_each(|bits| *bits = draws.keep_bits(*bits, chance));
            }
            self.roster.take_selected(selection, step.context.backend, taken);
        }
        self.uncount(taken);
    }

    fn uncount(&mut self, taken: &[Host]) {
        if self.tracking == Tracking::Counted {
            let counts = self.counts.as_mut_slice();
            prefetch_for(taken.len(), counts);
            taken.iter().for_each(|&host| counts[usize::from(cell_of(host))].subtract(1));
        }
    }

    /// Takes all hosts of the marked cells from a listed state. `taken` must be empty.
    pub fn take_listed(&mut self, marks: &Marks, backend: Backend, taken: &mut Vec<Host>, scratch: &mut Scratch) {
        self.roster.select_by_cell(marks.bits(), backend, &mut scratch.selection);
        self.roster.take_selected(&scratch.selection, backend, taken);
        self.uncount(taken);
    }

    /// Takes all hosts of the marked cells from a state that is counted, and not listed.
    #[inline(always)]
    pub fn take_counted(&mut self, marks: &Marks, mut visit: impl FnMut(LocalGroup)) {
        let counts = self.counts.as_mut_slice();
        marks.for_each_word(|first, bits| {
            // Most of a large disc has usually been emptied before.
            if bits == u64::MAX && counts[first..][..GROUP].iter().fold(0, |any, count| any | count.get()) == 0 {
                return;
            }
            for cell in set_bits(bits).map(|bit| first + bit) {
                visit(LocalGroup { cell: cell as u16, hosts: std::mem::take(&mut counts[cell]).get() });
            }
        });
    }

    /// Chooses the roster's rows for hosts that have been taken out of the counts, by selection sampling. A host that
    /// may not try the rule yet is put back, and dropped from `taken`.
    pub fn unlist(
        &mut self,
        step: &Step<'_>,
        timing: Timing,
        taken: &mut Departures,
        draws: &mut Draws,
        Scratch { selection, sought, .. }: &mut Scratch,
    ) {
        sought.resize(sought.len().max(self.counts.len()), [0; 2]);
        for LocalGroup { cell, hosts } in taken.iter() {
            let wanted = sought[usize::from(cell)][0] + hosts;
            sought[usize::from(cell)] = [wanted, wanted + self.counts[usize::from(cell)].get()];
        }
        taken.clear();
        selection.clear();
        selection.resize(self.roster.hosts.len().div_ceil(GROUP), 0);
        for (row, cell) in self.roster.hosts.iter().map(|&host| usize::from(cell_of(host))).enumerate() {
            let [wanted, listed] = &mut sought[cell];
            if *wanted == 0 {
                continue;
            }
            let is_chosen = wanted == listed || draws.below((*listed).into()) < (*wanted).into();
            (*wanted, *listed) = (*wanted - u32::from(is_chosen), *listed - 1);
            if is_chosen && self.roster.may_try(row, timing, step.number as u32) {
                selection[row / GROUP] |= 1 << (row % GROUP);
            } else if is_chosen {
                self.counts[cell].add(1);
            }
        }
        self.roster.take_selected(selection, step.context.backend, &mut taken.singles);
    }
}
