//! `custom` as a plain loop over cells. This is the definition that the tuned back ends must equal to the bit.

use ndarray::ArrayViewMut2;

use super::{
    course::{Counts, Course},
    rules::{Purpose, Rules},
};
use crate::{
    Actions, Params, Seed, Simulation, Tally, Value,
    geometry::Cell,
    lattice::{background, stream},
    random::Chance,
    sampling::{self, Candidates},
};

pub fn memory(rules: &Rules) -> u64 {
    rules.geometry.size.cells() * (2 * size_of::<u8>() + size_of::<u64>() + size_of::<bool>()) as u64
}

pub struct Reference {
    rules: Rules,
    course: Course,
    counts: Counts,
    step: u64,
    now: Vec<u8>,
    before: Vec<u8>,
    /// The step in which each cell entered its state.
    entered: Vec<u64>,
}

impl Reference {
    pub fn new(rules: &Rules) -> Self {
        let (course, counts) = (Course::new(rules), Counts::new(rules));
        Self { rules: rules.clone(), course, counts, step: 0, now: Vec::new(), before: Vec::new(), entered: Vec::new() }
    }

    fn state(&self, cell: Cell) -> usize {
        self.now[self.rules.geometry.size.index(cell)].into()
    }

    fn happens(&self, purpose: Purpose, cell: Cell, chance: Chance) -> bool {
        stream::happens(purpose.site(self.course.seed, self.step), self.rules.geometry.size, cell, chance)
    }

    fn send(&mut self, cell: Cell, to: usize) {
        let (number, from) = (self.rules.geometry.size.index(cell), self.state(cell));
        self.counts.shift(&self.rules, from, to, 1);
        (self.now[number], self.entered[number]) = (to as u8, self.step);
    }

    fn send_at_random(&mut self, purpose: Purpose, from: usize, to: usize, cells: u64) {
        let (size, eligible) = (self.rules.geometry.size, self.counts.states[from]);
        let draws = purpose.site(self.course.seed, self.step).sequence(0);
        sampling::without_replacement(&mut Sending { grid: self, from, to }, size, eligible, cells, draws);
    }

    fn first_state(&self, cell: Cell) -> usize {
        let mut state = self.rules.mapped(cell);
        for (other, start) in self.rules.starts.iter().enumerate() {
            if state == 0 && self.happens(Purpose::Share(other), cell, start.chance) {
                state = other;
            }
        }
        let stays = self.rules.empty.has(state) || self.happens(Purpose::Person, cell, self.rules.density_at(cell));
        self.rules.vacant.filter(|_| !stays).unwrap_or(state)
    }

    fn follow_rules(&mut self) {
        let geometry = self.rules.geometry;
        let backgrounds: Vec<_> = self.course.backgrounds(&self.counts).collect();
        for (index, background) in backgrounds.into_iter().enumerate() {
            let rule = self.course.transitions[index];
            let [dense, sparse] = [Purpose::Background(index), Purpose::BackgroundHits(index)]
                .map(|purpose| purpose.site(self.course.seed, self.step));
            let reached = background::reached(background, geometry.size, dense, sparse);
            for (number, cell) in geometry.size.in_reading_order().enumerate() {
                // `after` is at least 1, so a cell that an earlier rule has just moved tries no other.
                if self.state(cell) != rule.from || self.step < self.entered[number] + rule.after {
                    continue;
                }
                let is_near = |&other: &Cell| rule.near.has(self.before[geometry.size.index(other)].into());
                let near = geometry.neighbors(cell).filter(is_near).count() as u32;
                if reached[number] || self.happens(Purpose::Neighbors(index), cell, rule.among(near)) {
                    self.send(cell, rule.to);
                    self.counts.fired[index] += 1;
                }
            }
        }
    }

    fn act(&mut self, actions: &Actions) {
        if let Some((from, to)) = self.rules.infection() {
            self.send_at_random(Purpose::Infect, from, to, actions.infect);
        }
        for (purpose, shift) in self.rules.moves(actions) {
            for cell in self.rules.geometry.size.in_reading_order() {
                if self.state(cell) == shift.from && self.happens(purpose, cell, Chance::new(shift.chance)) {
                    self.send(cell, shift.to);
                }
            }
        }
    }
}

impl Simulation for Reference {
    fn reset(&mut self, seed: Seed, tally: &mut Tally) {
        *self = Self::new(&self.rules);
        self.course.seed = seed;
        self.now = self.rules.geometry.size.in_reading_order().map(|cell| self.first_state(cell) as u8).collect();
        self.now.iter().for_each(|&state| self.counts.states[usize::from(state)] += 1);
        self.entered = vec![0; self.now.len()];
        for state in 1..self.rules.states() {
            self.send_at_random(Purpose::Count(state), 0, state, self.rules.starts[state].count);
        }
        self.course.begin(&self.rules, seed, &self.counts, tally);
    }

    fn step(&mut self, step: u64, actions: &Actions, tally: &mut Tally) {
        self.step = step;
        self.before.clone_from(&self.now);
        self.counts.start_step();
        self.follow_rules();
        self.act(actions);
        self.counts.changed = self.now.iter().zip(&self.before).filter(|(now, before)| now != before).count() as u64;
        self.course.report(&self.rules, &self.counts, tally);
    }

    fn set(&mut self, params: &Params) {
        self.course.set(&self.rules, params);
    }

    fn paint(&self, (top, left): (usize, usize), mut window: ArrayViewMut2<'_, u8>) {
        for ((y, x), look) in window.indexed_iter_mut() {
            *look = self.state(Cell { y: top + y, x: left + x }) as u8;
        }
    }

    fn infect_cells(&mut self, _: u64, cells: &[(usize, usize)], counts: &mut [u64]) {
        let Some((from, to)) = self.rules.infection() else { return };
        sampling::listed(&mut Sending { grid: self, from, to }, cells);
        counts.copy_from_slice(&self.counts.states);
    }

    fn run_outputs(&self, row: &mut Vec<Value>) {
        self.course.run_outputs(row);
    }
}

/// The cells in one state, of which those that are picked go to another.
struct Sending<'a> {
    grid: &'a mut Reference,
    from: usize,
    to: usize,
}

impl Candidates for Sending<'_> {
    fn is_eligible(&self, cell: Cell) -> bool {
        self.grid.state(cell) == self.from
    }

    fn take(&mut self, cell: Cell) {
        self.grid.send(cell, self.to);
    }
}
