//! The state of the sampler, and what it decides between two generations.

mod convergence;
mod evidence;

use std::ops::Range;

use epigrid_core::{Backend, Run, Seed};
use epigrid_experiment::{Calibration, Experiment};
use serde::{Deserialize, Serialize};

use super::{
    chains::{Assignment, Draw, Moves, Outcome, PROBES, Task, chance_of_natural},
    projection::Summary,
    proposal::{FOLDS, Kernel, Student, Tally, fold_of},
    statistics::{effective_size, mean, quantile, resample, tempering_step},
    target::{Coordinates, Target, share_below},
};
use crate::{
    calibration::{calibration_of, particles::Particle, search_rng::SearchRng},
    error::{Error, Result},
};

const CHAINS: usize = 64;
const DRAWS_PER_JOB: usize = 4;
const MIN_EFFECTIVE_SIZE: f64 = 200.0;
pub const MAX_FILTER_PARTICLES: u32 = 1 << 14;
/// The filter is resized to keep the sd of a tempered log-likelihood within these limits (Doucet et al. 2015).
const NOISE: Range<f64> = 0.6..2.0;
/// Above this, the chains hardly move, so they wait while the filter grows.
const HOPELESS_NOISE: f64 = 2.3;
/// After this many generations at the full temperature with one size of filter, the chains are judged.
const MIN_SETTLED: usize = 3;
/// The sampler gives up after so many generations at the full temperature, and after twice as many before it.
const MAX_GENERATIONS: usize = 100;

#[derive(Clone, PartialEq, Serialize, Deserialize)]
pub enum Phase {
    Prior,
    Tempering,
    Sampling,
    /// The chains have converged, and further draws give the evidence.
    Evidence,
    Converged,
    /// Even the largest filter would be too noisy.
    Collapsed,
    /// The chains do not come to agree.
    Stalled,
    /// No draw from the prior has a likelihood.
    Impossible,
}

#[derive(Clone, Copy, Serialize, Deserialize)]
pub struct Generation {
    pub runs: u64,
    pub accepted: u64,
    pub temperature: f64,
    pub filter_particles: u32,
    pub effective_sample_size: f64,
}

#[derive(Clone, Serialize, Deserialize)]
pub struct Sampler {
    /// A hash of the experiment.
    identity: String,
    seed: u64,
    parameters: usize,
    dimensions: usize,
    /// The size of the posterior sample.
    particles: usize,
    pub phase: Phase,
    pub generations: Vec<Generation>,
    temperature: f64,
    pub filter_particles: u32,
    /// The disagreements that the latest generations have measured with a filter of this size.
    disagreements: Vec<f64>,
    /// Whether the next generation only measures the filter's noise.
    only_probes: bool,
    kernels: [Kernel; 2],
    chains: Vec<Draw>,
    /// The draws of the posterior by generation and chain. The oldest third is dropped as it goes.
    kept: Vec<Vec<Vec<Draw>>>,
    /// The generations since `kept` was last emptied.
    settled: usize,
    /// The finished jobs of the current generation.
    open: Vec<Outcome>,
    /// The share of the prior's draws that had no likelihood, and the reason of the first.
    pub refused: Option<(f64, String)>,
    pub log_evidence: Option<f64>,
    pub summary: Option<Summary>,
}

impl Sampler {
    pub fn new(identity: String, experiment: &Experiment) -> Result<Self> {
        let (calibration, dimensions) =
            (calibration_of(experiment)?, Target::new(experiment.clone(), Backend::REFERENCE).dimensions());
        if dimensions == 0 {
            return Err(Error::Refused("there is nothing to fit: `[calibrate.priors]` needs a prior".into()));
        }
        Ok(Self {
            identity,
            seed: experiment.seed(),
            parameters: calibration.priors.len(),
            dimensions,
            particles: calibration.particles,
            phase: Phase::Prior,
            generations: Vec::new(),
            temperature: 0.0,
            filter_particles: 2,
            disagreements: Vec::new(),
            only_probes: false,
            kernels: Coordinates::ALL.map(|_| Kernel::new(dimensions)),
            chains: Vec::new(),
            kept: Vec::new(),
            settled: 0,
            open: Vec::new(),
            refused: None,
            log_evidence: None,
            summary: None,
        })
    }

