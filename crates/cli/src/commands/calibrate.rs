//! `epigrid calibrate`: fits parameters to case counts, and prints the posterior.

use std::time::Instant;

use clap::Args;
use epigrid_core::Value;
use epigrid_experiment::Calibration;
use epigrid_runner::{Calibrated, Fit, Forecast, Score, Table};
use serde_json::{Value as Json, json};

use crate::{
    calibration_summary::{counts_to_json, describe_data, format_estimate, search_fields, status_to_json},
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
    mut_arg("dry_run", |arg| arg.help("Check everything and say how the data were read, but write nothing"))
)]
pub struct CalibrateArgs {
    #[command(flatten)]
    job: JobArgs,
}

pub fn calibrate(args: CalibrateArgs, context: &Context) -> Result {
    let started = Instant::now();
    let Job { experiment, out, runner, backend, threads } = args.job.load(&context.loader)?;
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
            "warnings": fit.warnings,
        });
        print::json(&merge_objects(status_to_json(&calibrated), call)).map_err(Error::from)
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
    score.map(|score| json!({ "observations": score.observations, "inside": score.inside, "miss": score.miss })).into()
}

fn print_forecast(forecast: &Forecast, calibration: &Calibration, context: &Context) -> Result {
    print_warnings(&calibration.counts.notes);
    if context.json {
        let own = json!({
            "dry_run": true,
            "out": forecast.folder.display().to_string(),
            "runs_missing": forecast.runs_missing,
            "particles": calibration.particles,
            "memory_per_run": forecast.memory.0,
            "runs_at_once": forecast.runs_at_once,
        });
        return Ok(print::json(&merge_objects(counts_to_json(&calibration.counts), own))?);
    }
    let rows = [
        ("data", describe_data(calibration)),
        ("match", calibration.matched.name.clone()),
        ("fits", calibration.priors.iter().map(|prior| prior.name.as_str()).collect::<Vec<_>>().join(", ")),
        ("particles", grouped(calibration.particles as u64)),
        ("runs", format!("{} to do, {} done", grouped(forecast.runs_missing), grouped(forecast.runs_done))),
        ("memory", format!("up to {} a run, {} at once", forecast.memory, forecast.runs_at_once)),
        ("results", forecast.folder.display().to_string()),
    ];
    Ok(print::fields(rows)?)
}

fn marginal_rows(marginals: &Table) -> Vec<Vec<String>> {
    let cells = |row: &Vec<Value>| {
        let get = |name| marginals.get(row, name);
        let interval = format!("{} to {}", format_estimate(get("q05")), format_estimate(get("q95")));
        let prior = format!("{} to {}", brief(get("prior_from")), brief(get("prior_to")));
        vec![brief(get("parameter")), format_estimate(get("q50")), interval, prior]
    };
    let headings = ["parameter", "median", "90 % interval", "prior"].map(String::from).to_vec();
    [headings].into_iter().chain(marginals.rows.iter().map(cells)).collect()
}

fn print_result(calibrated: &Calibrated, fit: &Fit) -> Result {
    print::table(&marginal_rows(&calibrated.marginals()), 1)?;
    print::line("")?;
    let describe = |(name, score): (&'static str, Option<Score>)| {
        let Score { observations, inside, miss, .. } = score?;
        let miss = format!("the median misses by {:.0} %", 100.0 * miss);
        Some((name, format!("{miss}; {inside} of {observations} counts are in the 90 % band")))
    };
    let scores = [("fitted", fit.fitted), ("held out", fit.held_out)].into_iter().filter_map(describe);
    Ok(print::fields(search_fields(calibrated).into_iter().chain(scores))?)
}
