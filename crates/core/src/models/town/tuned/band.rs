//! A band: a range of consecutive cells, with its state counts and its lists of cases.

use super::{
    cases::Cases,
    cell_draws,
    hits::Step,
    infection_set::{InfectionSet, PAGE},
};
use crate::{
    Site,
    models::town::{rules::Outcomes, state::State},
    random::Chance,
    vector::Simd,
};

/// Small enough for a core's own cache, and to give a large grid many bands to share among threads.
pub const BAND_CELLS: usize = 16 * PAGE;

/// A band's share of a tally.
#[derive(Clone, Copy, Default)]
pub struct Counts {
    pub states: [u64; State::PERSON_STATES],
    pub new_infections: u64,
    pub changed: u64,
}

impl Counts {
    #[inline(always)]
    fn transfer(&mut self, from: State, to: State, people: u64) {
        self.states[from as usize] -= people;
        self.states[to as usize] += people;
        self.changed += people;
    }

    pub fn add(mut self, other: &Self) -> Self {
        self.states.iter_mut().zip(&other.states).for_each(|(sum, count)| *sum += count);
        self.new_infections += other.new_infections;
        self.changed += other.changed;
        self
    }
}

/// In the methods, `cells` is the band's part of the grid. `in_care` covers the whole grid, or is empty without care.
#[derive(Clone, Default)]
pub struct Band {
    /// The number of the band's first cell.
    pub first: usize,
    pub counts: Counts,
    at_home: Cases,
    in_care: Cases,
    /// How many cases at the front of each of the two lists are from before the latest step.
    old_cases: [usize; 2],
}

impl Band {
    pub fn new(first: usize) -> Self {
        Self { first, ..Self::default() }
    }

    /// Counts the people of step 0, and lists its cases.
    #[inline(always)]
    pub fn count_and_list(&mut self, cells: &[State], in_care: &[bool]) {
        /// A count of this many cells fits in a byte, which puts the most cells in a vector.
        const CHUNK: usize = 128;
        self.counts = Counts::default();
        self.at_home.numbers.clear();
        self.in_care.numbers.clear();
        for (first, cells) in (self.first..).step_by(CHUNK).zip(cells.chunks(CHUNK)) {
            for (state, count) in (0..).zip(&mut self.counts.states) {
                *count += u64::from(cells.iter().fold(0, |sum, &cell| sum + u8::from(cell as u8 == state)));
            }
            if self.counts.states[State::Infected as usize] > self.counts.new_infections {
                for (number, _) in (first..).zip(cells).filter(|&(_, &cell)| cell == State::Infected) {
                    self.list_case(number, in_care);
                }
            }
        }
    }

    #[inline(always)]
    fn list_case(&mut self, number: usize, in_care: &[bool]) {
        let cases = if in_care.get(number) == Some(&true) { &mut self.in_care } else { &mut self.at_home };
        cases.numbers.push(number as u32);
        self.counts.new_infections += 1;
    }

    /// The cells that were infected in the latest step.
    pub fn new_cases(&self) -> impl Iterator<Item = &u32> {
        [&self.at_home, &self.in_care].into_iter().zip(self.old_cases).flat_map(|(cases, old)| &cases.numbers[old..])
    }

    /// The first phase of a step, which may read any cell of the grid and changes none.
    pub fn draw<S: Simd>(&mut self, simd: S, outcomes: Outcomes, step: &Step<'_>) {
        (self.counts.new_infections, self.counts.changed) = (0, 0);
        for (cases, outcome) in [(&mut self.at_home, outcomes.at_home), (&mut self.in_care, outcomes.in_care)] {
            if !cases.numbers.is_empty() {
                cases.draw(simd, outcome, step);
            }
        }
    }

    #[inline(always)]
    pub fn end_illnesses(&mut self, cells: &mut [State]) {
        for cases in [&mut self.at_home, &mut self.in_care] {
            let (before, mut died) = (cases.numbers.len(), 0);
            cases.end_illnesses(|number, state| {
                cells[number - self.first] = state;
                died += u64::from(state == State::Dead);
            });
            self.counts.transfer(State::Infected, State::Dead, died);
            self.counts.transfer(State::Infected, State::Recovered, (before - cases.numbers.len()) as u64 - died);
        }
        self.old_cases = [self.at_home.numbers.len(), self.in_care.numbers.len()];
    }

    #[inline(always)]
    pub fn apply_infections(&mut self, cells: &mut [State], infections: &InfectionSet, in_care: &[bool]) {
        let (mut healthy, mut vaccinated) = (0, 0);
        infections.drain(
            self.first,
            cells.len(),
            #[inline(always)]
            |number| {
                let was = std::mem::replace(&mut cells[number - self.first], State::Infected);
                (healthy, vaccinated) =
                    (healthy + u64::from(was == State::Healthy), vaccinated + u64::from(was == State::Vaccinated));
                self.list_case(number, in_care);
            },
        );
        self.counts.transfer(State::Healthy, State::Infected, healthy);
        self.counts.transfer(State::Vaccinated, State::Infected, vaccinated);
    }

    #[inline(always)]
    pub fn infect(&mut self, cell: &mut State, number: usize, in_care: &[bool]) {
        self.counts.transfer(std::mem::replace(cell, State::Infected), State::Infected, 1);
        self.list_case(number, in_care);
    }

    pub fn vaccinate_cell(&mut self, cell: &mut State) {
        self.counts.transfer(std::mem::replace(cell, State::Vaccinated), State::Vaccinated, 1);
    }

    #[inline(always)]
    pub fn vaccinate<S: Simd>(&mut self, simd: S, cells: &mut [State], site: Site, coverage: Chance) {
        let people = cell_draws::vaccinate(simd, self.first, cells, site, coverage);
        self.counts.transfer(State::Healthy, State::Vaccinated, people.into());
    }
}
