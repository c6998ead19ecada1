//! A definition and its parameters, turned into the constants that every back end uses.

use std::sync::Arc;

use super::{
    Part, Quantity,
    program::Program,
    validate::{SHARE_TOLERANCE, excess_shares_message},
};
use crate::{
    Actions, Move, ParamError, Params,
    distribution::Wait,
    geometry::{Cell, Geometry},
    lattice::background::Background,
    map::Maps,
    random::Chance,
    state_set::StateSet,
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
                far: value(Quantity::Far)?,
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

/// The cells that a state takes from the first state at step 0.
#[derive(Clone, Copy)]
pub struct InitialCells {
    /// The probability of taking a cell that the shares of earlier states have left.
    pub chance: Chance,
    pub count: u64,
}

#[derive(Clone)]
pub struct Rules {
    pub program: Arc<Program>,
    pub geometry: Geometry,
    pub maps: Maps,
    pub active: StateSet,
    pub empty: StateSet,
    pub people: StateSet,
    /// One entry for each state.
    pub initial: Vec<InitialCells>,
    /// With a `density_map`, the state of the cells that lose their person.
    pub vacant_state: Option<usize>,
    pub transitions: Vec<Transition>,
    /// For each rule with a random wait, the first rule that shares it, and the wait.
    pub waits: Vec<Option<(usize, Arc<Wait>)>>,
}

impl Rules {
    pub fn read(program: &Arc<Program>, params: &Params) -> Result<Self, ParamError> {
        let definition = &program.definition;
        program.check_given(params)?;
        let maps = Maps::read(params);
        let vacant_state = definition.states.iter().position(|state| state.empty).filter(|_| maps.density.is_some());
        if maps.density.is_some() && vacant_state.is_none() {
            let message = "a `density_map` needs a state with `empty = true`, for the cells that hold no one";
            return Err(ParamError::new(&["density_map"], message));
        }
        Ok(Self {
            program: program.clone(),
            geometry: Geometry::read(params)?,
            active: definition.states_where(|state| state.active),
            empty: definition.states_where(|state| state.empty),
            people: definition.people(),
            initial: read_initial_cells(program, params, maps.initial.is_some())?,
            vacant_state,
            maps,
            transitions: Transition::read_all(program, params)?,
            waits: program.waits(params)?,
        })
    }

    pub fn state_count(&self) -> usize {
        self.initial.len()
    }

    /// The state of a cell before shares and counts are applied.
    pub fn map_state(&self, cell: Cell) -> usize {
        self.maps.initial.as_ref().map_or(0, |map| usize::from(*map.at(cell)))
    }

    /// The probability that a cell keeps its person at the start.
    #[inline]
    pub fn density_at(&self, cell: Cell) -> Chance {
        Chance::new(self.maps.density_at(cell))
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

    /// The moves between two different states of this model, each with its index among all the moves.
    pub fn valid_moves<'a>(&self, actions: &'a Actions) -> impl Iterator<Item = (usize, &'a Move)> + use<'a> {
        let states = self.state_count();
        actions.moves.iter().enumerate().filter(move |(_, Move { from, to, .. })| from != to && *from.max(to) < states)
    }
}

fn read_initial_cells(program: &Program, params: &Params, has_map: bool) -> Result<Vec<InitialCells>, ParamError> {
    let definition = &program.definition;
    let value = |state, quantity| program.value(Part::State(state), quantity, params);
    let total =
        (0..definition.states.len()).map(|state| value(state, Quantity::InitialShare)).sum::<Result<f64, _>>()?;
    if total > 1.0 + SHARE_TOLERANCE {
        let shares = definition.mentions().filter(|(_, quantity, _)| *quantity == Quantity::InitialShare);
        let names: Vec<_> = shares.map(|(_, _, name)| name).collect();
        return Err(ParamError::new(&names, excess_shares_message(total)));
    }
    let mut remaining = 1.0;
    let initial = definition.states.iter().enumerate().map(|(index, state)| {
        let (share, count) = (value(index, Quantity::InitialShare)?, value(index, Quantity::InitialCount)?);
        if has_map && share + count > 0.0 && state.empty != definition.states[0].empty {
            let key = if share > 0.0 { "initial_share" } else { "initial_count" };
            let message = format!("`map` already says where people are, so `{}` takes no `{key}`", state.name);
            return Err(ParamError::new(&["map"], message));
        }
        let chance = match share {
            0.0 => Chance::NEVER,
            _ if share >= remaining - SHARE_TOLERANCE => Chance::ALWAYS,
            _ => Chance::new(share / remaining),
        };
        remaining -= share;
        Ok(InitialCells { chance, count: count as u64 })
    });
    initial.collect()
}
