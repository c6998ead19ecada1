//! A calibration's results, copied into an object that Python can read.

use std::path::PathBuf;

use epigrid_runner::{Error, Score};
use pyo3::prelude::*;

use crate::frame::Frame;

#[pyclass(frozen, get_all, module = "epigrid._native")]
pub struct Calibrated {
    model: String,
    /// The names of the observed series.
    series: Vec<String>,
    /// Each prior's name, and whether it is on a log scale. The weekdays' are left out.
    priors: Vec<(String, bool)>,
    posterior: Frame,
    marginals: Frame,
    generations: Frame,
    fit: Frame,
    states: Option<Frame>,
    histories: Option<Frame>,
    log_evidence: Option<f64>,
    verdict: String,
    /// For each series' fitted and held-out counts: a label, their number, the number inside the 90 % band, and the relative
    /// error of the median.
    scores: Vec<(String, usize, usize, f64)>,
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
        let mut scores = Vec::new();
        for (counts, both) in calibration.series().iter().zip(&fit.by_series) {
            for (label, score) in ["fitted", "held out"].into_iter().zip(both) {
                let label =
                    if calibration.has_likelihood() { format!("{}, {label}", counts.name) } else { label.into() };
                scores
                    .extend(score.map(|Score { observations, inside, miss, .. }| (label, observations, inside, miss)));
            }
        }
        Ok(Self {
            model: calibrated.experiment().schema().name.clone(),
            series: calibration.series().iter().map(|counts| counts.name.clone()).collect(),
            priors: calibration
                .priors
                .iter()
                .filter(|prior| !prior.is_weekday())
                .map(|prior| (prior.name.clone(), prior.log))
                .collect(),
            posterior: calibrated.posterior().into(),
            marginals: calibrated.marginals().into(),
            generations: calibrated.generations().into(),
            fit: fit.table.into(),
            states: fit.states.map(Frame::from),
            histories: fit.histories.map(Frame::from),
            log_evidence: status.log_evidence,
            verdict: fit.verdict,
            scores,
            warnings: fit.warnings,
            complete: status.complete,
            runs: status.runs,
            runs_new: status.runs_new,
            effective_sample_size: status.effective_sample_size,
            damaged: status.damaged,
        })
    }
}
