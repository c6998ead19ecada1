//! Exposes the runner to Python. Ctrl-C can stop each call.

use std::{
    path::PathBuf,
    sync::{
        Arc, Mutex, PoisonError,
        atomic::{AtomicBool, Ordering},
    },
};

use epigrid_core::Cell;
use epigrid_experiment::Loader;
use epigrid_runner::{Error, Format, Progress, internal};
use pyo3::{prelude::*, types::PyByteArray};

use crate::{
    background::BackgroundTask,
    calibrated::Calibrated,
    error::{from_runner, raise_if_any_failed},
    executor::TaskDispatcher,
    experiment::Experiment,
    folder::FolderStatus,
    frame::{Frame, FrameBuilder},
    machine::Machine,
};

type Maps<'py> = (Bound<'py, PyByteArray>, usize, Option<[[f64; 2]; 2]>);

#[pyclass(frozen, module = "epigrid._native")]
pub struct Runner {
    runner: epigrid_runner::Runner,
    /// Called with the stage, the runs done and the total. It can stop the work by raising an exception.
    observer: Option<Py<PyAny>>,
}

#[pymethods]
impl Runner {
    #[new]
    #[pyo3(signature = (machine, *, force=false, dispatcher=None, observer=None))]
    fn new(machine: &Machine, force: bool, dispatcher: Option<Py<PyAny>>, observer: Option<Py<PyAny>>) -> Self {
        let runner = epigrid_runner::Runner::new(Loader::built_in());
        let runner = runner.backend(machine.backend).resources(machine.resources).force(force);
        Self {
            runner: dispatcher.map(TaskDispatcher).into_iter().fold(runner, epigrid_runner::Runner::executor),
            observer,
        }
    }

    /// Returns the folder, how many runs this call made, and a warning if Sobol indices lack samples.
    fn run(
        &self,
        py: Python<'_>,
        experiment: &Experiment,
        out: PathBuf,
    ) -> PyResult<(FolderStatus, u64, Option<String>)> {
        let experiment = experiment.0.clone();
        let (warning, outcome) = self.call(py, move |runner| {
            let outcome = runner.run(&experiment, &out)?;
            Ok((internal::sensitivity_warning(&outcome.results)?, outcome))
        })?;
        raise_if_any_failed(&outcome.failures)?;
        Ok((FolderStatus::new(py, &outcome.results)?, outcome.runs_new, warning))
    }

    /// The tables of a folder that is not complete are built in `scratch`.
    fn open(&self, py: Python<'_>, path: PathBuf, scratch: PathBuf) -> PyResult<FolderStatus> {
        let results = self.call(py, move |runner| {
            let mut results = runner.open(&path)?;
            if !results.status().complete {
                results.export(&scratch, Format::Parquet)?;
            }
            Ok(results)
        })?;
        FolderStatus::new(py, &results)
    }

    fn calibrate(&self, py: Python<'_>, experiment: &Experiment, out: PathBuf) -> PyResult<Calibrated> {
        let experiment = experiment.0.clone();
        self.call(py, move |runner| Calibrated::new(&runner.calibrate(&experiment, &out)?))
    }

    /// None if the folder holds no calibration.
    fn open_calibration(&self, py: Python<'_>, path: PathBuf) -> PyResult<Option<Calibrated>> {
        self.call(py, move |runner| {
            runner.is_calibration(&path)?.then(|| Calibrated::new(&runner.open_calibration(&path)?)).transpose()
        })
    }

    /// Returns the folder, and a warning if some points have no baseline.
    fn compare(
        &self,
        py: Python<'_>,
        path: PathBuf,
        baseline: Vec<String>,
    ) -> PyResult<(FolderStatus, Option<String>)> {
        let (results, comparison) = self.call(py, move |runner| internal::compare(runner, &path, &baseline, 0))?;
        Ok((FolderStatus::new(py, &results)?, comparison.warning))
    }

