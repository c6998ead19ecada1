//! A value for each of a model's parameters, each checked against its domain.

use std::sync::Arc;

use crate::{Param, Schema, Size, Value, names};

/// The error for parameter values that a model does not accept.
#[derive(Clone, Debug, thiserror::Error)]
#[error("{message}")]
#[non_exhaustive]
pub struct ParamError {
    /// The parameters at fault, the likeliest first.
    pub names: Vec<String>,
    /// What is wrong, and what is allowed.
    pub message: String,
}

impl ParamError {
    /// An error that blames the parameters in `names`.
    pub fn new(names: &[&str], message: impl Into<String>) -> Self {
        Self { names: names.iter().map(|&name| name.into()).collect(), message: message.into() }
    }
}

/// One value for each parameter of a schema.
///
/// The getters are for a model to read its own parameters. They panic on a name or type that its schema lacks.
#[derive(Clone, Debug)]
pub struct Params {
    schema: Arc<Schema>,
    values: Vec<Value>,
    given: Vec<bool>,
}

impl Params {
    /// Every parameter at its default.
    pub fn defaults(schema: &Arc<Schema>) -> Self {
        let values = schema.params.iter().map(|param| param.default.clone()).collect();
        Self { schema: schema.clone(), values, given: vec![false; schema.params.len()] }
    }

    /// Gives a parameter a value.
    pub fn set(&mut self, name: &str, value: Value) -> Result<(), ParamError> {
        let Some(index) = self.schema.find_param(name) else {
            let hint = names::hint(name, self.schema.params.iter().map(|param| param.name.as_str()));
            return Err(ParamError::new(&[name], format!("`{}` has no parameter `{name}`; {hint}", self.schema.name)));
        };
        let Param { name, domain, .. } = &self.schema.params[index];
        self.values[index] =
            domain.admit(&value).ok_or_else(|| ParamError::new(&[name], domain.refusal(name, &value)))?;
        self.given[index] = true;
        Ok(())
    }

    /// Replaces a default, as a preset does. A value that the user gave is kept.
    pub fn imply(&mut self, name: &str, value: impl Into<Value>) {
        let index = self.index(name);
        if !self.given[index] {
            self.values[index] = value.into();
        }
    }

    /// Replaces the value at `index` without checking it against its domain.
    pub(crate) fn put(&mut self, index: usize, value: Value) {
        self.values[index] = value;
    }

    /// The number at `index`. A parameter without a value gives that of the parameter it follows, or else NaN.
    #[inline]
    pub(crate) fn number_at(&self, index: usize) -> f64 {
        self.values[index].number().unwrap_or_else(|| self.values[self.source_of(index)].number().unwrap_or(f64::NAN))
    }

    /// The position of the parameter that the one at `index` currently follows, or else `index`.
    pub(crate) fn source_of(&self, index: usize) -> usize {
        let followed = self.schema.params[index].follows.as_ref().filter(|_| self.values[index] == Value::Null);
        followed.and_then(|name| self.schema.find_param(name)).unwrap_or(index)
    }

    /// The schema that the values belong to.
    pub fn schema(&self) -> &Arc<Schema> {
        &self.schema
    }

    /// The values, in the schema's order.
    pub fn values(&self) -> &[Value] {
        &self.values
    }

    /// Whether the user gave this parameter, even if at its default.
    pub fn is_given(&self, name: &str) -> bool {
        self.given[self.index(name)]
    }

    /// The value of a parameter of any type.
    pub fn get(&self, name: &str) -> &Value {
        &self.values[self.index(name)]
    }

    /// The value of a numeric parameter.
    pub fn real(&self, name: &str) -> f64 {
        self.get(name).number().unwrap_or_else(|| panic!("`{name}` is not a number"))
    }

    /// The value of a non-negative integer parameter.
    pub fn count(&self, name: &str) -> u64 {
        match *self.get(name) {
            Value::Int(int @ 0..) => int as u64,
            _ => panic!("`{name}` is not a count"),
        }
    }

    /// The value of a duration in steps, or `None` if it is infinite.
    pub fn steps_or_forever(&self, name: &str) -> Option<u64> {
        Some(self.real(name)).filter(|steps| steps.is_finite()).map(|steps| steps as u64)
    }

    /// The value of a [`Domain::Choice`](crate::Domain::Choice) parameter.
    pub fn word(&self, name: &str) -> &str {
        match self.get(name) {
            Value::Text(word) => word,
            _ => panic!("`{name}` is not a word"),
        }
    }

    /// The values of `width` and `height`.
    pub fn size(&self) -> Size {
        Size { width: self.count("width") as usize, height: self.count("height") as usize }
    }

    pub(crate) fn index(&self, name: &str) -> usize {
        let found = self.schema.params.iter().position(|param| param.name == name);
        found.unwrap_or_else(|| panic!("`{}` declares no parameter `{name}`", self.schema.name))
    }
}
