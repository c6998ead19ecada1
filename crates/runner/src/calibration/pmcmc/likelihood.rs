//! The filter's estimates of the likelihood at given points, for other samplers.

use std::sync::atomic::AtomicBool;

use epigrid_core::Backend;
use epigrid_experiment::{Experiment, internal};
use serde::{Deserialize, Serialize};

use super::{
    Sampler,
    particle_filter::{Filter, fitted_rows},
};
use crate::{
    calibration::collect_jobs,
    error::{Error, Result},
    execute::{JobRunner, Jobs},
    plan::{Plan, Settings, Shard},
};

/// Each job makes one pass at the point of its number.
#[derive(Serialize, Deserialize)]
pub struct Estimates {
    filter_particles: u32,
}

impl Jobs for Estimates {
    /// `None` for a likelihood of 0.
    type Output = Option<f64>;
    const KIND: &str = "estimates";

    fn runs_held(&self) -> u64 {
        self.filter_particles.into()
    }

    fn prepare(
        self,
        experiment: Experiment,
        backend: Backend,
    ) -> impl Fn(u32, &AtomicBool) -> Option<f64> + Send + Sync + 'static {
        let rows = internal::calibration_table(&experiment).map_or(Vec::new(), fitted_rows);
        move |index, cancel| {
            let (trial, identity) =
                internal::trial_at_point(&experiment, index as usize).expect("every point was checked");
            let filter = Filter { scenario: &trial.scenario, rows: &rows, offset: trial.offset, backend, cancel };
            filter.pass(self.filter_particles, identity).ok().map(|pass| pass.log_likelihood)
        }
    }
}

/// The log-likelihood at each point of an experiment that was loaded [for that](internal::for_likelihood).
pub fn log_likelihoods(settings: &Settings, experiment: &Experiment, filter_particles: u32) -> Result<Vec<f64>> {
    if filter_particles == 0 {
        return Err(Error::Refused("`filter_particles` must be at least 1".into()));
    }
    let (memory, resources) = (Plan::new(experiment, Shard::WHOLE, settings)?.memory, settings.resources_for_runs());
    resources.runs_at_once(memory).and_then(|_| Sampler::check_model(experiment, settings.backend))?;
    let estimates = collect_jobs(
        &mut JobRunner::new(settings, experiment, resources, memory)?,
        Estimates { filter_particles },
        experiment.points(),
    )?;
    Ok(estimates.into_iter().map(|estimate| estimate.unwrap_or(f64::NEG_INFINITY)).collect())
}
