//! Runs as a message that any machine can act on, and the reply to it. Neither side needs the other's disk.
//!
//! A task is a line of JSON with the batches, one with the experiment, and then its input files, compressed. A reply is a
//! line of JSON, and then blocks. Both ends must be the same release, so neither format is a promise.

use std::{
    collections::BTreeMap,
    io::{self, BufRead},
    path::Path,
    slice,
    sync::Arc,
    time::{Duration, Instant},
};

use epigrid_experiment::Experiment;
use serde::{Deserialize, Serialize, de::DeserializeOwned};

use super::{BlockRecorder, Control, Failure, LongRuns, Queue, WorkerPool, recorder::WorkDone};
use crate::{
    Progress, Runner, Shard, Stage,
    error::{Error, Result},
    plan::{Batch, Plan},
    store::{Block, SeriesBytes},
};

/// Builds with one version number but another format of blocks must not work together either.
const RELEASE: &str = concat!(env!("CARGO_PKG_VERSION"), "+format.2");
const LARGEST_REPLY: usize = 2 << 30;
/// A task starts no more runs once its reply is this large.
const FULL_REPLY: usize = 16 << 20;

#[derive(Serialize, Deserialize)]
struct Order {
    release: String,
    stream_version: u32,
    /// Each batch, after the index of its point in the experiment.
    batches: Vec<(u32, Batch)>,
    /// After this long it starts no more runs.
    limit: Duration,
    /// Whether a run that looks endless comes back undone, with the other runs of its point.
    may_give_way: bool,
}

/// What all the tasks of a plan have in common.
#[derive(Serialize, Deserialize)]
struct Job {
    experiment: String,
    shard: String,
    /// The name and the packed length of each input file.
    inputs: Vec<(String, usize)>,
}

/// Writes the tasks of a plan.
pub struct Tasks<'a> {
    plan: &'a Plan,
    job: Vec<u8>,
}

impl<'a> Tasks<'a> {
    pub fn of(plan: &'a Plan) -> Result<Self> {
        let (mut inputs, mut packed) = (Vec::new(), Vec::new());
        for input in plan.experiment.inputs() {
            let bytes = snap::raw::Encoder::new()
                .compress_vec(&input.bytes)
                .map_err(|error| Error::Refused(format!("cannot send {}: {error}", input.name)))?;
            inputs.push((input.name.clone(), bytes.len()));
            packed.extend(bytes);
        }
        let job = Job { experiment: plan.experiment.to_toml(), shard: plan.shard.to_string(), inputs };
        Ok(Self { plan, job: [line(&job), packed].concat() })
    }

    /// The bytes that each task has besides its batches.
    pub fn shared_bytes(&self) -> usize {
        self.job.len()
    }

    pub fn write(&self, batches: Vec<Batch>, limit: Duration, may_give_way: bool) -> Vec<u8> {
        let batches = batches.into_iter().map(|batch| (self.plan.points[batch.point as usize].index, batch)).collect();
        let stream_version = self.plan.experiment.schema().stream_version;
        let mut task = line(&Order { release: RELEASE.into(), stream_version, batches, limit, may_give_way });
        task.extend_from_slice(&self.job);
        task
    }
}

#[derive(Serialize, Deserialize)]
pub(super) struct Reply {
    pub delivery: WorkDone,
    /// The runs that there was no time or room for.
    pub left: Vec<Batch>,
    /// Each run that looked endless, and how long it had had.
    pub postponed: Vec<(Batch, Duration)>,
    /// The time that went into reading the experiment, and into the runs.
    pub reading: Duration,
    pub running: Duration,
}

impl Reply {
    pub fn read(mut bytes: &[u8], plan: &Plan) -> Result<(Self, Vec<Block>)> {
        let (reply, mut blocks) = (take_line(&mut bytes)?, Vec::new());
        while !bytes.is_empty() {
            let (left, layouts) = (bytes.len() as u64, slice::from_ref(&plan.layout));
            let block = Block::read(&mut bytes, left, layouts, |bytes, len| {
                Ok(SeriesBytes::InMemory(bytes.split_off(..len as usize).unwrap_or_default().into()))
            });
            let block = block.ok().filter(|block| plan.identity(block.key.point) == Some(block.identity));
            blocks.push(block.ok_or_else(garbled)?);
        }
        Ok((reply, blocks))
    }
}