    /// Refuses a model whose runs the filter cannot copy.
    pub fn check_model(experiment: &Experiment, backend: Backend) -> Result<()> {
        let copy = Run::new(experiment.point(0)?.scenario(), backend, Seed(0), 1).copy();
        let problem =
            format!("a particle filter copies runs, which the model `{}` cannot do", experiment.schema().name);
        copy.map(drop).ok_or(Error::Refused(problem))
    }

    /// Whether this new sampler could reach a state that was read from a file.
    pub fn could_become(&self, stored: &Self, calibration: &Calibration) -> bool {
        let settings = |own: &Self| (own.identity.clone(), own.seed, own.parameters, own.dimensions, own.particles);
        let kept = || stored.kept.iter().flatten();
        let mut draws =
            stored.chains.iter().chain(kept().flatten()).chain(stored.open.iter().flat_map(|outcome| &outcome.draws));
        let sizes = 1..=MAX_FILTER_PARTICLES;
        settings(self) == settings(stored)
            && draws.all(|draw| {
                [&draw.point.scores, &draw.point.natural].map(Vec::len) == [self.dimensions; 2]
                    && sizes.contains(&draw.filter_particles)
            })
            && stored
                .kernels
                .iter()
                .flat_map(|kernel| &kernel.students)
                .all(|student| student.has_dimensions(self.dimensions))
            && stored.kept.iter().all(|chains| {
                chains.len() == CHAINS && chains.iter().all(|draws| draws.len() == self.draws_per_sampling_job())
            })
            && (stored.chains.len() >= CHAINS || matches!(stored.phase, Phase::Prior | Phase::Impossible))
            && (stored.phase != Phase::Evidence || !stored.kept.is_empty())
            && sizes.contains(&stored.filter_particles)
            && stored
                .generations
                .iter()
                .map(|generation| generation.runs)
                .chain(stored.open.iter().map(|job| job.runs))
                .all(|runs| runs < 1 << 40)
            && stored.summary.as_ref().is_none_or(|summary| summary.fits(calibration))
    }

    pub fn runs(&self) -> u64 {
        self.generations
            .iter()
            .map(|generation| generation.runs)
            .chain(self.open.iter().map(|outcome| outcome.runs))
            .sum()
    }

    pub fn has_converged(&self) -> bool {
        matches!(self.phase, Phase::Evidence | Phase::Converged)
    }

    /// Fails if no draw from the prior could be fitted.
    pub fn check_possible(&self) -> Result<()> {
        let problem = self.refused.as_ref().filter(|_| self.phase == Phase::Impossible);
        problem.map_or(Ok(()), |(_, reason)| {
            Err(Error::Refused(format!("no values from the priors can be fitted: {reason}")))
        })
    }

    /// More dimensions need more chains to estimate their covariance while it is still changing.
    fn tempering_chains(&self) -> usize {
        CHAINS.max(3 * self.dimensions)
    }

    fn draws_per_sampling_job(&self) -> usize {
        DRAWS_PER_JOB.max(self.particles / (8 * CHAINS))
    }

    fn job_count(&self) -> usize {
        match self.phase {
            Phase::Prior => DRAWS_PER_JOB * self.tempering_chains(),
            Phase::Tempering | Phase::Sampling => {
                if self.only_probes {
                    PROBES
                } else {
                    self.chains.len()
                }
            }
            Phase::Evidence => 2 * self.particles.max(500),
            _ => 0,
        }
    }

