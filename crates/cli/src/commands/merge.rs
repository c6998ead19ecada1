//! `epigrid merge`.

use std::path::PathBuf;

use clap::Args;
use epigrid_runner::Runner;

use crate::{
    Context,
    error::Result,
    print::{self, counted, warn},
    progress::Meter,
    summary::{print_summary, print_whereabouts, status_to_json, warn_of_damage},
};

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

pub fn merge(args: &MergeArgs, context: &Context) -> Result {
    let (runner, meter) =
        Meter::attach(Runner::new(context.loader.clone()).force(args.force).stop_on(context.signals.defer()));
    let mut outcome = runner.merge(&args.folders, &args.out, args.partial)?;
    drop(meter);
    warn_of_damage(&outcome);
    let status = outcome.results.status();
    if status.runs_missing > 0 {
        warn(format_args!("the merged folder lacks {}", counted(status.runs_missing, "run")));
    }
    if context.json {
        return Ok(print::json(&status_to_json(&outcome.results))?);
    }
    print_summary(&mut outcome.results)?;
    print_whereabouts(&args.out);
    Ok(())
}
