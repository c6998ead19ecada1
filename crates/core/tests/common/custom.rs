//! A compact notation for `custom` models in tests.

use std::sync::Arc;

use epigrid_core::{
    Map, Model, Move, Scenario, Value,
    internal::Family,
    models::custom::{Amount, Custom, Definition, Flaw, Rule, Spread, State},
    ndarray::Array2,
};

use super::{Event, scenario_of};

pub const LIFE: (&str, &str) = (". empty; o", ".>o near=o count=3; o>. near=o count=0,1,4,5,6,7,8");

/// A model from states such as `"s; i active count=5"` and rules such as `"s>i near=i p=beta; i>s after=3"`.
///
/// A state's name is one character, which is also its `char`. `after=4~2` is a gamma wait with mean 4 and sd 2.
pub fn model(states: &str, rules: &str) -> Result<Custom, Flaw> {
    let amount = |text: &str| text.parse().map_or_else(|_| Amount::Param(text.into()), Amount::Number);
    let states = parse_entries(states, |name, settings| {
        let mut state = State::new(name);
        state.symbol = name.parse().ok();
        for (key, value) in settings {
            match key {
                "active" => state.active = true,
                "empty" => state.empty = true,
                "count" => state.initial_count = Some(amount(value)),
                "share" => state.initial_share = Some(amount(value)),
                _ => panic!("a state has no `{key}`"),
            }
        }
        state
    });
    let find = |name: &str| states.iter().position(|state| state.name == name).unwrap();
    let rules = parse_entries(rules, |ends, settings| {
        let (from, to) = ends.split_once('>').unwrap();
        let mut rule = Rule::new(find(from), find(to));
        for (key, value) in settings {
            match key {
                "near" => rule.near = value.split(',').map(find).collect(),
                "count" => rule.count = Some(value.split(',').map(|count| count.parse().unwrap()).collect()),
                "p" => rule.p = amount(value),
                "far" => rule.far = amount(value),
                "after" => {
                    let (mean, sd) = value.split_once('~').map_or((value, None), |(mean, sd)| (mean, Some(amount(sd))));
                    rule.after = amount(mean);
                    rule.spread = sd.map(|sd| Spread { family: Family::Gamma, sd, ends: [0.0, f64::INFINITY] });
                }
                "name" => rule.name = Some(value.into()),
                _ => panic!("a rule has no `{key}`"),
            }
        }
        rule
    });
    Custom::new(Definition::new(states, rules))
}

fn parse_entries<T>(text: &str, read: impl Fn(&str, Vec<(&str, &str)>) -> T) -> Vec<T> {
    let parts = text.split(';').filter_map(|part| {
        let mut words = part.split_whitespace();
        Some(read(words.next()?, words.map(|word| word.split_once('=').unwrap_or((word, ""))).collect()))
    });
    parts.collect()
}

pub fn custom(states: &str, rules: &str, settings: &str) -> Scenario {
    scenario_of(&model(states, rules).unwrap(), settings, []).unwrap()
}

/// The `map` parameter, from the character of each `(row, column)`.
pub fn map_of(model: &Custom, shape: (usize, usize), symbol: impl Fn((usize, usize)) -> char) -> (&'static str, Value) {
    let look = |at| model.schema().legend.iter().position(|look| look.symbol == symbol(at)).unwrap() as u8;
    ("map", Value::Map(Arc::new(Map::new("map.txt", Array2::from_shape_fn(shape, look)))))
}

/// A scenario that starts from a map, given as one string per row.
pub fn custom_on(states: &str, rules: &str, settings: &str, rows: &[&str]) -> Scenario {
    let model = model(states, rules).unwrap();
    let map = map_of(&model, (rows.len(), rows[0].len()), |(y, x)| rows[y].as_bytes()[x].into());
    scenario_of(&model, settings, [map]).unwrap()
}

pub fn density_map(shape: (usize, usize), density: impl Fn((usize, usize)) -> f64) -> (&'static str, Value) {
    ("density_map", Value::DensityMap(Arc::new(Map::new("density.csv", Array2::from_shape_fn(shape, density)))))
}

pub fn infect(cells: u64) -> Event {
    Event::Act { infect: cells, vaccinate: 0.0 }
}

pub fn shift(from: usize, to: usize, chance: f64) -> Event {
    Event::Move(Move { from, to, chance })
}
