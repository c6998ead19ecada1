//! Reads the numbers of states and rules, each of which may be a parameter or an expression.

use std::f64::consts::PI;

use epigrid_core::{
    Value,
    internal::{Expression, Scope},
    models::custom::{Amount, Definition, Quantity},
};

use super::name_clashes::is_valid_name;
use crate::{
    InputError,
    document::{Item, Node, Table},
    params::expressions::{GivenNames, is_plain_name},
};

/// Reads amounts, and collects their expressions in a definition.
pub struct AmountReader<'a> {
    pub definition: Definition,
    pub given: &'a GivenNames,
}

impl AmountReader<'_> {
    pub fn optional(&mut self, fields: &Table, quantity: Quantity) -> Result<Option<Amount>, InputError> {
        fields.get(quantity.key()).map(|node| self.read(node, quantity)).transpose()
    }

    /// Reads a number, the name of a parameter, or an expression. A number in quotes is still a number.
    pub fn read(&mut self, node: &Node, quantity: Quantity) -> Result<Amount, InputError> {
        let text = match &node.item {
            Item::Scalar(Value::Text(text)) if text.trim().parse::<f64>().is_err() => text,
            _ => return node.real(quantity.key(), &quantity.domain()).map(Amount::Number),
        };
        if self.given.contains(text) || is_plain_name(text) || is_valid_name(text) && Expression::parse(text).is_err() {
            return Ok(Amount::Param(text.to_string()));
        }
        let mut written = self.given.read(node, quantity.key(), |_| false)?;
        if !self.given.contains("pi") {
            written.expression.substitute("pi", PI);
        }
        if let Some(result) = written.expression.constant() {
            return quantity
                .admit_result(result)
                .map(Amount::Number)
                .ok_or_else(|| node.error(quantity.refusal(text, result)));
        }
        // Without the user's parameters, the expression may only use the model's own numbers. Anything else is an error.
        let mut unknown = written.expression.clone();
        let known = written.expression.variables().filter(|(name, _)| self.given.contains(name));
        known.for_each(|(name, _)| unknown.substitute(name, 0.0));
        let expression = std::mem::replace(&mut written.expression, unknown);
        if written.expression.constant().is_none() {
            written.bind(self.definition.limits().0, Scope::Params, self.given)?;
        }
        Ok(self.definition.amount_of(expression))
    }
}
