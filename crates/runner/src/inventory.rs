//! The runs that are wanted, less the runs that are there.

use std::{path::PathBuf, slice};

use epigrid_core::Value;

use crate::{
    error::Result,
    plan::{Batch, Plan},
    precision::{Stopping, checkpoint_after},
    store::{Group, GroupScan, Parts, read_outputs},
    watch::Watch,
};

#[derive(Default)]
pub(crate) struct Inventory {
    /// In order.
    pub missing: Vec<Batch>,
    pub runs_missing: u64,
    /// The runs that are wanted and there. The other figures are about these.
    pub runs: u64,
    pub cut_short: u64,
    pub cell_steps: u128,
    /// With adaptive replicas, where each point stands.
    pub stops: Vec<Stop>,
    /// The parts that hold runs of another experiment. Those runs do not count.
    pub foreign: Vec<PathBuf>,
}

#[derive(Clone, Copy)]
pub(crate) struct Stop {
    /// How many replicas are wanted so far.
    pub wanted: u32,
    pub converged: bool,
}

impl Inventory {
    pub fn scan(plan: &Plan, parts: &Parts, watch: &Watch) -> Result<Self> {
        let (experiment, stride) = (&plan.experiment, plan.stride());
        let (replicas, rule) = (experiment.replicas(), Stopping::of(experiment));
        let (mut inventory, mut groups) = (Self::default(), GroupScan::new(plan, parts)?);
        for (point, planned) in (0..).zip(&plan.points) {
            let mut stop = Stop { wanted: planned.first_replica.map_or(0, |_| replicas.min), converged: false };
            // The rule is dropped at the first gap, since it must see the replicas in order.
            let (mut next, mut unbroken) = (planned.first_replica.unwrap_or(0), rule.clone());
            while let Some(group) = groups.next_of(point)? {
                watch.check()?;
                let watched = unbroken.as_ref().map_or(&[][..], |rule| slice::from_ref(rule.source(experiment)));
                let watched = read_outputs(experiment.schema(), slice::from_ref(&group), watched)?;
                for (row, run) in group.runs.iter().enumerate() {
                    if run.replica >= stop.wanted {
                        break;
                    }
                    if run.replica > next {
                        inventory.note_missing(Batch { point, start: next, end: run.replica }, stride);
                        unbroken = None;
                    }
                    next = run.replica + stride;
                    inventory.runs += 1;
                    inventory.cut_short += u64::from(!run.died_out);
                    inventory.cell_steps += u128::from(planned.cells) * u128::from(run.steps);
                    if let Some(rule) = &mut unbroken {
                        rule.add(&watched[0], row);
                        if next == stop.wanted {
                            stop.converged = rule.is_met();
                            stop.wanted = if stop.converged { next } else { checkpoint_after(next).min(replicas.max) };
                        }
                    }
                }
            }
            inventory.note_missing(Batch { point, start: next, end: stop.wanted }, stride);
            inventory.stops.extend(rule.as_ref().map(|_| stop));
        }
        Ok(Self { foreign: groups.foreign, ..inventory })
    }

    fn note_missing(&mut self, batch: Batch, stride: u32) {
        if !batch.is_empty() {
            self.runs_missing += u64::from(batch.len(stride));
            self.missing.push(batch);
        }
    }
}

/// The runs that an inventory counted, and what is needed to read them.
#[derive(Clone, Copy)]
pub(crate) struct StoredRuns<'a> {
    pub plan: &'a Plan,
    pub inventory: &'a Inventory,
    pub parts: &'a Parts,
    pub watch: &'a Watch,
}

impl<'a> StoredRuns<'a> {
    pub fn groups(self) -> Result<CountedGroups<'a>> {
        Ok(CountedGroups { scan: GroupScan::new(self.plan, self.parts)?, runs: self })
    }
}

/// Goes through the counted runs in order.
pub(crate) struct CountedGroups<'a> {
    runs: StoredRuns<'a>,
    scan: GroupScan<'a>,
}

impl CountedGroups<'_> {
    /// The next group of this point that has any runs. Points must be asked for in order.
    pub fn next_of(&mut self, point: u32) -> Result<Option<Group>> {
        let StoredRuns { plan, inventory, watch, .. } = self.runs;
        let wanted = inventory.stops.get(point as usize).map_or(plan.experiment.replicas().max, |stop| stop.wanted);
        while let Some(mut group) = self.scan.next_of(point)? {
            watch.check()?;
            group.runs.retain(|run| run.replica < wanted);
            if !group.runs.is_empty() {
                return Ok(Some(group));
            }
        }
        Ok(None)
    }

    /// Visits the replica and the outputs of each remaining run of this point.
    pub fn for_each_run(&mut self, point: u32, mut visit: impl FnMut(u32, &[Value]) -> Result<()>) -> Result<()> {
        while let Some(group) = self.next_of(point)? {
            for_each_row(self.runs.plan, &group, &mut visit)?;
        }
        Ok(())
    }
}

/// Visits the replica and the outputs of each run of a group.
pub(crate) fn for_each_row(
    plan: &Plan,
    group: &Group,
    mut visit: impl FnMut(u32, &[Value]) -> Result<()>,
) -> Result<()> {
    let columns = read_outputs(plan.experiment.schema(), slice::from_ref(group), plan.experiment.run_columns())?;
    let mut row = Vec::with_capacity(columns.len());
    group.runs.iter().enumerate().try_for_each(|(position, run)| {
        row.clear();
        row.extend(columns.iter().map(|column| column.get(position)));
        visit(run.replica, &row)
    })
}
