//! How an experiment differs from an earlier one, and whether the earlier one's runs still count.

use std::collections::BTreeMap;

use epigrid_core::{Column, Value};

use crate::{Experiment, Replicas, Series, design::Sampler, document::value_to_toml};

impl Experiment {
    /// Whether the two are written the same and read the same files.
    #[doc(hidden)]
    pub fn is_same_as(&self, other: &Self) -> bool {
        self.to_toml() == other.to_toml()
            && self.inputs().iter().map(|input| &input.bytes).eq(other.inputs().iter().map(|input| &input.bytes))
    }

    /// Names a difference from `earlier` that is not just more replicas or a higher `max_steps`. It leaves out the
    /// points, for which see [`Self::why_point_is_gone`].
    #[doc(hidden)]
    pub fn conflict_with(&self, earlier: &Self) -> Option<String> {
        let hypercube = |experiment: &Self| {
            (experiment.0.sampler == Some(Sampler::Lhs)).then(|| experiment.0.sweep.swept[0].rows())
        };
        if let Some(conflict) = self.model_conflict_with(earlier) {
            Some(conflict)
        } else if self.paired() != earlier.paired() {
            change("paired", &earlier.paired(), &self.paired())
        } else if self.max_steps() < earlier.max_steps() {
            change("max_steps", &earlier.max_steps(), &self.max_steps())
        } else if !self.replicas().cover(earlier.replicas()) {
            change("replicas", &earlier.replicas().to_toml(), &self.replicas().to_toml())
        } else if self.series() != earlier.series() {
            change("series", &Series::to_toml(earlier.series()), &Series::to_toml(self.series()))
        } else if let (Some(was), Some(is)) = (hypercube(earlier), hypercube(self))
            && was != is
        {
            change("samples", &was, &is).map(|change| change + ", and an `lhs` design cannot be extended")
        } else {
            None
        }
    }

    /// Names a difference in the model, the interventions that there are, or the seed.
    pub(crate) fn model_conflict_with(&self, earlier: &Self) -> Option<String> {
        let interventions = |experiment: &Self| {
            format!("{:?}", experiment.0.interventions.named.iter().map(|(name, _)| name).collect::<Vec<_>>())
        };
        if self.schema().name != earlier.schema().name {
            change("model", &earlier.schema().name, &self.schema().name)
        } else if self.schema().definition != earlier.schema().definition {
            Some("the model's `states` or `rules` have changed".into())
        } else if interventions(self) != interventions(earlier) {
            change("interventions", &interventions(earlier), &interventions(self))
        } else if self.seed() != earlier.seed() {
            change("seed", &earlier.seed(), &self.seed())
        } else {
            None
        }
    }

    /// The value of each column at a point.
    pub(crate) fn values_at(&self, index: usize) -> BTreeMap<String, Value> {
        named_values(self, &self.columns(), index)
    }

    /// Names what took away the point that `earlier` has at `index`.
    #[doc(hidden)]
    pub fn why_point_is_gone(&self, earlier: &Self, index: usize) -> String {
        /// Enough to find the cause in nearly every sweep, and quick in the largest.
        const MOST_COMPARED: usize = 20_000;
        if let Some(change) = self.samples_change_from(earlier) {
            return change;
        }
        let (gone, columns) = (earlier.values_at(index), self.columns());
        let nearest = (0..self.points().min(MOST_COMPARED))
            .map(|index| differences(&gone, &named_values(self, &columns, index)))
            .min_by_key(|changes| (changes.len(), changes.iter().filter(|(_, was, is)| was != is).count()));

        let swept_in = |experiment: &Self| {
            let columns = experiment.columns();
            experiment.swept_columns().into_iter().map(move |position| columns[position].name.clone())
        };
        let swept: Vec<_> = swept_in(self).chain(swept_in(earlier)).collect();
        let described = nearest.into_iter().flatten().map(|(name, was, is)| match was {
            _ if was == is => format!("the cells of `{name}` {was} have changed"),
            _ if swept.contains(&name) => format!("the sweep no longer has the point where `{name}` is {was}"),
            _ => format!("`{name}` was {was} and is now {is}"),
        });
        match described.collect::<Vec<_>>().join("; ") {
            changes if changes.is_empty() => {
                format!("the point with {} comes fewer times than it did", earlier.describe(index))
            }
            changes => changes,
        }
    }

