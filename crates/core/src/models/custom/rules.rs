//! A definition and its parameters, as the numbers that every back end works with.

use std::sync::Arc;

use super::{
    Amount, Definition,
    check::{ROUNDING, too_many_shares},
    definition::StateSet,
};
use crate::{
    Actions, Move, ParamError, Params, Seed, Site, Value,
    geometry::{Cell, Geometry},
    lattice::background::Background,
    map::Maps,
    random::Chance,
};

/// What a draw is for, with the position of its state, rule or move. The numbers are part of the stream.
#[derive(Clone, Copy)]
pub enum Purpose {
    Share(usize),
    Person,
    Count(usize),
    Neighbors(usize),
    Background(usize),
    BackgroundHits(usize),
    Infect,
    Move(usize),
}

impl Purpose {
    const POSITIONS: usize = 1 << 12;

    pub fn site(self, seed: Seed, step: u64) -> Site {
        let (kind, position) = match self {
            Self::Share(state) => (0, state),
            Self::Person => (1, 0),
            Self::Count(state) => (2, state),
            Self::Neighbors(rule) => (3, rule),
            Self::Background(rule) => (4, rule),
            Self::BackgroundHits(rule) => (5, rule),
            Self::Infect => (6, 0),
            Self::Move(position) => (7, position),
        };
        seed.site((kind * Self::POSITIONS + position) as u16, step)
    }
}

/// A rule at one point.
#[derive(Clone, Copy, PartialEq)]
pub struct Transition {
    pub from: usize,
    pub to: usize,
    pub near: StateSet,
    /// A bit for each number of neighbours that gets the one try.
    pub count: Option<u16>,
    pub p: f64,
    pub far: f64,
    /// At least 1.
    pub after: u64,
}

impl Transition {
    pub fn read_all(definition: &Definition, params: &Params) -> Vec<Self> {
        let rules = definition.rules.iter().map(|rule| Self {
            from: rule.from,
            to: rule.to,
            near: rule.near_set(),
            count: rule.count_bits(),
            p: rule.p.value(params),
            far: rule.far.value(params),
            after: (rule.after.value(params) as u64).max(1),
        });
        rules.collect()
    }

    /// The chance that it fires because of this many neighbours in the `near` states.
    pub fn among(&self, neighbors: u32) -> Chance {
        match self.count {
            None => Chance::any_of(neighbors, self.p),
            Some(counts) if counts >> neighbors & 1 != 0 => Chance::new(self.p),
            Some(_) => Chance::NEVER,
        }
    }

    /// The chance that it fires whatever the neighbours are: its far contacts, or without `near` its `p`.
    pub fn background(&self, counts: &[u64], people: u64) -> Background {
        if self.is_certain() {
            Background::Dense(Chance::ALWAYS)
        } else if self.near.is_empty() {
            Background::new(-libm::log1p(-self.p))
        } else if self.far > 0.0 {
            Background::new(self.far * (self.near.total(counts) as f64 / people.max(1) as f64))
        } else {
            Background::None
        }
    }

    /// Whether it takes every cell that has waited for `after`.
    pub fn is_certain(&self) -> bool {
        self.near.is_empty() && self.p >= 1.0
    }
}

/// How a state other than the first gets cells at step 0.
#[derive(Clone, Copy)]
pub struct Start {
    /// The chance that it takes a cell that the shares before it left.
    pub chance: Chance,
    pub count: u64,
}

#[derive(Clone)]
pub struct Rules {
    pub definition: Arc<Definition>,
    pub geometry: Geometry,
    pub maps: Maps,
    pub active: StateSet,
    pub empty: StateSet,
    pub people: StateSet,
    /// One for each state.
    pub starts: Vec<Start>,
    /// With a `density_map`, the state of the cells that lose their person.
    pub vacant: Option<usize>,
    pub transitions: Vec<Transition>,
}

impl Rules {
    pub fn read(definition: &Arc<Definition>, params: &Params) -> Result<Self, ParamError> {
        if let Some((_, _, name)) = definition.mentions().find(|(_, _, name)| *params.get(name) == Value::Null) {
            return Err(ParamError::new(&[name], format!("the parameter `{name}` has no value")));
        }
        let maps = Maps::read(params);
        let vacant = definition.states.iter().position(|state| state.empty).filter(|_| maps.density.is_some());
        if maps.density.is_some() && vacant.is_none() {
            let message = "a `density_map` needs a state with `empty = true`, for the cells that hold no one";
            return Err(ParamError::new(&["density_map"], message));
        }
        Ok(Self {
            definition: definition.clone(),
            geometry: Geometry::read(params)?,
            active: definition.states_that(|state| state.active),
            empty: definition.states_that(|state| state.empty),
            people: definition.people(),
            starts: read_starts(definition, params, maps.initial.is_some())?,
            vacant,
            maps,
            transitions: Transition::read_all(definition, params),
        })
    }

    pub fn states(&self) -> usize {
        self.starts.len()
    }

    /// The state of a cell before shares and counts.
    pub fn mapped(&self, cell: Cell) -> usize {
        self.maps.initial.as_ref().map_or(0, |map| usize::from(*map.at(cell)))
    }

    /// The chance that a cell keeps its person at the start.
    #[inline]
    pub fn density_at(&self, cell: Cell) -> Chance {
        Chance::new(self.maps.density_at(cell))
    }

    pub fn is_infection(&self, from: usize, to: usize) -> bool {
        !self.active.has(from) && self.active.has(to)
    }

    /// The states between which the action `infect` takes cells: those of the first rule that infects.
    pub fn infection(&self) -> Option<(usize, usize)> {
        self.transitions.iter().map(|rule| (rule.from, rule.to)).find(|&(from, to)| self.is_infection(from, to))
    }

    /// The moves that lead from one of the states to another, and what each draws for.
    pub fn moves<'a>(&self, actions: &'a Actions) -> impl Iterator<Item = (Purpose, &'a Move)> + use<'a> {
        let (states, moves) = (self.states(), actions.moves.iter().enumerate());
        let real = moves.filter(move |(_, Move { from, to, .. })| from != to && *from.max(to) < states);
        real.map(|(position, shift)| (Purpose::Move(position), shift))
    }
}

fn read_starts(definition: &Definition, params: &Params, has_map: bool) -> Result<Vec<Start>, ParamError> {
    let value = |amount: &Option<Amount>| amount.as_ref().map_or(0.0, |amount| amount.value(params));
    let total: f64 = definition.states.iter().map(|state| value(&state.initial_share)).sum();
    if total > 1.0 + ROUNDING {
        let names: Vec<_> =
            definition.states.iter().filter_map(|state| state.initial_share.as_ref()?.param()).collect();
        return Err(ParamError::new(&names, too_many_shares(total)));
    }
    let mut left = 1.0;
    let starts = definition.states.iter().map(|state| {
        let (share, count) = (value(&state.initial_share), value(&state.initial_count));
        if has_map && share + count > 0.0 && state.empty != definition.states[0].empty {
            let key = if share > 0.0 { "initial_share" } else { "initial_count" };
            let message = format!("`map` already says where people are, so `{}` takes no `{key}`", state.name);
            return Err(ParamError::new(&["map"], message));
        }
        let chance = match share {
            0.0 => Chance::NEVER,
            _ if share >= left - ROUNDING => Chance::ALWAYS,
            _ => Chance::new(share / left),
        };
        left -= share;
        Ok(Start { chance, count: count as u64 })
    });
    starts.collect()
}
