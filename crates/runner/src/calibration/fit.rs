//! The fit: the particles' runs are replayed to their ends, and their quantiles are compared with the data.

use std::{ops::ControlFlow, sync::atomic::AtomicBool};

use epigrid_core::{Column, ColumnType, Value};
use epigrid_experiment::{
    Calibration, internal,
    internal::{Observation, observed_series},
};

use super::{
    distance::Simulator,
    population::{Marginal, Particle},
};
use crate::{
    error::{Error, Result},
    execute::WorkerPool,
    plan::{Progress, Stage},
    tables::Table,
};

/// How well the posterior's runs match the data.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Fit {
    /// A row for each step, from the first row of the data to the end of `project`: `step`, `date`, `observed`,
    /// `held_out`, `q05`, `q50` and `q95`.
    pub table: Table,
    /// The score on the fitted counts. There is none before the first run.
    pub fitted: Option<Score>,
    /// The score on the held-out counts, if there are any.
    pub held_out: Option<Score>,
    /// Whether the runs match the counts, in a sentence.
    pub verdict: String,
    /// What the user should know before trusting the result, as sentences.
    pub warnings: Vec<String>,
}

/// How well the runs match some of the counts.
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub struct Score {
    /// The number of counts.
    pub observations: usize,
    /// The number of counts that lie between `q05` and `q95`.
    pub inside: usize,
    /// The sum of the counts' distances from `q50`, as a fraction of their total.
    pub miss: f64,
    /// Like `miss`, for the distances from the band between `q05` and `q95`.
    pub(super) outside: f64,
    /// The `miss` that Poisson noise in the counts would cause by itself.
    pub(super) noise: f64,
}

/// The number of days for which the fit has a row.
pub fn days(calibration: &Calibration) -> usize {
    (observed_series(calibration).last_day() + calibration.project + 1) as usize
}

/// The 5, 50 and 95 % quantiles of each day's count. They come from the very runs that were accepted, so a projection
/// continues outbreaks that have matched the data so far.
pub fn bands(population: &[Particle], simulator: Simulator, pool: &WorkerPool) -> Result<Vec<[f64; 3]>> {
    let (days, particles, mut curves) = (days(simulator.calibration()), population.to_vec(), Vec::new());
    let replay = move |index: u32, cancel: &AtomicBool| {
        let Particle { shares, seed, .. } = &particles[index as usize];
        let mut run = simulator.start(shares, *seed, cancel)?;
        Some(
            (0..days as i64)
                .map(|day| run.count(observed_series(simulator.calibration()).window(day)))
                .collect::<Vec<_>>(),
        )
    };
    let mut progress = Progress::new(Stage::Writing, population.len() as u64);
    pool.run_in_order(0..population.len() as u32, replay, &mut progress, |results, _| {
        curves.extend(results);
        Ok(ControlFlow::Continue(()))
    })?;
    let curves: Vec<_> = curves.into_iter().collect::<Option<_>>().ok_or_else(|| {
        Error::Refused("a stored particle is no run of this folder's experiment; `--force` starts over".into())
    })?;
    Ok((0..days).filter_map(|day| Marginal::new(population, curves.iter().map(|curve| curve[day])).band()).collect())
}

pub fn table(population: &[Particle], calibration: &Calibration, bands: &[[f64; 3]]) -> Table {
    use ColumnType::{Bool, Int, Real, Text};
    let columns = vec![
        Column::new("step", Int, "The step, at the median `offset` if that is fitted."),
        Column::new("date", Text, "Its date, if the data have dates."),
        Column::new("observed", Real, "The count. Null where it is missing or projected."),
        Column::new("held_out", Bool, "Whether the step has a place in the data, after `until`."),
        Column::new("q05", Real, "The 5 % quantile of the posterior's runs."),
        Column::new("q50", Real, "Their median."),
        Column::new("q95", Real, "Their 95 % quantile."),
    ];
    let offsets = population.iter().map(|particle| internal::scale_and_offset(calibration, &particle.shares).1 as f64);
    let offset = Marginal::new(population, offsets)
        .quantile(0.5)
        .map_or(internal::scale_and_offset(calibration, &[]).1, |offset| offset as i64);
    let counts = observed_series(calibration);
    let row = |day: i64| {
        let held_out = day > counts.until && day <= counts.last_day();
        let own = [
            Value::Int(offset + day),
            counts.date(day).as_deref().into(),
            counts.on(day).map(|row| row.count).into(),
            held_out.into(),
        ];
        let band = [0, 1, 2].map(|quantile| bands.get(day as usize).map(|band| band[quantile]).into());
        own.into_iter().chain(band).collect()
    };
    Table { columns, rows: (0..days(calibration) as i64).map(row).collect() }
}

impl Score {
    /// Scores these rows, after summing them `block` at a time.
    pub(super) fn new(rows: &[Observation], block: usize, bands: &[[f64; 3]]) -> Option<Self> {
        let mut score = Self { observations: 0, inside: 0, miss: 0.0, outside: 0.0, noise: 0.0 };
        let mut total = 0.0;
        for rows in rows.chunks(block).filter(|_| !bands.is_empty()) {
            let observed: f64 = rows.iter().map(|row| row.count).sum();
            let [low, median, high] =
                [0, 1, 2].map(|quantile| rows.iter().map(|row| bands[row.day as usize][quantile]).sum::<f64>());
            score.observations += 1;
            score.inside += usize::from((low..=high).contains(&observed));
            score.miss += (observed - median).abs();
            score.outside += (low - observed).max(observed - high).max(0.0);
            score.noise += observed.abs().sqrt();
            total += observed.abs();
        }
        // Avoid dividing by zero if all counts are 0.
        let total = if total > 0.0 { total } else { 1.0 };
        let [miss, outside, noise] = [score.miss, score.outside, score.noise].map(|sum| sum / total);
        (score.observations > 0).then_some(Self { miss, outside, noise, ..score })
    }
}
