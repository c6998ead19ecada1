//! `epigrid merge`: joins shards into one results folder.

use std::path::PathBuf;

use clap::Args;

use crate::{
    context::Context,
    error::Result,
    print,
    progress::ProgressDisplay,
    sweep_summary::{print_results_location, print_summary, status_to_json, warn_of_damage, warn_of_missing_runs},
};

#[derive(Args)]
pub struct MergeArgs {
    /// The shards' folders, or folders that hold them
    #[arg(value_name = "DIR", required = true)]
    folders: Vec<PathBuf>,

    /// The results folder to make. It may be the one that holds the shards
    #[arg(long, value_name = "DIR")]
    out: PathBuf,

    /// Join the runs that exist, even if shards are missing or unfinished
    #[arg(long)]
    partial: bool,

    /// Discard the results that are in that folder
    #[arg(long)]
    force: bool,
}

pub fn merge(args: &MergeArgs, context: &Context) -> Result {
    let (runner, progress) = ProgressDisplay::attach(context.interruptible_runner().force(args.force));
    let mut outcome = runner.merge(&args.folders, &args.out, args.partial)?;
    drop(progress);
    warn_of_damage(&outcome);
    epigrid_runner::internal::sensitivity_warning(&outcome.results)?.into_iter().for_each(crate::print::warn);
    warn_of_missing_runs(&outcome.results.status(), "the merged folder lacks");
    if context.json {
        return Ok(print::json(&status_to_json(&outcome.results))?);
    }
    print_summary(&mut outcome.results)?;
    print_results_location(&args.out);
    Ok(())
}
