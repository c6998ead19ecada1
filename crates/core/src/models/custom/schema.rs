//! What a definition declares: its parameters, its columns, and the spelling that is part of a run's identity.

use super::{Amount, Custom, Definition, Quantity, Rule, looks};
use crate::{Column, ColumnType, Domain, Param, Schema, State, Value, geometry::Geometry, map::Maps};

pub fn schema(definition: &Definition) -> Schema {
    let mut schema =
        Schema::new(Custom::NAME, "A cellular automaton whose states and rules the experiment file gives.");
    (schema.definition, schema.takes_moves) = (spell(definition), true);
    schema.params = built_in_params();
    for (_, _, name) in definition.mentions() {
        if !schema.params.iter().any(|param| param.name == name) {
            schema.params.push(own_param(definition, name));
        }
    }
    let people = definition.people();
    for (index, state) in definition.states.iter().enumerate() {
        schema.states.push(State {
            active: state.active,
            holds_people: people.has(index),
            ..State::inactive(&state.name)
        });
    }
    schema.legend = looks::legend(definition);
    for rule in &definition.rules {
        let Some(name) = &rule.name else { continue };
        let (from, to) = (&definition.states[rule.from].name, &definition.states[rule.to].name);
        let (new, total) = (format!("new_{name}"), format!("total_{name}"));
        schema.step_outputs.push(Column::events(&new, &format!("Cells that this rule took from `{from}` to `{to}`.")));
        schema.run_outputs.push(Column::new(&total, ColumnType::Int, &format!("The sum of `{new}`.")));
    }
    schema
}

/// The parameters that every such model has.
pub fn built_in_params() -> Vec<Param> {
    let [map, density_map] = Maps::params("density");
    let meaning = "Gives the size, and each cell's chance of keeping its person. The others start `empty`.".into();
    let sides = Schema::new(Custom::NAME, "").params;
    sides.into_iter().chain(Geometry::params()).chain([map, Param { meaning, ..density_map }]).collect()
}

/// A parameter allows what all of its uses allow. It has no default, so its value always counts in a run's identity.
fn own_param(definition: &Definition, name: &str) -> Param {
    let is_used_as = |quantity| definition.mentions().any(|mention| (mention.1, mention.2) == (quantity, name));
    let is_chance = is_used_as(Quantity::P) || is_used_as(Quantity::InitialShare);
    let whole = [Quantity::After, Quantity::InitialCount].into_iter().find(|&quantity| is_used_as(quantity));
    let domain = match (is_chance, whole) {
        (true, Some(_)) => Domain::Int(0, 1),
        (true, None) => Domain::CHANCE,
        (false, whole) => whole.unwrap_or(Quantity::Far).domain(),
    };
    let live = whole.is_none() && !is_used_as(Quantity::InitialShare);
    Param { live, verbatim: true, ..Param::new(name, domain, Value::Null, "A number that the states and rules use.") }
}

/// A line for each state and rule, with all that bears on results and without what is at its default.
fn spell(definition: &Definition) -> String {
    let states = definition.states.iter().map(|state| {
        let start = |key, amount: &Option<Amount>| unless(0.0, key, amount.as_ref()?);
        let fields = [
            state.active.then(|| "active".into()),
            state.empty.then(|| "empty".into()),
            start(Quantity::InitialShare, &state.initial_share),
            start(Quantity::InitialCount, &state.initial_count),
        ];
        line(format!("state \"{}\"", state.name), fields)
    });
    states.chain(definition.rules.iter().map(|rule| spell_rule(definition, rule))).collect()
}

fn spell_rule(definition: &Definition, rule: &Rule) -> String {
    let quoted = |state: usize| format!("\"{}\"", definition.states[state].name);
    let near: Vec<_> = (0..definition.states.len()).filter(|state| rule.near.contains(state)).map(quoted).collect();
    let listed =
        |counts: &Vec<u8>| (0..=8).filter(|count| counts.contains(count)).map(|count| count.to_string()).collect();
    let list = |key: &str, items: Vec<String>| format!("{key} = [{}]", items.join(", "));
    let fields = [
        (!near.is_empty()).then(|| list("near", near)),
        rule.count.as_ref().map(|counts| list("count", listed(counts))),
        unless(1.0, Quantity::P, &rule.p),
        unless(0.0, Quantity::Far, &rule.far),
        // No cell tries a rule in the step that it enters the state, so 0 is as good as 1.
        unless(1.0, Quantity::After, &rule.after).filter(|_| rule.after != Amount::Number(0.0)),
        rule.name.as_ref().map(|name| format!("name = \"{name}\"")),
    ];
    line(format!("rule from {} to {}", quoted(rule.from), quoted(rule.to)), fields)
}

fn unless(default: f64, quantity: Quantity, amount: &Amount) -> Option<String> {
    (*amount != Amount::Number(default)).then(|| format!("{} = {amount}", quantity.key()))
}

fn line(head: String, fields: impl IntoIterator<Item = Option<String>>) -> String {
    fields.into_iter().flatten().fold(head, |line, field| line + ", " + &field) + "\n"
}
