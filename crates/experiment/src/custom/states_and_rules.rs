//! Reads the keys of each state and rule into a model definition.

use std::f64::consts::PI;

use csscolorparser::NAMED_COLORS;
use epigrid_core::{
    Color, Domain, Schema, Value,
    internal::{Expression, Family, Scope},
    models::custom::{Amount, Custom, Definition, Part, Quantity, Rule, Spread, State},
    names,
};

use super::name_clashes::is_valid_name;
use crate::{
    document::{Entry, Item, Node, Table},
    error::{InputError, Origin, did_you_mean},
    params::{
        distribution,
        expressions::{GivenNames, is_plain_name},
    },
};

const STATE_KEYS: [&str; 7] = ["active", "empty", "initial_count", "initial_share", "char", "color", "colour"];
const RULE_KEYS: [&str; 8] = ["from", "to", "near", "count", "p", "far", "after", "name"];

/// The document nodes of the states and rules. There is at least one state.
pub struct ModelNodes {
    states: Vec<Entry>,
    rules: Vec<Node>,
}

impl ModelNodes {
    pub fn find(root: &Table, model: &Node) -> Result<Self, InputError> {
        let missing = |table: &str| {
            model.error(format!("the model `{0}` needs `{table}`; `epigrid new {0}` prints an example", Custom::NAME))
        };
        let node = root.get("states").ok_or_else(|| missing("[states]"))?;
        let states = node.table("states")?.0.clone();
        if states.is_empty() {
            return Err(node.error("`states` is empty, and needs a line for each, such as `healthy = {}`"));
        }
        match root.get("rules").ok_or_else(|| missing("[[rules]]"))? {
            Node { item: Item::List(rules), .. } => Ok(Self { states, rules: rules.clone() }),
            node => Err(node.error("`rules` must be a list of tables: write `[[rules]]` above each")),
        }
    }

    /// Where a state or rule gives `key`. Without that key, where the state or rule itself is written.
    pub fn origin(&self, part: Part, key: Option<&str>) -> &Origin {
        let (whole, node) = match part {
            Part::State(index) => (&self.states[index].key_origin, &self.states[index].node),
            Part::Rule(index) => (&self.rules[index].origin, &self.rules[index]),
        };
        let find = |key| {
            let fields = node.table("").ok()?;
            fields.get(key).or_else(|| fields.get("after")?.table("").ok()?.get(key))
        };
        key.and_then(find).map_or(whole, |value| &value.origin)
    }

    pub fn gives(&self, rule: usize, key: &str) -> bool {
        self.rules[rule].table("").is_ok_and(|fields| fields.get(key).is_some())
    }

    pub fn read_definition(&self, given: &GivenNames) -> Result<Definition, InputError> {
        let mut amounts = AmountReader { definition: Definition::new(Vec::new(), Vec::new()), given };
        let states = self.states.iter().map(|state| read_state(state, &mut amounts)).collect::<Result<Vec<_>, _>>()?;
        // Skip the rules if there are too many states: the model will be refused, and looking up names would be slow.
        let rules = self.rules.iter().filter(|_| states.len() <= Definition::MOST_STATES);
        let rules = rules.map(|rule| read_rule(rule, &states, &mut amounts)).collect::<Result<_, _>>()?;
        (amounts.definition.states, amounts.definition.rules) = (states, rules);
        Ok(amounts.definition)
    }
}

fn read_state(Entry { key: name, node, .. }: &Entry, amounts: &mut AmountReader<'_>) -> Result<State, InputError> {
    if !node.is_table() {
        return Err(node.error(format!("the state `{name}` must be a table, such as `{{ color = \"red\" }}`")));
    }
    let fields = node.fields(name, &STATE_KEYS)?;

    let mut state = State::new(name);
    (state.active, state.empty) = (fields.flag_or("active", false)?, fields.flag_or("empty", false)?);
    state.initial_count = amounts.optional(fields, Quantity::InitialCount)?;
    state.initial_share = amounts.optional(fields, Quantity::InitialShare)?;
    state.symbol = fields.get("char").map(read_symbol).transpose()?;
    state.color = match (fields.get("color"), fields.get("colour")) {
        (Some(_), Some(again)) => return Err(again.error("`color` is given twice")),
        (color, colour) => color.or(colour).map(read_color).transpose()?,
    };
    Ok(state)
}

fn read_symbol(node: &Node) -> Result<char, InputError> {
    let text = node.text("char")?;
    let symbol = text.parse().ok().filter(|symbol: &char| !symbol.is_control());
    symbol.ok_or_else(|| node.error(format!("`char` must be one character, not {text:?}")))
}

