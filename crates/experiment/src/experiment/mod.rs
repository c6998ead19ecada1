//! A checked experiment, and the points that it asks for.

pub(crate) mod baseline;
pub(crate) mod calibration_diff;
mod check_ahead;
pub(crate) mod diff;
pub(crate) mod point;

use std::{collections::BTreeSet, sync::Arc};

use epigrid_core::{
    Column, Intervention, Model, ParamError, Params, Scenario, Schema, Value, internal::LandscapeSummary,
};
use point::DesignPoint;

use crate::{
    InputError,
    calibration::{Calibration, priors::prior_quantile, scale_and_offset},
    document::{Table, value_to_toml, writer::Writer},
    files::Input,
    params::{
        interventions::Interventions,
        keys::{Key, Keys, Target},
    },
    settings::{Replicas, Series, Settings},
    sweep::{Saltelli, Sampler, Sweep, histories::History},
    table::date_column,
};

/// An experiment file that has been read. Cloning it is cheap.
///
/// Each value has been checked on its own. Whether the values of a point go together is checked by [`Self::point`].
#[derive(Clone)]
pub struct Experiment {
    pub(crate) spec: Arc<Spec>,
    model: Arc<dyn Model>,
}

/// Everything that was read from the file.
pub(crate) struct Spec {
    pub interventions: Interventions,
    pub outputs: Vec<Column>,
    /// What the result tables have a column for, in order.
    pub columns: Arc<[Target]>,
    pub settings: Settings,
    pub sweep: Sweep,
    pub sampler: Option<Sampler>,
    /// The `[calibrate]` table. With a posterior design, it only supplies the dates.
    pub calibration: Option<Calibration>,
    pub is_posterior: bool,
    /// The forcing, the measures and the `observe` tables as canonical text. Each is empty if there is none.
    pub forcing: String,
    pub measures: String,
    pub reports: String,
    pub has_dated_forcing: bool,
    pub warnings: Vec<String>,
    pub inputs: Vec<Input>,
    pub document: Table,
}

impl Experiment {
    pub(crate) fn new(spec: Spec, model: Arc<dyn Model>) -> Result<Self, InputError> {
        let experiment = Self { spec: Arc::new(spec), model };
        // Extreme values tend to come first or last, so this finds most mistakes in a huge sweep at once.
        experiment.point(0)?;
        experiment.point(experiment.points() - 1)?;
        experiment.check_ahead()?;
        Ok(experiment)
    }

    fn find_key(&self, typed: &str) -> Option<Key> {
        Keys { schema: self.schema(), interventions: &self.spec.interventions, models: &[] }.find(typed)
    }

    /// The model's schema.
    pub fn schema(&self) -> &Schema {
        self.model.schema()
    }

    /// The seed from which every run's seed is derived.
    pub fn seed(&self) -> u64 {
        self.spec.settings.seed
    }

    /// How many runs each point gets.
    pub fn replicas(&self) -> &Replicas {
        &self.spec.settings.replicas
    }

    /// The step at which a run is cut short.
    pub fn max_steps(&self) -> u64 {
        self.spec.settings.max_steps
    }

    /// Whether a replica has the same random numbers at every point.
    pub fn paired(&self) -> bool {
        self.spec.settings.paired
    }

    /// Which steps are recorded, if any.
    pub fn series(&self) -> Option<Series> {
        self.spec.settings.series
    }

    /// The `kind` of its design, such as `grid` or `lhs`.
    pub fn design(&self) -> String {
        let kind = self.spec.document.get("design").and_then(|design| design.required("", "kind").ok()?.text("").ok());
        kind.unwrap_or("grid").trim().to_lowercase()
    }

    /// The calibration, if the experiment is one. It then has a single point, at the middle of every prior.
    pub fn calibration(&self) -> Option<&Calibration> {
        self.spec.calibration.as_ref().filter(|_| !self.spec.is_posterior)
    }

