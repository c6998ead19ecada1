//! `epigrid run`: runs an experiment into a results folder, and prints a summary.

use std::time::Instant;

use clap::Args;
use epigrid_core::internal::LandscapeSummary;
use epigrid_experiment::{Experiment, internal};
use epigrid_runner::{
    Failure, Forecast, Outcome, Shard,
    internal::{list_of_failures, sensitivity_warning},
};
use serde_json::json;

use crate::{
    context::Context,
    error::{Error, Result, silence_panics},
    options::{Job, JobArgs},
    print::{self, counted, grouped, merge_objects, say, u128_to_json, with_si_prefix},
    progress::ProgressDisplay,
    sweep_summary::{print_results_location, print_summary, status_to_json, warn_of_damage},
};

#[derive(Args)]
pub struct RunArgs {
    /// Run only shard I of N, counted from 0, into DIR/shard-I-of-N. Only the runs in that folder are reused
    #[arg(long, value_name = "I/N", display_order = 2)]
    shard: Option<Shard>,

    #[command(flatten)]
    job: JobArgs,
}

pub fn run(args: RunArgs, context: &Context) -> Result {
    let started = Instant::now();
    let Job { experiment, out, runner, backend, threads } = args.job.load(&context.loader)?;
    let (runner, machine) = (runner.shard(args.shard), format!("{} with {backend}", counted(threads as u64, "thread")));
    let with_machine = |object| merge_objects(object, json!({ "backend": backend.name(), "threads": threads }));
    internal::warnings(&experiment).into_iter().for_each(print::warn);
    if args.job.dry_run {
        let forecast = runner.forecast(&experiment, &out)?;
        return if context.json {
            Ok(print::json(&with_machine(forecast_to_json(&forecast, &experiment)))?)
        } else {
            print_forecast(&forecast, &experiment, &machine)
        };
    }

    // A run that panics is reported by point and replica at the end.
    silence_panics(|thread| thread.starts_with("epigrid-"));
    let (runner, progress) = ProgressDisplay::attach(runner.stop_on(context.signals.defer()));
    let mut outcome = runner.run(&experiment, &out).map_err(Error::resumable)?;
    drop(progress);
    let (seconds, status) = (started.elapsed().as_secs_f64(), outcome.results.status());
    warn_of_damage(&outcome);
    if status.shard.is_none() {
        sensitivity_warning(&outcome.results)?.into_iter().for_each(print::warn);
    }

    let printed = if context.json {
        let call = json!({
            "runs_new": outcome.runs_new,
            "cell_steps_new": u128_to_json(outcome.cell_steps_new),
            "seconds": seconds,
        });
        print::json(&with_machine(merge_objects(status_to_json(&outcome.results), call))).map_err(Error::from)
    } else {
        print_summary(&mut outcome.results).map(|()| print_throughput(&outcome, seconds, &machine))
    };
    if status.runs_missing > 0 { Err(failed_runs_error(&outcome.failures, status.runs_missing)) } else { printed }
}

fn print_throughput(outcome: &Outcome, seconds: f64, machine: &str) {
    let kept = match outcome.results.status().runs - outcome.runs_new {
        0 => String::new(),
        kept => format!(", besides {} that were there,", grouped(kept)),
    };
    let speed = with_si_prefix(outcome.cell_steps_new as f64 / seconds);
    let new = counted(outcome.runs_new, "run");
    match outcome.runs_new {
        0 => say("Nothing was left to run."),
        _ => say(format_args!("Made {new}{kept} in {seconds:.2} s on {machine}: {speed} cell-steps a second.")),
    }
    print_results_location(outcome.results.path());
}

fn failed_runs_error(failures: &[Failure], missing: u64) -> Error {
    let (runs, lines) = (counted(missing, "run"), list_of_failures(failures));
    Error::Failed(format!("{runs} failed; all others are stored, and `epigrid replay` repeats a failure{lines}"))
}

fn forecast_to_json(forecast: &Forecast, experiment: &Experiment) -> serde_json::Value {
    let hosts = first_population(experiment).map_or(json!({}), |LandscapeSummary { size, hosts, occupied_cells, cell_km }| {
        json!({ "width": size.width, "height": size.height, "hosts": hosts, "occupied_cells": occupied_cells, "cell_km": cell_km })
    });
    let own = json!({
        "dry_run": true,
        "out": forecast.folder.display().to_string(),
        "model": experiment.schema().name,
        "points": experiment.points(),
        "runs": forecast.runs_done + forecast.runs_missing,
        "runs_missing": forecast.runs_missing,
        "runs_new": 0,
        "memory_per_run": forecast.memory.0,
        "runs_at_once": forecast.runs_at_once,
    });
    merge_objects(own, hosts)
}

/// The population of the first point, if the model is a `landscape`.
fn first_population(experiment: &Experiment) -> Option<LandscapeSummary> {
    LandscapeSummary::of(experiment.point(0).ok()?.scenario().params())
}

fn describe_population(experiment: &Experiment) -> Vec<(&'static str, String)> {
    let Some(LandscapeSummary { size, hosts, occupied_cells, cell_km }) = first_population(experiment) else {
        return Vec::new();
    };
    let at = if experiment.points() > 1 { ", at point 0" } else { "" };
    let sides = cell_km.map_or("unknown size".into(), |[width, height]| format!("{width:.4} by {height:.4} km"));
    let grid = format!("{} wide and {} high, with cells of {sides}", size.width, size.height);
    vec![("grid", grid), ("hosts", format!("{} in {}{at}", grouped(hosts), counted(occupied_cells, "cell")))]
}

fn print_forecast(forecast: &Forecast, experiment: &Experiment, machine: &str) -> Result {
    let replicas = experiment.replicas();
    let swept: Vec<_> = experiment.swept(0).map(|(name, _)| name).collect();
    let over = if swept.is_empty() { String::new() } else { format!(", over {}", swept.join(", ")) };
    let (min, max) = (replicas.min, replicas.max);
    let (replicas, at_least) = match &replicas.precision {
        Some(goal) => (format!("{min} to {max}, until {} is known within ± {}", goal.of, goal.within), "at least "),
        None => (grouped(max.into()), ""),
    };
    let rows = [
        ("model", experiment.schema().name.clone()),
        ("points", format!("{}{over}", grouped(experiment.points() as u64))),
        ("replicas", replicas),
        ("runs", format!("{at_least}{} to do, {} done", grouped(forecast.runs_missing), grouped(forecast.runs_done))),
        ("memory", format!("up to {} a run, {} at once", forecast.memory, forecast.runs_at_once)),
        ("machine", machine.into()),
        ("results", forecast.folder.display().to_string()),
    ];
    Ok(print::fields([&rows[..1], &describe_population(experiment), &rows[1..]].concat())?)
}
