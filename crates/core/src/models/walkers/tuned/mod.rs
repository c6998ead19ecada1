//! `walkers` on vectors and threads: the phases of a day, over bands of rows that each keep their own people.
//!
//! There is no grid here. A band draws the rows that it needs from the lists of people, in memory that stays in the
//! cache. [`plan`] says how bands move side by side and still give the sequential result.

mod area;
mod band;
mod bulk;
mod crew;
mod floor;
mod order;
mod people;
mod plan;
mod span;
mod tickets;

use std::sync::{
    LazyLock,
    atomic::{AtomicU64, Ordering::Relaxed},
};

use band::Band;
use crew::Crew;
use ndarray::ArrayViewMut2;
use people::{People, Person};
use plan::Plan;
use tickets::Tickets;

use super::{
    ledger::{Census, Events, Ledger},
    lottery::{Pool, Ticket, Winners},
    rules::{Movement, Rules, State},
    stream::{Day, Placement, Purpose},
};
use crate::{Actions, Params, Seed, Simulation, Size, Tally, Value, vector::Simd};

/// The rows of a band; the last takes what is left over too. They are enough to dwarf its halo, and to be worth
/// handing to another thread.
fn band_rows(size: Size) -> usize {
    const LEAST_ROWS: usize = 96;
    const LEAST_CELLS: usize = 1 << 16;
    LEAST_CELLS.div_ceil(size.width).max(LEAST_ROWS).min(size.height)
}

pub fn memory(rules: &Rules) -> u64 {
    static THREADS: LazyLock<usize> = LazyLock::new(|| std::thread::available_parallelism().map_or(1, usize::from));
    const TABLES: f64 = 65536.0;
    /// Lists have room to grow.
    const SLACK: f64 = 1.5;
    const TICKET: f64 = (size_of::<Ticket>() + size_of::<u32>()) as f64;
    const SCRATCH_PER_PERSON: f64 = 48.0;
    const SCRATCH_PER_CELL: f64 = 3.0;

    let (size, people, cells) = (rules.size, rules.people as f64, rules.size.cells() as f64);
    // Everyone holds a ticket for the first cases. Later, the denser the crowd, the more contacts it can have.
    let per_person = (size_of::<Person>() + size_of::<u32>()) as f64 + TICKET * (1.0 + 2.0 * people / cells);
    let rows_at_once = (*THREADS + 1) * (band_rows(size) + 8 * plan::FIRST_HALO);
    let share_at_once = (rows_at_once as f64 / size.height as f64).min(2.0);
    let scratch = share_at_once * (SCRATCH_PER_PERSON * people + SCRATCH_PER_CELL * cells);
    (SLACK * (per_person * people + scratch) + cells / 4.0 + TABLES) as u64
}

/// What every job of a day needs to know.
#[derive(Clone, Copy)]
struct Today<'a, S> {
    simd: S,
    rules: &'a Rules,
    day: Day,
}

pub struct Tuned<S> {
    simd: S,
    first_rules: Rules,
    rules: Rules,
    seed: Seed,
    world: World,
    ledger: Ledger,
}

/// The bands, each with a plan and tickets. Those are kept apart so that one band can write them while it reads others.
#[derive(Default)]
struct World {
    bands: Vec<Band>,
    plans: Vec<Plan>,
    tickets: Vec<Tickets>,
    crew: Crew,
    hit_pool: Pool,
    crit_pool: Pool,
    events: Events,
}

impl World {
    fn new(size: Size) -> Self {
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

    fn populate(&mut self, today: Today<'_, impl Simd>) {
        let Today { rules, day, .. } = today;
        let placement = Placement::draw(day, rules);
        self.crew.each(&mut self.bands, &self.plans, |band, _, _| band.populate(today, &placement));
        self.hit_pool = Pool::new(rules.pool, day, Purpose::Contact);
        self.crit_pool = Pool::new(rules.pool, day, Purpose::Crit);
    }

    fn heal(&mut self, today: Today<'_, impl Simd>) {
        self.crew.each(&mut self.bands, &mut self.tickets, |band, tickets, scratch| band.heal(today, tickets, scratch));
    }

    fn walk(&mut self, today: Today<'_, impl Simd>) {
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

    fn infect(&mut self, today: Today<'_, impl Simd>) {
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

    fn damage(&mut self, today: Today<'_, impl Simd>) {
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

    fn infect_at_random(&mut self, today: Today<'_, impl Simd>, cases: u64) {
        if cases > 0 {
            self.issue(today, Purpose::Infect, |people| people.are(State::Susceptible));
            self.catch(today, Winners::Lowest(cases));
        }
    }

    fn vaccinate(&mut self, today: Today<'_, impl Simd>, p: f64) {
        let Some(last) = Ticket::last_to_win(p) else { return };
        self.issue(today, Purpose::Vaccinate, |people| people.are(State::Susceptible));
        self.crew.each(&mut self.bands, &self.tickets, |band, tickets, scratch| {
            let winners = tickets.winners(today.simd, last, &mut scratch.sieve);
            winners.for_each(|index| band.people.protect(index, today.rules));
        });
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

impl<S: Simd> Tuned<S> {
    pub fn new(simd: S, rules: &Rules) -> Self {
        let (world, ledger) = (World::new(rules.size), Ledger::default());
        Self { simd, first_rules: *rules, rules: *rules, seed: Seed(0), world, ledger }
    }

    fn close_day(&mut self, tally: &mut Tally) {
        use rayon::prelude::*;
        let simd = self.simd;
        let of_bands = self.world.bands.par_iter().map(|band| band.people.census(simd));
        let census = of_bands.reduce(Census::default, |a, b| a + b);
        self.ledger.close_day(self.rules.people, census, std::mem::take(&mut self.world.events), tally);
    }
}

impl<S: Simd> Simulation for Tuned<S> {
    fn reset(&mut self, seed: Seed, tally: &mut Tally) {
        (self.seed, self.rules, self.ledger) = (seed, self.first_rules, Ledger::default());
        let today = Today { simd: self.simd, rules: &self.rules, day: Day { seed, number: 0 } };
        self.world.populate(today);
        self.world.infect_at_random(today, self.rules.initial_infected);
        self.close_day(tally);
    }

    fn step(&mut self, step: u64, actions: &Actions, tally: &mut Tally) {
        let today = Today { simd: self.simd, rules: &self.rules, day: Day { seed: self.seed, number: step } };
        self.world.heal(today);
        self.world.walk(today);
        self.world.infect(today);
        self.world.damage(today);
        self.world.infect_at_random(today, actions.infect);
        self.world.vaccinate(today, actions.vaccinate);
        self.close_day(tally);
    }

    fn set(&mut self, params: &Params) {
        self.rules = Rules::read(params);
    }

    fn paint(&self, (top, left): (usize, usize), mut window: ArrayViewMut2<'_, u8>) {
        window.fill(State::FREE);
        let bottom = top + window.nrows();
        for Band { people, .. } in
            self.world.bands.iter().filter(|band| band.rows.start < bottom && top < band.rows.end)
        {
            for (&cell, &state) in people.cell.iter().zip(&people.state) {
                let cell = self.rules.size.cell(cell.into());
                if let Some(look) = window.get_mut((cell.y.wrapping_sub(top), cell.x.wrapping_sub(left))) {
                    *look = state as u8;
                }
            }
        }
    }

    fn run_outputs(&self, row: &mut Vec<Value>) {
        row.extend(self.ledger.run_outputs());
    }
}
