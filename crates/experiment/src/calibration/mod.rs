//! Reads `[calibrate]`: the counts to fit, how a run is compared with them, and the priors.

pub(crate) mod observations;
pub(crate) mod priors;

use epigrid_core::{Column, ColumnType, Domain, Schema, names};
use observations::{Counts, Distance, ObservedSeries};
use priors::{Prior, prior_quantile};

use crate::{
    InputError,
    document::{Node, Table},
    files::InputFiles,
    params::keys::{Keys, MAX_DAYS, OBSERVATION_KEYS, OFFSET_DOMAIN, SCALE_DOMAIN},
    settings::MAX_RUNS,
    sweep::{Axis, Design, Sweep},
    table::date_column,
    time_series,
};

pub(crate) const KEYS: [&str; 19] = [
    "data",
    "date",
    "step",
    "count",
    "where",
    "date_format",
    "decimal",
    "encoding",
    "match",
    "scale",
    "offset",
    "cumulative",
    "aggregate",
    "distance",
    "until",
    "project",
    "particles",
    "max_runs",
    "priors",
];
const DEFAULT_PARTICLES: u64 = 500;
const DEFAULT_RUNS_PER_PARTICLE: u64 = 200;

/// A calibration: the parameters to fit, and the data to fit them to.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Calibration {
    /// The fitted parameters, in the file's order.
    pub priors: Vec<Prior>,
    /// The data.
    pub counts: Counts,
    /// The column of a run's series that is compared with the data.
    pub matched: Column,
    /// How many days to simulate past the last row.
    pub project: i64,
    /// The size of the posterior sample.
    pub particles: usize,
    /// How many runs the search makes.
    pub max_runs: u64,
    pub(crate) cumulative: bool,
    /// The fixed `scale` and `offset`. Each applies unless it has a prior.
    pub(crate) scale: f64,
    pub(crate) offset: i64,
}

impl Calibration {
    pub(crate) fn read(node: &Node, keys: &Keys<'_>, inputs: &mut InputFiles<'_>) -> Result<Self, InputError> {
        let fields = node.fields("calibrate", &KEYS)?;
        let priors = priors::read(node.required("calibrate", "priors")?, keys)?;
        let particles = fields.count_or("particles", DEFAULT_PARTICLES, 10, 100_000)?;
        let max_runs = fields.count_or("max_runs", DEFAULT_RUNS_PER_PARTICLE * particles, particles, MAX_RUNS)?;
        let aggregate = fields.count_or("aggregate", 1, 1, MAX_DAYS as u64)? as i64;
        let cumulative = fields.flag_or("cumulative", false)?;
        let matched = read_match(fields, cumulative, keys.schema)?;

        let rows = time_series::read(node, &time_series::COUNTS, inputs)?;
        let (start, is_dated) = (rows.values[0].0, rows.is_dated);
        let mut counts = Counts::new(rows, &matched, fields.get("cumulative").filter(|_| cumulative), aggregate)?;
        let offset = match fields.get("offset") {
            Some(node) => node.real("offset", &OFFSET_DOMAIN)? as i64,
            None if is_dated => 0,
            None if start.abs() <= MAX_DAYS => start,
            None => Err(node.error(format!("the data start at step {start}; give an `offset` of at most {MAX_DAYS}")))?,
        };
        if let Some(until) = fields.get("until") {
            counts.series.hold_out_after(read_until(until, start, is_dated)?);
        }
        counts.series.distance = fields.get("distance").map_or(Ok(Distance::Sqrt), Distance::read)?;
        let project = fields.count_or("project", 0, 0, MAX_DAYS as u64)? as i64;
        let scale = fields.get("scale").map_or(Ok(1.0), |node| node.real("scale", &SCALE_DOMAIN))?;
        Ok(Self {
            priors,
            counts,
            matched,
            project,
            particles: particles as usize,
            max_runs,
            cumulative,
            scale,
            offset,
        })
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
            false => sweep.keys().any(|(key, _)| key.overlaps(&prior.key)),
        };
        let Some(Prior { name, origin, .. }) = self.priors.iter().find(|prior| !is_given(prior)) else { return Ok(()) };
        Err(origin.error(format!("`{name}` has a prior, but the design's posterior has no column for it")))
    }
}

/// A calibration's data, and how runs are compared with them.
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

fn read_match(fields: &Table, cumulative: bool, schema: &Schema) -> Result<Column, InputError> {
    let mut columns = schema.step_columns();
    let added = schema.study_columns();
    columns.retain(|column| column.kind == ColumnType::Int || added.contains(column));
    let node = fields.get("match");
    let typed = node.map_or(Ok("new_infections"), |node| node.text("match"))?.trim();
    let error = |message: String| node.map_or_else(|| InputError::new(&message), |node| node.error(&message));
    let exact = columns.iter().find(|column| column.name == typed);
    let Some(column) = exact.or_else(|| columns.iter().find(|column| names::same(typed, &column.name))) else {
        let hint = names::hint(typed, columns.iter().map(|column| column.name.as_str()));
        return Err(error(format!(
            "`match` must be a measure, or a count that `{}` reports each step, not `{typed}`; {hint}",
            schema.name
        )));
    };
    let is_active_state = schema.states.iter().any(|state| state.active && state.name == column.name);
    if cumulative && (column.name == "active" || is_active_state) {
        return Err(error(format!(
            "`{typed}` rises and falls, so `cumulative` counts cannot `match` it; running totals of cases match `new_infections`"
        )));
    }
    Ok(column.clone())
}

/// Reads `until` as a number of days after `start`, which is the time of the first row.
fn read_until(node: &Node, start: i64, is_dated: bool) -> Result<i64, InputError> {
    let time = match is_dated {
        true => date_column::days_between(date_column::UNIX_EPOCH, date_column::read(node, "until")?),
        false => node.real("until", &Domain::Int(-Domain::LONGEST, Domain::LONGEST))? as i64,
    };
    if time < start {
        return Err(node.error("`until` is before the first row, which leaves nothing to fit"));
    }
    Ok(time - start)
}
