//! What is kept of runs that were computed ahead. Stages have fixed lengths, so a run's infections give all its counts.

use crate::{
    Seed,
    models::sir::{
        rules::{Rules, State},
        tuned::band::Counts,
    },
};

/// More runs share the fixed cost of a step better, until their outbreaks no longer fit a core's own cache.
pub const MAX_RUNS: usize = 32;

pub struct Record {
    pub seed: Seed,
    /// The counts at step 0.
    pub initial: Counts,
    /// The last step that the record covers.
    pub last_step: u64,
    /// The steps in which the first and the last column first held a case.
    pub sides_reached: [Option<u64>; 2],
}

impl Record {
    pub fn has_spanned(&self, step: u64) -> bool {
        self.sides_reached.iter().all(|reached| reached.is_some_and(|reached| reached <= step))
    }
}

#[derive(Default)]
pub struct Records {
    pub runs: Vec<Record>,
    /// Each run's infections in each step from 1 on. The steps after the last have none.
    pub infections: Vec<[u32; MAX_RUNS]>,
}

impl Records {
    /// Takes a run's `counts` from the step before `step` to `step`.
    #[inline(always)]
    pub fn advance(&self, rules: &Rules, run: usize, step: u64, counts: &mut Counts) {
        let infected_before =
            |steps: u64| self.infections.get(step.wrapping_sub(steps + 1) as usize).map_or(0, |row| row[run].into());
        let mut recovered = infected_before(rules.latent_steps + rules.infectious_steps);
        // The initial cases have no latent stage.
        if step == rules.infectious_steps {
            recovered += self.runs[run].initial.states[State::Infected as usize];
        }
        counts.advance(rules, infected_before(0), infected_before(rules.latent_steps), recovered);
    }
}
