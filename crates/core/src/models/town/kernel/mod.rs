//! Infection at a distance, without trying every pair of people.
//!
//! Someone who takes a Poisson number of hits with mean `-ln(1 - k)`, the *hazard*, takes at least one with chance `k`.
//! Hazards add up over pairs, so one Poisson process can stand for many independent tries, exactly. Where a case has
//! few hits to give, it throws them ([`Throw`]). Where it has many or they go far, each person who could catch it
//! gathers theirs and stops at the first ([`Gather`]).
//!
//! The choice depends on the parameters alone. It is part of the stream, as are the limits that make it.

mod gather;
mod throw;

use std::sync::{Arc, OnceLock};

pub use gather::Gather;
pub use throw::Throw;

use super::rules::State;
use crate::{Params, Size};

/// All that lies beyond the reach adds less than this to anyone's chance.
const NEGLIGIBLE: f64 = 1e-7;
/// Stands in for the infinite hazard of a certain infection. No draw can tell the two apart.
const CERTAIN: f64 = 50.0;
/// Any wider `d_e` gives the same chances on any grid, and this one can still be squared.
const WIDEST: f64 = 1e100;

/// An upper estimate of the bytes that either kind of kernel needs.
pub fn memory(size: Size) -> u64 {
    throw::memory(size) + gather::memory(size)
}

/// The parameters that the chance of infection depends on.
#[derive(Clone, Copy, PartialEq)]
pub struct Contagion {
    size: Size,
    p_i: f64,
    d_e: f64,
    /// What a vaccine multiplies the chance by.
    leak: f64,
}

impl Contagion {
    pub fn read(params: &Params) -> Self {
        Self {
            size: params.size(),
            p_i: params.real("p_i"),
            d_e: params.real("d_e").min(WIDEST),
            leak: 1.0 - params.real("vaccine_efficacy"),
        }
    }

    /// The states up to this one can catch it.
    #[inline(always)]
    pub fn last_open_state(&self) -> State {
        if self.leak > 0.0 { State::Vaccinated } else { State::Healthy }
    }

    /// The hazard that a case is to someone in another cell, whose chance is multiplied by `susceptibility`.
    fn hazard(&self, dy: usize, dx: usize, susceptibility: f64) -> f64 {
        let (dy, dx) = (dy as f64, dx as f64);
        let chance = susceptibility * self.p_i * libm::exp(-(dy * dy + dx * dx) / (self.d_e * self.d_e));
        (-libm::log1p(-chance)).min(CERTAIN)
    }

    /// How many rows and columns away a case must still be counted.
    fn reach(&self) -> (usize, usize) {
        // Along one axis the bell sums to at most 1 + area, and its two tails beyond r to at most
        // area * exp(-r² / d_e²). Whatever is outside a square is in the tails of one axis or the other.
        let area = std::f64::consts::PI.sqrt() * self.d_e;
        let excess = 2.0 * self.p_i * (1.0 + area) * area / NEGLIGIBLE;
        let reach = libm::ceil(self.d_e * libm::log(excess.max(1.0)).sqrt()) as usize;
        (reach.min(self.size.height - 1), reach.min(self.size.width - 1))
    }
}

pub enum Kernel {
    Throw(Throw),
    Gather(Gather),
}

/// A kernel whose tables are built when a step first needs them.
pub struct LazyKernel {
    pub contagion: Contagion,
    kernel: OnceLock<Kernel>,
}

impl LazyKernel {
    pub fn new(contagion: Contagion) -> Arc<Self> {
        Arc::new(Self { contagion, kernel: OnceLock::new() })
    }

    pub fn get(&self) -> &Kernel {
        let gather = || Kernel::Gather(Gather::new(self.contagion));
        self.kernel.get_or_init(|| Throw::new(self.contagion).map_or_else(gather, Kernel::Throw))
    }
}
