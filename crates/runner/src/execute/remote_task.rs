//! The messages to and from an executor's workers, and how a worker performs a task. No shared disk is needed.
//!
//! A task is a JSON line with the batches, a JSON line with the experiment, and the compressed input files. A reply is
//! a JSON line followed by blocks. Both ends must be the same release, so these formats may change.

use std::{
    collections::BTreeMap,
    io::{self, BufRead},
    path::Path,
    slice,
    sync::Arc,
    time::{Duration, Instant},
};

use epigrid_experiment::{Experiment, internal};
use serde::{Deserialize, Serialize, de::DeserializeOwned};

use super::{
    Failure,
    block_recorder::{BlockRecorder, block_layout},
    recorder::WorkDone,
    task_memory::Reservation,
    work_queue::{LongRunPolicy, WorkQueue},
    worker_pool::{Control, WorkerPool},
};
use crate::{
    error::{Error, Result},
    plan::{Batch, Plan, Progress, Settings, Shard, Stage},
    store::{Block, BlockLayout, SeriesBytes},
};

/// Includes the block format, because two builds with one version number can differ in that.
pub(super) const RELEASE: &str = concat!(env!("CARGO_PKG_VERSION"), "+format.2");
const MAX_REPLY_BYTES: usize = 2 << 30;
/// A task starts no more runs once its reply is this large.
const FULL_REPLY_BYTES: usize = 16 << 20;

#[derive(Serialize, Deserialize)]
struct TaskHeader {
    release: String,
    stream_version: u32,
    /// Each batch, with the index of its point in the experiment.
    batches: Vec<(u32, Batch)>,
    /// After this long the worker starts no more runs.
    limit: Duration,
    /// Whether a run that looks endless is returned unmade, together with the other runs of its point.
    #[serde(rename = "may_give_way")]
    may_preempt: bool,
}

/// What all the tasks of a plan have in common.
#[derive(Serialize, Deserialize)]
struct SharedInput {
    experiment: String,
    shard: String,
    /// The name and the compressed length of each input file.
    inputs: Vec<(String, usize)>,
}

/// Writes the tasks of a plan, and reads the replies.
pub struct TaskCodec<'a> {
    plan: &'a Plan,
    layout: Arc<BlockLayout>,
    shared: Vec<u8>,
}

impl<'a> TaskCodec<'a> {
    pub fn of(plan: &'a Plan) -> Result<Self> {
        Ok(Self { plan, layout: block_layout(plan), shared: write_shared_input(&plan.experiment, plan.shard)? })
    }

    /// The size of the part that is the same in every task.
    pub fn shared_bytes(&self) -> usize {
        self.shared.len()
    }

    pub fn write(&self, batches: Vec<Batch>, limit: Duration, may_preempt: bool) -> Vec<u8> {
        let batches = batches.into_iter().map(|batch| (self.plan.points[batch.point as usize].index, batch)).collect();
        let stream_version = self.plan.experiment.schema().stream_version;
        let mut task = json_line(&TaskHeader { release: RELEASE.into(), stream_version, batches, limit, may_preempt });
        task.extend_from_slice(&self.shared);
        task
    }

    pub fn read_reply(&self, mut bytes: &[u8]) -> Result<(Reply, Vec<Block>)> {
        let (reply, mut blocks) = (read_json_line(&mut bytes)?, Vec::new());
        while !bytes.is_empty() {
            let (left, layouts) = (bytes.len() as u64, slice::from_ref(&self.layout));
            let block = Block::read(&mut bytes, left, layouts, |bytes, len| {
                Ok(SeriesBytes::InMemory(bytes.split_off(..len as usize).unwrap_or_default().into()))
            });
            let block = block.ok().filter(|block| block.belongs_to(self.plan));
            blocks.push(block.ok_or_else(unreadable_message)?);
        }
        Ok((reply, blocks))
    }
}

#[derive(Serialize, Deserialize)]
pub(super) struct Reply {
    #[serde(rename = "delivery")]
    pub work_done: WorkDone,
    /// The runs that there was no time or room for.
    pub left: Vec<Batch>,
    /// Each run that looked endless, with its running time so far.
    pub postponed: Vec<(Batch, Duration)>,
    /// The time that went into reading the experiment, and into the runs.
    pub reading: Duration,
    pub running: Duration,
}

