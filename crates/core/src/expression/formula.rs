//! Looking up the names of an expression in a schema.

use std::{f64::consts::PI, fmt};

use super::{Expression, ExpressionError, Node};
use crate::{ColumnType, Params, Schema, names};

/// Which names an expression may use. Each scope includes those before it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Scope {
    /// Parameters and `pi`.
    Params,
    /// Also `t`.
    Time,
    /// Also the columns of a step, its measures, the running totals and `people`.
    Step,
}

/// What a name stands for.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Source {
    Param(usize),
    Pi,
    Step,
    /// The people in a state.
    Count(usize),
    /// One of the schema's `step_outputs`.
    Output(usize),
    /// The running total of one of the schema's `step_outputs`.
    Total(usize),
    /// One of the measures of a step.
    Measure(usize),
    People,
    Active,
    NewInfections,
    TotalInfections,
    Growth,
    Stability,
    Entropy,
    Equilibrium,
}

/// An expression whose names have been looked up. It displays as it was written.
#[derive(Clone, Debug)]
pub struct Formula {
    expression: Expression,
    /// One for each of the expression's variables.
    sources: Vec<Source>,
}

impl Formula {
    /// Looks up the names. The error for an unknown one suggests the nearest in the scope or among `other_names`.
    pub fn new(
        expression: Expression,
        schema: &Schema,
        scope: Scope,
        other_names: &[&str],
    ) -> Result<Self, ExpressionError> {
        let source = |(name, span)| match lookup(name, schema, scope) {
            Some(source) => Ok(source),
            None => Err(ExpressionError { span, message: unknown_name_message(name, schema, scope, other_names) }),
        };
        let sources = expression.variables().map(source).collect::<Result<_, _>>()?;
        Ok(Self { expression, sources })
    }

    /// Whether a name is one of the schema's own in this scope. `t` and `pi` are not, so a user may redefine them.
    pub fn is_taken(name: &str, schema: &Schema, scope: Scope) -> bool {
        lookup(name, schema, scope).is_some_and(|source| ![Source::Step, Source::Pi].contains(&source))
    }

    /// See [`Expression::canonical`].
    pub fn canonical(&self) -> String {
        self.expression.canonical()
    }

    pub(crate) fn sources(&self) -> &[Source] {
        &self.sources
    }

    /// What the formula stands for, if it is just a name.
    pub(crate) fn as_source(&self) -> Option<Source> {
        if let Node::Variable(index) = self.expression.root { Some(self.sources[index]) } else { None }
    }

    /// The positions of the parameters that the formula uses.
    pub fn params(&self) -> impl Iterator<Item = usize> {
        self.sources.iter().filter_map(|source| if let Source::Param(index) = *source { Some(index) } else { None })
    }

    #[inline]
    pub(crate) fn evaluate(&self, read: impl Fn(Source) -> f64) -> f64 {
        self.expression.root.evaluate(&|index| read(self.sources[index]))
    }

    /// The value of a formula in [`Scope::Params`] or [`Scope::Time`].
    #[inline]
    pub fn at(&self, params: &Params, step: u64) -> f64 {
        self.evaluate(|source| match source {
            Source::Param(index) => params.number_at(index),
            Source::Pi => PI,
            Source::Step => step as f64,
            _ => f64::NAN,
        })
    }
}

impl fmt::Display for Formula {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.expression.fmt(f)
    }
}

/// Every name of a step, in order of precedence.
fn names_of_a_step(schema: &Schema) -> impl Iterator<Item = (String, Source)> {
    let states = schema.states.iter().enumerate().map(|(index, state)| (state.name.clone(), Source::Count(index)));
    let outputs = schema.step_outputs.iter().enumerate().filter(|(_, column)| column.kind != ColumnType::Text);
    let outputs = outputs.map(|(index, column)| (column.name.clone(), Source::Output(index)));
    let totals = schema.totalled_outputs().map(|(index, name)| (name, Source::Total(index)));
    let study = &schema.study;
    let measures =
        study.step_measures.iter().enumerate().map(|(index, own)| (own.name.clone(), Source::Measure(index)));
    let forced = study.forcing.iter().map(|forcing| (forcing.column_name(schema), Source::Param(forcing.param)));
    let shared = [
        ("people", Source::People),
        ("active", Source::Active),
        ("new_infections", Source::NewInfections),
        ("total_infections", Source::TotalInfections),
        ("growth", Source::Growth),
        ("stability", Source::Stability),
        ("entropy", Source::Entropy),
        ("equilibrium", Source::Equilibrium),
        ("step", Source::Step),
    ];
    states
        .chain(outputs)
        .chain(measures)
        .chain(forced)
        .chain(totals)
        .chain(shared.map(|(name, source)| (name.into(), source)))
}

fn lookup(name: &str, schema: &Schema, scope: Scope) -> Option<Source> {
    let param =
        schema.params.iter().position(|param| param.name == name && param.domain.column_type() != ColumnType::Text);
    let of_step = || names_of_a_step(schema).find(|(known, _)| known == name).map(|(_, source)| source);
    param.map(Source::Param).or_else(|| if scope == Scope::Step { of_step() } else { None }).or(match name {
        "pi" => Some(Source::Pi),
        "t" if scope >= Scope::Time => Some(Source::Step),
        _ => None,
    })
}

fn unknown_name_message(name: &str, schema: &Schema, scope: Scope, other_names: &[&str]) -> String {
    if schema.params.iter().any(|param| param.name == name) {
        return format!("`{name}` is not a number");
    } else if name == "t" {
        return "there is no parameter `t`; a value that changes with time needs a parameter under `[forcing]`".into();
    } else if lookup(name, schema, Scope::Step).is_some() {
        return format!("`{name}` is an output of a step, which only a measure or an intervention's `watch` can use");
    } else if schema.run_columns().iter().any(|column| column.name == name) {
        return format!("`{name}` is an output of a whole run, and an expression can only use those of a step");
    }
    let of_step: Vec<_> = names_of_a_step(schema).filter(|_| scope == Scope::Step).map(|(name, _)| name).collect();
    let params = schema.params.iter().map(|param| param.name.as_str());
    let known = other_names.iter().copied().chain(params).chain(of_step.iter().map(String::as_str));
    let hint = match (
        known.clone().find(|known| known.split(['-', ' ']).any(|word| word == name)),
        names::nearest(name, known),
    ) {
        (Some(whole), _) if whole != name => format!("a name with `-` or a space goes in backticks, as in `{whole}`"),
        (_, Some(near)) if near != name => format!("did you mean `{near}`?"),
        _ => "give it a value under `[params]` or `[sweep]`".into(),
    };
    let what = if scope == Scope::Step { "parameter, column or earlier measure" } else { "parameter" };
    format!("there is no {what} `{name}`; {hint}")
}