    pub fn assignment(&self) -> Assignment {
        let task = match self.phase {
            Phase::Tempering | Phase::Sampling => {
                let chance = chance_of_natural(&self.kernels);
                let speed = (1.0 - chance) * self.kernels[0].speed + chance * self.kernels[1].speed;
                let (draws, thinning) = match self.phase {
                    _ if self.only_probes => (1, 0),
                    Phase::Tempering => (DRAWS_PER_JOB, ((0.25 / speed) as usize).clamp(2, 12)),
                    _ => {
                        // A larger sample gets longer generations, so that it needs no more of them.
                        let (draws, factor) = (self.draws_per_sampling_job(), self.wanted_size() / MIN_EFFECTIVE_SIZE);
                        let iterations = DRAWS_PER_JOB * ((0.5 / speed) as usize).clamp(4, 16);
                        (draws, (factor * iterations as f64) as usize / draws)
                    }
                };
                Task::Move(Box::new(Moves {
                    temperature: self.temperature,
                    starts: self.chains.clone(),
                    kernels: self.kernels.clone(),
                    draws,
                    thinning,
                }))
            }
            Phase::Evidence => {
                let (coordinates, student) = self.evidence_proposal();
                Task::DrawFrom(coordinates, student)
            }
            _ => Task::DrawFromPrior,
        };
        Assignment {
            seed: self.seed,
            generation: self.generations.len(),
            filter_particles: self.filter_particles,
            task,
        }
    }

    /// The jobs of the current generation that are left and fit in `max_runs`, and their runs.
    pub fn next_jobs(&self, max_runs: u64) -> (Range<u32>, u64) {
        let (assignment, first, budget) = (self.assignment(), self.open.len(), max_runs.saturating_sub(self.runs()));
        let (mut end, mut runs) = (first, 0);
        while end < self.job_count() && runs + assignment.runs_of(end) <= budget {
            (runs, end) = (runs + assignment.runs_of(end), end + 1);
        }
        (first as u32..end as u32, runs)
    }

    /// Records the next job.
    pub fn record(&mut self, outcome: Outcome) {
        self.summary = None;
        self.open.push(outcome);
        if self.open.len() == self.job_count() {
            self.end_generation();
        }
    }

    fn end_generation(&mut self) {
        let (outcomes, temperature, filter_particles) =
            (std::mem::take(&mut self.open), self.temperature, self.filter_particles);
        let tallies = [0, 1]
            .map(|kernel| outcomes.iter().map(|outcome| outcome.tallies[kernel]).fold(Tally::default(), Tally::plus));
        let (runs, accepted) =
            (outcomes.iter().map(|outcome| outcome.runs).sum(), tallies[0].accepted + tallies[1].accepted);
        let rng = &mut SearchRng::new(self.seed, self.generations.len(), u64::MAX);
        match self.phase {
            Phase::Prior => self.start_from_prior(outcomes, rng),
            Phase::Evidence => self.estimate_evidence(&outcomes),
            _ => self.after_moves(outcomes, tallies, rng),
        }
        self.generations.push(Generation {
            runs,
            accepted,
            temperature,
            filter_particles,
            effective_sample_size: self.effective_size(),
        });
        let at_full = self.generations.iter().filter(|generation| generation.temperature >= 1.0).count();
        if matches!(self.phase, Phase::Tempering | Phase::Sampling)
            && at_full.max((self.generations.len() - at_full) / 2) >= MAX_GENERATIONS
        {
            self.phase = Phase::Stalled;
        }
    }

    fn start_from_prior(&mut self, outcomes: Vec<Outcome>, rng: &mut SearchRng) {
        let problems = || outcomes.iter().filter_map(|outcome| outcome.problem.as_ref());
        self.refused =
            problems().next().map(|first| (problems().count() as f64 / outcomes.len() as f64, first.clone()));
        let draws: Vec<_> = outcomes.into_iter().flat_map(|outcome| outcome.draws).collect();
        if draws.is_empty() {
            self.phase = Phase::Impossible;
            return;
        }
        for (kernel, coordinates) in self.kernels.iter_mut().zip(Coordinates::ALL) {
            kernel.students.fill(Student::around(&points(&draws, coordinates)));
        }
        self.raise_temperature(&draws, rng);
    }