pub fn perform_task(settings: &Settings, mut task: &[u8]) -> Result<Vec<u8>> {
    let received = Instant::now();
    let header: TaskHeader = read_json_line(&mut task)?;
    require_same("epigrid", RELEASE, &header.release)?;
    let (experiment, shard) = read_shared_input(settings, task)?;
    let experiment = internal::with_stream(&experiment, header.stream_version).unwrap_or(experiment);
    require_same("stream version", experiment.schema().stream_version, header.stream_version)?;
    let reading = received.elapsed();

    // The worker plans only the task's points, so it numbers them locally and translates the numbers back.
    let mut points: Vec<_> = header.batches.iter().map(|&(index, batch)| (index, batch.point)).collect();
    points.sort_unstable();
    points.dedup();
    let indices: Vec<_> = points.iter().map(|&(index, _)| index).collect();
    let plan = Arc::new(Plan::for_indices(&experiment, &indices, shard, settings)?);
    let local =
        |&(index, batch): &(u32, Batch)| Batch { point: indices.partition_point(|&at| at < index) as u32, ..batch };
    let number = |local: u32| points[local as usize].1;
    let renumber = |batch: Batch| Batch { point: number(batch.point), ..batch };

    let resources = settings.resources();
    let reservation = Reservation::acquire(resources, plan.memory, &settings.monitor)?;
    let (started, pool) = (Instant::now(), WorkerPool::new(settings, resources, reservation.runs_at_once)?);
    let long_runs = if header.may_preempt { LongRunPolicy::Postpone } else { LongRunPolicy::Finish };
    let queue =
        WorkQueue::round_robin(header.batches.iter().map(local).collect(), plan.stride(), pool.workers, long_runs);
    let (mut progress, mut bytes) = (Progress::new(Stage::Running, 0), Vec::new());
    let outcome = pool.run(queue, BlockRecorder::factory(&plan, settings.backend), &mut progress, |blocks, _, _| {
        for mut block in blocks {
            block.key.point = number(block.key.point);
            block.write(|piece| {
                bytes.extend_from_slice(piece);
                Ok(())
            })?;
        }
        if bytes.len() > MAX_REPLY_BYTES {
            return Err(Error::Refused("a run's series is too long for a worker to send; raise `every`".into()));
        }
        let has_room = bytes.len() < FULL_REPLY_BYTES && started.elapsed() < header.limit;
        Ok(if has_room { Control::Continue } else { Control::Drain })
    })?;
    settings.monitor.check_stop()?;

    let failures = outcome.failures.into_iter().map(|run| Failure { point: number(run.point), ..run }).collect();
    let reply = Reply {
        work_done: WorkDone { runs: progress.done, cell_steps: progress.cell_steps, failures },
        left: outcome.left.into_iter().map(renumber).collect(),
        postponed: outcome.postponed.into_iter().map(|(run, elapsed)| (renumber(run), elapsed)).collect(),
        reading,
        running: started.elapsed(),
    };
    Ok([json_line(&reply), bytes].concat())
}

pub(super) fn write_shared_input(experiment: &Experiment, shard: Shard) -> Result<Vec<u8>> {
    let (mut inputs, mut packed) = (Vec::new(), Vec::new());
    for input in experiment.inputs() {
        let bytes = snap::raw::Encoder::new()
            .compress_vec(&input.bytes)
            .map_err(|error| Error::Refused(format!("cannot send {}: {error}", input.name)))?;
        inputs.push((input.name.clone(), bytes.len()));
        packed.extend(bytes);
    }
    let shared = SharedInput { experiment: experiment.to_toml(), shard: shard.to_string(), inputs };
    Ok([json_line(&shared), packed].concat())
}

pub(super) fn read_shared_input(settings: &Settings, mut bytes: &[u8]) -> Result<(Experiment, Shard)> {
    let shared: SharedInput = read_json_line(&mut bytes)?;
    let packed = shared.inputs.iter().map(|(name, len)| Some((Path::new(name), bytes.split_off(..*len)?)));
    let packed: BTreeMap<_, _> = packed.collect::<Option<_>>().ok_or_else(unreadable_message)?;
    let read_input =
        |path: &Path| Ok(snap::raw::Decoder::new().decompress_vec(packed.get(path).ok_or(io::ErrorKind::NotFound)?)?);
    let experiment =
        internal::without_overrides(&settings.loader).text_with_files("the task", &shared.experiment, &read_input)?;
    Ok((experiment, shared.shard.parse().map_err(|_| unreadable_message())?))
}

pub(super) fn require_same<T: PartialEq + std::fmt::Display>(what: &str, local: T, wanted: T) -> Result<()> {
    if local == wanted {
        return Ok(());
    }
    Err(Error::Refused(format!(
        "a worker has {what} {local}, and the runs need {what} {wanted}; install the same release everywhere"
    )))
}

pub(super) fn json_line(message: &impl Serialize) -> Vec<u8> {
    let mut line = serde_json::to_vec(message).expect("these messages have no maps, so JSON can hold them");
    line.push(b'\n');
    line
}

pub(super) fn read_json_line<T: DeserializeOwned>(bytes: &mut &[u8]) -> Result<T> {
    let mut line = String::new();
    bytes.read_line(&mut line).map_err(|_| unreadable_message())?;
    serde_json::from_str(&line).map_err(|_| unreadable_message())
}

fn unreadable_message() -> Error {
    Error::Refused("a message to or from a worker cannot be read; install the same release everywhere".into())
}
