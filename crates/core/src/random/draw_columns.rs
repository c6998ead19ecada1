//! The [`Draws`] of many runs side by side, with a vector lane for each run.

use super::{
    Draws, Seed, Site,
    inversion::{FAILED, MAX_MEAN, invert, power},
    variates::MIN_SQUARED_CHANCE,
};
use crate::{
    Backend,
    backend::dispatch,
    vector::{MAX_LANES, Portable, Simd, Words, lanes, set_bits},
};

/// The lanes that are inverted together. More would not fit in the registers of AVX2.
const GROUP: usize = 8;

/// The seeds of the runs, as the two halves of their keys.
pub struct SeedColumns([Vec<u32>; 2]);

impl SeedColumns {
    pub fn new(seeds: &[Seed]) -> Self {
        let mut columns = Self([(); 2].map(|()| vec![0; seeds.len().next_multiple_of(MAX_LANES)]));
        seeds.iter().enumerate().for_each(|(run, &seed)| columns.set(run, seed));
        columns
    }

    /// The length of every column: the number of runs, padded to whole vectors.
    pub fn padded_len(&self) -> usize {
        self.0[0].len()
    }

    pub fn set(&mut self, run: usize, seed: Seed) {
        [self.0[0][run], self.0[1][run]] = seed.site(0, 0).key;
    }
}

/// Stream 0 of one purpose and step in every run.
pub struct DrawColumns<'a> {
    backend: Backend,
    seeds: &'a SeedColumns,
    /// Its key is not used.
    site: Site,
    words_taken: Vec<u32>,
}

impl<'a> DrawColumns<'a> {
    pub fn new(backend: Backend, seeds: &'a SeedColumns, purpose: u16, step: u64) -> Self {
        Self { backend, seeds, site: Seed(0).site(purpose, step), words_taken: vec![0; seeds.padded_len()] }
    }

    /// Makes some draws for one run.
    #[inline]
    pub fn of_run<T>(&mut self, run: usize, draw: impl FnOnce(&mut Draws) -> T) -> T {
        let site = Site { key: lanes(|half| self.seeds.0[half][run]), ..self.site };
        let mut draws = Draws::after(site, self.words_taken[run]);
        let result = draw(&mut draws);
        self.words_taken[run] = draws.words_taken();
        result
    }

