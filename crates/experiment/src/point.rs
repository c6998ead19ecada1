//! A point of a sweep, and the identity from which its runs' seeds follow.
//!
//! The identity is a hash of the model, of its values that differ from their defaults, in the order of their names, and
//! likewise of each enabled intervention. So a run keeps its seed when it moves in a sweep or between tables, and when a model gains a parameter.

use std::sync::Arc;

use epigrid_core::{Param, Params, Scenario, Seed, Value};
use xxhash_rust::xxh3::{xxh3_64_with_seed, xxh3_128};

use crate::keys::Target;

const SEED_MASK: u64 = (1 << Seed::RANDOM_BITS) - 1;

/// One combination of values, ready to run.
#[derive(Clone)]
pub struct DesignPoint {
    scenario: Scenario,
    columns: Arc<[Target]>,
    identity: u64,
    /// How many earlier samples of a posterior have its values.
    repeat: u32,
    /// What the seeds of its replicas start from.
    base: u64,
    paired: bool,
}

impl DesignPoint {
    pub(crate) fn new(scenario: Scenario, columns: Arc<[Target]>, repeat: u32, seed: u64, paired: bool) -> Self {
        let mut bytes = Vec::with_capacity(256);
        put_text(&mut bytes, &scenario.schema().name);
        put_text(&mut bytes, &scenario.schema().definition);
        put_changed(&mut bytes, scenario.params(), |param| !param.shorthand);
        for intervention in scenario.interventions().iter().filter(|intervention| intervention.is_enabled()) {
            // No parameter's name starts with a dot.
            put_text(&mut bytes, &format!(".{}", intervention.name));
            put_changed(&mut bytes, &intervention.values, |_| true);
        }
        if repeat > 0 {
            put_text(&mut bytes, &format!("..{repeat}"));
        }
        let identity = xxh3_64_with_seed(&bytes, seed);
        Self {
            scenario,
            columns,
            identity,
            repeat,
            base: if paired { xxh3_64_with_seed(b"paired", seed) } else { identity },
            paired,
        }
    }

    /// The model with this point's values.
    pub fn scenario(&self) -> &Scenario {
        &self.scenario
    }

    /// The values of [`Experiment::columns`](crate::Experiment::columns).
    pub fn values(&self) -> impl Iterator<Item = &Value> + Clone {
        self.columns.iter().map(|target| {
            let owner = target
                .intervention
                .map_or(self.scenario.params(), |position| &self.scenario.interventions()[position].values);
            &owner.values()[target.index]
        })
    }

    /// A hash that two points share if they have the same runs.
    pub fn identity(&self) -> u64 {
        self.identity
    }

    /// A hash that two points of a model share if all their values are the same, presets and disabled interventions
    /// included.
    #[doc(hidden)]
    pub fn fingerprint(&self) -> u128 {
        let mut bytes = Vec::with_capacity(256);
        put_changed(&mut bytes, self.scenario.params(), |_| true);
        for intervention in self.scenario.interventions() {
            put_text(&mut bytes, ".");
            put_changed(&mut bytes, &intervention.values, |_| true);
        }
        bytes.extend(self.repeat.to_le_bytes());
        xxh3_128(&bytes)
    }

    /// The seed of one run. It is below 2^53, and no other replica of this point has it.
    pub fn run_seed(&self, replica: u32) -> Seed {
        // Each step can be undone within the mask, so different replicas cannot meet.
        let mut bits = u64::from(replica) ^ self.base & SEED_MASK;
        for odd in [0xBF58_476D_1CE4_E5B9, 0x94D0_49BB_1331_11EB] {
            bits = (bits ^ bits >> (Seed::RANDOM_BITS / 2)).wrapping_mul(odd) & SEED_MASK;
        }
        let seed = Seed(bits ^ bits >> (Seed::RANDOM_BITS / 2));
        if self.paired { seed } else { seed.unpaired() }
    }
}

/// The values that count and differ from their defaults, in the order of their names.
fn put_changed(bytes: &mut Vec<u8>, params: &Params, counts: impl Fn(&Param) -> bool) {
    let values = params.schema().params.iter().zip(params.values());
    let mut changed: Vec<_> = values.filter(|(param, value)| counts(param) && param.default != **value).collect();
    changed.sort_unstable_by_key(|(param, _)| &param.name);
    for (param, value) in changed {
        put_text(bytes, &param.name);
        put_value(bytes, value);
    }
}

fn put_text(bytes: &mut Vec<u8>, text: &str) {
    bytes.extend((text.len() as u64).to_le_bytes());
    bytes.extend(text.as_bytes());
}

pub(crate) fn put_value(bytes: &mut Vec<u8>, value: &Value) {
    let mut tagged = |tag: u8, content: &[u8]| {
        bytes.push(tag);
        bytes.extend(content);
    };
    match value {
        Value::Null => tagged(b'n', &[]),
        Value::Bool(flag) => tagged(b'b', &[u8::from(*flag)]),
        Value::Int(int) => tagged(b'i', &int.to_le_bytes()),
        Value::Real(real) => tagged(b'r', &real.to_le_bytes()),
        Value::Map(map) => tagged(b'm', &map.digest().to_le_bytes()),
        Value::DensityMap(map) => tagged(b'd', &map.digest().to_le_bytes()),
        text => {
            tagged(b't', &[]);
            put_text(bytes, &text.to_string());
        }
    }
}
