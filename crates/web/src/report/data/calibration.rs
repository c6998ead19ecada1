//! The data of a calibration's report: the fit against the observed counts, and the posterior.

use epigrid_core::Value;
use epigrid_experiment::{
    Counts, Prior,
    internal::{prior_cdf, series_of},
};
use epigrid_runner::{Calibrated, Error, Fit, Score, Table, internal::calibration_versions};
use serde_json::{Value as Json, json};

use super::{descriptions, estimates_json, rounded, sample_evenly, truncated};

const MAX_BINS: usize = 40;
const MAX_STATES: usize = 24;
/// The most particles, days and generations that a chart can use.
const MAX_DOTS: usize = 1500;

pub fn calibration_data(calibrated: &Calibrated, fit: &Fit, budget: usize) -> Result<Json, Error> {
    let (calibration, status) = (calibrated.calibration(), calibrated.status());
    let (posterior, marginals, generations) =
        (calibrated.posterior(), calibrated.marginals(), calibrated.generations());
    let limit = MAX_DOTS.min(budget / 4 / (calibration.priors.len() + 12 * calibration.series().len()));
    let sampled_column = |table: &Table, column: usize| -> Json {
        let rows = if table.rows.is_empty() { Vec::new() } else { sample_evenly(table.rows.len(), limit) };
        rows.into_iter().map(|row| rounded(table.rows[row][column].number())).collect()
    };
    let weight = calibration.priors.len();
    let of_prior = |(position, prior): (usize, &Prior)| {
        let weighted = posterior.rows.iter().filter_map(|row| row[position].number().zip(row[weight].number()));
        let weighted: Vec<_> = weighted.collect();
        let values = || weighted.iter().map(|(value, _)| *value);
        let range = [values().fold(prior.to, f64::min), values().fold(prior.from, f64::max)];
        let quantile = |name| rounded(marginals.rows.get(position).and_then(|row| marginals.get(row, name).number()));
        let whole = histogram(prior, [prior.from.min(range[0]), prior.to.max(range[1])], &weighted);
        let zoomed = if range[0] < range[1] { histogram(prior, range, &weighted) } else { whole.clone() };
        json!({
            "name": truncated(&prior.name),
            "from": prior.from,
            "to": prior.to,
            "isLog": prior.log,
            "isWhole": prior.whole,
            "quantiles": (["q05", "q50", "q95"].map(quantile)),
            "histograms": [whole, zoomed],
            "values": sampled_column(&posterior, position),
        })
    };
    let of_series = |(counts, scores): (&Counts, _)| fit_to_json(&fit.table, counts, scores, limit);
    let generation_columns = generations.columns.iter().enumerate();
    Ok(json!({
        "experiment": descriptions::experiment(calibrated.experiment(), calibration_versions(calibrated), budget / 5)?,
        "calibration": {
            "verdict": fit.verdict,
            "logEvidence": rounded(status.log_evidence),
            "particles": status.particles,
            "effectiveSampleSize": status.effective_sample_size.round(),
            "priors": calibration.priors.iter().enumerate().filter(|(_, prior)| !prior.is_weekday()).map(of_prior).collect::<Json>(),
            "weights": sampled_column(&posterior, weight),
            "fits": calibration.series().iter().zip(&fit.by_series).map(of_series).collect::<Json>(),
            "states": fit.states.as_ref().map_or(json!([]), |states| states_to_json(states, calibrated, budget / 4)),
            "generations": generation_columns.map(|(at, column)| (column.name.as_str(), sampled_column(&generations, at))).collect::<Json>(),
        },
    }))
}

