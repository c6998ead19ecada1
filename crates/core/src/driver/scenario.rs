//! A scenario: a model with checked parameter values and interventions, ready to run.

use std::sync::Arc;

use super::intervention::{Intervention, Rule};
use crate::{Backend, Model, ParamError, Params, Point, Schema, Size};

/// Everything that determines a run except its seed. Cloning a scenario is cheap.
#[derive(Clone)]
pub struct Scenario(Arc<Prepared>);

struct Prepared {
    params: Params,
    size: Size,
    point: Box<dyn Point>,
    interventions: Vec<Intervention>,
    rules: Vec<Rule>,
    day_of_step_zero: i64,
}

impl Scenario {
    /// Resolves the values that follow from others, and checks them all against each other.
    pub fn new(model: &dyn Model, params: Params) -> Result<Self, ParamError> {
        Self::with_interventions(model, params, Vec::new())
    }

    /// Like [`Self::new`], with interventions. They apply, and report, in the order of their names.
    pub fn with_interventions(
        model: &dyn Model,
        mut params: Params,
        mut interventions: Vec<Intervention>,
    ) -> Result<Self, ParamError> {
        model.resolve(&mut params)?;
        let size = params.size();
        size.check()?;
        let point = model.prepare(&params)?;
        interventions.sort_by(|a, b| a.name.cmp(&b.name));
        let (mut rules, mut enabled) = (Vec::new(), 0);
        for intervention in &interventions {
            rules.push(intervention.rule(model.schema(), size, enabled)?);
            enabled += usize::from(intervention.is_enabled());
        }
        Ok(Self(Arc::new(Prepared { params, size, point, interventions, rules, day_of_step_zero: 0 })))
    }

    /// A square grid with cases all over it, on which to measure the model's speed.
    pub fn busy(model: &dyn Model, side: u32) -> Result<Self, ParamError> {
        let mut params = Params::defaults(model.schema());
        ["width", "height"].into_iter().try_for_each(|name| params.set(name, u64::from(side).into()))?;
        model.keep_busy(&mut params);
        Self::new(model, params)
    }

    /// Places a new scenario in the calendar, for the forcing that has dates.
    #[doc(hidden)]
    pub fn starting_on(mut self, day: i64) -> Self {
        Arc::get_mut(&mut self.0).expect("the scenario is new").day_of_step_zero = day;
        self
    }

    /// The days from 1970-01-01 to step 0, or 0 if no forcing has dates.
    #[doc(hidden)]
    pub fn day_of_step_zero(&self) -> i64 {
        self.0.day_of_step_zero
    }

    /// The model's schema.
    pub fn schema(&self) -> &Schema {
        self.0.params.schema()
    }

    /// The resolved values.
    pub fn params(&self) -> &Params {
        &self.0.params
    }

    /// The size of the grid.
    pub fn size(&self) -> Size {
        self.0.size
    }

    /// An upper estimate of the bytes that one run needs.
    pub fn memory(&self, backend: Backend, max_steps: u64) -> u64 {
        self.0.point.memory(backend, max_steps)
    }

    /// The interventions, in the order of their names.
    pub fn interventions(&self) -> &[Intervention] {
        &self.0.interventions
    }

    pub(super) fn rules(&self) -> &[Rule] {
        &self.0.rules
    }

    pub(super) fn point(&self) -> &dyn Point {
        self.0.point.as_ref()
    }
}
