//! `epigrid export`: writes a results folder's tables to another folder, as Parquet or CSV.

use std::path::PathBuf;

use clap::Args;
use epigrid_runner::Format;

use crate::{
    calibration_summary,
    context::Context,
    error::Result,
    print::{counted, warn},
    progress::ProgressDisplay,
    sweep_summary::{print_caveats, status_to_json, warn_of_missing_runs},
};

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

pub fn export(args: &ExportArgs, context: &Context) -> Result {
    let (runner, progress) = ProgressDisplay::attach(context.interruptible_runner().force(args.force));
    let format = if args.csv { Format::Csv } else { Format::Parquet };
    if runner.is_calibration(&args.folder)? {
        let calibrated = runner.open_calibration(&args.folder)?;
        let files = calibrated.export(&args.out, format)?;
        drop(progress);
        if !calibrated.status().complete {
            warn("the calibration is unfinished, so the tables hold its best runs so far");
        }
        return print_export(&files, "the calibration", calibration_summary::status_to_json(&calibrated), context);
    }
    let mut results = runner.open(&args.folder)?;
    let files = results.export(&args.out, format)?;
    drop(progress);
    let status = results.status();
    warn_of_missing_runs(&status, "the folder is unfinished, so the tables lack");
    print_export(&files, &counted(status.runs, "run"), status_to_json(&results), context)?;
    if context.json { Ok(()) } else { print_caveats(&status, results.experiment().max_steps()) }
}

fn print_export(files: &[PathBuf], what: &str, mut status: serde_json::Value, context: &Context) -> Result {
    let paths: Vec<_> = files.iter().map(|path| path.display().to_string()).collect();
    status["files"] = paths.as_slice().into();
    context.print(&status, format_args!("Wrote {what} to:\n  {}", paths.join("\n  ")))
}
