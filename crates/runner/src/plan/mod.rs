//! What to run: an experiment's checked points, and the settings under which they run.
//!
//! A point's *index* is its position in the current experiment. Its *number* is the `point` column of the tables. The
//! two differ once a sweep has been extended, because old points keep their numbers.

mod batch;
mod extension;
mod free_memory;
mod progress;
mod recorded_steps;
mod resources;
mod settings;
mod shard;
mod wording;

pub(crate) use batch::Batch;
use epigrid_experiment::{DesignPoint, Experiment};
pub(crate) use extension::match_points;
pub(crate) use progress::{Monitor, TICK};
pub use progress::{Progress, Stage};
use rayon::prelude::*;
use recorded_steps::RecordedSteps;
pub use resources::{Bytes, Resources, thread_pool, threads_to_start};
pub use settings::Executor;
pub(crate) use settings::Settings;
pub use shard::Shard;
pub use wording::{counted, grouped};
use xxhash_rust::xxh3::xxh3_64;

use crate::error::{Error, Result};

pub(crate) struct Plan {
    pub experiment: Experiment,
    pub shard: Shard,
    /// Indexed by point number.
    pub points: Vec<PlannedPoint>,
    /// The most memory that any one run needs.
    pub memory: Bytes,
    /// The random stream of the runs. For stored runs it may be a version that this release no longer has.
    pub stream_version: u32,
    /// A hash of the experiment-wide options that affect the stored rows.
    options_hash: u64,
    recorded_steps: Option<RecordedSteps>,
}

#[derive(Clone, Copy, Default)]
pub(crate) struct PlannedPoint {
    pub index: u32,
    /// The first replica that is in the shard, if any is.
    pub first_replica: Option<u32>,
    pub cells: u64,
    identity: u64,
}

impl Plan {
    /// Checks every point, and numbers them in order.
    pub fn new(experiment: &Experiment, shard: Shard, settings: &Settings) -> Result<Self> {
        Self::for_indices(experiment, &(0..experiment.points() as u32).collect::<Vec<_>>(), shard, settings)
    }

    /// Like [`Self::new`], for only the points with these indices.
    pub fn for_indices(experiment: &Experiment, indices: &[u32], shard: Shard, settings: &Settings) -> Result<Self> {
        /// Checking fewer points than this takes less time than starting threads.
        const POINTS_PER_THREAD: usize = 2048;
        // The stopping rule needs all of a point's replicas, so with adaptive replicas a shard takes whole points.
        let whole_points = experiment.replicas().precision.is_some();
        let check_points = |(points, indices): (&mut [PlannedPoint], &[u32])| {
            points.iter_mut().zip(indices).try_fold(0, |memory: u64, (planned, &index)| {
                settings.monitor.check_stop()?;
                let point = experiment.point(index as usize)?;
                let (identity, cells) = (point.identity(), point.scenario().size().cells());
                let first_replica = Some(shard.first_replica(identity)).filter(|&first| !whole_points || first == 0);
                *planned = PlannedPoint { index, first_replica, cells, identity };
                Ok::<_, Error>(memory.max(point.scenario().memory(settings.backend, experiment.max_steps())))
            })
        };
        let mut points = vec![PlannedPoint::default(); indices.len()];
        let memory = if indices.len() <= POINTS_PER_THREAD {
            check_points((&mut points, indices))?
        } else {
            let chunks = points.par_chunks_mut(POINTS_PER_THREAD).zip(indices.par_chunks(POINTS_PER_THREAD));
            let checked: Vec<_> = settings.thread_pool()?.install(|| chunks.map(check_points).collect());
            // Fold in order, so that the first invalid point is the one reported.
            checked.into_iter().try_fold(0, |max: u64, memory| memory.map(|memory| max.max(memory)))?
        };
        let (stream_version, options_hash) = (experiment.schema().stream_version, options_hash(experiment)?);
        let recorded_steps = experiment.series().map(RecordedSteps::of);
        Ok(Self {
            experiment: experiment.clone(),
            shard,
            points,
            memory: Bytes(memory),
            stream_version,
            options_hash,
            recorded_steps,
        })
    }

    /// A copy of the plan in which point `i` is this plan's point `numbers[i]`.
    pub fn with_numbers(&self, numbers: &[u32]) -> Self {
        let points = numbers.iter().map(|&number| self.points[number as usize]).collect();
        Self { experiment: self.experiment.clone(), points, recorded_steps: self.recorded_steps.clone(), ..*self }
    }

    /// A hash of everything that determines a point's stored rows. Each block carries this hash, so that runs of
    /// another experiment are never mistaken for the point's own.
    pub fn point_hash(&self, number: u32) -> Option<u64> {
        let point = self.points.get(number as usize)?;
        Some(hash_of([point.identity, self.stream_version.into(), self.options_hash]))
    }

    /// A hash of everything that determines the runs of all points, in order. Recording a series does not change it.
    pub fn experiment_hash(&self) -> u64 {
        let options = hash_of([self.stream_version.into(), self.experiment.paired().into()]);
        self.points.iter().fold(options, |hash, point| hash_of([hash, point.identity]))
    }

    /// Whether a run is in the plan's shard.
    pub fn includes(&self, number: u32, replica: u32) -> bool {
        let stride = self.stride();
        self.points[number as usize].first_replica == Some(if stride == 1 { 0 } else { replica % stride })
    }

    /// The steps to record of this replica, if it gets a series.
    pub fn recorded_steps(&self, replica: u32) -> Option<&RecordedSteps> {
        self.experiment.series().filter(|series| replica < series.replicas).and(self.recorded_steps.as_ref())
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

/// Leaves out the options that an extension may change. Stored folders depend on this hash staying the same.
fn options_hash(experiment: &Experiment) -> Result<u64> {
    let steps =
        experiment.series().map_or(0, |series| series.every + (u64::from(series.per_decade.unwrap_or(0)) << 32));
    let options = hash_of([experiment.paired().into(), steps]);
    // A disabled intervention is no part of a point's identity, but it has a column.
    let point = experiment.point(0)?;
    let names = point.scenario().interventions().iter().map(|intervention| xxh3_64(intervention.name.as_bytes()));
    Ok(names.fold(options, |hash, name| hash_of([hash, name])))
}
