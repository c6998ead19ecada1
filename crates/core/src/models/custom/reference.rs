//! The reference implementation of `custom`: plain loops over cells, which the tuned kernels must match bit for bit.

use ndarray::{ArrayView2, ArrayViewMut2};

use super::{
    rules::Rules,
    stream::{Purpose, wait_uniform},
};
use crate::{
    Actions, Params, Seed, Simulation, Size, Tally, Value,
    campaign::People,
    geometry::Cell,
    lattice::{background, candidates, stream},
    models::definition::run_state::{Counts, RunState},
    random::Chance,
    sampling::{self, Candidates},
    state_set::StateSet,
};

pub fn memory(rules: &Rules) -> u64 {
    let waits = rules.waits.iter().flatten().count() * size_of::<u32>();
    rules.geometry.size.cells() * (2 * size_of::<u8>() + size_of::<u64>() + size_of::<bool>() + waits) as u64
}

#[derive(Clone)]
pub struct Reference {
    rules: Rules,
    run: RunState,
    counts: Counts,
    step: u64,
    now: Vec<u8>,
    before: Vec<u8>,
    /// The step in which each cell entered its state.
    entered: Vec<u64>,
    /// For each rule with a random wait, what each cell in its state has drawn. Empty for the other rules.
    waits: Vec<Vec<u32>>,
}

impl Reference {
    pub fn new(rules: &Rules) -> Self {
        let (run, counts) = (RunState::new(rules), Counts::new(rules));
        Self {
            rules: rules.clone(),
            run,
            counts,
            step: 0,
            now: Vec::new(),
            before: Vec::new(),
            entered: Vec::new(),
            waits: Vec::new(),
        }
    }

    fn state(&self, cell: Cell) -> usize {
        self.now[self.rules.geometry.size.index(cell)].into()
    }

    fn happens(&self, purpose: Purpose, cell: Cell, chance: Chance) -> bool {
        stream::happens(purpose.site(self.run.seed, self.step), self.rules.geometry.size, cell, chance)
    }

    fn set_state(&mut self, cell: Cell, to: usize) {
        let (number, from) = (self.rules.geometry.size.index(cell), self.state(cell));
        self.counts.transfer(&self.rules, from, to, 1);
        (self.now[number], self.entered[number]) = (to as u8, self.step);
        self.draw_waits(cell);
    }

    /// Draws the random waits of the state that a cell has just entered.
    fn draw_waits(&mut self, cell: Cell) {
        let (size, state) = (self.rules.geometry.size, self.state(cell));
        for ((rule, wait), drawn) in self.rules.transitions.iter().zip(&self.rules.waits).zip(&mut self.waits) {
            if let Some((owner, wait)) = wait.as_ref().filter(|_| rule.from == state) {
                let site = Purpose::Wait(*owner).site(self.run.seed, self.step);
                drawn[size.index(cell)] = wait.table().draw(wait_uniform(site, size, cell));
            }
        }
    }

    /// The cells in state `from`. Those that are taken go to state `to`.
    fn candidates(&mut self, from: usize, to: usize) -> impl Candidates {
        candidates(self, move |grid, cell| grid.state(cell) == from, move |grid, cell| grid.set_state(cell, to))
    }

    fn move_sample(&mut self, purpose: Purpose, from: usize, to: usize, cells: u64) {
        let (size, eligible) = (self.rules.geometry.size, self.counts.states[from]);
        let draws = purpose.site(self.run.seed, self.step).sequence(0);
        sampling::without_replacement(&mut self.candidates(from, to), size, eligible, cells, draws);
    }

    fn initial_state(&self, cell: Cell) -> usize {
        let mut state = self.rules.map_state(cell);
        for (other, initial) in self.rules.initial.iter().enumerate() {
            if state == 0 && self.happens(Purpose::Share(other), cell, initial.chance) {
                state = other;
            }
        }
        let stays =
            self.rules.empty.contains(state) || self.happens(Purpose::Occupied, cell, self.rules.density_at(cell));
        self.rules.vacant_state.filter(|_| !stays).unwrap_or(state)
    }

    fn apply_rules(&mut self) {
        let geometry = self.rules.geometry;
        let backgrounds: Vec<_> = self.run.backgrounds(&self.counts).collect();
        for (index, background) in backgrounds.into_iter().enumerate() {
            let rule = self.run.transitions[index];
            let [per_cell, poisson] = [Purpose::Background(index), Purpose::PoissonHits(index)]
                .map(|purpose| purpose.site(self.run.seed, self.step));
            let background_hits = background::hit_mask(background, geometry.size, per_cell, poisson);
            for (number, cell) in geometry.size.in_reading_order().enumerate() {
                // `after` is at least 1, so a cell that an earlier rule has just moved tries no other.
                let after = if rule.has_random_wait { self.waits[index][number].into() } else { rule.after };
                if self.state(cell) != rule.from || self.step < self.entered[number] + after {
                    continue;
                }
                let is_near = |&other: &Cell| rule.near.contains(self.before[geometry.size.index(other)].into());
                let near = geometry.neighbors(cell).filter(is_near).count() as u32;
                if background_hits[number] || self.happens(Purpose::Neighbors(index), cell, rule.neighbor_chance(near))
                {
                    self.set_state(cell, rule.to);
                    self.counts.fired[index] += 1;
                }
            }
        }
    }

