//! `--set NAME=VALUE`, as edits to the document before it is read.

use std::sync::Arc;

use epigrid_core::names;
use toml::de::DeValue;

use crate::{
    InputError,
    calibration::{self, OWN},
    document::{Entry, Item, Node, Table},
    error::{Origin, Source, SourceKind},
    keys::{Key, Keys},
    settings::TOP_LEVEL_KEYS,
};

pub(crate) struct Override {
    /// The parts of a dotted name.
    path: Vec<String>,
    node: Node,
}

impl Override {
    /// The value is TOML if it reads as that, and otherwise text, so that words need no quotes.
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
        if names::same(&path[0], "series") {
            path.insert(0, "output".into());
        } else if path.len() > 1 && (names::same(&path[0], "params") || names::same(&path[0], "sweep"))
            || path.len() > 2 && names::same(&path[0], "interventions")
        {
            path.remove(0);
        } else if path.len() > 2 && names::same(&path[0], "calibrate") && names::same(&path[1], "priors") {
            path.drain(..2);
        } else if path.len() == 2 && names::same(&path[0], "calibrate") && is_among(&path[1], &OWN) {
            path.remove(0);
        }
        Ok(Self { path, node })
    }

    /// Whether it is about the experiment as a whole. Those come first, since they may change the model.
    pub fn is_top_level(&self) -> bool {
        is_among(&self.path[0], &TOP_LEVEL_KEYS)
    }

    pub fn apply_top_level(&self, root: &mut Table) -> Result<(), InputError> {
        let (last, parents) = self.path.split_last().expect("splitting gives at least one part");
        self.replace(parents.iter().fold(root, |table, key| section(table, key, &self.node.origin)), last)
    }

    /// A single value fixes the parameter, and a list or range sweeps it, wherever the file had it. In a
    /// calibration, a range is its prior.
    pub fn apply_param(&self, root: &mut Table, keys: &Keys<'_>) -> Result<(), InputError> {
        let (name, origin) = (self.path.join("."), &self.node.origin);
        if keys.find(&name).is_none() && is_among(&name, &calibration::KEYS) && root.get("calibrate").is_some() {
            return self.apply_to_calibration(root, &name);
        }
        let key = keys.find(&name).ok_or_else(|| origin.error(keys.unknown(&name, &TOP_LEVEL_KEYS)))?;
        let is_prior = matches!(self.node.item, Item::Table(_)) && root.get("design").is_none();
        if let Some(priors) = root.priors_mut() {
            let place = self.withdraw(priors, &key, keys)?.unwrap_or(priors.0.len());
            if is_prior {
                priors.0.insert(place, self.entry(&key.name));
                return root
                    .get_mut("params")
                    .map_or(Ok(()), |params| self.withdraw(params.table_mut("params")?, &key, keys).map(drop));
            }
        }
        if let (Some(position), Item::Scalar(_)) = (key.intervention(), &self.node.item) {
            return self.apply_to_intervention(root, &keys.interventions.named[position].0, &key, keys);
        }
        let home = if matches!(self.node.item, Item::Scalar(_)) { "params" } else { "sweep" };
        let mut place = None;
        for name in ["params", "sweep"] {
            if root.get(name).is_some_and(|node| matches!(node.item, Item::Table(_))) {
                let vacated = self.withdraw(section(root, name, origin), &key, keys)?;
                place = place.or(vacated.filter(|_| name == home));
            }
        }
        // An axis keeps its place, which decides how points are numbered.
        let entries = &mut section(root, home, origin).0;
        entries.insert(place.unwrap_or(entries.len()), self.entry(&key.name));
        Ok(())
    }

    /// Takes a parameter out of wherever the file had it.
    pub fn remove_param(name: &str, root: &mut Table, keys: &Keys<'_>) -> Result<(), InputError> {
        let removal = Self::parse(&format!("{name}="))?;
        let key = keys.require(name.trim(), &removal.node.origin)?;
        for home in ["params", "sweep"] {
            if let Some(node) = root.get_mut(home) {
                removal.withdraw(node.table_mut(home)?, &key, keys)?;
            }
        }
        Ok(())
    }

    /// `scale` and `offset` are fixed by a value and fitted by a range, as a parameter is.
    fn apply_to_calibration(&self, root: &mut Table, name: &str) -> Result<(), InputError> {
        if let Some(priors) = root.priors_mut().filter(|_| is_among(name, &OWN)) {
            if matches!(self.node.item, Item::Table(_)) {
                return self.replace(priors, name);
            }
            self.refuse_repeat(priors.get(name))?;
            priors.0.retain(|entry| !names::same(&entry.key, name));
        }
        self.replace(section(root, "calibrate", &self.node.origin), name)
    }

    fn apply_to_intervention(
        &self,
        root: &mut Table,
        name: &str,
        key: &Key,
        keys: &Keys<'_>,
    ) -> Result<(), InputError> {
        if let Some(sweep) = root.get_mut("sweep") {
            self.withdraw(sweep.table_mut("sweep")?, key, keys)?;
        }
        let own_key = &key.name[name.len() + 1..];
        for entry in section(root, "interventions", &self.node.origin).0.iter_mut().filter(|entry| entry.key == name) {
            self.replace(entry.node.table_mut(name)?, own_key)?;
        }
        Ok(())
    }

    fn replace(&self, table: &mut Table, key: &str) -> Result<(), InputError> {
        self.refuse_repeat(table.get(key))?;
        table.0.retain(|entry| !names::same(&entry.key, key));
        table.0.push(self.entry(key));
        Ok(())
    }

    /// Removes the entries that set what `key` sets, and returns where one of them stood.
    fn withdraw(&self, table: &mut Table, key: &Key, keys: &Keys<'_>) -> Result<Option<usize>, InputError> {
        let mut vacated = None;
        for index in (0..table.0.len()).rev() {
            let Some(old) = keys.find(&table.0[index].key).filter(|old| old.overlaps(key)) else { continue };
            self.refuse_repeat(Some(&table.0[index].node))?;
            match old.targets.iter().find(|target| !key.targets.contains(target)) {
                // Of `size`, the other side stays.
                Some(other) => table.0[index].key.clone_from(&keys.schema.params[other.index].name),
                None => _ = table.0.remove(index),
            }
            vacated = Some(index);
        }
        Ok(vacated)
    }

    fn refuse_repeat(&self, replaced: Option<&Node>) -> Result<(), InputError> {
        match replaced.map(|node| &node.origin.source).filter(|source| source.is_flag()) {
            Some(earlier) => Err(self.node.origin.error(format!(
                "`{}` is given twice: `{}` sets it too",
                self.path.join("."),
                earlier.text
            ))),
            None => Ok(()),
        }
    }

    fn entry(&self, key: &str) -> Entry {
        Entry { key: key.into(), key_origin: self.node.origin.clone(), node: self.node.clone() }
    }
}

fn is_among(typed: &str, keys: &[&str]) -> bool {
    keys.iter().any(|key| names::same(typed, key))
}

/// The table under `key`, which is made if it is missing or a plain value.
pub(crate) fn section<'a>(table: &'a mut Table, key: &str, origin: &Origin) -> &'a mut Table {
    let empty = || Node { item: Item::Table(Table::default()), origin: origin.clone() };
    let index = table.0.iter().position(|entry| names::same(&entry.key, key)).unwrap_or_else(|| {
        table.0.push(Entry { key: key.into(), key_origin: origin.clone(), node: empty() });
        table.0.len() - 1
    });
    let node = &mut table.0[index].node;
    if !matches!(node.item, Item::Table(_)) {
        *node = empty();
    }
    let Item::Table(section) = &mut node.item else { unreachable!("it was just made a table") };
    section
}
