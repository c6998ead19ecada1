//! [`Runner`], the entry point of the crate. It holds the settings and passes each call on to the layer that does it.

use std::{
    path::{Path, PathBuf},
    sync::{Arc, atomic::AtomicBool},
};

use epigrid_core::{Backend, Column, Value};
use epigrid_experiment::{Experiment, Loader, internal};

use crate::{
    calibration::{self, Calibrated},
    error::Result,
    execute::{self, Failure, Forecast, Outcome},
    plan::{Executor, Monitor, Progress, Resources, Settings, Shard},
    results::Results,
    store::{Folder, parquet::read_parquet},
    tables::{RunsTable, Table},
};

/// Runs experiments, and opens and merges their results folders. None of its settings changes a result.
#[derive(Clone)]
pub struct Runner {
    pub(crate) settings: Settings,
}

impl Runner {
    /// A runner for the loader's models, which uses the fastest back end and the whole machine.
    pub fn new(loader: Loader) -> Self {
        let (loader, backend, monitor) =
            (internal::with_parquet(loader, read_parquet), Backend::fastest(), Monitor::default());
        let (resource_limit, executor, shard) = (None, None, None);
        Self { settings: Settings { loader, backend, resource_limit, executor, shard, force: false, monitor } }
    }

    /// The runner's loader. It can also read Parquet, which a `posterior` design needs.
    pub fn loader(&self) -> &Loader {
        &self.settings.loader
    }

    /// Chooses the back end.
    pub fn backend(self, backend: Backend) -> Self {
        Self { settings: Settings { backend, ..self.settings } }
    }

    /// Limits threads and memory.
    pub fn resources(self, resources: Resources) -> Self {
        Self { settings: Settings { resource_limit: Some(resources), ..self.settings } }
    }

    /// Sends the runs to an executor, such as a cluster. Their results are still stored on this machine.
    pub fn executor(self, executor: impl Executor + 'static) -> Self {
        Self { settings: Settings { executor: Some(Arc::new(executor)), ..self.settings } }
    }

    /// Runs only one shard, and stores it in its own subfolder of the results folder.
    pub fn shard(self, shard: Option<Shard>) -> Self {
        Self { settings: Settings { shard, ..self.settings } }
    }

    /// Sets whether to discard what epigrid wrote to a folder earlier.
    pub fn force(self, force: bool) -> Self {
        Self { settings: Settings { force, ..self.settings } }
    }

    /// Once `flag` is set, calls store finished runs and return [`Error::Interrupted`](crate::Error::Interrupted).
    pub fn stop_on(mut self, flag: Arc<AtomicBool>) -> Self {
        self.settings.monitor.stop = flag;
        self
    }

    /// Reports progress to `observer` many times a second, on the calling thread.
    pub fn observe(mut self, observer: impl Fn(Progress) + Send + Sync + 'static) -> Self {
        self.settings.monitor.observer = Some(Arc::new(observer));
        self
    }

    /// Makes the runs that the folder lacks, and writes its tables.
    pub fn run(&self, experiment: &Experiment, out: &Path) -> Result<Outcome> {
        execute::run_sweep(&self.settings, experiment, out)
    }

    /// Makes every check that [`Self::run`] makes, and writes nothing.
    pub fn forecast(&self, experiment: &Experiment, out: &Path) -> Result<Forecast> {
        execute::forecast_sweep(&self.settings, experiment, out)
    }

    /// Makes every run without touching a file, and visits the rows of the runs table in order.
    ///
    /// Runs that panic have no row, and the first few of them are returned. Adaptive replicas are refused, and so are
    /// more runs than fit in memory.
    pub fn evaluate(&self, experiment: &Experiment, visit: impl FnMut(&[Value])) -> Result<Vec<Failure>> {
        execute::evaluate(&self.settings, experiment, visit)
    }

    /// The columns of the experiment's runs table.
    pub fn run_columns(experiment: &Experiment) -> Vec<Column> {
        RunsTable::of(experiment).columns
    }

    /// Performs a task that an [`Executor`] was given, without touching a file, and returns the reply.
    ///
    /// A task from another release, or for another stream version, is refused.
    pub fn perform(&self, task: &[u8]) -> Result<Vec<u8>> {
        calibration::perform_task(&self.settings, task).unwrap_or_else(|| execute::perform_task(&self.settings, task))
    }

    /// Merges shards into `out`. Each of `folders` is a shard's folder, or contains such folders.
    ///
    /// Unless `partial` is set, every shard must be present and finished.
    pub fn merge(&self, folders: &[PathBuf], out: &Path, partial: bool) -> Result<Outcome> {
        execute::merge_shards(&Settings { shard: None, ..self.settings.clone() }, folders, out, partial)
    }

    /// Opens a results folder and checks every file. It changes nothing, so it may be used while a sweep is running.
    pub fn open(&self, path: &Path) -> Result<Results> {
        Results::open(&self.settings, path)
    }

    /// Compares each point of a folder with its baseline, and writes `effects.parquet` there.
    ///
    /// A point's baseline is the point at which the swept key `name` is `value` and all other keys are the same.
    /// Returns the folder, and the table's rows for the first `max_points` points.
    pub fn compare(&self, path: &Path, (name, value): (&str, &str), max_points: usize) -> Result<(Results, Table)> {
        let (results, comparison) = Results::compare(&self.settings, path, &[format!("{name}={value}")], max_points)?;
        Ok((results, comparison.effects))
    }

    /// Starts or resumes a calibration, continues it to its end or its `max_runs`, and writes its tables.
    ///
    /// It is stored in `out` itself, since shards apply only to sweeps.
    pub fn calibrate(&self, experiment: &Experiment, out: &Path) -> Result<Calibrated> {
        calibration::calibrate(&self.settings, experiment, out)
    }

    /// Makes every check that [`Self::calibrate`] makes, and writes nothing.
    pub fn forecast_calibration(&self, experiment: &Experiment, out: &Path) -> Result<Forecast> {
        calibration::forecast(&self.settings, experiment, out)
    }

    /// Whether a calibration, rather than a sweep, was started in this folder.
    pub fn is_calibration(&self, path: &Path) -> Result<bool> {
        Ok(Folder::new(path).manifest()?.is_some_and(|(manifest, _)| manifest.calibration))
    }

    /// Opens a calibration's folder and checks every file. It changes nothing, so the calibration may be running.
    pub fn open_calibration(&self, path: &Path) -> Result<Calibrated> {
        Calibrated::open(&self.settings, path)
    }
}
