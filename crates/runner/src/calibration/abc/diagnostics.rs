//! Warnings about a calibration that should not be trusted. `docs/abc.md` explains the thresholds.

use epigrid_experiment::{Calibration, internal, internal::Observation};

use super::{SearchState, projection};
use crate::calibration::{
    goodness_of_fit::{Fit, Score, prior_edge_warning, verdict},
    particles::effective_size,
};

/// How far the counts may lie outside the 90 % band in all, as a fraction of their total.
const MAX_OUTSIDE: f64 = 0.15;
/// How far the median may miss the counts beyond their noise, as a fraction. This catches a uselessly wide band.
const MAX_MISS: f64 = 0.5;

pub fn assess_fit(search: &SearchState, calibration: &Calibration, bands: &[[f64; 3]]) -> Fit {
    let series = internal::observed_series(calibration);
    let (population, (fitted, held_out)) = (&search.population, series.split());
    let describe_misfit = |rows| describe_misfit(rows, series.aggregate as usize, bands);
    let predicts = (!held_out.is_empty()).then(|| describe_misfit(held_out).is_none());
    let verdict = verdict(!bands.is_empty(), describe_misfit(fitted).is_none(), predicts);
    let mut warnings = Vec::new();
    if let Some(how) = describe_misfit(fitted) {
        warnings.push(format!(
            "The model cannot fit the data within these priors and runs: {how}. Check `match`, `scale`, `offset` and `cumulative`; widen the priors; or raise `max_runs`."
        ));
    } else if let Some(how) = describe_misfit(held_out) {
        warnings.push(format!("The fit does not predict the held-out counts: {how}."));
    }
    if search.generations.len() > 1 {
        warnings.extend(
            calibration
                .priors
                .iter()
                .enumerate()
                .filter_map(|(index, prior)| prior_edge_warning(population, index, prior)),
        );
    } else if search.tolerance() != Some(0.0) {
        warnings.push("The search has not got past its first generation, so the posterior is still the prior.".into());
    }
    let size = effective_size(population);
    if size < (population.len() as f64 / 4.0).min(50.0) {
        warnings.push(format!(
            "The effective sample size is only {size:.0}, so the intervals are rough; raise `particles`."
        ));
    }
    warnings.extend_from_slice(&calibration.counts.notes);
    let scores @ [fitted, held_out] = [fitted, held_out].map(|rows| Score::new(rows, 1, bands));
    Fit {
        table: projection::table(population, calibration, bands),
        states: None,
        histories: None,
        by_series: vec![scores],
        fitted,
        held_out,
        verdict: verdict.into(),
        warnings,
    }
}

/// Describes how the runs miss these rows, if they miss them badly.
fn describe_misfit(rows: &[Observation], aggregate: usize, bands: &[[f64; 3]]) -> Option<String> {
    // The band does not include reporting noise, so a long series is judged by weekly sums.
    let (smoothed, aggregated) =
        (Score::new(rows, (rows.len() / 8).clamp(1, 7), bands)?, Score::new(rows, aggregate, bands)?);
    let daily = Score::new(rows, 1, bands)?;
    (smoothed.outside > MAX_OUTSIDE + smoothed.noise / 2.0 || aggregated.miss > MAX_MISS + aggregated.noise).then(
        || {
            format!(
                "the median run misses them by {:.0} % of their total, and {} of {} lie in the 90 % band",
                100.0 * daily.miss,
                daily.inside,
                daily.observations
            )
        },
    )
}
