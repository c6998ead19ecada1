//! Reads `[calibrate.priors]`, and maps a fraction from 0 to 1 to a value of each prior.

use epigrid_core::{
    Column, Value,
    internal::{Distribution, Family},
    names,
};

use crate::{
    document::{Entry, Node, Table},
    error::{InputError, Origin},
    params::{
        distribution::{KeyDistribution, is_distribution},
        keys::{Key, Keys, OBSERVATION_KEYS, OFFSET_DOMAIN, SCALE_DOMAIN},
        range::{self, Range},
    },
    study::observe::{DISPERSION, WEEKDAYS},
};

const MAX_PRIORS: usize = 50;
/// The scale of the half-normal prior on 1 / √dispersion.
const DISPERSION_SCALE: f64 = 0.5;
/// The sd of the logarithm of a weekday's factor, before the seven are divided by their mean.
const WEEKDAY_SD: f64 = 0.5;

/// The priors of the parameters that `observe` tables add.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum BuiltIn {
    Dispersion,
    Weekday,
}

impl BuiltIn {
    fn of(param: &str) -> Option<Self> {
        let (_, suffix) = param.rsplit_once('.')?;
        (suffix == DISPERSION).then_some(Self::Dispersion).or(WEEKDAYS.contains(&suffix).then_some(Self::Weekday))
    }

    fn normal(self) -> Distribution {
        Distribution::new(Family::Normal, 0.0, if self == Self::Dispersion { DISPERSION_SCALE } else { WEEKDAY_SD })
            .expect("the sd is valid")
    }

    fn quantile(self, fraction: f64) -> f64 {
        match self {
            Self::Dispersion => 1.0 / libm::pow(self.normal().quantile(fraction / 2.0), 2.0).max(1e-30),
            Self::Weekday => libm::exp(self.normal().quantile(fraction)),
        }
    }

    fn cdf(self, value: f64) -> f64 {
        match self {
            Self::Dispersion => 2.0 * self.normal().cdf(-1.0 / value.sqrt()),
            Self::Weekday => self.normal().cdf(libm::log(value)),
        }
    }
}

/// The prior distribution of a parameter: uniform or log-uniform between two ends, or one of a named family.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Prior {
    /// The parameter.
    pub name: String,
    /// The lowest value. For a named family without this end, the 0.1 % quantile.
    pub from: f64,
    /// The highest value, or else the 99.9 % quantile.
    pub to: f64,
    /// Whether the distribution is log-uniform.
    pub log: bool,
    /// Whether the values are whole numbers.
    pub whole: bool,
    pub(crate) distribution: Option<Box<KeyDistribution>>,
    pub(crate) built_in: Option<BuiltIn>,
    pub(crate) key: Key,
    pub(crate) origin: Origin,
}

pub(super) fn read(node: &Node, keys: &Keys<'_>) -> Result<Vec<Prior>, InputError> {
    let mut priors: Vec<Prior> = Vec::new();
    for Entry { key, key_origin, node } in &node.table("calibrate.priors")?.0 {
        let mut own = OBSERVATION_KEYS.into_iter().zip([SCALE_DOMAIN, OFFSET_DOMAIN]);
        let own = own.find(|(name, _)| names::same(key, name)).map(|(name, domain)| Key::new(name, domain, Vec::new()));
        let unknown = || key_origin.error(keys.unknown_key_message(key, &OBSERVATION_KEYS));
        let key = keys.find(key).or(own).ok_or_else(unknown)?;
        let name = &key.name;
        if priors.iter().any(|prior| prior.name == *name) {
            return Err(key_origin.error(format!("`{name}` is given twice")));
        }
        if !key.is_number() {
            return Err(key_origin.error(format!("`{name}` is not a number, so it cannot have a prior")));
        }
        if !node.is_table() {
            let message =
                format!("the prior of `{name}` must be a range, such as `{{ from = 1, to = 2 }}`, or a distribution");
            return Err(node.error(message));
        }
        if !is_distribution(node) {
            node.fields(name, &["from", "to", "scale"])?;
        }
        let Range { from, to, log, distribution, .. } = Range::read(node, &key)?;
        let whole = key.domain.is_whole();
        priors.push(Prior {
            name: name.clone(),
            from,
            to,
            log,
            whole,
            distribution,
            built_in: None,
            key,
            origin: node.origin.clone(),
        });
    }
    match priors.len() {
        1..=MAX_PRIORS => Ok(priors),
        count => Err(node.error(format!("a calibration needs from 1 to {MAX_PRIORS} priors, not {count}"))),
    }
}

