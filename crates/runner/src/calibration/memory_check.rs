//! Estimating the memory of a calibration's runs, whose parameters are not known in advance.

use epigrid_experiment::{Experiment, internal};

use super::{calibration_of, distance::last_step, fit};
use crate::{
    error::{Error, Result},
    execute::WorkerPool,
    plan::{Bytes, Settings},
};

/// Tries the ends of the priors. Returns the most memory that a run needs there, and how many such runs fit at once.
pub fn check_memory(settings: &Settings, experiment: &Experiment) -> Result<(Bytes, usize)> {
    let (calibration, mut resources) = (calibration_of(experiment)?, settings.resources());
    let dimensions = calibration.priors.len();
    let memory = |shares: Vec<f64>| {
        let trial = internal::trial(experiment, &shares)?;
        Ok::<_, Error>(Bytes(trial.scenario.memory(settings.backend, last_step(calibration, trial.offset))))
    };
    // The values at a corner of the priors may well be incompatible. That is no error: the search rejects such runs.
    let mut max = [0.0, 1.0].into_iter().flat_map(|end| memory(vec![end; dimensions])).max().unwrap_or(Bytes(0));
    for (varied, end) in (0..dimensions).flat_map(|varied| [(varied, 0.0), (varied, 1.0)]) {
        max = max.max(memory((0..dimensions).map(|index| if index == varied { end } else { 0.5 }).collect())?);
    }
    let curves = Bytes((calibration.particles * fit::days(calibration) * size_of::<f64>()) as u64);
    let problem = format!("the `particles` need {curves} of memory, and only {} is available", resources.memory);
    resources.memory.0 = resources.memory.0.checked_sub(curves.0).ok_or(Error::Refused(problem))?;
    Ok((max, resources.runs_at_once(max)?))
}

/// Starts as many workers as fit in memory.
pub fn start_workers(settings: &Settings, experiment: &Experiment) -> Result<WorkerPool> {
    WorkerPool::new(settings, settings.resources(), check_memory(settings, experiment)?.1)
}
