//! The chains' proposal: a preconditioned Crank-Nicolson step that leaves a Student distribution unchanged (Kamatani 2018).
//!
//! The distribution is fitted to the draws so far. Where it is near the posterior, long steps are accepted in any number
//! of dimensions, and a step of 1 is an independent draw.
//!
//! A chain must not use a fit to its own draws. Such a fit is too dense where the chain is, so the chain leaves too
//! readily, and the chains come to agree on a posterior that is too narrow. They are therefore split into *folds*, and
//! each fold uses a fit to the others.

use std::f64::consts::PI;

use serde::{Deserialize, Serialize};

use crate::calibration::{
    cholesky::{Cholesky, dot, minus},
    search_rng::SearchRng,
};

const DEGREES_OF_FREEDOM: usize = 20;
pub const FOLDS: usize = 4;

/// Neighbouring chains share a fold, because resampling gives them the same parents.
pub fn fold_of(chain: usize, chains: usize) -> usize {
    chain * FOLDS / chains
}

#[derive(Clone, Serialize, Deserialize)]
pub struct Student {
    center: Vec<f64>,
    scale: Cholesky,
}

impl Student {
    /// A distribution with the variances of these points, and no correlation.
    pub fn around(points: &[&[f64]]) -> Self {
        let Self { center, scale } = Self::standard(points[0].len()).refit(points, &vec![1.0; points.len()], 1e-6);
        Self { scale: Cholesky::new(center.len(), |i, j| if i == j { scale.covariance(i, i) } else { 0.0 }), center }
    }

    pub fn standard(dimensions: usize) -> Self {
        Self { center: vec![0.0; dimensions], scale: Cholesky::new(dimensions, |i, j| f64::from(i == j)) }
    }

    pub fn has_dimensions(&self, dimensions: usize) -> bool {
        self.center.len() == dimensions && self.scale.has_dimensions(dimensions)
    }

    /// Fits weighted points. The share `memory` of the old scale is kept, so that few distinct points cannot collapse it.
    pub fn refit(&self, points: &[&[f64]], weights: &[f64], memory: f64) -> Self {
        let (dimensions, total) = (self.center.len(), weights.iter().sum::<f64>());
        let (mut center, mut moments) = (vec![0.0; dimensions], vec![0.0; dimensions * dimensions]);
        for (point, weight) in points.iter().zip(weights) {
            center.iter_mut().zip(*point).for_each(|(sum, at)| *sum += weight / total * at);
        }
        for (offset, weight) in points.iter().map(|point| minus(point, &center)).zip(weights) {
            for (row, one) in moments.chunks_mut(dimensions).zip(&offset) {
                row.iter_mut().zip(&offset).for_each(|(sum, other)| *sum += weight / total * one * other);
            }
        }
        let entry = |i: usize, j: usize| {
            ((1.0 - memory) * moments[i * dimensions + j] + memory * self.scale.covariance(i, j))
                * if i == j { 1.0 + 1e-10 } else { 1.0 }
        };
        Self { scale: Cholesky::new(dimensions, entry), center }
    }

    fn whiten(&self, point: &[f64]) -> Vec<f64> {
        self.scale.solve(minus(point, &self.center))
    }

    pub fn log_density(&self, point: &[f64]) -> f64 {
        let (whitened, nu, dimensions) = (self.whiten(point), DEGREES_OF_FREEDOM as f64, point.len() as f64);
        let constant =
            libm::lgamma((nu + dimensions) / 2.0) - libm::lgamma(nu / 2.0) - dimensions / 2.0 * libm::log(nu * PI);
        constant - self.scale.log_determinant() - (nu + dimensions) / 2.0 * libm::log1p(dot(&whitened, &whitened) / nu)
    }

    /// A step from a point. It is reversible with respect to this distribution.
    pub fn step(&self, from: &[f64], length: f64, rng: &mut SearchRng) -> Vec<f64> {
        let whitened = self.whiten(from);
        let spread = length * spread(DEGREES_OF_FREEDOM + from.len(), dot(&whitened, &whitened), rng);
        self.unwhiten(whitened.iter().map(|at| (1.0 - length * length).sqrt() * at + spread * rng.normal()).collect())
    }

    pub fn draw(&self, rng: &mut SearchRng) -> Vec<f64> {
        let spread = spread(DEGREES_OF_FREEDOM, 0.0, rng);
        self.unwhiten(self.center.iter().map(|_| spread * rng.normal()).collect())
    }

    fn unwhiten(&self, whitened: Vec<f64>) -> Vec<f64> {
        self.scale.multiply(&whitened).iter().zip(&self.center).map(|(offset, center)| center + offset).collect()
    }
}

/// A Student distribution is a normal one with a random spread. This draws the spread, given a point's squared distance.
fn spread(degrees: usize, square: f64, rng: &mut SearchRng) -> f64 {
    let chi_square: f64 = (0..degrees).map(|_| rng.normal()).map(|normal| normal * normal).sum();
    ((DEGREES_OF_FREEDOM as f64 + square) / chi_square).sqrt()
}

/// The proposal in one kind of coordinates.
#[derive(Clone, Serialize, Deserialize)]
pub struct Kernel {
    /// By fold.
    pub students: [Student; FOLDS],
    /// The typical length of a step, up to 1.
    pub length: f64,
    /// The share of the way to an independent draw that a proposal goes, on average, counting rejections.
    pub speed: f64,
}

/// The proposals of one kernel.
#[derive(Clone, Copy, Default, Serialize, Deserialize)]
pub struct Tally {
    pub tried: u64,
    pub accepted: u64,
    pub travelled: f64,
}

impl Tally {
    pub fn record(&mut self, length: f64, is_accepted: bool) {
        (self.tried, self.accepted) = (self.tried + 1, self.accepted + u64::from(is_accepted));
        self.travelled += if is_accepted { 1.0 - (1.0 - length * length).sqrt() } else { 0.0 };
    }

    pub fn plus(self, other: Self) -> Self {
        Self {
            tried: self.tried + other.tried,
            accepted: self.accepted + other.accepted,
            travelled: self.travelled + other.travelled,
        }
    }
}

impl Kernel {
    pub fn new(dimensions: usize) -> Self {
        Self { students: std::array::from_fn(|_| Student::standard(dimensions)), length: 0.7, speed: 0.1 }
    }

    /// Steps vary in length, so that a chain can also move where the fit is poor.
    pub fn draw_length(&self, rng: &mut SearchRng) -> f64 {
        (self.length * [0.3, 1.0, 1.0, 1.0, 1.5][(5.0 * rng.uniform()) as usize]).min(1.0)
    }

    /// Moves the length towards one at which `wanted` of the proposals are accepted.
    pub fn tune(&mut self, Tally { tried, accepted, travelled }: Tally, wanted: f64) {
        if tried > 0 {
            let ratio = (accepted as f64 + 1.0) / (wanted * tried as f64 + 1.0);
            self.length = (self.length * ratio.sqrt().clamp(0.5, 1.5)).clamp(0.005, 1.5);
            self.speed = (travelled / tried as f64).max(1e-6);
        }
    }
}
