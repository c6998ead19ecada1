//! `[interventions.NAME]`. Their keys are set and swept as parameters are, under dotted names.

use std::sync::Arc;

use epigrid_core::{Intervention, Schema, names};

use crate::{
    InputError,
    document::{Entry, Item, Node, Table},
    error::Origin,
};

/// The keys that hold a table of further keys.
const GROUPS: [&str; 3] = ["set", "scale", "move"];
/// Stands for `start_step` where there are dated counts.
pub(crate) const START_DATE: &str = "start_date";
/// Each point holds all the keys of each one, and each key repeats its name.
const MOST_INTERVENTIONS: usize = 1000;
const LONGEST_NAME: usize = 200;

pub(crate) struct Interventions {
    /// Each one's name and where that stands, in the order of the names.
    pub named: Vec<(String, Origin)>,
    /// The keys that each can have.
    pub keys: Arc<Schema>,
}

impl Interventions {
    /// Finds the interventions, and spells their keys in the document one way: `scale = { p = 1 }` as `"scale.p" = 1`.
    pub fn read(root: &mut Table, model: &Schema) -> Result<Self, InputError> {
        let mut named = Vec::new();
        if let Some(node) = root.get_mut("interventions") {
            if matches!(node.item, Item::List(_)) {
                return Err(node.origin.error("each intervention needs a name: write `[interventions.NAME]` above it"));
            }
            for Entry { key, key_origin, node } in &mut node.table_mut("interventions")?.0 {
                if key.is_empty() || key.contains('.') {
                    return Err(key_origin.error("an intervention's name cannot be empty or hold a dot"));
                }
                if key.chars().count() > LONGEST_NAME {
                    return Err(
                        key_origin.error(format!("an intervention's name has at most {LONGEST_NAME} characters"))
                    );
                }
                if named.len() == MOST_INTERVENTIONS {
                    return Err(
                        key_origin.error(format!("an experiment has at most {MOST_INTERVENTIONS} interventions"))
                    );
                }
                flatten(node.table_mut(&format!("interventions.{key}"))?, &is_group);
                named.push((key.clone(), key_origin.clone()));
            }
        }
        named.sort_by(|a, b| a.0.cmp(&b.0));
        let interventions = Self { named, keys: Intervention::keys(model) };
        // Without quotes, TOML reads a dotted key as tables within tables.
        let holds_keys = |key: &str| {
            interventions.find(key).is_some() || interventions.split(key).is_some_and(|(_, rest)| is_group(rest))
        };
        if let Some(node) = root.get_mut("sweep") {
            flatten(node.table_mut("sweep")?, &holds_keys);
        }
        if let Some(priors) = root.priors_mut() {
            flatten(priors, &holds_keys);
        }
        Ok(interventions)
    }

    fn find(&self, name: &str) -> Option<usize> {
        self.named.binary_search_by(|(known, _)| known.as_str().cmp(name)).ok()
    }

    /// The intervention that a dotted name starts with, and the rest of the name.
    pub fn split<'a>(&self, dotted: &'a str) -> Option<(usize, &'a str)> {
        let (name, rest) = dotted.split_once('.')?;
        Some((self.find(name)?, rest))
    }

    /// What each one's own table gives, under dotted names.
    pub fn entries<'a>(&'a self, root: &'a Table) -> impl Iterator<Item = (String, &'a Origin, &'a Node)> {
        let tables =
            root.get("interventions").and_then(|node| node.table("").ok()).into_iter().flat_map(|table| &table.0);
        tables.flat_map(|outer| {
            let entries = outer.node.table("").into_iter().flat_map(|table| &table.0);
            entries.map(|entry| (format!("{}.{}", outer.key, entry.key), &entry.key_origin, &entry.node))
        })
    }

    /// What to say about a dotted name that is no key.
    pub fn unknown(&self, dotted: &str, model: &Schema) -> String {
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

fn is_group(key: &str) -> bool {
    GROUPS.iter().any(|group| names::same(key, group))
}

/// Replaces each table whose key `holds_keys` by its entries, under dotted names.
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
