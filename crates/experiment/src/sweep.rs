//! `[params]`, `[sweep]` and `[design]` as axes. Each combination of a row from every axis is a point.

use std::{
    collections::{BTreeSet, HashSet},
    sync::Arc,
};

use epigrid_core::Value;
use xxhash_rust::xxh3::xxh3_128;

use crate::{
    InputError,
    design::{Design, Draw, Saltelli, Samples},
    document::{Entry, Item, Node, Table},
    error::Origin,
    inputs::Inputs,
    keys::{Key, Keys, Target, refuse_repeats},
    point::put_value,
    range::Range,
    settings::{MOST_POINTS, MOST_RUNS, Settings},
};

/// Keys that vary together, and their values.
pub(crate) struct Axis {
    pub keys: Vec<(Key, Origin)>,
    /// A row after another, with a value for each key.
    pub values: Vec<Value>,
}

impl Axis {
    fn single(key: Key, origin: &Origin, values: Vec<Value>) -> Self {
        Self { keys: vec![(key, origin.clone())], values }
    }

    pub fn rows(&self) -> usize {
        self.values.len() / self.keys.len()
    }

    pub fn row(&self, row: usize) -> impl Iterator<Item = (&Key, &Value)> {
        self.keys.iter().map(|(key, _)| key).zip(&self.values[row * self.keys.len()..])
    }

    /// How many rows have the values of an earlier one.
    pub fn repeated_rows(&self) -> usize {
        let mut bytes = Vec::new();
        let hash = |row: &[Value]| {
            bytes.clear();
            row.iter().for_each(|value| put_value(&mut bytes, value));
            xxh3_128(&bytes)
        };
        let mut hashes: Vec<_> = self.values.chunks(self.keys.len()).map(hash).collect();
        hashes.sort_unstable();
        hashes.dedup();
        self.rows() - hashes.len()
    }
}

pub(crate) struct Sweep {
    /// Axes of one row.
    pub fixed: Vec<Axis>,
    /// A design's samples, then the lists in the file's order. The last changes fastest.
    pub swept: Vec<Axis>,
    /// For each sample of a posterior.
    draws: Vec<Draw>,
}

/// The values of one key of `[sweep]`. Ranges wait until the points have been counted.
enum Values<'a> {
    Listed(Vec<Value>),
    Stepped(Range<'a>, u64),
}

impl Sweep {
    pub fn read(
        root: &Table,
        design: &Design<'_>,
        keys: &Keys<'_>,
        settings: &Settings,
        inputs: &mut Inputs<'_>,
    ) -> Result<Self, InputError> {
        let entries =
            |name| root.get(name).map_or(Ok(&[][..]), |node| node.table(name).map(|table| table.0.as_slice()));
        let mut fixed = Vec::new();
        let params = entries("params")?.iter().map(|entry| (entry.key.clone(), &entry.key_origin, &entry.node));
        for (key, key_origin, node) in params.chain(keys.interventions.entries(root)) {
            let key = keys.require(&key, key_origin)?;
            if !matches!(node.item, Item::Scalar(_)) {
                return Err(node
                    .origin
                    .error(format!("`{}` takes one value here; lists and ranges belong under `[sweep]`", key.name)));
            }
            let value = inputs.value(node, &key, keys.schema)?;
            fixed.push(Axis::single(key, &node.origin, vec![value]));
        }

        let (mut lists, mut sampled) = (Vec::new(), Vec::new());
        for Entry { key, key_origin, node } in entries("sweep")? {
            let key = keys.require(key, key_origin)?;
            let values = match &node.item {
                Item::Scalar(_) => Values::Listed(read_list(node, std::slice::from_ref(node), &key, keys, inputs)?),
                Item::List(items) => Values::Listed(read_list(node, items, &key, keys, inputs)?),
                Item::Table(_) => match Range::read(node, &key)? {
                    range @ Range { count: Some(count), .. } => Values::Stepped(range, count),
                    range => {
                        sampled.push((key, node.origin.clone(), range));
                        continue;
                    }
                },
            };
            lists.push((key, &node.origin, values));
        }

        let mut samples = design.prepare(sampled, settings.seed, keys, inputs)?;
        let draws = if let Some(Samples::Drawn(_, draws)) = &mut samples { std::mem::take(draws) } else { Vec::new() };
        let lengths = lists.iter().map(|(_, origin, values)| match values {
            Values::Listed(values) => (values.len() as u64, *origin),
            Values::Stepped(_, count) => (*count, *origin),
        });
        let points = count_points(samples.iter().map(|samples| samples.rows()).chain(lengths))?;
        let runs = points * u64::from(settings.replicas.max);
        if let Some(replicas) = root.get("replicas").filter(|_| runs > MOST_RUNS) {
            let message =
                format!("with these `replicas`, {points} points make {runs} runs, over the limit of {MOST_RUNS}");
            return Err(replicas.origin.error(message));
        }

        let mut swept: Vec<_> = samples.into_iter().map(|samples| samples.into_axis(settings.seed)).collect();
        for (key, origin, values) in lists {
            let values = match values {
                Values::Listed(values) => values,
                Values::Stepped(range, count) => range.values(count)?,
            };
            swept.push(Axis::single(key, origin, values));
        }
        // An intervention's table shows it whole, and the sweep may then vary any key of that.
        let targets: BTreeSet<_> = swept.iter().flat_map(|axis| &axis.keys).flat_map(|(key, _)| &key.targets).collect();
        let is_swept = |key: &Key| key.targets.iter().any(|target| targets.contains(target));
        fixed.retain(|axis| axis.keys[0].0.intervention().is_none() || !is_swept(&axis.keys[0].0));
        let sweep = Self { fixed, swept, draws };
        refuse_repeats(sweep.keys())?;
        Ok(sweep)
    }

