//! The tickets that one band holds in a lottery, and the search for the last winner among all bands.

use rayon::prelude::*;

use super::{
    super::lottery::{Ticket, Winners},
    bulk::{self, Sieve},
    crew::{Crew, Scratch},
};
use crate::{Site, vector::Simd};

const BINS: usize = 256;

/// Tickets are binned by their leading digit, so that only one bin has to be searched.
#[inline(always)]
fn bin(ticket: Ticket) -> usize {
    ticket.draw() as usize >> (32 - BINS.ilog2())
}

pub struct Tickets {
    tickets: Vec<Ticket>,
    per_bin: [usize; BINS],
}

impl Default for Tickets {
    fn default() -> Self {
        Self { tickets: Vec::new(), per_bin: [0; BINS] }
    }
}

impl Tickets {
    pub fn len(&self) -> usize {
        self.tickets.len()
    }

    /// Starts a lottery with a ticket for each person in `scratch.cells`.
    pub fn issue<S: Simd>(&mut self, simd: S, site: Site, scratch: &mut Scratch<S>) {
        self.tickets.clear();
        self.per_bin.fill(0);
        self.add(simd, (site, 0), scratch);
    }

    /// The same, with as many for each as `scratch.words` says. That is at least one.
    pub fn issue_several<S: Simd>(&mut self, simd: S, site: Site, scratch: &mut Scratch<S>) {
        self.issue(simd, site, scratch);
        for nth in 1.. {
            let Scratch { sieve, cells, words: due, .. } = scratch;
            let with_more = sieve.keep(simd, due.iter().map(move |&due| due > nth));
            if with_more.is_empty() {
                return;
            }
            for (to, &from) in with_more.iter().enumerate() {
                (cells[to], due[to]) = (cells[from as usize], due[from as usize]);
            }
            cells.truncate(with_more.len());
            due.truncate(with_more.len());
            self.add(simd, (site, nth), scratch);
        }
    }

    /// Gives each person in `scratch.cells` their ticket number `nth`.
    fn add<S: Simd>(&mut self, simd: S, (site, nth): (Site, u32), Scratch { cells, draws, .. }: &mut Scratch<S>) {
        let (draws, issued_before) = (bulk::draw(simd, (site, nth), cells, draws), self.len());
        self.tickets.extend(draws.iter().zip(&*cells).map(|(&draw, &cell)| Ticket::new(draw, cell)));
        self.tickets[issued_before..].iter().for_each(|&ticket| self.per_bin[bin(ticket)] += 1);
    }

    /// Lists in `scratch.cells` the cell of each ticket up to `last`.
    pub fn list_winners<S: Simd>(&self, simd: S, last: Option<Ticket>, Scratch { sieve, cells, .. }: &mut Scratch<S>) {
        cells.clear();
        if let Some(last) = last {
            cells.extend(self.chosen(simd, sieve, move |ticket| ticket <= last).map(Ticket::cell));
        }
    }

    /// The highest ticket of all bands that wins, unless none can.
    pub fn last_to_win<S: Simd>(simd: S, bands: &[Self], winners: Winners, crew: &Crew<S>) -> Option<Ticket> {
        let wanted = match winners {
            Winners::ByChance(p) => return Ticket::last_to_win(p),
            Winners::Lowest(count) => count.min(bands.iter().map(Self::len).sum::<usize>() as u64),
        };
        let (mut last_bin, mut rank) = (0, (wanted as usize).checked_sub(1)?);
        while let Some(beyond) = rank.checked_sub(bands.iter().map(|band| band.per_bin[last_bin]).sum()) {
            (last_bin, rank) = (last_bin + 1, beyond);
        }
        let finalists_of = |band: &Self| -> Vec<_> {
            crew.alone(|scratch| band.chosen(simd, &mut scratch.sieve, move |ticket| bin(ticket) == last_bin).collect())
        };
        let mut finalists = bands.par_iter().map(finalists_of).collect::<Vec<_>>().concat();
        Some(*finalists.select_nth_unstable(rank).1)
    }

    fn chosen(&self, simd: impl Simd, sieve: &mut Sieve, by: impl Fn(Ticket) -> bool) -> impl Iterator<Item = Ticket> {
        let kept = sieve.keep(simd, self.tickets.iter().map(move |&ticket| by(ticket)));
        kept.iter().map(|&index| self.tickets[index as usize])
    }
}
