//! The state of a run apart from its grid, which all back ends share, and the tally that follows from it.

use super::{
    Quantity,
    reachability::{Reachability, occupied},
    rule_set::{RuleSet, Transition},
};
use crate::{Params, Seed, Tally, Value, campaign::Selector, lattice::background::Background, state_set::StateSet};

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
    pub fn new(rules: &RuleSet) -> Self {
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
    pub fn transfer(&mut self, rules: &RuleSet, from: usize, to: usize, cells: u64) {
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

#[derive(Clone)]
pub struct RunState {
    pub seed: Seed,
    /// The rules with the current values of the live parameters.
    pub transitions: Vec<Transition>,
    pub selector: Selector,
    /// The occupied states when it was last worked out whether the run can reignite, and the answer.
    can_reignite: Option<(StateSet, bool)>,
    people: u64,
    /// For each counter, how often its rules have fired in this run.
    totals: Vec<u64>,
}

impl RunState {
    pub fn new(rules: &RuleSet) -> Self {
        Self {
            seed: Seed(0),
            transitions: rules.transitions.clone(),
            selector: Selector::default(),
            can_reignite: None,
            people: 0,
            totals: vec![0; rules.program.counters.iter().flatten().max().map_or(0, |last| last + 1)],
        }
    }

    /// Starts a run from the `counts` of step 0, and tallies that step.
    pub fn begin(&mut self, rules: &RuleSet, seed: Seed, counts: &Counts, tally: &mut Tally) {
        if self.transitions != rules.transitions {
            *self = Self::new(rules);
        }
        (self.seed, self.people) = (seed, rules.people.total(&counts.states));
        self.totals.fill(0);
        self.selector.forget();
        self.report(rules, counts, tally);
        tally.new_infections = rules.active.total(&counts.states);
    }

    pub fn set(&mut self, rules: &RuleSet, params: &Params) {
        let possibilities = |rule: &Transition| (rule.p > 0.0, rule.p >= 1.0, rule.far > 0.0);
        for (index, rule) in self.transitions.iter_mut().enumerate() {
            let value = |quantity| {
                rules.program.changed_value(index, quantity, params).expect("the driver checks changed values")
            };
            let old = std::mem::replace(
                rule,
                Transition {
                    p: value(Quantity::P),
                    far: value(rules.program.definition.rules[index].far_quantity()),
                    ..*rule
                },
            );
            self.can_reignite.take_if(|_| possibilities(&old) != possibilities(rule));
        }
    }

    /// Each rule's background hazard in the step after `counts`.
    pub fn backgrounds(&self, counts: &Counts) -> impl Iterator<Item = Background> {
        self.transitions.iter().map(|rule| rule.background(&counts.states, self.people))
    }

    /// Tallies a step. It adds to the run's totals, so it must be called once per step.
    pub fn report(&mut self, rules: &RuleSet, counts: &Counts, tally: &mut Tally) {
        tally.counts.copy_from_slice(&counts.states);
        tally.new_infections = counts.new_infections;
        // A `move` action can change cells that do not count as people.
        tally.changed = counts.changed.min(self.people);
        let occupied = occupied(&counts.states);
        let known = self.can_reignite.filter(|(then, _)| *then == occupied).map(|(_, answer)| answer);
        tally.can_reignite =
            known.unwrap_or_else(|| Reachability::new(&self.transitions).can_reignite(rules.active, occupied));
        self.can_reignite = Some((occupied, tally.can_reignite));
        rules.program.count_events(&counts.fired, &mut self.totals, &mut tally.outputs);
    }

    pub fn run_outputs(&self, row: &mut Vec<Value>) {
        row.extend(self.totals.iter().map(|&total| Value::from(total)));
    }
}
