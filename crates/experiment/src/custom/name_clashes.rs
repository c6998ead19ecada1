//! Checks that the names of states, rules and parameters clash neither with each other nor with any column or key.

use std::collections::HashSet;

use epigrid_core::{
    Schema,
    models::custom::{Definition, Part},
    names,
};

use super::states_and_rules::ModelNodes;
use crate::{InputError, error::Origin, settings::RESERVED_KEYS};

const MAX_NAME_CHARS: usize = 100;
/// Keys that can appear wherever a parameter can, in a file or after `--set`.
const OTHER_KEYS: [&str; 2] = ["size", "series"];
/// The columns that the tables of a results folder add to a model's.
const TABLE_COLUMNS: [&str; 7] = ["point", "replica", "run_seed", "step", "replicas", "converged", "major"];
/// Columns that comparisons and calibrations put in the same table as parameters, but never as states.
const ANALYSIS_COLUMNS: [&str; 8] =
    ["baseline_mean", "baseline_point", "mean", "difference", "relative", "weight", "scale", "offset"];
/// The suffixes that summaries append to a column's name.
const STATISTIC_SUFFIXES: [&str; 9] = ["", "_mean", "_sd", "_se", "_q05", "_q50", "_q95", "_low", "_high"];

/// The names that are in use.
pub(crate) struct Namespace {
    /// Keys are matched in any letter case, and with `-` for `_`.
    keys: Vec<String>,
    columns: HashSet<String>,
}

pub fn check(definition: &Definition, nodes: &ModelNodes) -> Result<(), InputError> {
    let mut taken = Namespace::of(definition.limits().0);
    let mut counters = HashSet::new();
    for (index, state) in definition.states.iter().enumerate() {
        let (name, origin) = (&state.name, nodes.origin(Part::State(index), None));
        taken.check_not_a_key(name, origin)?;
        taken.reserve(name, origin, with_statistics([name.clone(), format!("final_{name}")]))?;
    }
    for (index, rule) in definition.rules.iter().enumerate() {
        let (Some(name), origin) = (&rule.name, nodes.origin(Part::Rule(index), Some("name"))) else { continue };
        if counters.insert(name) {
            taken.reserve(name, origin, with_statistics([format!("new_{name}"), format!("total_{name}")]))?;
        }
    }
    let mut params = HashSet::new();
    for (part, quantity, name) in definition.mentions().filter(|&(_, _, name)| params.insert(name)) {
        taken.add_param(name, nodes.origin(part, Some(quantity.key())))?;
    }
    Ok(())
}

/// Whether a user may give this name to something, as far as its characters go.
pub(crate) fn is_valid_name(name: &str) -> bool {
    let is_allowed = |letter: char| letter.is_alphanumeric() || "_- ".contains(letter);
    (1..=MAX_NAME_CHARS).contains(&name.chars().count()) && name.trim() == name && name.chars().all(is_allowed)
}

fn with_statistics(columns: impl IntoIterator<Item = String>) -> impl Iterator<Item = String> {
    columns.into_iter().flat_map(|column| STATISTIC_SUFFIXES.map(|statistic| format!("{column}{statistic}")))
}

impl Namespace {
    pub fn of(schema: &Schema) -> Self {
        let built_in = schema.params.iter().filter(|param| !param.verbatim);
        let built_in = built_in.flat_map(|param| [Some(param.name.clone()), param.alias.clone()]).flatten();
        let own = schema.params.iter().filter(|param| param.verbatim).map(|param| param.name.clone());
        let outputs = schema.step_columns().into_iter().chain(schema.run_columns()).map(|column| column.name);
        Self {
            keys: RESERVED_KEYS.iter().chain(&OTHER_KEYS).map(|&key| key.into()).chain(built_in).collect(),
            columns: with_statistics(outputs.chain(TABLE_COLUMNS.map(String::from))).chain(own).collect(),
        }
    }

    pub fn add_param(&mut self, name: &str, origin: &Origin) -> Result<(), InputError> {
        self.check_not_a_key(name, origin)?;
        if with_statistics(ANALYSIS_COLUMNS.map(String::from)).any(|column| column == name) {
            return Err(origin.error(format!("`{name}` is already a column; choose another name")));
        }
        self.reserve(name, origin, [name.into()].into_iter())
    }

    pub fn add_measure(&mut self, name: &str, origin: &Origin) -> Result<(), InputError> {
        self.check_not_a_key(name, origin)?;
        self.reserve(name, origin, with_statistics([name.into()]))
    }

    fn check_not_a_key(&self, name: &str, origin: &Origin) -> Result<(), InputError> {
        match self.keys.iter().any(|key| names::same(name, key)) {
            true => Err(origin.error(format!("`{name}` is already a key of experiment files; choose another name"))),
            false => Ok(()),
        }
    }

    /// Checks a name's characters, and reserves the `columns` that the name gives rise to.
    fn reserve(
        &mut self,
        name: &str,
        origin: &Origin,
        mut columns: impl Iterator<Item = String>,
    ) -> Result<(), InputError> {
        if !is_valid_name(name) {
            let allowed = format!("up to {MAX_NAME_CHARS} letters, digits, `_`, `-` and inner spaces");
            return Err(origin.error(format!("{name:?} cannot be a name, which has {allowed}")));
        }
        let clash = match columns.find(|column| !self.columns.insert(column.clone())) {
            None => return Ok(()),
            Some(column) if column == name => format!("`{name}` is already a column"),
            Some(column) => format!("`{name}` would give `{column}`, which is already a column"),
        };
        Err(origin.error(clash + "; choose another name"))
    }
}
