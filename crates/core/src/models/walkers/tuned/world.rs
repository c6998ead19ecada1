//! The phases of a day across all bands, and what passes between the bands.

use std::{
    ops::{Add, Range},
    sync::atomic::{AtomicU64, Ordering::Relaxed},
};

use rayon::prelude::*;

use super::{
    super::{
        ledger::{Census, Events},
        lottery::{Pool, Ticket, Winners},
        rules::{Movement, State},
        stream::{Placement, Purpose},
    },
    Today,
    band::Band,
    crew::Crew,
    people::People,
    plan::Plan,
    tickets::Tickets,
};
use crate::{Size, vector::Simd};

/// The rows of a band; the last takes what is left over too. They are enough to dwarf its halo, and to be worth
/// handing to another thread.
pub fn band_rows(size: Size) -> usize {
    const LEAST_ROWS: usize = 96;
    const LEAST_CELLS: usize = 1 << 16;
    LEAST_CELLS.div_ceil(size.width).max(LEAST_ROWS).min(size.height)
}

/// The bands, each with a plan and tickets. Those are kept apart so that one band can write them while it reads others.
#[derive(Default)]
pub struct World {
    bands: Vec<Band>,
    plans: Vec<Plan>,
    tickets: Vec<Tickets>,
    crew: Crew,
    hit_pool: Pool,
    crit_pool: Pool,
    pub events: Events,
}

impl World {
    pub fn new(size: Size) -> Self {
        let rows = band_rows(size);
        let count = size.height / rows;
        let end = |band| if band + 1 < count { (band + 1) * rows } else { size.height };
        Self {
            bands: (0..count).map(|band| Band::new(band * rows..end(band))).collect(),
            plans: (0..count).map(|_| Plan::default()).collect(),
            tickets: (0..count).map(|_| Tickets::default()).collect(),
            ..Self::default()
        }
    }

    pub fn populate(&mut self, today: Today<'_, impl Simd>) {
        let Today { rules, day, .. } = today;
        let placement = Placement::draw(day, rules);
        self.crew.each(&mut self.bands, &self.plans, |band, _, _| band.populate(today, &placement));
        self.hit_pool = Pool::new(rules.pool, day, Purpose::Contact);
        self.crit_pool = Pool::new(rules.pool, day, Purpose::Crit);
    }

    pub fn heal(&mut self, today: Today<'_, impl Simd>) {
        self.crew.each(&mut self.bands, &mut self.tickets, |band, tickets, scratch| band.heal(today, tickets, scratch));
    }

    pub fn walk(&mut self, today: Today<'_, impl Simd>) {
        if today.rules.movement == Movement::Still {
            return;
        }
        let Self { bands, plans, crew, .. } = self;
        plans.iter_mut().for_each(|plan| plan.is_due = true);
        loop {
            crew.each(&*bands, &mut *plans, |band, plan, scratch| {
                if plan.is_due {
                    plan.make(today, band, bands, scratch);
                }
            });
            if Plan::all_agree(plans) {
                break;
            }
        }
        crew.each(&mut *bands, plans, |band, plan, scratch| band.settle(today, &mut plan.destinations, scratch));

        let (size, last) = (today.rules.size, bands.len() - 1);
        let band_cells = band_rows(size) * size.width;
        for from in 0..=last {
            while let Some(person) = bands[from].leavers.pop() {
                bands[(person.cell as usize / band_cells).min(last)].people.push(person);
            }
        }
    }

    pub fn infect(&mut self, today: Today<'_, impl Simd>) {
        self.crew.each(&self.bands, &mut self.tickets, |band, tickets, scratch| {
            band.find_contacts(today, &self.bands, tickets, scratch);
        });
        let contacts = self.tickets_issued();
        let winners = self.hit_pool.winners(today.rules.p_infect, contacts);
        let won = self.catch(today, winners);
        self.events.contacts = contacts as u64;
        // One person's tickets can be equal, and then both count as won though the pool has room for only one.
        self.events.hits = if let Winners::Lowest(hits) = winners { hits } else { won };
    }

