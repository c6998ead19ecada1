//! The status of a sweep's results folder, copied into an object that Python can read.

use std::path::PathBuf;

use epigrid_runner::Results;
use pyo3::prelude::*;

use crate::experiment::Experiment;

/// Holds none of the folder's files open.
#[pyclass(frozen, get_all, module = "epigrid._native")]
pub struct FolderStatus {
    experiment: Py<Experiment>,
    complete: bool,
    runs: u64,
    runs_missing: u64,
    runs_cut_short: u64,
    points_not_converged: u64,
    damaged: Vec<PathBuf>,
}

impl FolderStatus {
    pub fn new(py: Python<'_>, results: &Results) -> PyResult<Self> {
        let status = results.status();
        Ok(Self {
            experiment: Py::new(py, Experiment(results.experiment().clone()))?,
            complete: status.complete,
            runs: status.runs,
            runs_missing: status.runs_missing,
            runs_cut_short: status.runs_cut_short,
            points_not_converged: status.points_not_converged,
            damaged: status.damaged,
        })
    }
}