    /// Reweights the draws to a higher temperature, and starts the chains from a sample of them.
    fn raise_temperature(&mut self, draws: &[Draw], rng: &mut SearchRng) {
        let (log_likelihoods, left): (Vec<_>, _) =
            (draws.iter().map(|draw| draw.log_likelihood).collect(), 1.0 - self.temperature);
        let (rise, weights) = tempering_step(&log_likelihoods, left);
        let dimensions = self.dimensions as f64;
        let chains;
        (self.phase, self.temperature, chains) = match rise < left {
            true => (Phase::Tempering, self.temperature + rise, self.tempering_chains()),
            false => (Phase::Sampling, 1.0, CHAINS),
        };
        let parents: Vec<_> = resample(&weights, chains, rng.uniform()).collect();
        // For each old chain, the folds that have one of its draws as a parent.
        let mut folds = vec![[false; FOLDS]; draws.len().div_ceil(DRAWS_PER_JOB)];
        (0..chains).for_each(|chain| folds[parents[chain] / DRAWS_PER_JOB][fold_of(chain, chains)] = true);
        let memory = (2.0 * dimensions / (2.0 * dimensions + effective_size(&weights))).max(0.1);
        self.refit(draws, &weights, memory, |draw, fold| folds[draw / DRAWS_PER_JOB][fold]);
        self.chains = parents.into_iter().map(|parent| draws[parent].clone()).collect();
        self.disagreements.clear();
    }

    /// Fits each fold's proposals to the draws that are not its own. `is_own` takes the numbers of a draw and a fold.
    fn refit(&mut self, draws: &[Draw], weights: &[f64], memory: f64, is_own: impl Fn(usize, usize) -> bool) {
        /// A fold's own draws matter only if no other draw has a weight.
        const OWN_WEIGHT: f64 = 1e-9;
        for fold in 0..FOLDS {
            let weight = |draw: usize| weights[draw] * if is_own(draw, fold) { OWN_WEIGHT } else { 1.0 };
            let weights: Vec<_> = (0..draws.len()).map(weight).collect();
            for (kernel, coordinates) in self.kernels.iter_mut().zip(Coordinates::ALL) {
                kernel.students[fold] = kernel.students[fold].refit(&points(draws, coordinates), &weights, memory);
            }
        }
    }

    /// Refits to draws that are listed by generation and then by chain.
    fn refit_to_chains(&mut self, draws: &[Draw], memory: f64) {
        let each = self.draws_per_sampling_job();
        self.refit(draws, &vec![1.0; draws.len()], memory, |draw, fold| fold_of(draw / each % CHAINS, CHAINS) == fold);
    }

    fn after_moves(&mut self, outcomes: Vec<Outcome>, tallies: [Tally; 2], rng: &mut SearchRng) {
        self.disagreements.extend(outcomes.iter().filter_map(|outcome| outcome.disagreement));
        self.disagreements.drain(..self.disagreements.len().saturating_sub(4 * PROBES));
        let by_chain: Vec<_> = outcomes.into_iter().map(|outcome| outcome.draws).collect();
        self.chains
            .iter_mut()
            .zip(&by_chain)
            .for_each(|(chain, draws)| draws.last().into_iter().for_each(|last| chain.clone_from(last)));
        // A few wild disagreements should not decide the filter's size.
        let squares: Vec<_> =
            self.disagreements.iter().map(|gap| (self.temperature * gap).min(4.0)).map(|gap| gap * gap).collect();
        let (noise, only_probed) = ((mean(&squares) / 2.0).sqrt(), std::mem::take(&mut self.only_probes));
        // Noise alone rejects some proposals, however short their steps are.
        let wanted = 0.33 * 2.0 * share_below(-noise / 2f64.sqrt());
        if noise <= HOPELESS_NOISE {
            self.kernels.iter_mut().zip(tallies).for_each(|(kernel, tally)| kernel.tune(tally, wanted));
        }
        if noise > NOISE.end && self.is_collapsing(noise) {
            self.phase = Phase::Collapsed;
            return;
        }
        let is_resized = self.resize_filter(noise);
        self.only_probes = noise > HOPELESS_NOISE;
        match self.phase {
            _ if only_probed || self.only_probes => {}
            Phase::Tempering => self.raise_temperature(&by_chain.concat(), rng),
            _ if is_resized => self.refit_to_chains(&by_chain.concat(), 0.5),
            _ => self.keep(by_chain, rng),
        }
    }

