//! Geometric skips in bulk: finds the successes among [`stream::SparseTrials`] without visiting the failures.
//! Uniforms are drawn ahead on vectors, and a guide table replaces most searches of the distribution function.

use crate::{
    Seed, Site,
    models::sir::stream::{self, MAX_SKIP, Purpose},
    random::Chance,
    vector::Simd,
};

const BUFFERED_SKIPS: usize = 128;
/// This many leading bits of a uniform nearly always determine its skip.
const GUIDE_BITS: u32 = 13;
const AMBIGUOUS: u8 = u8::MAX;

#[derive(Clone)]
pub struct SkipSampler {
    cdf: [Chance; MAX_SKIP],
    /// The skip of all uniforms with these leading bits, or [`AMBIGUOUS`] if a threshold of `cdf` lies among them.
    guide: [u8; 1 << GUIDE_BITS],
    site: Site,
    places_drawn: u32,
    /// The skips that have been drawn. Those from `next` on are not yet used up.
    skips: [u8; BUFFERED_SKIPS],
    next: usize,
    /// How many failures of `skips[next]` earlier steps have used.
    consumed: usize,
}

impl SkipSampler {
    pub fn new(p: f64) -> Self {
        let (cdf, mut guide, mut filled) = (stream::skip_cdf(p), [MAX_SKIP as u8; _], 0);
        for (length, chance) in (0..).zip(cdf) {
            let edge = chance.threshold().map_or(guide.len(), |limit| limit as usize >> (u32::BITS - GUIDE_BITS));
            guide[filled.min(edge)..edge].fill(length);
            guide.get_mut(edge).into_iter().for_each(|entry| *entry = AMBIGUOUS);
            filled = edge + 1;
        }
        let site = Purpose::GeometricSkips.site(Seed(0), 0);
        Self { cdf, guide, site, places_drawn: 0, skips: [0; _], next: BUFFERED_SKIPS, consumed: 0 }
    }

    pub fn restart(&mut self, seed: Seed, step: u64) {
        self.site = Purpose::GeometricSkips.site(seed, step);
        (self.places_drawn, self.next, self.consumed) = (0, BUFFERED_SKIPS, 0);
    }

    /// Makes the next `trials` trials, numbered from 0, and visits the number of each that succeeds.
    #[inline(always)]
    pub fn for_each_success<S: Simd>(&mut self, simd: S, trials: usize, mut visit: impl FnMut(usize)) {
        // The first skip may have started before trial 0, so its start wraps below zero.
        let mut skip_start = self.consumed.wrapping_neg();
        loop {
            for (next, &skip) in self.skips.iter().enumerate().skip(self.next) {
                let skip_end = skip_start.wrapping_add(skip.into());
                if skip_end >= trials {
                    (self.next, self.consumed) = (next, trials.wrapping_sub(skip_start));
                    return;
                }
                skip_start = skip_end;
                if usize::from(skip) < MAX_SKIP {
                    visit(skip_end);
                    skip_start += 1;
                }
            }
            self.refill(simd);
        }
    }

    #[inline(never)]
    fn refill<S: Simd>(&mut self, simd: S) {
        let mut uniforms = [0; BUFFERED_SKIPS];
        simd.vectorize(
            #[inline(always)]
            || self.site.fill(simd, self.places_drawn, &mut uniforms),
        );
        self.places_drawn += (BUFFERED_SKIPS / 4) as u32;
        for (skip, &uniform) in self.skips.iter_mut().zip(&uniforms) {
            *skip = match self.guide[uniform as usize >> (u32::BITS - GUIDE_BITS)] {
                AMBIGUOUS => stream::skip_length(&self.cdf, uniform) as u8,
                length => length,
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
    fn the_sampler_finds_the_successes_of_the_plain_trials() {
        for p in [0.0, 1e-9, 0.003, 0.05, 0.5, 0.999, 1.0] {
            let (mut plain, mut sampler) = (stream::SparseTrials::new(Seed(7), 0, p), SkipSampler::new(p));
            sampler.restart(Seed(7), 0);
            for count in (0..400).chain([100_000]) {
                let mut found = vec![false; count];
                sampler.for_each_success(Portable, count, |hit| found[hit] = true);
                assert!(plain.by_ref().take(count).eq(found), "{count} trials with probability {p}");
            }
        }
    }

    /// The trials lie on both sides of the end of a longest skip.
    #[test]
    fn every_trial_succeeds_with_its_probability() {
        let runs = 50_000;
        for p in [0.0, 0.004, 0.3, 1.0] {
            let mut hits = [0.0; 2 * MAX_SKIP + 2];
            for seed in 0..runs {
                let trials = stream::SparseTrials::new(Seed(seed), 0, p);
                hits.iter_mut().zip(trials).for_each(|(hits, hit)| *hits += f64::from(hit));
            }
            let (mean, standard_error) = (p * runs as f64, (p * (1.0 - p) * runs as f64).sqrt());
            assert!(hits.iter().all(|hits| (hits - mean).abs() <= 4.0 * standard_error), "{hits:?}");
        }
    }
}
