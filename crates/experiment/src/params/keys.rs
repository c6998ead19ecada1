//! Looks up keys: the names that take a value in `[params]`, `[sweep]`, an intervention, a prior or a table of points.

use std::{collections::BTreeMap, sync::Arc};

use epigrid_core::{ColumnType, Domain, Model, Schema, Value, names};

use super::interventions::{Interventions, START_DATE};
use crate::{
    document::{Item, Node},
    error::{InputError, Origin},
    files::InputFiles,
    settings::TOP_LEVEL_KEYS,
    table::date_column,
};

/// The keys that a calibration can fit besides those of the model and its interventions. They map a run onto the data.
pub(crate) const OBSERVATION_KEYS: [&str; 2] = ["scale", "offset"];
pub(crate) const SCALE_DOMAIN: Domain = Domain::Positive(1e15);
pub(crate) const OFFSET_DOMAIN: Domain = Domain::Int(-MAX_DAYS, MAX_DAYS);
/// The limit on `offset`, on `project` and on the span of a calibration's data.
pub(crate) const MAX_DAYS: i64 = 100_000;

/// What a key sets: parameter `index` of the model or, with `intervention`, key `index` of that intervention.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct Target {
    pub intervention: Option<usize>,
    pub index: usize,
}

/// A key in its standard spelling, with the values that it allows.
#[derive(Clone, Debug)]
pub(crate) struct Key {
    pub name: String,
    pub domain: Domain,
    /// Usually one. `size` has two (`width` and `height`), and the [`OBSERVATION_KEYS`] have none.
    pub targets: Vec<Target>,
    /// Whether the key takes a date, which is converted to a step before its target is set.
    pub is_date: bool,
}

impl Key {
    pub fn new(name: &str, domain: Domain, targets: Vec<Target>) -> Self {
        Self { name: name.into(), domain, targets, is_date: false }
    }

    pub fn is_number(&self) -> bool {
        matches!(self.domain.column_type(), ColumnType::Int | ColumnType::Real)
    }

    /// Whether `node` is a single value of this key, although it may be a list of states or a raster with its band.
    pub fn is_one_value(&self, node: &Node) -> bool {
        matches!((&node.item, &self.domain), (Item::Scalar(_), _) | (Item::List(_), Domain::Names(_)))
            || self.is_band(node)
    }

    /// Whether `node` is the `{ file, band }` of a raster.
    pub fn is_band(&self, node: &Node) -> bool {
        self.domain.is_file() && node.table("").is_ok_and(|table| table.get("file").is_some())
    }

    pub fn overlaps(&self, other: &Self) -> bool {
        self.targets.iter().any(|target| other.targets.contains(target))
    }

    pub fn intervention(&self) -> Option<usize> {
        self.targets[0].intervention
    }
}

/// Refuses the first key that sets the same target as an earlier key.
pub(crate) fn check_no_duplicates<'a>(keys: impl IntoIterator<Item = &'a (Key, Origin)>) -> Result<(), InputError> {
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
    /// All known models, so that an error can say which model an unknown key belongs to.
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
        self.find(typed).ok_or_else(|| origin.error(self.unknown_key_message(typed, &[])))
    }

    /// Reads the value that `node` gives `key`. For a map, that means reading its file.
    pub fn read_value(&self, key: &Key, node: &Node, inputs: &mut InputFiles<'_>) -> Result<Value, InputError> {
        match &key.domain {
            _ if key.is_date => Ok(date_column::read(node, &key.name)?.to_string().as_str().into()),
            domain if domain.is_file() => inputs.map(node, &key.name, domain, self.schema),
            domain @ Domain::Names(_) => {
                let names = node.as_list().iter().map(|name| Ok(name.value(&key.name, domain)?.to_string()));
                let listed = names.collect::<Result<Vec<_>, InputError>>()?.join(",");
                domain
                    .admit(&listed.as_str().into())
                    .ok_or_else(|| node.error(format!("`{}` needs at least one state", key.name)))
            }
            domain => node.value(&key.name, domain),
        }
    }

    /// The error message for a name that is not a key. Its "did you mean" hint also considers `others`.
    pub fn unknown_key_message(&self, typed: &str, others: &[&str]) -> String {
        if typed.contains('.') && !self.interventions.named.is_empty() {
            return self.interventions.unknown_key_message(typed, self.schema);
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
            (None, None) if names::nearest(typed, known.clone()).is_none() => {
                format!("{}, or a name of your own that an expression uses", names::hint(typed, known))
            }
            (None, None) => names::hint(typed, known),
        };
        format!("`{}` has no parameter `{typed}`; {hint}", self.schema.name)
    }
}
