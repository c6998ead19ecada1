//! `epigrid report`.

use std::path::PathBuf;

use clap::Args;
use epigrid_runner::Runner;
use serde_json::json;

use super::calibrate;
use crate::{Context, error::Result, print, summary::status_to_json};

#[derive(Args)]
pub struct ReportArgs {
    /// The results folder, finished or not
    #[arg(value_name = "DIR")]
    folder: PathBuf,

    /// The file to write [default: DIR/report.html]
    #[arg(long, value_name = "FILE")]
    out: Option<PathBuf>,
}

pub fn report(args: &ReportArgs, context: &Context) -> Result {
    let (runner, to) = (Runner::new(context.loader.clone()).stop_on(context.signals.defer()), args.out.as_deref());
    let (report, status) = if runner.is_calibration(&args.folder)? {
        let calibrated = runner.open_calibration(&args.folder)?;
        (epigrid_web::write_calibration_report(&calibrated, to)?, calibrate::status_to_json(&calibrated))
    } else {
        let mut results = runner.open(&args.folder)?;
        (epigrid_web::write_report(&mut results, to)?, status_to_json(&results))
    };
    report.warnings.iter().for_each(print::warn);
    if context.json {
        let file = report.path.display().to_string();
        let own = json!({ "file": file, "bytes": report.bytes, "warnings": report.warnings });
        return Ok(print::json(&print::joined(status, own))?);
    }
    Ok(print::line(format_args!(
        "Wrote {} ({} kB). Open it in a browser.",
        report.path.display(),
        report.bytes.div_ceil(1000)
    ))?)
}