    /// Whether the largest filter would be hopeless at the full temperature, even if its variance fell as fast as it can.
    fn is_collapsing(&mut self, noise: f64) -> bool {
        let (size, sd) = (f64::from(self.filter_particles), quantile(&mut self.disagreements.clone(), 0.5));
        let is_largest = self.filter_particles == MAX_FILTER_PARTICLES;
        size >= 256.0 && sd * (size / f64::from(MAX_FILTER_PARTICLES)).sqrt() > 3.0
            || is_largest && noise > HOPELESS_NOISE
    }

    /// Returns whether the size changed. The chains must then settle again.
    fn resize_filter(&mut self, noise: f64) -> bool {
        /// Chains that still disagree after so many generations may be stuck where the filter is noisiest.
        const PATIENCE: usize = 30;
        let expected_size = self.wanted_size() * self.settled as f64 / (1.5 * PATIENCE as f64);
        let is_stuck = self.settled >= PATIENCE && self.effective_size() < expected_size;
        let size = match self.filter_particles {
            size if noise > HOPELESS_NOISE => 4 * size,
            size if noise > NOISE.end && self.settled < MIN_SETTLED || is_stuck && noise > NOISE.start => 2 * size,
            size if noise < NOISE.start && self.phase == Phase::Tempering => size.div_ceil(2),
            size => size,
        };
        let is_resized =
            std::mem::replace(&mut self.filter_particles, size.min(MAX_FILTER_PARTICLES)) != self.filter_particles;
        if is_resized {
            (self.disagreements, self.kept, self.settled) = Default::default();
        }
        is_resized
    }

    /// The posterior sample in random order or, before there is one, the best that there is.
    pub fn sample(&self) -> Vec<&Draw> {
        let draws: Vec<_> = match (&self.kept[..], &self.chains[..]) {
            ([], []) => self.open.iter().flat_map(|outcome| &outcome.draws).collect(),
            ([], chains) => chains.iter().collect(),
            (kept, _) => (0..CHAINS).flat_map(|chain| kept.iter().flat_map(move |chains| &chains[chain])).collect(),
        };
        let spaced =
            (0..self.particles).filter_map(|particle| draws.get(particle * draws.len() / self.particles).copied());
        shuffled(spaced.collect(), &mut SearchRng::new(self.seed, usize::MAX, 0))
    }

    pub fn population(&self) -> Vec<Particle> {
        let particle = |draw: &Draw| Particle {
            shares: draw.point.scores[..self.parameters].iter().map(|&score| share_below(score)).collect(),
            seed: draw.seed,
            distance: 0.0,
            weight: 1.0 / self.particles as f64,
        };
        self.sample().into_iter().map(particle).collect()
    }
}

fn points(draws: &[Draw], coordinates: Coordinates) -> Vec<&[f64]> {
    draws.iter().map(|draw| draw.point.at(coordinates)).collect()
}

fn shuffled<T>(mut items: Vec<T>, rng: &mut SearchRng) -> Vec<T> {
    (1..items.len()).rev().for_each(|last| items.swap(last, (rng.uniform() * (last + 1) as f64) as usize));
    items
}
