//! Reads the keys of each state and rule into a model definition.

use csscolorparser::NAMED_COLORS;
use epigrid_core::{
    Color, Domain,
    internal::{Family, Landscape},
    models::custom::{Definition, Part, Quantity, Rule, Spread, State},
    names,
};

use super::{amounts::AmountReader, contact};
use crate::{
    document::{Entry, Item, Node, Table},
    error::{InputError, Origin, did_you_mean},
    files::InputFiles,
    params::{distribution, expressions::GivenNames},
};

const STATE_KEYS: [&str; 7] = ["active", "empty", "initial_count", "initial_share", "char", "color", "colour"];
const RULE_KEYS: [&str; 8] = ["from", "to", "near", "count", "p", "far", "after", "name"];
const LANDSCAPE_STATE_KEYS: [&str; 8] =
    ["active", "initial_count", "initial_share", "initial_map", "initial_at", "char", "color", "colour"];
const LANDSCAPE_RULE_KEYS: [&str; 11] =
    ["from", "to", "near", "p", "after", "name", "rate", "mixing", "kernel", "dispersion", "susceptibility"];

/// The document nodes of the states and rules. There is at least one state.
pub struct ModelNodes {
    states: Vec<Entry>,
    rules: Vec<Node>,
}

impl ModelNodes {
    pub fn find(root: &Table, model: &Node, name: &str) -> Result<Self, InputError> {
        let missing = |table: &str| {
            model.error(format!("the model `{name}` needs `{table}`; `epigrid new {name}` prints an example"))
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
            fields.get(key).or_else(|| {
                ["after", "kernel"].into_iter().find_map(|outer| fields.get(outer)?.table("").ok()?.get(key))
            })
        };
        key.and_then(find).map_or(whole, |value| &value.origin)
    }

    pub fn gives(&self, rule: usize, key: &str) -> bool {
        self.rules[rule].table("").is_ok_and(|fields| fields.get(key).is_some())
    }

    /// Fills in an empty `definition`.
    pub fn read_definition(
        &self,
        definition: Definition,
        given: &GivenNames,
        inputs: &mut InputFiles<'_>,
    ) -> Result<Definition, InputError> {
        let (most_states, mut amounts) = (definition.limits().1, AmountReader { definition, given });
        let states =
            self.states.iter().map(|state| read_state(state, &mut amounts, inputs)).collect::<Result<Vec<_>, _>>()?;
        // Skip the rules if there are too many states: the model will be refused, and looking up names would be slow.
        let rules = self.rules.iter().filter(|_| states.len() <= most_states);
        let rules = rules.map(|rule| read_rule(rule, &states, &mut amounts, inputs)).collect::<Result<_, _>>()?;
        (amounts.definition.states, amounts.definition.rules) = (states, rules);
        Ok(amounts.definition)
    }
}

fn read_state(
    Entry { key: name, node, .. }: &Entry,
    amounts: &mut AmountReader<'_>,
    inputs: &mut InputFiles<'_>,
) -> Result<State, InputError> {
    if !node.is_table() {
        return Err(node.error(format!("the state `{name}` must be a table, such as `{{ color = \"red\" }}`")));
    }
    let fields = node.fields(name, if is_landscape(amounts) { &LANDSCAPE_STATE_KEYS } else { &STATE_KEYS })?;

    let mut state = State::new(name);
    (state.active, state.empty) = (fields.flag_or("active", false)?, fields.flag_or("empty", false)?);
    state.initial_count = amounts.optional(fields, Quantity::InitialCount)?;
    state.initial_share = amounts.optional(fields, Quantity::InitialShare)?;
    state.initial_map = contact::optional_raster(fields, "initial_map", amounts, inputs)?;
    state.initial_at = match fields.get("initial_at").map(|place| (place, place.as_list())) {
        Some((_, [row, column])) => {
            Some([amounts.read(row, Quantity::InitialAt)?, amounts.read(column, Quantity::InitialAt)?])
        }
        Some((place, _)) => {
            return Err(place.error("`initial_at` must be `[row, column]`, counted from 0 at the top left"));
        }
        None => None,
    };
    state.symbol = fields.get("char").map(read_symbol).transpose()?;
    state.color = match (fields.get("color"), fields.get("colour")) {
        (Some(_), Some(again)) => return Err(again.error("`color` is given twice")),
        (color, colour) => color.or(colour).map(read_color).transpose()?,
    };
    Ok(state)
}

fn is_landscape(amounts: &AmountReader<'_>) -> bool {
    amounts.definition.limits().0.name == Landscape::NAME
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

fn read_rule(
    node: &Node,
    states: &[State],
    amounts: &mut AmountReader<'_>,
    inputs: &mut InputFiles<'_>,
) -> Result<Rule, InputError> {
    let fields = node.fields("rules", if is_landscape(amounts) { &LANDSCAPE_RULE_KEYS } else { &RULE_KEYS })?;
    let end = |key| find_state(node.required("rules", key)?, key, states);
    let mut rule = Rule::new(end("from")?, end("to")?);
    if is_landscape(amounts) {
        rule = contact::read(rule, node, states, amounts, inputs)?;
    } else if let Some(near) = fields.get("near") {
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

pub fn find_state(node: &Node, key: &str, states: &[State]) -> Result<usize, InputError> {
    let (name, known) = (node.text(key)?, states.iter().map(|state| state.name.as_str()));
    let position = known.clone().position(|known| known == name);
    position.ok_or_else(|| node.error(format!("there is no state `{name}`; {}", names::hint(name, known))))
}

/// Reads a single value, or a list of distinct values.
pub fn read_list<T: PartialEq>(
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
