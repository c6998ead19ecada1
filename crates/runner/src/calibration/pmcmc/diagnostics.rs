//! Scores, and warnings about a fit that should not be trusted. `docs/calibration.md` explains the thresholds.

use epigrid_experiment::{
    Calibration,
    internal::{Observation, series_of},
};

use super::{
    Sampler,
    projection::{Band, Summary},
    sampler::{MAX_FILTER_PARTICLES, Phase},
    statistics::mean,
    tables::{fit_table, histories_table, states_table},
};
use crate::{
    calibration::goodness_of_fit::{Fit, Score, prior_edge_warning, verdict},
    plan::grouped,
};

/// A 90 % band that holds less than this share of the counts is wrong.
const MIN_COVERAGE: f64 = 0.6;
/// How far the counts may lie outside the band beyond their Poisson noise, as a share of their total.
const MAX_OUTSIDE: f64 = 0.25;
/// How far the median may miss the counts beyond their Poisson noise, if its errors run in streaks.
const MAX_STREAKY_MISS: f64 = 0.3;
/// Errors run in streaks if successive ones are correlated by more than this.
const MAX_CORRELATION: f64 = 0.6;

/// The weighted interval score of Bracher, Ray, Gneiting and Reich (2021), for the median and two intervals.
fn weighted_interval_score(count: f64, [q05, q25, median, q75, q95]: Band) -> f64 {
    let interval =
        |alpha: f64, low: f64, high: f64| alpha / 2.0 * (high - low) + (low - count).max(0.0) + (count - high).max(0.0);
    ((count - median).abs() / 2.0 + interval(0.5, q25, q75) + interval(0.1, q05, q95)) / 2.5
}

fn score(rows: &[Observation], bands: &[Band]) -> Option<Score> {
    let narrow: Vec<_> = bands.iter().map(|&[low, _, median, _, high]| [low, median, high]).collect();
    let score = Score::new(rows, 1, &narrow)?;
    let each: Vec<_> = rows.iter().map(|row| weighted_interval_score(row.count, bands[row.day as usize])).collect();
    Some(Score { wis: Some(mean(&each)), ..score })
}

/// The correlation of successive errors of the median, on the scale of square roots.
fn correlation_of_errors(rows: &[Observation], bands: &[Band]) -> f64 {
    let errors: Vec<_> = rows.iter().map(|row| row.count.sqrt() - bands[row.day as usize][2].max(0.0).sqrt()).collect();
    errors.array_windows().map(|[one, next]| one * next).sum::<f64>()
        / errors.iter().map(|error| error * error).sum::<f64>()
}

/// Describes how the bands miss these rows, if they miss them badly. Noise that is fitted grows to cover a wrong model,
/// but then the errors of fitted rows are large and run in streaks.
fn describe_misfit(rows: &[Observation], bands: &[Band], are_fitted: bool) -> Option<String> {
    let Score { observations, inside, miss, outside, noise, .. } = score(rows, bands)?;
    if (inside as f64 + 1.0) < MIN_COVERAGE * (observations as f64 + 1.0) {
        return Some(format!("only {inside} of {observations} counts lie in the 90 % band"));
    }
    // In a sparse series, the rows of zeros are in the band even if it misses every case.
    if outside > MAX_OUTSIDE + noise {
        return Some(format!("the counts lie outside the 90 % band by {:.0} % of their total", 100.0 * outside));
    }
    (are_fitted && miss > MAX_STREAKY_MISS + noise && correlation_of_errors(rows, bands) > MAX_CORRELATION).then(|| {
        format!(
            "the median misses the counts by {:.0} % of their total, and stays above or below them for long stretches",
            100.0 * miss
        )
    })
}

