//! `epigrid calibrate`: fits parameters to case counts, and prints the posterior.

use std::time::Instant;

use clap::Args;
use epigrid_core::Value;
use epigrid_experiment::{
    Calibration, Prior,
    internal::{self, series_of},
};
use epigrid_runner::{Calibrated, Fit, Forecast, Score, Table};
use serde_json::{Value as Json, json};

use crate::{
    calibration_summary::{data_fields, data_to_json, format_estimate, sample_rows, search_fields, status_to_json},
    context::Context,
    error::{Error, Result},
    options::{Job, JobArgs},
    print::{self, brief, counted, grouped, merge_objects, say},
    progress::ProgressDisplay,
    sweep_summary::print_results_location,
};

#[derive(Args)]
#[command(
    mut_arg("file", |arg| arg.help("The experiment file, with a [calibrate] table")),
    mut_arg("set", |arg| arg.help("Override a parameter or a top-level key; a range makes it a prior. May be repeated")),
    mut_arg("dry_run", |arg| arg.help("Check everything and say how the data were read, but write nothing"))
)]
pub struct CalibrateArgs {
    #[command(flatten)]
    job: JobArgs,
}

pub fn calibrate(args: CalibrateArgs, context: &Context) -> Result {
    let started = Instant::now();
    let Job { experiment, out, runner, backend, threads } = args.job.load(&context.loader)?;
    internal::warnings(&experiment).into_iter().for_each(print::warn);
    if args.job.dry_run {
        let forecast = runner.forecast_calibration(&experiment, &out)?;
        return experiment.calibration().map_or(Ok(()), |calibration| print_forecast(&forecast, calibration, context));
    }

    let (runner, progress) = ProgressDisplay::attach(runner.stop_on(context.signals.defer()));
    let calibrated = runner.calibrate(&experiment, &out).map_err(Error::resumable)?;
    drop(progress);
    let (fit, runs_new, seconds) = (calibrated.fit()?, calibrated.status().runs_new, started.elapsed().as_secs_f64());
    let printed = if context.json {
        let call = json!({
            "runs_new": runs_new,
            "seconds": seconds,
            "backend": backend.name(),
            "threads": threads,
            "fitted": score_to_json(fit.fitted),
            "held_out": score_to_json(fit.held_out),
            "verdict": fit.verdict,
            "warnings": fit.warnings,
        });
        let mut all = merge_objects(status_to_json(&calibrated), call);
        for (index, &[fitted, held_out]) in fit.by_series.iter().enumerate() {
            (all["series"][index]["fitted"], all["series"][index]["held_out"]) =
                (score_to_json(fitted), score_to_json(held_out));
        }
        print::json(&all).map_err(Error::from)
    } else {
        print_result(&calibrated, &fit)
    };
    print_warnings(&fit.warnings);
    if !context.json {
        match runs_new {
            0 => say("Nothing was left to run."),
            new => say(format_args!("Made {} in {seconds:.2} s.", counted(new, "run"))),
        }
        print_results_location(&out);
    }
    printed
}

fn print_warnings(warnings: &[String]) {
    for warning in warnings {
        print::warn(brief(&warning.as_str().into()));
    }
}

fn score_to_json(score: Option<Score>) -> Json {
    let to_json = |Score { observations, inside, miss, wis, .. }| {
        let own = json!({ "observations": observations, "inside": inside, "miss": miss });
        merge_objects(
            own,
            wis.map_or(json!({}), |wis| json!({ "coverage": inside as f64 / observations as f64, "wis": wis })),
        )
    };
    score.map(to_json).into()
}

fn print_forecast(forecast: &Forecast, calibration: &Calibration, context: &Context) -> Result {
    let warnings: Vec<_> = calibration.series().iter().flat_map(|counts| counts.notes.clone()).collect();
    let has_limit = calibration.max_runs < u64::MAX || forecast.runs_missing == 0;
    print_warnings(&warnings);
    if context.json {
        let own = json!({
            "dry_run": true,
            "out": forecast.folder.display().to_string(),
            "runs_missing": has_limit.then_some(forecast.runs_missing),
            "warnings": warnings,
            "particles": calibration.particles,
            "memory_per_run": forecast.memory.0,
            "runs_at_once": forecast.runs_at_once,
        });
        return Ok(print::json(&merge_objects(data_to_json(calibration), own))?);
    }
    let matched = calibration.series().iter().map(|counts| series_of(counts).matched.name.as_str());
    let fitted = calibration.priors.iter().filter(|prior| !prior.is_weekday()).map(|prior| prior.name.as_str());
    let weekdays = calibration.priors.iter().any(Prior::is_weekday).then_some("the weekdays' factors");
    let to_do =
        if has_limit { format!("{} to do", grouped(forecast.runs_missing)) } else { "as many as it takes".into() };
    let rows = [
        ("match", matched.collect::<Vec<_>>().join(", ")),
        ("fits", fitted.chain(weekdays).collect::<Vec<_>>().join(", ")),
        ("particles", grouped(calibration.particles as u64)),
        ("runs", format!("{to_do}, {} done", grouped(forecast.runs_done))),
        ("memory", format!("up to {} a run, {} at once", forecast.memory, forecast.runs_at_once)),
        ("results", forecast.folder.display().to_string()),
    ];
    print::fields(data_fields(calibration).chain(rows))?;
    print::line("")?;
    Ok(print::table(&sample_rows(calibration), 2)?)
}

fn marginal_rows(marginals: &Table, priors: &[Prior]) -> Vec<Vec<String>> {
    let cells = |row: &Vec<Value>| {
        let get = |name| marginals.get(row, name);
        let interval = format!("{} to {}", format_estimate(get("q05")), format_estimate(get("q95")));
        let prior = format!("{} to {}", format_end(get("prior_from")), format_end(get("prior_to")));
        vec![brief(get("parameter")), format_estimate(get("q50")), interval, prior]
    };
    let headings = ["parameter", "median", "90 % interval", "prior"].map(String::from).to_vec();
    let rows = marginals.rows.iter().zip(priors).filter_map(|(row, prior)| (!prior.is_weekday()).then_some(row));
    [headings].into_iter().chain(rows.map(cells)).collect()
}

/// An end that the user wrote is shown as it is, and a distribution's quantile as an estimate.
fn format_end(end: &Value) -> String {
    if end.to_string().len() > 12 { format_estimate(end) } else { brief(end) }
}

fn print_result(calibrated: &Calibrated, fit: &Fit) -> Result {
    let (calibration, mut fields) = (calibrated.calibration(), search_fields(calibrated));
    print::table(&marginal_rows(&calibrated.marginals(), &calibration.priors), 1)?;
    print::line("")?;
    for (part, label) in ["fitted", "held out"].into_iter().enumerate() {
        for (counts, scores) in calibration.series().iter().zip(&fit.by_series) {
            let Some(Score { observations, inside, miss, .. }) = scores[part] else { continue };
            let name = if calibration.has_likelihood() {
                format!("{}: ", brief(&counts.name.as_str().into()))
            } else {
                String::new()
            };
            fields.push((
                label,
                format!(
                    "{name}the median misses by {:.0} %; {inside} of {observations} counts are in the 90 % band",
                    100.0 * miss
                ),
            ));
        }
    }
    fields.extend(calibration.has_likelihood().then(|| ("verdict", fit.verdict.clone())));
    Ok(print::fields(fields)?)
}
