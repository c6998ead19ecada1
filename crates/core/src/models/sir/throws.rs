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
        && rules.maps.looks.is_none()
        && spread.background(counts) == Background::None
        && (spread.breakthrough == Chance::NEVER || counts[State::Vaccinated as usize] == 0)
}

/// For each number of misses before a hit, the chance of at most so many. The last stands for a span without a hit.
fn gap_chances(p: f64) -> [Chance; SPAN + 1] {
    let (mut at_most, mut all_miss) = ([Chance::ALWAYS; _], 1.0);
    for chance in &mut at_most[..SPAN] {
        all_miss *= 1.0 - p;
        *chance = Chance::new(1.0 - all_miss);
    }
    at_most
}

/// Whether each try of a run hits, in plain form.
pub fn tries(seed: Seed, p: f64) -> impl Iterator<Item = bool> + use<> {
    let (site, at_most) = (Purpose::Throws.site(seed, 0), gap_chances(p));
    (0..).flat_map(move |place| site.block(place, 0)).flat_map(move |uniform| {
        let misses = at_most.iter().take_while(|chance| !chance.admits(uniform)).count();
        repeat_n(false, misses).chain((misses < SPAN).then_some(true))
    })
}

/// So many uniforms are drawn at a time.
const DRAWS: usize = 128;
/// So many leading bits of a uniform nearly always tell its misses, to within one.
const GUIDE_BITS: u32 = 10;

/// The hits among [`tries`], drawn ahead on vectors.
pub struct Hits {
    at_most: [Chance; SPAN + 1],
    /// The fewest misses that a uniform with these leading bits can give.
    guide: [u8; 1 << GUIDE_BITS],
    site: Site,
    places_drawn: u32,
    /// The tries that have been drawn for, and those of them that have been made.
    drawn: usize,
    made: usize,
    /// The numbers of the tries that hit. Those in `next..end` are yet to be made.
    ahead: [usize; DRAWS],
    next: usize,
    end: usize,
}

impl Hits {
    pub fn new(p: f64) -> Self {
        let (at_most, mut guide, mut filled) = (gap_chances(p), [SPAN as u8; _], 0);
        for (misses, chance) in (0..).zip(&at_most[..SPAN]) {
            let end =
                chance.threshold().map_or(guide.len(), |limit| limit.div_ceil(1 << (u32::BITS - GUIDE_BITS)) as usize);
            guide[std::mem::replace(&mut filled, end)..end].fill(misses);
        }
        let site = Purpose::Throws.site(Seed(0), 0);
        Self { at_most, guide, site, places_drawn: 0, drawn: 0, made: 0, ahead: [0; _], next: 0, end: 0 }
    }

    pub fn restart(&mut self, seed: Seed) {
        self.site = Purpose::Throws.site(seed, 0);
        (self.places_drawn, self.drawn, self.made, self.next, self.end) = (0, 0, 0, 0, 0);
    }

    /// Makes the next so many tries, and visits those that hit, numbered from 0.
    #[inline(always)]
    pub fn among_next<S: Simd>(&mut self, simd: S, tries: usize, mut visit: impl FnMut(usize)) {
        let first = self.made;
        self.made += tries;
        loop {
            let mut ahead = &self.ahead[self.next..self.end];
            while let [hit, later @ ..] = ahead
                && hit - first < tries
            {
                visit(hit - first);
                ahead = later;
            }
            self.next = self.end - ahead.len();
            if self.drawn >= self.made {
                return;
            }
            self.draw(simd);
        }
    }

    #[inline(never)]
    fn draw<S: Simd>(&mut self, simd: S) {
        let mut uniforms = [0; DRAWS];
        simd.enter(
            #[inline(always)]
            || self.site.fill(simd, self.places_drawn, &mut uniforms),
        );
        self.places_drawn += (DRAWS / 4) as u32;
        let (mut drawn, mut end) = (self.drawn, 0);
        for &uniform in &uniforms {
            let mut misses = usize::from(self.guide[uniform as usize >> (u32::BITS - GUIDE_BITS)]);
            // This first correction takes no branch, and is nearly always the last.
            misses += usize::from(!self.at_most[misses].exceeds(uniform));
            while !self.at_most[misses].exceeds(uniform) {
                misses += 1;
            }
            let hits = usize::from(misses < SPAN);
            self.ahead[end % DRAWS] = drawn + misses;
            (drawn, end) = (drawn + misses + hits, end + hits);
        }
        (self.drawn, self.next, self.end) = (drawn, 0, end);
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
