//! A checked experiment, and the points that it asks for.

use std::sync::Arc;

use epigrid_core::{Column, Intervention, Model, ParamError, Params, Scenario, Schema, Value};

use crate::{
    Calibration, DesignPoint, Input, InputError, Replicas, Saltelli, Series,
    csv::dates,
    design::Sampler,
    document::{Table, value_to_toml},
    interventions::Interventions,
    keys::{Key, Keys, Target},
    settings::Settings,
    sweep::Sweep,
    writing::Writer,
};

/// An experiment file that has been read. Clones share it.
///
/// Each value has been checked on its own. Whether the values of a point go together is checked by [`Self::point`].
#[derive(Clone)]
pub struct Experiment(pub(crate) Arc<Checked>, Arc<dyn Model>);

pub(crate) struct Checked {
    pub interventions: Interventions,
    pub outputs: Vec<Column>,
    /// What the tables have a column for, in order.
    pub columns: Arc<[Target]>,
    pub settings: Settings,
    pub sweep: Sweep,
    pub sampler: Option<Sampler>,
    /// `[calibrate]`, which in a scenario only gives the dates.
    pub calibration: Option<Calibration>,
    pub is_scenario: bool,
    pub inputs: Vec<Input>,
    pub document: Table,
}

impl Experiment {
    pub(crate) fn new(checked: Checked, model: Arc<dyn Model>) -> Result<Self, InputError> {
        let experiment = Self(Arc::new(checked), model);
        // A value that is too large tends to come last, so this finds most faults of a huge sweep at once.
        experiment.point(0)?;
        experiment.point(experiment.points() - 1)?;
        Ok(experiment)
    }

    pub(crate) fn find_key(&self, typed: &str) -> Option<Key> {
        Keys { schema: self.schema(), interventions: &self.0.interventions, models: &[] }.find(typed)
    }

    /// The experiment with this version of its model's random stream, if the model keeps that version.
    #[doc(hidden)]
    pub fn with_stream(&self, version: u32) -> Option<Self> {
        if version == self.schema().stream_version {
            return Some(self.clone());
        }
        Some(Self(self.0.clone(), self.1.with_stream(version)?))
    }

    /// The model's schema.
    pub fn schema(&self) -> &Schema {
        self.1.schema()
    }

    /// The seed from which every run's own follows.
    pub fn seed(&self) -> u64 {
        self.0.settings.seed
    }

    /// How many runs each point gets.
    pub fn replicas(&self) -> &Replicas {
        &self.0.settings.replicas
    }

    /// The step at which a run is cut short.
    pub fn max_steps(&self) -> u64 {
        self.0.settings.max_steps
    }

    /// Whether a replica has the same random numbers at every point.
    pub fn paired(&self) -> bool {
        self.0.settings.paired
    }

    /// Which steps are recorded, if any.
    pub fn series(&self) -> Option<Series> {
        self.0.settings.series
    }

    /// The `kind` of its design, such as `grid` or `lhs`.
    pub fn design(&self) -> String {
        let kind = self.0.document.get("design").and_then(|design| design.required("", "kind").ok()?.text("").ok());
        kind.unwrap_or("grid").trim().to_lowercase()
    }

    /// How the points are arranged, if this is a Saltelli design.
    #[doc(hidden)]
    pub fn saltelli(&self) -> Option<Saltelli> {
        (self.0.sampler == Some(Sampler::Saltelli)).then(|| self.0.sweep.saltelli())
    }

    /// What it fits, if it is a calibration. Its one point then has each parameter in the middle of its prior.
    pub fn calibration(&self) -> Option<&Calibration> {
        self.0.calibration.as_ref().filter(|_| !self.0.is_scenario)
    }

    /// The number of points.
    pub fn points(&self) -> usize {
        self.0.sweep.points()
    }

    /// A warning, if its design gives the same values twice. Those have the same runs, which could pass for more evidence.
    #[doc(hidden)]
    pub fn warning_of_repeats(&self) -> Option<String> {
        // A posterior's repeats get runs of their own, and Saltelli's estimators need theirs.
        let noun = match self.design().as_str() {
            "lhs" | "sobol" | "random" => "samples",
            "table" => "rows",
            _ => return None,
        };
        let axis = self.0.sweep.swept.first()?;
        let repeats = Some(axis.repeated_rows()).filter(|&repeats| repeats > 0)?;
        Some(format!(
            "the design repeats earlier values in {repeats} of its {} {noun}, and equal values give the very same runs; \
             for more runs of a point, raise `replicas`",
            axis.rows()
        ))
    }

    /// The point at `index`, unless its values do not go together. The last key of the sweep changes fastest.
    pub fn point(&self, index: usize) -> Result<DesignPoint, InputError> {
        let draw = self.0.sweep.draw(index);
        let middle = || self.calibration().map(|fit| fit.scale_and_offset(&vec![0.5; fit.priors.len()]).1);
        let scenario = self.scenario(self.0.sweep.at(index), draw.offset.or_else(middle)).map_err(|error| {
            let place = (self.points() > 1).then(|| format!(" (at the point with {})", self.describe(index)));
            self.blame(&error, &place.unwrap_or_default())
        })?;
        Ok(DesignPoint::new(scenario, self.0.columns.clone(), draw.repeat, self.seed(), self.paired()))
    }

