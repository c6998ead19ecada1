//! The reference implementation of `sir`: plain loops over cells, which the tuned kernels must match bit for bit.
//!
//! This file has the course of an illness and the order of a step. Who is infected is drawn either by [`dense`] or by
//! [`sparse`]; [`stream`] says which applies when.

mod dense;
mod sparse;

use ndarray::{ArrayView2, ArrayViewMut2};
use sparse::SparsePath;

use super::{
    rules::{Rules, State, Transmission},
    stream::{self, Purpose, SparseTrials},
};
use crate::{
    Actions, Params, Seed, Simulation, Size, Tally, Value,
    campaign::{People, Selector},
    geometry::Cell,
    lattice::{self, candidates},
    random::Chance,
    sampling::{self, Candidates},
    state_set::StateSet,
};

#[derive(Clone, Copy)]
struct Person {
    state: State,
    /// The steps left in this state, including the current one. `None` if the state does not end by itself.
    steps_left: Option<u32>,
}

impl Person {
    /// A person who has just entered `state`. A state that lasts no steps is skipped.
    fn entering(state: State, rules: &Rules) -> Self {
        let steps = match state {
            State::Exposed => Some(rules.latent_steps),
            State::Infected => Some(rules.infectious_steps),
            State::Recovered => rules.immune_steps,
            _ => None,
        };
        let person = Self { state, steps_left: steps.map(|steps| steps as u32) };
        if steps == Some(0) { person.aged(rules) } else { person }
    }

    /// The same person one step later, if they are not infected meanwhile.
    fn aged(self, rules: &Rules) -> Self {
        match (self.steps_left, self.state) {
            (None, _) => self,
            (Some(steps @ 2..), _) => Self { steps_left: Some(steps - 1), ..self },
            (_, State::Exposed) => Self::entering(State::Infected, rules),
            (_, State::Infected) => Self::entering(State::Recovered, rules),
            _ => Self::entering(State::Susceptible, rules),
        }
    }
}

pub fn memory(rules: &Rules) -> u64 {
    rules.geometry.size.cells() * (2 * size_of::<Person>() + size_of::<bool>() + size_of::<Cell>()) as u64
}

#[derive(Clone)]
pub struct Reference {
    rules: Rules,
    transmission: Transmission,
    seed: Seed,
    step: u64,
    now: Vec<Person>,
    before: Vec<Person>,
    /// `None` on the dense path.
    sparse: Option<SparsePath>,
    selector: Selector,
    new_infections: u64,
    reached_first_column: bool,
    reached_last_column: bool,
}

impl Reference {
    pub fn new(rules: &Rules, seed: Seed) -> Self {
        Self {
            rules: rules.clone(),
            transmission: rules.transmission,
            seed,
            step: 0,
            now: Vec::new(),
            before: Vec::new(),
            sparse: seed.is_unpaired().then(|| SparsePath::new(seed, rules.transmission.p_infect)),
            selector: Selector::default(),
            new_infections: 0,
            reached_first_column: false,
            reached_last_column: false,
        }
    }

    fn state(&self, cell: Cell) -> State {
        self.now[self.rules.geometry.size.index(cell)].state
    }

    fn happens(&self, purpose: Purpose, cell: Cell, chance: Chance) -> bool {
        lattice::stream::happens(purpose.site(self.seed, self.step), self.rules.geometry.size, cell, chance)
    }

    fn initial_state(&self, cell: Cell) -> State {
        if let Some(state) = self.rules.map_state(cell).filter(|&state| state != State::Susceptible) {
            state
        } else if !self.happens(Purpose::Occupied, cell, self.rules.density_at(cell)) {
            State::Empty
        } else if self.happens(Purpose::StartsImmune, cell, self.rules.p_immune) {
            State::Recovered
        } else if self.happens(Purpose::StartsVaccinated, cell, self.rules.p_vaccinated) {
            State::Vaccinated
        } else {
            State::Susceptible
        }
    }

    fn infect(&mut self, cell: Cell, stage: State) {
        let size = self.rules.geometry.size;
        self.now[size.index(cell)] = Person::entering(stage, &self.rules);
        self.reached_first_column |= cell.x == 0;
        self.reached_last_column |= cell.x == size.width - 1;
        self.new_infections += 1;
        self.sparse.iter_mut().for_each(|sparse| sparse.cases.push(cell));
        self.sparse.take_if(|sparse| sparse.cases.len() > stream::MAX_SPARSE_CASES);
    }

    /// The people in the states `from`. Those who are taken are infected and enter `stage`.
    fn candidates(&mut self, from: &'static [State], stage: State) -> impl Candidates {
        candidates(self, |grid, cell| from.contains(&grid.state(cell)), move |grid, cell| grid.infect(cell, stage))
    }

    /// Switches to the dense path, unless the sparse path still applies to a grid with these `counts`.
    fn check_sparse_path(&mut self, counts: &[u64]) {
        let (rules, transmission) = (&self.rules, &self.transmission);
        self.sparse.take_if(|sparse| !stream::sparse_path_applies(rules, transmission, counts, sparse.cases.len()));
    }

    /// The cells that neighbours, imports or far contacts infect in this step. A cell may be repeated.
    fn infections(&mut self) -> Vec<Cell> {
        let (geometry, counts) = (self.rules.geometry, count_states(&self.before));
        self.check_sparse_path(&counts);
        let state = |cell| self.before[geometry.size.index(cell)].state;
        match &mut self.sparse {
            Some(sparse) => sparse.infections(geometry, state),
            None => dense::infections(geometry, &self.transmission, (self.seed, self.step), &counts, state),
        }
    }

