//! Checks that the parameters an experiment gives match those that its states and rules use.

use std::collections::HashSet;

use epigrid_core::{
    Value,
    models::custom::{Amount, Part, Quantity, Rule},
    names,
};

use super::CustomModel;
use crate::{
    document::{Entry, Table, is_among},
    error::{InputError, did_you_mean},
    params::keys::Keys,
    settings::TOP_LEVEL_KEYS,
    sweep::Sweep,
    unicode,
};

/// To find a misspelling, each name that the rules use is compared with at most this many unused parameters.
const MAX_UNUSED_COMPARED: usize = 20;

impl CustomModel {
    /// Refuses a key of `[params]` or `[sweep]` that no state or rule names. Overrides must have been applied.
    pub fn check_all_params_used(&self, root: &Table, keys: &Keys<'_>) -> Result<(), InputError> {
        let given: Vec<_> =
            ["params", "sweep"].into_iter().flat_map(|name| root.entries(name).unwrap_or_default()).collect();
        let is_checked_elsewhere = |key: &str| key.contains('.') || is_among(key, &TOP_LEVEL_KEYS);
        let unused = given.iter().filter(|entry| keys.find(&entry.key).is_none() && !is_checked_elsewhere(&entry.key));
        let Some(Entry { key, key_origin, .. }) = unused.clone().next() else { return Ok(()) };

        // If a rule misspells a parameter, that parameter looks unused. Report the rule in that case.
        let unused = unicode::suggestion_candidates(unused.take(MAX_UNUSED_COMPARED).map(|entry| entry.key.as_str()));
        let has_point_table =
            root.entries("design").unwrap_or_default().iter().any(|entry| names::same(&entry.key, "file"));
        let priors = root.get("calibrate").and_then(|node| node.table("").ok()?.entries("priors").ok());
        let with_value: HashSet<_> =
            given.iter().copied().chain(priors.unwrap_or_default()).map(|entry| entry.key.as_str()).collect();
        let is_unknown = |name: &str| {
            !with_value.contains(name) && (!has_point_table || names::nearest(name, unused.clone()).is_some())
        };
        if let Some(mention) = self.definition.mentions().find(|&(_, _, name)| is_unknown(name)) {
            return Err(self.unknown_param_error(mention, &names::hint(mention.2, unused)));
        }
        let known = keys.schema.params.iter().map(|param| param.name.as_str()).chain(["size"]);
        let hint = did_you_mean(key, known);
        Err(key_origin.error(format!(
            "the parameter `{key}` is unused: no state or rule names it, and no expression uses it{hint}"
        )))
    }

    /// Refuses a parameter without a value, and a rule that can fire at no point of the sweep.
    pub fn check_against_sweep(&self, root: &Table, sweep: &Sweep) -> Result<(), InputError> {
        let definition = &self.definition;
        let given: Vec<_> = sweep.keys().map(|(key, _)| key.name.as_str()).collect();
        if let Some(mention) = definition.mentions().find(|(_, _, name)| !given.contains(name)) {
            let hint = names::nearest(mention.2, given).map(|name| format!("did you mean `{name}`?"));
            let hint = hint.as_deref().unwrap_or("give it a value under `[params]` or `[sweep]`");
            return Err(self.unknown_param_error(mention, hint));
        }
        // A map or an intervention can put cells in any state.
        let any_state_possible =
            given.iter().any(|name| ["map", "density_map"].contains(name)) || root.get("interventions").is_some();
        let can_hold_cells = |&index: &usize| {
            let state = &definition.states[index];
            let starts = state.initial_count.is_some() || state.initial_share.is_some() || state.initial_map.is_some();
            any_state_possible || index == 0 || starts || definition.rules.iter().any(|rule| rule.to == index)
        };
        let never_occupied =
            |index: usize| format!("no cell starts as `{}` and no rule leads there", definition.states[index].name);
        let has_four_neighbors = is_always(sweep, "neighborhood", &"von_neumann".into());
        for (index, rule) in definition.rules.iter().enumerate() {
            let (key, reason) = if !can_hold_cells(&rule.from) {
                ("from", never_occupied(rule.from))
            } else if needs_a_neighbor(rule) && !rule.near.iter().any(can_hold_cells) {
                ("near", never_occupied(rule.near[0]))
            } else if has_four_neighbors && needs_over_four_neighbors(rule) {
                ("count", "a `von_neumann` neighbourhood has only 4 cells to `count`".into())
            } else {
                continue;
            };
            let origin = self.nodes.origin(Part::Rule(index), Some(key));
            return Err(origin.error(format!("this rule can never fire: {reason}")));
        }
        Ok(())
    }

    fn unknown_param_error(&self, (part, quantity, name): (Part, Quantity, &str), hint: &str) -> InputError {
        self.nodes.origin(part, Some(quantity.key())).error(format!("there is no parameter `{name}`; {hint}"))
    }
}

fn needs_a_neighbor(rule: &Rule) -> bool {
    !rule.near.is_empty() && rule.count.as_ref().is_none_or(|counts| !counts.contains(&0))
}

fn needs_over_four_neighbors(rule: &Rule) -> bool {
    rule.far == Amount::Number(0.0) && rule.count.as_ref().is_some_and(|counts| counts.iter().all(|&count| count > 4))
}

/// Whether a key is given, and has this value at every point.
fn is_always(sweep: &Sweep, name: &str, value: &Value) -> bool {
    let mut axes = sweep.fixed.iter().chain(&sweep.swept);
    axes.any(|axis| (0..axis.rows()).all(|row| axis.row(row).any(|(key, given)| key.name == name && given == value)))
}
