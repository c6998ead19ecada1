//! What epigrid's command line, web and Python crates need beyond the public API. It may change in any release.

use std::path::Path;

use epigrid_experiment::Experiment;
use rayon::ThreadPool;

pub use crate::{
    analysis::{Moments, NumericOutput, RunScan, StoredRuns},
    execute::list_of_failures,
    plan::thread_pool,
    store::{
        SLURM_LOGS,
        parquet::{READER_THREAD, read_parquet, to_arrow},
        save_report,
    },
    tables::{CsvWriter, PointSeries, Sensitivity, effects_head},
};
use crate::{calibration::Calibrated, error::Result, plan::Shard, results::Results, store::Folder};

/// Formats a count as `1,234,567`.
pub fn grouped(count: u64) -> String {
    match count {
        ..1000 => count.to_string(),
        _ => format!("{},{:03}", grouped(count / 1000), count % 1000),
    }
}

/// Formats a count with its noun, as `1 run` or `2,000 runs`.
pub fn counted(count: u64, noun: &str) -> String {
    format!("{} {noun}{}", grouped(count), if count == 1 { "" } else { "s" })
}

/// The shards that have a subfolder in this folder.
pub fn shards_in(path: &Path) -> Result<Vec<Shard>> {
    Folder::new(path).shards()
}

pub fn is_shard_folder_name(name: &str) -> bool {
    Shard::from_folder_name(name).is_some()
}

/// Whether runs were ever started in this folder.
pub fn is_started(path: &Path) -> Result<bool> {
    Ok(Folder::new(path).manifest()?.is_some())
}

/// What the report reads from a sweep's folder.
pub struct SweepSource<'a> {
    pub experiment: &'a Experiment,
    /// The index in the experiment of each point, by the number that the tables give it.
    pub indices: Vec<usize>,
    pub outputs: Vec<NumericOutput>,
    pub runs: StoredRuns<'a>,
    /// The release that last wrote to the folder, and the stream version of its runs.
    pub versions: (&'a str, u32),
    /// The swept key and the value that the effects table compares with, if the folder has that table.
    pub baseline: Option<&'a (String, String)>,
    pub threads: ThreadPool,
}

pub fn sweep_source(results: &Results) -> Result<SweepSource<'_>> {
    let (experiment, runs, threads) = (results.experiment(), results.stored_runs(), results.settings.thread_pool()?);
    let versions = (results.manifest.version.as_str(), results.manifest.stream_version);
    let (indices, outputs) =
        (results.plan.order().map(|index| index as usize).collect(), NumericOutput::all(experiment));
    Ok(SweepSource { experiment, indices, outputs, runs, versions, baseline: results.baseline(), threads })
}

/// The release that last wrote to a calibration's folder, and the stream version of its runs.
pub fn calibration_versions(calibrated: &Calibrated) -> (&str, u32) {
    (&calibrated.manifest.version, calibrated.manifest.stream_version)
}
