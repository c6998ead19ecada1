//! How an experiment differs from an earlier one, and whether the earlier one's runs still count.

use epigrid_core::Value;

use crate::{Experiment, Replicas, Series, design::Sampler, document::value_to_toml};

impl Experiment {
    /// Whether the two are written the same and read the same files.
    pub fn is_same_as(&self, other: &Self) -> bool {
        self.to_toml() == other.to_toml()
            && self.inputs().iter().map(|input| &input.bytes).eq(other.inputs().iter().map(|input| &input.bytes))
    }

    /// Names a difference from `earlier` that is not just more replicas or a higher `max_steps`. It leaves out the
    /// points, for which see [`Self::why_point_is_gone`].
    pub fn conflict_with(&self, earlier: &Self) -> Option<String> {
        let change = |key: &str, was: &dyn ToString, is: &dyn ToString| {
            Some(format!("`{key}` was {} and is now {}", was.to_string(), is.to_string()))
        };
        let hypercube = |experiment: &Self| {
            (experiment.0.sampler == Some(Sampler::Lhs)).then(|| experiment.0.sweep.swept[0].rows())
        };
        if self.schema().name != earlier.schema().name {
            change("model", &earlier.schema().name, &self.schema().name)
        } else if self.schema().definition != earlier.schema().definition {
            Some("the model's `states` or `rules` have changed".into())
        } else if self.seed() != earlier.seed() {
            change("seed", &earlier.seed(), &self.seed())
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

    /// Names what took away the point that `earlier` has at `index`.
    pub fn why_point_is_gone(&self, earlier: &Self, index: usize) -> String {
        /// Enough to find the cause in nearly every sweep, and quick in the largest.
        const MOST_COMPARED: usize = 100_000;
        let values = |experiment: &Self, index| {
            experiment.point(index).map(|point| point.values().cloned().collect::<Vec<_>>()).unwrap_or_default()
        };
        let gone = values(earlier, index);
        let differences = |other: &Vec<Value>| gone.iter().zip(other).filter(|(was, is)| was != is).count();
        let nearest = (0..self.points().min(MOST_COMPARED))
            .map(|index| values(self, index))
            .min_by_key(differences)
            .unwrap_or_default();

        let (swept, shown) =
            (
                self.swept_columns(),
                |value: &Value| if *value == Value::Null { "not set".into() } else { value_to_toml(value) },
            );
        let changes = self
            .columns()
            .into_iter()
            .zip(gone.iter().zip(&nearest))
            .enumerate()
            .filter(|(_, (_, (was, is)))| was != is);
        let described = changes.map(|(position, (column, (was, is)))| match shown(was) {
            was if swept.contains(&position) => {
                format!("the sweep no longer has the point where `{}` is {was}", column.name)
            }
            was if was == shown(is) => format!("the cells of `{}` {was} have changed", column.name),
            was => format!("`{}` was {was} and is now {}", column.name, shown(is)),
        });
        match described.collect::<Vec<_>>().join("; ") {
            changes if changes.is_empty() => {
                format!("the point with {} comes fewer times than it did", earlier.describe(index))
            }
            changes => changes,
        }
    }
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
