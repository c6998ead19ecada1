//! `sir`'s random stream: which draw decides what. Any change here changes results, and needs a new stream version.
//!
//! Infection by neighbours is drawn in one of two ways, which have the same distribution:
//!
//! - On the *dense path*, each cell at risk draws its own uniform, as [`crate::lattice::stream`] defines.
//! - On the *sparse path*, each infected case makes one Bernoulli trial per neighbour. The trials of all steps form one
//!   sequence, and each uniform gives a *geometric skip*: the number of failures before the next success.
//!
//! A run starts on the sparse path if it [may](sparse_path_applies), and switches to the dense path once and for all.
//! Runs that share their random numbers for a comparison (*paired* runs) are always dense. On the sparse path, one extra
//! case shifts all later trials, so they would soon share no draws.

use super::rules::{Rules, State, Transmission};
use crate::{Seed, Site, lattice::background::Background, random::Chance};

/// What a draw is for. `docs/reference/sir.md` describes each.
#[derive(Clone, Copy)]
pub enum Purpose {
    Occupied = 0,
    StartsImmune = 1,
    StartsVaccinated = 2,
    InitialCases = 3,
    Neighbors = 4,
    Background = 5,
    PoissonHits = 6,
    Breakthrough = 7,
    Infect = 8,
    Vaccinate = 9,
    GeometricSkips = 10,
}

impl Purpose {
    pub fn site(self, seed: Seed, step: u64) -> Site {
        seed.site(self as u16, step)
    }
}

/// A skip of this length means that so many trials fail, and no success follows. The next skip starts after them.
pub const MAX_SKIP: usize = 64;
/// The most successful trials that a sparse step may expect.
const MAX_SPARSE_HITS: f64 = 256.0;
/// The most cases that a run on the sparse path may have had in total.
pub const MAX_SPARSE_CASES: usize = 1 << 14;
/// On the sparse path, `latent_steps + infectious_steps` is less than this.
pub const SPARSE_ILLNESS_LIMIT: usize = 64;

/// Whether the next step is sparse, provided that the run is unpaired, has been sparse so far and has had no actions.
#[inline]
pub fn sparse_path_applies(rules: &Rules, transmission: &Transmission, counts: &[u64], total_cases: usize) -> bool {
    let trials = counts[State::Infected as usize] as usize * rules.geometry.offsets().len();
    trials as f64 * transmission.p_infect <= MAX_SPARSE_HITS
        && total_cases <= MAX_SPARSE_CASES
        && transmission.p_infect == rules.transmission.p_infect
        && rules.latent_steps + rules.infectious_steps < SPARSE_ILLNESS_LIMIT as u64
        && rules.immune_steps.is_none()
        && rules.maps.initial.is_none()
        && transmission.background(counts) == Background::None
        && (transmission.breakthrough == Chance::NEVER || counts[State::Vaccinated as usize] == 0)
}

/// The geometric distribution function: entry `n` is the probability of at most `n` failures before a success.
pub fn skip_cdf(p: f64) -> [Chance; MAX_SKIP] {
    let mut all_fail = 1.0;
    std::array::from_fn(|_| {
        all_fail *= 1.0 - p;
        Chance::new(1.0 - all_fail)
    })
}

/// The skip that a uniform stands for, by inversion.
pub fn skip_length(cdf: &[Chance; MAX_SKIP], uniform: u32) -> usize {
    cdf.partition_point(|chance| !chance.happens(uniform))
}

/// The outcomes of a run's sparse trials, one by one.
#[derive(Clone)]
pub struct SparseTrials {
    site: Site,
    cdf: [Chance; MAX_SKIP],
    skips_drawn: u32,
    /// The rest of the current skip, last trial first.
    outcomes: Vec<bool>,
}

impl SparseTrials {
    /// The trials after `step`, which is 0 unless the run got another seed in that step.
    pub fn new(seed: Seed, step: u64, p: f64) -> Self {
        Self { site: Purpose::GeometricSkips.site(seed, step), cdf: skip_cdf(p), skips_drawn: 0, outcomes: Vec::new() }
    }
}

impl Iterator for SparseTrials {
    type Item = bool;

    fn next(&mut self) -> Option<bool> {
        if self.outcomes.is_empty() {
            let skip = skip_length(&self.cdf, self.site.block(self.skips_drawn / 4, 0)[self.skips_drawn as usize % 4]);
            self.skips_drawn += 1;
            self.outcomes.extend((skip < MAX_SKIP).then_some(true).into_iter().chain(std::iter::repeat_n(false, skip)));
        }
        self.outcomes.pop()
    }
}
