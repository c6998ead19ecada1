//! What the chains sample: the parameters, and the moves of the random walks.
//!
//! The filter could draw the walks itself. But their effect shows only after a delay, by when it has few distinct moves
//! left, so it would need thousands of runs. Given the walks, it needs only a few.
//!
//! A point has coordinates of two kinds. Its *scores* are standard normal under the prior, which suits weak data. Its
//! *natural* coordinates are the logarithms of positive parameters and of the walks' factors. Strong data fix sums of
//! these, so there the posterior is nearly normal.

use std::{f64::consts::TAU, ops::RangeInclusive, sync::atomic::AtomicBool};

use epigrid_core::{
    Backend, Scenario,
    internal::{Distribution, Family, Past},
};
use epigrid_experiment::{
    Calibration, Experiment, Prior,
    internal::{self, prior_cdf, prior_position},
};
use serde::{Deserialize, Serialize};

use super::particle_filter::{Filter, Pass, Row, fitted_rows};
use crate::calibration::cholesky::dot;

/// With more moves than this, the filter draws them.
const MAX_WALK_MOVES: usize = 64;
/// Beyond these, a share of the prior is too near to 0 or 1 to be told from it.
const SCORES: RangeInclusive<f64> = -8.0..=6.5;

#[derive(Clone, Copy, PartialEq, Serialize, Deserialize)]
pub enum Coordinates {
    Scores,
    Natural,
}

impl Coordinates {
    pub const ALL: [Self; 2] = [Self::Scores, Self::Natural];
}

/// The parameters' coordinates come first, and then those of each walk.
#[derive(Clone, Serialize, Deserialize)]
pub struct Point {
    pub scores: Vec<f64>,
    pub natural: Vec<f64>,
    natural_log_prior: f64,
}

impl Point {
    pub fn at(&self, coordinates: Coordinates) -> &[f64] {
        if coordinates == Coordinates::Scores { &self.scores } else { &self.natural }
    }

    /// The logarithm of the prior's density in these coordinates.
    pub fn log_prior(&self, coordinates: Coordinates) -> f64 {
        if coordinates == Coordinates::Scores { log_normal_density(&self.scores) } else { self.natural_log_prior }
    }
}

fn log_normal_density(scores: &[f64]) -> f64 {
    -0.5 * (dot(scores, scores) + scores.len() as f64 * libm::log(TAU))
}

fn standard_normal() -> Distribution {
    Distribution::new(Family::Normal, 0.0, 1.0).expect("the sd is valid")
}

/// The share of a prior that lies below a score.
pub fn share_below(score: f64) -> f64 {
    standard_normal().cdf(score)
}

/// How a parameter's natural coordinate follows from its prior.
#[derive(Clone, Copy)]
enum Axis {
    Logarithm,
    Value,
    /// For the parameters of the noise and the weekdays, which lie on no ridge.
    Score,
}

impl Axis {
    fn of(prior: &Prior) -> Self {
        match prior.name.ends_with(".dispersion") || prior.is_weekday() {
            true => Self::Score,
            false if prior_position(prior, 0.0) >= 0.0 => Self::Logarithm,
            false => Self::Value,
        }
    }

    fn share_below(self, prior: &Prior, natural: f64) -> f64 {
        match self {
            Self::Logarithm => prior_cdf(prior, libm::exp(natural)),
            Self::Value => prior_cdf(prior, natural),
            Self::Score => share_below(natural),
        }
    }

    /// The natural coordinate at a score, and the logarithm of the prior's density there.
    fn locate(self, prior: &Prior, score: f64) -> (f64, f64) {
        let value = || prior_position(prior, share_below(score));
        let (natural, step) = match self {
            Self::Logarithm => {
                (libm::log(value().max(f64::MIN_POSITIVE)), 1e-5 * libm::log(prior.to / prior.from).min(1.0))
            }
            Self::Value => (value(), 1e-5 * (prior.to - prior.from)),
            Self::Score => return (score, log_normal_density(&[score])),
        };
        let mass = self.share_below(prior, natural + step) - self.share_below(prior, natural - step);
        (natural, libm::log((mass / (2.0 * step)).max(f64::MIN_POSITIVE)))
    }
}