/// Reads a CSS colour name, `#rgb` or `#rrggbb`. Letter case, spaces, `_` and `-` make no difference.
fn read_color(node: &Node) -> Result<Color, InputError> {
    let written = node.text("color")?;
    let name = written.to_lowercase().replace([' ', '_', '-'], "").replace("gray", "grey");
    // The library also parses transparency and functions such as `hsl(…)`, which are not allowed here.
    let is_hex = name.starts_with('#') && matches!(name.len(), 4 | 7) && name.trim() == name;
    let is_allowed = is_hex || NAMED_COLORS.contains_key(name.as_str().into());
    let Some(Ok(color)) = is_allowed.then(|| csscolorparser::parse(&name)) else {
        let known = NAMED_COLORS.keys().map(|known| known.as_str()).filter(|known| !known.contains("gray"));
        let hint = did_you_mean(&name, known);
        return Err(node.error(format!("`color` must be a colour's name or \"#rrggbb\", not {written:?}{hint}")));
    };
    let [red, green, blue, _] = color.to_rgba8();
    Ok(Color([red, green, blue]))
}

fn read_rule(node: &Node, states: &[State], amounts: &mut AmountReader<'_>) -> Result<Rule, InputError> {
    let fields = node.fields("rules", &RULE_KEYS)?;
    let end = |key| find_state(node.required("rules", key)?, key, states);
    let mut rule = Rule::new(end("from")?, end("to")?);
    if let Some(near) = fields.get("near") {
        rule.near = read_list(near, "near", |item| find_state(item, "near", states))?;
    }
    if let Some(count) = fields.get("count") {
        rule.count = Some(read_list(count, "count", |item| Ok(item.count("count", 0, 8)? as u8))?);
    }
    rule.p = amounts.optional(fields, Quantity::P)?.unwrap_or(rule.p);
    rule.far = amounts.optional(fields, Quantity::Far)?.unwrap_or(rule.far);
    match fields.get("after") {
        Some(wait) if wait.is_table() => {
            let kind = wait.fields("after", &distribution::KEYS)?.get("kind");
            let family = kind.map_or(Ok(Family::Gamma), |kind| {
                distribution::read_family(kind, &[Family::Gamma, Family::Lognormal])
            })?;
            rule.after = amounts.read(wait.required("after", "mean")?, Quantity::WaitMean)?;
            let sd = amounts.read(wait.required("after", "sd")?, Quantity::WaitSd)?;
            rule.spread =
                Some(Spread { family, sd, ends: distribution::read_ends(wait, &Domain::Real(0.0, f64::INFINITY))? });
        }
        Some(steps) => rule.after = amounts.read(steps, Quantity::After)?,
        None => {}
    }
    rule.name = fields.get("name").map(|name| name.text("name").map(String::from)).transpose()?;
    Ok(rule)
}

fn find_state(node: &Node, key: &str, states: &[State]) -> Result<usize, InputError> {
    let (name, known) = (node.text(key)?, states.iter().map(|state| state.name.as_str()));
    let position = known.clone().position(|known| known == name);
    position.ok_or_else(|| node.error(format!("there is no state `{name}`; {}", names::hint(name, known))))
}

/// Reads a single value, or a list of distinct values.
fn read_list<T: PartialEq>(
    node: &Node,
    key: &str,
    read: impl Fn(&Node) -> Result<T, InputError>,
) -> Result<Vec<T>, InputError> {
    let items = node.as_list();
    if items.is_empty() {
        return Err(node.error(format!("this rule can never fire: the list of `{key}` is empty")));
    }
    let mut values = Vec::new();
    for item in items {
        match read(item)? {
            value if values.contains(&value) => return Err(item.error(format!("`{key}` lists this twice"))),
            value => values.push(value),
        }
    }
    Ok(values)
}

/// Reads amounts, and collects their expressions in a definition.
struct AmountReader<'a> {
    definition: Definition,
    given: &'a GivenNames,
}

impl AmountReader<'_> {
    fn optional(&mut self, fields: &Table, quantity: Quantity) -> Result<Option<Amount>, InputError> {
        fields.get(quantity.key()).map(|node| self.read(node, quantity)).transpose()
    }

    /// Reads a number, the name of a parameter, or an expression. A number in quotes is still a number.
    fn read(&mut self, node: &Node, quantity: Quantity) -> Result<Amount, InputError> {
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
        // Without the user's parameters, the expression may only use the grid's sides. Anything else is an error.
        let mut unknown = written.expression.clone();
        let known = written.expression.variables().filter(|(name, _)| self.given.contains(name));
        known.for_each(|(name, _)| unknown.substitute(name, 0.0));
        let expression = std::mem::replace(&mut written.expression, unknown);
        if written.expression.constant().is_none() {
            written.bind(&Schema::new(Custom::NAME, ""), Scope::Params, self.given)?;
        }
        Ok(self.definition.amount_of(expression))
    }
}
