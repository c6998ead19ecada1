//! A definition and its parameters, turned into the constants that every back end uses.

use std::{ops::Deref, sync::Arc};

use crate::{
    ParamError, Params,
    geometry::{Cell, Geometry},
    map::Maps,
    models::definition::{Part, Quantity, program::Program, rule_set::RuleSet, validate::SHARE_TOLERANCE},
    random::Chance,
    state_set::StateSet,
};

/// The cells that a state takes from the first state at step 0.
#[derive(Clone, Copy)]
pub struct InitialCells {
    /// The probability of taking a cell that the shares of earlier states have left.
    pub chance: Chance,
    pub count: u64,
}

#[derive(Clone)]
pub struct Rules {
    pub shared: RuleSet,
    pub geometry: Geometry,
    pub maps: Maps,
    pub empty: StateSet,
    /// One entry for each state.
    pub initial: Vec<InitialCells>,
    /// With a `density_map`, the state of the cells that lose their person.
    pub vacant_state: Option<usize>,
}

impl Deref for Rules {
    type Target = RuleSet;

    #[inline(always)]
    fn deref(&self) -> &RuleSet {
        &self.shared
    }
}

impl Rules {
    pub fn read(program: &Arc<Program>, params: &Params) -> Result<Self, ParamError> {
        let definition = &program.definition;
        let shared = RuleSet::read(program, params)?;
        let maps = Maps::read(params);
        let vacant_state = definition.states.iter().position(|state| state.empty).filter(|_| maps.density.is_some());
        if maps.density.is_some() && vacant_state.is_none() {
            let message = "a `density_map` needs a state with `empty = true`, for the cells that hold no one";
            return Err(ParamError::new(&["density_map"], message));
        }
        Ok(Self {
            shared,
            geometry: Geometry::read(params)?,
            empty: definition.states_where(|state| state.empty),
            initial: read_initial_cells(program, params, maps.initial.is_some())?,
            vacant_state,
            maps,
        })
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
}

fn read_initial_cells(program: &Program, params: &Params, has_map: bool) -> Result<Vec<InitialCells>, ParamError> {
    let definition = &program.definition;
    let value = |state, quantity| program.value(Part::State(state), quantity, params);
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