/// The posterior's and the prior's weight in bins from `from` to `to`, which are evenly spaced on the prior's scale.
fn histogram(prior: &Prior, [from, to]: [f64; 2], weighted: &[(f64, f64)]) -> Json {
    // As in the prior, a whole number n stands for the interval from n to n + 1.
    let edge = |bin: usize| {
        let share = bin as f64 / MAX_BINS as f64;
        match (prior.log, prior.whole) {
            (true, true) => (from * libm::pow((to + 1.0) / from, share)).round(),
            (true, false) => from * libm::pow(to / from, share),
            (false, true) => (from + bin as f64 * ((to + 1.0 - from) / MAX_BINS as f64).ceil()).min(to + 1.0),
            (false, false) => from + (to - from) * share,
        }
    };
    let mut edges: Vec<_> = (0..=MAX_BINS).map(edge).collect();
    edges.dedup();
    let mut weights = vec![0.0; edges.len().max(2) - 1];
    for &(value, weight) in weighted {
        let bin = edges.partition_point(|&edge| edge <= value).clamp(1, weights.len()) - 1;
        weights[bin] += weight;
    }
    let prior_weight = |bin: &[f64]| prior_cdf(prior, bin[1]) - prior_cdf(prior, bin[0]);
    json!({
        "edges": edges,
        "posterior": weights.into_iter().map(|weight| rounded(Some(weight))).collect::<Json>(),
        "prior": edges.windows(2).map(|bin| rounded(Some(prior_weight(bin)))).collect::<Json>(),
    })
}

/// A long fit is thinned. Days with a count are thinned separately, because they may be rare.
fn fit_to_json(table: &Table, series: &Counts, [fitted, held_out]: &[Option<Score>; 2], limit: usize) -> Json {
    let is_own = |row: &&Vec<Value>| table.get(row, "series").text().is_none_or(|name| name == series.name);
    let all: Vec<_> = table.rows.iter().filter(is_own).collect();
    let counts = |row: &&Vec<Value>| table.get(row, "observed").number().is_some();
    let every = [all.len(), all.iter().copied().filter(counts).count()].map(|rows| rows.div_ceil(limit).max(1));
    let (mut rows, mut counted) = (Vec::new(), 0usize);
    for (day, row) in all.iter().copied().enumerate() {
        if day.is_multiple_of(every[0]) || day + 1 == all.len() || counts(&row) && counted.is_multiple_of(every[1]) {
            rows.push(row);
        }
        counted += usize::from(counts(&row));
    }
    let column = |name| rows.iter().map(move |row| table.get(row, name));
    let score = |Score { observations, inside, miss, .. }| json!({ "observations": observations, "inside": inside, "miss": miss });
    let mut fit = bands_to_json(table, &rows, &series.name);
    fit["matched"] = truncated(&series_of(series).matched.name).into();
    fit["days"] = all.len().into();
    fit["observed"] = column("observed").map(|count| rounded(count.number())).collect();
    fit["isHeldOut"] = column("held_out").map(|flag| *flag == Value::Bool(true)).collect();
    (fit["fitted"], fit["heldOut"]) = (fitted.map(score).into(), held_out.map(score).into());
    fit
}

/// The experiment's own measures and forced parameters come first. Columns that never change are left out.
fn states_to_json(states: &Table, calibrated: &Calibrated, budget: usize) -> Json {
    let name_of = |row: &[Value]| row[0].text().unwrap_or_default().to_owned();
    let added = calibrated.experiment().schema().study_columns();
    let varies = |rows: &&[Vec<Value>]| {
        rows.iter().any(|row| ["q05", "q95"].iter().any(|end| states.get(row, end) != states.get(&rows[0], "q50")))
    };
    let mut all: Vec<_> = states.rows.chunk_by(|a, b| a[0] == b[0]).filter(varies).collect();
    all.sort_by_key(|rows| !added.iter().any(|column| column.name == name_of(&rows[0])));
    all.truncate(MAX_STATES);
    let limit = (budget / 8 / all.len().max(1)).clamp(2, MAX_DOTS / 3);
    let to_json = |rows: &[Vec<Value>]| {
        let shown: Vec<_> = sample_evenly(rows.len(), limit).into_iter().map(|row| &rows[row]).collect();
        bands_to_json(states, &shown, &name_of(&rows[0]))
    };
    all.into_iter().map(to_json).collect()
}

fn bands_to_json(table: &Table, rows: &[&Vec<Value>], name: &str) -> Json {
    let column = |name| rows.iter().map(move |row| table.get(row, name));
    let band =
        |names: [&str; 3]| estimates_json(rows.iter().map(|row| names.map(|name| table.get(row, name).number())));
    json!({
        "name": truncated(name),
        "steps": column("step").map(|step| rounded(step.number())).collect::<Json>(),
        "dates": column("date").map(Value::text).collect::<Option<Json>>(),
        "band": band(["q50", "q05", "q95"]),
        "innerBand": table.columns.iter().any(|column| column.name == "q25").then(|| band(["q50", "q25", "q75"])),
    })
}
