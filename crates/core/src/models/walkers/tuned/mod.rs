//! `walkers` on vectors and threads: the phases of a day, over bands of rows.
//!
//! The [`grid`] has a few bits for each cell, and only those who have ever been ill or vaccinated have [`records`].
//! [`floor`] says how hundreds of people move at once, and [`plan`] how bands move side by side. Both give exactly
//! the sequential result.

mod band;
mod bulk;
mod crew;
mod floor;
mod frame;
mod grid;
mod holders;
mod pick;
mod plan;
mod records;
mod sheet;
mod tickets;
mod turns;
mod world;

use std::sync::LazyLock;

use frame::RIM;
use ndarray::ArrayViewMut2;
use plan::HALO;
use records::Record;
use world::{World, band_rows};

use super::{fold::Fold, ledger::Ledger, lottery::Ticket, rules::Rules, stream::Day};
use crate::{
    Actions, Params, Seed, Simulation, Tally, Value,
    vector::{MAX_LANES, Simd},
};

pub fn memory(rules: &Rules) -> u64 {
    static THREADS: LazyLock<usize> = LazyLock::new(|| std::thread::available_parallelism().map_or(1, usize::from));
    /// Lists have room to grow.
    const SLACK: f64 = 2.0;
    /// Of a band, of its plan, of its steps, and of the placement.
    const GRID_PLANES: f64 = 13.0;
    const SCRATCH_PLANES: f64 = 60.0;
    const SCRATCH_PER_PERSON: f64 = 40.0;

    let (size, people) = (rules.size, rules.people as f64);
    let plane = |rows: usize| ((Fold::new(size.width).words as usize + 2 * RIM) * rows * size_of::<u32>()) as f64;
    // Everyone holds a ticket for the first cases. Later, the denser the crowd, the more contacts it can have.
    let tickets = 1.0f64.max(2.0 * people / size.cells() as f64);
    let per_person = size_of::<Record>() as f64 + tickets * size_of::<Ticket>() as f64;
    let bands = size.height / band_rows(size);
    let most_rows = size.height - (bands - 1) * band_rows(size);
    let sheets = SCRATCH_PLANES * plane(most_rows + 6 * HALO + 2 * RIM * MAX_LANES);
    let scratch = sheets + SCRATCH_PER_PERSON * people * most_rows as f64 / size.height as f64;
    (SLACK * (per_person * people + bands.min(*THREADS + 1) as f64 * scratch) + GRID_PLANES * plane(size.height)) as u64
}

/// What every job of a day needs to know.
#[derive(Clone, Copy)]
struct Today<'a, S> {
    simd: S,
    rules: &'a Rules,
    day: Day,
}

pub struct Tuned<S: Simd> {
    simd: S,
    first_rules: Rules,
    rules: Rules,
    seed: Seed,
    world: World<S>,
    ledger: Ledger,
}

impl<S: Simd> Tuned<S> {
    pub fn new(simd: S, rules: &Rules) -> Self {
        let (world, ledger) = (World::new(rules.size), Ledger::default());
        Self { simd, first_rules: *rules, rules: *rules, seed: Seed(0), world, ledger }
    }

    fn close_day(&mut self, tally: &mut Tally) {
        let census = self.world.census(self.simd, self.rules.people);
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
        let grid = self.world.grid();
        let columns: Vec<_> = (left..left + window.ncols()).map(|x| grid.fold.column(x as u32)).collect();
        for (y, mut looks) in (top..).zip(window.rows_mut()) {
            let row = grid.row(y);
            looks.iter_mut().zip(&columns).for_each(|(look, &column)| *look = grid::look(row, column));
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
