//! Runs as a message that any machine can act on, and the reply to it. Neither side needs the other's disk.
//!
//! A task is a line of JSON with the spans, one with the experiment, and then its input files, compressed. A reply is a
//! line of JSON, and then records. Both ends must be the same release, so neither format is a promise.

use std::{
    collections::BTreeMap,
    io::{self, BufRead},
    path::Path,
    sync::Arc,
    time::{Duration, Instant},
};

use epigrid_experiment::Experiment;
use serde::{Deserialize, Serialize, de::DeserializeOwned};

use super::{Delivery, Failure};
use crate::{
    Progress, Runner, Shard, Stage,
    census::Span,
    crew::Crew,
    error::{Error, Result},
    plan::Plan,
    store::Batch,
};

const RELEASE: &str = env!("CARGO_PKG_VERSION");
/// A task starts no more runs once its reply is this large.
const FULL_REPLY: usize = 16 << 20;

#[derive(Serialize, Deserialize)]
struct Order {
    release: String,
    stream_version: u32,
    /// Each span, after the index of its point in the experiment.
    spans: Vec<(u32, Span)>,
    /// After this long it starts no more runs.
    limit: Duration,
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

    /// The bytes that each task has besides its spans.
    pub fn baggage(&self) -> usize {
        self.job.len()
    }

    pub fn write(&self, spans: Vec<Span>, limit: Duration) -> Vec<u8> {
        let spans = spans.into_iter().map(|span| (self.plan.points[span.point as usize].index, span)).collect();
        let stream_version = self.plan.experiment.schema().stream_version;
        let mut task = line(&Order { release: RELEASE.into(), stream_version, spans, limit });
        task.extend_from_slice(&self.job);
        task
    }
}

#[derive(Serialize, Deserialize)]
pub(super) struct Reply {
    pub delivery: Delivery,
    /// The runs that there was no time or room for.
    pub left: Vec<Span>,
    /// The time that went into reading the experiment, and into the runs.
    pub reading: Duration,
    pub running: Duration,
}

impl Reply {
    pub fn read(mut bytes: &[u8]) -> Result<Self> {
        let mut reply: Self = take_line(&mut bytes)?;
        reply.delivery.batch = Batch::read(bytes).ok_or_else(garbled)?;
        Ok(reply)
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
        require_same("stream version", experiment.schema().stream_version, order.stream_version)?;
        let (reading, started) = (received.elapsed(), Instant::now());

        // The task's own plan has a point for each span.
        let indices = order.spans.iter().map(|&(index, _)| index as usize);
        let plan = Arc::new(Plan::survey_of(&experiment, indices, shard, self.backend, &self.watch)?);
        let spans = (0..).zip(&order.spans).map(|(point, &(_, span))| Span { point, ..span }).collect();
        let number = |own: u32| order.spans[own as usize].1.point;

        let mut batch = Batch::default();
        let keep = |finished: &Batch| {
            batch.append(finished);
            if batch.size() > Batch::LARGEST {
                return Err(Error::Refused("a run's series is too long for a worker to send; raise `every`".into()));
            }
            Ok(batch.size() < FULL_REPLY && started.elapsed() < order.limit)
        };
        let mut progress = Progress { stage: Stage::Running, done: 0, total: 0, cell_steps: 0 };
        let resources = self.available();
        let crew = Crew::new(self, resources, resources.runs_at_once(plan.memory)?)?;
        let shift = crew.run_while(&plan, spans, keep, &mut progress)?;
        self.watch.check()?;

        let failures = shift.failures.into_iter().map(|run| Failure { point: number(run.point), ..run }).collect();
        let left = shift.left.into_iter().map(|span| Span { point: number(span.point), ..span }).collect();
        let delivery =
            Delivery { runs: progress.done, cell_steps: progress.cell_steps, failures, ..Delivery::default() };
        let mut reply = line(&Reply { delivery, left, reading, running: started.elapsed() });
        batch.write(&mut reply, number);
        Ok(reply)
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
