//! The data of a calibration's report: the fit against the observed counts, and the posterior.

use epigrid_core::Value;
use epigrid_experiment::{Prior, internal::prior_cdf};
use epigrid_runner::{Calibrated, Error, Fit, Score, Table, internal::calibration_versions};
use serde_json::{Value as Json, json};

use super::{descriptions, estimates_json, rounded, sample_evenly, truncated};

const MAX_BINS: usize = 40;
/// The most particles, days and generations that a chart can use.
const MAX_DOTS: usize = 1500;

pub fn calibration_data(calibrated: &Calibrated, fit: &Fit, budget: usize) -> Result<Json, Error> {
    let (calibration, status) = (calibrated.calibration(), calibrated.status());
    let (posterior, marginals, generations) =
        (calibrated.posterior(), calibrated.marginals(), calibrated.generations());
    let limit = MAX_DOTS.min(budget / 4 / (calibration.priors.len() + 8));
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
    let generation_columns = generations.columns.iter().enumerate();
    Ok(json!({
        "experiment": descriptions::experiment(calibrated.experiment(), calibration_versions(calibrated), budget / 5)?,
        "calibration": {
            "counted": truncated(&calibration.counts.name),
            "matched": truncated(&calibration.matched.name),
            "particles": status.particles,
            "effectiveSampleSize": status.effective_sample_size.round(),
            "priors": calibration.priors.iter().enumerate().map(of_prior).collect::<Json>(),
            "weights": sampled_column(&posterior, weight),
            "fit": fit_to_json(fit, limit),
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
fn fit_to_json(fit: &Fit, limit: usize) -> Json {
    let (table, counts) = (&fit.table, |row: &&Vec<Value>| fit.table.get(row, "observed").number().is_some());
    let every = [table.rows.len(), table.rows.iter().filter(counts).count()].map(|rows| rows.div_ceil(limit).max(1));
    let (mut rows, mut counted) = (Vec::new(), 0usize);
    for (day, row) in table.rows.iter().enumerate() {
        if day.is_multiple_of(every[0])
            || day + 1 == table.rows.len()
            || counts(&row) && counted.is_multiple_of(every[1])
        {
            rows.push(row);
        }
        counted += usize::from(counts(&row));
    }
    let column = |name| rows.iter().map(move |row| table.get(row, name));
    let score =
        |score: Score| json!({ "observations": score.observations, "inside": score.inside, "miss": score.miss });
    json!({
        "days": table.rows.len(),
        "verdict": fit.verdict,
        "steps": column("step").map(|step| rounded(step.number())).collect::<Json>(),
        "dates": column("date").map(Value::text).collect::<Option<Json>>(),
        "observed": column("observed").map(|count| rounded(count.number())).collect::<Json>(),
        "isHeldOut": column("held_out").map(|flag| *flag == Value::Bool(true)).collect::<Json>(),
        "band": estimates_json(rows.iter().map(|row| ["q50", "q05", "q95"].map(|name| table.get(row, name).number()))),
        "fitted": fit.fitted.map(score),
        "heldOut": fit.held_out.map(score),
    })
}
