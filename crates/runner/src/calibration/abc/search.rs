//! The ABC-SMC loop. Each run depends only on the seed, its generation, its number within that, and the previous
//! population, so neither threads nor a resume can change it.

use std::{
    ops::{ControlFlow, Range},
    sync::atomic::AtomicBool,
};

use epigrid_core::Backend;
use epigrid_experiment::Experiment;
use serde::{Deserialize, Serialize};

use super::{SearchState, distance::Simulator, proposal::Proposal};
use crate::{
    calibration::{particles::Particle, search_rng::SearchRng},
    error::Result,
    execute::{Consumer, Jobs},
    plan::{Progress, Stage},
};

#[derive(Clone, Copy, Serialize, Deserialize)]
pub struct SearchConfig {
    pub seed: u64,
    pub dimensions: usize,
    pub particles: usize,
    pub max_runs: u64,
}

/// The runs of one generation.
#[derive(Serialize, Deserialize)]
pub struct Proposals {
    config: SearchConfig,
    generation: usize,
    population: Vec<Particle>,
}

/// A run as a particle if it was accepted, and its cell-steps.
pub type Proposed = (Option<Particle>, u128);

impl Proposals {
    /// `distance_of` makes a run from its shares, its seed, a tolerance and a cancellation flag. It returns the run's
    /// distance, unless that is above the tolerance, and its cell-steps.
    pub fn with_distance(
        self,
        distance_of: impl Fn(&[f64], u64, f64, &AtomicBool) -> (Option<f64>, u128),
    ) -> impl Fn(u32, &AtomicBool) -> Proposed {
        let proposal = Proposal::new(&self.population, self.config.dimensions);
        let worst = self.population.last().map_or((f64::MAX, u64::MAX), Particle::rank);
        move |index, cancel| {
            let mut rng = SearchRng::new(self.config.seed, self.generation, index.into());
            let (seed, shares) = (rng.seed(), proposal.draw(&mut rng));
            let (distance, cell_steps) = distance_of(&shares, seed, worst.0, cancel);
            let accepted = distance.filter(|&distance| (distance, seed) < worst);
            (accepted.map(|distance| Particle { weight: proposal.weight(&shares), shares, seed, distance }), cell_steps)
        }
    }
}

impl Jobs for Proposals {
    type Output = Proposed;
    const KIND: &str = "proposals";

    fn prepare(
        self,
        experiment: Experiment,
        backend: Backend,
    ) -> impl Fn(u32, &AtomicBool) -> Proposed + Send + Sync + 'static {
        let simulator = Simulator::new(&experiment, backend);
        self.with_distance(move |shares, seed, tolerance, cancel| {
            simulator
                .start(shares, seed, cancel)
                .map_or((None, 0), |mut run| (run.distance(tolerance), run.cell_steps()))
        })
    }
}

/// Continues a search until it is over, and returns the cell-steps of the runs that it used. `run` makes some runs of a
/// generation. `checkpoint` is called many times a second, and may save the state.
pub fn run_generations(
    search: &mut SearchState,
    config: SearchConfig,
    mut run: impl FnMut(Proposals, Range<u32>, &mut Progress, Consumer<'_, Proposed>) -> Result<()>,
    mut checkpoint: impl FnMut(&SearchState) -> Result<()>,
) -> Result<u128> {
    let mut cell_steps = 0;
    while !search.is_over(config.max_runs) {
        let generation = search.generations.len();
        // The limit on `max_runs` keeps these within 32 bits.
        let numbers = search.open_runs as u32..(search.open_runs + config.max_runs - search.runs()) as u32;
        let stage = Stage::Calibrating { generation: generation as u32 + 1 };
        let mut progress = Progress { stage, done: search.runs(), total: config.max_runs, cell_steps };
        let proposals = Proposals { config, generation, population: search.population.clone() };
        run(proposals, numbers, &mut progress, &mut |results, progress| {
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
