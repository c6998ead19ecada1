//! `sir`: a cellular automaton in which people are infected, infect their neighbours and recover.
//!
//! [`schema`] declares the parameters, [`rules`] turns them into constants, and [`stream`] assigns the random draws.
//! [`reference`] is the plain implementation, and [`tuned`] computes the same results quickly.
//! `docs/models/sir.md` has the rules, and `docs/reference/sir.md` explains the kernel.

mod initial_cases;
mod reference;
mod rules;
mod schema;
mod stream;
mod tuned;

use std::sync::Arc;

use rules::{Rules, State, Transmission};

use crate::{
    Actions, Backend, Model, ParamError, Params, Point, Schema, Seed, Simulation, Tally, backend::dispatch, map::Maps,
};

pub struct Sir(Arc<Schema>);

impl Sir {
    pub fn new() -> Self {
        Self(Arc::new(schema::schema()))
    }
}

impl Model for Sir {
    fn schema(&self) -> &Arc<Schema> {
        &self.0
    }

    fn resolve(&self, params: &mut Params) -> Result<(), ParamError> {
        schema::apply_preset(params);
        initial_cases::resolve(params)?;
        Maps::resolve(params, &["density"], if params.word("start") == "edge" { &[] } else { &["initial_infected"] })
    }

    fn keep_busy(&self, params: &mut Params) {
        params.imply("p_infect", 0.1);
        params.imply("initial_infected", params.size().cells().div_ceil(100));
    }

    fn prepare(&self, params: &Params) -> Result<Box<dyn Point>, ParamError> {
        Ok(Box::new(Rules::read(params)?))
    }
}

impl Point for Rules {
    fn memory(&self, backend: Backend, max_steps: u64) -> u64 {
        dispatch!(backend, simd => tuned::memory(simd, self, max_steps), else reference::memory(self))
    }

    fn could_reignite(&self, tally: &Tally, params: &Params, actions: &Actions) -> bool {
        let any = |state: State| tally.counts[state as usize] > 0;
        let wanes = self.immune_steps.is_some();
        Transmission::read(params, self.live_positions).can_reignite(&tally.counts, wanes)
            || actions.infect > 0 && (any(State::Susceptible) || any(State::Recovered) && wanes)
    }

    fn simulation(&self, backend: Backend) -> Box<dyn Simulation> {
        dispatch!(backend, simd => tuned::simulation(simd, self), else Box::new(reference::Reference::new(self, Seed(0))))
    }
}
