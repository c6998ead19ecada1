//! The bootstrap particle filter (Gordon, Salmond and Smith 1993), for any model whose runs can be copied.
//!
//! Runs are weighted by the likelihood of each count. When a few hold most of the weight, they are copied over the
//! others, and each copy takes a new seed. A run's history is therefore just its seeds.

use std::sync::atomic::{AtomicBool, Ordering};

use epigrid_core::{
    Backend, Run, Scenario, Seed,
    internal::{Ensemble, Noise},
};
use epigrid_experiment::{Calibration, internal::series_of};

use super::statistics::{effective_size, resample, to_weights};
use crate::calibration::search_rng::SearchRng;

/// A fitted count.
pub struct Row {
    /// The last day that it covers.
    day: i64,
    series: usize,
    days: Option<u32>,
    count: f64,
}

/// The fitted counts of all series, by day.
pub fn fitted_rows(calibration: &Calibration) -> Vec<Row> {
    let of_series = calibration.series().iter().enumerate().flat_map(|(series, counts)| {
        series_of(counts).split().0.iter().map(move |row| Row {
            day: row.day,
            series,
            days: row.window.days(),
            count: row.count,
        })
    });
    let mut rows: Vec<_> = of_series.collect();
    rows.sort_by_key(|row| row.day);
    rows
}

/// The result of one pass.
pub struct Pass {
    /// The logarithm of an unbiased estimate of the likelihood.
    pub log_likelihood: f64,
    /// The seeds of one run, drawn by its weight, as [`Past::seeds`](epigrid_core::internal::Past::seeds) has them.
    pub seeds: Vec<(u64, u64)>,
}

pub struct Filter<'a> {
    pub scenario: &'a Scenario,
    pub rows: &'a [Row],
    /// The step of day 0.
    pub offset: i64,
    pub backend: Backend,
    pub cancel: &'a AtomicBool,
}

/// The runs of a filter. Both forms give the same results.
enum Particles {
    Together(Box<Ensemble>),
    Apart(Vec<Run>),
}

/// A seed, the step after which it was taken, and the index of the seed before.
struct Ancestor {
    seed: u64,
    step: u64,
    parent: Option<usize>,
}

