//! Estimating the memory of a calibration's runs, whose parameters are not known in advance.

use epigrid_experiment::{Experiment, internal};

use super::{calibration_of, last_day, last_step, pmcmc::Sampler};
use crate::{
    error::{Error, Result},
    execute::JobRunner,
    plan::{Bytes, Resources, Settings},
};

/// Tries the ends of the priors. Returns the most memory that a run needs there, and the resources that are left for runs.
pub fn check_memory(settings: &Settings, experiment: &Experiment) -> Result<(Bytes, Resources)> {
    let (calibration, mut resources) = (calibration_of(experiment)?, settings.resources_for_runs());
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
    let per_day = if calibration.has_likelihood() {
        2 * (experiment.schema().step_columns().len() + 2 * calibration.series().len())
    } else {
        1
    };
    let curves =
        Bytes((calibration.particles * per_day * size_of::<f64>()) as u64 * (last_day(calibration) as u64 + 1));
    let problem = format!("the `particles` need {curves} of memory, and only {} is available", resources.memory);
    resources.memory.0 = resources.memory.0.checked_sub(curves.0).ok_or(Error::Refused(problem))?;
    resources.runs_at_once(max).map(|_| (max, resources))
}

/// Starts the threads for a calibration's jobs.
pub fn start_workers<'a>(settings: &'a Settings, experiment: &'a Experiment) -> Result<JobRunner<'a>> {
    let (run_memory, resources) = check_memory(settings, experiment)?;
    if calibration_of(experiment)?.has_likelihood() && settings.executor.is_none() {
        Sampler::check_model(experiment, settings.backend)?;
    }
    JobRunner::new(settings, experiment, resources, run_memory)
}
