//! A scenario: a model with checked parameter values and interventions, ready to run.

use std::sync::Arc;

use super::{
    intervention::{Intervention, Rule},
    replay::Past,
};
use crate::{
    Backend, Map, Model, ParamError, Params, Point, Schema, Size, Value, georeference::Georeference, study::Report,
};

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
    /// See [`Report::delay_shares`].
    delay_shares: Vec<Vec<f64>>,
    past: Option<Past>,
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
        params.schema().rasters.iter().try_for_each(|(key, raster)| raster.check_size(key, size))?;
        let point = model.prepare(&params)?;
        interventions.sort_by(|a, b| a.name.cmp(&b.name));
        let (mut rules, mut enabled) = (Vec::new(), 0);
        for intervention in &interventions {
            rules.push(intervention.rule(model.schema(), size, enabled)?);
            enabled += usize::from(intervention.is_enabled());
        }
        let reports = params.schema().study.reports.iter();
        let delay_shares = reports.map(|report| report.delay_shares(&params)).collect::<Result<_, _>>()?;
        let prepared =
            Prepared { params, size, point, interventions, rules, day_of_step_zero: 0, delay_shares, past: None };
        let scenario = Self(Arc::new(prepared));
        scenario.check_positions().map(|()| scenario)
    }

    /// The rasters that say where they lie, with their keys. The model's parameters come first.
    fn placed_rasters(&self) -> impl Iterator<Item = (&str, &Map<f64>, &Georeference)> {
        let all_params = [self.params()].into_iter().chain(self.interventions().iter().map(|own| &own.values));
        let maps = all_params.flat_map(|params| params.schema().params.iter().zip(params.values())).filter_map(
            |(param, value)| match value {
                Value::Raster(raster) => Some((param.name.as_str(), raster.map())),
                Value::DensityMap(map) => Some((param.name.as_str(), &**map)),
                _ => None,
            },
        );
        let maps = maps.chain(self.schema().rasters.iter().map(|(key, raster)| (*key, raster.map())));
        maps.filter_map(|(key, map)| Some((key, map, map.georeference()?)))
    }

    fn check_positions(&self) -> Result<(), ParamError> {
        let mut rasters = self.placed_rasters();
        let Some((first_key, first, place)) = rasters.next() else { return Ok(()) };
        let Some((key, other, how)) =
            rasters.find_map(|(key, map, own)| Some((key, map, own.difference(place, self.size())?)))
        else {
            return Ok(());
        };
        let message = format!(
            "the `{key}` {} and the `{first_key}` {} do not lie in the same position: {how}",
            other.name(),
            first.name()
        );
        Err(ParamError::new(&[key, first_key], message))
    }

    /// Where the grid lies, if any of its rasters says.
    #[doc(hidden)]
    pub fn georeference(&self) -> Option<&Georeference> {
        self.placed_rasters().next().map(|(.., place)| place)
    }

    /// A square grid with cases all over it, on which to measure the model's speed.
    pub fn busy(model: &dyn Model, side: u32) -> Result<Self, ParamError> {
        let mut params = Params::defaults(model.schema());
        ["width", "height"].into_iter().try_for_each(|name| params.set(name, u64::from(side).into()))?;
        model.keep_busy(&mut params);
        Self::new(model, params)
    }

    /// Places a new scenario in the calendar, for forcing with dates and for weekdays.
    #[doc(hidden)]
    pub fn starting_on(mut self, day: i64) -> Self {
        Arc::get_mut(&mut self.0).expect("the scenario is new").day_of_step_zero = day;
        self
    }

    /// The days from 1970-01-01 to step 0, or 0 if nothing needs dates.
    #[doc(hidden)]
    pub fn day_of_step_zero(&self) -> i64 {
        self.0.day_of_step_zero
    }

    /// Gives a new scenario's runs a past.
    #[doc(hidden)]
    pub fn with_past(mut self, past: Past) -> Self {
        let prepared = Arc::get_mut(&mut self.0).expect("the scenario is new");
        // A campaign's number selects its random numbers, so those that act later must not shift the earlier ones.
        let (early, late): (Vec<_>, Vec<_>) = prepared.rules.iter_mut().partition(|rule| rule.can_act_by(past.until));
        for (number, rule) in early.into_iter().chain(late.into_iter().filter(|rule| rule.enabled)).enumerate() {
            rule.campaign.iter_mut().for_each(|campaign| campaign.number = number);
        }
        prepared.past = Some(past);
        self
    }

    /// What all its runs replay first, if anything.
    #[doc(hidden)]
    pub fn past(&self) -> Option<&Past> {
        self.0.past.as_ref()
    }

    pub(super) fn reports(&self) -> impl Iterator<Item = (&Report, &[f64])> {
        self.schema().study.reports.iter().zip(self.0.delay_shares.iter().map(Vec::as_slice))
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