impl Filter<'_> {
    /// Fails with the reason if no run can explain the counts.
    pub fn pass(&self, size: u32, seed: u64) -> Result<Pass, String> {
        let mut rng = SearchRng::new(seed, 0, size.into());
        let mut tree: Vec<_> = (0..size).map(|_| Ancestor { seed: rng.seed(), step: 0, parent: None }).collect();
        let mut particles = self.start(&tree.iter().map(|first| Seed(first.seed).unpaired()).collect::<Vec<_>>());
        // For each particle, the index of its latest seed in the family tree.
        let mut latest: Vec<_> = (0..tree.len()).collect();
        let (mut log_weights, mut weights) = (vec![0.0; latest.len()], vec![1.0; latest.len()]);
        let (mut log_likelihood, mut log_mean, mut step) = (0.0, 0.0, 0);
        for rows in self.rows.chunk_by(|a, b| a.day == b.day) {
            if effective_size(&weights) < f64::from(size) / 2.0 {
                let copies = choose_copies(&weights, &mut rng);
                particles.copy(&copies);
                for (from, to, seed) in copies {
                    tree.push(Ancestor { seed, step, parent: Some(latest[from]) });
                    latest[to] = tree.len() - 1;
                }
                log_likelihood += log_mean;
                log_weights.fill(0.0);
            }
            step = (rows[0].day + self.offset).max(0) as u64;
            for (log_weight, term) in log_weights.iter_mut().zip(self.weigh(&mut particles, rows)) {
                *log_weight += if term.is_finite() { term } else { f64::NEG_INFINITY };
            }
            log_mean = to_weights(&log_weights, &mut weights).ok_or_else(|| {
                let impossible = "a count is impossible in every run; a `background` above 0 allows for it";
                particles.failure().unwrap_or(impossible).to_owned()
            })?;
        }
        let chosen = resample(&weights, 1, rng.uniform()).next().unwrap_or(0);
        let ancestors =
            std::iter::successors(Some(&tree[latest[chosen]]), |ancestor| ancestor.parent.map(|parent| &tree[parent]));
        let mut seeds: Vec<_> = ancestors.map(|ancestor| (ancestor.step, ancestor.seed)).collect();
        seeds.reverse();
        Ok(Pass { log_likelihood: log_likelihood + log_mean, seeds })
    }

    fn start(&self, seeds: &[Seed]) -> Particles {
        let last_step = self.rows.last().map_or(0, |row| (row.day + self.offset).max(0) as u64);
        match Ensemble::new(self.scenario, self.backend, seeds, last_step) {
            Some(ensemble) => Particles::Together(ensemble.into()),
            None => {
                Particles::Apart(seeds.iter().map(|&seed| Run::endless(self.scenario, self.backend, seed)).collect())
            }
        }
    }

    /// Steps the particles to the day of these rows, and returns their log-likelihoods.
    fn weigh(&self, particles: &mut Particles, rows: &[Row]) -> Vec<f64> {
        let step = rows[0].day + self.offset;
        match particles {
            Particles::Together(ensemble) => {
                let has_arrived = self.advance(ensemble.steps(), step, || ensemble.step());
                let mut sums = vec![if has_arrived { 0.0 } else { f64::NEG_INFINITY }; ensemble.runs()];
                for row in rows {
                    let terms = ensemble.log_likelihoods(row.count, row.series, row.days, step);
                    sums.iter_mut().zip(terms).for_each(|(sum, term)| *sum += term);
                }
                sums
            }
            Particles::Apart(runs) => {
                let mut constants = vec![None; rows.len()];
                let weigh = |run: &mut Run| match self.advance(run.steps(), step, || run.step()) {
                    true => log_likelihood_of(run, rows, step, &mut constants),
                    false => f64::NEG_INFINITY,
                };
                runs.iter_mut().map(weigh).collect()
            }
        }
    }

    /// Returns false if a step fails or the fit is cancelled.
    fn advance(&self, from: u64, to: i64, mut step: impl FnMut() -> bool) -> bool {
        (from as i64..to).all(|_| !self.cancel.load(Ordering::Relaxed) && step())
    }
}

impl Particles {
    /// For each entry, copies the first particle over the second, which goes on with the seed.
    fn copy(&mut self, copies: &[(usize, usize, u64)]) {
        match self {
            Self::Together(ensemble) => ensemble.copy_runs(copies),
            Self::Apart(runs) => {
                for &(from, to, seed) in copies {
                    runs[to] = runs[from].copy().expect("the model was checked");
                    runs[to].reseed(seed);
                }
            }
        }
    }

    fn failure(&self) -> Option<&str> {
        match self {
            Self::Together(ensemble) => ensemble.failure(),
            Self::Apart(runs) => runs.iter().find_map(Run::failure),
        }
    }
}

/// `constants` caches the terms of each row that most runs share.
fn log_likelihood_of(run: &Run, rows: &[Row], step: i64, constants: &mut [Option<(Noise, f64)>]) -> f64 {
    let of_row = |(row, cached): (&Row, &mut Option<(Noise, f64)>)| {
        let noise = run.noise(row.series);
        cached.take_if(|(known, _)| *known != noise);
        let (_, constant) = *cached.get_or_insert_with(|| (noise, noise.constant_terms(row.count)));
        constant + noise.terms_of_mean(row.count, run.expected_count(row.series, row.days, step))
    };
    rows.iter().zip(constants).map(of_row).sum()
}

/// Resamples in place. A particle that is drawn stays as it is, and its further copies replace those that are not.
fn choose_copies(weights: &[f64], rng: &mut SearchRng) -> Vec<(usize, usize, u64)> {
    let drawn: Vec<_> = resample(weights, weights.len(), rng.uniform()).collect();
    let mut is_drawn = vec![false; weights.len()];
    drawn.iter().for_each(|&index| is_drawn[index] = true);
    let repeats = drawn.array_windows().filter_map(|[before, index]| (before == index).then_some(*index));
    (0..weights.len()).filter(|&slot| !is_drawn[slot]).zip(repeats).map(|(to, from)| (from, to, rng.seed())).collect()
}
