//! `sir` on vectors and threads: the bands of a grid, and what passes between them.

use ndarray::ArrayViewMut2;

use super::{
    band::{Band, Counts, Step},
    cohorts::Cohort,
    rules::{Purpose, Rules, Spread, State},
};
use crate::{
    Actions, Params, Seed, Simulation, Tally, Value,
    geometry::Cell,
    lattice::{Borders, Layout, Odds, Queue, Rim, Scratch, WORTH_SHARING, background::Background},
    pick::{self, Candidates},
    random::Chance,
    vector::Simd,
};

pub fn memory<S: Simd>(_: S, rules: &Rules, max_steps: u64) -> u64 {
    // A map is kept as a plane for each state.
    let planes = if rules.maps.looks.is_some() { 5 + State::Empty as u64 } else { 5 };
    let size = rules.geometry.size;
    let words = Layout::total_words(size, S::LANES);
    let cohorts = (rules.latent_steps + rules.infectious_steps + rules.immune_steps.unwrap_or(0)).min(max_steps) + 1;
    planes * words * size_of::<u32>() as u64 + Queue::<Cohort>::memory::<S>(size, cohorts)
}

/// A [`Spread`] with its chances ready for the kernel.
struct Chances {
    spread: Spread,
    neighbors: Odds,
    breakthrough: Odds,
}

impl Chances {
    fn new(spread: Spread) -> Self {
        let neighbors = Odds::by_count([8, 1, 2, 3, 4, 5, 6, 7].map(|count| spread.among(count)));
        Self { spread, neighbors, breakthrough: Odds::flat(spread.breakthrough) }
    }

    /// A step with these chances, and nothing from outside.
    fn step<'a>(&'a self, rules: &'a Rules, seed: Seed, number: u64) -> Step<'a> {
        let Self { neighbors, breakthrough, .. } = self;
        Step { rules, seed, number, neighbors, breakthrough, background: Background::None, acted_on: false }
    }
}

struct Grid<S> {
    simd: S,
    bands: Vec<Band<S>>,
    borders: Borders,
    counts: Counts,
}

/// Work on one band. It is a trait, not a closure, so that it can be inlined where the instruction set is enabled.
trait Job: Sync {
    fn run<S: Simd>(&self, band: &mut Band<S>, rim: Rim<'_>, scratch: &mut Scratch);
}

impl<S: Simd> Grid<S> {
    /// Does a job on every band and sums their counts. Idle threads may take bands if `shared`.
    #[inline(always)]
    fn each_band(&mut self, shared: bool, job: impl Job) {
        let simd = self.simd;
        self.borders.each_band(&mut self.bands, shared, |band, mut rims, scratch| {
            simd.enter(
                #[inline(always)]
                || job.run(band, rims.of(0), scratch),
            );
        });
        self.counts = Counts::default();
        self.bands.iter().for_each(|band| self.counts.add(&band.counts));
    }

    fn band_of(&self, cell: Cell) -> usize {
        cell.y / self.bands[0].layout.rows.len()
    }

    fn state(&self, cell: Cell) -> State {
        self.bands[self.band_of(cell)].state(cell)
    }

    fn band_mut(&mut self, cell: Cell) -> &mut Band<S> {
        let index = self.band_of(cell);
        &mut self.bands[index]
    }
}

struct Populate<'a>(&'a Rules, Seed);
struct Begin<'a>(&'a Rules);
struct Act<'a>(&'a Step<'a>, Chance);

impl Job for Populate<'_> {
    #[inline(always)]
    fn run<S: Simd>(&self, band: &mut Band<S>, _: Rim<'_>, scratch: &mut Scratch) {
        band.populate(self.0, self.1, scratch);
    }
}

impl Job for Begin<'_> {
    #[inline(always)]
    fn run<S: Simd>(&self, band: &mut Band<S>, rim: Rim<'_>, scratch: &mut Scratch) {
        band.begin(self.0, rim, scratch);
    }
}

impl Job for &Step<'_> {
    #[inline(always)]
    fn run<S: Simd>(&self, band: &mut Band<S>, rim: Rim<'_>, scratch: &mut Scratch) {
        band.step(self, rim, scratch);
    }
}

impl Job for Act<'_> {
    #[inline(always)]
    fn run<S: Simd>(&self, band: &mut Band<S>, rim: Rim<'_>, scratch: &mut Scratch) {
        band.act(self.0, self.1, rim, scratch);
    }
}

pub struct Tuned<S> {
    rules: Rules,
    chances: Chances,
    seed: Seed,
    grid: Grid<S>,
}

