//! The names that can be given a value in `[params]`, in `[sweep]` or in a table of points.

use std::sync::Arc;

use epigrid_core::{Domain, Model, Schema, names};

use crate::{InputError, error::Origin, settings::TOP_LEVEL_KEYS};

/// One such name.
#[derive(Clone, Debug)]
pub(crate) struct Key {
    pub name: String,
    pub domain: Domain,
    /// The parameters that it sets, by their position in the schema. Only `size` has two.
    pub targets: Vec<usize>,
}

impl Key {
    pub fn overlaps(&self, other: &Self) -> bool {
        self.targets.iter().any(|target| other.targets.contains(target))
    }
}

/// The keys of one model.
pub(crate) struct Keys<'a> {
    pub schema: &'a Schema,
    /// Every model, to say which one a stray key belongs to.
    pub models: &'a [Arc<dyn Model>],
}

impl Keys<'_> {
    pub fn find(&self, typed: &str) -> Option<Key> {
        let key = |name: &str, targets: Vec<usize>| Key {
            name: name.into(),
            domain: self.schema.params[targets[0]].domain.clone(),
            targets,
        };
        if names::same(typed, "size") {
            return Some(key("size", vec![self.schema.find_param("width")?, self.schema.find_param("height")?]));
        }
        self.schema.find_param(typed).map(|index| key(&self.schema.params[index].name, vec![index]))
    }

    pub fn require(&self, typed: &str, origin: &Origin) -> Result<Key, InputError> {
        self.find(typed).ok_or_else(|| origin.error(self.unknown(typed, &[])))
    }

    /// What to say about a name that is no key. A near miss among `others` is suggested too.
    pub fn unknown(&self, typed: &str, others: &[&str]) -> String {
        let owner = self.models.iter().map(|model| model.schema()).find(|schema| schema.find_param(typed).is_some());
        let known =
            self.schema.params.iter().map(|param| param.name.as_str()).chain(["size"]).chain(others.iter().copied());
        let hint = match (TOP_LEVEL_KEYS.iter().find(|key| names::same(typed, key)), owner) {
            (Some(key), _) => format!("`{key}` belongs at the top of the file, above every `[table]`"),
            (None, Some(owner)) => format!("it belongs to the model `{}`", owner.name),
            (None, None) => names::hint(typed, known),
        };
        format!("`{}` has no parameter `{typed}`; {hint}", self.schema.name)
    }
}
