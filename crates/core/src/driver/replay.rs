//! Runs that continue a fitted outbreak: they replay its past, and only then take their own random numbers.

use xxhash_rust::xxh3::{xxh3_64, xxh3_64_with_seed};

use super::{Run, Scenario, intervention::Rule};
use crate::{Seed, Value, study::Factor};

/// The random numbers of a run up to some step.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Past {
    /// The last step.
    pub until: u64,
    /// For each of [`Scenario::random_walks`], the standard normals of its first moves. Later ones come from the seeds.
    pub walks: Vec<Vec<f64>>,
    /// The seed of step 0, and then each argument of [`Run::reseed`], with the step after which it was taken. Without
    /// any, a run has its own seed throughout.
    pub seeds: Vec<(u64, u64)>,
}

impl Past {
    /// A hash of everything in it.
    pub fn digest(&self) -> u64 {
        let seeds = self.seeds.iter().flat_map(|&(step, seed)| [step, seed]);
        let words: Vec<_> = seeds.chain(self.walks.iter().flatten().map(|normal| normal.to_bits())).collect();
        xxh3_64_with_seed(bytemuck::cast_slice(&words), self.until)
    }

    pub(crate) fn walk_normal(&self, walk: usize, step: u64, every: u64) -> Option<f64> {
        self.walks.get(walk)?.get(((step - 1) / every - 1) as usize).copied().filter(|_| step <= self.until)
    }
}

/// How far a run has got in replaying its past.
#[derive(Clone, Copy)]
pub(super) struct Replay {
    next_seed: usize,
    /// The argument of [`Run::reseed`] at the end.
    own_seed: u64,
}

impl Run {
    /// Returns the seed of step 0 for the run whose own seed this is.
    pub(super) fn start_replay(&mut self, seed: Seed) -> Seed {
        let past = self.scenario.past().filter(|past| !past.seeds.is_empty());
        // Paired runs of different pasts must not share their futures.
        self.replay = past.map(|past| Replay { next_seed: 1, own_seed: seed.0 ^ past.digest() });
        past.map_or(seed, |past| Seed(past.seeds[0].1).unpaired())
    }

    /// Takes the seeds that the past took after the latest step.
    #[inline]
    pub(super) fn follow_past(&mut self) {
        while let Some((replay, past)) = self.replay.zip(self.scenario.past()) {
            match past.seeds.get(replay.next_seed) {
                Some(&(step, seed)) if step <= self.history.step => {
                    self.reseed(seed);
                    self.replay = Some(Replay { next_seed: replay.next_seed + 1, ..replay });
                }
                _ if self.history.step >= past.until => self.reseed(replay.own_seed),
                _ => break,
            }
        }
    }
}

impl Scenario {
    /// The steps between the moves of each random walk, and the sd of its first, in the order of the parameters' names.
    #[doc(hidden)]
    pub fn random_walks(&self) -> Vec<(u64, f64)> {
        let walks = self.schema().study.forcing.iter().filter_map(|forcing| match &forcing.factor {
            Factor::RandomWalk { sd, every } => Some((forcing.walk_number, (*every, sd.at(self.params(), every + 1)))),
            _ => None,
        });
        let mut walks: Vec<_> = walks.collect();
        walks.sort_by_key(|&(number, _)| number);
        walks.into_iter().map(|(_, walk)| walk).collect()
    }

    /// Everything that could affect the steps up to `until`, as names and values. Two scenarios that agree in these have
    /// the same runs so far.
    #[doc(hidden)]
    pub fn conditions_until(&self, until: u64) -> Vec<(String, String)> {
        let (schema, params) = (self.schema(), self.params());
        let mut conditions = vec![
            ("model".into(), format!("{} (stream {})", schema.name, schema.stream_version)),
            ("states and rules".into(), version(schema.definition.as_bytes())),
        ];
        let acting = || self.rules().iter().zip(self.interventions()).filter(|(rule, _)| rule.can_act_by(until));
        let (mut changed, mut used): (Vec<_>, Vec<_>) =
            (acting().flat_map(|(rule, _)| rule.changed_params()).collect(), Vec::new());
        changed.extend(schema.study.forcing.iter().map(|forcing| forcing.param));
        for (rule @ Rule { duration, watch, .. }, intervention) in acting() {
            let outlasts = duration.is_some_and(|steps| rule.first_step() + steps > until);
            for (key, value) in intervention.values.schema().params.iter().zip(intervention.values.values()) {
                if *value != key.default && !(key.name == "duration" && outlasts) {
                    conditions.push((format!("{}.{}", intervention.name, key.name), describe(value)));
                }
            }
            if let Some(formula) = watch {
                used.extend(formula.params());
                for measure in schema.study.measures_behind(formula) {
                    conditions.push((measure.name.clone(), measure.formula.canonical()));
                    used.extend(measure.formula.params());
                }
            }
        }
        for forcing in &schema.study.forcing {
            let name = format!("forcing.{}", schema.params[forcing.param].name);
            if matches!(forcing.factor, Factor::RandomWalk { .. })
                || forcing.factor.params().any(|used| changed.contains(&used))
            {
                used.extend(forcing.factor.params().chain([forcing.param]));
                conditions.push((name, forcing.canonical(schema)));
                continue;
            }
            let factor = |step| forcing.factor_at(self, params, &mut 0.0, Seed(0), step).unwrap_or(f64::NAN);
            let factors: Vec<_> = (1..=until).map(factor).collect();
            conditions.extend(
                factors.iter().any(|&factor| factor != 1.0).then(|| (name, version(bytemuck::cast_slice(&factors)))),
            );
        }
        let own_params = schema.params.len() - schema.study.added_params;
        for (index, (param, value)) in schema.params.iter().zip(params.values()).enumerate() {
            if (index < own_params || used.contains(&index)) && !param.shorthand && *value != param.default {
                conditions.push((param.name.clone(), describe(value)));
            }
        }
        conditions
    }
}

/// Stands for contents that are too long to show.
fn version(bytes: &[u8]) -> String {
    format!("version {:08x}", xxh3_64(bytes) >> 32)
}

fn describe(value: &Value) -> String {
    match value {
        Value::Map(map) => version(&map.digest().to_le_bytes()),
        Value::DensityMap(map) => version(&map.digest().to_le_bytes()),
        Value::Raster(raster) => version(&raster.digest().to_le_bytes()),
        other => other.to_string(),
    }
}
