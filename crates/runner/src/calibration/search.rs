//! The generations of a search. Each run is a function of the seed, its generation, its number there, and the
//! population before it, so that neither threads nor a resume can change it.

use std::sync::{Mutex, atomic::AtomicBool};

use super::{
    population::{Particle, Search},
    proposal::{Dice, Proposal},
};
use crate::{
    crew::{Crew, locked},
    error::Result,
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
pub type Measure<'a> = &'a (dyn Fn(&[f64], u64, f64, &AtomicBool) -> (Option<f64>, u128) + Sync);

/// Carries a search on until it is over. `keep` is called many times a second, and may store how it stands.
pub fn carry_on(
    search: &Mutex<Search>,
    goal: Goal,
    measure: Measure<'_>,
    crew: &Crew,
    mut keep: impl FnMut() -> Result<()>,
) -> Result<()> {
    let cell_steps = Mutex::new(0);
    loop {
        let before = locked(search).clone();
        if before.is_over(goal.max_runs) {
            return Ok(());
        }
        let (generation, proposal) = (before.generations.len(), Proposal::new(&before.population, goal.dimensions));
        let worst = before.population.last().map_or((f64::MAX, u64::MAX), Particle::rank);
        let attempt = |index, halt: &AtomicBool| {
            let mut dice = Dice::new(goal.seed, generation, index);
            let (seed, shares) = (dice.seed(), proposal.draw(&mut dice));
            let (distance, cell_steps) = measure(&shares, seed, worst.0, halt);
            let accepted = distance.filter(|&distance| (distance, seed) < worst);
            (accepted.map(|distance| Particle { weight: proposal.weight(&shares), shares, seed, distance }), cell_steps)
        };
        let take = |(accepted, spent)| {
            *locked(&cell_steps) += spent;
            locked(search).record(accepted, goal.particles)
        };
        let stage = Stage::Calibrating { generation: generation as u32 + 1 };
        let tick = || {
            let done = locked(search).runs();
            let cell_steps = *locked(&cell_steps);
            crew.watch.report(Progress { stage, done, total: goal.max_runs, cell_steps });
            keep()
        };
        crew.in_order(before.open_runs..before.open_runs + goal.max_runs - before.runs(), attempt, take, tick)?;
    }
}
