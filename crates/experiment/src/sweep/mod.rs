//! Reads `[params]`, `[sweep]` and `[design]` as axes. Each combination of one row from every axis is a point.

mod axis;
mod design;
pub(crate) mod histories;
mod posterior;
mod samplers;
mod table_design;

use std::{
    collections::{BTreeSet, HashSet},
    sync::Arc,
};

pub(crate) use axis::Axis;
pub(crate) use design::Design;
use design::DesignAxis;
use epigrid_core::Value;
use posterior::PosteriorSample;
pub(crate) use samplers::Sampler;
pub use samplers::{Saltelli, random_index};

use crate::{
    document::{Entry, Item, Node, Table},
    error::{InputError, Origin},
    files::InputFiles,
    params::{
        keys::{Key, Keys, Target, check_no_duplicates},
        range::Range,
    },
    settings::{MAX_POINTS, MAX_RUNS, Settings},
};

pub(crate) struct Sweep {
    /// The values that all points share, each as an axis of one row.
    pub fixed: Vec<Axis>,
    /// The design's axis, if any, and then the lists and ranges in the file's order. The last changes fastest.
    pub swept: Vec<Axis>,
    /// One entry for each row of the first axis if the design is a posterior. Otherwise empty.
    posterior: Vec<PosteriorSample>,
    pub warnings: Vec<String>,
}

/// The values of one key of `[sweep]`. A range is expanded only after the number of points has been checked.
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
        inputs: &mut InputFiles<'_>,
    ) -> Result<Self, InputError> {
        let mut fixed = Vec::new();
        let params = root.entries("params")?.iter().map(|entry| (entry.key.clone(), &entry.key_origin, &entry.node));
        for (key, key_origin, node) in params.chain(keys.interventions.entries(root)) {
            let key = keys.require(&key, key_origin)?;
            if !key.is_one_value(node) {
                let message = format!("`{}` takes one value here; lists and ranges belong under `[sweep]`", key.name);
                return Err(node.error(message));
            }
            let value = keys.read_value(&key, node, inputs)?;
            fixed.push(Axis::single(key, &node.origin, vec![value]));
        }

        let (mut lists, mut sampled) = (Vec::new(), Vec::new());
        for Entry { key, key_origin, node } in root.entries("sweep")? {
            let key = keys.require(key, key_origin)?;
            let values = match &node.item {
                Item::Table(_) if !key.is_band(node) => match Range::read(node, &key)? {
                    range @ Range { count: Some(count), .. } => Values::Stepped(range, count),
                    range => {
                        sampled.push(range);
                        continue;
                    }
                },
                _ => Values::Listed(read_list(node, node.as_list(), &key, keys, inputs)?),
            };
            lists.push((key, &node.origin, values));
        }

        let warnings = sampled.iter().filter_map(|range| range.distribution.as_ref()?.warning.clone()).collect();
        let design_axis = design.prepare(sampled, settings.seed, keys, inputs)?;
        let lengths = lists.iter().map(|(_, origin, values)| match values {
            Values::Listed(values) => (values.len() as u64, *origin),
            Values::Stepped(_, count) => (*count, *origin),
        });
        let points = count_points(design_axis.iter().map(DesignAxis::rows).chain(lengths))?;
        let runs = points * u64::from(settings.replicas.max);
        if let Some(replicas) = root.get("replicas").filter(|_| runs > MAX_RUNS) {
            let message =
                format!("with these `replicas`, {points} points make {runs} runs, over the limit of {MAX_RUNS}");
            return Err(replicas.error(message));
        }

        let (first_axis, posterior) = design_axis.map(|axis| axis.build(settings.seed)).unzip();
        let mut swept = Vec::from_iter(first_axis);
        for (key, origin, values) in lists {
            let values = match values {
                Values::Listed(values) => values,
                Values::Stepped(range, count) => range.values(count)?,
            };
            swept.push(Axis::single(key, origin, values));
        }
        // A swept key of an intervention overrides the value in the intervention's own table, and is not a duplicate.
        let targets: BTreeSet<_> = swept.iter().flat_map(|axis| &axis.keys).flat_map(|(key, _)| &key.targets).collect();
        let is_swept = |key: &Key| key.targets.iter().any(|target| targets.contains(target));
        fixed.retain(|axis| axis.keys[0].0.intervention().is_none() || !is_swept(&axis.keys[0].0));
        let sweep = Self { fixed, swept, posterior: posterior.unwrap_or_default(), warnings };
        check_no_duplicates(sweep.keys())?;
        Ok(sweep)
    }

    /// Every key that is given a value, with its origin.
    pub fn keys(&self) -> impl Iterator<Item = &(Key, Origin)> {
        self.fixed.iter().chain(&self.swept).flat_map(|axis| &axis.keys)
    }

    /// What gets a column in the result tables: every parameter, and each intervention's `enabled` and given keys.
    pub fn columns(&self, keys: &Keys<'_>) -> Arc<[Target]> {
        let params = (0..keys.schema.params.len()).map(|index| Target { intervention: None, index });
        let enabled_keys =
            keys.interventions.named.iter().filter_map(|(name, _)| keys.find(&format!("{name}.enabled")));
        let given = self.keys().map(|(key, _)| key.clone()).chain(enabled_keys).flat_map(|key| key.targets);
        params.chain(given).collect::<BTreeSet<_>>().into_iter().collect()
    }

    pub fn points(&self) -> usize {
        self.swept.iter().map(Axis::rows).product()
    }

    /// The swept keys and their values at a point.
    pub fn at(&self, point: usize) -> impl Iterator<Item = (&Key, &Value)> {
        let mut stride = self.points();
        self.swept.iter().flat_map(move |axis| {
            stride /= axis.rows();
            axis.row(point / stride % axis.rows())
        })
    }

    /// The posterior sample that a point comes from, or the default for any other design.
    pub fn posterior_sample(&self, point: usize) -> PosteriorSample {
        if self.posterior.is_empty() {
            return PosteriorSample::default();
        }
        self.posterior[point / (self.points() / self.posterior.len())].clone()
    }

    /// The layout of the points, given that the first axis is a Saltelli design.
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
    inputs: &mut InputFiles<'_>,
) -> Result<Vec<Value>, InputError> {
    if items.is_empty() {
        return Err(list.error(format!("the list of `{}` is empty, which leaves no point to run", key.name)));
    }
    let mut seen = HashSet::new();
    let read = |item: &Node| match keys.read_value(key, item, inputs)? {
        value if seen.insert(value.to_string()) => Ok(value),
        value => Err(item.error(format!("the list of `{}` has the value {value} twice", key.name))),
    };
    items.iter().map(read).collect()
}

fn count_points<'a>(lengths: impl Iterator<Item = (u64, &'a Origin)>) -> Result<u64, InputError> {
    let lengths: Vec<_> = lengths.collect();
    let points = lengths.iter().fold(1u128, |points, &(length, _)| points.saturating_mul(length.into()));
    match lengths.iter().max_by_key(|(length, _)| *length) {
        Some((_, longest)) if points > MAX_POINTS.into() => {
            Err(longest.error(format!("the sweep has {points} points, over the limit of {MAX_POINTS}")))
        }
        _ => Ok(points as u64),
    }
}