impl Runner {
    /// Does a task that an [`Executor`](crate::Executor) was given, and returns the reply. It touches no file.
    ///
    /// A task from another release, or for another stream version, is refused.
    pub fn perform(&self, mut task: &[u8]) -> Result<Vec<u8>> {
        let received = Instant::now();
        let order: Order = take_line(&mut task)?;
        require_same("epigrid", RELEASE, &order.release)?;
        let (experiment, shard) = self.read_job(task)?;
        let experiment = experiment.with_stream(order.stream_version).unwrap_or(experiment);
        require_same("stream version", experiment.schema().stream_version, order.stream_version)?;
        let (reading, started) = (received.elapsed(), Instant::now());

        // The task's own plan has each of its points once.
        let mut points: Vec<_> = order.batches.iter().map(|&(index, batch)| (index, batch.point)).collect();
        points.sort_unstable();
        points.dedup();
        let indices: Vec<_> = points.iter().map(|&(index, _)| index).collect();
        let plan = Arc::new(Plan::survey_of(&experiment, &indices, shard, self)?);
        let own =
            |&(index, batch): &(u32, Batch)| Batch { point: indices.partition_point(|&at| at < index) as u32, ..batch };
        let number = |own: u32| points[own as usize].1;
        let renumber = |batch: Batch| Batch { point: number(batch.point), ..batch };

        let resources = self.available();
        let pool = WorkerPool::new(self, resources, resources.runs_at_once(plan.memory)?)?;
        let long_runs = if order.may_give_way { LongRuns::Postpone } else { LongRuns::Finish };
        let queue = Queue::round_robin(order.batches.iter().map(own).collect(), plan.stride(), pool.workers, long_runs);
        let mut progress = Progress { stage: Stage::Running, done: 0, total: 0, cell_steps: 0 };
        let mut bytes = Vec::new();
        let ending = pool.run(queue, BlockRecorder::factory(&plan, self.backend), &mut progress, |blocks, _, _| {
            for mut block in blocks {
                block.key.point = number(block.key.point);
                block.write(|piece| {
                    bytes.extend_from_slice(piece);
                    Ok(())
                })?;
            }
            if bytes.len() > LARGEST_REPLY {
                return Err(Error::Refused("a run's series is too long for a worker to send; raise `every`".into()));
            }
            Ok(if bytes.len() < FULL_REPLY && started.elapsed() < order.limit {
                Control::Continue
            } else {
                Control::Drain
            })
        })?;
        self.watch.check()?;

        let failures = ending.failures.into_iter().map(|run| Failure { point: number(run.point), ..run }).collect();
        let reply = Reply {
            delivery: WorkDone { runs: progress.done, cell_steps: progress.cell_steps, failures },
            left: ending.left.into_iter().map(renumber).collect(),
            postponed: ending.postponed.into_iter().map(|(run, elapsed)| (renumber(run), elapsed)).collect(),
            reading,
            running: started.elapsed(),
        };
        Ok([line(&reply), bytes].concat())
    }

    fn read_job(&self, mut bytes: &[u8]) -> Result<(Experiment, Shard)> {
        let job: Job = take_line(&mut bytes)?;
        let packed = job.inputs.iter().map(|(name, len)| Some((Path::new(name), bytes.split_off(..*len)?)));
        let packed: BTreeMap<_, _> = packed.collect::<Option<_>>().ok_or_else(garbled)?;
        let read_input = |path: &Path| {
            Ok(snap::raw::Decoder::new().decompress_vec(packed.get(path).ok_or(io::ErrorKind::NotFound)?)?)
        };
        let experiment = self.loader.without_overrides().text_with_files("the task", &job.experiment, &read_input)?;
        Ok((experiment, job.shard.parse().map_err(|_| garbled())?))
    }
}

fn require_same<T: PartialEq + std::fmt::Display>(what: &str, own: T, wanted: T) -> Result<()> {
    if own == wanted {
        return Ok(());
    }
    Err(Error::Refused(format!(
        "a worker has {what} {own}, and the runs need {what} {wanted}; install the same release everywhere"
    )))
}

fn line(message: &impl Serialize) -> Vec<u8> {
    let mut line = serde_json::to_vec(message).expect("these messages have no maps, so JSON can hold them");
    line.push(b'\n');
    line
}

fn take_line<T: DeserializeOwned>(bytes: &mut &[u8]) -> Result<T> {
    let mut line = String::new();
    bytes.read_line(&mut line).ok().and_then(|_| serde_json::from_str(&line).ok()).ok_or_else(garbled)
}

fn garbled() -> Error {
    Error::Refused("a message to or from a worker cannot be read; install the same release everywhere".into())
}
