//! A run of cells in reading order, with the lists of its cases. One thread works on a band at a time.

use super::{
    cases::{Cases, Step},
    lanes::{STRETCH, uniforms},
    marks::{Marks, PAGE},
};
use crate::{
    Seed, Site,
    models::town::rules::{Fates, Purpose, Rules, State},
    random::Chance,
    vector::Simd,
};

/// Few enough for a core's own cache, and a large grid has many to share out.
pub const BAND_CELLS: usize = 16 * PAGE;

/// A band's share of a tally.
#[derive(Clone, Copy, Default)]
pub struct Counts {
    pub states: [u64; State::OF_PEOPLE],
    pub new_infections: u64,
    pub changed: u64,
}

impl Counts {
    #[inline(always)]
    fn shift(&mut self, from: State, to: State, people: u64) {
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

/// The methods that take `cells` take the band's own, and those that take `in_care` the whole grid's, or nothing if
/// there is no care.
#[derive(Default)]
pub struct Band {
    /// The number of its first cell.
    first: usize,
    pub counts: Counts,
    at_home: Cases,
    in_care: Cases,
}

impl Band {
    pub fn new(first: usize) -> Self {
        Self { first, ..Self::default() }
    }

    /// Draws what each cell holds at step 0.
    #[inline(always)]
    pub fn populate<S: Simd>(&self, simd: S, cells: &mut [State], rules: &Rules, seed: Seed) {
        let health = rules.health;
        for (first, cells) in (self.first..).step_by(STRETCH).zip(cells.chunks_mut(STRETCH)) {
            if let Some(map) = &rules.maps.initial {
                cells
                    .iter_mut()
                    .zip(&map.in_reading_order()[first..])
                    .for_each(|(cell, &look)| *cell = State::of_look(look));
            } else {
                let drawn = uniforms(simd, Purpose::Ground.site(seed, 0), first);
                if let Some(map) = &rules.maps.density {
                    for ((cell, &uniform), &density) in
                        cells.iter_mut().zip(&drawn).zip(&map.in_reading_order()[first..])
                    {
                        *cell = rules.ground.at_density(density)(uniform);
                    }
                } else {
                    let ground = rules.ground.at_density(1.0);
                    for (cell, &uniform) in cells.iter_mut().zip(&drawn) {
                        *cell = ground(uniform);
                    }
                }
            }
            for (cell, &uniform) in cells.iter_mut().zip(&uniforms(simd, Purpose::Health.site(seed, 0), first)) {
                *cell = health.apply(*cell, uniform);
            }
        }
    }

    /// Counts the people of step 0, and lists its cases.
    #[inline(always)]
    pub fn begin(&mut self, cells: &[State], in_care: &[bool]) {
        /// A count of this many cells fits a byte, and bytes fill a vector best.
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

    pub fn cases(&self) -> impl Iterator<Item = u32> + Clone {
        self.at_home.numbers.iter().chain(&self.in_care.numbers).copied()
    }

    /// The first pass of a step, which reads any cell of the grid and changes none.
    #[inline(always)]
    pub fn draw<S: Simd>(&mut self, simd: S, fates: Fates, step: &Step<'_>) {
        (self.counts.new_infections, self.counts.changed) = (0, 0);
        for (cases, fate) in [(&mut self.at_home, fates.at_home), (&mut self.in_care, fates.in_care)] {
            if !cases.numbers.is_empty() {
                cases.draw(simd, fate, step);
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
            self.counts.shift(State::Infected, State::Dead, died);
            self.counts.shift(State::Infected, State::Recovered, (before - cases.numbers.len()) as u64 - died);
        }
    }

    #[inline(always)]
    pub fn infect_marked(&mut self, cells: &mut [State], caught: &Marks, in_care: &[bool]) {
        caught.take(
            self.first,
            cells.len(),
            #[inline(always)]
            |number| self.infect(&mut cells[number - self.first], number, in_care),
        );
    }

    #[inline(always)]
    pub fn infect(&mut self, cell: &mut State, number: usize, in_care: &[bool]) {
        self.counts.shift(std::mem::replace(cell, State::Infected), State::Infected, 1);
        self.list_case(number, in_care);
    }

    /// Vaccinates each healthy person with a chance.
    #[inline(always)]
    pub fn vaccinate<S: Simd>(&mut self, simd: S, cells: &mut [State], site: Site, chance: Chance) {
        let mut people = 0u32;
        for (first, cells) in (self.first..).step_by(STRETCH).zip(cells.chunks_mut(STRETCH)) {
            for (cell, &uniform) in cells.iter_mut().zip(&uniforms(simd, site, first)) {
                let chosen = (*cell == State::Healthy) & chance.happens(uniform);
                *cell = if chosen { State::Vaccinated } else { *cell };
                people += u32::from(chosen);
            }
        }
        self.counts.shift(State::Healthy, State::Vaccinated, people.into());
    }
}
