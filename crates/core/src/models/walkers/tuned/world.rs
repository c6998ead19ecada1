//! The phases of a day across all bands, and what passes between the bands.

use std::{
    ops::Add,
    sync::atomic::{AtomicU64, Ordering::Relaxed},
};

use rayon::prelude::*;

use super::{
    super::{
        fold::Fold,
        ledger::{Census, Events},
        lottery::{Pool, Winners},
        placement::starting_cells,
        rules::{FULL, Movement, State},
        stream::Purpose,
    },
    Today,
    band::{Band, Leavers},
    crew::{Crew, Scratch},
    grid::{Grid, look},
    holders,
    plan::Plan,
    tickets::Tickets,
};
use crate::{
    Size,
    vector::{MAX_LANES, Simd},
};

/// The rows of a band; the last takes what is left over too. They are enough to dwarf its halo, and to be worth
/// handing to another thread.
pub fn band_rows(size: Size) -> usize {
    const LEAST_ROWS: usize = 128;
    const LEAST_CELLS: usize = 1 << 16;
    LEAST_CELLS.div_ceil(size.width).max(LEAST_ROWS).next_multiple_of(MAX_LANES).min(size.height)
}

/// The bands, each with a plan, leavers and tickets. Those are kept apart so that one band can write them while it
/// reads other bands, or the other way round.
pub struct World<S: Simd> {
    bands: Vec<Band>,
    plans: Vec<Plan>,
    leavers: Vec<Leavers>,
    tickets: Vec<Tickets>,
    crew: Crew<S>,
    hit_pool: Pool,
    crit_pool: Pool,
    pub events: Events,
}

impl<S: Simd> World<S> {
    pub fn new(size: Size) -> Self {
        let rows = band_rows(size);
        let count = size.height / rows;
        let end = |band| if band + 1 < count { (band + 1) * rows } else { size.height };
        let bands: Vec<_> = (0..count).map(|band| Band::new(band * rows..end(band), Fold::new(size.width))).collect();
        Self {
            plans: bands.iter().map(|_| Plan::default()).collect(),
            leavers: bands.iter().map(|_| Leavers::default()).collect(),
            tickets: bands.iter().map(|_| Tickets::default()).collect(),
            bands,
            crew: Crew::new(),
            hit_pool: Pool::default(),
            crit_pool: Pool::default(),
            events: Events::default(),
        }
    }

