//! A band of rows with the people who stand in it, and what it does in each phase of a day.

use std::ops::Range;

use super::{
    super::{
        lottery::Ticket,
        rules::State,
        stream::{Placement, Purpose},
    },
    Today,
    area::Area,
    bulk::Sieve,
    order::Order,
    people::{People, Person},
    span::Span,
    tickets::Tickets,
};
use crate::vector::Simd;

/// Working memory, which holds nothing from one job to the next.
#[derive(Default)]
pub struct Scratch {
    pub sieve: Sieve,
    pub cells: Vec<u32>,
    pub draws: Vec<u32>,
    pub order: Order,
    pub areas: [Vec<u8>; 3],
    pub finalists: Vec<Ticket>,
    chosen: Vec<u32>,
    healths: Vec<u32>,
    contacts: Vec<u8>,
}

pub struct Band {
    pub rows: Range<usize>,
    pub people: People,
    /// Those who have stepped out of the band, and are yet to be handed over.
    pub leavers: Vec<Person>,
}

/// Lists in `cells` where the people in a span stand, of those for whom `wanted` is true.
pub fn gather<'a, I: ExactSizeIterator<Item = bool>>(
    simd: impl Simd,
    bands: &'a [Band],
    span: Span,
    wanted: impl Fn(&'a People) -> I,
    sieve: &mut Sieve,
    cells: &mut Vec<u32>,
) {
    cells.clear();
    for Band { people, rows, .. } in bands.iter().filter(|band| span.overlaps(&band.rows)) {
        let kept = if span.covers(rows) {
            sieve.keep(simd, wanted(people))
        } else {
            let both = people.cell.iter().zip(wanted(people)).map(move |(&cell, wanted)| span.contains(cell) & wanted);
            sieve.keep(simd, both)
        };
        let all = people.cell.as_slice();
        cells.extend(kept.iter().map(move |&index| all[index as usize]));
    }
}

impl Band {
    pub fn new(rows: Range<usize>) -> Self {
        Self { rows, people: People::default(), leavers: Vec::new() }
    }

    pub fn populate(&mut self, Today { rules, day, .. }: Today<'_, impl Simd>, placement: &Placement) {
        let width = rules.size.width;
        let expected = (rules.people * self.rows.len() as u64 / rules.size.height as u64) as usize;
        // People come and go. A margin spares the columns from doubling.
        self.people.clear(expected + expected / 16);
        for cell in placement.within(self.rows.start * width..self.rows.end * width) {
            self.people.push(Person::new(cell, day.defense(cell, rules)));
        }
    }

    pub fn heal(&mut self, today: Today<'_, impl Simd>, tickets: &mut Tickets, scratch: &mut Scratch) {
        let Today { simd, rules, day } = today;
        if let Some(last) = Ticket::last_to_win(rules.p_fatal) {
            tickets.clear();
            tickets.issue(
                simd,
                day.site(Purpose::Fatal),
                &self.people.cell,
                self.people.are_at_the_end(rules),
                scratch,
            );
            tickets.winners(simd, last, &mut scratch.sieve).for_each(|index| self.people.health[index] = 0);
            self.remove_the_dead(simd, scratch);
        }
        self.people.heal(simd, rules);
    }

    /// Puts everyone at their destination, and sets aside those for whom that is in another band.
    pub fn settle(&mut self, today: Today<'_, impl Simd>, destinations: &mut Vec<u32>, scratch: &mut Scratch) {
        std::mem::swap(&mut self.people.cell, destinations);
        let own = Span::around(&self.rows, 0, today.rules.size);
        let gone = scratch.sieve.keep(today.simd, self.people.cell.iter().map(move |&cell| !own.contains(cell)));
        self.leavers.extend(gone.iter().rev().map(|&index| self.people.swap_remove(index as usize)));
    }

    /// Gives each susceptible person a ticket for each contagious neighbour.
    pub fn find_contacts(
        &self,
        today: Today<'_, impl Simd>,
        bands: &[Self],
        tickets: &mut Tickets,
        scratch: &mut Scratch,
    ) {
        let (Today { simd, rules, day }, people) = (today, &self.people);
        let Scratch { sieve, cells, draws, areas: [area, ..], chosen, contacts, .. } = scratch;
        let span = Span::around(&self.rows, 1, rules.size);
        gather(simd, bands, span, |people| people.are(State::Contagious), sieve, cells);
        let contagious = Area::counting_neighbors(area, span, cells);

        let susceptible = sieve.keep(simd, people.are(State::Susceptible));
        chosen.clear();
        chosen.extend(susceptible);
        contacts.clear();
        let all = people.cell.as_slice();
        contacts.extend(chosen.iter().map(move |&index| contagious.count(span.spot(all[index as usize]) as usize)));

        tickets.clear();
        for nth in 0..8 {
            let with_more = sieve.keep(simd, contacts.iter().map(move |&contacts| contacts > nth));
            for (to, &from) in with_more.iter().enumerate() {
                (chosen[to], contacts[to]) = (chosen[from as usize], contacts[from as usize]);
            }
            chosen.truncate(with_more.len());
            contacts.truncate(with_more.len());
            tickets.issue_nth(simd, (day.site(Purpose::Contact), nth.into()), &people.cell, chosen, [cells, draws]);
        }
    }

    /// Infects those of `winners` who are susceptible, and says how many that was.
    pub fn catch(&mut self, today: Today<'_, impl Simd>, winners: impl Iterator<Item = usize>) -> u64 {
        let mut infections = 0;
        for index in winners {
            if self.people.state[index] == State::Susceptible {
                self.people.catch(index, today.day.course(self.people.cell[index], today.rules));
                infections += 1;
            }
        }
        infections
    }

    pub fn damage(&mut self, today: Today<'_, impl Simd>, crits: Option<(&Tickets, Ticket)>, scratch: &mut Scratch) {
        scratch.chosen.clear();
        if let Some((tickets, last)) = crits {
            scratch.chosen.extend(tickets.winners(today.simd, last, &mut scratch.sieve).map(|index| index as u32));
        }
        self.people.damage(today.simd, &scratch.chosen, today.rules, &mut scratch.healths);
        self.remove_the_dead(today.simd, scratch);
    }

    fn remove_the_dead(&mut self, simd: impl Simd, scratch: &mut Scratch) {
        for &index in scratch.sieve.keep(simd, self.people.health.iter().map(|&health| health == 0)).iter().rev() {
            self.people.swap_remove(index as usize);
        }
    }
}
