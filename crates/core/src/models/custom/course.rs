//! What every back end keeps of a run besides its grid, and the tally that follows from it.

use super::{
    prospects::Prospects,
    rules::{Rules, Transition},
};
use crate::{Params, Seed, Tally, Value, lattice::background::Background};

/// What a grid, or a band of one, holds and has just done.
#[derive(Clone)]
pub struct Counts {
    pub states: Vec<u64>,
    /// For each rule, the cells that took it in this step.
    pub fired: Vec<u64>,
    pub new_infections: u64,
    pub changed: u64,
}

impl Counts {
    pub fn new(rules: &Rules) -> Self {
        Self { states: vec![0; rules.states()], fired: vec![0; rules.transitions.len()], new_infections: 0, changed: 0 }
    }

    #[inline(always)]
    pub fn start_step(&mut self) {
        self.fired.fill(0);
        (self.new_infections, self.changed) = (0, 0);
    }

    #[inline(always)]
    pub fn shift(&mut self, rules: &Rules, from: usize, to: usize, cells: u64) {
        self.states[from] -= cells;
        self.states[to] += cells;
        self.new_infections += if rules.is_infection(from, to) { cells } else { 0 };
    }

    /// Becomes the sum of some others.
    pub fn sum<'a>(&mut self, parts: impl Iterator<Item = &'a Self>) {
        self.start_step();
        self.states.fill(0);
        for part in parts {
            self.states.iter_mut().zip(&part.states).for_each(|(sum, count)| *sum += count);
            self.fired.iter_mut().zip(&part.fired).for_each(|(sum, count)| *sum += count);
            self.new_infections += part.new_infections;
            self.changed += part.changed;
        }
    }
}

pub struct Course {
    pub seed: Seed,
    /// The rules with the values in force.
    pub transitions: Vec<Transition>,
    prospects: Prospects,
    people: u64,
    /// For each rule with a name, its position and the cells that have taken it.
    totals: Vec<(usize, u64)>,
}

impl Course {
    pub fn new(rules: &Rules) -> Self {
        let named = rules.definition.rules.iter().enumerate().filter(|(_, rule)| rule.name.is_some());
        Self {
            seed: Seed(0),
            transitions: rules.transitions.clone(),
            prospects: Prospects::new(&rules.transitions),
            people: 0,
            totals: named.map(|(position, _)| (position, 0)).collect(),
        }
    }

    /// Starts a run from the grid of step 0, and tallies that.
    pub fn begin(&mut self, rules: &Rules, seed: Seed, counts: &Counts, tally: &mut Tally) {
        if self.transitions != rules.transitions {
            *self = Self::new(rules);
        }
        (self.seed, self.people) = (seed, rules.people.total(&counts.states));
        self.totals.iter_mut().for_each(|(_, total)| *total = 0);
        self.report(rules, counts, tally);
        tally.new_infections = rules.active.total(&counts.states);
    }

    pub fn set(&mut self, rules: &Rules, params: &Params) {
        self.transitions = Transition::read_all(&rules.definition, params);
        self.prospects = Prospects::new(&self.transitions);
    }

    /// Each rule's background chance in the step after `counts`.
    pub fn backgrounds(&self, counts: &Counts) -> impl Iterator<Item = Background> {
        self.transitions.iter().map(|rule| rule.background(&counts.states, self.people))
    }

    /// Tallies a step, once.
    pub fn report(&mut self, rules: &Rules, counts: &Counts, tally: &mut Tally) {
        tally.counts.copy_from_slice(&counts.states);
        tally.new_infections = counts.new_infections;
        // A move from outside can change cells that are not among the people.
        tally.changed = counts.changed.min(self.people);
        tally.can_reignite = self.prospects.can_reignite(rules.active, &counts.states);
        for ((rule, total), output) in self.totals.iter_mut().zip(&mut tally.outputs) {
            *total += counts.fired[*rule];
            *output = counts.fired[*rule].into();
        }
    }

    pub fn run_outputs(&self, row: &mut Vec<Value>) {
        row.extend(self.totals.iter().map(|&(_, total)| Value::from(total)));
    }
}