    pub fn grid(&self) -> Grid<'_> {
        Grid::new(&self.bands)
    }

    pub fn populate(&mut self, Today { rules, day, .. }: Today<'_, S>) {
        let taken = starting_cells(day, rules);
        self.bands.par_iter_mut().for_each(|band| band.populate(&taken));
        self.hit_pool = Pool::new(rules.pool, day, Purpose::Contact);
        self.crit_pool = Pool::new(rules.pool, day, Purpose::Crit);
    }

    pub fn heal(&mut self, today: Today<'_, S>) {
        self.crew.each(&mut self.bands, &mut self.tickets, |band, tickets, scratch| band.heal(today, tickets, scratch));
    }

    pub fn walk(&mut self, today: Today<'_, S>) {
        if today.rules.movement == Movement::Still {
            return;
        }
        self.plan(today);
        let Self { bands, plans, leavers, crew, .. } = self;
        let count = bands.len();
        crew.each(&mut *bands, (plans, &mut *leavers), |band, (plan, leavers), scratch| {
            band.follow(today.simd, plan, leavers, scratch);
        });
        crew.each(bands, 0..count, |band, own, _| {
            band.admit(&leavers[(own + count - 1) % count], &leavers[(own + 1) % count]);
        });
    }

    /// Makes plans until they agree at every seam.
    fn plan(&mut self, today: Today<'_, S>) {
        let (grid, count) = (Grid::new(&self.bands), self.bands.len());
        let mut agree = vec![false; count];
        for attempt in 0.. {
            self.crew.each(0..count, &mut self.plans, |own, plan, scratch| {
                if !agree[own] || !agree[(own + count - 1) % count] {
                    if attempt > 0 {
                        plan.widen();
                    }
                    plan.make(today, grid, &grid.bands[own].rows, &mut scratch.floor);
                }
            });
            for (above, agree) in agree.iter_mut().enumerate() {
                *agree = self.plans[above].agrees_with(&self.plans[(above + 1) % count]);
            }
            if !agree.contains(&false) {
                return;
            }
        }
    }

    pub fn infect(&mut self, today: Today<'_, S>) {
        let grid = Grid::new(&self.bands);
        self.crew.each(&self.bands, &mut self.tickets, |band, tickets, scratch| {
            holders::exposed(today.simd, band, grid, scratch);
            tickets.issue_several(today.simd, today.day.site(Purpose::Contact), scratch);
        });
        let contacts = self.tickets_issued();
        let winners = self.hit_pool.winners(today.rules.p_infect, contacts);
        let won = self.catch(today, winners);
        self.events.contacts = contacts as u64;
        // One person's tickets can be equal, and then both count as won though the pool has room for only one.
        self.events.hits = if let Winners::Lowest(hits) = winners { hits } else { won };
    }

    pub fn damage(&mut self, today: Today<'_, S>) {
        let mut crits = Winners::ByChance(0.0);
        if today.rules.p_crit > 0.0 {
            self.crew.each(&self.bands, &mut self.tickets, |band, tickets, scratch| {
                holders::recorded(today.simd, band, band.records.are_hurting(), scratch);
                tickets.issue(today.simd, today.day.site(Purpose::Crit), scratch);
            });
            let hurting = self.tickets_issued();
            crits = self.crit_pool.winners(today.rules.p_crit, hurting);
        }
        self.draw_lots(today, crits, |band, scratch| band.damage(today, scratch));
    }

    pub fn infect_at_random(&mut self, today: Today<'_, S>, cases: u64) {
        if cases > 0 {
            self.issue_to_susceptible(today, Purpose::Infect);
            self.catch(today, Winners::Lowest(cases));
        }
    }

    /// Infects the susceptible people at these `(row, column)`s.
    pub fn infect_cells(&mut self, today: Today<'_, S>, cells: &[(usize, usize)]) {
        let (grid, width) = (self.grid(), today.rules.size.width);
        let is_open =
            |&&(y, x): &&(usize, usize)| look(grid.row(y), grid.fold.column(x as u32)) == State::Susceptible as u8;
        let open: Vec<_> = cells.iter().filter(is_open).collect();
        for band in &mut self.bands {
            let inside = open.iter().filter(|(y, _)| band.rows.contains(y));
            let cells = inside.map(|(y, x)| (y * width + x) as u32).collect();
            self.events.infections += band.catch(today, &mut Scratch { cells, ..Scratch::default() });
        }
    }

    pub fn vaccinate(&mut self, today: Today<'_, S>, p: f64) {
        if p > 0.0 {
            self.issue_to_susceptible(today, Purpose::Vaccinate);
            self.draw_lots(today, Winners::ByChance(p), |band, scratch| band.vaccinate(today, scratch));
        }
    }

    pub fn census(&self, simd: S, people: u64) -> Census {
        let unrecorded = people - self.bands.iter().map(|band| band.opened).sum::<u64>();
        let mut census = self.bands.par_iter().map(|band| band.records.census(simd)).reduce(Census::default, Add::add);
        census.by_state[State::Susceptible as usize] += unrecorded;
        census.health += unrecorded * u64::from(FULL);
        census
    }

    fn issue_to_susceptible(&mut self, today: Today<'_, S>, purpose: Purpose) {
        self.crew.each(&self.bands, &mut self.tickets, |band, tickets, scratch| {
            holders::susceptible(band, scratch);
            tickets.issue(today.simd, today.day.site(purpose), scratch);
        });
    }

    fn tickets_issued(&self) -> usize {
        self.tickets.iter().map(Tickets::len).sum()
    }

    /// Ends the current lottery. Each band does `job`, with the cell of each of its winning tickets in `scratch.cells`.
    fn draw_lots(&mut self, today: Today<'_, S>, winners: Winners, job: impl Fn(&mut Band, &mut Scratch<S>) + Sync) {
        let last = Tickets::last_to_win(today.simd, &self.tickets, winners, &self.crew);
        self.crew.each(&mut self.bands, &self.tickets, |band, tickets, scratch| {
            tickets.list_winners(today.simd, last, scratch);
            job(band, scratch);
        });
    }

    /// Infects the winners of the current lottery, and says how many tickets won.
    fn catch(&mut self, today: Today<'_, S>, winners: Winners) -> u64 {
        let (won, infections) = (AtomicU64::new(0), AtomicU64::new(0));
        self.draw_lots(today, winners, |band, scratch| {
            won.fetch_add(scratch.cells.len() as u64, Relaxed);
            infections.fetch_add(band.catch(today, scratch), Relaxed);
        });
        self.events.infections += infections.into_inner();
        won.into_inner()
    }
}