    /// Names why a design no longer begins with the samples of `earlier`. Their values would tell a user nothing.
    fn samples_change_from(&self, earlier: &Self) -> Option<String> {
        let has_samples = |experiment: &Self| experiment.0.sampler.is_some() || experiment.0.is_scenario;
        if !has_samples(earlier) {
            return None;
        } else if self.design() != earlier.design() {
            return change("kind", &format!("{:?}", earlier.design()), &format!("{:?}", self.design()));
        }
        let [was, is] = [earlier, self].map(|experiment| &experiment.0.sweep.swept[0]);
        let [old_keys, keys] =
            [was, is].map(|axis| axis.keys.iter().map(|(key, _)| format!("`{}`", key.name)).collect::<Vec<_>>());
        if old_keys != keys {
            let [was, is] = [old_keys, keys].map(|keys| keys.join(", "));
            return Some(format!("the design sampled {was}, in that order, and now samples {is}"));
        }
        let [old_samples, samples] =
            [earlier, self].map(|one| one.saltelli().map_or(one.0.sweep.swept[0].rows(), |design| design.samples));
        if samples < old_samples {
            return change("samples", &old_samples, &samples);
        }
        let changed = was.values.iter().zip(&is.values).position(|(was, is)| was != is)?;
        Some(match self.0.is_scenario {
            true => "the posterior's `file` has changed".into(),
            false => format!("the range of {} has changed", keys[changed % keys.len()]),
        })
    }
}

fn change(key: &str, was: &dyn ToString, is: &dyn ToString) -> Option<String> {
    Some(format!("`{key}` was {} and is now {}", was.to_string(), is.to_string()))
}

fn named_values(experiment: &Experiment, columns: &[Column], index: usize) -> BTreeMap<String, Value> {
    let point = experiment.point(index).ok();
    columns
        .iter()
        .map(|column| column.name.clone())
        .zip(point.iter().flat_map(|point| point.values().cloned()))
        .collect()
}

/// Each name whose values differ, with both as a message shows them.
pub(crate) fn differences(
    was: &BTreeMap<String, Value>,
    is: &BTreeMap<String, Value>,
) -> Vec<(String, String, String)> {
    let shown =
        |value: Option<&Value>| value.filter(|value| **value != Value::Null).map_or("not set".into(), value_to_toml);
    let names = was
        .keys()
        .chain(is.keys().filter(|name| !was.contains_key(*name)))
        .filter(|name| was.get(*name) != is.get(*name));
    names.map(|name| (name.clone(), shown(was.get(name)), shown(is.get(name)))).collect()
}

impl Replicas {
    /// Whether this asks for at least as much as `earlier` did.
    fn cover(&self, earlier: &Self) -> bool {
        let as_precise = match (&self.precision, &earlier.precision) {
            (Some(now), Some(then)) => now.of == then.of && now.within <= then.within,
            _ => false,
        };
        self.min >= earlier.max || as_precise && self.min >= earlier.min && self.max >= earlier.max
    }

    fn to_toml(&self) -> String {
        match &self.precision {
            Some(precision) => format!(
                "{{ min = {}, max = {}, of = \"{}\", within = {} }}",
                self.min, self.max, precision.of, precision.within
            ),
            None => self.max.to_string(),
        }
    }
}

impl Series {
    fn to_toml(series: Option<Self>) -> String {
        match series {
            None => "false".into(),
            Some(Self::ALL) => "true".into(),
            Some(Self { every, replicas }) if replicas == Self::ALL.replicas => format!("{{ every = {every} }}"),
            Some(Self { every, replicas }) => format!("{{ every = {every}, replicas = {replicas} }}"),
        }
    }
}
