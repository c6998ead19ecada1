//! What an experiment adds to any model: its own parameters, [`forcing`], [`measures`], and how counts are [`report`]ed.
//!
//! They become part of the model's [`Schema`], so every table and page that is built from a schema shows them. The driver
//! does the rest. A model only sees parameters that change between steps.

mod forcing;
mod measures;
mod noise;
mod report;

use std::sync::Arc;

pub use forcing::Factor;
pub(crate) use forcing::{Forcing, ForcingState};
pub use measures::Statistic;
pub(crate) use measures::{Accumulator, RunMeasure, StepMeasure};
pub use noise::Noise;
pub use report::{Counted, Delay, Report};

use crate::{
    Domain, Model, Param, ParamError, Params, Point, Schema, Value,
    expression::{Formula, Source},
};

#[derive(Clone, Debug, Default)]
pub(crate) struct Study {
    /// A factor that uses another forced parameter comes after that one's.
    pub forcing: Vec<Forcing>,
    pub step_measures: Vec<StepMeasure>,
    pub run_measures: Vec<RunMeasure>,
    pub reports: Vec<Report>,
    /// Whether each report has a column of its expected counts.
    pub shows_reports: bool,
    /// How many of the parameters, which are the last ones, the model itself does not have.
    pub added_params: usize,
}

impl Study {
    /// The measures that a formula uses, itself or through other measures.
    pub fn measures_behind(&self, formula: &Formula) -> Vec<&StepMeasure> {
        let mut found: Vec<&StepMeasure> = Vec::new();
        for (index, measure) in self.step_measures.iter().enumerate().rev() {
            let mut users = found.iter().map(|measure| &measure.formula).chain([formula]);
            if users.any(|user| user.sources().contains(&Source::Measure(index))) {
                found.push(measure);
            }
        }
        found
    }

    pub fn shown_reports(&self) -> &[Report] {
        if self.shows_reports { &self.reports } else { &[] }
    }
}

/// Extends a model. Add the parameters first, since formulas are looked up in the schema so far.
pub struct StudyBuilder {
    model: Arc<dyn Model>,
    schema: Schema,
}

impl StudyBuilder {
    /// Starts with the model as it is.
    pub fn new(model: Arc<dyn Model>) -> Self {
        Self { schema: Schema::clone(model.schema()), model }
    }

    /// The schema so far.
    pub fn schema(&self) -> &Schema {
        &self.schema
    }

    /// Adds a parameter that only expressions use.
    pub fn add_param(&mut self, name: &str, reporting_only: bool) {
        let param = Param::new(name, Domain::FINITE, Value::Null, "A number that an expression uses.");
        self.push_param(Param { live: true, reporting_only, ..param });
    }

    /// Adds a positive parameter of a report, and returns its position.
    pub fn add_report_param(&mut self, name: &str, default: Value, meaning: &str) -> usize {
        self.push_param(Param {
            reporting_only: true,
            ..Param::new(name, Domain::Positive(f64::INFINITY), default, meaning)
        });
        self.schema.params.len() - 1
    }

    fn push_param(&mut self, param: Param) {
        self.schema.params.push(Param { verbatim: true, ..param });
        Arc::make_mut(&mut self.schema.study).added_params += 1;
    }

    /// Sets the reports. If they are `shown`, each step has their expected counts.
    pub fn set_reports(&mut self, reports: Vec<Report>, shown: bool) {
        let study = Arc::make_mut(&mut self.schema.study);
        (study.reports, study.shows_reports) = (reports, shown);
    }

    /// Sets the factor on each of these live parameters. The error is a parameter whose factor is part of a cycle.
    pub fn set_forcing(&mut self, factors: Vec<(usize, Factor)>) -> Result<(), usize> {
        Arc::make_mut(&mut self.schema.study).forcing = Forcing::in_order(factors, &self.schema)?;
        Ok(())
    }

    /// Adds a measure of each step or, with a `statistic`, of each run.
    pub fn add_measure(&mut self, name: &str, statistic: Option<Statistic>, formula: Formula) {
        let name = name.into();
        match statistic {
            Some(statistic) => {
                Arc::make_mut(&mut self.schema.study).run_measures.push(RunMeasure { name, statistic, formula })
            }
            None => {
                let measure = StepMeasure::new(name, formula, &self.schema);
                Arc::make_mut(&mut self.schema.study).step_measures.push(measure);
            }
        }
    }

    /// The extended model.
    pub fn finish(self) -> Arc<dyn Model> {
        Arc::new(Extended { model: self.model, schema: Arc::new(self.schema) })
    }
}

/// A model with a longer schema. Its own parameters keep their positions.
struct Extended {
    model: Arc<dyn Model>,
    schema: Arc<Schema>,
}

impl Model for Extended {
    fn schema(&self) -> &Arc<Schema> {
        &self.schema
    }

    fn with_stream(&self, stream_version: u32) -> Option<Arc<dyn Model>> {
        let schema = Arc::new(Schema { stream_version, ..Schema::clone(&self.schema) });
        Some(Arc::new(Self { model: self.model.with_stream(stream_version)?, schema }))
    }

    fn resolve(&self, params: &mut Params) -> Result<(), ParamError> {
        self.model.resolve(params)
    }

    fn keep_busy(&self, params: &mut Params) {
        self.model.keep_busy(params);
    }

    fn prepare(&self, params: &Params) -> Result<Box<dyn Point>, ParamError> {
        let mut added = self.schema.params.iter().zip(params.values()).skip(self.model.schema().params.len());
        match added.find(|(_, value)| **value == Value::Null) {
            Some((Param { name, .. }, _)) => {
                Err(ParamError::new(&[name], format!("the parameter `{name}` has no value")))
            }
            None => self.model.prepare(params),
        }
    }
}

/// The forcing as canonical text, which is part of a run's identity. It is empty if there is none.
pub fn describe_forcing(schema: &Schema) -> String {
    schema.study.forcing.iter().map(|forcing| forcing.canonical(schema) + "\n").collect()
}

/// The measures as canonical text. It is empty if there are none.
pub fn describe_measures(Schema { study, .. }: &Schema) -> String {
    let of_steps = study.step_measures.iter().map(|own| (&own.name, "", &own.formula));
    let of_runs = study.run_measures.iter().map(|own| (&own.name, own.statistic.name(), &own.formula));
    of_steps
        .chain(of_runs)
        .map(|(name, statistic, formula)| format!("{name} = {statistic} {}\n", formula.canonical()))
        .collect()
}

/// The reports as canonical text. It is empty if there are none.
pub fn describe_reports(schema: &Schema) -> String {
    schema.study.reports.iter().map(Report::canonical).collect()
}
