//! The user's names for states, rules and parameters, kept clear of each other and of every column and key.

use std::collections::HashSet;

use epigrid_core::{
    Schema,
    models::{
        self,
        custom::{Custom, Definition, Part},
    },
    names,
};

use super::Places;
use crate::{InputError, error::Origin, settings::TOP_LEVEL_KEYS};

const LONGEST_NAME: usize = 100;
/// Keys that stand beside the parameters, in a file or after `--set`.
const OTHER_KEYS: [&str; 2] = ["size", "series"];
/// The columns that the tables of a results folder add to a model's.
const TABLE_COLUMNS: [&str; 7] = ["point", "replica", "run_seed", "step", "replicas", "converged", "major"];
/// What comparisons and calibrations put beside the parameters, but never beside the states.
const BESIDE_PARAMETERS: [&str; 8] =
    ["baseline_mean", "baseline_point", "mean", "difference", "relative", "weight", "scale", "offset"];
/// What summaries append to the name of a column.
const STATISTICS: [&str; 9] = ["", "_mean", "_sd", "_se", "_q05", "_q50", "_q95", "_low", "_high"];

struct Namespace {
    /// These are matched in any spelling.
    keys: Vec<String>,
    columns: HashSet<String>,
}

pub fn check(definition: &Definition, places: &Places) -> Result<(), InputError> {
    let mut taken = Namespace::built_in();
    for (index, state) in definition.states.iter().enumerate() {
        let (name, origin) = (&state.name, places.of(Part::State(index), None));
        taken.refuse_key(name, origin)?;
        taken.claim(name, origin, with_statistics([name.clone(), format!("final_{name}")]))?;
    }
    for (index, rule) in definition.rules.iter().enumerate() {
        let (Some(name), origin) = (&rule.name, places.of(Part::Rule(index), Some("name"))) else { continue };
        taken.claim(name, origin, with_statistics([format!("new_{name}"), format!("total_{name}")]))?;
    }
    taken.columns.extend(with_statistics(BESIDE_PARAMETERS.map(String::from)));
    let mut params = HashSet::new();
    for (part, quantity, name) in definition.mentions().filter(|&(_, _, name)| params.insert(name)) {
        let origin = places.of(part, Some(quantity.key()));
        taken.refuse_key(name, origin)?;
        taken.claim(name, origin, [name.into()].into_iter())?;
    }
    Ok(())
}

fn with_statistics(columns: impl IntoIterator<Item = String>) -> impl Iterator<Item = String> {
    columns.into_iter().flat_map(|column| STATISTICS.map(|statistic| format!("{column}{statistic}")))
}

impl Namespace {
    fn built_in() -> Self {
        let params = models::find(Custom::NAME).map(|model| model.schema().params.clone()).unwrap_or_default();
        let params = params.into_iter().flat_map(|param| [Some(param.name), param.alias]).flatten();
        let bare = Schema::new(Custom::NAME, "");
        let outputs = bare.step_columns().into_iter().chain(bare.run_columns()).map(|column| column.name);
        Self {
            keys: TOP_LEVEL_KEYS.into_iter().chain(OTHER_KEYS).map(String::from).chain(params).collect(),
            columns: with_statistics(outputs.chain(TABLE_COLUMNS.map(String::from))).collect(),
        }
    }

    fn refuse_key(&self, name: &str, origin: &Origin) -> Result<(), InputError> {
        match self.keys.iter().any(|key| names::same(name, key)) {
            true => Err(origin.error(format!("`{name}` is already a key of experiment files; choose another name"))),
            false => Ok(()),
        }
    }

    /// Takes the columns that a name leads to.
    fn claim(
        &mut self,
        name: &str,
        origin: &Origin,
        mut columns: impl Iterator<Item = String>,
    ) -> Result<(), InputError> {
        let is_allowed = |letter: char| letter.is_alphanumeric() || "_- ".contains(letter);
        if !(1..=LONGEST_NAME).contains(&name.chars().count()) || name.trim() != name || !name.chars().all(is_allowed) {
            let allowed = format!("up to {LONGEST_NAME} letters, digits, `_`, `-` and inner spaces");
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