    /// The number of points.
    pub fn points(&self) -> usize {
        self.spec.sweep.points()
    }

    /// The point at `index`, or an error if its values do not go together. The last key of the sweep changes fastest.
    pub fn point(&self, index: usize) -> Result<DesignPoint, InputError> {
        let sample = self.spec.sweep.posterior_sample(index);
        let middle_offset = || self.calibration().map(|fit| scale_and_offset(fit, &vec![0.5; fit.priors.len()]).1);
        let scenario =
            self.scenario(self.spec.sweep.at(index), sample.offset.or_else(middle_offset)).map_err(|error| {
                let context = (self.points() > 1).then(|| format!(" (at the point with {})", self.describe(index)));
                self.locate_error(&error, &context.unwrap_or_default())
            })?;
        let scenario = match &sample.history {
            Some(history) => self.continuing(scenario, history, sample.offset)?,
            None => scenario,
        };
        Ok(DesignPoint::new(scenario, &self.spec, sample.repeat))
    }

    /// Gives a scenario a fitted history, unless it differs from the fitted one in a way that could have changed that.
    fn continuing(&self, scenario: Scenario, history: &History, offset: Option<i64>) -> Result<Scenario, InputError> {
        let Some(calibration) = self.spec.calibration.as_ref().filter(|calibration| calibration.has_likelihood())
        else {
            return Err(InputError::new(
                "a design with `continue` needs the `[calibrate]` and `observe` tables of the fit",
            ));
        };
        let (until, offset) = (history.past.until, offset.unwrap_or(calibration.offset));
        let end = calibration.counts.series.date(until as i64 - offset).unwrap_or(format!("step {until}"));
        let (names, problem) = match history.difference(&scenario) {
            _ if calibration.last_fitted_step(offset) != until => (
                Vec::new(),
                format!(
                    "the fit ended at step {until}, but `until`, `offset` and the data now say step {}; fit again",
                    calibration.last_fitted_step(offset)
                ),
            ),
            None if self.max_steps() <= until => {
                (Vec::new(), format!("`max_steps` must be above {until}, the last step of the fit"))
            }
            None => return Ok(scenario.with_past(history.past.clone())),
            Some([name, was, is]) => {
                let problem = format!(
                    "`{name}` is {is}, but was {was} in the fit, and could act by {end}, up to which the runs replay the fit. To change something later, use an intervention with a `start_date` or `start_step` after that"
                );
                (vec![name], problem)
            }
        };
        Err(self.locate_error(&ParamError::new(&names.iter().map(String::as_str).collect::<Vec<_>>(), problem), ""))
    }

    /// Attaches a model's error to the line that gives the offending key, and appends `context` to the message.
    fn locate_error(&self, error: &ParamError, context: &str) -> InputError {
        let given = |name: &String| {
            let offending = self.find_key(name)?;
            self.spec.sweep.keys().find(|(key, _)| key.overlaps(&offending)).map(|(_, origin)| origin)
        };
        let intervention = |name: &String| Some(&self.spec.interventions.named[self.find_key(name)?.intervention()?].1);
        let message = format!("{error}{context}");
        match error.names.iter().find_map(given).or_else(|| error.names.iter().find_map(intervention)) {
            Some(origin) => origin.error(message),
            None => InputError::new(message),
        }
    }

