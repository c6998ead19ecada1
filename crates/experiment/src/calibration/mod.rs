//! Reads `[calibrate]`: the counts to fit, how a run is compared with them, and the priors.

pub(crate) mod priors;

use epigrid_core::Column;
use priors::{Prior, prior_quantile};

use crate::{
    InputError,
    counts::{self, Counts, ObservedSeries, distance::Distance, read_match},
    document::{Node, Table, is_among},
    files::InputFiles,
    params::keys::{Keys, MAX_DAYS, OBSERVATION_KEYS, OFFSET_DOMAIN, SCALE_DOMAIN},
    settings::MAX_RUNS,
    study::observe,
    sweep::{Axis, Design, Sweep},
};

const OWN_KEYS: [&str; 9] =
    ["scale", "offset", "aggregate", "distance", "project", "particles", "max_runs", "priors", "observe"];
const DEFAULT_PARTICLES: u64 = 500;
const DEFAULT_RUNS_PER_PARTICLE: u64 = 200;

/// A calibration: the parameters to fit, and the data to fit them to.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Calibration {
    /// The fitted parameters, in the file's order.
    pub priors: Vec<Prior>,
    /// The data. Of several observed series, the first.
    pub counts: Counts,
    /// The column of a run's series that is compared with the data.
    pub matched: Column,
    /// How many days to simulate past the last row.
    pub project: i64,
    /// The size of the posterior sample.
    pub particles: usize,
    /// How many runs the search makes. With `observe` tables, the most passes of the filter, or `u64::MAX`.
    pub max_runs: u64,
    /// The series of the `observe` tables. Without any, the method is approximate Bayesian computation.
    pub(crate) observed: Vec<Counts>,
    /// The fixed `scale` and `offset`. Each applies unless it has a prior.
    pub(crate) scale: f64,
    pub(crate) offset: i64,
}

pub(crate) fn is_key(name: &str) -> bool {
    is_among(name, &OWN_KEYS) || is_among(name, &counts::KEYS)
}

impl Calibration {
    /// `observed` are the series of the `observe` tables, which have been read with the model.
    pub(crate) fn read(
        root: &Table,
        node: &Node,
        observed: Vec<Counts>,
        keys: &Keys<'_>,
        inputs: &mut InputFiles<'_>,
    ) -> Result<Self, InputError> {
        let fields = node.fields("calibrate", &[&counts::KEYS[..], &OWN_KEYS].concat())?;
        let particles = fields.count_or("particles", DEFAULT_PARTICLES, 10, 100_000)?;
        let mut project = fields.count_or("project", 0, 0, MAX_DAYS as u64)?;
        let (priors, counts, max_runs, scale) = if let Some(first) = observed.first() {
            check_observed(node, &observed)?;
            for table in observe::tables(root) {
                project = project.max(table.table("observe")?.count_or("project", 0, 0, MAX_DAYS as u64)?);
            }
            let max_runs = fields.count_or("max_runs", u64::MAX, 1, MAX_RUNS)?;
            (priors::read_with_observed(root, node, keys)?, first.clone(), max_runs, 1.0)
        } else {
            let priors = priors::read(node.required("calibrate", "priors")?, keys)?;
            let max_runs = fields.count_or("max_runs", DEFAULT_RUNS_PER_PARTICLE * particles, particles, MAX_RUNS)?;
            let (aggregate, matched) =
                (fields.count_or("aggregate", 1, 1, MAX_DAYS as u64)?, read_match(fields, keys.schema, false)?);
            let mut counts = Counts::read(node, matched, Some(aggregate as i64), inputs)?;
            counts.series.distance = fields.get("distance").map_or(Ok(Distance::Sqrt), Distance::read)?;
            (priors, counts, max_runs, fields.get("scale").map_or(Ok(1.0), |node| node.real("scale", &SCALE_DOMAIN))?)
        };
        let offset = match (fields.get("offset"), counts.series.start) {
            (Some(node), _) => node.real("offset", &OFFSET_DOMAIN)? as i64,
            _ if counts.series.first_date.is_some() => 0,
            (None, start) if start.abs() <= MAX_DAYS => start,
            (None, start) => {
                Err(node.error(format!("the data start at step {start}; give an `offset` of at most {MAX_DAYS}")))?
            }
        };
        let (matched, project, particles) = (counts.series.matched.clone(), project as i64, particles as usize);
        Ok(Self { priors, counts, matched, project, particles, max_runs, observed, scale, offset })
    }

