//! `town`: people among water and medical facilities, who infect each other at a distance.
//!
//! [`schema`] declares the parameters, [`rules`] turns them into constants, and [`stream`] says which random draw is
//! used for what. [`reference`] follows the rules cell by cell, and [`tuned`] makes the same draws from lists of cases.
//! Both sample infections through [`transmission`]. `docs/models/town.md` states the rules.

mod reference;
mod rules;
mod schema;
mod state;
mod stream;
mod transmission;
mod tuned;

use std::sync::Arc;

use reference::Reference;
use rules::Rules;
use state::State;
use tuned::Tuned;

use crate::{
    Actions, Backend, Model, ParamError, Params, Point, Schema, Simulation, Tally, backend::dispatch, map::Maps,
};

pub struct Town(Arc<Schema>);

impl Town {
    pub fn new() -> Self {
        Self(Arc::new(schema::schema()))
    }
}

impl Model for Town {
    fn schema(&self) -> &Arc<Schema> {
        &self.0
    }

    fn resolve(&self, params: &mut Params) -> Result<(), ParamError> {
        Maps::resolve(params, &["p_w", "p_m", "p_h"], &["p_v", "p_ii"])
    }

    fn prepare(&self, params: &Params) -> Result<Box<dyn Point>, ParamError> {
        Ok(Box::new(Rules::read(params)))
    }
}

impl Point for Rules {
    fn memory(&self, backend: Backend, _max_steps: u64) -> u64 {
        let own = if backend == Backend::REFERENCE { reference::memory(self) } else { tuned::memory(self) };
        // `d_e` can change during a run, so any point may need either sampler.
        own + transmission::memory(self.size)
    }

    fn could_reignite(&self, tally: &Tally, _: &Params, actions: &Actions) -> bool {
        actions.infect > 0 && tally.counts[State::Healthy as usize] > 0
    }

    fn simulation(&self, backend: Backend) -> Box<dyn Simulation> {
        dispatch!(backend, simd => Box::new(Tuned::new(simd, self)), else Box::new(Reference::new(self)))
    }
}