    /// Builds a scenario from the fixed values and the `varied` ones. A fitted `offset` is the step of the data's first
    /// row, and replaces the calibration's fixed one when dates are converted to steps.
    fn scenario<'a>(
        &'a self,
        varied: impl Iterator<Item = (&'a Key, &'a Value)>,
        offset: Option<i64>,
    ) -> Result<Scenario, ParamError> {
        let (mut params, mut dated) = (Params::defaults(self.model.schema()), Vec::new());
        let Interventions { named, keys } = &self.spec.interventions;
        let mut interventions: Vec<_> =
            named.iter().map(|(name, _)| Intervention { name: name.clone(), values: Params::defaults(keys) }).collect();
        for (key, value) in self.spec.sweep.fixed.iter().flat_map(|axis| axis.row(0)).chain(varied) {
            for target in &key.targets {
                match target.intervention {
                    None => params.set(&self.schema().params[target.index].name, value.clone())?,
                    Some(position) if key.is_date => dated.push((position, self.date_to_step(key, value, offset)?)),
                    Some(position) => {
                        interventions[position].values.set(&keys.params[target.index].name, value.clone())?
                    }
                }
            }
        }
        for (position, step) in dated {
            let values = &mut interventions[position].values;
            values.set("start_step", Value::Int(step.max(0)))?;
            // Nothing can act before step 1. Shorten an intervention that began earlier, so it still ends on its date.
            let is_triggered = values.is_given("start_above");
            if let Some(duration) = values.get("duration").number().filter(|_| step < 1 && !is_triggered) {
                values.set("duration", Value::Int((duration as i64 + step - 1).max(0)))?;
            }
        }
        let scenario = Scenario::with_interventions(self.model.as_ref(), params, interventions)?;
        let calibration =
            self.spec.calibration.as_ref().filter(|fit| self.spec.has_dated_forcing || fit.has_likelihood());
        let start = calibration.map(|calibration| calibration.day_of_step_zero(offset.unwrap_or(calibration.offset)));
        Ok(scenario.starting_on(start.unwrap_or(0)))
    }

    fn date_to_step(&self, key: &Key, date: &Value, offset: Option<i64>) -> Result<i64, ParamError> {
        let step = self.spec.calibration.as_ref().and_then(|calibration| {
            let day = date_column::days_between(calibration.counts.series.first_date?, date.text()?.parse().ok()?);
            Some(day + offset.unwrap_or(calibration.offset))
        });
        let name = &key.name;
        let problem = "needs a `[calibrate]` table whose data have a `date`; without one, give `start_step`";
        step.ok_or_else(|| ParamError::new(&[name], format!("`{name}` {problem}")))
    }

    /// The columns of [`DesignPoint::values`]: every parameter, then the keys of interventions.
    pub fn columns(&self) -> Vec<Column> {
        let Interventions { named, keys } = &self.spec.interventions;
        let column = |target: &Target| {
            let (prefix, schema) = target
                .intervention
                .map_or((String::new(), self.schema()), |position| (format!("{}.", named[position].0), keys));
            let param = &schema.params[target.index];
            Column::new(&(prefix + &param.name), param.domain.column_type(), &param.meaning)
        };
        self.spec.columns.iter().map(column).collect()
    }

    /// The columns of a run's outputs.
    pub fn run_columns(&self) -> &[Column] {
        &self.spec.outputs
    }

    /// The columns of the series after its keys: those of a step and, if steps are left out, the running totals.
    #[doc(hidden)]
    pub fn series_columns(&self) -> Vec<Column> {
        let mut columns = self.schema().step_columns();
        if self.series().is_some_and(|series| series.is_thinned()) {
            let taken = [self.columns(), columns.clone()].concat();
            columns.extend(
                self.schema()
                    .total_columns()
                    .into_iter()
                    .filter(|total| taken.iter().all(|other| other.name != total.name)),
            );
        }
        columns
    }

    /// The keys of the sweep, as the file names them, and their values at a point.
    pub fn swept(&self, index: usize) -> impl Iterator<Item = (&str, &Value)> {
        self.spec.sweep.at(index).map(|(key, value)| (key.name.as_str(), value))
    }

    /// A point's swept values, for a message.
    pub fn describe(&self, index: usize) -> String {
        describe_values(self.spec.sweep.at(index))
    }

    /// The files that the experiment reads.
    pub fn inputs(&self) -> &[Input] {
        &self.spec.inputs
    }

    /// The experiment as TOML, with its overrides applied. Saved next to [`Self::inputs`], it loads as the same
    /// experiment.
    pub fn to_toml(&self) -> String {
        self.write_toml(false)
    }

    /// Like [`Self::to_toml`], with the comments that stood above and beside its keys.
    pub fn to_commented_toml(&self) -> String {
        self.write_toml(true)
    }

    fn write_toml(&self, with_comments: bool) -> String {
        let copy_names =
            self.inputs().iter().flat_map(|input| input.origins.iter().map(|origin| (origin.id(), &*input.name)));
        Writer::write(&self.spec.document, copy_names.collect(), with_comments)
    }
}

