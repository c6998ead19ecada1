//! Shards: disjoint shares of an experiment's runs, which separate jobs can make.

use std::{fmt, str::FromStr};

/// Shard `index` of `count`, written `I/N`. A run's shard follows from its point's identity and its replica number.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Shard {
    index: u32,
    count: u32,
}

impl Shard {
    /// The most shards that an experiment can have.
    pub const MOST: u32 = 100_000;
    pub(crate) const WHOLE: Self = Self { index: 0, count: 1 };

    /// All the shards of `count`, which must be from 1 to [`Self::MOST`].
    pub fn all(count: u32) -> impl Iterator<Item = Self> {
        (0..count).map(move |index| Self { index, count })
    }

    /// The shard's number, from 0.
    pub fn index(self) -> u32 {
        self.index
    }

    /// How many shards there are.
    pub fn count(self) -> u32 {
        self.count
    }

    /// The name of the shard's results folder.
    pub fn folder_name(self) -> String {
        format!("shard-{}-of-{}", self.index, self.count)
    }

    pub(crate) fn from_folder_name(name: &str) -> Option<Self> {
        name.strip_prefix("shard-")?.replacen("-of-", "/", 1).parse().ok()
    }

    /// The first replica in this shard of the point with this identity. Every `count`-th one after it follows.
    pub(crate) fn first_replica(self, identity: u64) -> u32 {
        (self.index + self.count - (identity % u64::from(self.count)) as u32) % self.count
    }
}

impl FromStr for Shard {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let numbers = text
            .split_once('/')
            .and_then(|(index, count)| Some((index.trim().parse().ok()?, count.trim().parse().ok()?)));
        match numbers {
            Some((index, count)) if index < count && count <= Self::MOST => Ok(Self { index, count }),
            _ => Err(format!("a shard is I/N, with N at most {} and I from 0 to N - 1", Self::MOST)),
        }
    }
}

impl fmt::Display for Shard {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}/{}", self.index, self.count)
    }
}
