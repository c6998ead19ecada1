//! Finds the mistakes in a definition that do not depend on the values of its parameters.

use super::{Amount, Definition, Part, Rule};
use crate::{Value, names};

/// Shares may add up to this much more than 1, because decimals such as 0.1 are not exact.
pub const SHARE_TOLERANCE: f64 = 1e-12;
/// The bit set of all neighbour counts, from 0 to 8.
const ANY_COUNT: u16 = 0x1FF;

/// A mistake in a [`Definition`].
#[derive(Clone, Debug, thiserror::Error)]
#[error("{message}")]
#[non_exhaustive]
pub struct Flaw {
    /// The state or rule at fault.
    pub part: Part,
    /// The key at fault, as an experiment file spells it, or `None` if the whole part is at fault.
    pub key: Option<&'static str>,
    /// What is wrong.
    pub message: String,
}

impl Part {
    pub(crate) fn flaw<T>(self, key: impl Into<Option<&'static str>>, message: impl Into<String>) -> Result<T, Flaw> {
        Err(Flaw { part: self, key: key.into(), message: message.into() })
    }
}

pub fn validate(definition: &Definition) -> Result<(), Flaw> {
    let (states, rules) = (definition.states.len(), definition.rules.len());
    if !(1..=definition.most_states).contains(&states) {
        let message = format!("a model has from 1 to {} `states`, not {states}", definition.most_states);
        return Part::State(states.min(definition.most_states)).flaw(None, message);
    }
    if rules > Definition::MOST_RULES {
        let message = format!("a model has at most {} `rules`, not {rules}", Definition::MOST_RULES);
        return Part::Rule(Definition::MOST_RULES).flaw(None, message);
    }
    check_amounts(definition)?;
    (0..states).try_for_each(|index| check_state(definition, index))?;
    (0..rules).try_for_each(|index| check_rule(definition, index))
}

fn check_amounts(definition: &Definition) -> Result<(), Flaw> {
    let built_in = &definition.base.params;
    for (part, quantity, amount) in definition.amounts() {
        let (key, domain) = (quantity.key(), quantity.domain());
        match amount {
            &Amount::Number(number) if domain.admit(&Value::Real(number)).is_none() => {
                return part.flaw(key, domain.refusal(key, &Value::Real(number)));
            }
            _ => {}
        }
        if let Some(name) =
            definition.params_of(amount).find(|name| built_in.iter().any(|param| names::same(name, &param.name)))
        {
            return part.flaw(key, format!("`{name}` is already a key; give the parameter another name"));
        }
    }
    Ok(())
}

fn check_state(definition: &Definition, index: usize) -> Result<(), Flaw> {
    let (part, state, earlier) = (Part::State(index), &definition.states[index], &definition.states[..index]);
    let name = &state.name;
    if state.empty && state.active {
        return part.flaw("active", format!("`{name}` is `empty`, which is no person, so it cannot be `active`"));
    }
    if let Some(symbol) = state.symbol
        && let Some(other) = earlier.iter().find(|other| other.symbol == Some(symbol))
    {
        return part.flaw("char", format!("`{name}` and `{}` both have the `char` {symbol:?}", other.name));
    }
    let key = match (&state.initial_share, &state.initial_count) {
        (None, None) if state.initial_map.is_some() => "initial_map",
        (None, None) => return Ok(()),
        (Some(_), None) => "initial_share",
        (None, Some(_)) => "initial_count",
        _ if definition.has_many_hosts_per_cell() => "initial_share",
        _ => return part.flaw("initial_count", format!("`{name}` takes `initial_count` or `initial_share`, not both")),
    };
    if index == 0 {
        return part.flaw(key, format!("`{name}` is the first state and takes all other cells, so it has no `{key}`"));
    }
    let shares: f64 =
        definition.states[..=index].iter().filter_map(|state| state.initial_share.as_ref()?.number()).sum();
    if shares > 1.0 + SHARE_TOLERANCE { part.flaw(key, excess_shares_message(shares)) } else { Ok(()) }
}

pub fn excess_shares_message(sum: f64) -> String {
    format!(
        "the `initial_share`s add up to {}, and may be at most 1",
        (sum / SHARE_TOLERANCE).round() / (1.0 / SHARE_TOLERANCE).round()
    )
}

fn check_rule(definition: &Definition, index: usize) -> Result<(), Flaw> {
    let (part, rule) = (Part::Rule(index), &definition.rules[index]);
    if let Some(state) = [rule.from, rule.to].iter().chain(&rule.near).find(|&&state| state >= definition.states.len())
    {
        return part.flaw(None, format!("there is no state number {state}"));
    }
    let from = &definition.states[rule.from].name;
    let has_far = rule.far != Amount::Number(0.0);
    if rule.from == rule.to {
        return part.flaw("to", format!("this rule goes from `{from}` to itself; a cell stays as it is without one"));
    }
    if rule.near.is_empty() && (rule.count.is_some() || has_far) {
        let key = if has_far { "far" } else { "count" };
        return part.flaw(key, format!("`{key}` needs `near`, to say which states it is about"));
    }
    if let Some(counts) = &rule.count
        && (counts.is_empty() || counts.iter().any(|&count| count > 8))
    {
        return part.flaw("count", "this rule can never fire: `count` must list numbers of neighbours from 0 to 8");
    }
    if rule.p == Amount::Number(0.0) && !has_far && rule.contact.is_none() {
        return part.flaw("p", "this rule can never fire: its `p` is 0");
    }
    if is_shadowed(rule, &definition.rules[..index]) {
        let message = format!("this rule can never fire: an earlier rule from `{from}` always fires first");
        return part.flaw(None, message);
    }
    if definition.rules[index + 1..].iter().any(|later| always_fires_sooner(later, rule)) {
        let message = format!("this rule can never fire: a later rule takes every cell out of `{from}` sooner");
        return part.flaw("after", message);
    }
    Ok(())
}

/// Whether `rule` is certain to take a cell out of its state before the `after` of `other` has passed.
fn always_fires_sooner(rule: &Rule, other: &Rule) -> bool {
    let waits = rule.fixed_wait().zip(other.fixed_wait());
    let is_certain = rule.near.is_empty() && rule.p == Amount::Number(1.0);
    rule.from == other.from && is_certain && waits.is_some_and(|(own, other)| own.max(1.0) < other)
}

/// Whether `earlier` rules are certain to fire wherever `rule` could.
fn is_shadowed(rule: &Rule, earlier: &[Rule]) -> bool {
    let is_as_soon = |other: &Rule| match (other.fixed_wait(), rule.fixed_wait()) {
        (Some(..=1.0), _) => true,
        (Some(other), Some(own)) => other <= own,
        _ => other.shares_wait(rule),
    };
    // The neighbour counts at which `rule` could still fire. Far contacts hit a cell whatever its count is.
    let mut uncovered = if rule.far == Amount::Number(0.0) { counts_tried(rule) } else { ANY_COUNT };
    for other in
        earlier.iter().filter(|other| other.from == rule.from && other.p == Amount::Number(1.0) && is_as_soon(other))
    {
        let (other_near, own_near) = (other.near_set(), rule.near_set());
        if counts_tried(other) == ANY_COUNT
            || other_near == own_near
            || other.count.is_none() && other_near.includes(own_near)
        {
            uncovered &= !counts_tried(other);
        }
    }
    uncovered == 0
}

/// The bit set of the counts of `near` neighbours at which a rule gets a trial.
fn counts_tried(rule: &Rule) -> u16 {
    rule.count_bits().unwrap_or(if rule.near.is_empty() { ANY_COUNT } else { ANY_COUNT & !1 })
}
