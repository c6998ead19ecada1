//! The bootstrap particle filter (Gordon, Salmond and Smith 1993), for any model whose runs can be copied.
//!
//! Runs are weighted by the likelihood of each count. When a few hold most of the weight, they are copied over the
//! others, and each copy takes a new seed. A run's history is therefore just its seeds.

use std::sync::atomic::{AtomicBool, Ordering};

use epigrid_core::{Backend, Run, Scenario, Seed, internal::Noise};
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

struct Particle {
    run: Run,
    /// The index of its latest seed in the family tree.
    seed: usize,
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
        let start = |(seed, first): (usize, &Ancestor)| Particle {
            run: Run::endless(self.scenario, self.backend, Seed(first.seed).unpaired()),
            seed,
        };
        let mut particles: Vec<_> = tree.iter().enumerate().map(start).collect();
        let (mut log_weights, mut weights, mut log_likelihood) =
            (vec![0.0; particles.len()], vec![1.0; particles.len()], 0.0);
        let (mut log_mean, mut constants) = (0.0, Vec::new());
        for rows in self.rows.chunk_by(|a, b| a.day == b.day) {
            if effective_size(&weights) < f64::from(size) / 2.0 {
                multiply(&mut particles, &weights, &mut tree, &mut rng);
                log_likelihood += log_mean;
                log_weights.fill(0.0);
            }
            constants.clear();
            constants.resize(rows.len(), None);
            for (particle, log_weight) in particles.iter_mut().zip(&mut log_weights) {
                *log_weight += self.weigh(&mut particle.run, rows, &mut constants);
            }
            log_mean = to_weights(&log_weights, &mut weights).ok_or_else(|| {
                let failure = particles.iter().find_map(|particle| particle.run.failure());
                failure.unwrap_or("a count is impossible in every run; a `background` above 0 allows for it").to_owned()
            })?;
        }
        let chosen = resample(&weights, 1, rng.uniform()).next().unwrap_or(0);
        let ancestors = std::iter::successors(Some(&tree[particles[chosen].seed]), |ancestor| {
            ancestor.parent.map(|parent| &tree[parent])
        });
        let mut seeds: Vec<_> = ancestors.map(|ancestor| (ancestor.step, ancestor.seed)).collect();
        seeds.reverse();
        Ok(Pass { log_likelihood: log_likelihood + log_mean, seeds })
    }

    /// Steps a run to the day of these rows, and returns their log-likelihood. `constants` caches the terms that most
    /// runs share.
    #[inline]
    fn weigh(&self, run: &mut Run, rows: &[Row], constants: &mut [Option<(Noise, f64)>]) -> f64 {
        let step = rows[0].day + self.offset;
        while (run.steps() as i64) < step {
            if self.cancel.load(Ordering::Relaxed) || !run.step() {
                return f64::NEG_INFINITY;
            }
        }
        let of_row = |(row, cached): (&Row, &mut Option<(Noise, f64)>)| {
            let noise = run.noise(row.series);
            cached.take_if(|(known, _)| *known != noise);
            let (_, constant) = *cached.get_or_insert_with(|| (noise, noise.constant_terms(row.count)));
            constant + noise.terms_of_mean(row.count, run.expected_count(row.series, row.days, step))
        };
        Some(rows.iter().zip(constants).map(of_row).sum::<f64>())
            .filter(|sum| sum.is_finite())
            .unwrap_or(f64::NEG_INFINITY)
    }
}

/// Resamples in place. A particle that is drawn stays as it is, and its further copies replace those that are not.
fn multiply(particles: &mut [Particle], weights: &[f64], tree: &mut Vec<Ancestor>, rng: &mut SearchRng) {
    let drawn: Vec<_> = resample(weights, particles.len(), rng.uniform()).collect();
    let mut is_drawn = vec![false; particles.len()];
    drawn.iter().for_each(|&index| is_drawn[index] = true);
    let repeats = drawn.array_windows().filter_map(|[before, index]| (before == index).then_some(*index));
    for (slot, source) in (0..particles.len()).filter(|&slot| !is_drawn[slot]).zip(repeats) {
        let (mut run, seed) = (particles[source].run.copy().expect("the model was checked"), rng.seed());
        run.reseed(seed);
        tree.push(Ancestor { seed, step: run.steps(), parent: Some(particles[source].seed) });
        particles[slot] = Particle { run, seed: tree.len() - 1 };
    }
}
