//! The reference implementation of `town`: plain loops over cells, which the tuned kernel must match bit for bit.

use ndarray::ArrayViewMut2;

use super::{
    rules::{Outcomes, Rules},
    state::{Healthy, State},
    stream::{CELLS_PER_BLOCK, Purpose, case_word},
    transmission::Sampler,
};
use crate::{
    Actions, Params, Seed, Simulation, Tally, Value,
    campaign::Selector,
    geometry::Cell,
    random::Chance,
    sampling::{self, Candidates},
};

pub fn memory(rules: &Rules) -> u64 {
    rules.size.cells() * (2 * size_of::<State>() + 2 * size_of::<u32>()) as u64
}

#[derive(Clone)]
pub struct Reference {
    initial_rules: Rules,
    rules: Rules,
    seed: Seed,
    step: u64,
    now: Vec<State>,
    before: Vec<State>,
    deaths: u64,
    selector: Selector,
}

impl Reference {
    pub fn new(rules: &Rules) -> Self {
        let (initial_rules, rules) = (rules.clone(), rules.clone());
        Self {
            initial_rules,
            rules,
            seed: Seed(0),
            step: 0,
            now: Vec::new(),
            before: Vec::new(),
            deaths: 0,
            selector: Selector::default(),
        }
    }

    fn uniform(&self, purpose: Purpose, number: usize) -> u32 {
        purpose.site(self.seed, self.step).block((number / CELLS_PER_BLOCK) as u32, 0)[number % CELLS_PER_BLOCK]
    }

    fn case_word(&self, case: u32, word: usize) -> u32 {
        Purpose::Case.site(self.seed, self.step).block(case, (word / 4) as u32)[word % 4]
    }

    fn draw_initial_state(&self, cell: Cell) -> State {
        let (rules, number) = (&self.rules, self.rules.size.index(cell));
        let terrain = match &rules.maps.initial {
            Some(map) => State::from_legend(*map.at(cell)),
            None => rules.terrain.at_density(rules.maps.density_at(cell))(self.uniform(Purpose::Terrain, number)),
        };
        rules.initial_state.apply(terrain, self.uniform(Purpose::InitialState, number))
    }

    fn is_in_care(&self, cell: Cell) -> bool {
        let (size, limit) = (self.rules.size, self.rules.care_radius_squared);
        let near = |at: usize, side: usize| {
            at.saturating_sub(limit.isqrt() as usize)..side.min(at + limit.isqrt() as usize + 1)
        };
        let square = |a: usize, b: usize| (a.abs_diff(b) as u64).pow(2);
        near(cell.y, size.height).flat_map(|y| near(cell.x, size.width).map(move |x| Cell { y, x })).any(|other| {
            self.now[size.index(other)] == State::Facility && square(other.y, cell.y) + square(other.x, cell.x) <= limit
        })
    }

    /// Lets each case die or recover, and returns the cell numbers of the remaining cases.
    fn draw_outcomes(&mut self) -> Vec<u32> {
        let (mut cases, Outcomes { at_home, in_care }) = (Vec::new(), self.rules.outcomes);
        for (number, cell) in self.rules.size.in_reading_order().enumerate() {
            if self.before[number] == State::Infected {
                let outcome = if self.is_in_care(cell) { in_care } else { at_home };
                self.now[number] = outcome.decide(self.case_word(number as u32, case_word::OUTCOME));
                match self.now[number] {
                    State::Infected => cases.push(number as u32),
                    State::Dead => self.deaths += 1,
                    _ => {}
                }
            }
        }
        cases
    }

