//! `epigrid run`.

use std::time::Instant;

use clap::Args;
use epigrid_experiment::Experiment;
use epigrid_runner::{Failure, Forecast, Outcome, Shard, internal::list_of_failures};
use serde_json::json;

use crate::{
    Context,
    error::{Error, Result, silence_panics},
    job::{Job, JobArgs},
    print::{self, big_to_json, counted, grouped, joined, say, scaled},
    progress::Meter,
    summary::{print_summary, print_whereabouts, status_to_json, warn_of_damage},
};

#[derive(Args)]
pub struct RunArgs {
    /// Run only share I of N, from 0, into DIR/shard-I-of-N. It builds only on the runs in that folder
    #[arg(long, value_name = "I/N", display_order = 2)]
    shard: Option<Shard>,

    #[command(flatten)]
    job: JobArgs,
}

pub fn run(args: RunArgs, context: &Context) -> Result {
    let started = Instant::now();
    let Job { experiment, out, runner, backend, threads } = args.job.load(&context.loader)?;
    let (runner, machine) = (runner.shard(args.shard), format!("{} with {backend}", counted(threads as u64, "thread")));
    let with_machine = |object| joined(object, json!({ "backend": backend.name(), "threads": threads }));
    experiment.warning_of_repeats().into_iter().for_each(print::warn);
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
    let (runner, meter) = Meter::attach(runner.stop_on(context.signals.defer()));
    let mut outcome = runner.run(&experiment, &out).map_err(Error::resumable)?;
    drop(meter);
    let (seconds, status) = (started.elapsed().as_secs_f64(), outcome.results.status());
    warn_of_damage(&outcome);

    let printed = if context.json {
        let call = json!({
            "runs_new": outcome.runs_new,
            "cell_steps_new": big_to_json(outcome.cell_steps_new),
            "seconds": seconds,
        });
        print::json(&with_machine(joined(status_to_json(&outcome.results), call))).map_err(Error::from)
    } else {
        print_summary(&mut outcome.results).map(|()| say_what_was_made(&outcome, seconds, &machine))
    };
    if status.runs_missing > 0 { Err(failed(&outcome.failures, status.runs_missing)) } else { printed }
}

fn say_what_was_made(outcome: &Outcome, seconds: f64, machine: &str) {
    let kept = match outcome.results.status().runs - outcome.runs_new {
        0 => String::new(),
        kept => format!(", besides {} that were there,", grouped(kept)),
    };
    let speed = scaled(outcome.cell_steps_new as f64 / seconds);
    match outcome.runs_new {
        0 => say("Nothing was left to run."),
        new => say(format_args!(
            "Made {}{kept} in {seconds:.2} s on {machine}: {speed} cell-steps a second.",
            counted(new, "run")
        )),
    }
    print_whereabouts(outcome.results.path());
}

fn failed(failures: &[Failure], missing: u64) -> Error {
    let lines = list_of_failures(failures);
    Error::Failed(format!(
        "{} failed; all others are stored, and `epigrid replay` repeats a failure{lines}",
        counted(missing, "run")
    ))
}

fn forecast_to_json(forecast: &Forecast, experiment: &Experiment) -> serde_json::Value {
    json!({
        "dry_run": true,
        "out": forecast.folder.display().to_string(),
        "model": experiment.schema().name,
        "points": experiment.points(),
        "runs": forecast.runs_done + forecast.runs_missing,
        "runs_missing": forecast.runs_missing,
        "runs_new": 0,
        "memory_per_run": forecast.memory.0,
        "runs_at_once": forecast.runs_at_once,
    })
}

fn print_forecast(forecast: &Forecast, experiment: &Experiment, machine: &str) -> Result {
    let replicas = experiment.replicas();
    let swept: Vec<_> = experiment.swept(0).map(|(name, _)| name).collect();
    let over = if swept.is_empty() { String::new() } else { format!(", over {}", swept.join(", ")) };
    let (replicas, at_least) = match &replicas.precision {
        Some(precision) => (
            format!(
                "{} to {}, until {} is known within ± {}",
                replicas.min, replicas.max, precision.of, precision.within
            ),
            "at least ",
        ),
        None => (grouped(replicas.max.into()), ""),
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
    Ok(print::facts(rows)?)
}
