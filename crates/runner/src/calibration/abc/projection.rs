//! The fit: the particles' runs are replayed to their ends, and their quantiles are compared with the data.

use std::sync::atomic::AtomicBool;

use epigrid_core::{Backend, Column, ColumnType, Value};
use epigrid_experiment::{Calibration, Experiment, internal, internal::observed_series};
use serde::{Deserialize, Serialize};

use super::distance::Simulator;
use crate::{
    calibration::{
        collect_jobs,
        particles::{Marginal, Particle},
    },
    error::{Error, Result},
    execute::{JobRunner, Jobs},
    tables::Table,
};

/// Replays each particle, and gives its count on each day.
#[derive(Serialize, Deserialize)]
pub struct Replays(Vec<Particle>);

impl Jobs for Replays {
    type Output = Option<Vec<f64>>;
    const KIND: &str = "replays";

    fn prepare(
        self,
        experiment: Experiment,
        backend: Backend,
    ) -> impl Fn(u32, &AtomicBool) -> Self::Output + Send + Sync + 'static {
        let simulator = Simulator::new(&experiment, backend);
        move |index, cancel| {
            let (Particle { shares, seed, .. }, calibration) = (&self.0[index as usize], simulator.calibration());
            let mut run = simulator.start(shares, *seed, cancel)?;
            Some((0..days(calibration) as i64).map(|day| run.count(observed_series(calibration).window(day))).collect())
        }
    }
}

/// The number of days for which the fit has a row.
pub fn days(calibration: &Calibration) -> usize {
    (observed_series(calibration).last_day() + calibration.project + 1) as usize
}

/// The 5, 50 and 95 % quantiles of each day's count. They come from the very runs that were accepted, so a projection
/// continues outbreaks that have matched the data so far.
pub fn bands(population: &[Particle], calibration: &Calibration, runner: &mut JobRunner<'_>) -> Result<Vec<[f64; 3]>> {
    let (days, curves) = (days(calibration), collect_jobs(runner, Replays(population.to_vec()), population.len())?);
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
