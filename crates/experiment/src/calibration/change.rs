//! How a calibration differs from an earlier one.

use std::collections::BTreeMap;

use epigrid_core::Value;
use xxhash_rust::xxh3::xxh3_64_with_seed;

use super::Calibration;
use crate::{Experiment, change::differences, point::put_value};

impl Experiment {
    /// Names a difference from the calibration `earlier` that would change a result. It leaves out `max_runs`.
    #[doc(hidden)]
    pub fn calibration_conflict_with(&self, earlier: &Self) -> Option<String> {
        let first = |was, is| {
            let (name, was, is) = differences(&was, &is).into_iter().next()?;
            Some(if was == is {
                format!("the cells of `{name}` {was} have changed")
            } else {
                format!("`{name}` was {was} and is now {is}")
            })
        };
        let (now, then) = (self.calibration()?, earlier.calibration()?);
        let names =
            |calibration: &Calibration| calibration.priors.iter().map(|prior| prior.name.clone()).collect::<Vec<_>>();
        let changed_prior = now.priors.iter().zip(&then.priors).find(|(is, was)| is.to_toml() != was.to_toml());
        self.model_conflict_with(earlier)
            .or_else(|| {
                (names(now) != names(then))
                    .then(|| format!("the `priors` were {:?} and are now {:?}", names(then), names(now)))
            })
            .or_else(|| {
                changed_prior.map(|(is, was)| {
                    format!("the prior of `{}` was {} and is now {}", is.name, was.to_toml(), is.to_toml())
                })
            })
            .or_else(|| first(then.settings(), now.settings()))
            .or_else(|| now.changed_count(then))
            .or_else(|| first(then.until(), now.until()))
            .or_else(|| first(earlier.values_at(0), self.values_at(0)))
    }
}

impl Calibration {
    /// A hash of all that decides a search, given the identity of its experiment's point. Results folders store it.
    #[doc(hidden)]
    pub fn identity(&self, of_point: u64) -> u64 {
        let priors = self
            .priors
            .iter()
            .flat_map(|prior| [prior.name.as_str().into(), prior.from.into(), prior.to.into(), prior.log.into()]);
        let settings = self.settings().into_values().chain(self.until().into_values());
        let counts = self.counts.rows.iter().flat_map(|row| [Value::Int(row.day), (row.count + 0.0).into()]);
        let mut bytes = self.time(0).into_bytes();
        priors.chain(settings).chain(counts).for_each(|value| put_value(&mut bytes, &value));
        xxh3_64_with_seed(&bytes, of_point)
    }

    fn settings(&self) -> BTreeMap<String, Value> {
        let settings = [
            ("match", self.matched.name.as_str().into()),
            ("scale", self.scale.into()),
            ("offset", Value::Int(self.offset)),
            ("cumulative", self.cumulative.into()),
            ("aggregate", Value::Int(self.aggregate)),
            ("distance", self.distance.name().into()),
            ("project", Value::Int(self.project)),
            ("particles", (self.particles as u64).into()),
        ];
        settings.into_iter().map(|(name, value)| (name.into(), value)).collect()
    }

    fn until(&self) -> BTreeMap<String, Value> {
        let until = Some(self.until).filter(|&until| until < self.counts.last_day()).map(|day| self.time(day));
        [("until".into(), until.as_deref().into())].into()
    }

    fn time(&self, day: i64) -> String {
        self.counts.date(day).unwrap_or_else(|| format!("step {}", day + self.offset))
    }

    fn changed_count(&self, earlier: &Self) -> Option<String> {
        if self.time(0) != earlier.time(0) {
            return Some(format!("the `data` began on {} and now begin on {}", earlier.time(0), self.time(0)));
        }
        let count = |calibration: &Self, day| calibration.counts.on(day).map(|row| row.count);
        let day = (0..=self.counts.last_day().max(earlier.counts.last_day()))
            .find(|&day| count(self, day) != count(earlier, day))?;
        let [was, is] = [earlier, self].map(|one| count(one, day).map_or("missing".into(), |count| count.to_string()));
        Some(format!("in the `data`, the count of {} was {was} and is now {is}", self.time(day)))
    }
}
