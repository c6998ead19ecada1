//! `sir`'s parameters, turned into the constants that every back end uses.

use super::initial_cases::InitialCases;
use crate::{
    ParamError, Params,
    geometry::{Cell, Geometry},
    lattice::background::Background,
    map::Maps,
    random::Chance,
};

/// What a cell holds, in the order of the schema's legend and states.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum State {
    Susceptible,
    Exposed,
    Infected,
    Recovered,
    Vaccinated,
    Empty,
}

impl State {
    pub const ALL: [Self; 6] =
        [Self::Susceptible, Self::Exposed, Self::Infected, Self::Recovered, Self::Vaccinated, Self::Empty];

    pub fn is_active(self) -> bool {
        matches!(self, Self::Exposed | Self::Infected)
    }
}

#[derive(Clone)]
pub struct Rules {
    pub geometry: Geometry,
    pub latent_steps: u64,
    pub infectious_steps: u64,
    /// `None` if immunity never wanes.
    pub immune_steps: Option<u64>,
    pub maps: Maps,
    /// 1 if there is a `map`.
    pub density: f64,
    pub p_immune: Chance,
    pub p_vaccinated: Chance,
    pub initial_cases: InitialCases,
    pub transmission: Transmission,
    /// The positions of [`Transmission::PARAMS`]. Under forcing they are read in every step.
    pub live_positions: [usize; 4],
}

impl Rules {
    pub fn read(params: &Params) -> Result<Self, ParamError> {
        let live_positions = Transmission::PARAMS.map(|name| params.index(name));
        Ok(Self {
            geometry: Geometry::read(params)?,
            latent_steps: params.count("latent_steps"),
            infectious_steps: params.count("infectious_steps"),
            immune_steps: params.steps_or_forever("immune_steps"),
            maps: Maps::read(params),
            density: params.get("density").number().unwrap_or(1.0),
            p_immune: Chance::new(params.real("p_immune")),
            p_vaccinated: Chance::new(params.real("p_vaccinated")),
            initial_cases: InitialCases::read(params),
            transmission: Transmission::read(params, live_positions),
            live_positions,
        })
    }

    /// The probability that a cell holds a person.
    #[inline]
    pub fn density_at(&self, cell: Cell) -> Chance {
        Chance::new(self.density * self.maps.density_at(cell))
    }

    /// The state in which someone who enters `state` ends up, since a stage of no steps is skipped.
    pub fn after_entering(&self, state: State) -> State {
        match state {
            State::Exposed if self.latent_steps == 0 => State::Infected,
            State::Recovered if self.immune_steps == Some(0) => State::Susceptible,
            _ => state,
        }
    }

    /// The state that the `map` gives a cell, if there is a map.
    pub fn map_state(&self, cell: Cell) -> Option<State> {
        self.maps.initial.as_ref().map(|map| State::ALL[usize::from(*map.at(cell))])
    }
}

/// The parameters that can change during a run.
#[derive(Clone, Copy, PartialEq)]
pub struct Transmission {
    pub p_infect: f64,
    far_contacts: f64,
    import_hazard: f64,
    /// The probability that a vaccine fails against a hit that would have infected a susceptible person.
    pub breakthrough: Chance,
}

impl Transmission {
    const PARAMS: [&str; 4] = ["p_infect", "far_contacts", "p_import", "vaccine_efficacy"];

    #[inline]
    pub fn read(params: &Params, positions: [usize; 4]) -> Self {
        let [p_infect, far_contacts, p_import, efficacy] = positions.map(|position| params.number_at(position));
        let import_hazard = if p_import > 0.0 { -libm::log1p(-p_import) } else { 0.0 };
        Self { p_infect, far_contacts, import_hazard, breakthrough: Chance::new(1.0 - efficacy) }
    }

    pub fn neighbor_chance(&self, infected_neighbors: u32) -> Chance {
        Chance::any_of(infected_neighbors, self.p_infect)
    }

    /// Whether there are imports or far contacts.
    #[inline]
    pub fn has_background(&self) -> bool {
        self.far_contacts > 0.0 || self.import_hazard > 0.0
    }

    /// The hazard of imports and far contacts, given the count of each state.
    #[inline]
    pub fn background(&self, counts: &[u64]) -> Background {
        if self.far_contacts == 0.0 {
            return Background::new(self.import_hazard);
        }
        let prevalence = counts[State::Infected as usize] as f64 / counts.iter().sum::<u64>().max(1) as f64;
        Background::new(self.import_hazard + self.far_contacts * prevalence)
    }

    /// Whether an import could infect someone, now or after their immunity has waned.
    #[inline]
    pub fn can_reignite(&self, counts: &[u64], immunity_wanes: bool) -> bool {
        let any = |state: State| counts[state as usize] > 0;
        self.import_hazard > 0.0
            && (any(State::Susceptible)
                || any(State::Vaccinated) && self.breakthrough != Chance::NEVER
                || any(State::Recovered) && immunity_wanes)
    }
}
