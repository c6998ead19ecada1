//! The generations of a search. Each run is a function of the seed, its generation, its number there, and the
//! population before it, so that neither threads nor a resume can change it.

use std::{
    ops::ControlFlow,
    sync::{Arc, atomic::AtomicBool},
};

use super::{
    population::{Particle, Search},
    proposal::{Dice, Proposal},
};
use crate::{
    error::Result,
    execute::WorkerPool,
    watch::{Progress, Stage},
};

/// What a search is asked to do.
#[derive(Clone, Copy)]
pub struct Goal {
    pub seed: u64,
    pub dimensions: usize,
    pub particles: usize,
    pub max_runs: u64,
}

/// Makes a run from its shares and its seed. Gives its distance unless that is above a tolerance, and its cell-steps.
pub type Measure = Arc<dyn Fn(&[f64], u64, f64, &AtomicBool) -> (Option<f64>, u128) + Send + Sync>;

/// Carries a search on until it is over, and returns the cell-steps of the runs that it used. `keep` is called many
/// times a second, and may store how it stands.
pub fn carry_on(
    search: &mut Search,
    goal: Goal,
    measure: &Measure,
    pool: &WorkerPool,
    mut keep: impl FnMut(&Search) -> Result<()>,
) -> Result<u128> {
    let mut cell_steps = 0;
    while !search.is_over(goal.max_runs) {
        let (generation, proposal) = (search.generations.len(), Proposal::new(&search.population, goal.dimensions));
        let (worst, measure) = (search.population.last().map_or((f64::MAX, u64::MAX), Particle::rank), measure.clone());
        let attempt = move |index: u32, halt: &AtomicBool| {
            let mut dice = Dice::new(goal.seed, generation, index.into());
            let (seed, shares) = (dice.seed(), proposal.draw(&mut dice));
            let (distance, cell_steps) = measure(&shares, seed, worst.0, halt);
            let accepted = distance.filter(|&distance| (distance, seed) < worst);
            (accepted.map(|distance| Particle { weight: proposal.weight(&shares), shares, seed, distance }), cell_steps)
        };
        // The limit on `max_runs` keeps these within 32 bits.
        let numbers = search.open_runs as u32..(search.open_runs + goal.max_runs - search.runs()) as u32;
        let stage = Stage::Calibrating { generation: generation as u32 + 1 };
        let mut progress = Progress { stage, done: search.runs(), total: goal.max_runs, cell_steps };
        pool.run_in_order(numbers, attempt, &mut progress, |results, progress| {
            let mut flow = ControlFlow::Continue(());
            while flow.is_continue()
                && let Some((accepted, spent)) = results.next()
            {
                cell_steps += spent;
                flow = search.record(accepted, goal.particles);
            }
            (progress.done, progress.cell_steps) = (search.runs(), cell_steps);
            keep(search).map(|()| flow)
        })?;
    }
    Ok(cell_steps)
}