    fn apply_actions(&mut self, actions: &Actions, tally: &mut Tally) {
        let size = self.rules.geometry.size;
        let susceptible = count_states(&self.now)[State::Susceptible as usize];
        let draws = Purpose::Infect.site(self.seed, self.step).sequence(0);
        let (from, wanted) = (&[State::Susceptible], actions.infect);
        sampling::without_replacement(&mut self.candidates(from, State::Exposed), size, susceptible, wanted, draws);

        for (number, cell) in size.in_reading_order().enumerate() {
            if self.now[number].state == State::Susceptible
                && self.happens(Purpose::Vaccinate, cell, Chance::new(actions.vaccinate))
            {
                self.now[number] = Person::entering(State::Vaccinated, &self.rules);
            }
        }

        let mut selector = std::mem::take(&mut self.selector);
        for campaign in &actions.campaigns {
            let cells = selector.choose(campaign, self, self.seed, self.step);
            cells
                .iter()
                .for_each(|&cell| self.now[size.index(cell)] = Person::entering(State::Vaccinated, &self.rules));
            tally.moved.push(cells.len() as u64);
        }
        self.selector = selector;
    }

    fn report(&self, tally: &mut Tally) {
        (tally.counts, tally.new_infections) = (count_states(&self.now), self.new_infections);
        tally.changed =
            self.now.iter().zip(&self.before).filter(|(now, before)| now.state != before.state).count() as u64;
        tally.can_reignite = self.transmission.can_reignite(&tally.counts, self.rules.immune_steps.is_some());
    }
}

fn count_states(grid: &[Person]) -> Vec<u64> {
    let mut counts = vec![0; State::Empty as usize];
    grid.iter().filter(|person| person.state != State::Empty).for_each(|person| counts[person.state as usize] += 1);
    counts
}

impl People for Reference {
    fn size(&self) -> Size {
        self.rules.geometry.size
    }

    fn count(&self, states: StateSet) -> u64 {
        states.total(&count_states(&self.now))
    }

    fn is_in(&self, cell: Cell, states: StateSet) -> bool {
        states.contains(self.state(cell) as usize)
    }

    fn can_enter(&self, _: StateSet) -> bool {
        self.rules.immune_steps.is_some()
    }
}

impl Simulation for Reference {
    fn reset(&mut self, seed: Seed, tally: &mut Tally) {
        *self = Self::new(&self.rules, seed);
        let Rules { geometry, initial_cases, .. } = self.rules;
        self.now = vec![Person::entering(State::Empty, &self.rules); geometry.size.cells() as usize];
        for (number, cell) in geometry.size.in_reading_order().enumerate() {
            match self.initial_state(cell) {
                stage @ (State::Exposed | State::Infected) => self.infect(cell, stage),
                state => self.now[number] = Person::entering(state, &self.rules),
            }
        }

        let eligible = count_states(&self.now).iter().sum::<u64>() - self.new_infections;
        let uninfected = self.candidates(&[State::Susceptible, State::Recovered, State::Vaccinated], State::Infected);
        initial_cases.choose(uninfected, eligible, geometry, Purpose::InitialCases.site(seed, 0));
        self.before = self.now.clone();
        self.report(tally);
        self.check_sparse_path(&tally.counts);
    }

    fn step(&mut self, step: u64, actions: &Actions, tally: &mut Tally) {
        std::mem::swap(&mut self.now, &mut self.before);
        (self.step, self.new_infections) = (step, 0);
        self.sparse.take_if(|_| *actions != Actions::default());
        for (now, before) in self.now.iter_mut().zip(&self.before) {
            *now = before.aged(&self.rules);
        }
        for cell in self.infections() {
            if matches!(self.state(cell), State::Susceptible | State::Vaccinated) {
                self.infect(cell, State::Exposed);
            }
        }
        self.apply_actions(actions, tally);
        self.report(tally);
    }

    fn set(&mut self, params: &Params) {
        self.transmission = Transmission::read(params, self.rules.live_positions);
    }

    fn paint(&self, (top, left): (usize, usize), mut window: ArrayViewMut2<'_, u8>) {
        for ((y, x), look) in window.indexed_iter_mut() {
            *look = self.state(Cell { y: top + y, x: left + x }) as u8;
        }
    }

    fn infect_cells(&mut self, _: u64, cells: &[(usize, usize)], states: &mut [u64]) {
        self.sparse = None;
        sampling::listed(&mut self.candidates(&[State::Susceptible], State::Exposed), cells);
        states.copy_from_slice(&count_states(&self.now));
    }

    fn assign(&mut self, _: u64, mask: ArrayView2<'_, bool>, state: usize, counts: &mut [u64]) -> Option<u64> {
        let (size, to) = (self.rules.geometry.size, self.rules.after_entering(State::ALL[state]));
        (self.sparse, self.new_infections) = (None, 0);
        self.selector.forget();
        for cell in size.in_reading_order().filter(|cell| mask[(cell.y, cell.x)]) {
            match self.state(cell) {
                from if from == to || from == State::Empty => {}
                from if to.is_active() && !from.is_active() => self.infect(cell, to),
                _ => self.now[size.index(cell)] = Person::entering(to, &self.rules),
            }
        }
        counts.copy_from_slice(&count_states(&self.now));
        Some(self.new_infections)
    }

    fn copy(&self) -> Option<Box<dyn Simulation>> {
        Some(Box::new(self.clone()))
    }

    fn reseed(&mut self, step: u64, seed: Seed) {
        self.seed = seed;
        self.sparse
            .iter_mut()
            .for_each(|sparse| sparse.trials = SparseTrials::new(seed, step, self.rules.transmission.p_infect));
    }

    fn run_outputs(&self, row: &mut Vec<Value>) {
        row.push((self.reached_first_column && self.reached_last_column).into());
    }
}