    fn apply_actions(&mut self, actions: &Actions, tally: &mut Tally) {
        if let Some((from, to)) = self.rules.infection() {
            self.move_sample(Purpose::Infect, from, to, actions.infect);
        }
        for (index, change) in self.rules.valid_moves(actions) {
            for cell in self.rules.geometry.size.in_reading_order() {
                if self.state(cell) == change.from
                    && self.happens(Purpose::Move(index), cell, Chance::new(change.chance))
                {
                    self.set_state(cell, change.to);
                }
            }
        }
        let mut selector = std::mem::take(&mut self.run.selector);
        for campaign in &actions.campaigns {
            let cells = selector.choose(campaign, &(&*self, actions), self.run.seed, self.step);
            cells.iter().for_each(|&cell| self.set_state(cell, campaign.to));
            tally.moved.push(cells.len() as u64);
        }
        self.run.selector = selector;
    }
}

impl People for (&Reference, &Actions) {
    fn size(&self) -> Size {
        self.0.rules.geometry.size
    }

    fn is_torus(&self) -> bool {
        self.0.rules.geometry.torus
    }

    fn count(&self, states: StateSet) -> u64 {
        states.total(&self.0.counts.states)
    }

    fn is_in(&self, cell: Cell, states: StateSet) -> bool {
        states.contains(self.0.state(cell))
    }

    fn can_enter(&self, states: StateSet) -> bool {
        self.0.rules.can_enter(states, self.1)
    }
}

impl Simulation for Reference {
    fn reset(&mut self, seed: Seed, tally: &mut Tally) {
        *self = Self::new(&self.rules);
        self.run.seed = seed;
        self.now = self.rules.geometry.size.in_reading_order().map(|cell| self.initial_state(cell) as u8).collect();
        self.now.iter().for_each(|&state| self.counts.states[usize::from(state)] += 1);
        self.entered = vec![0; self.now.len()];
        self.waits = self.rules.waits.iter().map(|wait| vec![0; wait.as_ref().map_or(0, |_| self.now.len())]).collect();
        self.rules.geometry.size.in_reading_order().for_each(|cell| self.draw_waits(cell));
        for state in 1..self.rules.state_count() {
            self.move_sample(Purpose::Count(state), 0, state, self.rules.initial[state].count);
        }
        self.run.begin(&self.rules, seed, &self.counts, tally);
    }

    fn step(&mut self, step: u64, actions: &Actions, tally: &mut Tally) {
        self.step = step;
        self.before.clone_from(&self.now);
        self.counts.start_step();
        self.apply_rules();
        self.apply_actions(actions, tally);
        self.counts.changed = self.now.iter().zip(&self.before).filter(|(now, before)| now != before).count() as u64;
        self.run.report(&self.rules, &self.counts, tally);
    }

    fn set(&mut self, params: &Params) {
        self.run.set(&self.rules, params);
    }

    fn paint(&self, (top, left): (usize, usize), mut window: ArrayViewMut2<'_, u8>) {
        for ((y, x), look) in window.indexed_iter_mut() {
            *look = self.state(Cell { y: top + y, x: left + x }) as u8;
        }
    }

    fn infect_cells(&mut self, _: u64, cells: &[(usize, usize)], counts: &mut [u64]) {
        let Some((from, to)) = self.rules.infection() else { return };
        self.run.selector.forget();
        sampling::listed(&mut self.candidates(from, to), cells);
        counts.copy_from_slice(&self.counts.states);
    }

    fn assign(&mut self, _: u64, mask: ArrayView2<'_, bool>, to: usize, counts: &mut [u64]) -> Option<u64> {
        self.run.selector.forget();
        self.counts.start_step();
        for cell in self.rules.geometry.size.in_reading_order().filter(|cell| mask[(cell.y, cell.x)]) {
            if self.state(cell) != to && self.rules.people.contains(self.state(cell)) {
                self.set_state(cell, to);
            }
        }
        counts.copy_from_slice(&self.counts.states);
        Some(self.counts.new_infections)
    }

    fn copy(&self) -> Option<Box<dyn Simulation>> {
        Some(Box::new(self.clone()))
    }

    fn reseed(&mut self, step: u64, seed: Seed) {
        self.run.seed = seed;
        let size = self.rules.geometry.size;
        for ((rule, wait), drawn) in self.rules.transitions.iter().zip(&self.rules.waits).zip(&mut self.waits) {
            let Some((owner, wait)) = wait else { continue };
            let site = Purpose::WaitAgain(*owner).site(seed, step);
            for (number, cell) in size.in_reading_order().enumerate() {
                let waited = step - self.entered[number];
                if usize::from(self.now[number]) == rule.from && waited < drawn[number].into() {
                    drawn[number] = wait.table().draw_longer_than(waited as u32, wait_uniform(site, size, cell));
                }
            }
        }
    }

    fn run_outputs(&self, row: &mut Vec<Value>) {
        self.run.run_outputs(row);
    }
}
