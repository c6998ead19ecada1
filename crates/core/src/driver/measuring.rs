//! Evaluating measures and watched expressions on the latest step of a run.

use std::f64::consts::PI;

use super::{
    Run, Scenario,
    columns::{growth, share},
};
use crate::{
    Schema, Value,
    expression::{Formula, Source},
    study::{Accumulator, Counted},
};

/// The measures of one run.
#[derive(Clone, Default)]
pub(super) struct Measures {
    /// Each step measure in the latest step. Null is NaN.
    pub of_step: Vec<f64>,
    /// Each run measure over the steps before the latest, which can still be changed from outside, and over all steps.
    of_run: Vec<[Accumulator; 2]>,
}

impl Measures {
    pub fn restart(&mut self, Schema { study, .. }: &Schema) {
        self.of_step.resize(study.step_measures.len(), f64::NAN);
        self.of_run.clear();
        self.of_run.resize(study.run_measures.len(), Default::default());
    }

    /// Makes the latest step final.
    #[inline]
    pub fn close_step(&mut self) {
        self.of_run.iter_mut().for_each(|[before, all]| *before = *all);
    }

    pub fn run_values(&self, schema: &Schema) -> impl Iterator<Item = Value> {
        self.of_run.iter().zip(&schema.study.run_measures).map(|([_, all], measure)| all.result(measure.statistic))
    }
}

/// An infinite result is null too. Adding zero turns -0 into 0.
pub(super) fn finite_or_nan(value: f64) -> f64 {
    if value.is_finite() { value + 0.0 } else { f64::NAN }
}

impl Run {
    #[inline]
    pub(super) fn update_measures(&mut self) {
        let study = &self.scenario.schema().study;
        for (index, measure) in study.step_measures.iter().enumerate() {
            self.measures.of_step[index] = finite_or_nan(self.evaluate(&measure.formula));
        }
        for (index, measure) in study.run_measures.iter().enumerate() {
            let value = self.evaluate(&measure.formula);
            let [before, all] = &mut self.measures.of_run[index];
            *all = *before;
            all.add(measure.statistic, value, self.history.step);
        }
    }

    /// The value of a formula in the latest step, or NaN for null.
    #[doc(hidden)]
    #[inline]
    pub fn evaluate(&self, formula: &Formula) -> f64 {
        formula.evaluate(|source| self.read(source))
    }

    #[inline(always)]
    pub(super) fn read(&self, source: Source) -> f64 {
        let (history, tally) = (&self.history, &self.tally);
        // Counts are below 2^63, and a signed integer converts in one instruction.
        let real = |count: u64| count as i64 as f64;
        match source {
            Source::Param(index) => self.params().number_at(index),
            Source::Pi => PI,
            Source::Step => real(history.step),
            Source::Count(state) => real(tally.counts[state]),
            Source::Output(index) => tally.outputs[index].number().unwrap_or(f64::NAN),
            Source::Total(index) => real(self.output_totals[index]),
            Source::Measure(index) => self.measures.of_step[index],
            Source::People => real(history.people),
            Source::Active => real(history.active),
            Source::NewInfections => real(tally.new_infections),
            Source::TotalInfections => real(history.total_infections),
            Source::Growth => growth(history.active, history.previous_active).unwrap_or(f64::NAN),
            Source::Stability => self.stability().unwrap_or(f64::NAN),
            Source::Entropy => self.entropy().unwrap_or(f64::NAN),
            Source::Equilibrium => history.equilibrium.since.is_some().into(),
        }
    }

    pub(super) fn stability(&self) -> Option<f64> {
        let history = &self.history;
        share(history.people - self.tally.changed, history.people).filter(|_| history.step > 0)
    }
}

impl Scenario {
    /// Turns a run's last [`Run::step_row`] into the row that stands for the steps after its end.
    ///
    /// Counts stay, and events are 0. Forced values are null, as are the measures that depend on time.
    #[doc(hidden)]
    pub fn to_row_after_end(&self, row: &mut [Value]) {
        let (schema, study) = (self.schema(), &self.schema().study);
        let [new_infections, first_output, first_forced, first_measure] = schema.step_row_offsets();
        let outputs = (first_output..).zip(&schema.step_outputs).filter(|(_, column)| column.counts_events);
        for position in outputs.map(|(position, _)| position).chain([new_infections]) {
            row[position] = row[position].number().map(|_| 0).into();
        }
        row[first_forced..first_measure].fill(Value::Null);
        let expected = row[first_measure + study.step_measures.len()..].iter_mut().zip(study.shown_reports());
        expected
            .filter(|(_, report)| report.counted != Counted::Stock)
            .for_each(|(value, _)| *value = Value::Real(0.0));
        for (position, measure) in (first_measure..).zip(&study.step_measures) {
            let number = |position: usize| row.get(position).and_then(Value::number).unwrap_or(f64::NAN);
            let read = |source| match source {
                Source::Param(index) => self.params().number_at(index),
                Source::Pi => PI,
                Source::Count(state) => number(state),
                Source::Output(index) => number(first_output + index),
                Source::Measure(index) => number(first_measure + index),
                Source::People => {
                    (0..schema.states.len()).filter(|&at| schema.states[at].holds_people).map(number).sum()
                }
                Source::Active => number(new_infections - 1),
                Source::NewInfections => 0.0,
                _ => f64::NAN,
            };
            if measure.uses_time || measure.uses_events {
                let value = finite_or_nan(measure.formula.evaluate(read));
                row[position] = Some(value).filter(|value| !value.is_nan() && !measure.uses_time).into();
            }
        }
    }
}