/// Why the sample is not the posterior, if it is not.
fn describe_ending(sampler: &Sampler, max_runs: u64) -> Option<String> {
    let size = format!(
        "an effective sample size of {:.0}, of the {:.0} that it needs",
        sampler.effective_size(),
        sampler.wanted_size()
    );
    let cause = match sampler.next_jobs(max_runs).0.is_empty() {
        true => format!("`max_runs` cut the fit short at {} runs", grouped(sampler.runs())),
        false => "The fit is unfinished".into(),
    };
    let remedy = "Raise `max_runs` or leave it out, and the same command carries on";
    Some(match sampler.phase {
        Phase::Converged | Phase::Impossible => return None,
        Phase::Collapsed => format!(
            "The particle filter collapsed: even {} runs would not follow the counts, so this is not the posterior. Allow more noise, as `noise = \"negbin\"` with a fitted `dispersion` does; check `scale`, `delay` and `offset`; or start with more cases.",
            grouped(MAX_FILTER_PARTICLES.into())
        ),
        Phase::Stalled => format!(
            "The fit did not converge: its chains reached {size}. The posterior may have separate peaks; narrow the priors, or fit fewer parameters."
        ),
        Phase::Evidence => {
            format!("{cause}. The posterior has converged, but there is no `log_evidence` yet. {remedy}.")
        }
        Phase::Sampling => format!("{cause}, before it converged: it has {size}. {remedy}."),
        Phase::Prior | Phase::Tempering => format!(
            "{cause}, before it converged: it is still on its way from the prior, so its bands are too wide. {remedy}."
        ),
    })
}

pub fn assess_fit(sampler: &Sampler, calibration: &Calibration) -> Fit {
    let (none, mut by_series, mut fits, mut predicts) = (Summary::default(), Vec::new(), true, None);
    let (summary, mut warnings) =
        (sampler.summary.as_ref().unwrap_or(&none), Vec::from_iter(describe_ending(sampler, calibration.max_runs)));
    let is_judged = sampler.has_converged() || matches!(sampler.phase, Phase::Stalled | Phase::Collapsed);
    for (index, counts) in calibration.series().iter().enumerate() {
        let ((fitted, held_out), name) = (series_of(counts).split(), &counts.name);
        let bands = summary.reported.get(index).map_or(&[][..], Vec::as_slice);
        by_series.push([score(fitted, bands), score(held_out, bands)]);
        let [misfit, misprediction] = [(fitted, true), (held_out, false)]
            .map(|(rows, are_fitted)| describe_misfit(rows, bands, are_fitted).filter(|_| is_judged));
        fits &= misfit.is_none();
        predicts =
            if held_out.is_empty() { predicts } else { Some(predicts != Some(false) && misprediction.is_none()) };
        warnings.extend(match (misfit, misprediction) {
            (Some(how), _) => Some(format!(
                "The model cannot fit `{name}`: {how}. Check its `match`, `scale`, `delay` and `cumulative`; widen the priors; or let transmission change with time, as a `random_walk` under `[forcing]` does."
            )),
            (_, how) => how.map(|how| format!("The fit does not predict the held-out counts of `{name}`: {how}.")),
        });
    }
    if sampler.has_converged() {
        let population = sampler.population();
        warnings.extend(
            calibration
                .priors
                .iter()
                .enumerate()
                .filter_map(|(index, prior)| prior_edge_warning(&population, index, prior)),
        );
    }
    if let Some((share, reason)) = sampler.refused.as_ref().filter(|(share, _)| *share > 0.05) {
        warnings.push(format!(
            "{:.0} % of the draws from the priors could not be fitted. The first: {reason}.",
            100.0 * share
        ));
    }
    warnings.extend(calibration.series().iter().flat_map(|counts| counts.notes.clone()));
    let verdict = match sampler.phase {
        _ if sampler.has_converged() || summary.reported.is_empty() || !fits => {
            verdict(!summary.reported.is_empty(), fits, predicts)
        }
        Phase::Collapsed => "The model cannot follow the data closely enough to be fitted. Do not use these results.",
        _ => "The fit has not converged. Do not use these results yet.",
    };
    let ([fitted, held_out], states) = (by_series[0], Some(states_table(summary, calibration)));
    Fit {
        table: fit_table(summary, calibration),
        states,
        histories: Some(histories_table(summary, sampler.has_converged())),
        by_series,
        fitted,
        held_out,
        verdict: verdict.into(),
        warnings,
    }
}
