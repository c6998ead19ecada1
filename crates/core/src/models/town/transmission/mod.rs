//! Sampling of infections at a distance, without a trial for every pair of people. All back ends share it.
//!
//! A trial with probability `k` is equivalent to a Poisson number of *hits* with mean `-ln(1 - k)`, the *hazard*, where
//! one hit is enough to infect. Hazards add up over pairs, so one Poisson process replaces many trials exactly. If a
//! case has few hits and they stay near, the case draws their targets ([`Scatter`]). Otherwise each person who can be
//! infected draws the hits that reach them, and stops at the first ([`Gather`]).
//!
//! The choice depends only on the parameters. It is part of the random stream, as are the limits that decide it.

mod gather;
mod scatter;

use std::sync::{Arc, OnceLock};

pub use gather::Gather;
pub use scatter::Scatter;

use super::state::State;
use crate::{Params, Size};

/// All cases beyond the kernel's reach together add less than this to anyone's probability of infection.
const TRUNCATION_ERROR: f64 = 1e-7;
/// Replaces the infinite hazard of a certain infection. No draw can tell the difference.
const MAX_HAZARD: f64 = 50.0;
/// Any larger `d_e` gives the same probabilities on any grid, and this one can be squared without overflow.
const MAX_D_E: f64 = 1e100;

/// An upper estimate of the bytes that either sampler needs.
pub fn memory(size: Size) -> u64 {
    scatter::memory(size) + gather::memory(size)
}

/// The Gaussian transmission kernel: the probability of infection as a function of distance.
#[derive(Clone, Copy, PartialEq)]
pub struct SpatialKernel {
    size: Size,
    p_i: f64,
    d_e: f64,
    /// The factor by which a vaccine multiplies the probability: the vaccine is *leaky*, not all-or-nothing.
    vaccine_leak: f64,
}

impl SpatialKernel {
    pub fn read(params: &Params) -> Self {
        Self {
            size: params.size(),
            p_i: params.real("p_i"),
            d_e: params.real("d_e").min(MAX_D_E),
            vaccine_leak: 1.0 - params.real("vaccine_efficacy"),
        }
    }

    /// How many samplers of this size fit in the memory of the largest, which is what a run may keep for the next.
    pub fn samplers_to_keep(&self) -> usize {
        let (rows, columns) = self.reach();
        (scatter::memory(self.size) / scatter::table_memory(rows, columns)).max(1) as usize
    }

    /// People in the states up to and including this one can be infected.
    #[inline(always)]
    pub fn last_infectable_state(&self) -> State {
        if self.vaccine_leak > 0.0 { State::Vaccinated } else { State::Healthy }
    }

    /// The hazard from a case to a person `(dy, dx)` away, whose probability is multiplied by `susceptibility`.
    fn hazard(&self, dy: usize, dx: usize, susceptibility: f64) -> f64 {
        let (dy, dx) = (dy as f64, dx as f64);
        let p = susceptibility * self.p_i * libm::exp(-(dy * dy + dx * dx) / (self.d_e * self.d_e));
        (-libm::log1p(-p)).min(MAX_HAZARD)
    }

    /// The distances, in rows and in columns, beyond which a case is ignored.
    fn reach(&self) -> (usize, usize) {
        // Along one axis the Gaussian sums to at most 1 + area, and its two tails beyond r to at most
        // area * exp(-r² / d_e²). Every cell outside a square is in the tails of one axis or the other.
        let area = std::f64::consts::PI.sqrt() * self.d_e;
        let excess = 2.0 * self.p_i * (1.0 + area) * area / TRUNCATION_ERROR;
        let reach = libm::ceil(self.d_e * libm::log(excess.max(1.0)).sqrt()) as usize;
        (reach.min(self.size.height - 1), reach.min(self.size.width - 1))
    }
}

pub enum Sampler {
    Scatter(Scatter),
    Gather(Gather),
}

/// A sampler whose tables are built when a step first needs them.
pub struct LazySampler {
    pub kernel: SpatialKernel,
    sampler: OnceLock<Sampler>,
}

impl LazySampler {
    pub fn new(kernel: SpatialKernel) -> Arc<Self> {
        Arc::new(Self { kernel, sampler: OnceLock::new() })
    }

    pub fn get(&self) -> &Sampler {
        let gather = || Sampler::Gather(Gather::new(self.kernel));
        self.sampler.get_or_init(|| Scatter::new(self.kernel).map_or_else(gather, Sampler::Scatter))
    }
}
