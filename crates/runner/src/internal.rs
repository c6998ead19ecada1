//! What epigrid's command line, web and Python crates need beyond the public API. It may change in any release.

use std::path::Path;

use epigrid_core::Cell;
use epigrid_experiment::Experiment;
use rayon::ThreadPool;

pub use crate::{
    analysis::{MAP_COLUMNS, MapValues, Moments, NumericOutput, RunScan, StoredRuns, UNREACHED},
    execute::{MapRequest, WrittenMaps, list_of_failures},
    plan::{counted, grouped, thread_pool, threads_to_start},
    store::{
        SLURM_LOGS, StoredMaps,
        parquet::{READER_THREAD, read_parquet, to_arrow},
        persist, save_report,
    },
    tables::{Comparison, CsvWriter, PointSeries, Sensitivity},
};
use crate::{
    calibration::Calibrated, error::Result, execute, plan::Shard, results::Results, runner::Runner, store::Folder,
    tables,
};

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

/// Like [`Runner::compare`], for a baseline of any number of `NAME=VALUE`, or of `point=N`.
pub fn compare(runner: &Runner, path: &Path, baseline: &[String], max_points: usize) -> Result<(Results, Comparison)> {
    Results::compare(&runner.settings, path, baseline, max_points)
}

/// Repeats the comparison that the folder's effects table holds, if any, and returns it with its baseline.
pub fn stored_comparison(results: &Results, max_points: usize) -> Result<Option<(Vec<String>, Comparison)>> {
    let Some(conditions) = results.baseline() else { return Ok(None) };
    let (comparison, _) = tables::compare(results.stored_runs(), &results.baselines(&conditions)?, max_points, None)?;
    Ok(Some((conditions.iter().map(|(name, value)| format!("{name}={value}")).collect(), comparison)))
}

/// Replays a folder's runs, and adds `maps.parquet` to it. `with_rasters` also adds GeoTIFFs.
pub fn write_maps(
    runner: &Runner,
    path: &Path,
    request: &MapRequest,
    with_rasters: bool,
) -> Result<(Results, WrittenMaps)> {
    execute::write_maps(&runner.settings, path, request, with_rasters)
}

/// Replays a folder's runs, and visits the point and the values of each cell that had an infection.
pub fn replay_maps(results: &Results, request: &MapRequest, mut visit: impl FnMut(u32, Cell, MapValues)) -> Result<()> {
    execute::replay_maps(results, request, |point, _, totals| {
        totals.cells().for_each(|(cell, values)| visit(point, cell, values));
        Ok(())
    })
}

/// What the folder's `maps.parquet` holds, if it has one for these runs.
pub fn stored_maps(results: &Results) -> Option<&StoredMaps> {
    results.manifest.maps.as_ref().filter(|_| results.path().join("maps.parquet").exists())
}

/// Like [`replay_maps`], for the stored maps up to those of `last_point`.
pub fn read_maps(results: &Results, last_point: u32, visit: impl FnMut(u32, Cell, MapValues) + Send) -> Result<()> {
    tables::read_maps(&results.path().join("maps.parquet"), last_point, visit)
}

/// A warning if the Sobol indices of some output rest on fewer samples than the design has.
pub fn sensitivity_warning(results: &Results) -> Result<Option<String>> {
    Sensitivity::new(results.stored_runs()).map_or(Ok(None), Sensitivity::scan_for_warning)
}

/// The particle filter's log-likelihood at each point of an experiment that was loaded for that.
pub fn log_likelihoods(runner: &Runner, experiment: &Experiment, filter_particles: u32) -> Result<Vec<f64>> {
    crate::calibration::log_likelihoods(&runner.settings, experiment, filter_particles)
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
    pub threads: ThreadPool,
}

pub fn sweep_source(results: &Results) -> Result<SweepSource<'_>> {
    let (experiment, runs, threads) = (results.experiment(), results.stored_runs(), results.settings.thread_pool()?);
    let versions = (results.manifest.version.as_str(), results.manifest.stream_version);
    let (indices, outputs) =
        (results.plan.order().map(|index| index as usize).collect(), NumericOutput::all(experiment));
    Ok(SweepSource { experiment, indices, outputs, runs, versions, threads })
}

/// The release that last wrote to a calibration's folder, and the stream version of its runs.
pub fn calibration_versions(calibrated: &Calibrated) -> (&str, u32) {
    (&calibrated.manifest.version, calibrated.manifest.stream_version)
}