    /// Every series: one for each `observe` table, or else only [`Self::counts`].
    pub fn series(&self) -> &[Counts] {
        if self.observed.is_empty() { std::slice::from_ref(&self.counts) } else { &self.observed }
    }

    /// Whether the counts have a likelihood, which `observe` tables give them.
    pub fn has_likelihood(&self) -> bool {
        !self.observed.is_empty()
    }

    /// The last step that is fitted, if day 0 is this step.
    pub(crate) fn last_fitted_step(&self, offset: i64) -> u64 {
        self.series().iter().map(|counts| counts.series.until + offset).fold(0, i64::max) as u64
    }

    /// The days from 1970-01-01 to step 0. Steps without dates are given weekdays as if step 0 were a Monday.
    pub(crate) fn day_of_step_zero(&self, offset: i64) -> i64 {
        const FIRST_MONDAY: i64 = 4;
        let series = &self.counts.series;
        series.start - offset + if series.first_date.is_some() { 0 } else { FIRST_MONDAY }
    }

    /// The design of a calibration: a single point, with each parameter in the middle of its prior.
    pub(crate) fn design(&self, root: &Table) -> Result<Design<'static>, InputError> {
        if let Some(node) = root.get("design").or(root.get("sweep")) {
            return Err(node.error(
                "a calibration has no `[sweep]` or `[design]`: what is fitted goes under `[calibrate.priors]`. To run scenarios from its result, add a design of `kind` \"posterior\"",
            ));
        }
        let priors = self.priors.iter().filter(|prior| !prior.is_observation_key());
        let (keys, values): (Vec<_>, _) =
            priors.map(|prior| ((prior.key.clone(), prior.origin.clone()), prior_quantile(prior, 0.5))).unzip();
        Ok(if keys.is_empty() { Design::Grid } else { Design::Midpoint(Axis { keys, values }) })
    }

    /// Refuses a posterior that lacks a fitted parameter, which would otherwise silently take its default.
    pub(crate) fn check_posterior(&self, sweep: &Sweep) -> Result<(), InputError> {
        let has_offset = sweep.posterior_sample(0).offset.is_some();
        let is_given = |prior: &Prior| match prior.is_observation_key() {
            true => prior.name != "offset" || has_offset || sweep.keys().all(|(key, _)| !key.is_date),
            false if prior.is_weekday() => true,
            false => sweep.keys().any(|(key, _)| key.overlaps(&prior.key)),
        };
        let Some(Prior { name, origin, .. }) = self.priors.iter().find(|prior| !is_given(prior)) else { return Ok(()) };
        Err(origin.error(format!("`{name}` has a prior, but the design's posterior has no column for it")))
    }
}

/// Refuses what does not go with `observe` tables.
fn check_observed(node: &Node, observed: &[Counts]) -> Result<(), InputError> {
    let fields = node.table("calibrate")?;
    for (key, instead) in [
        ("aggregate", "`period` says what a row covers, and `weekday` fits a weekly pattern"),
        ("distance", "`noise` takes its place"),
    ] {
        fields.get(key).map_or(Ok(()), |node| {
            Err(node.error(format!("`{key}` does not apply with `observe` tables: {instead}")))
        })?;
    }
    if observed.iter().all(|counts| counts.series.split().0.is_empty()) {
        return Err(fields
            .get("until")
            .unwrap_or(node)
            .error("`until` is before the first row, which leaves nothing to fit"));
    }
    match observed.iter().find(|counts| counts.series.last_day() > MAX_DAYS) {
        Some(counts) => {
            Err(node.error(format!("`{}` ends over {MAX_DAYS} days after the first series begins", counts.name)))
        }
        None => Ok(()),
    }
}

/// The rows of one series, and the days that they cover.
pub fn series_of(counts: &Counts) -> &ObservedSeries {
    &counts.series
}

/// A calibration's first series.
pub fn observed_series(calibration: &Calibration) -> &ObservedSeries {
    &calibration.counts.series
}

/// The `scale` and the `offset`, with each prior at the quantile that `fractions` gives for it.
pub fn scale_and_offset(calibration: &Calibration, fractions: &[f64]) -> (f64, i64) {
    let [scale, offset] = OBSERVATION_KEYS.map(|name| {
        let mut priors = calibration.priors.iter().zip(fractions);
        let (prior, &fraction) = priors.find(|(prior, _)| prior.is_observation_key() && prior.name == name)?;
        prior_quantile(prior, fraction).number()
    });
    (scale.unwrap_or(calibration.scale), offset.map_or(calibration.offset, |offset| offset as i64))
}
