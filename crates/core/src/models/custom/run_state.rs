//! The state of a run apart from its grid, which all back ends share, and the tally that follows from it.

use super::{
    reachability::Reachability,
    rules::{Rules, Transition},
};
use crate::{Params, Seed, Tally, Value, lattice::background::Background};

/// The counts of a grid or a band: its cells in each state, and the events of the latest step.
#[derive(Clone)]
pub struct Counts {
    pub states: Vec<u64>,
    /// For each rule, the number of cells for which it fired.
    pub fired: Vec<u64>,
    pub new_infections: u64,
    pub changed: u64,
}

impl Counts {
    pub fn new(rules: &Rules) -> Self {
        Self {
            states: vec![0; rules.state_count()],
            fired: vec![0; rules.transitions.len()],
            new_infections: 0,
            changed: 0,
        }
    }

    #[inline(always)]
    pub fn start_step(&mut self) {
        self.fired.fill(0);
        (self.new_infections, self.changed) = (0, 0);
    }

    #[inline(always)]
    pub fn transfer(&mut self, rules: &Rules, from: usize, to: usize, cells: u64) {
        self.states[from] -= cells;
        self.states[to] += cells;
        self.new_infections += if rules.is_infection(from, to) { cells } else { 0 };
    }

    pub fn set_to_sum<'a>(&mut self, parts: impl Iterator<Item = &'a Self>) {
        self.start_step();
        self.states.fill(0);
        for part in parts {
            self.states.iter_mut().zip(&part.states).for_each(|(total, count)| *total += count);
            self.fired.iter_mut().zip(&part.fired).for_each(|(total, count)| *total += count);
            self.new_infections += part.new_infections;
            self.changed += part.changed;
        }
    }
}

pub struct RunState {
    pub seed: Seed,
    /// The rules with the current values of the live parameters.
    pub transitions: Vec<Transition>,
    reachability: Reachability,
    people: u64,
    /// For each named rule, its index and how often it has fired in this run.
    totals: Vec<(usize, u64)>,
}

impl RunState {
    pub fn new(rules: &Rules) -> Self {
        let named = rules.definition.rules.iter().enumerate().filter(|(_, rule)| rule.name.is_some());
        Self {
            seed: Seed(0),
            transitions: rules.transitions.clone(),
            reachability: Reachability::new(&rules.transitions),
            people: 0,
            totals: named.map(|(index, _)| (index, 0)).collect(),
        }
    }

    /// Starts a run from the `counts` of step 0, and tallies that step.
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
        self.reachability = Reachability::new(&self.transitions);
    }

    /// Each rule's background hazard in the step after `counts`.
    pub fn backgrounds(&self, counts: &Counts) -> impl Iterator<Item = Background> {
        self.transitions.iter().map(|rule| rule.background(&counts.states, self.people))
    }

    /// Tallies a step. It adds to the run's totals, so it must be called once per step.
    pub fn report(&mut self, rules: &Rules, counts: &Counts, tally: &mut Tally) {
        tally.counts.copy_from_slice(&counts.states);
        tally.new_infections = counts.new_infections;
        // A `move` action can change cells that do not count as people.
        tally.changed = counts.changed.min(self.people);
        tally.can_reignite = self.reachability.can_reignite(rules.active, &counts.states);
        for ((rule, total), output) in self.totals.iter_mut().zip(&mut tally.outputs) {
            *total += counts.fired[*rule];
            *output = counts.fired[*rule].into();
        }
    }

    pub fn run_outputs(&self, row: &mut Vec<Value>) {
        row.extend(self.totals.iter().map(|&(_, total)| Value::from(total)));
    }
}
