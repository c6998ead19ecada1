//! `walkers`: people who move on a torus, catch an infection from their neighbours, and lose and regain health.
//!
//! [`reference`] reads like the rules. [`tuned`] makes the same draws on vectors and threads.

mod fold;
mod ledger;
mod lottery;
mod placement;
mod reference;
mod rules;
mod schema;
mod stream;
mod tuned;

use std::sync::Arc;

use reference::Reference;
use rules::{Rules, State};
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

    /// The default number of first cases gives way to a tiny population. One that was asked for does not.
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
        dispatch!(backend, simd => Box::new(Tuned::new(simd, self)), else Box::new(Reference::new(self)))
    }
}
