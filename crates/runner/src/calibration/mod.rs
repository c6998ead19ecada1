//! Fitting a model to observed counts, by one of two methods:
//!
//! - `abc`, approximate Bayesian computation, keeps the runs that come nearest to the counts.
//! - `pmcmc`, particle Markov chain Monte Carlo, samples the exact posterior if `observe` tables give a likelihood.
//!
//! Both go through generations of numbered jobs, and keep all that they know in a `search` state that the folder stores.
//! So neither threads, executors nor interruptions change a result.

mod abc;
mod calibrate;
mod calibrated;
mod cholesky;
mod goodness_of_fit;
mod memory_check;
mod particles;
mod pmcmc;
mod search;
mod search_rng;

use std::ops::ControlFlow;

pub use calibrate::{calibrate, forecast};
pub use calibrated::{Calibrated, CalibrationStatus};
use epigrid_experiment::{Calibration, Experiment, internal};
pub use goodness_of_fit::{Fit, Score};
pub use pmcmc::log_likelihoods;

use crate::{
    error::{Error, Result},
    execute::{JobRunner, Jobs, kind_of_jobs, perform_jobs},
    plan::{Progress, Settings, Stage},
};

fn calibration_of(experiment: &Experiment) -> Result<&Calibration> {
    experiment.calibration().ok_or_else(|| {
        Error::Refused("there is nothing to calibrate: that takes a `[calibrate]` table and no `[design]`. This experiment is for `epigrid run`".into())
    })
}

/// The last day that a calibration's tables have.
fn last_day(calibration: &Calibration) -> i64 {
    calibration.series().iter().map(|counts| internal::series_of(counts).last_day()).fold(0, i64::max)
        + calibration.project
}

/// The last step that a calibration can ask about, with this offset.
fn last_step(calibration: &Calibration, offset: i64) -> u64 {
    (offset + internal::observed_series(calibration).window(last_day(calibration)).last).max(0) as u64
}

/// The results of so many jobs.
fn collect_jobs<J: Jobs>(runner: &mut JobRunner<'_>, jobs: J, count: usize) -> Result<Vec<J::Output>> {
    let mut results = Vec::new();
    runner.run(jobs, 0..count as u32, &mut Progress::new(Stage::Writing, count as u64), &mut |ready, _| {
        results.extend(ready);
        Ok(ControlFlow::Continue(()))
    })?;
    Ok(results)
}

/// Performs an executor's task, or returns `None` if it is not a calibration's.
pub fn perform_task(settings: &Settings, task: &[u8]) -> Option<Result<Vec<u8>>> {
    Some(match kind_of_jobs(task)?.as_str() {
        abc::Proposals::KIND => perform_jobs::<abc::Proposals>(settings, task),
        abc::Replays::KIND => perform_jobs::<abc::Replays>(settings, task),
        pmcmc::Assignment::KIND => perform_jobs::<pmcmc::Assignment>(settings, task),
        pmcmc::Projections::KIND => perform_jobs::<pmcmc::Projections>(settings, task),
        pmcmc::Estimates::KIND => perform_jobs::<pmcmc::Estimates>(settings, task),
        _ => return None,
    })
}