fn describe_values<'a>(values: impl Iterator<Item = (&'a Key, &'a Value)>) -> String {
    values.map(|(key, value)| format!("{} = {}", key.name, value_to_toml(value))).collect::<Vec<_>>().join(", ")
}

/// The experiment with this version of its model's random stream, if the model still has that version.
pub fn with_stream(experiment: &Experiment, version: u32) -> Option<Experiment> {
    let Experiment { spec, model } = experiment.clone();
    let model = if version == model.schema().stream_version { model } else { model.with_stream(version)? };
    Some(Experiment { spec, model })
}

/// The layout of the points, if the design is Saltelli's.
pub fn saltelli(Experiment { spec, .. }: &Experiment) -> Option<Saltelli> {
    (spec.sampler == Some(Sampler::Saltelli)).then(|| spec.sweep.saltelli())
}

/// The positions of the swept columns in [`Experiment::columns`], in the sweep's order.
pub fn swept_columns(Experiment { spec, .. }: &Experiment) -> Vec<usize> {
    let targets = spec.sweep.at(0).flat_map(|(key, _)| &key.targets);
    targets.filter_map(|target| spec.columns.binary_search(target).ok()).collect()
}

/// What a user should know about an experiment that is valid, but may not mean what they think.
pub fn warnings(experiment: &Experiment) -> Vec<String> {
    let of_design = [repeats_warning(experiment), unconverged_warning(experiment)].into_iter().flatten();
    model_warnings(experiment).into_iter().chain(of_design).collect()
}

/// The [`warnings`] that are about the model and its files, and not about the design.
pub fn model_warnings(experiment: &Experiment) -> Vec<String> {
    let ends = [0, experiment.points() - 1].into_iter().filter_map(|index| experiment.point(index).ok());
    let of_hosts: BTreeSet<_> = ends.flat_map(|point| LandscapeSummary::warnings(point.scenario().params())).collect();
    experiment.spec.warnings.iter().cloned().chain(of_hosts).collect()
}

fn unconverged_warning(experiment: &Experiment) -> Option<String> {
    let history = experiment.spec.sweep.posterior_sample(0).history?;
    let warning =
        "the fit that these runs continue has not converged, so they do not show its posterior; finish it first";
    (!history.has_converged).then(|| warning.into())
}

/// A warning if the design repeats a point. Repeats have identical runs, which could be mistaken for more evidence.
fn repeats_warning(experiment: &Experiment) -> Option<String> {
    // A posterior's repeats get runs of their own, and Saltelli's estimators need their repeats.
    let noun = match experiment.design().as_str() {
        "lhs" | "sobol" | "random" => "samples",
        "table" => "rows",
        _ => return None,
    };
    let axis = experiment.spec.sweep.swept.first()?;
    let repeats = Some(axis.repeated_rows()).filter(|&repeats| repeats > 0)?;
    Some(format!(
        "the design repeats earlier values in {repeats} of its {} {noun}, and equal values give the very same runs; \
         for more runs of a point, raise `replicas`",
        axis.rows()
    ))
}

