//! `walkers`: people who move on a torus, are infected by their neighbours, and lose and regain health.
//!
//! [`schema`] declares the parameters, [`rules`] turns them into constants, and [`stream`] says which random draw is
//! used for what. [`reference`] follows the rules cell by cell, and [`tuned`] makes the same draws on vectors and
//! threads. Both use the remaining modules. `docs/models/walkers.md` states the rules.

mod outputs;
mod placement;
mod reference;
mod rules;
mod schema;
mod selection;
mod stream;
mod strip_layout;
mod tuned;

use std::sync::Arc;

use reference::Reference;
use rules::{Rules, State};
use stream::Day;
use tuned::Tuned;

use crate::{Actions, Backend, Model, ParamError, Params, Point, Schema, Simulation, Tally, backend::dispatch};

pub struct Walkers(Arc<Schema>);

impl Walkers {
    pub fn new() -> Self {
        Self(Arc::new(schema::schema()))
    }
}

impl Model for Walkers {
    fn schema(&self) -> &Arc<Schema> {
        &self.0
    }

    /// The default `initial_infected` shrinks to fit a tiny population. An explicit value does not.
    fn resolve(&self, params: &mut Params) -> Result<(), ParamError> {
        params.imply("initial_infected", params.count("initial_infected").min(params.count("people")));
        Ok(())
    }

    fn keep_busy(&self, params: &mut Params) {
        params.imply("people", params.size().cells() * 3 / 10);
        params.imply("initial_infected", params.count("people").div_ceil(100));
    }

    fn prepare(&self, params: &Params) -> Result<Box<dyn Point>, ParamError> {
        let rules = Rules::read(params);
        rules.check()?;
        Ok(Box::new(rules))
    }
}

impl Point for Rules {
    fn memory(&self, backend: Backend, _max_steps: u64) -> u64 {
        dispatch!(backend, _simd => tuned::memory(self), else reference::memory(self))
    }

    fn could_reignite(&self, tally: &Tally, _: &Params, actions: &Actions) -> bool {
        let any = |state: State| tally.counts[state as usize] > 0;
        actions.infect > 0 && (any(State::Susceptible) || any(State::Immune) && self.immune_steps.is_some())
    }

    fn simulation(&self, backend: Backend) -> Box<dyn Simulation> {
        let reference = || Reference::new(self, Day::default());
        dispatch!(backend, simd => Box::new(Tuned::new(simd, self)), else Box::new(reference()))
    }
}
