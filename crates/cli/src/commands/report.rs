//! `epigrid report`.

use std::path::PathBuf;

use clap::Args;
use epigrid_runner::Runner;

use crate::{
    Context,
    error::Result,
    print::{self, say},
    summary::status_to_json,
};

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
    let mut results = Runner::new(context.loader.clone()).stop_on(context.signals.defer()).open(&args.folder)?;
    let report = epigrid_web::write_report(&mut results, args.out.as_deref())?;
    report.warnings.iter().for_each(|warning| say(format_args!("warning: {warning}")));
    if context.json {
        let mut object = status_to_json(&results);
        (object["file"], object["bytes"]) = (report.path.display().to_string().into(), report.bytes.into());
        object["warnings"] = report.warnings.into();
        return Ok(print::json(&object)?);
    }
    Ok(print::line(format_args!(
        "Wrote {} ({} kB). Open it in a browser.",
        report.path.display(),
        report.bytes.div_ceil(1000)
    ))?)
}
