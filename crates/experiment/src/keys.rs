//! The names that can be given a value in `[params]`, in `[sweep]`, in an intervention or in a table of points.

use std::{collections::BTreeMap, sync::Arc};

use epigrid_core::{ColumnType, Domain, Model, Schema, names};

use crate::{
    InputError,
    error::Origin,
    interventions::{Interventions, START_DATE},
    settings::TOP_LEVEL_KEYS,
};

/// Where a value goes: to a parameter of the model, or to a key of the intervention with this position.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct Target {
    pub intervention: Option<usize>,
    pub index: usize,
}

/// One such name.
#[derive(Clone, Debug)]
pub(crate) struct Key {
    pub name: String,
    pub domain: Domain,
    /// Only `size` has two, and only a calibration's own keys have none.
    pub targets: Vec<Target>,
    /// Whether it takes a date, which becomes a step on the way to its target.
    pub is_date: bool,
}

impl Key {
    pub fn new(name: &str, domain: Domain, targets: Vec<Target>) -> Self {
        Self { name: name.into(), domain, targets, is_date: false }
    }

    pub fn is_number(&self) -> bool {
        matches!(self.domain.column_type(), ColumnType::Int | ColumnType::Real)
    }

    pub fn overlaps(&self, other: &Self) -> bool {
        self.targets.iter().any(|target| other.targets.contains(target))
    }

    pub fn intervention(&self) -> Option<usize> {
        self.targets[0].intervention
    }
}

/// Refuses the first key that sets what an earlier one does.
pub(crate) fn refuse_repeats<'a>(keys: impl IntoIterator<Item = &'a (Key, Origin)>) -> Result<(), InputError> {
    let mut setters = BTreeMap::new();
    for (key, origin) in keys {
        if let Some(earlier) = key.targets.iter().find_map(|target| setters.insert(target, &key.name)) {
            let how = if *earlier == key.name { String::new() } else { format!(": `{earlier}` sets it too") };
            return Err(origin.error(format!("`{}` is given twice{how}", key.name)));
        }
    }
    Ok(())
}

/// The keys of one experiment.
pub(crate) struct Keys<'a> {
    pub schema: &'a Schema,
    pub interventions: &'a Interventions,
    /// Every model, to say which one a stray key belongs to.
    pub models: &'a [Arc<dyn Model>],
}

impl Keys<'_> {
    pub fn find(&self, typed: &str) -> Option<Key> {
        if let Some((position, rest)) = self.interventions.split(typed) {
            let (owner, is_date) = (&self.interventions.named[position].0, names::same(rest, START_DATE));
            let index = self.interventions.keys.find_param(if is_date { "start_step" } else { rest })?;
            let (key, targets) =
                (&self.interventions.keys.params[index], vec![Target { intervention: Some(position), index }]);
            let (name, domain) =
                if is_date { (START_DATE, Domain::Name(Vec::new())) } else { (&*key.name, key.domain.clone()) };
            return Some(Key { is_date, ..Key::new(&format!("{owner}.{name}"), domain, targets) });
        }
        let key = |name: &str, indices: &[usize]| {
            let targets = indices.iter().map(|&index| Target { intervention: None, index }).collect();
            Key::new(name, self.schema.params[indices[0]].domain.clone(), targets)
        };
        if names::same(typed, "size") {
            return Some(key("size", &[self.schema.find_param("width")?, self.schema.find_param("height")?]));
        }
        self.schema.find_param(typed).map(|index| key(&self.schema.params[index].name, &[index]))
    }

    pub fn require(&self, typed: &str, origin: &Origin) -> Result<Key, InputError> {
        self.find(typed).ok_or_else(|| origin.error(self.unknown(typed, &[])))
    }

    /// What to say about a name that is no key. A near miss among `others` is suggested too.
    pub fn unknown(&self, typed: &str, others: &[&str]) -> String {
        if typed.contains('.') && !self.interventions.named.is_empty() {
            return self.interventions.unknown(typed, self.schema);
        }
        let owner = self
            .models
            .iter()
            .map(|model| model.schema())
            .find(|schema| schema.name != self.schema.name && schema.find_param(typed).is_some());
        let known =
            self.schema.params.iter().map(|param| param.name.as_str()).chain(["size"]).chain(others.iter().copied());
        let known =
            known.chain(self.interventions.named.iter().map(|(name, _)| name.as_str()).filter(|&name| name != typed));
        let hint = match (TOP_LEVEL_KEYS.iter().find(|key| names::same(typed, key)), owner) {
            (Some(key), _) => format!("`{key}` belongs at the top of the file, above every `[table]`"),
            (None, Some(owner)) => {
                let near =
                    names::nearest(typed, known).map(|near| format!(". Did you mean `{near}`?")).unwrap_or_default();
                format!("it belongs to the model `{}`{near}", owner.name)
            }
            (None, None) => names::hint(typed, known),
        };
        format!("`{}` has no parameter `{typed}`; {hint}", self.schema.name)
    }
}
