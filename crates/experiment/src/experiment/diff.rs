//! Compares an experiment with an earlier version, to decide whether stored runs are still valid and say why not.

use std::{collections::BTreeMap, fmt::Display};

use epigrid_core::{Column, Value};

use super::{Experiment, saltelli, swept_columns};
use crate::{
    document::value_to_toml,
    settings::{Replicas, Series},
    sweep::Sampler,
};

pub(super) type NamedValues = BTreeMap<String, Value>;

/// Whether two experiments give the same TOML and read the same files.
pub fn is_same_experiment(a: &Experiment, b: &Experiment) -> bool {
    a.to_toml() == b.to_toml()
        && a.inputs().iter().map(|file| &file.bytes).eq(b.inputs().iter().map(|file| &file.bytes))
}

/// Describes a change that invalidates the runs of `earlier`. More replicas and a higher `max_steps` do not. Points are
/// not compared here: see [`why_point_is_gone`].
pub fn sweep_conflict(now: &Experiment, earlier: &Experiment) -> Option<String> {
    let lhs_samples =
        |one: &Experiment| (one.spec.sampler == Some(Sampler::Lhs)).then(|| one.spec.sweep.swept[0].rows());
    if let Some(conflict) = model_conflict(now, earlier) {
        Some(conflict)
    } else if now.paired() != earlier.paired() {
        change("paired", earlier.paired(), now.paired())
    } else if now.max_steps() < earlier.max_steps() {
        change("max_steps", earlier.max_steps(), now.max_steps())
    } else if !now.replicas().includes(earlier.replicas()) {
        change("replicas", earlier.replicas().to_toml(), now.replicas().to_toml())
    } else if now.series() != earlier.series() {
        change("series", Series::to_toml(earlier.series()), Series::to_toml(now.series()))
    } else {
        let (was, is) = lhs_samples(earlier).zip(lhs_samples(now)).filter(|(was, is)| was != is)?;
        Some(change("samples", was, is)? + ", and an `lhs` design cannot be extended")
    }
}

/// Describes a change of the model, its forcing or measures, the set of interventions, or the seed.
pub(super) fn model_conflict(now: &Experiment, earlier: &Experiment) -> Option<String> {
    let [old_interventions, interventions] = [earlier, now]
        .map(|one| format!("{:?}", one.spec.interventions.named.iter().map(|(name, _)| name).collect::<Vec<_>>()));
    if now.schema().name != earlier.schema().name {
        change("model", &earlier.schema().name, &now.schema().name)
    } else if now.schema().definition != earlier.schema().definition {
        Some("the model's `states` or `rules` have changed".into())
    } else if now.spec.forcing != earlier.spec.forcing {
        Some("the `forcing` has changed".into())
    } else if now.spec.measures != earlier.spec.measures {
        Some("the `measures` have changed".into())
    } else if now.spec.reports != earlier.spec.reports {
        Some("the `observe` tables have changed".into())
    } else if interventions != old_interventions {
        change("interventions", old_interventions, interventions)
    } else if now.seed() != earlier.seed() {
        change("seed", earlier.seed(), now.seed())
    } else {
        None
    }
}

/// Describes the change that removed the point at `index` of `earlier`, by comparing it with the most similar point.
pub fn why_point_is_gone(now: &Experiment, earlier: &Experiment, index: usize) -> String {
    /// Enough to find the cause in nearly every sweep, and still quick in the largest.
    const MAX_COMPARED: usize = 20_000;
    if let Some(change) = samples_change(now, earlier) {
        return change;
    }
    let (gone, columns) = (named_values(earlier, &earlier.columns(), index), now.columns());
    let nearest = (0..now.points().min(MAX_COMPARED))
        .map(|index| differences(&gone, &named_values(now, &columns, index)))
        .min_by_key(|changes| (changes.len(), changes.iter().filter(|change| change.was != change.is).count()));

    let swept_names = |experiment: &Experiment| {
        let columns = experiment.columns();
        swept_columns(experiment).into_iter().map(move |position| columns[position].name.clone())
    };
    let swept: Vec<_> = swept_names(now).chain(swept_names(earlier)).collect();
    let described = nearest.iter().flatten().map(|difference @ Difference { name, was, is }| {
        match was != is && swept.contains(name) {
            true => format!("the sweep no longer has the point where `{name}` is {was}"),
            false => difference.describe(),
        }
    });
    match described.collect::<Vec<_>>().join("; ") {
        text if text.is_empty()
            && now.spec.sweep.posterior_sample(0).history.is_some()
                != earlier.spec.sweep.posterior_sample(0).history.is_some() =>
        {
            "`continue` has changed".into()
        }
        text if text.is_empty() => format!("the point with {} comes fewer times than it did", earlier.describe(index)),
        text => text,
    }
}

