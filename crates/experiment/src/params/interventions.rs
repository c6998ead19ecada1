//! Reads `[interventions.NAME]`. Their keys are set and swept like parameters, under names such as `lockdown.duration`.

use std::sync::Arc;

use epigrid_core::{Column, ColumnType, Intervention, Schema, names};

use crate::{
    document::{Entry, Item, Node, Table, is_among},
    error::{InputError, Origin},
};

/// The keys that hold a table of further keys.
const GROUPS: [&str; 3] = ["set", "scale", "move"];
/// An alternative to `start_step`, in experiments whose case counts have dates.
pub(crate) const START_DATE: &str = "start_date";
/// These limits bound memory: each point holds all keys of every intervention, and each key repeats the name.
const MAX_INTERVENTIONS: usize = 1000;
const MAX_NAME_CHARS: usize = 200;

pub(crate) struct Interventions {
    /// Each intervention's name and its origin, sorted by name.
    pub named: Vec<(String, Origin)>,
    /// The keys that an intervention can have.
    pub keys: Arc<Schema>,
}

impl Interventions {
    /// Finds the interventions, and flattens their keys in place: `scale = { p = 1 }` becomes `"scale.p" = 1`.
    pub fn read(root: &mut Table, model: &Schema) -> Result<Self, InputError> {
        let mut named = Vec::new();
        if let Some(node) = root.get_mut("interventions") {
            if matches!(node.item, Item::List(_)) {
                return Err(node.error("each intervention needs a name: write `[interventions.NAME]` above it"));
            }
            for Entry { key, key_origin, node } in &mut node.table_mut("interventions")?.0 {
                let refuse = |message: &str| Err(key_origin.error(message));
                if key.is_empty() || key.contains('.') {
                    return refuse("an intervention's name cannot be empty or hold a dot");
                } else if key.chars().count() > MAX_NAME_CHARS {
                    return refuse(&format!("an intervention's name has at most {MAX_NAME_CHARS} characters"));
                } else if named.len() == MAX_INTERVENTIONS {
                    return refuse(&format!("an experiment has at most {MAX_INTERVENTIONS} interventions"));
                }
                flatten(node.table_mut(&format!("interventions.{key}"))?, &|key| is_among(key, &GROUPS));
                named.push((key.clone(), key_origin.clone()));
            }
        }
        named.sort_by(|a, b| a.0.cmp(&b.0));
        let interventions = Self { named, keys: Intervention::keys(model) };
        // Without quotes, TOML reads a dotted key as tables within tables.
        let holds_keys = |key: &str| {
            interventions.find(key).is_some()
                || interventions.split(key).is_some_and(|(_, rest)| is_among(rest, &GROUPS))
        };
        if let Some(node) = root.get_mut("sweep") {
            flatten(node.table_mut("sweep")?, &holds_keys);
        }
        if let Some(priors) = root.priors_mut() {
            flatten(priors, &holds_keys);
        }
        Ok(interventions)
    }

    /// The outputs of a run. `is_given` says whether a dotted key has a value.
    pub fn run_columns(&self, model: &Schema, is_given: impl Fn(&str) -> bool) -> Vec<Column> {
        let names = self.named.iter().map(|(name, _)| name.as_str());
        let is_campaign =
            |name: &&str| Intervention::TARGETING_KEYS.iter().any(|key| is_given(&format!("{name}.{key}")));
        let moved = |name| {
            Column::new(
                &format!("{name}.moved"),
                ColumnType::Int,
                "The people whom the intervention moved or vaccinated.",
            )
        };
        model.run_columns_with(names.clone()).into_iter().chain(names.filter(is_campaign).map(moved)).collect()
    }

    fn find(&self, name: &str) -> Option<usize> {
        self.named.binary_search_by(|(known, _)| known.as_str().cmp(name)).ok()
    }

    /// Splits a dotted name into the index of its intervention and the rest of the name.
    pub fn split<'a>(&self, dotted: &'a str) -> Option<(usize, &'a str)> {
        let (name, rest) = dotted.split_once('.')?;
        Some((self.find(name)?, rest))
    }

    /// The entries of every intervention's own table, under dotted names.
    pub fn entries<'a>(&'a self, root: &'a Table) -> impl Iterator<Item = (String, &'a Origin, &'a Node)> {
        root.entries("interventions").unwrap_or_default().iter().flat_map(|outer| {
            let entries = outer.node.table("").into_iter().flat_map(|table| &table.0);
            entries.map(|entry| (format!("{}.{}", outer.key, entry.key), &entry.key_origin, &entry.node))
        })
    }

    /// The error message for a dotted name that is not a key.
    pub fn unknown_key_message(&self, dotted: &str, model: &Schema) -> String {
        let Some((index, rest)) = self.split(dotted) else {
            let name = dotted.split('.').next().unwrap_or_default();
            return format!(
                "there is no `[interventions.{name}]` for `{dotted}`; {}",
                names::hint(name, self.named.iter().map(|(name, _)| name.as_str()))
            );
        };
        let param =
            rest.split_once('.').and_then(|(_, param)| model.find_param(param)).map(|index| &model.params[index]);
        let hint = match param {
            Some(param) if !param.live => format!("`{}` cannot change during a run", param.name),
            _ => names::hint(rest, self.keys.params.iter().map(|key| key.name.as_str()).chain([START_DATE])),
        };
        format!("the intervention `{}` has no key `{rest}`; {hint}", self.named[index].0)
    }
}

/// Replaces each subtable whose key passes `holds_keys` by its entries, under dotted names.
fn flatten(table: &mut Table, holds_keys: &dyn Fn(&str) -> bool) {
    for entry in std::mem::take(&mut table.0) {
        match entry.node.item {
            Item::Table(mut inner) if holds_keys(&entry.key) => {
                inner.0.iter_mut().for_each(|inner| inner.key = format!("{}.{}", entry.key, inner.key));
                flatten(&mut inner, holds_keys);
                table.0.extend(inner.0);
            }
            _ => table.0.push(entry),
        }
    }
}