impl<S: Simd> Tuned<S> {
    pub fn new(simd: S, rules: &Rules) -> Self {
        let bands: Vec<_> =
            Layout::bands(rules.geometry.size, S::LANES).map(|layout| Band::new(simd, layout, rules)).collect();
        let grid = Grid {
            simd,
            borders: Borders::new(bands.len(), 1, rules.geometry.torus),
            bands,
            counts: Counts::default(),
        };
        Self { rules: rules.clone(), chances: Chances::new(rules.spread), seed: Seed(0), grid }
    }

    fn report(&self, tally: &mut Tally) {
        let counts = &self.grid.counts;
        tally.counts.copy_from_slice(&counts.states);
        (tally.new_infections, tally.changed) = (counts.new_infections, counts.changed);
        tally.can_reignite = self.chances.spread.can_reignite(&counts.states, self.rules.immune_steps.is_some());
    }
}

impl<S: Simd> Simulation for Tuned<S> {
    fn reset(&mut self, seed: Seed, tally: &mut Tally) {
        self.seed = seed;
        if self.chances.spread != self.rules.spread {
            self.chances = Chances::new(self.rules.spread);
        }
        self.grid.each_band(true, Populate(&self.rules, seed));
        let states = self.grid.counts.states;
        let people = states.iter().sum::<u64>() - states[State::Exposed as usize] - states[State::Infected as usize];
        self.rules.start.infect(&mut FirstCases(&mut self.grid, &self.rules), self.rules.geometry, people, seed);
        self.grid.each_band(true, Begin(&self.rules));
        self.report(tally);
    }

    fn step(&mut self, number: u64, actions: &Actions, tally: &mut Tally) {
        let Self { rules, chances, grid, seed } = self;
        let background = chances.spread.background(&grid.counts.states);
        let step = Step { background, acted_on: *actions != Actions::default(), ..chances.step(rules, *seed, number) };
        grid.borders.turn();
        grid.each_band(grid.counts.work >= WORTH_SHARING, &step);
        if step.acted_on {
            let (susceptible, draws) =
                (grid.counts.states[State::Susceptible as usize], Purpose::Infect.site(*seed, number).sequence(0));
            pick::at_random(&mut Susceptible(grid), rules.geometry.size, susceptible, actions.infect, draws);
            grid.each_band(true, Act(&step, Chance::new(actions.vaccinate)));
        }
        self.report(tally);
    }

    fn set(&mut self, params: &Params) {
        self.chances = Chances::new(Spread::read(params));
        self.grid.bands.iter_mut().for_each(Band::wake_all);
    }

    fn paint(&self, (top, left): (usize, usize), mut window: ArrayViewMut2<'_, u8>) {
        for band in &self.grid.bands {
            let rows = band.layout.rows.start.max(top)..band.layout.rows.end.min(top + window.nrows());
            if rows.is_empty() {
                continue;
            }
            rows.for_each(|y| band.paint(Cell { y, x: left }, window.row_mut(y - top)));
            for cell in band.exposed() {
                if let Some(look) = window.get_mut((cell.y.wrapping_sub(top), cell.x.wrapping_sub(left))) {
                    *look = State::Exposed as u8;
                }
            }
        }
    }

    fn infect_cells(&mut self, step: u64, cells: &[(usize, usize)], counts: &mut [u64]) {
        pick::chosen(&mut Susceptible(&mut self.grid), cells);
        self.grid.each_band(false, Act(&self.chances.step(&self.rules, self.seed, step), Chance::NEVER));
        counts.copy_from_slice(&self.grid.counts.states);
    }

    fn run_outputs(&self, row: &mut Vec<Value>) {
        let reached = |x| self.grid.bands.iter().any(|band| band.has_reached(x));
        row.push((reached(0) && reached(self.rules.geometry.size.width - 1)).into());
    }
}

/// Everyone who is not yet a first case.
struct FirstCases<'a, S>(&'a mut Grid<S>, &'a Rules);

impl<S: Simd> Candidates for FirstCases<'_, S> {
    fn is_eligible(&self, cell: Cell) -> bool {
        !matches!(self.0.state(cell), State::Infected | State::Empty) && self.1.mapped(cell) != Some(State::Exposed)
    }

    fn take(&mut self, cell: Cell) {
        self.0.band_mut(cell).seed_case(cell);
    }
}

/// Those whom an action can infect.
struct Susceptible<'a, S>(&'a mut Grid<S>);

impl<S: Simd> Candidates for Susceptible<'_, S> {
    fn is_eligible(&self, cell: Cell) -> bool {
        self.0.state(cell) == State::Susceptible
    }

    fn take(&mut self, cell: Cell) {
        self.0.band_mut(cell).pick(cell);
    }
}