    /// [`Draws::binomial`] for each run. `chances` gives those of the runs in a chunk of the columns.
    pub fn binomials(&mut self, trials: &[u32], chances: impl Fn(usize) -> [f64; MAX_LANES]) -> Vec<u32> {
        let mut successes = vec![0; trials.len()];
        dispatch!(self.backend,
            simd => simd.vectorize(#[inline(always)] || self.fill(simd, trials, chances, &mut successes)),
            else self.fill(Portable, trials, chances, &mut successes));
        successes
    }

    #[inline(always)]
    fn fill<S: Simd>(
        &mut self,
        simd: S,
        trials: &[u32],
        chances: impl Fn(usize) -> [f64; MAX_LANES],
        successes: &mut [u32],
    ) {
        let chunks = trials.as_chunks::<MAX_LANES>().0.iter().zip(successes.as_chunks_mut::<MAX_LANES>().0);
        for (chunk, (trials, successes)) in chunks.enumerate() {
            let (first, mut left) = (chunk * MAX_LANES, nonzero(simd, trials));
            if left == 0 {
                continue;
            }
            let chances = chances(chunk);
            let rare: [f64; MAX_LANES] = lanes(|at| if chances[at] > 0.5 { 1.0 - chances[at] } else { chances[at] });
            let is_small = |at: usize| (rare[at] > MIN_SQUARED_CHANCE) & (f64::from(trials[at]) * rare[at] < MAX_MEAN);
            let small: [u32; MAX_LANES] = lanes(|at| trials[at] & u32::from(is_small(at)).wrapping_neg());
            if nonzero(simd, &small) != 0 {
                let found = invert_small(&self.next_words(simd, first), &small, &rare);
                let flipped: [u32; MAX_LANES] = lanes(|at| u32::from(chances[at] > 0.5).wrapping_neg());
                for at in (0..MAX_LANES).step_by(S::LANES) {
                    let (trials, found) = (simd.load(&small[at..]), simd.load(&found[at..]));
                    simd.load(&flipped[at..])
                        .select(trials.add(!found).add(simd.splat(1)), found)
                        .store(&mut successes[at..]);
                    // The top bit of -trials shows that there are any, and that of found - FAILED that all went well.
                    let is_drawn = ((!trials).add(simd.splat(1)) & found.add(simd.splat(-FAILED as u32))).shr(31);
                    let taken = &mut self.words_taken[first + at..];
                    simd.load(taken).add(is_drawn).store(taken);
                    left &= !(u64::from(is_drawn.nonzero()) << at);
                }
            }
            for at in set_bits(left) {
                successes[at] = self.one_binomial(first + at, trials[at], chances[at]);
            }
        }
    }

    #[inline(never)]
    fn one_binomial(&mut self, run: usize, trials: u32, chance: f64) -> u32 {
        self.of_run(run, |draws| draws.binomial(trials.into(), chance) as u32)
    }

    /// The low and the high halves of the next word of each run in a chunk.
    #[inline(always)]
    fn next_words<S: Simd>(&self, simd: S, first: usize) -> [[u32; MAX_LANES]; 2] {
        let mut halves = [[0; MAX_LANES]; 2];
        if S::LANES < MAX_LANES {
            for at in (0..MAX_LANES).step_by(2 * S::LANES) {
                self.fill_words::<S, 2>(simd, first, at, &mut halves);
            }
        } else {
            self.fill_words::<S, 1>(simd, first, 0, &mut halves);
        }
        halves
    }

    /// Fills in `N` vectors of [`Self::next_words`], from lane `start` on.
    #[inline(always)]
    fn fill_words<S: Simd, const N: usize>(
        &self,
        simd: S,
        first: usize,
        start: usize,
        halves: &mut [[u32; MAX_LANES]; 2],
    ) {
        let mut addresses = [[simd.splat(0); 3]; N];
        for (vector, address) in addresses.iter_mut().enumerate() {
            let (run, [low, high]) = (first + start + vector * S::LANES, &self.seeds.0);
            *address = [simd.load(&low[run..]), simd.load(&high[run..]), simd.load(&self.words_taken[run..]).shr(1)];
        }
        for (vector, &[a, b, c, d]) in self.site.blocks_with_keys(simd, addresses, 0).iter().enumerate() {
            let at = start + vector * S::LANES;
            let is_even = (simd.load(&self.words_taken[first + at..]) & simd.splat(1)).add(simd.splat(!0));
            is_even.select(a, c).store(&mut halves[0][at..]);
            is_even.select(b, d).store(&mut halves[1][at..]);
        }
    }
}

#[inline(always)]
fn nonzero<S: Simd>(simd: S, words: &[u32; MAX_LANES]) -> u64 {
    let mut mask = 0;
    for at in (0..MAX_LANES).step_by(S::LANES) {
        mask |= u64::from(simd.load(&words[at..]).nonzero()) << at;
    }
    mask
}

/// The same arithmetic as [`Draws::binomial`] uses for a small mean.
#[inline(always)]
fn invert_small(
    [low, high]: &[[u32; MAX_LANES]; 2],
    trials: &[u32; MAX_LANES],
    chances: &[f64; MAX_LANES],
) -> [u32; MAX_LANES] {
    let (mut successes, real_trials): (_, [f64; MAX_LANES]) = ([0; MAX_LANES], lanes(|at| (trials[at] as i32).into()));
    let fractions: [f64; MAX_LANES] = lanes(|at| {
        // Only signed integers convert in one instruction.
        let uniform = f64::from((high[at] >> 1) as i32) / (1u64 << 31) as f64
            + f64::from(((high[at] & 1) << 21 | low[at] >> 11) as i32) / (1u64 << 53) as f64;
        if uniform >= real_trials[at] * chances[at] { 0.0 } else { 1.0 - uniform }
    });
    let none = power(lanes(|at| 1.0 - chances[at]), *trials);
    let odds: [f64; MAX_LANES] = lanes(|at| chances[at] / (1.0 - chances[at]));
    for (index, successes) in successes.as_chunks_mut::<GROUP>().0.iter_mut().enumerate() {
        let group = |values: &[f64; MAX_LANES]| values.as_chunks::<GROUP>().0[index];
        *successes = bytemuck::cast(invert(group(&fractions), group(&none), group(&real_trials), group(&odds)));
    }
    successes
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_run_gets_the_binomials_of_its_own_draws() {
        let seeds: Vec<_> = (0..48).map(|run| Seed(run * 0x1234_5678_9ABC)).collect();
        let (columns, sizes) = (SeedColumns::new(&seeds), [0, 1, 2, 7, 90, 190, 200, 5000, 900_000, u32::MAX, 33]);
        for backend in Backend::available() {
            let mut together = DrawColumns::new(backend, &columns, 3, 4);
            let mut alone: Vec<_> = seeds.iter().map(|seed| Draws::new(seed.site(3, 4), 0)).collect();
            for round in 0..200 {
                let trials: Vec<_> = (0..48).map(|run| sizes[(run * round + round) % sizes.len()]).collect();
                let chance =
                    |run: usize| [0.0, 1e-9, 1e-4, 1.05e-4, 0.02, 0.5, 0.6, 0.99999, 1.0][(run + round / 3) % 9];
                let found = together.binomials(&trials, |chunk| lanes(|at| chance(chunk * MAX_LANES + at)));
                let expected = (0..48).map(|run| alone[run].binomial(trials[run].into(), chance(run)) as u32);
                assert_eq!(found, expected.collect::<Vec<_>>(), "{backend}");
            }
        }
    }
}
