//! An experiment's points under the numbers that a folder gives them.
//!
//! A point's *index* is its place in the experiment as it is now. Its *number* is the `point` of the tables. They
//! differ once a sweep has been extended, since old points keep their numbers.

use std::sync::Arc;

use epigrid_experiment::{DesignPoint, Experiment};
use rayon::prelude::*;
use serde::{Deserialize, Serialize};
use xxhash_rust::xxh3::xxh3_64;

use crate::{
    Bytes, Runner, Shard,
    error::{Error, Result},
    store::Layout,
    watch::Watch,
};

pub(crate) struct Plan {
    pub experiment: Experiment,
    pub shard: Shard,
    /// By number.
    pub points: Vec<Planned>,
    /// The most that one run needs.
    pub memory: Bytes,
    /// The columns that this release records.
    pub layout: Arc<Layout>,
    /// The version of the random stream that the runs draw from. For stored runs, this release need not have it.
    pub stream_version: u32,
    /// A hash of what decides the stored rows besides that and a point's own identity.
    settings: u64,
}

#[derive(Clone, Copy, Default)]
pub(crate) struct Planned {
    pub index: u32,
    /// The first replica that is in the shard, if any is.
    pub first_replica: Option<u32>,
    pub cells: u64,
    identity: u64,
}

/// The unit of work: replicas of a point, from `start` up to `end` in strides of [`Plan::stride`].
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

/// Which steps the rows of a series are: the multiples of `every`, and then the run's last.
#[derive(Clone, Copy)]
pub(crate) struct KeptSteps {
    every: u32,
}

impl KeptSteps {
    pub fn rows(self, last_step: u32) -> usize {
        last_step.div_ceil(self.every) as usize + 1
    }

    /// The rows up to `last_step` in the series of a longer run.
    pub fn rows_until(self, last_step: u32) -> usize {
        (last_step / self.every) as usize + 1
    }

    pub fn step(self, row: usize, last_step: u32) -> u32 {
        (row as u64).saturating_mul(self.every.into()).min(last_step.into()) as u32
    }

    /// The next step to keep after this one, unless the run ends first.
    pub fn after(self, step: u64) -> u64 {
        step + u64::from(self.every)
    }
}

impl Plan {
    /// Checks every point, and numbers them in order.
    pub fn survey(experiment: &Experiment, shard: Shard, runner: &Runner) -> Result<Self> {
        Self::survey_of(experiment, &(0..experiment.points() as u32).collect::<Vec<_>>(), shard, runner)
    }

    /// Like [`Self::survey`], for just the points with these indices.
    pub fn survey_of(experiment: &Experiment, indices: &[u32], shard: Shard, runner: &Runner) -> Result<Self> {
        /// Fewer points are checked sooner than threads start.
        const POINTS_PER_THREAD: usize = 2048;
        // Where to stop depends on all of a point's replicas, so then a shard takes whole points.
        let whole_points = experiment.replicas().precision.is_some();
        let survey = |(points, indices): (&mut [Planned], &[u32])| {
            points.iter_mut().zip(indices).try_fold(0, |memory: u64, (planned, &index)| {
                runner.watch.check()?;
                let point = experiment.point(index as usize)?;
                let (identity, cells) = (point.identity(), point.scenario().size().cells());
                let first_replica = Some(shard.first_replica(identity)).filter(|&first| !whole_points || first == 0);
                *planned = Planned { index, first_replica, cells, identity };
                Ok::<_, Error>(memory.max(point.scenario().memory(runner.backend, experiment.max_steps())))
            })
        };
        let mut points = vec![Planned::default(); indices.len()];
        let memory = if indices.len() <= POINTS_PER_THREAD {
            survey((&mut points, indices))?
        } else {
            let chunks = points.par_chunks_mut(POINTS_PER_THREAD).zip(indices.par_chunks(POINTS_PER_THREAD));
            let surveyed: Vec<_> = runner.available().pool()?.install(|| chunks.map(survey).collect());
            // In order, so that the first faulty point is the one reported.
            surveyed.into_iter().try_fold(0, |most: u64, memory| memory.map(|memory| most.max(memory)))?
        };
        let schema = experiment.schema();
        let layout = Layout::new(experiment.run_columns(), &schema.recorded_columns());
        let (stream_version, settings) = (schema.stream_version, settings_hash(experiment)?);
        Ok(Self {
            experiment: experiment.clone(),
            shard,
            points,
            memory: Bytes(memory),
            layout,
            stream_version,
            settings,
        })
    }

    /// The same plan with the points numbered otherwise: `numbers` has the present number of each.
    pub fn with_numbers(&self, numbers: &[u32]) -> Self {
        let points = numbers.iter().map(|&number| self.points[number as usize]).collect();
        Self { experiment: self.experiment.clone(), layout: self.layout.clone(), points, ..*self }
    }

    /// A hash of all that decides the stored rows of a point, if there is such a point. Each block carries it, so that
    /// another experiment's runs are never taken for this one's.
    pub fn identity(&self, number: u32) -> Option<u64> {
        self.points
            .get(number as usize)
            .map(|point| hash_of([point.identity, self.stream_version.into(), self.settings]))
    }

    /// A hash of what decides the runs of all points, in order. It is the same whichever steps are recorded.
    pub fn digest(&self) -> u64 {
        let settings = hash_of([self.stream_version.into(), self.experiment.paired().into()]);
        self.points.iter().fold(settings, |digest, point| hash_of([digest, point.identity]))
    }

    /// Whether a run is in the plan's shard.
    pub fn includes(&self, number: u32, replica: u32) -> bool {
        let stride = self.stride();
        self.points[number as usize].first_replica == Some(if stride == 1 { 0 } else { replica % stride })
    }

    /// The steps to keep of this replica, if its series is recorded.
    pub fn kept_steps(&self, replica: u32) -> Option<KeptSteps> {
        let series = self.experiment.series().filter(|series| replica < series.replicas)?;
        Some(KeptSteps { every: series.every as u32 })
    }

    /// The distance between a point's replicas in this shard.
    pub fn stride(&self) -> u32 {
        if self.experiment.replicas().precision.is_some() { 1 } else { self.shard.count() }
    }

    pub fn point(&self, number: u32) -> Result<DesignPoint> {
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

fn hash_of<const N: usize>(numbers: [u64; N]) -> u64 {
    xxh3_64(numbers.map(u64::to_le_bytes).as_flattened())
}

/// It leaves out what an extension may change. Stored folders depend on it.
fn settings_hash(experiment: &Experiment) -> Result<u64> {
    let settings = hash_of([experiment.paired().into(), experiment.series().map_or(0, |series| series.every)]);
    // A disabled intervention is no part of a point's identity, but it has a column.
    let point = experiment.point(0)?;
    let names = point.scenario().interventions().iter().map(|intervention| xxh3_64(intervention.name.as_bytes()));
    Ok(names.fold(settings, |hash, name| hash_of([hash, name])))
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
