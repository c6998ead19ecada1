//! Infection on the sparse path: each infected case makes one trial per neighbour.

use crate::{
    Seed,
    geometry::{Cell, Geometry},
    models::sir::{rules::State, stream::SparseTrials},
};

#[derive(Clone)]
pub struct SparsePath {
    /// All cases so far, in order of infection.
    pub cases: Vec<Cell>,
    pub trials: SparseTrials,
}

impl SparsePath {
    pub fn new(seed: Seed, p_infect: f64) -> Self {
        Self { cases: Vec::new(), trials: SparseTrials::new(seed, 0, p_infect) }
    }

    /// The cells that are infected in a step, given the `state` of each in the step before. A cell may be repeated.
    pub fn infections(&mut self, geometry: Geometry, state: impl Fn(Cell) -> State) -> Vec<Cell> {
        let infected = self.cases.iter().filter(|&&case| state(case) == State::Infected);
        // A target beyond a closed edge is `None`, but still uses up a trial.
        let targets = infected.flat_map(|&case| geometry.offsets().iter().map(move |&to| geometry.offset(case, to)));
        let hits = targets.zip(&mut self.trials).filter_map(|(target, success)| target.filter(|_| success));
        hits.filter(|&cell| state(cell) == State::Susceptible).collect()
    }
}
