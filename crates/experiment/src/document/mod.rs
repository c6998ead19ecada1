//! A TOML document as a tree that remembers where each key and value was written.
//!
//! The accessors check a value's type and range. Their `name` argument is the key to name in an error.

mod format1_repair;
pub(crate) mod writer;

use std::sync::Arc;

use epigrid_core::{Domain, Value, names};
pub use format1_repair::repair_format1_text;
use toml::{
    Spanned,
    de::{DeTable, DeValue},
};
use toml_writer::{ToTomlValue, TomlStringBuilder};

use crate::error::{InputError, Origin, Source};

#[derive(Clone, Debug)]
pub(crate) struct Node {
    pub item: Item,
    pub origin: Origin,
}

#[derive(Clone, Debug)]
pub(crate) enum Item {
    Scalar(Value),
    List(Vec<Node>),
    Table(Table),
}

/// Entries in the order that they were written.
#[derive(Clone, Debug, Default)]
pub(crate) struct Table(pub Vec<Entry>);

#[derive(Clone, Debug)]
pub(crate) struct Entry {
    pub key: String,
    pub key_origin: Origin,
    pub node: Node,
}

impl Entry {
    /// An entry that was not parsed from a file. Its key is given the origin of its value.
    pub fn new(key: &str, node: Node) -> Self {
        Self { key: key.into(), key_origin: node.origin.clone(), node }
    }
}

impl Node {
    pub fn empty_table(origin: &Origin) -> Self {
        Self { item: Item::Table(Table::default()), origin: origin.clone() }
    }

    pub fn error(&self, message: impl Into<String>) -> InputError {
        self.origin.error(message)
    }

    pub fn is_table(&self) -> bool {
        matches!(self.item, Item::Table(_))
    }

    pub fn from_toml(value: Spanned<DeValue<'_>>, source: &Arc<Source>) -> Self {
        let origin = source.at(value.span());
        let real = |digits: &str| Value::Real(digits.parse().unwrap_or(f64::NAN));
        let item = match value.into_inner() {
            DeValue::String(text) => Item::Scalar(text.as_ref().into()),
            DeValue::Integer(int) => Item::Scalar(
                i64::from_str_radix(int.as_str(), int.radix()).map_or_else(|_| real(int.as_str()), Value::Int),
            ),
            DeValue::Float(float) => Item::Scalar(real(float.as_str())),
            DeValue::Boolean(flag) => Item::Scalar(flag.into()),
            DeValue::Datetime(date) => Item::Scalar(date.to_string().as_str().into()),
            DeValue::Array(items) => Item::List(items.into_iter().map(|item| Self::from_toml(item, source)).collect()),
            DeValue::Table(table) => Item::Table(Table::from_toml(table, source)),
        };
        Self { item, origin }
    }

    /// A single value, which must lie in `domain`.
    pub fn value(&self, name: &str, domain: &Domain) -> Result<Value, InputError> {
        match &self.item {
            Item::Scalar(value) => domain.admit(value).ok_or_else(|| self.origin.error(domain.refusal(name, value))),
            Item::List(_) => Err(self.error(format!("`{name}` must be {domain}, not a list"))),
            Item::Table(_) => Err(self.error(format!("`{name}` must be {domain}, not a table"))),
        }
    }

    pub fn count(&self, name: &str, min: u64, max: u64) -> Result<u64, InputError> {
        match self.value(name, &Domain::Int(min as i64, max.min(i64::MAX as u64) as i64))? {
            Value::Int(count) => Ok(count as u64),
            _ => unreachable!("the domain holds whole numbers"),
        }
    }

    pub fn real(&self, name: &str, domain: &Domain) -> Result<f64, InputError> {
        Ok(self.value(name, domain)?.number().unwrap_or(f64::NAN))
    }

    /// One of `choices`, spelt as it is in that list.
    pub fn choice(&self, name: &str, choices: &[&str]) -> Result<String, InputError> {
        Ok(self.value(name, &Domain::choice(choices.iter().copied()))?.to_string())
    }

    /// A string exactly as it was written, such as a path.
    pub fn text(&self, name: &str) -> Result<&str, InputError> {
        match &self.item {
            Item::Scalar(Value::Text(text)) => Ok(text),
            _ => Err(self.error(format!("`{name}` must be text in quotes"))),
        }
    }

    /// The items of a list, or else the node itself.
    pub fn as_list(&self) -> &[Self] {
        if let Item::List(items) = &self.item { items } else { std::slice::from_ref(self) }
    }

    pub fn table(&self, name: &str) -> Result<&Table, InputError> {
        match &self.item {
            Item::Table(table) => Ok(table),
            _ => Err(self.error(format!("`{name}` must be a table, such as `[{name}]` with keys below it"))),
        }
    }

    pub fn table_mut(&mut self, name: &str) -> Result<&mut Table, InputError> {
        self.table(name)?;
        let Item::Table(table) = &mut self.item else { unreachable!("it was just found to be a table") };
        Ok(table)
    }

