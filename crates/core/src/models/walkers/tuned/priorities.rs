//! The priorities of one band's candidates in a random selection, and the search for the cutoff across all bands.

use rayon::prelude::*;

use super::{
    super::selection::{Priority, Selection},
    context::{Scratch, ScratchPool},
};
use crate::{Site, random::Chance, vector::Simd};

const BINS: usize = 256;

/// Radix selection: a histogram of the top byte locates the cutoff, so that only one bin has to be searched.
#[inline(always)]
fn bin(priority: Priority) -> usize {
    priority.draw() as usize >> (32 - BINS.ilog2())
}

pub struct Priorities {
    values: Vec<Priority>,
    histogram: [usize; BINS],
}

impl Default for Priorities {
    fn default() -> Self {
        Self { values: Vec::new(), histogram: [0; BINS] }
    }
}

impl Priorities {
    pub fn len(&self) -> usize {
        self.values.len()
    }

    /// Starts a selection by drawing one priority for each person in `scratch.cells`. Only the priorities in the lowest
    /// `share` of all values are kept.
    pub fn draw<S: Simd>(&mut self, simd: S, site: Site, share: f64, scratch: &mut Scratch<S>) {
        self.clear();
        let (Scratch { compactor, cells, blocks, .. }, chance) = (scratch, Chance::new(share));
        let [draws] = blocks.draw(simd, (site, 0), cells.iter().copied());
        let kept = compactor.indices_where(simd, draws.iter().map(move |&draw| chance.happens(draw)));
        self.extend(kept.iter().map(|&index| Priority::new(draws[index as usize], cells[index as usize])));
    }

    /// Starts a selection with one priority per contact. `scratch.words` holds the contact counts, each at least 1.
    pub fn draw_per_contact<S: Simd>(&mut self, simd: S, site: Site, scratch: &mut Scratch<S>) {
        self.clear();
        for nth in 0.. {
            let Scratch { compactor, cells, words: contacts, blocks, .. } = scratch;
            let [draws] = blocks.draw(simd, (site, nth), cells.iter().copied());
            self.extend(draws.iter().zip(&*cells).map(|(&draw, &cell)| Priority::new(draw, cell)));
            let with_more = compactor.indices_where(simd, contacts.iter().map(move |&contacts| contacts > nth + 1));
            if with_more.is_empty() {
                return;
            }
            for (to, &from) in with_more.iter().enumerate() {
                (cells[to], contacts[to]) = (cells[from as usize], contacts[from as usize]);
            }
            cells.truncate(with_more.len());
            contacts.truncate(with_more.len());
        }
    }

    fn clear(&mut self) {
        self.values.clear();
        self.histogram.fill(0);
    }

    fn extend(&mut self, priorities: impl Iterator<Item = Priority>) {
        let old_len = self.len();
        self.values.extend(priorities);
        self.values[old_len..].iter().for_each(|&priority| self.histogram[bin(priority)] += 1);
    }

    /// Lists in `scratch.cells` the cell of each priority up to and including `cutoff`.
    pub fn list_selected<S: Simd>(&self, simd: S, cutoff: Option<Priority>, scratch: &mut Scratch<S>) {
        scratch.cells.clear();
        if let Some(cutoff) = cutoff {
            let selected = scratch.compactor.indices_where(simd, self.values.iter().map(move |&value| value <= cutoff));
            scratch.cells.extend(selected.iter().map(|&index| self.values[index as usize].cell()));
        }
    }

    /// The highest priority of all bands that is selected, or `None` if none can be.
    pub fn cutoff<S: Simd>(simd: S, bands: &[Self], selection: Selection, pool: &ScratchPool<S>) -> Option<Priority> {
        let wanted = match selection {
            Selection::Bernoulli(p) => return Priority::cutoff(p),
            Selection::WithoutReplacement(count) => count.min(bands.iter().map(Self::len).sum::<usize>() as u64),
        };
        let (mut last_bin, mut rank) = (0, (wanted as usize).checked_sub(1)?);
        while let Some(beyond) = rank.checked_sub(bands.iter().map(|band| band.histogram[last_bin]).sum()) {
            (last_bin, rank) = (last_bin + 1, beyond);
        }
        let in_last_bin = |band: &Self| -> Vec<_> {
            let are_inside = band.values.iter().map(move |&value| bin(value) == last_bin);
            let value = |&index: &u32| band.values[index as usize];
            pool.with(|scratch| scratch.compactor.indices_where(simd, are_inside).iter().map(value).collect())
        };
        let mut contenders = bands.par_iter().map(in_last_bin).collect::<Vec<_>>().concat();
        Some(*contenders.select_nth_unstable(rank).1)
    }
}
