//! `epigrid status`, `export` and `merge`.

use std::path::{Path, PathBuf};

use clap::Args;
use epigrid_runner::{Format, Results, Runner, Shard};
use serde_json::json;

use crate::{
    Context,
    error::{Error, Result},
    print::{self, counted, grouped, say},
    progress::Meter,
    summary::{print_caveats, print_summary, print_whereabouts, status_to_json, warn_of_damage},
};

#[derive(Args)]
pub struct StatusArgs {
    /// A results folder, or one that holds shards
    #[arg(value_name = "DIR")]
    folder: PathBuf,
}

#[derive(Args)]
pub struct ExportArgs {
    /// The results folder
    #[arg(value_name = "DIR")]
    folder: PathBuf,

    /// The folder to write the tables to
    #[arg(long, value_name = "DIR")]
    out: PathBuf,

    /// Write CSV, not Parquet
    #[arg(long)]
    csv: bool,

    /// Replace tables that are already there
    #[arg(long)]
    force: bool,
}

#[derive(Args)]
pub struct MergeArgs {
    /// The shards' folders, or folders that hold them
    #[arg(value_name = "DIR", required = true)]
    folders: Vec<PathBuf>,

    /// The results folder to make. It may be the one that holds the shards
    #[arg(long, value_name = "DIR")]
    out: PathBuf,

    /// Join what there is, even if shards are missing or unfinished
    #[arg(long)]
    partial: bool,

    /// Discard the results that are in that folder
    #[arg(long)]
    force: bool,
}

/// Fails, with status 1, if a file is damaged. An unfinished folder is no failure.
pub fn status(args: &StatusArgs, context: &Context) -> Result {
    let runner = Runner::new(context.loader.clone());
    let shards = runner.shards_in(&args.folder)?;
    let damaged = if !shards.is_empty() && !runner.is_started(&args.folder)? {
        status_of_shards(&runner, &args.folder, &shards, context)?
    } else {
        let results = runner.open(&args.folder)?;
        if context.json {
            print::json(&status_to_json(&results))?;
        } else {
            print_status(&results)?;
            if !shards.is_empty() {
                print::line("")?;
                status_of_shards(&runner, &args.folder, &shards, context)?;
            }
        }
        results.status().damaged
    };
    match damaged.iter().map(|path| format!("\n  {}", path.display())).collect::<String>() {
        list if list.is_empty() => Ok(()),
        list => Err(Error::Failed(format!(
            "these files are damaged or missing; running the experiment again mends them:{list}"
        ))),
    }
}

fn state(results: &Results) -> &'static str {
    match results.status() {
        status if status.being_written => "being written",
        status if !status.damaged.is_empty() => "damaged",
        status if status.complete => "complete",
        _ => "unfinished",
    }
}

fn print_status(results: &Results) -> Result {
    let (status, experiment) = (results.status(), results.experiment());
    let shard = status.shard.map(|shard| format!(", shard {shard}")).unwrap_or_default();
    let at_least = if experiment.replicas().precision.is_some() && status.runs_missing > 0 { "at least " } else { "" };
    let rows = [
        ("state", state(results).into()),
        ("model", format!("{}{shard}", experiment.schema().name)),
        (
            "points",
            format!(
                "{}, of which {} unfinished",
                grouped(experiment.points() as u64),
                grouped(status.points_unfinished)
            ),
        ),
        ("runs", format!("{} done, {at_least}{} missing", grouped(status.runs), grouped(status.runs_missing))),
        (
            "files",
            if status.damaged.is_empty() { "all whole".into() } else { format!("{} damaged", status.damaged.len()) },
        ),
    ];
    print::table(&rows.map(|(name, value)| vec![name.into(), value]), 2)?;
    print_caveats(&status, experiment.max_steps())
}

/// Prints a line for each shard, and returns the damaged files.
fn status_of_shards(runner: &Runner, folder: &Path, found: &[Shard], context: &Context) -> Result<Vec<PathBuf>> {
    let mut counts: Vec<_> = found.iter().map(|shard| shard.count()).collect();
    counts.sort_unstable();
    counts.dedup();
    let mut rows = vec![["shard", "state", "runs done", "missing"].map(String::from).to_vec()];
    let (mut objects, mut damaged, mut runs) = (Vec::new(), Vec::new(), 0);
    for shard in counts.into_iter().flat_map(Shard::all) {
        let path = folder.join(shard.folder_name());
        if runner.is_started(&path)? {
            let results = runner.open(&path)?;
            let status = results.status();
            rows.push(vec![
                shard.folder_name(),
                state(&results).into(),
                grouped(status.runs),
                grouped(status.runs_missing),
            ]);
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

pub fn export(args: &ExportArgs, context: &Context) -> Result {
    let (runner, meter) =
        Meter::attach(Runner::new(context.loader.clone()).force(args.force).stop_on(context.signals.defer()));
    let mut results = runner.open(&args.folder)?;
    let files = results.export(&args.out, if args.csv { Format::Csv } else { Format::Parquet })?;
    drop(meter);
    let status = results.status();
    if status.runs_missing > 0 {
        say(format_args!(
            "warning: the folder is unfinished, so the tables lack {}",
            counted(status.runs_missing, "run")
        ));
    }
    let paths: Vec<_> = files.iter().map(|path| path.display().to_string()).collect();
    if context.json {
        let mut object = status_to_json(&results);
        object["files"] = paths.into();
        return Ok(print::json(&object)?);
    }
    print::line(format_args!("Wrote {} to:\n  {}", counted(status.runs, "run"), paths.join("\n  ")))?;
    print_caveats(&status, results.experiment().max_steps())
}

pub fn merge(args: &MergeArgs, context: &Context) -> Result {
    let (runner, meter) =
        Meter::attach(Runner::new(context.loader.clone()).force(args.force).stop_on(context.signals.defer()));
    let mut outcome = runner.merge(&args.folders, &args.out, args.partial)?;
    drop(meter);
    warn_of_damage(&outcome);
    let status = outcome.results.status();
    if status.runs_missing > 0 {
        say(format_args!("warning: the merged folder lacks {}", counted(status.runs_missing, "run")));
    }
    if context.json {
        return Ok(print::json(&status_to_json(&outcome.results))?);
    }
    print_summary(&mut outcome.results)?;
    print_whereabouts(&args.out);
    Ok(())
}
