//! `sir` on vectors and threads: a list of cases while the outbreak is young, and bit planes from then on.

use ndarray::ArrayViewMut2;

use super::{
    band::{Band, Step},
    cohorts::Cohort,
    grid::{Act, Adopt, Begin, Grid, Populate},
    rules::{Purpose, Rules, Spread, State},
    throws,
    young::{self, Case, Young},
};
use crate::{
    Actions, Params, Seed, Simulation, Tally, Value,
    geometry::Cell,
    lattice::{Layout, Odds, Queue, WORTH_SHARING, background::Background},
    random::Chance,
    sampling::{self, Candidates},
    vector::Simd,
};

pub fn memory<S: Simd>(_: S, rules: &Rules, max_steps: u64) -> u64 {
    // A map is kept as a plane for each state.
    let planes = if rules.maps.initial.is_some() { 5 + State::Empty as u64 } else { 5 };
    let size = rules.geometry.size;
    let words = Layout::total_words(size, S::LANES);
    let cohorts = (rules.latent_steps + rules.infectious_steps + rules.immune_steps.unwrap_or(0)).min(max_steps) + 1;
    planes * words * size_of::<u32>() as u64 + Queue::<Cohort>::memory::<S>(size, cohorts) + young::memory(rules)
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

pub struct Tuned<S> {
    rules: Rules,
    chances: Chances,
    seed: Seed,
    grid: Grid<S>,
    /// The cases of the steps for which the run was young, and whether it still is.
    young: Young,
    is_young: bool,
}

impl<S: Simd> Tuned<S> {
    pub fn new(simd: S, rules: &Rules) -> Self {
        let (chances, young) = (Chances::new(rules.spread), Young::new::<S>(rules));
        Self { rules: rules.clone(), chances, seed: Seed(0), grid: Grid::new(simd, rules), young, is_young: false }
    }

    #[inline(always)]
    fn could_be_young(&self, counts: &[u64]) -> bool {
        throws::is_young(&self.rules, &self.chances.spread, counts, self.young.cases().len())
    }

    fn grow_up(&mut self) {
        if std::mem::take(&mut self.is_young) {
            self.grid.each_band(false, Adopt(&self.rules, &self.young));
        }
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
        self.young.restart(seed);
        let mut first_cases = FirstCases { grid: &mut self.grid, rules: &self.rules, young: &mut self.young };
        self.rules.start.infect(&mut first_cases, self.rules.geometry, people, seed);
        self.grid.sum_counts();
        self.is_young = seed.is_unpaired() && self.could_be_young(&self.grid.counts.states);
        if self.is_young {
            self.young.begin(&self.rules, &mut self.grid.bands);
            self.grid.counts.new_infections = self.young.cases().len() as u64;
        } else {
            self.grid.each_band(true, Begin(&self.rules));
        }
        self.report(tally);
    }

    fn step(&mut self, number: u64, actions: &Actions, tally: &mut Tally) {
        let acted_on = *actions != Actions::default();
        if self.is_young && !acted_on && self.could_be_young(&self.grid.counts.states) {
            let Self { rules, grid, young, .. } = self;
            grid.simd.vectorize(
                #[inline(always)]
                || young.step(grid.simd, rules, number, &mut grid.bands, &mut grid.counts),
            );
            return self.report(tally);
        }
        self.grow_up();
        let Self { rules, chances, grid, seed, .. } = self;
        let background = chances.spread.background(&grid.counts.states);
        let step = Step { background, acted_on, ..chances.step(rules, *seed, number) };
        grid.borders.turn();
        grid.each_band(grid.counts.work >= WORTH_SHARING, &step);
        if step.acted_on {
            let (susceptible, draws) =
                (grid.counts.states[State::Susceptible as usize], Purpose::Infect.site(*seed, number).sequence(0));
            sampling::without_replacement(
                &mut Susceptible(grid),
                rules.geometry.size,
                susceptible,
                actions.infect,
                draws,
            );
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
            mark(&mut window, (top, left), band.exposed(), State::Exposed);
        }
        if self.is_young {
            mark(&mut window, (top, left), self.young.exposed().iter().map(Case::cell), State::Exposed);
            mark(&mut window, (top, left), self.young.infected().iter().map(Case::cell), State::Infected);
        }
    }

    fn infect_cells(&mut self, step: u64, cells: &[(usize, usize)], counts: &mut [u64]) {
        self.grow_up();
        sampling::listed(&mut Susceptible(&mut self.grid), cells);
        self.grid.each_band(false, Act(&self.chances.step(&self.rules, self.seed, step), Chance::NEVER));
        counts.copy_from_slice(&self.grid.counts.states);
    }

    fn run_outputs(&self, row: &mut Vec<Value>) {
        let (bands, last) = (&self.grid.bands, self.rules.geometry.size.width - 1);
        let reached = |side: usize, x: usize| {
            bands.iter().any(|band| band.sides_reached()[side] || band.exposed().any(|cell| cell.x == x))
                || self.young.has_reached(x)
        };
        row.push((reached(0, 0) && reached(1, last)).into());
    }
}

/// Shows those of `cells` that are in a window, whose top left cell is given, in a state.
fn mark(
    window: &mut ArrayViewMut2<'_, u8>,
    (top, left): (usize, usize),
    cells: impl Iterator<Item = Cell>,
    state: State,
) {
    for cell in cells {
        if let Some(look) = window.get_mut((cell.y.wrapping_sub(top), cell.x.wrapping_sub(left))) {
            *look = state as u8;
        }
    }
}

/// Everyone who is not yet a first case.
struct FirstCases<'a, S> {
    grid: &'a mut Grid<S>,
    rules: &'a Rules,
    young: &'a mut Young,
}

impl<S: Simd> Candidates for FirstCases<'_, S> {
    fn is_eligible(&self, cell: Cell) -> bool {
        !matches!(self.grid.state(cell), State::Infected | State::Empty)
            && self.rules.mapped(cell) != Some(State::Exposed)
    }

    fn take(&mut self, cell: Cell) {
        self.grid.band_mut(cell).seed_case(cell);
        self.young.note_first(cell);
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
