//! Warnings about a calibration that should not be trusted. `docs/calibration.md` explains the thresholds.

use epigrid_experiment::{Calibration, Prior, internal, internal::Observation};

use super::{
    fit::{self, Fit, Score},
    population::{Marginal, Particle, SearchState, effective_size},
};

/// How far the counts may lie outside the 90 % band in all, as a fraction of their total.
const MAX_OUTSIDE: f64 = 0.15;
/// How far the median may miss the counts beyond their noise, as a fraction. This catches a uselessly wide band.
const MAX_MISS: f64 = 0.5;

pub fn assess_fit(search: &SearchState, calibration: &Calibration, bands: &[[f64; 3]]) -> Fit {
    let series = internal::observed_series(calibration);
    let (population, rows) = (&search.population, &series.rows);
    let (fitted, held_out) = rows.split_at(rows.partition_point(|row| row.day <= series.until));
    let describe_misfit = |rows| describe_misfit(rows, series.aggregate as usize, bands);
    let verdict = match (describe_misfit(fitted), describe_misfit(held_out)) {
        _ if bands.is_empty() => "There are no runs to judge the fit by yet.",
        (Some(_), _) => "The model does not fit the data.",
        (None, Some(_)) => "The model fits the data, but does not predict the held-out counts.",
        (None, None) if held_out.is_empty() => "The model fits the data.",
        (None, None) => "The model fits the data, and predicts the held-out counts.",
    };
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
    Fit {
        table: fit::table(population, calibration, bands),
        fitted: Score::new(fitted, 1, bands),
        held_out: Score::new(held_out, 1, bands),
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

/// Warns if the posterior is concentrated at one end of its prior, and is as dense at the very edge as further in.
fn prior_edge_warning(population: &[Particle], index: usize, prior: &Prior) -> Option<String> {
    /// The posterior's median must be this near to the end. The prior's median is at 0.5.
    const NEAR_THE_END: f64 = 0.22;
    /// The least weight in the first third of the way to the median. A flat density has a sixth there.
    const DENSE: f64 = 0.125;
    let is_piled = |end: usize| {
        let distances = population.iter().map(|particle| (particle.shares[index] - end as f64).abs());
        let from_end = Marginal::new(population, distances);
        let median = from_end.quantile(0.5);
        median.is_some_and(|median| median < NEAR_THE_END && from_end.weight_below(median / 3.0) >= DENSE)
    };
    let end = (0..2).find(|&end| internal::prior_has_edge(prior)[end] && is_piled(end))?;
    let advice = if internal::prior_can_widen(prior)[end] {
        "The data may want it further out; widen the prior"
    } else {
        "It can go no further, so consider fixing it there"
    };
    let (side, value) = [("lower", prior.from), ("upper", prior.to)][end];
    Some(format!("The posterior of `{}` piles up at the {side} edge of its prior, {value}. {advice}.", prior.name))
}
