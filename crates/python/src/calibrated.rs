//! A calibration's results, copied into an object that Python can read.

use std::path::PathBuf;

use epigrid_runner::{Error, Score};
use pyo3::prelude::*;

use crate::frame::Frame;

#[pyclass(frozen, get_all, module = "epigrid._native")]
pub struct Calibrated {
    model: String,
    /// The name of the data's column.
    counts: String,
    /// Each prior's name, and whether it is on a log scale.
    priors: Vec<(String, bool)>,
    posterior: Frame,
    marginals: Frame,
    generations: Frame,
    fit: Frame,
    /// For the fitted and the held-out counts: a label, their number, the number inside the 90 % band, and the relative
    /// error of the median.
    scores: Vec<(&'static str, usize, usize, f64)>,
    warnings: Vec<String>,
    complete: bool,
    runs: u64,
    runs_new: u64,
    effective_sample_size: f64,
    damaged: Vec<PathBuf>,
}

impl Calibrated {
    pub fn new(calibrated: &epigrid_runner::Calibrated) -> Result<Self, Error> {
        let (calibration, status, fit) = (calibrated.calibration(), calibrated.status(), calibrated.fit()?);
        let named =
            |name, score: Option<Score>| score.map(|score| (name, score.observations, score.inside, score.miss));
        Ok(Self {
            model: calibrated.experiment().schema().name.clone(),
            counts: calibration.counts.name.clone(),
            priors: calibration.priors.iter().map(|prior| (prior.name.clone(), prior.log)).collect(),
            posterior: calibrated.posterior().into(),
            marginals: calibrated.marginals().into(),
            generations: calibrated.generations().into(),
            fit: fit.table.into(),
            scores: named("fitted", fit.fitted).into_iter().chain(named("held out", fit.held_out)).collect(),
            warnings: fit.warnings,
            complete: status.complete,
            runs: status.runs,
            runs_new: status.runs_new,
            effective_sample_size: status.effective_sample_size,
            damaged: status.damaged,
        })
    }
}
