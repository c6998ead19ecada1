//! `epigrid maps`: replays the runs of a results folder into maps of risk.

use std::path::PathBuf;

use clap::Args;
use epigrid_runner::internal::{self, MapRequest};
use serde_json::json;

use crate::{
    context::Context,
    error::Result,
    options::MachineArgs,
    print::{self, counted, merge_objects, paths_to_json},
    progress::ProgressDisplay,
    sweep_summary::{status_to_json, warn_of_missing_runs},
};

#[derive(Args)]
pub struct MapsArgs {
    /// The results folder
    #[arg(value_name = "DIR")]
    folder: PathBuf,

    /// A `point` in the tables. May be repeated [default: all]
    #[arg(long, value_name = "P")]
    point: Vec<u32>,

    /// Replay only the first N replicas of each point [default: all]
    #[arg(long, value_name = "N", value_parser = clap::value_parser!(u32).range(1..))]
    replicas: Option<u32>,

    /// Count only the infections up to this step [default: all]
    #[arg(long, value_name = "STEP")]
    by: Option<u64>,

    /// Also write maps/point-P-COLUMN.tif, which a GIS opens in the population's place
    #[arg(long)]
    tif: bool,

    #[command(flatten)]
    machine: MachineArgs,
}

pub fn maps(args: MapsArgs, context: &Context) -> Result {
    let runner = context.interruptible_runner().backend(args.machine.backend()).resources(args.machine.resources());
    let (request, (runner, progress)) =
        (MapRequest { points: args.point, replicas: args.replicas, by: args.by }, ProgressDisplay::attach(runner));
    let (results, written) = internal::write_maps(&runner, &args.folder, &request, args.tif)?;
    drop(progress);
    warn_of_missing_runs(&results.status(), "the folder is unfinished, and lacks");
    let (points, rasters) = (&written.stored.points, written.files.len() as u64 - 1);
    let (runs, most) = (points.iter().map(|&[_, runs]| u64::from(runs)).sum(), results.experiment().replicas().max);
    if let Some(asked) = args.replicas.filter(|&asked| asked > most) {
        print::warn(format_args!(
            "`--replicas` is {asked}, but the experiment has only {most}; `epigrid run` can add more"
        ));
    }
    let mut text = format!(
        "Replayed {} of {}{}. {} has {}, one for each point and cell that had an infection.",
        counted(runs, "run"),
        counted(points.len() as u64, "point"),
        args.by.map_or(String::new(), |step| format!(", up to step {step}")),
        written.files[0].display(),
        counted(written.rows, "row")
    );
    if rasters > 0 {
        text += &format!("\n{} are in {}", counted(rasters, "GeoTIFF"), args.folder.join("maps").display());
    }
    let own = json!({
        "file": written.files[0].display().to_string(),
        "tifs": paths_to_json(&written.files[1..]),
        "points_mapped": points.len(),
        "runs_replayed": runs,
        "rows": written.rows,
    });
    context.print(&merge_objects(status_to_json(&results), own), text)
}
