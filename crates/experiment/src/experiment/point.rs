//! A point of a sweep, and the identity from which the seeds of its runs are derived.
//!
//! The identity is a hash of the model, of the values that differ from their defaults (sorted by name), and of each
//! enabled intervention's values in the same way. So a run keeps its seed when its point moves within a sweep, when a
//! value moves between `[params]` and `[sweep]`, and when a model gains a parameter. Forcing and a fitted past are
//! part of the hash. Measures and reports, and the parameters that only they use, are added after the seeds have been derived.

use std::sync::Arc;

use epigrid_core::{Param, Params, Scenario, Seed, Value};
use xxhash_rust::xxh3::{xxh3_64_with_seed, xxh3_128};

use super::Spec;
use crate::params::{encode_text, encode_value, keys::Target};

const SEED_MASK: u64 = (1 << Seed::RANDOM_BITS) - 1;

/// One combination of values, ready to run.
#[derive(Clone)]
pub struct DesignPoint {
    scenario: Scenario,
    columns: Arc<[Target]>,
    identity: u64,
    /// How many earlier samples of a posterior have the same values.
    repeat: u32,
    /// The hash that the replicas' seeds are derived from. All points of a paired experiment share it.
    seed_base: u64,
    paired: bool,
}

impl DesignPoint {
    pub(crate) fn new(scenario: Scenario, spec: &Spec, repeat: u32) -> Self {
        let (columns, seed, paired) = (spec.columns.clone(), spec.settings.seed, spec.settings.paired);
        let mut bytes = Vec::with_capacity(256);
        encode_text(&mut bytes, &scenario.schema().name);
        encode_text(&mut bytes, &scenario.schema().definition);
        encode_non_defaults(&mut bytes, scenario.params(), |param| !param.shorthand && !param.reporting_only);
        if !spec.forcing.is_empty() {
            let day = if spec.has_dated_forcing { scenario.day_of_step_zero() } else { 0 };
            encode_text(&mut bytes, &format!("...{}{day}", spec.forcing));
        }
        for intervention in scenario.interventions().iter().filter(|intervention| intervention.is_enabled()) {
            // No parameter's name starts with a dot.
            encode_text(&mut bytes, &format!(".{}", intervention.name));
            encode_non_defaults(&mut bytes, &intervention.values, |_| true);
        }
        if repeat > 0 {
            encode_text(&mut bytes, &format!("..{repeat}"));
        }
        if let Some(past) = scenario.past() {
            encode_text(&mut bytes, &format!("....{}", past.digest()));
        }
        let seed_base = xxh3_64_with_seed(if paired { b"paired" } else { &bytes }, seed);
        bytes.extend(spec.measures.as_bytes());
        if !spec.reports.is_empty() {
            encode_text(&mut bytes, &format!("{}{}", spec.reports, scenario.day_of_step_zero()));
        }
        encode_non_defaults(&mut bytes, scenario.params(), |param| param.reporting_only);
        let identity = xxh3_64_with_seed(&bytes, seed);
        Self { scenario, columns, identity, repeat, seed_base, paired }
    }

    /// The model with this point's values.
    pub fn scenario(&self) -> &Scenario {
        &self.scenario
    }

    /// The values of [`Experiment::columns`](crate::Experiment::columns).
    pub fn values(&self) -> impl Iterator<Item = &Value> + Clone {
        self.columns.iter().map(|target| {
            let intervention = target.intervention.map(|position| &self.scenario.interventions()[position].values);
            &intervention.unwrap_or(self.scenario.params()).values()[target.index]
        })
    }

    /// A hash that two points share if they have the same runs and report the same about them.
    pub fn identity(&self) -> u64 {
        self.identity
    }

    /// The seed of one run. It is below 2^53, and differs from that of every other replica of this point.
    pub fn run_seed(&self, replica: u32) -> Seed {
        // Each step is a bijection on the masked bits, so different replicas never collide.
        let mut bits = u64::from(replica) ^ self.seed_base & SEED_MASK;
        for odd in [0xBF58_476D_1CE4_E5B9, 0x94D0_49BB_1331_11EB] {
            bits = (bits ^ bits >> (Seed::RANDOM_BITS / 2)).wrapping_mul(odd) & SEED_MASK;
        }
        let seed = Seed(bits ^ bits >> (Seed::RANDOM_BITS / 2));
        if self.paired { seed } else { seed.unpaired() }
    }
}

/// A hash that two points of a model share if all their values are equal. Unlike the identity, it also covers presets
/// and disabled interventions.
pub fn fingerprint(point: &DesignPoint) -> u128 {
    let mut bytes = Vec::with_capacity(256);
    encode_non_defaults(&mut bytes, point.scenario.params(), |_| true);
    for intervention in point.scenario.interventions() {
        encode_text(&mut bytes, ".");
        encode_non_defaults(&mut bytes, &intervention.values, |_| true);
    }
    bytes.extend(point.repeat.to_le_bytes());
    xxh3_128(&bytes)
}

/// Appends the values that pass `include` and differ from their defaults, sorted by name.
fn encode_non_defaults(bytes: &mut Vec<u8>, params: &Params, include: impl Fn(&Param) -> bool) {
    let values = params.schema().params.iter().zip(params.values());
    let mut changed: Vec<_> = values.filter(|(param, value)| include(param) && param.default != **value).collect();
    changed.sort_unstable_by_key(|(param, _)| &param.name);
    for (param, value) in changed {
        encode_text(bytes, &param.name);
        encode_value(bytes, value);
    }
}
