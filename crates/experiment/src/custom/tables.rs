//! The keys of each state and rule, as a definition.

use epigrid_core::{
    Value,
    models::custom::{Amount, Definition, Quantity, Rule, State},
    names,
};

use super::{Places, color};
use crate::{
    InputError,
    document::{Entry, Item, Node, Table},
};

const STATE_KEYS: [&str; 7] = ["active", "empty", "initial_count", "initial_share", "char", "color", "colour"];
const RULE_KEYS: [&str; 8] = ["from", "to", "near", "count", "p", "far", "after", "name"];

pub fn read(places: &Places) -> Result<Definition, InputError> {
    let states = places.states.iter().map(read_state).collect::<Result<Vec<_>, _>>()?;
    // Too many states are refused whatever the rules are, and looking names up among them could take long.
    let rules = places.rules.iter().filter(|_| states.len() <= Definition::MOST_STATES);
    let rules = rules.map(|rule| read_rule(rule, &states)).collect::<Result<_, _>>()?;
    Ok(Definition::new(states, rules))
}

fn read_state(Entry { key: name, node, .. }: &Entry) -> Result<State, InputError> {
    if !matches!(node.item, Item::Table(_)) {
        return Err(node.origin.error(format!("the state `{name}` must be a table, such as `{{ color = \"red\" }}`")));
    }
    let fields = node.fields(name, &STATE_KEYS)?;
    let flag = |key| fields.get(key).map_or(Ok(false), |node| node.flag(key));
    let mut state = State::new(name);
    (state.active, state.empty) = (flag("active")?, flag("empty")?);
    state.initial_count = read_amount(fields, Quantity::InitialCount)?;
    state.initial_share = read_amount(fields, Quantity::InitialShare)?;
    state.symbol = fields.get("char").map(read_symbol).transpose()?;
    state.color = match (fields.get("color"), fields.get("colour")) {
        (Some(_), Some(again)) => return Err(again.origin.error("`color` is given twice")),
        (color, colour) => color.or(colour).map(color::read).transpose()?,
    };
    Ok(state)
}

fn read_symbol(node: &Node) -> Result<char, InputError> {
    let text = node.text("char")?;
    let symbol = text.parse().ok().filter(|symbol: &char| !symbol.is_control());
    symbol.ok_or_else(|| node.origin.error(format!("`char` must be one character, not {text:?}")))
}

fn read_rule(node: &Node, states: &[State]) -> Result<Rule, InputError> {
    let fields = node.fields("rules", &RULE_KEYS)?;
    let end = |key| find_state(node.required("rules", key)?, key, states);
    let mut rule = Rule::new(end("from")?, end("to")?);
    if let Some(near) = fields.get("near") {
        rule.near = read_list(near, "near", |item| find_state(item, "near", states))?;
    }
    if let Some(count) = fields.get("count") {
        rule.count = Some(read_list(count, "count", |item| Ok(item.count("count", 0, 8)? as u8))?);
    }
    for (quantity, amount) in
        [(Quantity::P, &mut rule.p), (Quantity::Far, &mut rule.far), (Quantity::After, &mut rule.after)]
    {
        if let Some(given) = read_amount(fields, quantity)? {
            *amount = given;
        }
    }
    rule.name = fields.get("name").map(|name| name.text("name").map(String::from)).transpose()?;
    Ok(rule)
}

fn find_state(node: &Node, key: &str, states: &[State]) -> Result<usize, InputError> {
    let (name, known) = (node.text(key)?, states.iter().map(|state| state.name.as_str()));
    let position = known.clone().position(|known| known == name);
    position.ok_or_else(|| node.origin.error(format!("there is no state `{name}`; {}", names::hint(name, known))))
}

/// One value, or a list of different ones.
fn read_list<T: PartialEq>(
    node: &Node,
    key: &str,
    read: impl Fn(&Node) -> Result<T, InputError>,
) -> Result<Vec<T>, InputError> {
    let items = if let Item::List(items) = &node.item { items } else { std::slice::from_ref(node) };
    if items.is_empty() {
        return Err(node.origin.error(format!("this rule can never fire: the list of `{key}` is empty")));
    }
    let mut values = Vec::new();
    for item in items {
        match read(item)? {
            value if values.contains(&value) => return Err(item.origin.error(format!("`{key}` lists this twice"))),
            value => values.push(value),
        }
    }
    Ok(values)
}

/// Text is a parameter's name, unless it is a number in quotes.
fn read_amount(fields: &Table, quantity: Quantity) -> Result<Option<Amount>, InputError> {
    let amount = |node: &Node| match &node.item {
        Item::Scalar(Value::Text(name)) if name.trim().parse::<f64>().is_err() => Ok(Amount::Param(name.to_string())),
        _ => node.real(quantity.key(), &quantity.domain()).map(Amount::Number),
    };
    fields.get(quantity.key()).map(amount).transpose()
}