    /// Every key that is given, and where.
    pub fn keys(&self) -> impl Iterator<Item = &(Key, Origin)> {
        self.fixed.iter().chain(&self.swept).flat_map(|axis| &axis.keys)
    }

    /// What the tables have a column for: every parameter, and of each intervention `enabled` and the keys that are given.
    pub fn columns(&self, keys: &Keys<'_>) -> Arc<[Target]> {
        let params = (0..keys.schema.params.len()).map(|index| Target { intervention: None, index });
        let switches = keys.interventions.named.iter().filter_map(|(name, _)| keys.find(&format!("{name}.enabled")));
        let given = self.keys().map(|(key, _)| key.clone()).chain(switches).flat_map(|key| key.targets);
        params.chain(given).collect::<BTreeSet<_>>().into_iter().collect()
    }

    pub fn points(&self) -> usize {
        self.swept.iter().map(Axis::rows).product()
    }

    /// The swept keys and their values at a point.
    pub fn at(&self, point: usize) -> impl Iterator<Item = (&Key, &Value)> {
        let mut below = self.points();
        self.swept.iter().flat_map(move |axis| {
            below /= axis.rows();
            axis.row(point / below % axis.rows())
        })
    }

    /// What a point has from a posterior besides its values.
    pub fn draw(&self, point: usize) -> Draw {
        if self.draws.is_empty() { Draw::default() } else { self.draws[point / (self.points() / self.draws.len())] }
    }

    /// How the points are arranged, if the first axis is a Saltelli design.
    pub fn saltelli(&self) -> Saltelli {
        let samples = &self.swept[0];
        let parameters: Vec<_> = samples.keys.iter().map(|(key, _)| key.name.clone()).collect();
        let sampled_columns = samples.keys.iter().map(|(key, _)| key.targets.len()).sum();
        Saltelli {
            sampled_columns,
            samples: samples.rows() / (parameters.len() + 2),
            combinations: self.points() / samples.rows(),
            parameters,
        }
    }
}

fn read_list(
    list: &Node,
    items: &[Node],
    key: &Key,
    keys: &Keys<'_>,
    inputs: &mut Inputs<'_>,
) -> Result<Vec<Value>, InputError> {
    if items.is_empty() {
        return Err(list.origin.error(format!("the list of `{}` is empty, which leaves no point to run", key.name)));
    }
    let mut seen = HashSet::new();
    let read = |item: &Node| match inputs.value(item, key, keys.schema)? {
        value if seen.insert(value.to_string()) => Ok(value),
        value => Err(item.origin.error(format!("the list of `{}` has the value {value} twice", key.name))),
    };
    items.iter().map(read).collect()
}

fn count_points<'a>(lengths: impl Iterator<Item = (u64, &'a Origin)>) -> Result<u64, InputError> {
    let lengths: Vec<_> = lengths.collect();
    let points = lengths.iter().fold(1u128, |points, &(length, _)| points.saturating_mul(length.into()));
    match lengths.iter().max_by_key(|(length, _)| *length) {
        Some((_, longest)) if points > MOST_POINTS.into() => {
            Err(longest.error(format!("the sweep has {points} points, over the limit of {MOST_POINTS}")))
        }
        _ => Ok(points as u64),
    }
}