/// A point, with the scenario that it stands for.
pub struct Candidate {
    pub point: Point,
    pub scenario: Scenario,
    pub offset: i64,
}

pub struct Target {
    experiment: Experiment,
    pub backend: Backend,
    rows: Vec<Row>,
    axes: Vec<Axis>,
    /// For each random walk, how many of its moves are coordinates.
    walk_moves: Vec<usize>,
}

impl Target {
    pub fn new(experiment: Experiment, backend: Backend) -> Self {
        let calibration = experiment.calibration().expect("only a calibration is sampled");
        let latest_offset = internal::scale_and_offset(calibration, &vec![0.999; calibration.priors.len()]).1;
        let (rows, last_day) = (
            fitted_rows(calibration),
            calibration.series().iter().map(|counts| internal::series_of(counts).until).max(),
        );
        let walks = experiment.point(0).map_or(Vec::new(), |point| point.scenario().random_walks());
        let steps = (last_day.unwrap_or(0) + latest_offset).max(1) as u64;
        let mut walk_moves: Vec<_> = walks.iter().map(|(every, _)| ((steps - 1) / every) as usize).collect();
        if walk_moves.iter().sum::<usize>() > MAX_WALK_MOVES {
            walk_moves.clear();
        }
        Self { axes: calibration.priors.iter().map(Axis::of).collect(), rows, walk_moves, backend, experiment }
    }

    pub fn calibration(&self) -> &Calibration {
        self.experiment.calibration().expect("only a calibration is sampled")
    }

    pub fn dimensions(&self) -> usize {
        self.axes.len() + self.walk_moves.iter().sum::<usize>()
    }

    /// The candidate at some coordinates, or why there is none. Its runs replay `seeds`, if there are any.
    pub fn candidate(&self, coordinates: Coordinates, at: &[f64], seeds: Vec<(u64, u64)>) -> Result<Candidate, String> {
        let (priors, (parameters, mut moves)) = (&self.calibration().priors, at.split_at(self.axes.len()));
        let mut point = Point { scores: Vec::new(), natural: Vec::new(), natural_log_prior: 0.0 };
        for ((prior, &axis), &at) in priors.iter().zip(&self.axes).zip(parameters) {
            let score = match (coordinates, axis) {
                (Coordinates::Scores, _) | (_, Axis::Score) => Some(at),
                _ => Some(axis.share_below(prior, at))
                    .filter(|&share| share > 0.0 && share < 1.0)
                    .map(|share| standard_normal().quantile(share)),
            };
            let score = score.filter(|score| SCORES.contains(score)).ok_or("a value is outside its prior")?;
            let (natural, log_density) = axis.locate(prior, score);
            point.scores.push(score);
            point.natural.push(natural);
            point.natural_log_prior += log_density;
        }
        let shares: Vec<_> = point.scores.iter().map(|&score| share_below(score)).collect();
        let trial = internal::trial(&self.experiment, &shares).map_err(|error| error.message().to_owned())?;
        let mut walks = Vec::new();
        for (&count, (_, sd)) in self.walk_moves.iter().zip(trial.scenario.random_walks()) {
            let (own, sd) = (moves.split_off(..count).unwrap_or_default(), if sd.is_normal() { sd.abs() } else { 1.0 });
            let (mut normals, mut log_factor) = (Vec::new(), 0.0);
            for &at in own {
                let normal = if coordinates == Coordinates::Scores { at } else { (at - log_factor) / sd };
                log_factor += sd * normal;
                normals.push(normal);
                point.natural.push(log_factor);
            }
            point.natural_log_prior += log_normal_density(&normals) - count as f64 * libm::log(sd);
            point.scores.extend(&normals);
            walks.push(normals);
        }
        Ok(Candidate {
            point,
            scenario: trial.scenario.with_past(Past { until: trial.until, walks, seeds }),
            offset: trial.offset,
        })
    }

    /// Makes a pass of the filter.
    pub fn filter(&self, candidate: &Candidate, size: u32, seed: u64, cancel: &AtomicBool) -> Result<Pass, String> {
        Filter {
            scenario: &candidate.scenario,
            rows: &self.rows,
            offset: candidate.offset,
            backend: self.backend,
            cancel,
        }
        .pass(size, seed)
    }
}