    /// One point's maps as the bytes of floats by column, row and cell, with the rows and the grid's corner and step.
    ///
    /// Without `replicas` or `by`, they are those of the folder's maps table if it has the point.
    fn maps<'py>(
        &self,
        py: Python<'py>,
        path: PathBuf,
        point: u32,
        replicas: Option<u32>,
        by: Option<u64>,
    ) -> PyResult<Maps<'py>> {
        let (layers, rows, place) = self.call(py, move |runner| {
            let results = runner.open(&path)?;
            let scenario = results.experiment().point(results.index_of(point)?)?.scenario().clone();
            let (size, mut layers) = (scenario.size(), internal::UNREACHED.map(|_| Vec::new()));
            layers
                .iter_mut()
                .zip(internal::UNREACHED)
                .for_each(|(layer, value)| layer.resize(size.cells() as usize, value.to_ne_bytes()));
            let put = |own, cell: Cell, values: internal::MapValues| {
                let cells =
                    layers.iter_mut().filter_map(|layer| layer.get_mut(size.index(cell))).filter(|_| own == point);
                cells.zip(values).for_each(|(bytes, value)| *bytes = value.to_ne_bytes());
            };
            let is_stored = internal::stored_maps(&results)
                .is_some_and(|stored| stored.points.iter().any(|&[own, _]| own == point));
            match (replicas, by) {
                (None, None) if is_stored => internal::read_maps(&results, point, put)?,
                _ => internal::replay_maps(&results, &internal::MapRequest { points: vec![point], replicas, by }, put)?,
            }
            Ok((layers.concat(), size.height, scenario.georeference().map(|place| [place.corner, place.step])))
        })?;
        Ok((PyByteArray::new(py, layers.as_flattened()), rows, place))
    }

    fn report(&self, py: Python<'_>, path: PathBuf, to: Option<PathBuf>) -> PyResult<PathBuf> {
        self.call(py, move |runner| {
            let report = match runner.is_calibration(&path)? {
                true => epigrid_web::write_calibration_report(&runner.open_calibration(&path)?, to.as_deref()),
                false => epigrid_web::write_report(&mut runner.open(&path)?, to.as_deref()),
            };
            Ok(report?.path)
        })
    }

    fn evaluate(&self, py: Python<'_>, experiment: &Experiment) -> PyResult<Frame> {
        let experiment = experiment.0.clone();
        let (frame, failures) = self.call(py, move |runner| {
            let mut frame = FrameBuilder::new(epigrid_runner::Runner::run_columns(&experiment));
            let failures = runner.evaluate(&experiment, |row| frame.push(row))?;
            Ok((frame.finish(), failures))
        })?;
        raise_if_any_failed(&failures).map(|()| frame)
    }

    fn log_likelihoods(&self, py: Python<'_>, experiment: &Experiment, filter_particles: u32) -> PyResult<Vec<f64>> {
        let experiment = experiment.0.clone();
        self.call(py, move |runner| internal::log_likelihoods(runner, &experiment, filter_particles))
    }

    fn perform(&self, py: Python<'_>, task: Vec<u8>) -> PyResult<Vec<u8>> {
        self.call(py, move |runner| runner.perform(&task))
    }
}

impl Runner {
    /// Runs `work` in the background. After Ctrl-C, waits until the finished runs are stored or a second Ctrl-C arrives.
    fn call<T: Send + 'static>(
        &self,
        py: Python<'_>,
        work: impl FnOnce(&epigrid_runner::Runner) -> Result<T, Error> + Send + 'static,
    ) -> PyResult<T> {
        let (stop, latest) = (Arc::<AtomicBool>::default(), Arc::<Mutex<Option<Progress>>>::default());
        let latest_writer = latest.clone();
        let record_progress =
            move |progress| *latest_writer.lock().unwrap_or_else(PoisonError::into_inner) = Some(progress);
        let runner = self.runner.clone().stop_on(stop.clone()).observe(record_progress);
        let mut background = BackgroundTask::start(move || work(&runner))?;

        let notify_observer = || {
            let progress = latest.lock().unwrap_or_else(PoisonError::into_inner).take();
            let (Some(observer), Some(progress)) = (&self.observer, progress) else { return Ok(()) };
            observer.call1(py, (progress.stage.to_string(), progress.done, progress.total)).map(drop)
        };
        if let Err(interruption) = background.wait(py, notify_observer) {
            stop.store(true, Ordering::Relaxed);
            background.wait(py, || Ok(()))?;
            return Err(interruption);
        }
        background.finish(py).map_err(from_runner)
    }
}
