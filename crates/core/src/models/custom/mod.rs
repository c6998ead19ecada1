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

mod reference;
mod rules;
mod stream;
mod tuned;

use std::sync::Arc;

use rules::Rules;

pub use super::definition::{Amount, Definition, Flaw, Part, Quantity, Rule, Spread, State};
use super::definition::{program::Program, schema, validate};
use crate::{
    Actions, Backend, Color, Geometry, Model, Param, ParamError, Params, Point, Schema, Simulation, Tally,
    backend::dispatch, map::Maps,
};

/// The schema before any state or rule.
pub(super) fn base_schema() -> Schema {
    let mut schema =
        Schema::new(Custom::NAME, "A cellular automaton whose states and rules the experiment file gives.");
    let [map, density_map] = Maps::params("density");
    let meaning = "Gives the size, and each cell's chance of keeping its person. The others start `empty`.".into();
    schema.params.extend(Geometry::params().into_iter().chain([map, Param { meaning, ..density_map }]));
    schema
}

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
        self.definition().keep_busy(params);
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
        self.shared.could_reignite(tally, params, actions)
    }

    fn check_changed(&self, params: &Params) -> Result<(), ParamError> {
        self.program.check_changed(params)
    }

    fn has_susceptibles(&self, tally: &Tally) -> bool {
        self.shared.has_susceptibles(tally)
    }

    fn simulation(&self, backend: Backend) -> Box<dyn Simulation> {
        dispatch!(backend, simd => Box::new(tuned::Tuned::new(simd, self)), else Box::new(reference::Reference::new(self)))
    }
}
