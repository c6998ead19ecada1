//! Applies `--set NAME=VALUE` by editing the document before it is read.

use std::sync::Arc;

use epigrid_core::names;
use toml::de::DeValue;

use crate::{
    calibration,
    document::{Entry, Item, Node, Table, is_among},
    error::{InputError, Source, SourceKind},
    params::{
        distribution::is_distribution,
        keys::{Key, Keys, OBSERVATION_KEYS},
    },
    settings::{RESERVED_KEYS, TOP_LEVEL_KEYS},
};

pub(crate) struct Override {
    /// The parts of a dotted name.
    path: Vec<String>,
    node: Node,
}

impl Override {
    /// The value is parsed as TOML if possible, and is otherwise taken as text, so that words need no quotes.
    pub fn parse(setting: &str) -> Result<Self, InputError> {
        let source = Arc::new(Source::new("--set", setting.into(), SourceKind::Flag));
        let origin = source.at(0..setting.len());
        let Some((name, value)) = setting.split_once('=') else {
            return Err(origin.error("a setting must look like NAME=VALUE"));
        };
        let node = match DeValue::parse(value.trim()) {
            Ok(value) => Node::from_toml(value, &source),
            Err(error) if value.trim().starts_with(['[', '{']) => {
                return Err(origin.error(format!("this is not valid TOML: {}", error.message())));
            }
            Err(_) => Node { item: Item::Scalar(value.trim().into()), origin },
        };
        let mut path: Vec<_> = name.trim().split('.').map(String::from).collect();
        // Drop a section's name before a key, since the value decides which section the key goes to.
        match &path[..] {
            [first, ..] if names::same(first, "series") => path.insert(0, "output".into()),
            [first, _, ..] if is_among(first, &["params", "sweep"]) => _ = path.remove(0),
            [first, _, _, ..] if names::same(first, "interventions") => _ = path.remove(0),
            [first, next, _, ..] if names::same(first, "calibrate") && names::same(next, "priors") => {
                _ = path.drain(..2)
            }
            [first, key] if names::same(first, "calibrate") && is_among(key, &OBSERVATION_KEYS) => _ = path.remove(0),
            _ => {}
        }
        Ok(Self { path, node })
    }

    /// Whether this sets a top-level key. Such overrides are applied first, since they may change the model.
    pub fn is_top_level(&self, root: &Table) -> bool {
        // A parameter or an intervention may have the name of a section that is not reserved.
        let is_users = match &self.path[..] {
            [_] => {
                self.node.table("").ok().is_none_or(|table| table.get("from").is_some() || is_distribution(&self.node))
            }
            path => root.entries("interventions").unwrap_or_default().iter().any(|entry| entry.key == path[0]),
        };
        is_among(&self.path[0], if is_users { RESERVED_KEYS } else { &TOP_LEVEL_KEYS })
    }

    /// The name of the key that is set.
    pub fn name(&self) -> String {
        self.path.join(".")
    }

    /// Whether this sets an intervention's `watch`, whose expression may bring in parameters.
    pub fn is_watch(&self) -> bool {
        matches!(&self.path[..], [_, key] if names::same(key, "watch"))
    }

    pub fn apply_top_level(&self, root: &mut Table) -> Result<(), InputError> {
        let (last, parents) = self.path.split_last().expect("splitting gives at least one part");
        self.replace(parents.iter().fold(root, |table, key| table.section(key, &self.node.origin)), last)
    }