    /// The error, at the line that gives the key at fault.
    pub(crate) fn blame(&self, error: &ParamError, place: &str) -> InputError {
        let given = |name: &String| {
            let blamed = self.find_key(name)?;
            self.0.sweep.keys().find(|(key, _)| key.overlaps(&blamed)).map(|(_, origin)| origin)
        };
        let intervention = |name: &String| Some(&self.0.interventions.named[self.find_key(name)?.intervention()?].1);
        let message = format!("{error}{place}");
        match error.names.iter().find_map(given).or_else(|| error.names.iter().find_map(intervention)) {
            Some(origin) => origin.error(message),
            None => InputError::new(message),
        }
    }

    /// The fixed values and these, with the first row of dated counts at the step `offset` if that is fitted.
    pub(crate) fn scenario<'a>(
        &'a self,
        varied: impl Iterator<Item = (&'a Key, &'a Value)>,
        offset: Option<i64>,
    ) -> Result<Scenario, ParamError> {
        let (mut params, mut dated) = (Params::defaults(self.1.schema()), Vec::new());
        let Interventions { named, keys } = &self.0.interventions;
        let mut interventions: Vec<_> =
            named.iter().map(|(name, _)| Intervention { name: name.clone(), values: Params::defaults(keys) }).collect();
        for (key, value) in self.0.sweep.fixed.iter().flat_map(|axis| axis.row(0)).chain(varied) {
            for target in &key.targets {
                match target.intervention {
                    None => params.set(&self.schema().params[target.index].name, value.clone())?,
                    Some(position) if key.is_date => dated.push((position, self.step_of(key, value, offset)?)),
                    Some(position) => {
                        interventions[position].values.set(&keys.params[target.index].name, value.clone())?
                    }
                }
            }
        }
        for (position, step) in dated {
            let values = &mut interventions[position].values;
            values.set("start_step", Value::Int(step.max(0)))?;
            // Step 1 is the first that anything affects. What began earlier still ends on its date.
            if let Some(duration) = values.get("duration").number().filter(|_| step < 1) {
                values.set("duration", Value::Int((duration as i64 + step - 1).max(0)))?;
            }
        }
        Scenario::with_interventions(self.1.as_ref(), params, interventions)
    }

    fn step_of(&self, key: &Key, date: &Value, offset: Option<i64>) -> Result<i64, ParamError> {
        let step = self.0.calibration.as_ref().and_then(|calibration| {
            let day = dates::days_from(calibration.counts.first_date?, date.text()?.parse().ok()?);
            Some(day + offset.unwrap_or(calibration.offset))
        });
        let name = &key.name;
        step.ok_or_else(|| {
            ParamError::new(
                &[name],
                format!(
                    "`{name}` needs a `[calibrate]` table whose data have a `date`; without one, give `start_step`"
                ),
            )
        })
    }

    /// The columns of [`DesignPoint::values`]: every parameter, then the keys of interventions.
    pub fn columns(&self) -> Vec<Column> {
        let Interventions { named, keys } = &self.0.interventions;
        let column = |target: &Target| {
            let (prefix, schema) = target
                .intervention
                .map_or((String::new(), self.schema()), |position| (format!("{}.", named[position].0), keys));
            let param = &schema.params[target.index];
            Column::new(&(prefix + &param.name), param.domain.column_type(), &param.meaning)
        };
        self.0.columns.iter().map(column).collect()
    }

    /// The columns of a run's outputs.
    pub fn run_columns(&self) -> &[Column] {
        &self.0.outputs
    }

    /// The positions in [`Self::columns`] of those that are swept, in the sweep's order.
    #[doc(hidden)]
    pub fn swept_columns(&self) -> Vec<usize> {
        self.0
            .sweep
            .at(0)
            .flat_map(|(key, _)| &key.targets)
            .filter_map(|target| self.0.columns.binary_search(target).ok())
            .collect()
    }

    /// The keys of the sweep, as the file names them, and their values at a point.
    pub fn swept(&self, index: usize) -> impl Iterator<Item = (&str, &Value)> {
        self.0.sweep.at(index).map(|(key, value)| (key.name.as_str(), value))
    }

    /// A point's swept values, for a message.
    pub fn describe(&self, index: usize) -> String {
        self.swept(index)
            .map(|(name, value)| format!("{name} = {}", value_to_toml(value)))
            .collect::<Vec<_>>()
            .join(", ")
    }

    /// The files that it reads.
    pub fn inputs(&self) -> &[Input] {
        &self.0.inputs
    }

    /// The experiment with its overrides applied. With [`Self::inputs`] beside it, it loads as the same experiment.
    pub fn to_toml(&self) -> String {
        Writer::write(&self.0.document, self.inputs(), false)
    }

    /// Like [`Self::to_toml`], with the comments that stood above and beside its keys.
    pub fn to_commented_toml(&self) -> String {
        Writer::write(&self.0.document, self.inputs(), true)
    }
}
