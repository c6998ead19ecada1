//! Reads expressions, which needs to know what the user has called their parameters.
//!
//! A name may hold `-` and spaces, and may be `t` or `pi`. So whether `a-b` is a name or a difference depends on the
//! names that the experiment gives values to.

use std::collections::BTreeSet;

use epigrid_core::{
    Domain, Schema, Value,
    internal::{Expression, Formula, Scope},
};

use crate::{
    InputError,
    document::{Item, Node, Table},
    error::Origin,
    files::InputFiles,
    table::DecimalMark,
};

/// The keys that are given values anywhere, as they were typed.
pub(crate) struct GivenNames(BTreeSet<String>);

impl GivenNames {
    /// Collects the keys of `[params]`, `[sweep]`, the priors and the design's table, and adds `others`.
    pub fn collect(root: &Table, others: impl Iterator<Item = String>, inputs: &mut InputFiles<'_>) -> Self {
        let priors = root.get("calibrate").and_then(|node| node.table("").ok()?.entries("priors").ok());
        let sections = ["params", "sweep"].into_iter().filter_map(|name| root.entries(name).ok()).chain(priors);
        let mut names: BTreeSet<_> = sections.flatten().map(|entry| entry.key.clone()).chain(others).collect();

        let mut texts = Vec::new();
        ["states", "rules", "forcing", "measures", "interventions", "calibrate"]
            .into_iter()
            .filter_map(|key| root.get(key))
            .for_each(|node| collect_texts(node, &mut texts));
        // A large table is slow to read, and plain names in rules need no look at it.
        let has_expressions = root.get("forcing").or(root.get("measures")).is_some()
            || root.get("interventions").or(root.get("calibrate")).is_some()
            || texts.iter().any(|text| !is_plain_name(text));
        let design = root.get("design").filter(|_| has_expressions);
        let is_name = |cell: &str| {
            !cell.is_empty()
                && DecimalMark::parse_either(cell).is_none()
                && texts.iter().any(|text| text.contains(cell))
        };
        // If the table cannot be read, reading the design reports that.
        if let Some(Ok(table)) = design.map(|design| inputs.design_table(design, is_name)) {
            names.extend(table.header().map(|(_, (name, _))| name.to_owned()));
        }
        Self(names)
    }

    pub fn contains(&self, name: &str) -> bool {
        self.0.contains(name)
    }

    /// Reads a number, the name of a parameter, a name for which `is_other_name` holds, or else an expression.
    pub fn read(&self, node: &Node, key: &str, is_other_name: impl Fn(&str) -> bool) -> Result<Written, InputError> {
        let expression = match &node.item {
            Item::Scalar(Value::Text(text)) if self.contains(text) || is_other_name(text) => Expression::variable(text),
            Item::Scalar(Value::Text(text)) => {
                Expression::parse(text).map_err(|error| node.origin.expression_error(text, error))?
            }
            Item::Scalar(Value::Int(_) | Value::Real(_)) => Expression::number(node.real(key, &Domain::FINITE)?),
            _ => return Err(node.error(format!("`{key}` must be a number, or an expression in quotes"))),
        };
        Ok(Written { expression, origin: node.origin.clone() })
    }
}

/// An expression with the place where it was written.
pub(crate) struct Written {
    pub expression: Expression,
    pub origin: Origin,
}

impl Written {
    /// Looks up the expression's names in a schema.
    pub fn bind(&self, schema: &Schema, scope: Scope, given: &GivenNames) -> Result<Formula, InputError> {
        let suggestions: Vec<_> = given.0.iter().map(String::as_str).collect();
        Formula::new(self.expression.clone(), schema, scope, &suggestions)
            .map_err(|error| self.origin.expression_error(&self.expression.to_string(), error))
    }
}

/// Whether a text means the same as a name and as an expression, whatever the parameters are called.
pub(crate) fn is_plain_name(text: &str) -> bool {
    text.chars().all(|letter| letter.is_alphanumeric() || letter == '_') && !["pi", "width", "height"].contains(&text)
}

fn collect_texts<'a>(node: &'a Node, texts: &mut Vec<&'a str>) {
    match &node.item {
        Item::Scalar(value) => texts.extend(value.text()),
        Item::List(items) => items.iter().for_each(|item| collect_texts(item, texts)),
        Item::Table(table) => table.0.iter().for_each(|entry| collect_texts(&entry.node, texts)),
    }
}