/// The priors of a calibration with `observe` tables: the user's, and one for each parameter that the tables add and the
/// user has left alone.
pub(super) fn read_with_observed(root: &Table, calibrate: &Node, keys: &Keys<'_>) -> Result<Vec<Prior>, InputError> {
    let given = calibrate
        .table("calibrate")?
        .get("priors")
        .filter(|node| !node.table("").is_ok_and(|table| table.0.is_empty()));
    let mut priors = given.map_or(Ok(Vec::new()), |node| read(node, keys))?;
    if let Some(prior) = priors.iter().find(|prior| prior.is_observation_key() && prior.name == "scale") {
        return Err(prior
            .origin
            .error("with `observe` tables, give a series `scale = \"reported\"`, and that parameter the prior"));
    }
    let fixed = root.entries("params")?;
    for (name, built_in) in keys.schema.params.iter().filter_map(|param| Some((&param.name, BuiltIn::of(&param.name)?)))
    {
        if priors.iter().all(|prior| prior.name != *name) && fixed.iter().all(|entry| entry.key != *name) {
            let key = keys.find(name).ok_or_else(|| {
                calibrate.error(format!(
                    "`{name}` belongs to a series, and to an intervention; give the series another `name`"
                ))
            })?;
            let ([from, to], origin) =
                ([0.001, 0.999].map(|fraction| built_in.quantile(fraction)), calibrate.origin.clone());
            priors.push(Prior {
                name: name.clone(),
                from,
                to,
                log: true,
                whole: false,
                distribution: None,
                built_in: Some(built_in),
                key,
                origin,
            });
        }
    }
    Ok(priors)
}

impl Prior {
    /// Whether this is the prior of one of the seven factors that `weekday` fits.
    #[doc(hidden)]
    pub fn is_weekday(&self) -> bool {
        self.built_in == Some(BuiltIn::Weekday)
    }

    pub(crate) fn to_toml(&self) -> String {
        if let Some(distribution) = &self.distribution {
            return distribution.text.clone();
        }
        format!("{{ from = {}, to = {}{} }}", self.from, self.to, if self.log { ", scale = \"log\"" } else { "" })
    }

    /// Whether this is the calibration's own `scale` or `offset`, and not a key of the model or an intervention.
    pub(super) fn is_observation_key(&self) -> bool {
        self.key.targets.is_empty()
    }
}

/// The value that has this `fraction` of the prior's mass below it.
pub fn prior_quantile(prior: &Prior, fraction: f64) -> Value {
    let of_range = || range::quantile([prior.from, prior.to], prior.log, prior.whole, fraction);
    let of_range = || prior.built_in.map_or_else(of_range, |built_in| built_in.quantile(fraction));
    let number = prior.distribution.as_ref().map_or_else(of_range, |named| named.quantile(fraction)).into();
    prior.key.domain.admit(&number).unwrap_or(number)
}

/// The inverse of [`prior_cdf`]. Unlike [`prior_quantile`], it does not round to whole numbers.
pub fn prior_position(prior: &Prior, fraction: f64) -> f64 {
    match (prior.built_in, &prior.distribution) {
        (Some(built_in), _) => built_in.quantile(fraction),
        (_, Some(named)) => named.position(fraction),
        _ => range::quantile([prior.from, prior.to + f64::from(prior.whole)], prior.log, false, fraction),
    }
}

/// The prior's mass below `value`.
pub fn prior_cdf(prior: &Prior, value: f64) -> f64 {
    if let Some(built_in) = prior.built_in {
        return built_in.cdf(value);
    }
    let scaled = |value: f64| if prior.log { libm::log(value) } else { value };
    // A whole number n stands for the interval from n to n + 1.
    let of_range =
        (scaled(value) - scaled(prior.from)) / (scaled(prior.to + f64::from(prior.whole)) - scaled(prior.from));
    prior.distribution.as_ref().map_or(of_range, |named| named.cdf(value))
}

/// Whether the user gave the prior a lower end, and whether they gave it an upper end.
pub fn prior_has_edge(prior: &Prior) -> [bool; 2] {
    prior.distribution.as_ref().map_or([prior.built_in.is_none(); 2], |named| named.ends.map(f64::is_finite))
}

/// The prior's column in the posterior table.
pub fn prior_column(prior: &Prior) -> Column {
    Column::new(&prior.name, prior.key.domain.column_type(), "A fitted value.")
}

/// Whether the parameter allows values below `from`, and whether it allows values above `to`.
pub fn prior_can_widen(&Prior { from, to, whole, ref key, .. }: &Prior) -> [bool; 2] {
    let beyond = if whole { [from - 1.0, to + 1.0] } else { [from.next_down(), to.next_up()] };
    beyond.map(|number| key.domain.admit(&number.into()).is_some())
}
