//! `epigrid export`.

use std::path::PathBuf;

use clap::Args;
use epigrid_runner::{Format, Runner};

use super::calibrate;
use crate::{
    Context,
    error::Result,
    print::{self, counted, warn},
    progress::Meter,
    summary::{print_caveats, status_to_json},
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
    let (runner, meter) =
        Meter::attach(Runner::new(context.loader.clone()).force(args.force).stop_on(context.signals.defer()));
    let format = if args.csv { Format::Csv } else { Format::Parquet };
    if runner.is_calibration(&args.folder)? {
        let calibrated = runner.open_calibration(&args.folder)?;
        let files = calibrated.export(&args.out, format)?;
        drop(meter);
        if !calibrated.status().complete {
            warn("the calibration is unfinished, so the tables hold its best runs so far");
        }
        return print_export(&files, "the calibration", calibrate::status_to_json(&calibrated), context);
    }
    let mut results = runner.open(&args.folder)?;
    let files = results.export(&args.out, format)?;
    drop(meter);
    let status = results.status();
    if status.runs_missing > 0 {
        warn(format_args!("the folder is unfinished, so the tables lack {}", counted(status.runs_missing, "run")));
    }
    print_export(&files, &counted(status.runs, "run"), status_to_json(&results), context)?;
    if context.json { Ok(()) } else { print_caveats(&status, results.experiment().max_steps()) }
}

fn print_export(files: &[PathBuf], what: &str, mut status: serde_json::Value, context: &Context) -> Result {
    let paths: Vec<_> = files.iter().map(|path| path.display().to_string()).collect();
    if context.json {
        status["files"] = paths.into();
        return Ok(print::json(&status)?);
    }
    Ok(print::line(format_args!("Wrote {what} to:\n  {}", paths.join("\n  ")))?)
}
