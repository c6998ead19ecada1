//! `epigrid report`: writes the HTML report of a results folder.

use std::path::PathBuf;

use clap::Args;
use serde_json::json;

use crate::{calibration_summary, context::Context, error::Result, print, sweep_summary::status_to_json};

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
    let (runner, to) = (context.interruptible_runner(), args.out.as_deref());
    let (report, status) = if runner.is_calibration(&args.folder)? {
        let calibrated = runner.open_calibration(&args.folder)?;
        (epigrid_web::write_calibration_report(&calibrated, to)?, calibration_summary::status_to_json(&calibrated))
    } else {
        let mut results = runner.open(&args.folder)?;
        (epigrid_web::write_report(&mut results, to)?, status_to_json(&results))
    };
    report.warnings.iter().for_each(print::warn);
    let file = report.path.display().to_string();
    let text = format!("Wrote {file} ({} kB). Open it in a browser.", report.bytes.div_ceil(1000));
    let own = json!({ "file": file, "bytes": report.bytes, "warnings": report.warnings });
    context.print(&print::merge_objects(status, own), text)
}
