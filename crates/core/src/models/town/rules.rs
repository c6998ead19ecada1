//! The parameters of `town`, converted to the thresholds that every back end compares its uniforms with.

use std::sync::Arc;

use super::{
    state::State,
    transmission::{LazySampler, SpatialKernel},
};
use crate::{Params, Size, map::Maps, random::Chance};

#[derive(Clone)]
pub struct Rules {
    pub size: Size,
    pub maps: Maps,
    pub terrain: Terrain,
    pub initial_state: InitialState,
    /// The greatest squared distance from a facility at which a case is in care. At 0, no one is in care.
    pub care_radius_squared: u64,
    pub outcomes: Outcomes,
    /// Shared by all runs of the point.
    pub sampler: Arc<LazySampler>,
}

impl Rules {
    pub fn read(params: &Params) -> Self {
        // These parameters are null if there is a `map`.
        let [p_w, p_m, p_h] = ["p_w", "p_m", "p_h"].map(|name| params.get(name).number().unwrap_or(0.0));
        Self {
            size: params.size(),
            maps: Maps::read(params),
            terrain: Terrain { p_w, p_m, p_h },
            initial_state: InitialState(Categorical::new([params.real("p_ii"), params.real("p_v")])),
            care_radius_squared: greatest_square_within(params.real("care_radius")),
            outcomes: Outcomes::read(params),
            sampler: LazySampler::new(SpatialKernel::read(params)),
        }
    }

    /// An upper bound on the population: ten standard deviations above the mean, so practically never exceeded.
    pub fn max_people(&self) -> u64 {
        let Terrain { p_w, p_m, p_h } = self.terrain;
        let share = if self.maps.initial.is_some() { 1.0 } else { (1.0 - p_w) * (1.0 - p_m) * p_h };
        let mean = share * self.size.cells() as f64;
        ((mean + 10.0 * mean.sqrt() + 10.0) as u64).min(self.size.cells())
    }
}

/// Squaring can round down, which would leave out a cell whose distance is exactly the radius.
fn greatest_square_within(radius: f64) -> u64 {
    let square = (radius * radius) as u64;
    let next = square.saturating_add(1);
    if (next as f64).sqrt() <= radius { next } else { square }
}

/// Events that are tried in order until one happens, as cumulative thresholds for a single uniform.
#[derive(Clone, Copy)]
struct Categorical<const N: usize>([Chance; N]);

impl<const N: usize> Categorical<N> {
    #[inline(always)]
    fn new(probabilities: [f64; N]) -> Self {
        let mut none_yet = 1.0;
        Self(probabilities.map(|p| {
            none_yet *= 1.0 - p;
            Chance::new(1.0 - none_yet)
        }))
    }

    #[inline(always)]
    fn events(self, outcomes: [State; N]) -> [(Chance, State); N] {
        std::array::from_fn(|event| (self.0[event], outcomes[event]))
    }

    #[inline(always)]
    fn choose(self, uniform: u32, outcomes: [State; N], otherwise: State) -> State {
        (0..N).rfold(otherwise, |later, event| if self.0[event].happens(uniform) { outcomes[event] } else { later })
    }
}

/// Decides whether a cell starts as water, a facility, a person or empty.
#[derive(Clone, Copy)]
pub struct Terrain {
    p_w: f64,
    p_m: f64,
    p_h: f64,
}

impl Terrain {
    const STATES: [State; 3] = [State::Water, State::Facility, State::Healthy];

    /// The function from a uniform to a state, for a cell with this value in the density map.
    #[inline(always)]
    pub fn at_density(self, density: f64) -> impl Fn(u32) -> State {
        let events = self.categorical(density);
        #[inline(always)]
        move |uniform| events.choose(uniform, Self::STATES, State::Empty)
    }

    /// The thresholds without a density map, in the order in which they are tried.
    pub fn events(self) -> [(Chance, State); 3] {
        self.categorical(1.0).events(Self::STATES)
    }

    #[inline(always)]
    fn categorical(self, density: f64) -> Categorical<3> {
        Categorical::new([self.p_w, self.p_m, self.p_h * density])
    }
}

/// Decides whether a person starts infected or vaccinated. Infection overrides vaccination, so it can be tried first,
/// and paired runs then have the same first cases at any `p_v`.
#[derive(Clone, Copy)]
pub struct InitialState(Categorical<2>);

impl InitialState {
    const STATES: [State; 2] = [State::Infected, State::Vaccinated];

    /// The thresholds, in the order in which they are tried.
    pub fn events(self) -> [(Chance, State); 2] {
        self.0.events(Self::STATES)
    }

    #[inline(always)]
    pub fn apply(self, terrain: State, uniform: u32) -> State {
        let drawn = self.0.choose(uniform, Self::STATES, terrain);
        if terrain <= State::Vaccinated { drawn } else { terrain }
    }
}

/// Decides whether a case dies, recovers or stays infected in a step.
#[derive(Clone, Copy)]
pub struct Outcome(Categorical<2>);

impl Outcome {
    /// The probability that the case dies or recovers.
    #[inline(always)]
    pub fn ends(self) -> Chance {
        self.0.0[1]
    }

    #[inline(always)]
    pub fn decide(self, uniform: u32) -> State {
        self.0.choose(uniform, [State::Dead, State::Recovered], State::Infected)
    }
}

#[derive(Clone, Copy)]
pub struct Outcomes {
    pub at_home: Outcome,
    pub in_care: Outcome,
}

impl Outcomes {
    pub fn read(params: &Params) -> Self {
        let (p_d, p_r) = (params.real("p_d"), params.real("p_r"));
        let care = |name, usual| params.get(name).number().unwrap_or(usual);
        Self {
            at_home: Outcome(Categorical::new([p_d, p_r])),
            in_care: Outcome(Categorical::new([care("care_p_d", p_d), care("care_p_r", p_r)])),
        }
    }
}
