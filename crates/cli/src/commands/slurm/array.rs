//! Dividing the unfinished shards among job arrays, whose indices a cluster limits.

use std::process::{Command, Stdio};

/// Slurm's default `MaxArraySize`. An index must be below it.
pub const DEFAULT_MAX_ARRAY_SIZE: u32 = 1001;

/// A job array. The task with index `i` runs shard `offset + i`.
pub struct Array {
    pub offset: u32,
    pub indices: Vec<u32>,
}

impl Array {
    /// As few arrays as hold these ascending shards, with every index below `max_size`.
    pub fn split(shards: &[u32], max_size: u32) -> Vec<Self> {
        let array = |shards: &[u32]| {
            let offset = shards[0] / max_size * max_size;
            Self { offset, indices: shards.iter().map(|shard| shard - offset).collect() }
        };
        shards.chunk_by(|a, b| a / max_size == b / max_size).map(array).collect()
    }

    /// The option for `sbatch`, such as `--array=0-3,7%2`.
    pub fn option(&self, throttle: Option<u32>) -> String {
        let range = |consecutive: &[u32]| match consecutive {
            [first, .., last] => format!("{first}-{last}"),
            _ => consecutive[0].to_string(),
        };
        let ranges: Vec<_> = self.indices.chunk_by(|a, b| a + 1 == *b).map(range).collect();
        format!("--array={}{}", ranges.join(","), throttle.map_or(String::new(), |tasks| format!("%{tasks}")))
    }
}

/// The cluster's `MaxArraySize`, or its `max_array_tasks` if that is lower.
pub fn max_array_size() -> u32 {
    let config = Command::new("scontrol").args(["show", "config"]).stderr(Stdio::null()).output();
    let config = config.map(|output| String::from_utf8_lossy(&output.stdout).into_owned()).unwrap_or_default();
    let value_of = |name: &str| {
        let after_name = config.split_once(name)?.1.trim_start_matches([' ', '=']);
        after_name.split(|letter: char| !letter.is_ascii_digit()).next()?.parse::<u32>().ok()
    };
    let limits = ["MaxArraySize", "max_array_tasks"].into_iter().filter_map(value_of);
    limits.filter(|&limit| limit > 0).min().unwrap_or(DEFAULT_MAX_ARRAY_SIZE)
}
