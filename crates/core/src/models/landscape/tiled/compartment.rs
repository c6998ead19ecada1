//! The hosts of one state in one tile.
//!
//! A count for each cell costs a cache miss at every change, so a state is only *counted* once something needs to look
//! its cells up. Until then, a listed state has only its roster, and any other state logs its arrivals. Whether a state
//! is counted changes no result.

use std::borrow::Cow;

use super::roster::{Roster, prefetch_for};
use crate::{
    models::landscape::{
        hosts::Step,
        rules::{Stage, Timing},
        sift::sift,
    },
    random::{Draws, to_unit},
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

/// The working memory of one thread.
#[derive(Default)]
pub struct Scratch {
    pub words: Vec<u64>,
    rows: Vec<u32>,
    /// For each cell, the hosts that are still to be found in a roster, and those that it still lists. Zero between uses.
    sought: Vec<[u32; 2]>,
    /// A flag for each cell. False between uses.
    pub marked: Vec<bool>,
    /// For each rule, the hosts that it has taken in this step.
    pub departures: Vec<Vec<LocalGroup>>,
}

#[derive(Clone, Default)]
pub struct Compartment {
    pub total: u64,
    /// Whether `counts` is up to date.
    pub is_counted: bool,
    /// By cell. It may be empty in place of all zeros.
    pub counts: Vec<u32>,
    /// The hosts that are not yet in `counts`, if the state is not listed.
    arrivals: Vec<LocalGroup>,
    /// Empty unless the state is listed.
    pub roster: Roster,
}

fn add_to_counts(counts: &mut Vec<u32>, cells: usize, groups: impl Iterator<Item = LocalGroup>) {
    counts.resize(cells, 0);
    prefetch_for(groups.size_hint().0, counts);
    groups.for_each(|group| counts[usize::from(group.cell)] += group.hosts);
}

/// Appends the cell of each of the groups' hosts. Writing a fixed number of them saves a mispredicted loop on most groups.
fn repeat_cells(groups: &[LocalGroup], hosts: usize, cells: &mut Vec<u16>) {
    const FEW: usize = 16;
    let mut end = cells.len();
    cells.resize(end + hosts + FEW, 0);
    for &LocalGroup { cell, hosts } in groups {
        cells[end..][..FEW].fill(cell);
        if hosts as usize > FEW {
            cells[end..][..hosts as usize].fill(cell);
        }
        end += hosts as usize;
    }
    cells.truncate(end);
}

impl Compartment {
    pub fn clear(&mut self, is_counted: bool) {
        (self.total, self.is_counted) = (0, is_counted);
        self.counts.clear();
        self.arrivals.clear();
        self.roster.clear();
    }

    /// The true counts of a tile with this many cells, or nothing in place of all zeros.
    pub fn current_counts(&self, cells: usize) -> Cow<'_, [u32]> {
        if self.is_counted || self.total == 0 {
            return Cow::Borrowed(&self.counts);
        }
        let (mut counts, listed) =
            (self.counts.clone(), self.roster.cells.iter().map(|&cell| LocalGroup { cell, hosts: 1 }));
        add_to_counts(&mut counts, cells, self.arrivals.iter().copied().chain(listed));
        Cow::Owned(counts)
    }

    pub fn start_counting(&mut self, cells: usize) {
        if let Cow::Owned(counts) = self.current_counts(cells) {
            self.counts = counts;
        }
        self.arrivals.clear();
        self.is_counted = true;
    }

    /// Adds hosts, without the waits of listed ones, and returns their number.
    pub fn add(&mut self, stage: &Stage, cells: usize, groups: &[LocalGroup]) -> u64 {
        let hosts = groups.iter().map(|group| u64::from(group.hosts)).sum();
        self.total += hosts;
        if self.is_counted {
            add_to_counts(&mut self.counts, cells, groups.iter().copied());
        } else if !stage.is_listed {
            self.arrivals.extend_from_slice(groups);
            if self.arrivals.len() > cells / 2 {
                add_to_counts(&mut self.counts, cells, self.arrivals.drain(..));
            }
        }
        let listed = &mut self.roster.cells;
        match hosts == groups.len() as u64 {
            _ if !stage.is_listed => {}
            true => listed.extend(groups.iter().map(|group| group.cell)),
            false => repeat_cells(groups, hosts as usize, listed),
        }
        hosts
    }

    /// The hosts of a cell are interchangeable, so those that are left in this state can count as its first slots.
    pub fn take_hit(&mut self, hits: &[Hit], taken: &mut Vec<LocalGroup>) {
        let counts = self.counts.as_mut_slice();
        let take = |_, Hit { cell, slot }| {
            let count = &mut counts[usize::from(cell)];
            let is_taken = slot < *count;
            *count -= u32::from(is_taken);
            ((), [is_taken])
        };
        sift(hits, take, |[hit]| hit.append_to(taken, |Hit { cell, .. }, ()| LocalGroup { cell, hosts: 1 }));
    }

    /// Takes each listed host whose wait is over with this chance.
    pub fn take_by_chance(
        &mut self,
        step: &Step<'_>,
        timing: Timing,
        chance: f64,
        taken: &mut Vec<LocalGroup>,
        draws: &mut Draws,
        scratch: &mut Scratch,
    ) {
        /// Below this chance, it is quicker to skip to the next host that is taken than to draw for each.
        const RARE: f64 = 0.05;
        let (Scratch { words, rows, .. }, backend) = (scratch, step.context.backend);
        let ready = if timing == Timing::Always && chance < RARE {
            rows.clear();
            self.roster.cells.len()
        } else {
            self.roster.find_ready(timing, step.number as u32, backend, rows);
            rows.len()
        };
        if chance < RARE {
            let (per_skip, mut next, mut kept) = (1.0 / libm::log1p(-chance), 0usize, 0);
            while let Some(at) =
                next.checked_add((libm::log1p(-draws.uniform()) * per_skip) as usize).filter(|&at| at < ready)
            {
                match timing {
                    Timing::Always => rows.push(at as u32),
                    _ => rows[kept] = rows[at],
                }
                (next, kept) = (at + 1, kept + 1);
            }
            rows.truncate(kept);
        } else if chance < 1.0 {
            let mut kept = 0;
            for (at, &word) in draws.many(backend, ready, words).iter().enumerate() {
                rows[kept] = rows[at];
                kept += usize::from(to_unit(word) < chance);
            }
            rows.truncate(kept);
        }
        self.take_rows(rows, taken);
    }

    /// Takes all hosts of the `cells`, which are also `marked` in the scratch.
    pub fn take_cells(
        &mut self,
        stage: &Stage,
        cells: &[LocalGroup],
        taken: &mut Vec<LocalGroup>,
        scratch: &mut Scratch,
    ) {
        if stage.is_listed {
            let Scratch { rows, marked, .. } = scratch;
            rows.resize(self.roster.cells.len(), 0);
            let (slots, marked, mut len) = (rows.as_mut_slice(), marked.as_slice(), 0);
            for (row, &cell) in (0..).zip(&self.roster.cells) {
                slots[len] = row;
                len += usize::from(marked[usize::from(cell)]);
            }
            rows.truncate(len);
            return self.take_rows(rows, taken);
        }
        let counts = self.counts.as_mut_slice();
        let take = |_, LocalGroup { cell, .. }| {
            let hosts = std::mem::take(&mut counts[usize::from(cell)]);
            (hosts, [hosts > 0])
        };
        sift(cells, take, |[occupied]| occupied.append_to(taken, |group, hosts| LocalGroup { hosts, ..group }));
    }

    /// `taken` must be empty.
    fn take_rows(&mut self, rows: &[u32], taken: &mut Vec<LocalGroup>) {
        self.roster.prefetch(rows.len());
        prefetch_for(rows.len(), &self.counts);
        let cells = self.roster.cells.as_slice();
        taken.extend(rows.iter().map(|&row| LocalGroup { cell: cells[row as usize], hosts: 1 }));
        if self.is_counted {
            taken.iter().for_each(|group| self.counts[usize::from(group.cell)] -= 1);
        }
        self.roster.remove(rows);
    }

    /// Chooses the roster's rows for hosts that have been taken out of the counts, by selection sampling. A host that
    /// may not try the rule yet is put back, and dropped from `taken`.
    pub fn unlist(
        &mut self,
        taken: &mut Vec<LocalGroup>,
        (timing, step): (Timing, u32),
        draws: &mut Draws,
        scratch: &mut Scratch,
    ) {
        let Scratch { rows, sought, .. } = scratch;
        sought.resize(sought.len().max(self.counts.len()), [0; 2]);
        for LocalGroup { cell, hosts } in taken.drain(..) {
            let wanted = sought[usize::from(cell)][0] + hosts;
            sought[usize::from(cell)] = [wanted, wanted + self.counts[usize::from(cell)]];
        }
        rows.clear();
        for (row, &cell) in self.roster.cells.iter().enumerate() {
            let [wanted, listed] = &mut sought[usize::from(cell)];
            if *wanted == 0 {
                continue;
            }
            let is_chosen = wanted == listed || draws.below((*listed).into()) < (*wanted).into();
            (*wanted, *listed) = (*wanted - u32::from(is_chosen), *listed - 1);
            if is_chosen && self.roster.may_try(row, timing, step) {
                rows.push(row as u32);
                taken.push(LocalGroup { cell, hosts: 1 });
            } else if is_chosen {
                self.counts[usize::from(cell)] += 1;
            }
        }
        self.roster.remove(rows);
    }
}
