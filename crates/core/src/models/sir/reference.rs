//! `sir` as a plain loop over cells. This is the definition that the tuned back ends must equal to the bit.

use ndarray::ArrayViewMut2;

use super::{
    rules::{Purpose, Rules, Spread, State},
    throws,
};
use crate::{
    Actions, Params, Seed, Simulation, Tally, Value,
    geometry::Cell,
    lattice::{background, stream},
    random::Chance,
    sampling::{self, Candidates},
};

#[derive(Clone, Copy)]
struct Person {
    state: State,
    /// The steps left in this state, this one included, if it ends by itself.
    steps_left: Option<u32>,
}

impl Person {
    /// Someone who has just entered `state`, or the next one if that lasts no steps.
    fn entering(state: State, rules: &Rules) -> Self {
        let steps = match state {
            State::Exposed => Some(rules.latent_steps),
            State::Infected => Some(rules.infectious_steps),
            State::Recovered => rules.immune_steps,
            _ => None,
        };
        let person = Self { state, steps_left: steps.map(|steps| steps as u32) };
        if steps == Some(0) { person.older(rules) } else { person }
    }

    /// The same person a step later, if they catch nothing.
    fn older(self, rules: &Rules) -> Self {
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

pub struct Reference {
    rules: Rules,
    spread: Spread,
    seed: Seed,
    step: u64,
    now: Vec<Person>,
    before: Vec<Person>,
    /// While the outbreak is young, its cases in the order in which they caught it.
    line: Option<Vec<Cell>>,
    /// Whether each of their tries hits.
    tries: Box<dyn Iterator<Item = bool> + Send>,
    reached_first_column: bool,
    reached_last_column: bool,
}

impl Reference {
    pub fn new(rules: &Rules, seed: Seed) -> Self {
        Self {
            rules: rules.clone(),
            spread: rules.spread,
            seed,
            step: 0,
            now: Vec::new(),
            before: Vec::new(),
            line: seed.is_unpaired().then(Vec::new),
            tries: Box::new(throws::tries(seed, rules.spread.p_infect)),
            reached_first_column: false,
            reached_last_column: false,
        }
    }

    fn happens(&self, purpose: Purpose, cell: Cell, chance: Chance) -> bool {
        stream::happens(purpose.site(self.seed, self.step), self.rules.geometry.size, cell, chance)
    }

    fn first_state(&self, cell: Cell) -> State {
        if let Some(state) = self.rules.mapped(cell).filter(|&state| state != State::Susceptible) {
            state
        } else if !self.happens(Purpose::Person, cell, self.rules.density_at(cell)) {
            State::Empty
        } else if self.happens(Purpose::StartsImmune, cell, self.rules.p_immune) {
            State::Recovered
        } else if self.happens(Purpose::StartsVaccinated, cell, self.rules.p_vaccinated) {
            State::Vaccinated
        } else {
            State::Susceptible
        }
    }

    /// For each cell, whether an import or a far contact reaches it in this step.
    fn reached_from_afar(&self) -> Vec<bool> {
        let [dense, sparse] =
            [Purpose::Background, Purpose::BackgroundHits].map(|draws| draws.site(self.seed, self.step));
        background::reached(self.spread.background(&counts(&self.before)), self.rules.geometry.size, dense, sparse)
    }

    fn catches_it(&self, cell: Cell, reached_from_afar: bool) -> bool {
        let (geometry, state) = (self.rules.geometry, |cell| self.state_before(cell));
        let reached = || {
            let infected = geometry.neighbors(cell).filter(|&neighbor| state(neighbor) == State::Infected).count();
            reached_from_afar || self.happens(Purpose::Neighbors, cell, self.spread.among(infected as u32))
        };
        match state(cell) {
            State::Susceptible => reached(),
            State::Vaccinated => reached() && self.happens(Purpose::Breakthrough, cell, self.spread.breakthrough),
            _ => false,
        }
    }

    fn infect(&mut self, cell: Cell, stage: State, tally: &mut Tally) {
        let size = self.rules.geometry.size;
        self.now[size.index(cell)] = Person::entering(stage, &self.rules);
        self.reached_first_column |= cell.x == 0;
        self.reached_last_column |= cell.x == size.width - 1;
        tally.new_infections += 1;
        self.line.iter_mut().for_each(|line| line.push(cell));
        self.line.take_if(|line| line.len() > throws::MOST_CASES);
    }

    /// Ends the outbreak's youth, unless a grid with these people can still be called young.
    fn grow_up_unless_young(&mut self, counts: &[u64]) {
        self.line.take_if(|line| !throws::is_young(&self.rules, &self.spread, counts, line.len()));
    }

    /// Those who catch it in this step. Hits can name one of them more than once.
    fn newly_infected(&mut self) -> Vec<Cell> {
        let geometry = self.rules.geometry;
        let Some(line) = &self.line else {
            let cells = geometry.size.in_reading_order().zip(self.reached_from_afar());
            return cells.filter(|&(cell, from_afar)| self.catches_it(cell, from_afar)).map(|(cell, _)| cell).collect();
        };
        let infected: Vec<_> = line.iter().filter(|&&cell| self.state_before(cell) == State::Infected).collect();
        let aims =
            infected.into_iter().flat_map(|&case| geometry.offsets().iter().map(move |&to| geometry.offset(case, to)));
        let hit: Vec<_> = aims.zip(&mut self.tries).filter_map(|(cell, hits)| cell.filter(|_| hits)).collect();
        hit.into_iter().filter(|&cell| self.state_before(cell) == State::Susceptible).collect()
    }

    fn state_before(&self, cell: Cell) -> State {
        self.before[self.rules.geometry.size.index(cell)].state
    }

    fn act(&mut self, actions: &Actions, tally: &mut Tally) {
        let size = self.rules.geometry.size;
        let susceptible = counts(&self.now)[State::Susceptible as usize];
        let draws = Purpose::Infect.site(self.seed, self.step).sequence(0);
        let mut open = Infecting { from: &[State::Susceptible], to: State::Exposed, grid: self, tally };
        sampling::without_replacement(&mut open, size, susceptible, actions.infect, draws);

        for (number, cell) in size.in_reading_order().enumerate() {
            if self.now[number].state == State::Susceptible
                && self.happens(Purpose::Vaccinate, cell, Chance::new(actions.vaccinate))
            {
                self.now[number] = Person::entering(State::Vaccinated, &self.rules);
            }
        }
    }

    fn count(&self, tally: &mut Tally) {
        tally.counts = counts(&self.now);
        tally.changed =
            self.now.iter().zip(&self.before).filter(|(now, before)| now.state != before.state).count() as u64;
        tally.can_reignite = self.spread.can_reignite(&tally.counts, self.rules.immune_steps.is_some());
    }
}

fn counts(grid: &[Person]) -> Vec<u64> {
    let mut counts = vec![0; State::Empty as usize];
    grid.iter().filter(|person| person.state != State::Empty).for_each(|person| counts[person.state as usize] += 1);
    counts
}

impl Simulation for Reference {
    fn reset(&mut self, seed: Seed, tally: &mut Tally) {
        *self = Self::new(&self.rules, seed);
        let (geometry, start) = (self.rules.geometry, self.rules.start);
        self.now = vec![Person::entering(State::Empty, &self.rules); geometry.size.cells() as usize];
        tally.new_infections = 0;
        for (number, cell) in geometry.size.in_reading_order().enumerate() {
            match self.first_state(cell) {
                stage @ (State::Exposed | State::Infected) => self.infect(cell, stage, tally),
                state => self.now[number] = Person::entering(state, &self.rules),
            }
        }

        let from = &[State::Susceptible, State::Recovered, State::Vaccinated];
        let people = counts(&self.now).iter().sum::<u64>() - tally.new_infections;
        start.infect(&mut Infecting { from, to: State::Infected, grid: self, tally }, geometry, people, seed);
        self.before = self.now.clone();
        self.grow_up_unless_young(&counts(&self.now));
        self.count(tally);
    }

    fn step(&mut self, step: u64, actions: &Actions, tally: &mut Tally) {
        std::mem::swap(&mut self.now, &mut self.before);
        (self.step, tally.new_infections) = (step, 0);
        self.line.take_if(|_| *actions != Actions::default());
        self.grow_up_unless_young(&counts(&self.before));
        for (now, before) in self.now.iter_mut().zip(&self.before) {
            *now = before.older(&self.rules);
        }
        for cell in self.newly_infected() {
            if matches!(self.now[self.rules.geometry.size.index(cell)].state, State::Susceptible | State::Vaccinated) {
                self.infect(cell, State::Exposed, tally);
            }
        }
        self.act(actions, tally);
        self.count(tally);
    }

    fn set(&mut self, params: &Params) {
        self.spread = Spread::read(params);
    }

    fn paint(&self, (top, left): (usize, usize), mut window: ArrayViewMut2<'_, u8>) {
        for ((y, x), look) in window.indexed_iter_mut() {
            *look = self.now[self.rules.geometry.size.index(Cell { y: top + y, x: left + x })].state as u8;
        }
    }

    fn infect_cells(&mut self, _: u64, cells: &[(usize, usize)], states: &mut [u64]) {
        let tally = &mut Tally::default();
        self.line = None;
        sampling::listed(&mut Infecting { from: &[State::Susceptible], to: State::Exposed, grid: self, tally }, cells);
        states.copy_from_slice(&counts(&self.now));
    }

    fn run_outputs(&self, row: &mut Vec<Value>) {
        row.push((self.reached_first_column && self.reached_last_column).into());
    }
}

/// The people in some states, of whom those that are picked become cases.
struct Infecting<'a> {
    from: &'a [State],
    to: State,
    grid: &'a mut Reference,
    tally: &'a mut Tally,
}

impl Candidates for Infecting<'_> {
    fn is_eligible(&self, cell: Cell) -> bool {
        self.from.contains(&self.grid.now[self.grid.rules.geometry.size.index(cell)].state)
    }

    fn take(&mut self, cell: Cell) {
        self.grid.infect(cell, self.to, self.tally);
    }
}
