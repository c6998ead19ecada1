//! The schema of a definition: its parameters, columns and legend, and the canonical text that enters a run's identity.

use std::collections::HashMap;

use super::{Amount, Contact, Definition, Quantity, Rule};
use crate::{Color, Column, ColumnType, Domain, Look, Param, Schema, Shape, State, Value};

pub fn schema(definition: &Definition) -> Schema {
    let mut schema = Schema::clone(&definition.base);
    (schema.definition, schema.takes_moves, schema.takes_campaigns) = (canonical_text(definition), true, true);
    let maps = definition.states.iter().filter_map(|state| Some(("initial_map", state.initial_map.clone()?)));
    let factors = definition
        .rules
        .iter()
        .filter_map(|rule| Some(("susceptibility", rule.contact.as_ref()?.susceptibility.clone()?)));
    schema.rasters = maps.chain(factors).collect();
    let noun = if definition.has_many_hosts_per_cell() { "Hosts" } else { "Cells" };
    schema.params.extend(user_params(definition));
    let people = definition.people();
    for (index, state) in definition.states.iter().enumerate() {
        schema.states.push(State {
            active: state.active,
            holds_people: people.contains(index),
            ..State::inactive(&state.name)
        });
    }
    schema.legend = legend(definition);
    for name in definition.counter_names() {
        let ends = |rule: &Rule| {
            format!("from `{}` to `{}`", definition.states[rule.from].name, definition.states[rule.to].name)
        };
        let ways: Vec<_> =
            definition.rules.iter().filter(|rule| rule.name.as_deref() == Some(name)).map(ends).collect();
        let subject = if ways.len() == 1 { "this rule" } else { "these rules" };
        let (new, total) = (format!("new_{name}"), format!("total_{name}"));
        schema.step_outputs.push(Column::events(&new, &format!("{noun} that {subject} took {}.", ways.join(", or "))));
        schema.run_outputs.push(Column::new(&total, ColumnType::Int, &format!("The sum of `{new}`.")));
    }
    schema
}

/// The parameters that the definition names. Each allows the values that all of its direct uses allow, and is live if
/// all of its uses are. It has no default, so its value is always part of a run's identity.
fn user_params(definition: &Definition) -> Vec<Param> {
    let (mut params, mut positions) = (Vec::new(), HashMap::new());
    for (_, quantity, amount) in definition.amounts() {
        for name in definition.params_of(amount) {
            let position = *positions.entry(name).or_insert(params.len());
            if position == params.len() {
                let param = Param::new(name, Domain::FINITE, Value::Null, "A number that the states and rules use.");
                params.push(Param { live: true, verbatim: true, ..param });
            }
            let param = &mut params[position];
            param.live &= quantity.is_live();
            if definition.expression(amount).is_none() {
                param.domain = intersection(&param.domain, &quantity.domain());
            }
        }
    }
    params
}

/// The numbers that two numeric domains both allow.
fn intersection(a: &Domain, b: &Domain) -> Domain {
    let [a_limits, b_limits] = [a, b].map(|domain| domain.limits().expect("a quantity is a number"));
    match (a_limits[0].max(b_limits[0]), a_limits[1].min(b_limits[1])) {
        (min, max) if a.is_whole() || b.is_whole() => Domain::Int(min.ceil() as i64, max as i64),
        (f64::MIN_POSITIVE, max) => Domain::Positive(max),
        (min, max) => Domain::Real(min, max),
    }
}

/// Colours that are easy to tell apart. Further states get shades of grey.
const PALETTE: [Color; 8] =
    [Color::WHITE, Color::RED, Color::GREEN, Color::BLUE, Color::ORANGE, Color::MAGENTA, Color::BLACK, Color::GREY];