/// Describes why a design no longer starts with the samples of `earlier`. Sampled values would tell a user nothing.
fn samples_change(now: &Experiment, earlier: &Experiment) -> Option<String> {
    if earlier.spec.sampler.is_none() && !earlier.spec.is_posterior {
        return None;
    } else if now.design() != earlier.design() {
        return change("kind", format!("{:?}", earlier.design()), format!("{:?}", now.design()));
    }
    let [was, is] = [earlier, now].map(|experiment| &experiment.spec.sweep.swept[0]);
    let [old_keys, keys] =
        [was, is].map(|axis| axis.keys.iter().map(|(key, _)| format!("`{}`", key.name)).collect::<Vec<_>>());
    if old_keys != keys {
        let [was, is] = [old_keys, keys].map(|keys| keys.join(", "));
        return Some(format!("the design sampled {was}, in that order, and now samples {is}"));
    }
    let [old_samples, samples] =
        [earlier, now].map(|one| saltelli(one).map_or(one.spec.sweep.swept[0].rows(), |design| design.samples));
    if samples < old_samples {
        return change("samples", old_samples, samples);
    }
    let changed = was.values.iter().zip(&is.values).position(|(was, is)| was != is)?;
    Some(match now.spec.is_posterior {
        true => "the posterior's `file` has changed".into(),
        false => format!("the range of {} has changed", keys[changed % keys.len()]),
    })
}

fn change(key: &str, was: impl Display, is: impl Display) -> Option<String> {
    Some(format!("`{key}` was {was} and is now {is}"))
}

/// The value of each of the experiment's `columns` at a point.
pub(super) fn named_values(experiment: &Experiment, columns: &[Column], index: usize) -> NamedValues {
    let Ok(point) = experiment.point(index) else { return NamedValues::new() };
    columns.iter().map(|column| column.name.clone()).zip(point.values().cloned()).collect()
}

/// A value that has changed, as text. `was` and `is` are equal for a map that kept its name but not its cells.
pub(super) struct Difference {
    name: String,
    was: String,
    is: String,
}

impl Difference {
    pub fn describe(&self) -> String {
        let Self { name, was, is } = self;
        change(name, was, is)
            .filter(|_| was != is)
            .unwrap_or_else(|| format!("the cells of `{name}` {was} have changed"))
    }
}

pub(super) fn differences(was: &NamedValues, is: &NamedValues) -> Vec<Difference> {
    let show =
        |value: Option<&Value>| value.filter(|value| **value != Value::Null).map_or("not set".into(), value_to_toml);
    let names = was.keys().chain(is.keys().filter(|name| !was.contains_key(*name)));
    let changed = names.filter(|name| was.get(*name) != is.get(*name));
    changed.map(|name| Difference { name: name.clone(), was: show(was.get(name)), is: show(is.get(name)) }).collect()
}

impl Replicas {
    /// Whether this asks for at least as many runs, or as much precision, as `earlier` did.
    fn includes(&self, earlier: &Self) -> bool {
        let as_precise = match (&self.precision, &earlier.precision) {
            (Some(now), Some(then)) => now.of == then.of && now.within <= then.within,
            _ => false,
        };
        self.min >= earlier.max || as_precise && self.min >= earlier.min && self.max >= earlier.max
    }

    fn to_toml(&self) -> String {
        let Self { min, max, precision: Some(precision) } = self else { return self.max.to_string() };
        format!("{{ min = {min}, max = {max}, of = \"{}\", within = {} }}", precision.of, precision.within)
    }
}

impl Series {
    fn to_toml(series: Option<Self>) -> String {
        match series {
            None => "false".into(),
            Some(Self::ALL) => "true".into(),
            Some(Self { every, replicas, per_decade }) => {
                let steps = per_decade.map_or(format!("every = {every}"), |steps| format!("per_decade = {steps}"));
                let replicas = (replicas != Self::ALL.replicas).then(|| format!(", replicas = {replicas}"));
                format!("{{ {steps}{} }}", replicas.unwrap_or_default())
            }
        }
    }
}
