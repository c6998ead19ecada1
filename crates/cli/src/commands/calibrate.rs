//! `epigrid calibrate`, and what other commands say of its folders.

use std::time::Instant;

use clap::Args;
use epigrid_core::Value;
use epigrid_experiment::{Calibration, Counts};
use epigrid_runner::{Calibrated, Fit, Forecast, Score, Table};
use serde_json::{Value as Json, json};

use crate::{
    Context,
    error::{Error, Result},
    job::{Job, JobArgs},
    print::{self, brief, counted, grouped, joined, row_to_json, say},
    progress::Meter,
    summary::print_whereabouts,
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

    let (runner, meter) = Meter::attach(runner.stop_on(context.signals.defer()));
    let calibrated = runner.calibrate(&experiment, &out).map_err(Error::resumable)?;
    drop(meter);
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
        print::json(&joined(status_to_json(&calibrated), call)).map_err(Error::from)
    } else {
        print_result(&calibrated, &fit)
    };
    warn(&fit.warnings);
    if !context.json {
        match runs_new {
            0 => say("Nothing was left to run."),
            new => say(format_args!("Made {} in {seconds:.2} s.", counted(new, "run"))),
        }
        print_whereabouts(&out);
    }
    printed
}

fn warn(warnings: &[String]) {
    for warning in warnings {
        print::warn(brief(&warning.as_str().into()));
    }
}

/// A whole number where it is one, as counts mostly are.
fn total(counts: &Counts) -> Value {
    let total = counts.total();
    if total.fract() == 0.0 { Value::Int(total as i64) } else { total.into() }
}

fn counts_to_json(counts: &Counts) -> Json {
    json!({
        "observations": counts.observations(),
        "total": print::to_json(&total(counts)),
        "first_date": counts.first_date(),
        "last_date": counts.last_date(),
    })
}

fn score_to_json(score: Option<Score>) -> Json {
    score.map(|score| json!({ "observations": score.observations, "inside": score.inside, "miss": score.miss })).into()
}

pub fn status_to_json(calibrated: &Calibrated) -> Json {
    let (status, marginals) = (calibrated.status(), calibrated.marginals());
    let own = json!({
        "out": calibrated.path().display().to_string(),
        "model": calibrated.experiment().schema().name,
        "calibration": true,
        "complete": status.complete,
        "runs": status.runs,
        "max_runs": status.max_runs,
        "generations": status.generations,
        "particles": status.particles,
        "effective_sample_size": status.effective_sample_size,
        "tolerance": status.tolerance,
        "posterior": marginals.rows.iter().map(|row| row_to_json(&marginals.columns, row)).collect::<Json>(),
        "damaged": status.damaged.iter().map(|path| path.display().to_string()).collect::<Vec<_>>(),
        "being_written": status.being_written,
    });
    joined(counts_to_json(&calibrated.calibration().counts), own)
}

fn describe_data(calibration: &Calibration) -> String {
    let counts = &calibration.counts;
    let dates = counts.first_date().zip(counts.last_date()).map(|(first, last)| format!(", {first} to {last}"));
    let (rows, held_out) =
        (counts.observations() as u64, counts.rows.iter().filter(|row| row.day > calibration.until).count());
    let missing = counts.last_day() as u64 + 1 - rows;
    let extra = [(missing, "missing"), (held_out as u64, "held out")].into_iter().filter(|(days, _)| *days > 0);
    format!(
        "{} with a total of {}{}{}",
        counted(rows, "count"),
        total(counts),
        dates.unwrap_or_default(),
        extra.map(|(days, what)| format!("; {} {what}", counted(days, "day"))).collect::<String>()
    )
}

fn print_forecast(forecast: &Forecast, calibration: &Calibration, context: &Context) -> Result {
    warn(&calibration.counts.notes);
    if context.json {
        let own = json!({
            "dry_run": true,
            "out": forecast.folder.display().to_string(),
            "runs_missing": forecast.runs_missing,
            "particles": calibration.particles,
            "memory_per_run": forecast.memory.0,
            "runs_at_once": forecast.runs_at_once,
        });
        return Ok(print::json(&joined(counts_to_json(&calibration.counts), own))?);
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
    Ok(print::facts(rows)?)
}

/// Three digits are all that a sample of hundreds can vouch for.
fn rounded(value: &Value) -> String {
    let number = value.number().unwrap_or(f64::NAN);
    brief(
        &if number.abs() >= 100.0 { number.round() } else { format!("{number:.2e}").parse().unwrap_or(number) }.into(),
    )
}

fn marginal_cells(marginals: &Table) -> Vec<Vec<String>> {
    let cells = |row: &Vec<Value>| {
        let get = |name| marginals.get(row, name);
        let interval = format!("{} to {}", rounded(get("q05")), rounded(get("q95")));
        vec![
            brief(get("parameter")),
            rounded(get("q50")),
            interval,
            format!("{} to {}", brief(get("prior_from")), brief(get("prior_to"))),
        ]
    };
    let headings = ["parameter", "median", "90 % interval", "prior"].map(String::from).to_vec();
    [headings].into_iter().chain(marginals.rows.iter().map(cells)).collect()
}

/// What `status` and `calibrate` both say of the search.
pub fn search_facts(calibrated: &Calibrated) -> Vec<(&'static str, String)> {
    let (status, generations) = (calibrated.status(), calibrated.generations());
    let mut tolerances: Vec<_> =
        generations.rows.iter().map(|row| rounded(generations.get(row, "tolerance"))).collect();
    if tolerances.len() > 5 {
        tolerances.splice(1..tolerances.len() - 3, ["...".into()]);
    }
    let generations = counted(status.generations as u64, "generation");
    vec![
        ("data", describe_data(calibrated.calibration())),
        ("runs", format!("{} of {}, in {generations}", grouped(status.runs), grouped(status.max_runs))),
        ("tolerance", tolerances.join(", ")),
        (
            "particles",
            format!(
                "{}, with an effective sample size of {:.0}",
                grouped(status.particles as u64),
                status.effective_sample_size
            ),
        ),
    ]
}

fn print_result(calibrated: &Calibrated, fit: &Fit) -> Result {
    print::table(&marginal_cells(&calibrated.marginals()), 1)?;
    print::line("")?;
    let describe = |(name, score): (&'static str, Option<Score>)| {
        let Score { observations, inside, miss, .. } = score?;
        Some((
            name,
            format!(
                "the median misses by {:.0} %; {inside} of {observations} counts are in the 90 % band",
                100.0 * miss
            ),
        ))
    };
    let scores = [("fitted", fit.fitted), ("held out", fit.held_out)].into_iter().filter_map(describe);
    Ok(print::facts(search_facts(calibrated).into_iter().chain(scores))?)
}
