//! The particles' own runs, made again to their ends, beside the data.

use std::{ops::ControlFlow, sync::atomic::AtomicBool};

use epigrid_core::{Column, ColumnType, Value};
use epigrid_experiment::{Calibration, Observation};

use super::{
    population::{Marginal, Particle},
    trial::Trials,
};
use crate::{Error, Progress, Stage, Table, error::Result, execute::WorkerPool};

/// How the posterior's runs meet the data.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Fit {
    /// A row for each step, from the first row of the data to the end of `project`: `step`, `date`, `observed`,
    /// `held_out`, `q05`, `q50` and `q95`.
    pub table: Table,
    /// Over the counts that were fitted. There is none before the first run.
    pub fitted: Option<Score>,
    /// Over those that were held out, if any were.
    pub held_out: Option<Score>,
    /// What the user should know before trusting the result, as sentences.
    pub warnings: Vec<String>,
}

/// How well some counts are met.
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub struct Score {
    /// The number of counts.
    pub observations: usize,
    /// Those that lie between `q05` and `q95`.
    pub inside: usize,
    /// The sum of their distances from `q50`, as a share of their total.
    pub miss: f64,
    /// The same for their distances from the band.
    pub(super) outside: f64,
    /// What `miss` would be if chance alone, as a Poisson count has it, set the counts apart.
    pub(super) noise: f64,
}

/// The days that a fit has a row for.
pub fn days(calibration: &Calibration) -> usize {
    (calibration.counts.last_day() + calibration.project + 1) as usize
}

/// The three quantiles of each day's count. They are of the very runs that were accepted, so that a projection
/// continues outbreaks that have looked like the data so far.
pub fn bands(population: &[Particle], trials: Trials, pool: &WorkerPool) -> Result<Vec<[f64; 3]>> {
    let (days, particles, mut curves) = (days(trials.calibration()), population.to_vec(), Vec::new());
    let replay = move |index: u32, halt: &AtomicBool| {
        let Particle { shares, seed, .. } = &particles[index as usize];
        let mut run = trials.start(shares, *seed, halt)?;
        Some((0..days as i64).map(|day| run.count(trials.calibration().counts.window(day))).collect::<Vec<_>>())
    };
    let mut progress = Progress { stage: Stage::Writing, done: 0, total: population.len() as u64, cell_steps: 0 };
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
    let offsets = population.iter().map(|particle| calibration.scale_and_offset(&particle.shares).1 as f64);
    let offset = Marginal::new(population, offsets)
        .quantile(0.5)
        .map_or(calibration.scale_and_offset(&[]).1, |offset| offset as i64);
    let counts = &calibration.counts;
    let row = |day: i64| {
        let held_out = day > calibration.until && day <= counts.last_day();
        let own = [
            Value::Int(offset + day),
            counts.date(day).as_deref().into(),
            counts.on(day).map(|row| row.count).into(),
            held_out.into(),
        ];
        own.into_iter()
            .chain([0, 1, 2].map(|quantile| bands.get(day as usize).map(|band| band[quantile]).into()))
            .collect()
    };
    Table { columns, rows: (0..days(calibration) as i64).map(row).collect() }
}

impl Score {
    /// Of these rows, summed `block` at a time.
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
        // Counts that are all 0 have no total to take a share of.
        let total = if total > 0.0 { total } else { 1.0 };
        (score.observations > 0).then(|| Self {
            miss: score.miss / total,
            outside: score.outside / total,
            noise: score.noise / total,
            ..score
        })
    }
}
