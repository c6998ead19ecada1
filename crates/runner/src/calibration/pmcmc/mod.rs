//! The exact posterior, by particle marginal Metropolis-Hastings (Andrieu, Doucet and Holenstein 2010).
//!
//! A [`particle_filter`] estimates the likelihood of the parameters without bias, so Markov chains that use its estimates
//! sample the exact posterior. The [`sampler`] leads many chains from the prior to the posterior by tempering, tunes the
//! [`proposal`] and the size of the filter on the way, and then samples until the chains agree.
//! `docs/reference/calibration-method.md` gives the reasons.

mod chains;
mod diagnostics;
mod likelihood;
mod particle_filter;
mod projection;
mod proposal;
mod sampler;
mod statistics;
mod tables;
mod target;

use std::ops::ControlFlow;

pub use chains::Assignment;
pub use diagnostics::assess_fit;
pub use likelihood::{Estimates, log_likelihoods};
pub use projection::{Projections, summarize};
pub use sampler::Sampler;
pub use tables::generations_table;

use crate::{
    error::Result,
    execute::JobRunner,
    plan::{Progress, Stage},
};

/// Continues until the sampler ends, or its next job would exceed `max_runs`. `checkpoint` is called many times a second.
pub fn run_generations(
    sampler: &mut Sampler,
    max_runs: u64,
    runner: &mut JobRunner<'_>,
    mut checkpoint: impl FnMut(&Sampler) -> Result<()>,
) -> Result<()> {
    loop {
        let (numbers, passes) = sampler.next_jobs(max_runs);
        if numbers.is_empty() {
            return sampler.check_possible();
        }
        let (stage, done) = (Stage::Calibrating { generation: sampler.generations.len() as u32 + 1 }, sampler.runs());
        let mut progress = Progress { stage, done, total: done + passes, cell_steps: 0 };
        runner.run(sampler.assignment(), numbers, &mut progress, &mut |outcomes, progress| {
            outcomes.for_each(|outcome| sampler.record(outcome));
            progress.done = sampler.runs();
            checkpoint(sampler).map(|()| ControlFlow::Continue(()))
        })?;
    }
}
