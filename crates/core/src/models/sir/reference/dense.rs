//! Infection on the dense path: each person at risk makes their own draws.

use crate::{
    Seed,
    geometry::{Cell, Geometry},
    lattice::{background, stream::happens},
    models::sir::{
        rules::{State, Transmission},
        stream::Purpose,
    },
};

/// The cells that are infected in `step`, given the `state` of each cell and the `counts` in the step before.
pub fn infections(
    geometry: Geometry,
    transmission: &Transmission,
    (seed, step): (Seed, u64),
    counts: &[u64],
    state: impl Fn(Cell) -> State,
) -> Vec<Cell> {
    let (size, site) = (geometry.size, |purpose: Purpose| purpose.site(seed, step));
    let background = transmission.background(counts);
    let background_hits = background::hit_mask(background, size, site(Purpose::Background), site(Purpose::PoissonHits));
    let is_hit = |cell| {
        let infected = geometry.neighbors(cell).filter(|&neighbor| state(neighbor) == State::Infected).count();
        let chance = transmission.neighbor_chance(infected as u32);
        background_hits[size.index(cell)] || happens(site(Purpose::Neighbors), size, cell, chance)
    };
    let is_infected = |&cell: &Cell| match state(cell) {
        State::Susceptible => is_hit(cell),
        State::Vaccinated => {
            is_hit(cell) && happens(site(Purpose::Breakthrough), size, cell, transmission.breakthrough)
        }
        _ => false,
    };
    size.in_reading_order().filter(is_infected).collect()
}
