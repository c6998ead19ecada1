//! Reading a folder's runs in order, without those that lie beyond a point's last wanted replica.

use epigrid_core::Value;

use super::RunCounts;
use crate::{
    error::Result,
    plan::{Monitor, Plan},
    store::{GroupScan, PartSet, RunGroup},
};

/// The runs that are both wanted and stored.
#[derive(Clone, Copy)]
pub struct StoredRuns<'a> {
    pub(crate) plan: &'a Plan,
    pub(crate) counts: &'a RunCounts,
    pub(crate) parts: &'a PartSet,
    pub(crate) monitor: &'a Monitor,
}

impl<'a> StoredRuns<'a> {
    /// Starts a pass over the runs.
    pub fn scan(self) -> Result<RunScan<'a>> {
        Ok(RunScan { groups: GroupScan::new(self.plan, self.parts.scan()?), runs: self })
    }

    /// With adaptive replicas, whether the point with this number has reached its precision.
    pub fn converged(self, point: u32) -> Option<bool> {
        self.counts.targets.get(point as usize).map(|target| target.converged)
    }

    /// Fails if the caller has asked to stop.
    pub fn check_stop(self) -> Result<()> {
        self.monitor.check_stop()
    }
}

/// One pass over the stored runs. Points must be asked for in ascending order of their numbers.
pub struct RunScan<'a> {
    pub(crate) runs: StoredRuns<'a>,
    groups: GroupScan<'a>,
}

impl RunScan<'_> {
    /// The point's next group that has any runs.
    pub(crate) fn next_of(&mut self, point: u32) -> Result<Option<RunGroup>> {
        let StoredRuns { plan, counts, .. } = self.runs;
        let wanted = counts.targets.get(point as usize).map_or(plan.experiment.replicas().max, |target| target.wanted);
        while let Some(mut group) = self.groups.next_of(point)? {
            self.runs.check_stop()?;
            group.runs.retain(|run| run.replica < wanted);
            if !group.runs.is_empty() {
                return Ok(Some(group));
            }
        }
        Ok(None)
    }

    /// Visits the replica number and the outputs of each run of a point.
    pub fn for_each_run(&mut self, point: u32, mut visit: impl FnMut(u32, &[Value]) -> Result<()>) -> Result<()> {
        while let Some(group) = self.next_of(point)? {
            group.for_each_run(&self.runs.plan.experiment, &mut visit)?;
        }
        Ok(())
    }
}