    fn spread(&mut self, cases: &[u32]) {
        match self.rules.sampler.get() {
            Sampler::Scatter(scatter) => {
                let breakthroughs = Purpose::Breakthrough.site(self.seed, self.step);
                for &case in cases {
                    let count = self.case_word(case, case_word::HIT_COUNT);
                    for hit in (0..).take_while(|&hit| scatter.hit_probability(hit).happens(count)) {
                        let word = self.case_word(case, case_word::FIRST_HIT + hit);
                        if let Some(infectee) = scatter.infectee(&self.before, case, hit, word, breakthroughs) {
                            self.now[infectee] = State::Infected;
                        }
                    }
                }
            }
            Sampler::Gather(gather) => {
                let (binned, site) = (gather.bin_cases(&self.now), Purpose::Gather.site(self.seed, self.step));
                for bin_row in binned.bin_rows() {
                    binned.for_each_infectee(bin_row, &self.before, site, |infectee| {
                        self.now[infectee] = State::Infected
                    });
                }
            }
        }
    }

    fn apply_actions(&mut self, actions: &Actions, tally: &mut Tally) {
        let (size, healthy) = (self.rules.size, self.count(State::Healthy));
        let draws = Purpose::Infect.site(self.seed, self.step).sequence(0);
        sampling::without_replacement(self, size, healthy, actions.infect, draws);

        let vaccinate = Chance::new(actions.vaccinate);
        for number in 0..self.now.len() {
            if self.now[number] == State::Healthy && vaccinate.happens(self.uniform(Purpose::Vaccinate, number)) {
                self.now[number] = State::Vaccinated;
            }
        }

        for campaign in &actions.campaigns {
            let healthy = Healthy { size, cells: &self.now, count: self.count(State::Healthy) };
            let cells = self.selector.choose(campaign, &healthy, self.seed, self.step);
            cells.iter().for_each(|&cell| self.now[size.index(cell)] = State::Vaccinated);
            tally.moved.push(cells.len() as u64);
        }
    }

    fn count(&self, state: State) -> u64 {
        self.now.iter().filter(|&&held| held == state).count() as u64
    }

    fn report(&self, tally: &mut Tally) {
        let changed = self.now.iter().zip(&self.before).filter(|(now, before)| now != before);
        tally.counts = (0..State::PERSON_STATES as u8).map(|look| self.count(State::from_legend(look))).collect();
        tally.changed = changed.clone().count() as u64;
        tally.new_infections = changed.filter(|&(&now, _)| now == State::Infected).count() as u64;
    }
}

impl Simulation for Reference {
    fn reset(&mut self, seed: Seed, tally: &mut Tally) {
        *self = Self { seed, ..Self::new(&self.initial_rules) };
        self.now = self.rules.size.in_reading_order().map(|cell| self.draw_initial_state(cell)).collect();
        self.before.clone_from(&self.now);
        self.report(tally);
        tally.new_infections = self.count(State::Infected);
    }

    fn step(&mut self, step: u64, actions: &Actions, tally: &mut Tally) {
        self.step = step;
        self.before.clone_from(&self.now);
        let cases = self.draw_outcomes();
        self.spread(&cases);
        self.apply_actions(actions, tally);
        self.report(tally);
    }

    fn set(&mut self, params: &Params) {
        self.rules = Rules::read(params);
    }

    fn paint(&self, (top, left): (usize, usize), mut window: ArrayViewMut2<'_, u8>) {
        for ((y, x), look) in window.indexed_iter_mut() {
            *look = self.now[self.rules.size.index(Cell { y: top + y, x: left + x })] as u8;
        }
    }

    fn infect_cells(&mut self, _: u64, cells: &[(usize, usize)], counts: &mut [u64]) {
        sampling::listed(self, cells);
        (0..).zip(counts).for_each(|(look, count)| *count = self.count(State::from_legend(look)));
    }

    fn copy(&self) -> Option<Box<dyn Simulation>> {
        Some(Box::new(self.clone()))
    }

    fn reseed(&mut self, _: u64, seed: Seed) {
        self.seed = seed;
    }

    fn run_outputs(&self, row: &mut Vec<Value>) {
        row.push(self.deaths.into());
    }
}

/// The people whom an intervention can infect.
impl Candidates for Reference {
    fn is_eligible(&self, cell: Cell) -> bool {
        self.now[self.rules.size.index(cell)] == State::Healthy
    }

    fn take(&mut self, cell: Cell) {
        self.now[self.rules.size.index(cell)] = State::Infected;
    }
}
