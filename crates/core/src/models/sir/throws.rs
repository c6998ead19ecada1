//! How a young outbreak spreads: its cases throw hits at their neighbours, at a cost that follows the hits alone.
//!
//! In each step the infected line up in the order in which they caught it, each with a try at each neighbour in reading
//! order. The tries of all steps form one sequence, and a draw says how many of them miss before the next hits. Once a
//! run is not [young](is_young), each cell at risk makes a draw of its own for the rest of it. Both ways follow the
//! same rules. All of this is part of the stream.
//!
//! One case more or less shifts every later try, so paired runs would soon have nothing in common. They are never young.

use std::iter::repeat_n;

use super::rules::{Purpose, Rules, Spread, State};
use crate::{Seed, Site, lattice::background::Background, random::Chance, vector::Simd};

/// One draw covers so many tries. If they all miss, the next draw starts after them.
const SPAN: usize = 64;
/// The most hits that a step may expect, and the most cases that there may have been.
const MOST_HITS: f64 = 256.0;
pub const MOST_CASES: usize = 1 << 14;
/// The latent and the infectious stage together must be shorter than this.
pub const LONGEST_ILLNESS: usize = 64;

/// Whether the next step is made by throws, if the run is unpaired, all steps so far were, and no one has acted on it.
#[inline]
pub fn is_young(rules: &Rules, spread: &Spread, counts: &[u64], cases: usize) -> bool {
    let tries = counts[State::Infected as usize] as usize * rules.geometry.offsets().len();
    tries as f64 * spread.p_infect <= MOST_HITS
        && cases <= MOST_CASES
        && spread.p_infect == rules.spread.p_infect
        && rules.latent_steps + rules.infectious_steps < LONGEST_ILLNESS as u64
        && rules.immune_steps.is_none()
        && rules.maps.initial.is_none()
        && spread.background(counts) == Background::None
        && (spread.breakthrough == Chance::NEVER || counts[State::Vaccinated as usize] == 0)
}

/// For each number of misses before a hit, the chance of at most so many.
fn gap_chances(p: f64) -> [Chance; SPAN] {
    let mut all_miss = 1.0;
    std::array::from_fn(|_| {
        all_miss *= 1.0 - p;
        Chance::new(1.0 - all_miss)
    })
}

/// How many tries miss before the next hits, or [`SPAN`] if all do.
fn misses(at_most: &[Chance; SPAN], uniform: u32) -> usize {
    at_most.partition_point(|chance| !chance.happens(uniform))
}

/// Whether each try of a run hits, in plain form.
pub fn tries(seed: Seed, p: f64) -> impl Iterator<Item = bool> + use<> {
    let (site, at_most) = (Purpose::Throws.site(seed, 0), gap_chances(p));
    (0..).flat_map(move |place| site.block(place, 0)).flat_map(move |uniform| {
        let misses = misses(&at_most, uniform);
        repeat_n(false, misses).chain((misses < SPAN).then_some(true))
    })
}

/// So many uniforms are drawn at a time.
const DRAWS: usize = 128;
/// So many leading bits of a uniform nearly always tell its misses.
const GUIDE_BITS: u32 = 13;
const UNSURE: u8 = u8::MAX;

/// The hits among [`tries`], drawn ahead on vectors.
pub struct Hits {
    at_most: [Chance; SPAN],
    /// The misses of every uniform with these leading bits, unless a threshold lies among them.
    guide: [u8; 1 << GUIDE_BITS],
    site: Site,
    places_drawn: u32,
    /// The misses of each uniform that was drawn. Those from `next` on are yet to be used up.
    gaps: [u8; DRAWS],
    next: usize,
    /// How many misses of the next gap have been made.
    made: usize,
}

impl Hits {
    pub fn new(p: f64) -> Self {
        let (at_most, mut guide, mut filled) = (gap_chances(p), [SPAN as u8; _], 0);
        for (misses, chance) in (0..).zip(at_most) {
            let edge = chance.threshold().map_or(guide.len(), |limit| limit as usize >> (u32::BITS - GUIDE_BITS));
            guide[filled.min(edge)..edge].fill(misses);
            guide.get_mut(edge).into_iter().for_each(|entry| *entry = UNSURE);
            filled = edge + 1;
        }
        let site = Purpose::Throws.site(Seed(0), 0);
        Self { at_most, guide, site, places_drawn: 0, gaps: [0; _], next: DRAWS, made: 0 }
    }

    pub fn restart(&mut self, seed: Seed) {
        self.site = Purpose::Throws.site(seed, 0);
        (self.places_drawn, self.next, self.made) = (0, DRAWS, 0);
    }

    /// Makes the next so many tries, and visits those that hit, numbered from 0.
    #[inline(always)]
    pub fn among_next<S: Simd>(&mut self, simd: S, tries: usize, mut visit: impl FnMut(usize)) {
        // The first gap may have started before these tries.
        let mut gap_start = self.made.wrapping_neg();
        loop {
            for (next, &gap) in self.gaps.iter().enumerate().skip(self.next) {
                let gap_end = gap_start.wrapping_add(gap.into());
                if gap_end >= tries {
                    (self.next, self.made) = (next, tries.wrapping_sub(gap_start));
                    return;
                }
                gap_start = gap_end;
                if usize::from(gap) < SPAN {
                    visit(gap_end);
                    gap_start += 1;
                }
            }
            self.draw(simd);
        }
    }

    #[inline(never)]
    fn draw<S: Simd>(&mut self, simd: S) {
        let mut uniforms = [0; DRAWS];
        simd.vectorize(
            #[inline(always)]
            || self.site.fill(simd, self.places_drawn, &mut uniforms),
        );
        self.places_drawn += (DRAWS / 4) as u32;
        for (gap, &uniform) in self.gaps.iter_mut().zip(&uniforms) {
            *gap = match self.guide[uniform as usize >> (u32::BITS - GUIDE_BITS)] {
                UNSURE => misses(&self.at_most, uniform) as u8,
                misses => misses,
            };
        }
        self.next = 0;
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::vector::Portable;

    #[test]
    fn hits_that_are_drawn_ahead_are_the_plain_ones() {
        for p in [0.0, 1e-9, 0.003, 0.05, 0.5, 0.999, 1.0] {
            let (mut plain, mut hits) = (tries(Seed(7), p), Hits::new(p));
            hits.restart(Seed(7));
            for count in (0..400).chain([100_000]) {
                let mut found = vec![false; count];
                hits.among_next(Portable, count, |hit| found[hit] = true);
                assert!(plain.by_ref().take(count).eq(found), "{count} tries with a chance of {p}");
            }
        }
    }

    /// Among them are tries on both sides of the end of a span.
    #[test]
    fn every_try_hits_with_its_chance() {
        let runs = 50_000;
        for p in [0.0, 0.004, 0.3, 1.0] {
            let mut hits = [0.0; 2 * SPAN + 2];
            for seed in 0..runs {
                hits.iter_mut().zip(tries(Seed(seed), p)).for_each(|(hits, hit)| *hits += f64::from(hit));
            }
            let (mean, standard_error) = (p * runs as f64, (p * (1.0 - p) * runs as f64).sqrt());
            assert!(hits.iter().all(|hits| (hits - mean).abs() <= 4.0 * standard_error), "{hits:?}");
        }
    }
}