    /// A table that may hold only `keys`.
    pub fn fields(&self, name: &str, keys: &[&str]) -> Result<&Table, InputError> {
        let table = self.table(name)?;
        table.check_keys(keys, |key| {
            format!("`{name}` has no key `{key}`; {}", names::hint(key, keys.iter().copied()))
        })?;
        Ok(table)
    }

    /// The value of a key that this table must hold.
    pub fn required(&self, name: &str, key: &str) -> Result<&Node, InputError> {
        self.table(name)?.get(key).ok_or_else(|| self.error(format!("`{name}` needs the key `{key}`")))
    }
}

impl Table {
    pub fn parse(source: &Arc<Source>) -> Result<Self, InputError> {
        match DeTable::parse(&source.text) {
            Ok(table) => Ok(Self::from_toml(table.into_inner(), source)),
            Err(error) => {
                let span = error.span().unwrap_or_default();
                let message = match (error.message(), source.text.get(span.clone())) {
                    ("duplicate key", Some(key)) => format!("`{key}` is given twice"),
                    (message, _) => format!("this is not valid TOML: {}", message.replace('\n', "; ")),
                };
                Err(source.at(span).error(message))
            }
        }
    }

    fn from_toml(table: DeTable<'_>, source: &Arc<Source>) -> Self {
        let entry = |(key, value): (Spanned<std::borrow::Cow<'_, str>>, _)| Entry {
            key_origin: source.at(key.span()),
            key: key.into_inner().into_owned(),
            node: Node::from_toml(value, source),
        };
        Self(table.into_iter().map(entry).collect())
    }

    /// The value of a built-in key. Letter case, and `-` for `_`, make no difference.
    pub fn get(&self, key: &str) -> Option<&Node> {
        self.0.iter().find(|entry| names::same(&entry.key, key)).map(|entry| &entry.node)
    }

    pub fn get_mut(&mut self, key: &str) -> Option<&mut Node> {
        self.0.iter_mut().find(|entry| names::same(&entry.key, key)).map(|entry| &mut entry.node)
    }

    /// Removes a built-in key, in every spelling.
    pub fn remove(&mut self, key: &str) {
        self.0.retain(|entry| !names::same(&entry.key, key));
    }

    pub fn count_or(&self, key: &str, default: u64, min: u64, max: u64) -> Result<u64, InputError> {
        self.get(key).map_or(Ok(default), |node| node.count(key, min, max))
    }

    pub fn flag_or(&self, key: &str, default: bool) -> Result<bool, InputError> {
        self.get(key).map_or(Ok(default), |node| Ok(node.value(key, &Domain::Bool)? == Value::Bool(true)))
    }

    /// The entries of the table under `key`, or none if the key is missing.
    pub fn entries(&self, key: &str) -> Result<&[Entry], InputError> {
        self.get(key).map_or(Ok(&[]), |node| Ok(&node.table(key)?.0))
    }

    /// The table under `key`. An empty one is put there if the key is missing or holds something else.
    pub fn section(&mut self, key: &str, origin: &Origin) -> &mut Self {
        if self.get(key).is_none() {
            self.0.push(Entry::new(key, Node::empty_table(origin)));
        }
        let node = self.get_mut(key).expect("the key was just added");
        if !node.is_table() {
            *node = Node::empty_table(origin);
        }
        node.table_mut(key).expect("the node was just made a table")
    }

    /// `[calibrate.priors]`, if this document has it.
    pub fn priors_mut(&mut self) -> Option<&mut Self> {
        self.get_mut("calibrate")?.table_mut("").ok()?.get_mut("priors")?.table_mut("").ok()
    }

    /// Refuses a key that is not in `keys`, with the message from `unknown`, and a key that is given in two spellings.
    pub fn check_keys(&self, keys: &[&str], unknown: impl Fn(&str) -> String) -> Result<(), InputError> {
        for (index, Entry { key, key_origin, .. }) in self.0.iter().enumerate() {
            let Some(known) = keys.iter().find(|known| names::same(key, known)) else {
                return Err(key_origin.error(unknown(key)));
            };
            if self.0[..index].iter().any(|earlier| names::same(&earlier.key, key)) {
                return Err(key_origin.error(format!("`{known}` is given twice")));
            }
        }
        Ok(())
    }
}

/// Whether `typed` is one of the built-in `keys`, in any spelling.
pub(crate) fn is_among(typed: &str, keys: &[&str]) -> bool {
    keys.iter().any(|key| names::same(typed, key))
}

/// A value as TOML on one line.
pub(crate) fn value_to_toml(value: &Value) -> String {
    match value {
        Value::Real(real) if !real.is_finite() => real.to_toml_value(),
        // For a number such as 1e300, the library would write every digit.
        Value::Bool(_) | Value::Int(_) | Value::Real(_) => value.to_string(),
        _ => {
            let text = value.to_string();
            let string = TomlStringBuilder::new(&text);
            string.as_basic_pretty().or_else(|| string.as_literal()).unwrap_or(string.as_basic()).to_toml_value()
        }
    }
}
