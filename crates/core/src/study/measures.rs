//! Measures: outputs that an experiment defines by a formula, for each step or as a statistic of a whole run.

use crate::{
    Column, ColumnType, Schema, Value,
    expression::{Formula, Source},
};

#[derive(Clone, Debug)]
pub struct StepMeasure {
    pub name: String,
    pub formula: Formula,
    /// Whether it uses a count of events, which is 0 once the run has ended.
    pub uses_events: bool,
    /// Whether it uses `t` or a forced parameter, and so has no value once the run has ended.
    pub uses_time: bool,
}

impl StepMeasure {
    pub(super) fn new(name: String, formula: Formula, schema: &Schema) -> Self {
        let (sources, study) = (formula.sources(), &schema.study);
        let uses_events = sources.iter().any(|source| match *source {
            Source::Output(index) => schema.step_outputs[index].counts_events,
            Source::Measure(index) => study.step_measures[index].uses_events,
            other => other == Source::NewInfections,
        });
        let uses_time = sources.iter().any(|source| match *source {
            Source::Param(index) => study.forcing.iter().any(|forcing| forcing.param == index),
            Source::Measure(index) => study.step_measures[index].uses_time,
            other => other == Source::Step,
        });
        Self { name, formula, uses_events, uses_time }
    }

    pub fn column(&self) -> Column {
        let column = Column::new(&self.name, ColumnType::Real, &format!("The measure `{}`.", self.formula));
        Column { counts_events: self.uses_events, ..column }
    }
}

/// How the steps of a run are reduced to one value. Steps at which the formula is null are skipped.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[allow(missing_docs)]
pub enum Statistic {
    Max,
    Min,
    Sum,
    Mean,
    Last,
    StepOfMax,
    FirstStep,
}

impl Statistic {
    /// Every statistic.
    pub const ALL: [Self; 7] =
        [Self::Max, Self::Min, Self::Sum, Self::Mean, Self::Last, Self::StepOfMax, Self::FirstStep];

    /// Its key in an experiment file.
    pub fn name(self) -> &'static str {
        ["max", "min", "sum", "mean", "last", "step_of_max", "first_step"][self as usize]
    }
}

#[derive(Clone, Debug)]
pub struct RunMeasure {
    pub name: String,
    pub statistic: Statistic,
    pub formula: Formula,
}

impl RunMeasure {
    pub fn column(&self) -> Column {
        let formula = &self.formula;
        let (kind, meaning) = match self.statistic {
            Statistic::Max => (ColumnType::Real, format!("The highest `{formula}`.")),
            Statistic::Min => (ColumnType::Real, format!("The lowest `{formula}`.")),
            Statistic::Sum => (ColumnType::Real, format!("The sum of `{formula}` over the steps.")),
            Statistic::Mean => (ColumnType::Real, format!("The mean of `{formula}` over the steps.")),
            Statistic::Last => (ColumnType::Real, format!("The last value of `{formula}`.")),
            Statistic::StepOfMax => (ColumnType::Int, format!("The first step at which `{formula}` was highest.")),
            Statistic::FirstStep => (ColumnType::Int, format!("The first step at which `{formula}` held, or null.")),
        };
        Column::new(&self.name, kind, &meaning)
    }
}

/// A statistic of the steps so far.
#[derive(Clone, Copy, Default)]
pub struct Accumulator {
    /// The steps that have counted.
    steps: u64,
    value: f64,
    step: u64,
}

impl Accumulator {
    #[inline]
    pub fn add(&mut self, statistic: Statistic, value: f64, step: u64) {
        let is_first = self.steps == 0;
        match statistic {
            _ if !value.is_finite() => return,
            Statistic::FirstStep if value == 0.0 || !is_first => return,
            Statistic::Sum | Statistic::Mean => self.value += value,
            Statistic::Max | Statistic::StepOfMax if !is_first && value <= self.value => {}
            Statistic::Min if !is_first && value >= self.value => {}
            _ => (self.value, self.step) = (value, step),
        }
        self.steps += 1;
    }

    pub fn result(self, statistic: Statistic) -> Value {
        match statistic {
            _ if self.steps == 0 || !self.value.is_finite() => Value::Null,
            Statistic::StepOfMax | Statistic::FirstStep => self.step.into(),
            Statistic::Mean => Value::Real(self.value / self.steps as f64),
            _ => Value::Real(self.value + 0.0),
        }
    }
}
