//! Whether the values that an experiment gives fit the states and rules that it defines.

use std::collections::HashSet;

use epigrid_core::{
    Value,
    models::custom::{Amount, Part, Quantity, Rule},
    names,
};

use super::Written;
use crate::{
    InputError,
    document::{Entry, Item, Table},
    keys::Keys,
    settings::TOP_LEVEL_KEYS,
    sweep::Sweep,
    text,
};

/// Only this many unused parameters are held against each name that the rules use.
const MOST_SUSPECTS: usize = 20;

impl Written {
    /// Refuses a key of `[params]` or `[sweep]` that no state or rule names. Overrides must have been applied.
    pub fn refuse_unused(&self, root: &Table, keys: &Keys<'_>) -> Result<(), InputError> {
        let given: Vec<_> = ["params", "sweep"].into_iter().flat_map(|name| entries(root, name)).collect();
        let is_for_others = |key: &str| key.contains('.') || TOP_LEVEL_KEYS.iter().any(|top| names::same(key, top));
        let unused = given.iter().filter(|entry| keys.find(&entry.key).is_none() && !is_for_others(&entry.key));
        let Some(Entry { key, key_origin, .. }) = unused.clone().next() else { return Ok(()) };

        // A misspelt use leaves its parameter unused too, and the use is the place to point at.
        let unused = text::worth_suggesting(unused.take(MOST_SUSPECTS).map(|entry| entry.key.as_str()));
        let has_table = entries(root, "design").iter().any(|entry| names::same(&entry.key, "file"));
        let priors = root
            .get("calibrate")
            .and_then(|node| node.table("").ok())
            .map_or(&[][..], |table| entries(table, "priors"));
        let valued: HashSet<_> = given.iter().copied().chain(priors).map(|entry| entry.key.as_str()).collect();
        let is_unknown =
            |name: &str| !valued.contains(name) && (!has_table || names::nearest(name, unused.clone()).is_some());
        if let Some(mention) = self.model.definition().mentions().find(|&(_, _, name)| is_unknown(name)) {
            return Err(self.unknown(mention, &names::hint(mention.2, unused)));
        }
        let known = keys.schema.params.iter().map(|param| param.name.as_str()).chain(["size"]);
        let hint = names::nearest(key, known).map(|name| format!("; did you mean `{name}`?")).unwrap_or_default();
        Err(key_origin.error(format!("the parameter `{key}` is unused: no state or rule names it{hint}")))
    }

    /// Refuses a parameter without a value, and a rule that can fire at no point of the sweep.
    pub fn refuse_unmet(&self, root: &Table, sweep: &Sweep) -> Result<(), InputError> {
        let (definition, given) = (self.model.definition(), sweep.keys().map(|(key, _)| key.name.as_str()));
        let given: Vec<_> = given.collect();
        if let Some(mention) = definition.mentions().find(|(_, _, name)| !given.contains(name)) {
            let hint = names::nearest(mention.2, given).map(|name| format!("did you mean `{name}`?"));
            return Err(
                self.unknown(mention, hint.as_deref().unwrap_or("give it a value under `[params]` or `[sweep]`"))
            );
        }
        // A map or an intervention can put cells in any state.
        let any_state =
            given.iter().any(|name| ["map", "density_map"].contains(name)) || root.get("interventions").is_some();
        let can_hold_cells = |&index: &usize| {
            let state = &definition.states[index];
            let starts = state.initial_count.is_some() || state.initial_share.is_some();
            any_state || index == 0 || starts || definition.rules.iter().any(|rule| rule.to == index)
        };
        let vacant =
            |index: usize| format!("no cell starts as `{}` and no rule leads there", definition.states[index].name);
        let has_four_neighbors = is_always(sweep, "neighborhood", &"von_neumann".into());
        for (index, rule) in definition.rules.iter().enumerate() {
            let (key, reason) = if !can_hold_cells(&rule.from) {
                ("from", vacant(rule.from))
            } else if needs_near(rule) && !rule.near.iter().any(can_hold_cells) {
                ("near", vacant(rule.near[0]))
            } else if has_four_neighbors && needs_over_four(rule) {
                ("count", "a `von_neumann` neighbourhood has only 4 cells to `count`".into())
            } else {
                continue;
            };
            return Err(self
                .places
                .of(Part::Rule(index), Some(key))
                .error(format!("this rule can never fire: {reason}")));
        }
        Ok(())
    }

    fn unknown(&self, (part, quantity, name): (Part, Quantity, &str), hint: &str) -> InputError {
        self.places.of(part, Some(quantity.key())).error(format!("there is no parameter `{name}`; {hint}"))
    }
}

fn entries<'a>(root: &'a Table, name: &str) -> &'a [Entry] {
    match root.get(name).map(|node| &node.item) {
        Some(Item::Table(table)) => &table.0,
        _ => &[],
    }
}

fn needs_near(rule: &Rule) -> bool {
    !rule.near.is_empty() && rule.count.as_ref().is_none_or(|counts| !counts.contains(&0))
}

fn needs_over_four(rule: &Rule) -> bool {
    rule.far == Amount::Number(0.0) && rule.count.as_ref().is_some_and(|counts| counts.iter().all(|&count| count > 4))
}

/// Whether a key is given, and has this value at every point.
fn is_always(sweep: &Sweep, name: &str, value: &Value) -> bool {
    sweep
        .fixed
        .iter()
        .chain(&sweep.swept)
        .any(|axis| (0..axis.rows()).all(|row| axis.row(row).any(|(key, given)| key.name == name && given == value)))
}
