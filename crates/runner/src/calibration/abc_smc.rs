//! The ABC-SMC loop. Each run depends only on the seed, its generation, its number within that, and the previous
//! population, so neither threads nor a resume can change it.

use std::{
    ops::ControlFlow,
    sync::{Arc, atomic::AtomicBool},
};

use super::{
    population::{Particle, SearchState},
    proposal::{Proposal, SearchRng},
};
use crate::{
    error::Result,
    execute::WorkerPool,
    plan::{Progress, Stage},
};

#[derive(Clone, Copy)]
pub struct SearchConfig {
    pub seed: u64,
    pub dimensions: usize,
    pub particles: usize,
    pub max_runs: u64,
}

/// Makes a run from its shares, its seed, a tolerance and a cancellation flag. Returns the run's distance, unless that
/// is above the tolerance, and its cell-steps.
pub type DistanceFn = Arc<dyn Fn(&[f64], u64, f64, &AtomicBool) -> (Option<f64>, u128) + Send + Sync>;

/// Continues a search until it is over, and returns the cell-steps of the runs that it used. `checkpoint` is called
/// many times a second, and may save the state.
pub fn run_generations(
    search: &mut SearchState,
    config: SearchConfig,
    distance_of: &DistanceFn,
    pool: &WorkerPool,
    mut checkpoint: impl FnMut(&SearchState) -> Result<()>,
) -> Result<u128> {
    let mut cell_steps = 0;
    while !search.is_over(config.max_runs) {
        let (generation, proposal) = (search.generations.len(), Proposal::new(&search.population, config.dimensions));
        let (worst, distance_of) =
            (search.population.last().map_or((f64::MAX, u64::MAX), Particle::rank), distance_of.clone());
        let make_run = move |index: u32, cancel: &AtomicBool| {
            let mut rng = SearchRng::new(config.seed, generation, index.into());
            let (seed, shares) = (rng.seed(), proposal.draw(&mut rng));
            let (distance, cell_steps) = distance_of(&shares, seed, worst.0, cancel);
            let accepted = distance.filter(|&distance| (distance, seed) < worst);
            (accepted.map(|distance| Particle { weight: proposal.weight(&shares), shares, seed, distance }), cell_steps)
        };
        // The limit on `max_runs` keeps these within 32 bits.
        let numbers = search.open_runs as u32..(search.open_runs + config.max_runs - search.runs()) as u32;
        let stage = Stage::Calibrating { generation: generation as u32 + 1 };
        let mut progress = Progress { stage, done: search.runs(), total: config.max_runs, cell_steps };
        pool.run_in_order(numbers, make_run, &mut progress, |results, progress| {
            let mut flow = ControlFlow::Continue(());
            while flow.is_continue()
                && let Some((accepted, spent)) = results.next()
            {
                cell_steps += spent;
                flow = search.record(accepted, config.particles);
            }
            (progress.done, progress.cell_steps) = (search.runs(), cell_steps);
            checkpoint(search).map(|()| flow)
        })?;
    }
    Ok(cell_steps)
}
