//! The jobs of one generation of the sampler. Each depends only on the generation's [`Assignment`] and on its number.

use std::sync::atomic::AtomicBool;

use epigrid_core::Backend;
use epigrid_experiment::Experiment;
use serde::{Deserialize, Serialize};

use super::{
    proposal::{Kernel, Student, Tally, fold_of},
    target::{Coordinates, Point, Target},
};
use crate::{calibration::search_rng::SearchRng, execute::Jobs};

/// This many chains measure the filter's noise, with two passes at the point where they start.
pub const PROBES: usize = 32;
/// Stands for the logarithm of 0, which JSON cannot hold.
pub const IMPOSSIBLE: f64 = -1e100;

/// A state of a chain. The pass that gave its likelihood can be repeated, to get its history.
#[derive(Clone, Serialize, Deserialize)]
pub struct Draw {
    pub point: Point,
    pub log_likelihood: f64,
    pub filter_particles: u32,
    pub seed: u64,
}

#[derive(Serialize, Deserialize)]
pub struct Assignment {
    pub seed: u64,
    pub generation: usize,
    pub filter_particles: u32,
    pub task: Task,
}

#[derive(Serialize, Deserialize)]
pub enum Task {
    /// Each job makes one draw from the prior.
    DrawFromPrior,
    Move(Box<Moves>),
    /// Each job makes one draw from this distribution, for the evidence.
    DrawFrom(Coordinates, Student),
}

/// Each job moves one chain, under the likelihood to the power `temperature`.
#[derive(Serialize, Deserialize)]
pub struct Moves {
    pub temperature: f64,
    pub starts: Vec<Draw>,
    /// By [`Coordinates`].
    pub kernels: [Kernel; 2],
    /// How many draws a job keeps, and how many iterations it makes for each.
    pub draws: usize,
    pub thinning: usize,
}

#[derive(Clone, Default, Serialize, Deserialize)]
pub struct Outcome {
    /// The passes of the filter, including proposals that were refused before one.
    pub runs: u64,
    pub draws: Vec<Draw>,
    /// How much two log-likelihoods at the same point differed.
    pub disagreement: Option<f64>,
    /// By [`Coordinates`].
    pub tallies: [Tally; 2],
    /// Why a single draw has no likelihood.
    pub problem: Option<String>,
}

impl Assignment {
    /// What [`Outcome::runs`] will be.
    pub fn runs_of(&self, job: usize) -> u64 {
        let Task::Move(moves) = &self.task else { return 1 };
        (self.passes_at_start(job, &moves.starts[job]) + moves.draws * moves.thinning) as u64
    }

    fn passes_at_start(&self, job: usize, start: &Draw) -> usize {
        if job < PROBES { 2 } else { usize::from(start.filter_particles != self.filter_particles) }
    }
}

impl Jobs for Assignment {
    type Output = Outcome;
    const KIND: &str = "chains";

    fn runs_held(&self) -> u64 {
        self.filter_particles.into()
    }

    fn prepare(
        self,
        experiment: Experiment,
        backend: Backend,
    ) -> impl Fn(u32, &AtomicBool) -> Outcome + Send + Sync + 'static {
        let target = Target::new(experiment, backend);
        move |number, cancel| {
            let rng = SearchRng::new(self.seed, self.generation, number.into());
            let mut job = Job { assignment: &self, target: &target, rng, cancel };
            let (coordinates, at) = match &self.task {
                Task::Move(moves) => return job.move_chain(number as usize, moves),
                Task::DrawFromPrior => {
                    (Coordinates::Scores, (0..target.dimensions()).map(|_| job.rng.normal()).collect())
                }
                Task::DrawFrom(coordinates, student) => (*coordinates, student.draw(&mut job.rng)),
            };
            let draw = job.evaluate(coordinates, &at);
            Outcome {
                runs: 1,
                problem: draw.as_ref().err().cloned(),
                draws: draw.into_iter().collect(),
                ..Outcome::default()
            }
        }
    }
}

struct Job<'a> {
    assignment: &'a Assignment,
    target: &'a Target,
    rng: SearchRng,
    cancel: &'a AtomicBool,
}

impl Job<'_> {
    fn evaluate(&mut self, coordinates: Coordinates, at: &[f64]) -> Result<Draw, String> {
        let (candidate, seed) = (self.target.candidate(coordinates, at, Vec::new())?, self.rng.seed());
        let filter_particles = self.assignment.filter_particles;
        let log_likelihood =
            self.target.filter(&candidate, filter_particles, seed, self.cancel)?.log_likelihood.max(IMPOSSIBLE);
        Ok(Draw { point: candidate.point, log_likelihood, filter_particles, seed })
    }

    fn move_chain(&mut self, number: usize, moves: &Moves) -> Outcome {
        let (mut current, mut outcome) =
            (moves.starts[number].clone(), Outcome { runs: self.assignment.runs_of(number), ..Outcome::default() });
        let passes = self.assignment.passes_at_start(number, &current);
        let fresh: Vec<_> =
            (0..passes).map(|_| self.evaluate(Coordinates::Scores, &current.point.scores).ok()).collect();
        if let [one, other] = &fresh[..] {
            let both = one.as_ref().zip(other.as_ref());
            outcome.disagreement =
                Some(both.map_or(-IMPOSSIBLE, |(one, other)| (one.log_likelihood - other.log_likelihood).abs()));
        }
        // An estimate from a filter of another size must be replaced. Otherwise a fresh one is just another proposal.
        for draw in fresh.into_iter().flatten() {
            let log_ratio = moves.temperature * (draw.log_likelihood - current.log_likelihood);
            if current.filter_particles != draw.filter_particles || self.accepts(log_ratio) {
                current = draw;
            }
        }
        for _ in 0..moves.draws {
            for _ in 0..moves.thinning {
                self.iterate(moves, fold_of(number, moves.starts.len()), &mut current, &mut outcome.tallies);
            }
            outcome.draws.push(current.clone());
        }
        outcome
    }

    fn accepts(&mut self, log_ratio: f64) -> bool {
        self.rng.uniform() < libm::exp(log_ratio)
    }

    /// One Metropolis-Hastings iteration.
    fn iterate(&mut self, moves: &Moves, fold: usize, current: &mut Draw, tallies: &mut [Tally; 2]) {
        let coordinates = Coordinates::ALL[usize::from(self.rng.uniform() < chance_of_natural(&moves.kernels))];
        let kernel = &moves.kernels[coordinates as usize];
        let (student, length) = (&kernel.students[fold], kernel.draw_length(&mut self.rng));
        let proposed = student.step(current.point.at(coordinates), length, &mut self.rng);
        let log_weight = |draw: &Draw| {
            moves.temperature * draw.log_likelihood + draw.point.log_prior(coordinates)
                - student.log_density(draw.point.at(coordinates))
        };
        let accepted = self
            .evaluate(coordinates, &proposed)
            .ok()
            .filter(|draw| self.accepts(log_weight(draw) - log_weight(current)));
        tallies[coordinates as usize].record(length, accepted.is_some());
        accepted.into_iter().for_each(|draw| *current = draw);
    }
}

/// The quicker kernel is used more, but each is used enough to be tuned.
pub fn chance_of_natural([scores, natural]: &[Kernel; 2]) -> f64 {
    let [scores, natural] = [scores.speed, natural.speed].map(|speed| speed * speed);
    (natural / (scores + natural)).clamp(0.1, 0.9)
}
