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
mod world;

use std::sync::LazyLock;

use ndarray::ArrayViewMut2;
use people::Person;
use world::{World, band_rows};

use super::{
    ledger::Ledger,
    lottery::Ticket,
    rules::{Rules, State},
    stream::Day,
};
use crate::{Actions, Params, Seed, Simulation, Tally, Value, vector::Simd};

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

impl<S: Simd> Tuned<S> {
    pub fn new(simd: S, rules: &Rules) -> Self {
        let (world, ledger) = (World::new(rules.size), Ledger::default());
        Self { simd, first_rules: *rules, rules: *rules, seed: Seed(0), world, ledger }
    }

    fn close_day(&mut self, tally: &mut Tally) {
        let census = self.world.census(self.simd);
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
        for people in self.world.people_near(top..top + window.nrows()) {
            for (&cell, &state) in people.cell.iter().zip(&people.state) {
                let cell = self.rules.size.cell(cell.into());
                if let Some(look) = window.get_mut((cell.y.wrapping_sub(top), cell.x.wrapping_sub(left))) {
                    *look = state as u8;
                }
            }
        }
    }

    fn infect_cells(&mut self, step: u64, cells: &[(usize, usize)], counts: &mut [u64]) {
        let today = Today { simd: self.simd, rules: &self.rules, day: Day { seed: self.seed, number: step } };
        self.world.infect_cells(today, cells);
        std::mem::take(&mut self.world.events).amend(counts);
    }

    fn run_outputs(&self, row: &mut Vec<Value>) {
        row.extend(self.ledger.run_outputs());
    }
}
