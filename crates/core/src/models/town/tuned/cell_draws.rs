//! The draws in which every cell takes one word: what the cells hold at step 0, and vaccination.
//!
//! In each function, `cells` is the part of the grid from cell number `first` on, a multiple of [`CELLS_PER_GROUP`].

use super::lanes::Threshold;
use crate::{
    Seed, Site,
    models::town::{
        rules::Rules,
        state::State,
        stream::{CELLS_PER_BLOCK, Purpose},
    },
    random::Chance,
    vector::{Simd, Words},
};

const BLOCKS_PER_GROUP: usize = 64;
const CELLS_PER_GROUP: usize = BLOCKS_PER_GROUP * CELLS_PER_BLOCK;

/// Draws what each cell holds at step 0.
#[inline(always)]
pub fn populate<S: Simd>(simd: S, first: usize, cells: &mut [State], rules: &Rules, seed: Seed) {
    let (terrain, initial_state) = (Purpose::Terrain.site(seed, 0), rules.initial_state);
    if rules.maps.initial.is_none() && rules.maps.density.is_none() {
        return populate_without_maps(simd, first, cells, rules, seed);
    }
    for (first, cells) in (first..).step_by(CELLS_PER_GROUP).zip(cells.chunks_mut(CELLS_PER_GROUP)) {
        if let Some(map) = &rules.maps.initial {
            let looks = &map.in_reading_order()[first..];
            cells.iter_mut().zip(looks).for_each(|(cell, &look)| *cell = State::from_legend(look));
        } else if let Some(map) = &rules.maps.density {
            let densities = &map.in_reading_order()[first..];
            for ((cell, &uniform), &density) in cells.iter_mut().zip(&uniforms(simd, terrain, first)).zip(densities) {
                *cell = rules.terrain.at_density(density)(uniform);
            }
        }
        for (cell, &uniform) in cells.iter_mut().zip(&uniforms(simd, Purpose::InitialState.site(seed, 0), first)) {
            *cell = initial_state.apply(*cell, uniform);
        }
    }
}

/// The four words of a block decide four consecutive cells, which are the four bytes of one lane. So the words need
/// not be transposed into reading order.
#[inline(always)]
fn populate_without_maps<S: Simd>(simd: S, first: usize, cells: &mut [State], rules: &Rules, seed: Seed) {
    let threshold = |(chance, state)| (Threshold::new(chance), state);
    let [water, facility, person] = rules.terrain.events().map(threshold);
    let [infected, vaccinated] = rules.initial_state.events().map(threshold);
    let terrain = Purpose::Terrain.site(seed, 0).vectorized(simd);
    let initial_state = Purpose::InitialState.site(seed, 0).vectorized(simd);
    let mut looks = [0u32; BLOCKS_PER_GROUP];
    for (first, cells) in (first..).step_by(CELLS_PER_GROUP).zip(cells.chunks_mut(CELLS_PER_GROUP)) {
        for (pair, looks) in looks.chunks_exact_mut(2 * S::LANES).enumerate() {
            let place = (first / CELLS_PER_BLOCK + pair * 2 * S::LANES) as u32;
            let places = [simd.count_from(place), simd.count_from(place + S::LANES as u32)];
            let (terrain, initial_state) = (terrain.blocks(places, 0), initial_state.blocks(places, 0));
            for (half, looks) in looks.chunks_exact_mut(S::LANES).enumerate() {
                let mut bytes = simd.splat(0);
                for (&terrain, &initial_state) in terrain[half].iter().zip(&initial_state[half]).rev() {
                    let if_person = choose(simd, initial_state, [infected, vaccinated], simd.splat(person.1 as u32));
                    let if_land = person.0.lanes(simd, terrain).select(if_person, simd.splat(State::Empty as u32));
                    bytes = bytes.shl(8) | choose(simd, terrain, [water, facility], if_land);
                }
                bytes.store(looks);
            }
        }
        cells.iter_mut().zip(bytemuck::cast_slice(&looks)).for_each(|(cell, &look)| *cell = State::from_legend(look));
    }
}

/// In each lane, the state of the first of two events that happens.
#[inline(always)]
fn choose<S: Simd>(
    simd: S,
    uniforms: S::Words,
    [first, second]: [(Threshold, State); 2],
    otherwise: S::Words,
) -> S::Words {
    let unless_first = second.0.lanes(simd, uniforms).select(simd.splat(second.1 as u32), otherwise);
    first.0.lanes(simd, uniforms).select(simd.splat(first.1 as u32), unless_first)
}

/// Vaccinates each healthy person with the probability `coverage`, and returns their number.
#[inline(always)]
pub fn vaccinate<S: Simd>(simd: S, first: usize, cells: &mut [State], site: Site, coverage: Chance) -> u32 {
    let mut people = 0;
    for (first, cells) in (first..).step_by(CELLS_PER_GROUP).zip(cells.chunks_mut(CELLS_PER_GROUP)) {
        for (cell, &uniform) in cells.iter_mut().zip(&uniforms(simd, site, first)) {
            let chosen = (*cell == State::Healthy) & coverage.happens(uniform);
            *cell = if chosen { State::Vaccinated } else { *cell };
            people += u32::from(chosen);
        }
    }
    people
}

/// One uniform for each cell of a group, in reading order.
#[inline(always)]
fn uniforms<S: Simd>(simd: S, site: Site, first: usize) -> [u32; CELLS_PER_GROUP] {
    let mut uniforms = [0; CELLS_PER_GROUP];
    site.fill(simd, (first / CELLS_PER_BLOCK) as u32, &mut uniforms);
    uniforms
}
