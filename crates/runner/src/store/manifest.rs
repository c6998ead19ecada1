//! The manifest, which records a folder's experiment and lists the files that epigrid wrote there.

use std::{
    collections::BTreeMap,
    path::{Component, Path},
};

use serde::{Deserialize, Serialize};
use xxhash_rust::xxh3::xxh3_64;

use super::hex;
use crate::plan::{Plan, Shard};

pub const PROGRAM: &str = "epigrid";
pub const FORMAT_VERSION: u32 = 2;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Manifest {
    pub program: String,
    /// The release that last wrote to the folder.
    pub version: String,
    pub format_version: u32,
    pub model: String,
    pub stream_version: u32,
    /// Whether every run is stored and the tables hold all of them.
    pub complete: bool,
    pub shard: Option<String>,
    /// Whether the folder is a calibration's, which holds a search in place of runs.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub calibration: bool,
    /// The text of `experiment.toml`. That file itself is only a copy, which a user may edit.
    pub experiment: String,
    /// The checksum of each file that the experiment reads.
    pub inputs: BTreeMap<String, String>,
    /// The index in the experiment of each point number, run-length encoded as `[first index, length]`.
    pub point_order: Vec<[u32; 2]>,
    /// The public files that epigrid has written or is about to write. A file has a checksum once it is known to be
    /// current.
    pub files: BTreeMap<String, Option<String>>,
    /// The swept key and its value that `effects.parquet` compares with, until the runs change.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub baseline: Option<(String, String)>,
    /// The further keys and values of a baseline that has several.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub more_baseline: Vec<(String, String)>,
    /// What `maps.parquet` holds, until the runs change.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub maps: Option<StoredMaps>,
}

/// Which runs and steps a maps table was made from.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct StoredMaps {
    /// The last step that counts, unless all do.
    pub by: Option<u64>,
    /// Each point's number, and how many of its runs were replayed.
    pub points: Vec<[u32; 2]>,
}

impl Manifest {
    pub fn new(plan: &Plan, shard: Option<Shard>) -> Self {
        let (experiment, mut point_order) = (&plan.experiment, Vec::<[u32; 2]>::new());
        for index in plan.order() {
            match point_order.last_mut() {
                Some([first, length]) if *first + *length == index => *length += 1,
                _ => point_order.push([index, 1]),
            }
        }
        Self {
            program: PROGRAM.into(),
            version: env!("CARGO_PKG_VERSION").into(),
            format_version: FORMAT_VERSION,
            model: experiment.schema().name.clone(),
            stream_version: experiment.schema().stream_version,
            complete: false,
            shard: shard.map(|shard| shard.to_string()),
            experiment: experiment.to_commented_toml(),
            calibration: experiment.calibration().is_some(),
            inputs: experiment.inputs().iter().map(|input| (input.name.clone(), hex(xxh3_64(&input.bytes)))).collect(),
            point_order,
            files: BTreeMap::new(),
            baseline: None,
            more_baseline: Vec::new(),
            maps: None,
        }
    }

    pub fn shard(&self) -> Option<Shard> {
        self.shard.as_ref()?.parse().ok()
    }

    /// Expands `point_order`. Returns `None` unless it holds each index below `points` exactly once.
    pub fn order(&self, points: usize) -> Option<Vec<u32>> {
        let (mut seen, mut order) = (vec![false; points], Vec::with_capacity(points));
        for index in self.point_order.iter().flat_map(|&[first, length]| first..first.saturating_add(length)) {
            if std::mem::replace(seen.get_mut(index as usize)?, true) {
                return None;
            }
            order.push(index);
        }
        (order.len() == points).then_some(order)
    }

    /// Whether every path stays inside the folder. These paths are read and removed, and a folder can come from anyone.
    pub fn has_only_local_paths(&self) -> bool {
        let mut paths = self.files.keys().chain(self.inputs.keys()).chain(self.inputs.values());
        paths.all(|path| Path::new(path).components().all(|part| matches!(part, Component::Normal(_))))
    }
}
