//! Reads the keys that a rule has in a `landscape`: `near`, `rate`, `mixing`, `kernel`, `dispersion` and `susceptibility`.

use std::sync::Arc;

use epigrid_core::{
    Domain, Raster, Value,
    internal::{Contact, KernelKind, Mixing},
    models::custom::{Amount, Quantity, Rule, State},
};

use super::{
    amounts::AmountReader,
    states_and_rules::{find_state, read_list},
};
use crate::{
    InputError,
    document::{Item, Node, Table},
    files::InputFiles,
};

const NEED_NEAR: [&str; 5] = ["rate", "mixing", "kernel", "dispersion", "susceptibility"];

/// Makes `rule` one that fires on contact, if its `node` has `near`.
pub fn read(
    rule: Rule,
    node: &Node,
    states: &[State],
    amounts: &mut AmountReader<'_>,
    inputs: &mut InputFiles<'_>,
) -> Result<Rule, InputError> {
    let fields = node.table("rules")?;
    let Some(near) = fields.get("near") else {
        let stray = NEED_NEAR.into_iter().find_map(|key| Some((key, fields.get(key)?)));
        return stray.map_or(Ok(rule), |(key, node)| {
            Err(node.error(format!("`{key}` needs `near`, to say which states are the sources")))
        });
    };
    if let Some(p) = fields.get("p") {
        return Err(p.error("in a `landscape`, a rule with `near` has a `rate` in place of `p`"));
    }
    let rate =
        amounts.optional(fields, Quantity::Rate)?.ok_or_else(|| near.error("a rule with `near` needs a `rate`"))?;
    let (near, weights) = read_sources(near, states, amounts)?.into_iter().unzip();
    let mixing =
        fields.get("mixing").map_or(Ok(Mixing::Frequency), |node| choose(node, "mixing", Mixing::ALL, Mixing::name))?;
    let (dispersion, susceptibility) =
        (amounts.optional(fields, Quantity::Dispersion)?, optional_raster(fields, "susceptibility", amounts, inputs)?);
    let mut contact =
        Contact { weights, mixing, kernel: KernelKind::Local, scale: None, exponent: None, dispersion, susceptibility };
    fields.get("kernel").map_or(Ok(()), |kernel| read_kernel(kernel, &mut contact, amounts))?;
    Ok(Rule::by_contact(rule.from, rule.to, near, rate, contact))
}

/// The `near` states in ascending order, with their weights.
fn read_sources(
    near: &Node,
    states: &[State],
    amounts: &mut AmountReader<'_>,
) -> Result<Vec<(usize, Amount)>, InputError> {
    let mut sources = Vec::new();
    if let Item::Table(weights) = &near.item {
        for entry in &weights.0 {
            let name = Node { item: Item::Scalar(entry.key.as_str().into()), origin: entry.key_origin.clone() };
            sources.push((find_state(&name, "near", states)?, amounts.read(&entry.node, Quantity::Weight)?));
        }
    } else {
        let listed = read_list(near, "near", |item| find_state(item, "near", states))?;
        sources.extend(listed.into_iter().map(|state| (state, Amount::Number(1.0))));
    }
    sources.sort_by_key(|&(state, _)| state);
    if sources.is_empty() { Err(near.error("this rule can never fire: `near` is empty")) } else { Ok(sources) }
}

fn read_kernel(node: &Node, contact: &mut Contact, amounts: &mut AmountReader<'_>) -> Result<(), InputError> {
    let no_fields = Table::default();
    let (kind, fields) = match node.is_table() {
        true => (node.required("kernel", "kind")?, node.fields("kernel", &["kind", "scale", "exponent"])?),
        false => (node, &no_fields),
    };
    contact.kernel = choose(kind, "kind", KernelKind::ALL, KernelKind::name)?;
    for (quantity, amount) in [(Quantity::Scale, &mut contact.scale), (Quantity::Exponent, &mut contact.exponent)] {
        let (name, key) = (contact.kernel.name(), quantity.key());
        *amount = match (fields.get(key), contact.kernel.quantities().contains(&quantity)) {
            (Some(value), false) => return Err(value.error(format!("a `{name}` kernel takes no `{key}`"))),
            (None, true) => return Err(node.error(format!("a `{name}` kernel needs the key `{key}`"))),
            _ => amounts.optional(fields, quantity)?,
        };
    }
    Ok(())
}

fn choose<T: Copy, const N: usize>(
    node: &Node,
    key: &str,
    all: [T; N],
    name: fn(T) -> &'static str,
) -> Result<T, InputError> {
    let chosen = node.choice(key, &all.map(name))?;
    Ok(all.into_iter().find(|&option| name(option) == chosen).expect("the choice is one of these"))
}

pub fn optional_raster(
    fields: &Table,
    key: &str,
    amounts: &AmountReader<'_>,
    inputs: &mut InputFiles<'_>,
) -> Result<Option<Arc<Raster>>, InputError> {
    let value = fields
        .get(key)
        .map(|node| inputs.map(node, key, &Domain::Raster, amounts.definition.limits().0))
        .transpose()?;
    Ok(if let Some(Value::Raster(raster)) = value { Some(raster) } else { None })
}