/// The values that are the same whatever a calibration's priors give, by name. A date stands in place of its step.
pub fn fixed_in_calibration(experiment: &Experiment) -> Vec<(Column, Value)> {
    let priors = experiment.calibration().map_or(0, |calibration| calibration.priors.len());
    let point_at = |fraction| {
        let scenario = trial(experiment, &vec![fraction; priors]).ok()?.scenario;
        Some(DesignPoint::new(scenario, &experiment.spec, 0))
    };
    let points: Vec<_> = [0.0, 0.25, 0.5, 0.75, 1.0].into_iter().filter_map(point_at).collect();
    let fixed = |(position, (mut column, target)): (usize, (Column, &Target))| {
        let mut given = experiment.spec.sweep.fixed.iter().flat_map(|axis| axis.row(0));
        if let Some((key, date)) = given.find(|(key, _)| key.is_date && key.targets.contains(target)) {
            (column.name, column.meaning) = (key.name.clone(), "The first day that it affects.".into());
            return Some((column, date.clone()));
        }
        let mut fitted = experiment.spec.sweep.at(0).flat_map(|(key, _)| &key.targets);
        let mut values = points.iter().filter_map(|point| point.values().nth(position));
        let first = values.next().filter(|_| fitted.all(|fitted| fitted != target))?;
        values.all(|value| value == first).then(|| (column, first.clone()))
    };
    experiment.columns().into_iter().zip(experiment.spec.columns.iter()).enumerate().filter_map(fixed).collect()
}

/// The date of a step of a scenario, as in `2020-04-15`.
pub fn date_of_step(scenario: &Scenario, step: u64) -> Option<String> {
    Some(date_column::add_days(date_column::UNIX_EPOCH, scenario.day_of_step_zero() + step as i64)?.to_string())
}

/// Whether the series have a column `date`, as scenarios from a fit to dated `observe` tables do.
pub fn has_dates(experiment: &Experiment) -> bool {
    let is_dated =
        calibration_table(experiment).is_some_and(|fit| fit.has_likelihood() && fit.counts.first_date().is_some());
    is_dated && experiment.columns().iter().chain(&experiment.series_columns()).all(|column| column.name != "date")
}

/// The `[calibrate]` table, also of an experiment that fits nothing.
pub fn calibration_table(experiment: &Experiment) -> Option<&Calibration> {
    experiment.spec.calibration.as_ref()
}

/// One candidate of a calibration: a value for every prior, ready to run.
pub struct Trial {
    /// The model with these values.
    pub scenario: Scenario,
    /// Counts per simulated person.
    pub scale: f64,
    /// The step of the data's first row.
    pub offset: i64,
    /// The last step that is fitted.
    pub until: u64,
}

/// The trial at a point of an experiment that has a `[calibrate]` table and a design, with the point's identity.
pub fn trial_at_point(experiment: &Experiment, index: usize) -> Result<(Trial, u64), InputError> {
    let calibration = calibration_table(experiment).ok_or_else(|| InputError::new("the experiment has no data"))?;
    let (point, offset) =
        (experiment.point(index)?, experiment.spec.sweep.posterior_sample(index).offset.unwrap_or(calibration.offset));
    let (scenario, identity) = (point.scenario().clone(), point.identity());
    Ok((Trial { scenario, scale: calibration.scale, offset, until: calibration.last_fitted_step(offset) }, identity))
}

/// The trial with each prior at the quantile that `fractions` gives for it, unless those values do not go together.
pub fn trial(experiment: &Experiment, fractions: &[f64]) -> Result<Trial, InputError> {
    let calibration = experiment.calibration().ok_or_else(|| InputError::new("the experiment is no calibration"))?;
    let priors = calibration.priors.iter();
    let values: Vec<_> = priors.clone().zip(fractions).map(|(prior, &at)| prior_quantile(prior, at)).collect();
    let varied = priors.map(|prior| &prior.key).zip(&values);
    let (scale, offset) = scale_and_offset(calibration, fractions);
    let scenario = experiment.scenario(varied.clone(), Some(offset)).map_err(|error| {
        experiment.locate_error(&error, &format!(" (where the priors give {})", describe_values(varied)))
    })?;
    Ok(Trial { scenario, scale, offset, until: calibration.last_fitted_step(offset) })
}
