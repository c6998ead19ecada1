//! Counting the stored runs, and subtracting them from the wanted runs to find those that are missing.

use std::{path::PathBuf, slice};

use super::stopping_rule::{StoppingRule, checkpoint_after};
use crate::{
    error::Result,
    plan::{Batch, Monitor, Plan},
    store::{GroupScan, PartSet},
};

#[derive(Default)]
pub(crate) struct RunCounts {
    /// The missing runs, ordered by point and replica.
    pub missing: Vec<Batch>,
    pub runs_missing: u64,
    /// The number of runs that are both wanted and stored. `cut_short` and `cell_steps` describe these runs.
    pub runs: u64,
    pub cut_short: u64,
    pub cell_steps: u128,
    /// With adaptive replicas, each point's current target.
    pub targets: Vec<ReplicaTarget>,
    /// The parts that hold runs of another experiment. Such runs are not counted.
    pub foreign: Vec<PathBuf>,
}

#[derive(Clone, Copy)]
pub(crate) struct ReplicaTarget {
    /// How many replicas are wanted so far.
    pub wanted: u32,
    pub converged: bool,
}

impl RunCounts {
    pub fn scan(plan: &Plan, parts: &PartSet, monitor: &Monitor) -> Result<Self> {
        let (experiment, stride) = (&plan.experiment, plan.stride());
        let (replicas, rule) = (experiment.replicas(), StoppingRule::of(experiment));
        let (mut counts, mut groups) = (Self::default(), GroupScan::new(plan, parts.scan()?));
        for (point, planned) in (0..).zip(&plan.points) {
            let mut target =
                ReplicaTarget { wanted: planned.first_replica.map_or(0, |_| replicas.min), converged: false };
            // The stopping rule must see the replicas in order, so it is dropped at the first missing one.
            let (mut next, mut live_rule) = (planned.first_replica.unwrap_or(0), rule.clone());
            while let Some(group) = groups.next_of(point)? {
                monitor.check_stop()?;
                let monitored = live_rule.as_ref().map_or(&[][..], |rule| slice::from_ref(rule.source(experiment)));
                let monitored = group.outputs(experiment, monitored)?;
                for (row, run) in group.runs.iter().enumerate() {
                    if run.replica >= target.wanted {
                        break;
                    }
                    if run.replica > next {
                        counts.add_missing(Batch { point, start: next, end: run.replica }, stride);
                        live_rule = None;
                    }
                    next = run.replica + stride;
                    counts.runs += 1;
                    counts.cut_short += u64::from(!run.died_out);
                    counts.cell_steps += u128::from(planned.cells) * u128::from(run.steps);
                    if let Some(rule) = &mut live_rule {
                        rule.add(&monitored[0], row);
                        if next == target.wanted {
                            target.converged = rule.is_met();
                            if !target.converged {
                                target.wanted = checkpoint_after(next).min(replicas.max);
                            }
                        }
                    }
                }
            }
            counts.add_missing(Batch { point, start: next, end: target.wanted }, stride);
            counts.targets.extend(rule.as_ref().map(|_| target));
        }
        Ok(Self { foreign: groups.foreign, ..counts })
    }

    fn add_missing(&mut self, batch: Batch, stride: u32) {
        if !batch.is_empty() {
            self.runs_missing += u64::from(batch.len(stride));
            self.missing.push(batch);
        }
    }
}
