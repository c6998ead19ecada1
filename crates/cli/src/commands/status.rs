//! `epigrid status`: shows how far a results folder or its shards have got, and lists damaged files.

use std::path::{Path, PathBuf};

use clap::Args;
use epigrid_runner::{Calibrated, Results, Runner, Shard};
use serde_json::json;

use crate::{
    calibration_summary,
    context::Context,
    error::{Error, Result},
    print::{self, grouped},
    sweep_summary::{print_caveats, status_to_json},
};

#[derive(Args)]
pub struct StatusArgs {
    /// A results folder, or one that holds shards
    #[arg(value_name = "DIR")]
    folder: PathBuf,
}

/// Fails, with status 1, if a file is damaged. An unfinished folder is not an error.
pub fn status(args: &StatusArgs, context: &Context) -> Result {
    let runner = Runner::new(context.loader.clone());
    let shards = epigrid_runner::internal::shards_in(&args.folder)?;
    let damaged = if runner.is_calibration(&args.folder)? {
        print_calibration_status(&runner.open_calibration(&args.folder)?, context)?
    } else if !shards.is_empty() && !epigrid_runner::internal::is_started(&args.folder)? {
        print_shard_statuses(&runner, &args.folder, &shards, context)?
    } else {
        let results = runner.open(&args.folder)?;
        if context.json {
            print::json(&status_to_json(&results))?;
        } else {
            print_sweep_status(&results)?;
            if !shards.is_empty() {
                print::line("")?;
                print_shard_statuses(&runner, &args.folder, &shards, context)?;
            }
        }
        results.status().damaged
    };
    match damaged.iter().map(|path| format!("\n  {}", path.display())).collect::<String>() {
        list if list.is_empty() => Ok(()),
        list => Err(Error::Failed(format!(
            "these files are damaged, missing or from another experiment; running the experiment again mends them:{list}"
        ))),
    }
}

fn sweep_state(results: &Results) -> &'static str {
    let status = results.status();
    state_label(status.being_written, &status.damaged, status.complete)
}

fn state_label(being_written: bool, damaged: &[PathBuf], complete: bool) -> &'static str {
    match (being_written, damaged, complete) {
        (true, ..) => "being written",
        (_, [_, ..], _) => "damaged",
        (.., true) => "complete",
        _ => "unfinished",
    }
}

fn files_row(damaged: &[PathBuf]) -> (&'static str, String) {
    ("files", if damaged.is_empty() { "all whole".into() } else { format!("{} damaged", damaged.len()) })
}

/// Returns the damaged files.
fn print_calibration_status(calibrated: &Calibrated, context: &Context) -> Result<Vec<PathBuf>> {
    let status = calibrated.status();
    if context.json {
        print::json(&calibration_summary::status_to_json(calibrated))?;
    } else {
        let state = ("state", state_label(status.being_written, &status.damaged, status.complete).into());
        let model = ("model", format!("{}, a calibration", calibrated.experiment().schema().name));
        print::fields(
            [state, model]
                .into_iter()
                .chain(calibration_summary::search_fields(calibrated))
                .chain([files_row(&status.damaged)]),
        )?;
    }
    Ok(status.damaged)
}

fn print_sweep_status(results: &Results) -> Result {
    let (status, experiment) = (results.status(), results.experiment());
    let shard = status.shard.map(|shard| format!(", shard {shard}")).unwrap_or_default();
    let at_least = if experiment.replicas().precision.is_some() && status.runs_missing > 0 { "at least " } else { "" };
    let (points, unfinished) = (grouped(experiment.points() as u64), grouped(status.points_unfinished));
    let rows = [
        ("state", sweep_state(results).into()),
        ("model", format!("{}{shard}", experiment.schema().name)),
        ("points", format!("{points}, of which {unfinished} unfinished")),
        ("runs", format!("{} done, {at_least}{} missing", grouped(status.runs), grouped(status.runs_missing))),
        files_row(&status.damaged),
    ];
    print::fields(rows)?;
    print_caveats(&status, experiment.max_steps())
}

/// Prints a line for each shard, and returns the damaged files.
fn print_shard_statuses(runner: &Runner, folder: &Path, found: &[Shard], context: &Context) -> Result<Vec<PathBuf>> {
    let mut counts: Vec<_> = found.iter().map(|shard| shard.count()).collect();
    counts.sort_unstable();
    counts.dedup();
    let mut rows = vec![["shard", "state", "runs done", "missing"].map(String::from).to_vec()];
    let (mut objects, mut damaged, mut runs) = (Vec::new(), Vec::new(), 0);
    for shard in counts.into_iter().flat_map(Shard::all) {
        let path = folder.join(shard.folder_name());
        if epigrid_runner::internal::is_started(&path)? {
            let results = runner.open(&path)?;
            let status = results.status();
            let state = sweep_state(&results).into();
            rows.push(vec![shard.folder_name(), state, grouped(status.runs), grouped(status.runs_missing)]);
            objects.push(status_to_json(&results));
            damaged.extend(status.damaged);
            runs += status.runs;
        } else {
            rows.push(vec![shard.folder_name(), "not started".into(), "0".into(), "all".into()]);
            objects.push(json!({ "shard": shard.to_string(), "complete": false, "runs": 0 }));
        }
    }
    if context.json {
        print::json(&json!({ "complete": false, "runs": runs, "shards": objects }))?;
    } else {
        print::table(&rows, 2)?;
    }
    Ok(damaged)
}
