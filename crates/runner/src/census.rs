//! The runs that are wanted, less the runs that are there.

use serde::{Deserialize, Serialize};

use crate::{
    error::Result,
    plan::Plan,
    precision::{Stopping, checkpoint_after},
    store::{Parts, Runs},
    watch::Watch,
};

/// Replicas of a point, from `start` up to `end` in strides of [`Plan::stride`].
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub(crate) struct Span {
    pub point: u32,
    pub start: u32,
    pub end: u32,
}

impl Span {
    pub fn len(self, stride: u32) -> u32 {
        self.end.saturating_sub(self.start).div_ceil(stride)
    }
}

#[derive(Default)]
pub(crate) struct Census {
    /// In order.
    pub missing: Vec<Span>,
    pub runs_missing: u64,
    /// The runs that are wanted and there. The other figures are about these.
    pub runs: u64,
    pub cut_short: u64,
    pub cell_steps: u128,
    /// With adaptive replicas, where each point stands.
    pub stops: Vec<Stop>,
}

#[derive(Clone, Copy)]
pub(crate) struct Stop {
    /// How many replicas are wanted so far.
    pub wanted: u32,
    pub converged: bool,
}

impl Census {
    pub fn take(plan: &Plan, parts: &mut Parts, watch: &Watch) -> Result<Self> {
        let (replicas, stride, rule) = (plan.experiment.replicas(), plan.stride(), Stopping::of(&plan.experiment));
        let (mut census, mut runs, mut row) = (Self::default(), Runs::new(parts)?, Vec::new());
        for (point, planned) in (0..).zip(&plan.points) {
            let mut stop = Stop { wanted: planned.first_replica.map_or(0, |_| replicas.min), converged: false };
            // The rule is dropped at the first gap, since it must see the replicas in order.
            let (mut next, mut unbroken) = (planned.first_replica.unwrap_or(0), rule.clone());
            while let Some(run) = runs.next_of(point)? {
                watch.check()?;
                let is_current = run.died_out || u64::from(run.steps) == plan.experiment.max_steps();
                if !is_current || run.replica >= stop.wanted || !runs.has_whole_series(watch)? {
                    continue;
                }
                if run.replica > next {
                    census.note_missing(Span { point, start: next, end: run.replica }, stride);
                    unbroken = None;
                }
                next = run.replica + stride;
                census.runs += 1;
                census.cut_short += u64::from(!run.died_out);
                census.cell_steps += u128::from(planned.cells) * u128::from(run.steps);
                if let Some(rule) = &mut unbroken {
                    runs.row(&mut row, plan.experiment.run_columns().len())?;
                    rule.add(&row);
                    if next == stop.wanted {
                        stop.converged = rule.is_met();
                        stop.wanted = if stop.converged { next } else { checkpoint_after(next).min(replicas.max) };
                    }
                }
            }
            census.note_missing(Span { point, start: next, end: stop.wanted }, stride);
            census.stops.extend(rule.as_ref().map(|_| stop));
        }
        Ok(census)
    }

    fn note_missing(&mut self, span: Span, stride: u32) {
        if span.start < span.end {
            self.runs_missing += u64::from(span.len(stride));
            self.missing.push(span);
        }
    }

    /// Whether a stored run is one of those that were counted.
    pub fn counts(&self, plan: &Plan, point: u32, replica: u32) -> bool {
        let wanted = self.stops.get(point as usize).map_or(plan.experiment.replicas().max, |stop| stop.wanted);
        let span = self.missing.get(self.missing.partition_point(|span| (span.point, span.end) <= (point, replica)));
        replica < wanted && !span.is_some_and(|span| span.point == point && span.start <= replica)
    }
}
