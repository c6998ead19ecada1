//! An axis of a sweep: one or more keys that vary together, and their values.

use epigrid_core::Value;
use xxhash_rust::xxh3::xxh3_128;

use crate::{
    error::Origin,
    params::{encode_value, keys::Key},
};

#[derive(Clone)]
pub(crate) struct Axis {
    pub keys: Vec<(Key, Origin)>,
    /// Row by row, with one value for each key.
    pub values: Vec<Value>,
}

impl Axis {
    pub fn single(key: Key, origin: &Origin, values: Vec<Value>) -> Self {
        Self { keys: vec![(key, origin.clone())], values }
    }

    pub fn rows(&self) -> usize {
        self.values.len() / self.keys.len()
    }

    pub fn row(&self, row: usize) -> impl Iterator<Item = (&Key, &Value)> {
        self.keys.iter().map(|(key, _)| key).zip(&self.values[row * self.keys.len()..])
    }

    /// How many rows repeat an earlier row.
    pub fn repeated_rows(&self) -> usize {
        let mut bytes = Vec::new();
        let hash = |row: &[Value]| {
            bytes.clear();
            row.iter().for_each(|value| encode_value(&mut bytes, value));
            xxh3_128(&bytes)
        };
        let mut hashes: Vec<_> = self.values.chunks(self.keys.len()).map(hash).collect();
        hashes.sort_unstable();
        hashes.dedup();
        self.rows() - hashes.len()
    }
}