/// The legend, with a character and a colour for each state where the user gave none.
fn legend(Definition { states, .. }: &Definition) -> Vec<Look> {
    let mut symbols: Vec<_> = states.iter().filter_map(|state| state.symbol).collect();
    let mut colors: Vec<_> = states.iter().filter_map(|state| state.color).collect();
    let looks = states.iter().map(|state| {
        let letters = state
            .name
            .chars()
            .filter(|letter| letter.is_alphabetic())
            .chain('a'..='z')
            .chain('A'..='Z')
            .chain('Ā'..='ſ');
        let symbol = state.symbol.unwrap_or_else(|| take_unused(letters, &mut symbols));
        let preferred = [(state.empty, Color::LIGHT_GREY), (state.active, Color::RED), (state.active, Color::ORANGE)];
        let preferred = preferred.into_iter().filter_map(|(fits, color)| fits.then_some(color));
        let greys = (1..=Definition::MOST_STATES as u8).map(|shade| Color([shade * 7; 3]));
        let greys = greys.chain((0..=u8::MAX).step_by(2).map(|red| Color([red, 100, u8::MAX - red])));
        let color = state.color.unwrap_or_else(|| take_unused(preferred.chain(PALETTE).chain(greys), &mut colors));
        Look::new(&state.name, symbol, color).with_shape(if state.empty { Shape::Square } else { Shape::Circle })
    });
    looks.collect()
}

fn take_unused<T: Copy + PartialEq>(mut choices: impl Iterator<Item = T>, used: &mut Vec<T>) -> T {
    let choice = choices.find(|choice| !used.contains(choice)).expect("there are as many choices as states");
    used.push(choice);
    choice
}

/// One line for each state and rule, with every setting that affects results and differs from its default.
fn canonical_text(definition: &Definition) -> String {
    let states = definition.states.iter().map(|state| {
        let start = |key, amount: &Option<Amount>| unless_default(0.0, key, amount.as_ref()?);
        let fields = [
            state.active.then(|| "active".into()),
            state.empty.then(|| "empty".into()),
            start(Quantity::InitialShare, &state.initial_share),
            start(Quantity::InitialCount, &state.initial_count),
            state.initial_map.as_ref().map(|map| format!("initial_map = {:032x}", map.digest())),
            state.initial_at.as_ref().map(|[row, column]| format!("initial_at = [{row}, {column}]")),
        ];
        line(format!("state \"{}\"", state.name), fields)
    });
    states.chain(definition.rules.iter().map(|rule| canonical_rule(definition, rule))).collect()
}

fn canonical_rule(definition: &Definition, rule: &Rule) -> String {
    let quoted = |state: usize| format!("\"{}\"", definition.states[state].name);
    let near: Vec<_> = (0..definition.states.len()).filter(|state| rule.near.contains(state)).map(quoted).collect();
    let listed =
        |counts: &Vec<u8>| (0..=8).filter(|count| counts.contains(count)).map(|count| count.to_string()).collect();
    let list = |key: &str, items: Vec<String>| format!("{key} = [{}]", items.join(", "));
    let fields = [
        (!near.is_empty()).then(|| list("near", near)),
        rule.count.as_ref().map(|counts| list("count", listed(counts))),
        unless_default(1.0, Quantity::P, &rule.p).filter(|_| rule.contact.is_none()),
        unless_default(0.0, rule.far_quantity(), &rule.far),
        rule.contact.as_ref().map(Contact::canonical),
        // No cell tries a rule in the step in which it enters the state, so 0 means the same as 1.
        unless_default(1.0, Quantity::After, &rule.after).filter(|_| rule.after != Amount::Number(0.0)),
        rule.spread
            .as_ref()
            .map(|spread| format!("{} with sd = {} within {:?}", spread.family.name(), spread.sd, spread.ends)),
        rule.name.as_ref().map(|name| format!("name = \"{name}\"")),
    ];
    line(format!("rule from {} to {}", quoted(rule.from), quoted(rule.to)), fields)
}

fn unless_default(default: f64, quantity: Quantity, amount: &Amount) -> Option<String> {
    (*amount != Amount::Number(default)).then(|| format!("{} = {amount}", quantity.key()))
}

fn line(head: String, fields: impl IntoIterator<Item = Option<String>>) -> String {
    fields.into_iter().flatten().fold(head, |line, field| line + ", " + &field) + "\n"
}