    pub fn damage(&mut self, today: Today<'_, impl Simd>) {
        let mut last_crit = None;
        if today.rules.p_crit > 0.0 {
            self.issue(today, Purpose::Crit, People::are_hurting);
            let hurting = self.tickets_issued();
            let winners = self.crit_pool.winners(today.rules.p_crit, hurting);
            last_crit = self.last_to_win(today, winners);
        }
        self.crew.each(&mut self.bands, &self.tickets, |band, tickets, scratch| {
            band.damage(today, last_crit.map(|last| (tickets, last)), scratch);
        });
    }

    pub fn infect_at_random(&mut self, today: Today<'_, impl Simd>, cases: u64) {
        if cases > 0 {
            self.issue(today, Purpose::Infect, |people| people.are(State::Susceptible));
            self.catch(today, Winners::Lowest(cases));
        }
    }

    /// Infects the susceptible people at these `(row, column)`s, which are in reading order.
    pub fn infect_cells(&mut self, today: Today<'_, impl Simd>, cells: &[(usize, usize)]) {
        for band in &mut self.bands {
            let inside = cells.iter().filter(|(y, _)| band.rows.contains(y));
            let numbers: Vec<_> = inside.map(|(y, x)| (y * today.rules.size.width + x) as u32).collect();
            if !numbers.is_empty() {
                let is_chosen = |&index: &usize| numbers.binary_search(&band.people.cell[index]).is_ok();
                let chosen: Vec<_> = (0..band.people.cell.len()).filter(is_chosen).collect();
                self.events.infections += band.catch(today, chosen.into_iter());
            }
        }
    }

    pub fn vaccinate(&mut self, today: Today<'_, impl Simd>, p: f64) {
        let Some(last) = Ticket::last_to_win(p) else { return };
        self.issue(today, Purpose::Vaccinate, |people| people.are(State::Susceptible));
        self.crew.each(&mut self.bands, &self.tickets, |band, tickets, scratch| {
            let winners = tickets.winners(today.simd, last, &mut scratch.sieve);
            winners.for_each(|index| band.people.protect(index, today.rules));
        });
    }

    pub fn census(&self, simd: impl Simd) -> Census {
        self.bands.par_iter().map(|band| band.people.census(simd)).reduce(Census::default, Add::add)
    }

    /// Everyone in the bands that hold some of `rows`.
    pub fn people_near(&self, rows: Range<usize>) -> impl Iterator<Item = &People> {
        let near = self.bands.iter().filter(move |band| band.rows.start < rows.end && rows.start < band.rows.end);
        near.map(|band| &band.people)
    }

    /// Starts a lottery with a ticket for each person for whom `chosen` is true.
    fn issue<'a, I>(
        &'a mut self,
        today: Today<'_, impl Simd>,
        purpose: Purpose,
        chosen: impl Fn(&'a People) -> I + Sync,
    ) where
        I: ExactSizeIterator<Item = bool>,
    {
        self.crew.each(&self.bands, &mut self.tickets, |Band { people, .. }, tickets, scratch| {
            tickets.clear();
            tickets.issue(today.simd, today.day.site(purpose), &people.cell, chosen(people), scratch);
        });
    }

    fn tickets_issued(&self) -> usize {
        self.tickets.iter().map(Tickets::len).sum()
    }

    fn last_to_win(&self, today: Today<'_, impl Simd>, winners: Winners) -> Option<Ticket> {
        self.crew.alone(|scratch| Tickets::last_to_win(today.simd, &self.tickets, winners, scratch))
    }

    /// Infects the winners of the current lottery, and says how many tickets won.
    fn catch(&mut self, today: Today<'_, impl Simd>, winners: Winners) -> u64 {
        let Some(last) = self.last_to_win(today, winners) else { return 0 };
        let (won, infections) = (AtomicU64::new(0), AtomicU64::new(0));
        self.crew.each(&mut self.bands, &self.tickets, |band, tickets, scratch| {
            let winners = tickets.winners(today.simd, last, &mut scratch.sieve);
            won.fetch_add(winners.len() as u64, Relaxed);
            infections.fetch_add(band.catch(today, winners), Relaxed);
        });
        self.events.infections += infections.into_inner();
        won.into_inner()
    }
}
