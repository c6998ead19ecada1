//! The rules of a definition, with values in place of their parameters.

use std::sync::Arc;

use super::{
    Part, Quantity,
    program::{Program, SharedWait},
    reachability::{Reachability, occupied},
    validate::{SHARE_TOLERANCE, excess_shares_message},
};
use crate::{
    Actions, Move, ParamError, Params, Tally, lattice::background::Background, random::Chance, state_set::StateSet,
};

/// A rule with values in place of its parameters.
#[derive(Clone, Copy, PartialEq)]
pub struct Transition {
    pub from: usize,
    pub to: usize,
    pub near: StateSet,
    /// The rule's `count`, as a bit set.
    pub count: Option<u16>,
    pub p: f64,
    /// The rule's `far` or its `rate`.
    pub far: f64,
    /// At least 1, and exactly 1 if the wait is random.
    pub after: u64,
    pub has_random_wait: bool,
}

impl Transition {
    fn read_all(program: &Program, params: &Params) -> Result<Vec<Self>, ParamError> {
        let rules = program.definition.rules.iter().enumerate().map(|(index, rule)| {
            let value = |quantity| program.value(Part::Rule(index), quantity, params);
            Ok(Self {
                from: rule.from,
                to: rule.to,
                near: rule.near_set(),
                count: rule.count_bits(),
                p: value(Quantity::P)?,
                far: value(rule.far_quantity())?,
                after: (value(Quantity::After)? as u64).max(1),
                has_random_wait: rule.spread.is_some(),
            })
        });
        rules.collect()
    }

    /// Whether a cell may have to wait longer than a step before it tries the rule.
    pub fn has_wait(&self) -> bool {
        self.after > 1 || self.has_random_wait
    }

    /// The probability that the rule fires because of this many neighbours in the `near` states.
    pub fn neighbor_chance(&self, neighbors: u32) -> Chance {
        match self.count {
            None => Chance::any_of(neighbors, self.p),
            Some(counts) if counts >> neighbors & 1 != 0 => Chance::new(self.p),
            Some(_) => Chance::NEVER,
        }
    }

    /// The hazard that does not depend on neighbours: far contacts, or the `p` of a rule without `near`.
    pub fn background(&self, counts: &[u64], people: u64) -> Background {
        if self.is_certain() {
            Background::PerCell(Chance::ALWAYS)
        } else if self.near.is_empty() {
            Background::new(-libm::log1p(-self.p))
        } else if self.far > 0.0 {
            Background::new(self.far * (self.near.total(counts) as f64 / people.max(1) as f64))
        } else {
            Background::None
        }
    }

    /// Whether the rule fires for every cell that has waited `after` steps.
    pub fn is_certain(&self) -> bool {
        self.near.is_empty() && self.p >= 1.0
    }
}

#[derive(Clone)]
pub struct RuleSet {
    pub program: Arc<Program>,
    pub active: StateSet,
    pub people: StateSet,
    pub transitions: Vec<Transition>,
    /// One entry for each rule.
    pub waits: Vec<Option<SharedWait>>,
}

impl RuleSet {
    pub fn read(program: &Arc<Program>, params: &Params) -> Result<Self, ParamError> {
        let definition = &program.definition;
        program.check_given(params)?;
        let shares =
            (0..definition.states.len()).map(|state| program.value(Part::State(state), Quantity::InitialShare, params));
        let total = shares.sum::<Result<f64, _>>()?;
        if total > 1.0 + SHARE_TOLERANCE {
            let shares = definition.mentions().filter(|(_, quantity, _)| *quantity == Quantity::InitialShare);
            let names: Vec<_> = shares.map(|(_, _, name)| name).collect();
            return Err(ParamError::new(&names, excess_shares_message(total)));
        }
        Ok(Self {
            program: program.clone(),
            active: definition.states_where(|state| state.active),
            people: definition.people(),
            transitions: Transition::read_all(program, params)?,
            waits: program.waits(params)?,
        })
    }

    pub fn state_count(&self) -> usize {
        self.program.definition.states.len()
    }

    /// See [`Point::could_reignite`](crate::Point::could_reignite).
    pub fn could_reignite(&self, tally: &Tally, params: &Params, actions: &Actions) -> bool {
        let (program, mut transitions) = (&self.program, self.transitions.clone());
        for (index, rule) in transitions.iter_mut().enumerate() {
            // An uncertain chance allows for every value that forcing may give.
            let value = |quantity| {
                let known = program.changed_value(index, quantity, params).ok();
                known.filter(|_| !program.may_vary(index, quantity, params)).unwrap_or(0.5)
            };
            (rule.p, rule.far) = (value(Quantity::P), value(program.definition.rules[index].far_quantity()));
        }
        Reachability::new(&transitions).with_actions(self, actions).can_reignite(self.active, occupied(&tally.counts))
    }

    pub fn has_susceptibles(&self, tally: &Tally) -> bool {
        self.infection().is_some_and(|(from, _)| tally.counts[from] > 0)
    }

    pub fn is_infection(&self, from: usize, to: usize) -> bool {
        !self.active.contains(from) && self.active.contains(to)
    }

    /// The `from` and `to` states of the action `infect`, which are those of the first rule that infects.
    pub fn infection(&self) -> Option<(usize, usize)> {
        self.transitions.iter().map(|rule| (rule.from, rule.to)).find(|&(from, to)| self.is_infection(from, to))
    }

    /// Whether a rule or one of the `actions` leads to any of these states.
    pub fn can_enter(&self, states: StateSet, actions: &Actions) -> bool {
        let by_actions =
            actions.moves.iter().map(|change| change.to).chain(actions.campaigns.iter().map(|campaign| campaign.to));
        let by_actions = by_actions.chain(self.infection().map(|(_, to)| to));
        self.transitions
            .iter()
            .map(|rule| rule.to)
            .chain(by_actions)
            .any(|to| to < self.state_count() && states.contains(to))
    }

    /// Like [`Self::can_enter`], without the ways from one of these states to another.
    pub fn can_enter_from_outside(&self, states: StateSet, actions: &Actions) -> bool {
        let by_campaigns =
            actions.campaigns.iter().flat_map(|campaign| campaign.from.iter().map(|from| (from, campaign.to)));
        let by_moves = self.valid_moves(actions).map(|(_, change)| (change.from, change.to));
        let mut ways = self.transitions.iter().map(|rule| (rule.from, rule.to)).chain(by_moves).chain(by_campaigns);
        ways.any(|(from, to)| states.contains(to) && !states.contains(from))
    }

    /// The moves between two different states of this model, each with its index among all the moves.
    pub fn valid_moves<'a>(&self, actions: &'a Actions) -> impl Iterator<Item = (usize, &'a Move)> + use<'a> {
        let states = self.state_count();
        actions.moves.iter().enumerate().filter(move |(_, Move { from, to, .. })| from != to && *from.max(to) < states)
    }
}
