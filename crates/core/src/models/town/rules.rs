//! `town`'s parameters as the numbers that every back end works with, and what each uniform decides.

use std::sync::Arc;

use super::kernel::{Contagion, LazyKernel};
use crate::{Params, Seed, Site, Size, map::Maps, random::Chance};

/// What a cell holds, in the order of the schema's legend and states.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum State {
    Healthy,
    Vaccinated,
    Recovered,
    Infected,
    Dead,
    Empty,
    Water,
    Facility,
}

impl State {
    /// How many of the states are people's. They come first.
    pub const OF_PEOPLE: usize = Self::Empty as usize;

    #[inline(always)]
    pub fn of_look(look: u8) -> Self {
        use State::*;
        [Healthy, Vaccinated, Recovered, Infected, Dead, Empty, Water, Facility][usize::from(look)]
    }
}

/// What a draw is for. The numbers are part of the stream.
#[derive(Clone, Copy)]
pub enum Purpose {
    Ground = 0,
    Health = 1,
    /// A case's fate, how many hits it throws, and where they land.
    Case = 2,
    Breakthrough = 3,
    Gather = 4,
    Infect = 5,
    Vaccinate = 6,
}

impl Purpose {
    pub fn site(self, seed: Seed, step: u64) -> Site {
        seed.site(self as u16, step)
    }
}

/// Where every cell draws, each block serves this many cells in reading order, a word each.
pub const CELLS_PER_BLOCK: usize = 4;

/// The words of a case's [`Purpose::Case`] blocks, counted through the blocks in order.
pub mod case_word {
    pub const FATE: usize = 0;
    pub const HIT_COUNT: usize = 1;
    /// From here on, a word places each hit.
    pub const FIRST_HIT: usize = 2;
}

#[derive(Clone)]
pub struct Rules {
    pub size: Size,
    pub maps: Maps,
    pub ground: Ground,
    pub health: Health,
    /// The greatest squared distance from a facility at which a case is in care. At 0 no one is.
    pub care_reach: u64,
    pub fates: Fates,
    /// All runs of the point share it.
    pub kernel: Arc<LazyKernel>,
}

impl Rules {
    pub fn read(params: &Params) -> Self {
        // These have no value if there is a `map`.
        let [p_w, p_m, p_h] = ["p_w", "p_m", "p_h"].map(|name| params.get(name).number().unwrap_or(0.0));
        Self {
            size: params.size(),
            maps: Maps::read(params),
            ground: Ground { p_w, p_m, p_h },
            health: Health(FirstOf::new([params.real("p_ii"), params.real("p_v")])),
            care_reach: greatest_square_within(params.real("care_radius")),
            fates: Fates::read(params),
            kernel: LazyKernel::new(Contagion::read(params)),
        }
    }

    /// A number of people that no run exceeds, but by a chance too small to matter.
    pub fn most_people(&self) -> u64 {
        let Ground { p_w, p_m, p_h } = self.ground;
        let share = if self.maps.initial.is_some() { 1.0 } else { (1.0 - p_w) * (1.0 - p_m) * p_h };
        let mean = share * self.size.cells() as f64;
        ((mean + 10.0 * mean.sqrt() + 10.0) as u64).min(self.size.cells())
    }
}

/// Squaring can round down, and would then leave out a cell whose distance is the radius itself.
fn greatest_square_within(radius: f64) -> u64 {
    let square = (radius * radius) as u64;
    let next = square.saturating_add(1);
    if (next as f64).sqrt() <= radius { next } else { square }
}

/// Events that are tried in turn until one happens, decided by a single uniform.
#[derive(Clone, Copy)]
struct FirstOf<const N: usize>([Chance; N]);

impl<const N: usize> FirstOf<N> {
    #[inline(always)]
    fn new(chances: [f64; N]) -> Self {
        let mut none_yet = 1.0;
        Self(chances.map(|chance| {
            none_yet *= 1.0 - chance;
            Chance::new(1.0 - none_yet)
        }))
    }

    /// The chance that any of them happens.
    #[inline(always)]
    fn any(self) -> Chance {
        self.0[N - 1]
    }

    #[inline(always)]
    fn choose(self, uniform: u32, outcomes: [State; N], otherwise: State) -> State {
        (0..N).rfold(otherwise, |later, event| if self.0[event].happens(uniform) { outcomes[event] } else { later })
    }
}

/// What a cell is, before anyone is vaccinated or infected.
#[derive(Clone, Copy)]
pub struct Ground {
    p_w: f64,
    p_m: f64,
    p_h: f64,
}

impl Ground {
    /// The way from a uniform to the cell, where the density map has this value.
    #[inline(always)]
    pub fn at_density(self, density: f64) -> impl Fn(u32) -> State {
        let events = FirstOf::new([self.p_w, self.p_m, self.p_h * density]);
        #[inline(always)]
        move |uniform| events.choose(uniform, [State::Water, State::Facility, State::Healthy], State::Empty)
    }
}

/// Who starts infected or vaccinated.
///
/// An infection hides a vaccination, so it can be tried first. Paired runs then have the same first cases at any `p_v`.
#[derive(Clone, Copy)]
pub struct Health(FirstOf<2>);

impl Health {
    #[inline(always)]
    pub fn apply(self, ground: State, uniform: u32) -> State {
        let drawn = self.0.choose(uniform, [State::Infected, State::Vaccinated], ground);
        if ground <= State::Vaccinated { drawn } else { ground }
    }
}

/// Whether a case dies or recovers in a step.
#[derive(Clone, Copy)]
pub struct Fate(FirstOf<2>);

impl Fate {
    /// The chance of either.
    #[inline(always)]
    pub fn ends(self) -> Chance {
        self.0.any()
    }

    #[inline(always)]
    pub fn decide(self, uniform: u32) -> State {
        self.0.choose(uniform, [State::Dead, State::Recovered], State::Infected)
    }
}

#[derive(Clone, Copy)]
pub struct Fates {
    pub at_home: Fate,
    pub in_care: Fate,
}

impl Fates {
    pub fn read(params: &Params) -> Self {
        let (p_d, p_r) = (params.real("p_d"), params.real("p_r"));
        let care = |name, usual| params.get(name).number().unwrap_or(usual);
        Self {
            at_home: Fate(FirstOf::new([p_d, p_r])),
            in_care: Fate(FirstOf::new([care("care_p_d", p_d), care("care_p_r", p_r)])),
        }
    }
}