    /// A single value fixes the parameter, and a list or range sweeps it, wherever the file had the parameter. In a
    /// calibration, a range becomes the parameter's prior.
    pub fn apply_param(&self, root: &mut Table, keys: &Keys<'_>) -> Result<(), InputError> {
        let (name, origin) = (self.name(), &self.node.origin);
        if keys.find(&name).is_none() && calibration::is_key(&name) && root.get("calibrate").is_some() {
            return self.apply_to_calibration(root, &name);
        }
        let key = keys.find(&name).ok_or_else(|| origin.error(keys.unknown_key_message(&name, &TOP_LEVEL_KEYS)))?;
        let is_single = matches!(self.node.item, Item::Scalar(_)) || key.is_band(&self.node);
        let is_prior = self.node.is_table() && !is_single && root.get("design").is_none();
        if let Some(calibrate) = root.get_mut("calibrate").filter(|_| is_prior) {
            calibrate.table_mut("calibrate")?.section("priors", origin);
        }
        if let Some(priors) = root.priors_mut() {
            let position = self.remove_overlapping(priors, &key, keys)?.unwrap_or(priors.0.len());
            if is_prior {
                priors.0.insert(position, Entry::new(&key.name, self.node.clone()));
                return self.remove_from_section(root, "params", &key, keys);
            }
        }
        if let Some(position) = key.intervention().filter(|_| is_single) {
            self.remove_from_section(root, "sweep", &key, keys)?;
            return self.set_in_intervention(root, &keys.interventions.named[position].0, &key);
        }
        let section = if is_single { "params" } else { "sweep" };
        let mut position = None;
        for name in ["params", "sweep"] {
            if root.get(name).is_some_and(Node::is_table) {
                let removed_at = self.remove_overlapping(root.section(name, origin), &key, keys)?;
                position = position.or(removed_at.filter(|_| name == section));
            }
        }
        // An axis keeps its position, because the order of axes decides how points are numbered.
        let entries = &mut root.section(section, origin).0;
        entries.insert(position.unwrap_or(entries.len()), Entry::new(&key.name, self.node.clone()));
        Ok(())
    }

    /// Removes a parameter from `[params]` and `[sweep]`.
    pub fn remove_param(name: &str, root: &mut Table, keys: &Keys<'_>) -> Result<(), InputError> {
        let removal = Self::parse(&format!("{name}="))?;
        let key = keys.require(name.trim(), &removal.node.origin)?;
        ["params", "sweep"].into_iter().try_for_each(|section| removal.remove_from_section(root, section, &key, keys))
    }

    /// `scale` and `offset` are fixed by a value and fitted by a range, as a parameter is.
    fn apply_to_calibration(&self, root: &mut Table, name: &str) -> Result<(), InputError> {
        if let Some(priors) = root.priors_mut().filter(|_| is_among(name, &OBSERVATION_KEYS)) {
            if self.node.is_table() {
                return self.replace(priors, name);
            }
            self.check_not_set_twice(priors.get(name))?;
            priors.remove(name);
        }
        self.replace(root.section("calibrate", &self.node.origin), name)
    }

    fn set_in_intervention(&self, root: &mut Table, name: &str, key: &Key) -> Result<(), InputError> {
        let mut interventions = root.section("interventions", &self.node.origin).0.iter_mut();
        let Some(entry) = interventions.find(|entry| entry.key == name) else { return Ok(()) };
        self.replace(entry.node.table_mut(name)?, &key.name[name.len() + 1..])
    }

    fn remove_from_section(&self, root: &mut Table, name: &str, key: &Key, keys: &Keys<'_>) -> Result<(), InputError> {
        root.get_mut(name)
            .map_or(Ok(()), |section| self.remove_overlapping(section.table_mut(name)?, key, keys).map(drop))
    }

    fn replace(&self, table: &mut Table, key: &str) -> Result<(), InputError> {
        self.check_not_set_twice(table.get(key))?;
        table.remove(key);
        table.0.push(Entry::new(key, self.node.clone()));
        Ok(())
    }

    /// Removes the entries that set the same targets as `key`. Returns the position of the first.
    fn remove_overlapping(&self, table: &mut Table, key: &Key, keys: &Keys<'_>) -> Result<Option<usize>, InputError> {
        let mut removed_at = None;
        for index in (0..table.0.len()).rev() {
            let Some(old) = keys.find(&table.0[index].key).filter(|old| old.overlaps(key)) else { continue };
            self.check_not_set_twice(Some(&table.0[index].node))?;
            match old.targets.iter().find(|target| !key.targets.contains(target)) {
                // Overriding `width` where the file has `size` keeps that value for `height`, and vice versa.
                Some(other) => table.0[index].key.clone_from(&keys.schema.params[other.index].name),
                None => _ = table.0.remove(index),
            }
            removed_at = Some(index);
        }
        Ok(removed_at)
    }

    /// Refuses to replace a value that came from another `--set`.
    fn check_not_set_twice(&self, replaced: Option<&Node>) -> Result<(), InputError> {
        let Some(earlier) = replaced.filter(|node| node.origin.source.is_flag()) else { return Ok(()) };
        let (name, earlier) = (self.name(), &earlier.origin.source.text);
        Err(self.node.error(format!("`{name}` is given twice: `{earlier}` sets it too")))
    }
}
