//! `[calibrate.priors]`, and the values that a point of the unit cube stands for.

use epigrid_core::{Column, Scenario, Value, names};

use super::{Calibration, OFFSETS, SCALES};
use crate::{
    Experiment, InputError,
    document::{Entry, Node, value_to_toml},
    error::Origin,
    keys::{Key, Keys},
    range::{self, Range},
    sweep::{Axis, Sweep},
};

/// What a calibration can fit besides the keys of a model and its interventions.
pub(crate) const OWN: [&str; 2] = ["scale", "offset"];
const MOST_PRIORS: usize = 50;

/// What is believed of a parameter before the data: any value between two ends is as likely.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Prior {
    /// The parameter.
    pub name: String,
    /// The lowest value.
    pub from: f64,
    /// The highest.
    pub to: f64,
    /// Whether it is the logarithm that is spread evenly.
    pub log: bool,
    /// Whether the values are whole numbers.
    pub whole: bool,
    pub(crate) key: Key,
    pub(crate) origin: Origin,
}

/// The values of all priors, ready to run.
#[non_exhaustive]
pub struct Trial {
    /// The model with its values.
    pub scenario: Scenario,
    /// Counts per simulated person.
    pub scale: f64,
    /// The step of the first row.
    pub offset: i64,
}

pub(super) fn read(node: &Node, keys: &Keys<'_>) -> Result<Vec<Prior>, InputError> {
    let mut priors: Vec<Prior> = Vec::new();
    for Entry { key, key_origin, node } in &node.table("calibrate.priors")?.0 {
        let own = OWN.into_iter().zip([SCALES, OFFSETS]).find(|(name, _)| names::same(key, name));
        let key = keys
            .find(key)
            .or(own.map(|(name, domain)| Key::new(name, domain, Vec::new())))
            .ok_or_else(|| key_origin.error(keys.unknown(key, &OWN)))?;
        let name = &key.name;
        if priors.iter().any(|prior| prior.name == *name) {
            return Err(key_origin.error(format!("`{name}` is given twice")));
        }
        if !key.is_number() {
            return Err(key_origin.error(format!("`{name}` is not a number, so it cannot have a prior")));
        }
        if node.table(name).is_err() {
            return Err(node
                .origin
                .error(format!("the prior of `{name}` must be a range, such as `{{ from = 1, to = 2 }}`")));
        }
        node.fields(name, &["from", "to", "scale"])?;
        let Range { from, to, log, .. } = Range::read(node, &key)?;
        priors.push(Prior {
            name: name.clone(),
            from,
            to,
            log,
            whole: key.domain.is_whole(),
            key,
            origin: node.origin.clone(),
        });
    }
    match priors.len() {
        1..=MOST_PRIORS => Ok(priors),
        count => Err(node.origin.error(format!("a calibration needs from 1 to {MOST_PRIORS} priors, not {count}"))),
    }
}

impl Prior {
    /// The value that has this `share` of the prior below it, from 0 to 1.
    #[doc(hidden)]
    pub fn value(&self, share: f64) -> Value {
        let number = range::sample([self.from, self.to], self.log, self.whole, share).into();
        self.key.domain.admit(&number).unwrap_or(number)
    }

    /// The column of its values.
    #[doc(hidden)]
    pub fn column(&self) -> Column {
        Column::new(&self.name, self.key.domain.column_type(), "A fitted value.")
    }

    /// Whether the parameter could be lower than `from`, and whether higher than `to`.
    #[doc(hidden)]
    pub fn has_room(&self) -> [bool; 2] {
        let beyond =
            if self.whole { [self.from - 1.0, self.to + 1.0] } else { [self.from.next_down(), self.to.next_up()] };
        beyond.map(|number| self.key.domain.admit(&number.into()).is_some())
    }

    pub(crate) fn to_toml(&self) -> String {
        format!("{{ from = {}, to = {}{} }}", self.from, self.to, if self.log { ", scale = \"log\"" } else { "" })
    }

    fn is_own(&self) -> bool {
        self.key.targets.is_empty()
    }
}

impl Calibration {
    /// One point, with each parameter in the middle of its prior.
    pub(crate) fn middle(&self) -> Option<Axis> {
        let priors = self.priors.iter().filter(|prior| !prior.is_own());
        let (keys, values): (Vec<_>, _) =
            priors.map(|prior| ((prior.key.clone(), prior.origin.clone()), prior.value(0.5))).unzip();
        (!keys.is_empty()).then_some(Axis { keys, values })
    }

    /// Refuses a scenario that would give a fitted parameter its default.
    pub(crate) fn refuse_unmet(&self, sweep: &Sweep) -> Result<(), InputError> {
        let is_given = |prior: &Prior| match prior.name.as_str() {
            "offset" if prior.is_own() => sweep.draw(0).offset.is_some() || sweep.keys().all(|(key, _)| !key.is_date),
            _ => prior.is_own() || sweep.keys().any(|(key, _)| key.overlaps(&prior.key)),
        };
        self.priors.iter().find(|prior| !is_given(prior)).map_or(Ok(()), |prior| {
            Err(prior
                .origin
                .error(format!("`{}` has a prior, but the design's posterior has no column for it", prior.name)))
        })
    }

    /// The `scale` and the `offset`, with each prior at its share.
    #[doc(hidden)]
    pub fn scale_and_offset(&self, shares: &[f64]) -> (f64, i64) {
        let [scale, offset] = OWN.map(|name| {
            let (prior, &share) =
                self.priors.iter().zip(shares).find(|(prior, _)| prior.is_own() && prior.name == name)?;
            prior.value(share).number()
        });
        (scale.unwrap_or(self.scale), offset.map_or(self.offset, |offset| offset as i64))
    }
}

impl Experiment {
    /// What a calibration runs with each prior at its share, unless those values do not go together.
    #[doc(hidden)]
    pub fn trial(&self, shares: &[f64]) -> Result<Trial, InputError> {
        let calibration = self.calibration().ok_or_else(|| InputError::new("the experiment is no calibration"))?;
        let values: Vec<_> =
            calibration.priors.iter().zip(shares).map(|(prior, &share)| (&prior.key, prior.value(share))).collect();
        let (scale, offset) = calibration.scale_and_offset(shares);
        let scenario =
            self.scenario(values.iter().map(|(key, value)| (*key, value)), Some(offset)).map_err(|error| {
                let values: Vec<_> =
                    values.iter().map(|(key, value)| format!("{} = {}", key.name, value_to_toml(value))).collect();
                self.blame(&error, &format!(" (where the priors give {})", values.join(", ")))
            })?;
        Ok(Trial { scenario, scale, offset })
    }
}
