//! Replaying each particle's history, running it onward, and taking the quantiles of what it would report.

use std::sync::atomic::{AtomicBool, Ordering};

use epigrid_core::{Backend, Column, ColumnType, Run, Schema, Seed};
use epigrid_experiment::{
    Calibration, Experiment,
    internal::{self, History, series_of},
};
use serde::{Deserialize, Serialize};

use super::{
    Sampler,
    chains::Draw,
    statistics::quantile,
    target::{Coordinates, Target},
};
use crate::{
    calibration::{calibration_of, collect_jobs, last_day, search_rng::SearchRng},
    error::{Error, Result},
    execute::{JobRunner, Jobs},
};

pub const QUANTILES: [(&str, f64); 5] = [("q05", 0.05), ("q25", 0.25), ("q50", 0.5), ("q75", 0.75), ("q95", 0.95)];
/// Each particle's noise is drawn this often, which makes the bands smoother.
const NOISE_DRAWS: usize = 4;

pub type Band = [f64; QUANTILES.len()];

/// What the tables need from the posterior's runs.
#[derive(Clone, Default, Serialize, Deserialize)]
pub struct Summary {
    /// The median step of day 0.
    pub offset: i64,
    /// Each particle's last fitted step, and the texts of its history.
    pub histories: Vec<(u64, [String; 3])>,
    /// By series, and by day from day 0.
    pub reported: Vec<Vec<Band>>,
    /// The day on which `states` begin, which is that of step 0 if that comes before the data.
    pub first_day: i64,
    pub states: Vec<(String, Vec<Option<Band>>)>,
}

impl Summary {
    pub fn fits(&self, calibration: &Calibration) -> bool {
        let is_whole = self.reported.len() == calibration.series().len()
            && self.reported.iter().all(|days| days.len() as i64 == last_day(calibration) + 1);
        (self.reported.is_empty() || is_whole) && self.offset.abs().max(self.first_day.abs()) < 1 << 30
    }
}

/// The columns of a step that get quantiles, with their positions.
fn state_columns(schema: &Schema) -> Vec<(usize, Column)> {
    let added = schema.study_columns();
    schema
        .step_columns()
        .into_iter()
        .enumerate()
        .filter(|(_, column)| column.kind == ColumnType::Int || added.contains(column))
        .collect()
}

/// Each job projects one draw.
#[derive(Serialize, Deserialize)]
pub struct Projections {
    seed: u64,
    first_day: i64,
    draws: Vec<Draw>,
}

#[derive(Serialize, Deserialize)]
pub struct Trajectory {
    history: (u64, [String; 3]),
    /// By day from day 0, and then by series.
    reported: Vec<[f64; NOISE_DRAWS]>,
    /// By day from the first, and then by column.
    states: Vec<Option<f64>>,
}

impl Jobs for Projections {
    type Output = Result<Trajectory, String>;
    const KIND: &str = "projections";

    fn runs_held(&self) -> u64 {
        self.draws.iter().map(|draw| draw.filter_particles.into()).max().unwrap_or(1)
    }

    fn prepare(
        self,
        experiment: Experiment,
        backend: Backend,
    ) -> impl Fn(u32, &AtomicBool) -> Self::Output + Send + Sync + 'static {
        let (columns, target) = (state_columns(experiment.schema()), Target::new(experiment, backend));
        move |number, cancel| self.project(number, &target, &columns, cancel)
    }
}

impl Projections {
    fn project(
        &self,
        number: u32,
        target: &Target,
        columns: &[(usize, Column)],
        cancel: &AtomicBool,
    ) -> Result<Trajectory, String> {
        let (Draw { point, filter_particles, seed, .. }, calibration) =
            (&self.draws[number as usize], target.calibration());
        let candidate = |seeds| target.candidate(Coordinates::Scores, &point.scores, seeds);
        let replayed = candidate(target.filter(&candidate(Vec::new())?, *filter_particles, *seed, cancel)?.seeds)?;
        let own_seed = Seed(SearchRng::new(self.seed, usize::MAX, u64::from(number) + 1).seed());
        let (mut run, mut row) = (Run::endless(&replayed.scenario, target.backend, own_seed), Vec::new());
        let history = replayed.scenario.past().map(|past| past.until).zip(History::texts(&replayed.scenario));
        let mut trajectory =
            Trajectory { history: history.expect("a candidate has a past"), reported: Vec::new(), states: Vec::new() };
        for day in self.first_day..=last_day(calibration) {
            let step = day + replayed.offset;
            while (run.steps() as i64) < step {
                if cancel.load(Ordering::Relaxed) || !run.step() {
                    return Err(run.failure().unwrap_or_default().into());
                }
            }
            row.clear();
            run.step_row(&mut row);
            let state = |(position, column): &(usize, Column)| {
                if step < 0 && column.counts_events { Some(0.0) } else { row[*position].number() }
            };
            trajectory.states.extend(columns.iter().map(state));
            for (series, counts) in calibration.series().iter().enumerate().filter(|_| day >= 0) {
                let (mean, site) = (
                    run.expected_count(series, series_of(counts).window(day).days(), step),
                    own_seed.site(series as u16, day as u64),
                );
                let report = |draw: usize| {
                    Some(run.noise(series).draw(mean, site, draw as u32))
                        .filter(|count| count.is_finite())
                        .unwrap_or(0.0)
                };
                trajectory.reported.push(std::array::from_fn(report));
            }
        }
        Ok(trajectory)
    }
}

fn band(values: impl Iterator<Item = f64>) -> Option<Band> {
    let mut values: Vec<_> = values.collect();
    (!values.is_empty()).then(|| QUANTILES.map(|(_, share)| quantile(&mut values, share)))
}

pub fn summarize(sampler: &Sampler, experiment: &Experiment, runner: &mut JobRunner<'_>) -> Result<Summary> {
    let (calibration, draws): (_, Vec<_>) =
        (calibration_of(experiment)?, sampler.sample().into_iter().cloned().collect());
    let offsets = sampler
        .population()
        .into_iter()
        .map(|particle| internal::scale_and_offset(calibration, &particle.shares).1 as f64);
    let Some([_, _, offset, ..]) = band(offsets) else {
        return Ok(Summary { offset: internal::scale_and_offset(calibration, &[]).1, ..Summary::default() });
    };
    let (offset, count) = (offset as i64, draws.len());
    let (first_day, series, columns) =
        ((-offset).min(0), calibration.series().len(), state_columns(experiment.schema()));
    let projected = collect_jobs(runner, Projections { seed: experiment.seed(), first_day, draws }, count)?;
    let runs: Vec<_> = projected
        .into_iter()
        .collect::<Result<_, _>>()
        .map_err(|why| Error::Refused(format!("a run of the posterior fails: {why}")))?;
    let reported = |own: usize| {
        (own..runs[0].reported.len())
            .step_by(series)
            .filter_map(|at| band(runs.iter().flat_map(|run| run.reported[at])))
            .collect()
    };
    let state = |(own, (_, column)): (usize, &(usize, Column))| {
        let days = (own..runs[0].states.len()).step_by(columns.len());
        (column.name.clone(), days.map(|at| band(runs.iter().filter_map(|run| run.states[at]))).collect())
    };
    let (reported, states) = ((0..series).map(reported).collect(), columns.iter().enumerate().map(state).collect());
    Ok(Summary { offset, reported, first_day, states, histories: runs.into_iter().map(|run| run.history).collect() })
}
