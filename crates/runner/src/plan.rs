//! An experiment's points under the numbers that a folder gives them.
//!
//! A point's *index* is its place in the experiment as it is now. Its *number* is the `point` of the tables. They
//! differ once a sweep has been extended, since old points keep their numbers.

use epigrid_core::Backend;
use epigrid_experiment::{Experiment, Point};

use crate::{
    Bytes, Shard,
    error::{Error, Result},
    watch::Watch,
};

pub(crate) struct Plan {
    pub experiment: Experiment,
    pub shard: Shard,
    /// By number.
    pub points: Vec<Planned>,
    /// The most that one run needs.
    pub memory: Bytes,
}

#[derive(Clone, Copy)]
pub(crate) struct Planned {
    pub index: u32,
    /// The first replica that is in the shard, if any is.
    pub first_replica: Option<u32>,
    pub cells: u64,
}

impl Plan {
    /// Checks every point, and numbers them in order.
    pub fn survey(experiment: &Experiment, shard: Shard, backend: Backend, watch: &Watch) -> Result<Self> {
        Self::survey_of(experiment, 0..experiment.points(), shard, backend, watch)
    }

    /// Like [`Self::survey`], for just the points with these indices.
    pub fn survey_of(
        experiment: &Experiment,
        indices: impl ExactSizeIterator<Item = usize>,
        shard: Shard,
        backend: Backend,
        watch: &Watch,
    ) -> Result<Self> {
        let mut plan =
            Self { experiment: experiment.clone(), shard, points: Vec::with_capacity(indices.len()), memory: Bytes(0) };
        // Where to stop depends on all of a point's replicas, so then a shard takes whole points.
        let whole_points = experiment.replicas().precision.is_some();
        for index in indices {
            watch.check()?;
            let point = experiment.point(index)?;
            plan.memory = plan.memory.max(Bytes(point.scenario().memory(backend, experiment.max_steps())));
            let first_replica =
                Some(shard.first_replica(point.identity())).filter(|&first| !whole_points || first == 0);
            plan.points.push(Planned { index: index as u32, first_replica, cells: point.scenario().size().cells() });
        }
        Ok(plan)
    }

    /// The distance between a point's replicas in this shard.
    pub fn stride(&self) -> u32 {
        if self.experiment.replicas().precision.is_some() { 1 } else { self.shard.count() }
    }

    pub fn point(&self, number: u32) -> Result<Point> {
        Ok(self.experiment.point(self.points[number as usize].index as usize)?)
    }

    /// The index of each point, by number.
    pub fn order(&self) -> impl Iterator<Item = u32> {
        self.points.iter().map(|point| point.index)
    }

    pub fn numbers_by_index(&self) -> Vec<u32> {
        let mut numbers = vec![0; self.points.len()];
        (0..).zip(self.order()).for_each(|(number, index)| numbers[index as usize] = number);
        numbers
    }

    /// Gives the points with these indices the first numbers. The others follow in order.
    pub fn renumber(&mut self, first: &[u32]) {
        let mut rank = vec![u32::MAX; self.points.len()];
        (0..).zip(first).for_each(|(number, &index)| rank[index as usize] = number);
        self.points.sort_unstable_by_key(|point| (rank[point.index as usize], point.index));
    }
}

/// The index in `now` of each point of `earlier`, or else why `now` does not extend it.
pub(crate) fn locate_points(
    earlier: &Experiment,
    now: &Experiment,
    watch: &Watch,
) -> Result<Result<Vec<u32>, String>, Error> {
    if let Some(conflict) = now.conflict_with(earlier) {
        return Ok(Err(conflict));
    }
    if now.is_same_as(earlier) {
        return Ok(Ok((0..now.points() as u32).collect()));
    }
    let sorted = |experiment: &Experiment| {
        let fingerprint = |index| {
            watch.check().and_then(|()| Ok((experiment.point(index)?.fingerprint().to_le_bytes(), index as u32)))
        };
        let mut points = (0..experiment.points()).map(fingerprint).collect::<Result<Vec<_>>>()?;
        points.sort_unstable();
        Ok::<_, Error>(points)
    };
    // A design can give the same point twice. Sorting pairs such twins off in order.
    let (mut candidates, mut found) = (sorted(now)?.into_iter().peekable(), vec![None; earlier.points()]);
    for (fingerprint, index) in sorted(earlier)? {
        while candidates.next_if(|candidate| candidate.0 < fingerprint).is_some() {}
        found[index as usize] = candidates.next_if(|candidate| candidate.0 == fingerprint).map(|candidate| candidate.1);
    }
    Ok(found
        .into_iter()
        .enumerate()
        .map(|(index, found)| found.ok_or_else(|| now.why_point_is_gone(earlier, index)))
        .collect())
}
