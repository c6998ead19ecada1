//! Batches, the unit of work: some replicas of one point.

use serde::{Deserialize, Serialize};

/// The replicas of a point from `start` up to but not including `end`, in steps of the plan's `stride`.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) struct Batch {
    pub point: u32,
    pub start: u32,
    pub end: u32,
}

impl Batch {
    pub fn len(self, stride: u32) -> u32 {
        self.end.saturating_sub(self.start).div_ceil(stride)
    }

    pub fn is_empty(self) -> bool {
        self.start >= self.end
    }

    pub fn replicas(self, stride: u32) -> impl Iterator<Item = u32> {
        (self.start..self.end).step_by(stride as usize)
    }

    /// Keeps the first `runs`, and returns the rest.
    pub fn split_off(&mut self, runs: u32, stride: u32) -> Self {
        let middle = self.start.saturating_add(runs.saturating_mul(stride)).min(self.end);
        Self { point: self.point, start: middle, end: std::mem::replace(&mut self.end, middle) }
    }
}
