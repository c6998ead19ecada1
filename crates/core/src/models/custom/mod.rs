//! `custom`: a cellular automaton whose states and rules the user writes.
//!
//! A [`Definition`] is validated once and becomes a [`Custom`] model. Its reference implementation reads like the
//! rules, and its tuned kernels compute the same results on bit planes.
//!
//! ```
//! use epigrid_core::models::custom::{Amount, Custom, Definition, Rule, State};
//!
//! let (healthy, mut sick) = (State::new("healthy"), State::new("sick"));
//! (sick.active, sick.initial_count) = (true, Some(Amount::Number(5.0)));
//! let mut infection = Rule::new(0, 1);
//! (infection.near, infection.p) = (vec![1], Amount::Param("beta".into()));
//! let model = Custom::new(Definition::new(vec![healthy, sick], vec![infection]))?;
//! # Ok::<(), epigrid_core::models::custom::Flaw>(())
//! ```

mod definition;
mod program;
mod reachability;
mod reference;
mod rules;
mod run_state;
mod schema;
mod stream;
mod tuned;
mod validate;

use std::sync::Arc;

pub use definition::{Amount, Definition, Part, Quantity, Rule, Spread, State};
use program::Program;
use reachability::{Reachability, occupied};
use rules::Rules;
pub use validate::Flaw;

use crate::{
    Actions, Backend, Color, Model, ParamError, Params, Point, Schema, Simulation, Tally, Value, backend::dispatch,
    map::Maps,
};

/// The model of a [`Definition`].
pub struct Custom {
    program: Arc<Program>,
    schema: Arc<Schema>,
}

impl Custom {
    /// The model's name in experiment files.
    pub const NAME: &str = "custom";

    /// Validates a definition and makes it a model.
    pub fn new(definition: Definition) -> Result<Self, Flaw> {
        validate::validate(&definition)?;
        let schema = schema::schema(&definition);
        Ok(Self { program: Arc::new(Program::new(definition, &schema)?), schema: Arc::new(schema) })
    }

    /// The model's states and rules.
    pub fn definition(&self) -> &Definition {
        &self.program.definition
    }

    /// The model that represents `custom` in the list of built-in models.
    pub(super) fn example() -> Self {
        let state = |name, color| State { color: Some(color), ..State::new(name) };
        let sick = State { active: true, initial_share: Some(Amount::Number(0.01)), ..state("sick", Color::RED) };
        let states = vec![state("susceptible", Color::WHITE), sick, state("well", Color::GREEN)];
        let rules = vec![
            Rule { near: vec![1], p: Amount::Number(0.1), ..Rule::new(0, 1) },
            Rule { after: Amount::Number(5.0), ..Rule::new(1, 2) },
        ];
        Self::new(Definition::new(states, rules)).expect("the example has no mistake")
    }
}

impl Model for Custom {
    fn schema(&self) -> &Arc<Schema> {
        &self.schema
    }

    fn resolve(&self, params: &mut Params) -> Result<(), ParamError> {
        Maps::resolve(params, &[], &[])
    }

    fn keep_busy(&self, params: &mut Params) {
        for (_, quantity, name) in self.definition().mentions() {
            let busy = match quantity {
                Quantity::InitialCount => params.size().cells().div_ceil(100).into(),
                Quantity::InitialShare => Value::Real(0.01),
                Quantity::P | Quantity::Far => Value::Real(0.1),
                Quantity::After => Value::Int(5),
                Quantity::WaitMean | Quantity::WaitSd => Value::Real(5.0),
            };
            params.imply(name, busy);
        }
    }

    fn prepare(&self, params: &Params) -> Result<Box<dyn Point>, ParamError> {
        Ok(Box::new(Rules::read(&self.program, params)?))
    }
}

impl Point for Rules {
    fn memory(&self, backend: Backend, max_steps: u64) -> u64 {
        dispatch!(backend, simd => tuned::memory(simd, self, max_steps), else reference::memory(self))
    }

    fn could_reignite(&self, tally: &Tally, params: &Params, actions: &Actions) -> bool {
        let mut transitions = self.transitions.clone();
        for (index, rule) in transitions.iter_mut().enumerate() {
            // An uncertain chance allows for every value that forcing may give.
            let value = |quantity| {
                self.program
                    .changed_value(index, quantity, params)
                    .ok()
                    .filter(|_| !self.program.may_vary(index, quantity, params))
            };
            (rule.p, rule.far) = (value(Quantity::P).unwrap_or(0.5), value(Quantity::Far).unwrap_or(0.5));
        }
        Reachability::new(&transitions).with_actions(self, actions).can_reignite(self.active, occupied(&tally.counts))
    }

    fn check_changed(&self, params: &Params) -> Result<(), ParamError> {
        self.program.check_changed(params)
    }

    fn has_susceptibles(&self, tally: &Tally) -> bool {
        self.infection().is_some_and(|(from, _)| tally.counts[from] > 0)
    }

    fn simulation(&self, backend: Backend) -> Box<dyn Simulation> {
        dispatch!(backend, simd => Box::new(tuned::Tuned::new(simd, self)), else Box::new(reference::Reference::new(self)))
    }
}
