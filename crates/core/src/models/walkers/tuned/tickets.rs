//! The tickets that one band holds in a lottery, and the search for the last winner among all bands.

use super::{
    super::lottery::{Ticket, Winners},
    band::Scratch,
    bulk::{self, Sieve, read_ahead},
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
    /// For each ticket, its holder's position among the band's people.
    holders: Vec<u32>,
    per_bin: [usize; BINS],
}

impl Default for Tickets {
    fn default() -> Self {
        Self { tickets: Vec::new(), holders: Vec::new(), per_bin: [0; BINS] }
    }
}

impl Tickets {
    pub fn len(&self) -> usize {
        self.tickets.len()
    }

    pub fn clear(&mut self) {
        self.tickets.clear();
        self.holders.clear();
        self.per_bin.fill(0);
    }

    /// Gives a ticket to each person for whom `chosen` is true. `cells` says where the people stand.
    pub fn issue(
        &mut self,
        simd: impl Simd,
        site: Site,
        cells: &[u32],
        chosen: impl ExactSizeIterator<Item = bool>,
        scratch: &mut Scratch,
    ) {
        let holders = scratch.sieve.keep(simd, chosen);
        self.issue_nth(simd, (site, 0), cells, holders, [&mut scratch.cells, &mut scratch.draws]);
    }

    /// Gives each of `holders` their ticket number `nth`.
    pub fn issue_nth(
        &mut self,
        simd: impl Simd,
        (site, nth): (Site, u32),
        cells: &[u32],
        holders: &[u32],
        [their_cells, draws]: [&mut Vec<u32>; 2],
    ) {
        their_cells.clear();
        their_cells.extend(holders.iter().map(|&holder| cells[holder as usize]));
        let draws = bulk::draw(simd, (site, nth), their_cells, draws, |[first, ..]| first);
        let issued_before = self.len();
        self.tickets.extend(draws.iter().zip(&*their_cells).map(|(&draw, &cell)| Ticket::new(draw, cell)));
        self.holders.extend(holders);
        read_ahead(&self.tickets[issued_before..], |ticket| self.per_bin[bin(ticket)] += 1);
    }

    /// The holder of each ticket up to `last`.
    pub fn winners<'a>(
        &'a self,
        simd: impl Simd,
        last: Ticket,
        sieve: &'a mut Sieve,
    ) -> impl ExactSizeIterator<Item = usize> {
        let won = sieve.keep(simd, self.tickets.iter().map(move |&ticket| ticket <= last));
        won.iter().map(|&ticket| self.holders[ticket as usize] as usize)
    }

    /// The highest ticket of all bands that wins, unless none can.
    pub fn last_to_win(simd: impl Simd, bands: &[Self], winners: Winners, scratch: &mut Scratch) -> Option<Ticket> {
        let wanted = match winners {
            Winners::ByChance(p) => return Ticket::last_to_win(p),
            Winners::Lowest(count) => count.min(bands.iter().map(Self::len).sum::<usize>() as u64),
        };
        let (mut last_bin, mut rank) = (0, (wanted as usize).checked_sub(1)?);
        while let Some(beyond) = rank.checked_sub(bands.iter().map(|band| band.per_bin[last_bin]).sum()) {
            (last_bin, rank) = (last_bin + 1, beyond);
        }
        scratch.finalists.clear();
        for Self { tickets, .. } in bands {
            let in_bin = scratch.sieve.keep(simd, tickets.iter().map(move |&ticket| bin(ticket) == last_bin));
            scratch.finalists.extend(in_bin.iter().map(|&index| tickets[index as usize]));
        }
        Some(*scratch.finalists.select_nth_unstable(rank).1)
    }
}
