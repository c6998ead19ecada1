//! The jobs of a calibration, on this machine's threads or through an executor. Either way their results are consumed in
//! the order of their numbers.

use std::{
    collections::BTreeMap,
    ops::{ControlFlow, Range},
    sync::atomic::AtomicBool,
    time::{Duration, Instant},
};

use epigrid_core::Backend;
use epigrid_experiment::{Experiment, internal};
use serde::{Deserialize, Serialize, de::DeserializeOwned};

use super::{
    WorkerPool,
    remote_dispatcher::{TASKS_PER_SLOT, executor_error},
    remote_task::{RELEASE, json_line, read_json_line, read_shared_input, require_same, write_shared_input},
    task_memory::Reservation,
};
use crate::{
    error::Result,
    plan::{Bytes, Executor, Progress, Resources, Settings, Shard, Stage, TICK},
};

/// A task of an executor is sized to take about this long.
const TASK_TIME: Duration = Duration::from_millis(200);

/// Jobs whose results depend only on this description, the experiment and their number.
pub trait Jobs: Serialize + DeserializeOwned {
    type Output: Serialize + DeserializeOwned + Send + 'static;
    /// Tells a worker which type it has been sent.
    const KIND: &str;

    /// How many runs a job holds at once.
    fn runs_held(&self) -> u64 {
        1
    }

    /// The function that does a job. It may return anything once its flag is set.
    fn prepare(
        self,
        experiment: Experiment,
        backend: Backend,
    ) -> impl Fn(u32, &AtomicBool) -> Self::Output + Send + Sync + 'static;
}

/// Takes the results that are ready, and updates the progress. See [`WorkerPool::run_in_order`].
pub type Consumer<'a, T> = &'a mut dyn FnMut(&mut dyn Iterator<Item = T>, &mut Progress) -> Result<ControlFlow<()>>;

#[derive(Serialize, Deserialize)]
struct TaskHeader {
    jobs: String,
    release: String,
    stream_version: u32,
    is_for_likelihood: bool,
    /// The bytes that one job needs.
    memory: u64,
    /// Tells apart the replies to earlier jobs, whose results were no longer needed.
    round: u64,
    numbers: Range<u32>,
}

#[derive(Serialize, Deserialize)]
struct ReplyHeader {
    round: u64,
    first: u32,
    running: Duration,
}

pub struct JobRunner<'a> {
    settings: &'a Settings,
    experiment: &'a Experiment,
    resources: Resources,
    run_memory: Bytes,
    pool: WorkerPool,
    /// The experiment as an executor's workers get it.
    shared: Vec<u8>,
    round: u64,
    in_flight: usize,
}

impl<'a> JobRunner<'a> {
    /// `run_memory` is the most that one run needs.
    pub fn new(
        settings: &'a Settings,
        experiment: &'a Experiment,
        resources: Resources,
        run_memory: Bytes,
    ) -> Result<Self> {
        let shared =
            settings.executor.as_ref().map_or(Ok(Vec::new()), |_| write_shared_input(experiment, Shard::WHOLE))?;
        let pool = WorkerPool::new(settings, resources, 1)?;
        Ok(Self { settings, experiment, resources, run_memory, pool, shared, round: 0, in_flight: 0 })
    }

    /// Passes the results of these jobs to `consume`, until it breaks or no job is left.
    pub fn run<J: Jobs>(
        &mut self,
        jobs: J,
        numbers: Range<u32>,
        progress: &mut Progress,
        consume: Consumer<'_, J::Output>,
    ) -> Result<()> {
        let memory = Bytes(self.run_memory.0.saturating_mul(jobs.runs_held()));
        if let Some(executor) = self.settings.executor.as_deref() {
            return self.run_remotely::<J>(executor, (&json_line(&jobs), memory), numbers, progress, consume);
        }
        self.pool.workers = self.resources.runs_at_once(memory)?;
        self.pool.run_in_order(numbers, jobs.prepare(self.experiment.clone(), self.pool.backend), progress, consume)
    }

    fn run_remotely<J: Jobs>(
        &mut self,
        executor: &dyn Executor,
        (jobs, memory): (&[u8], Bytes),
        mut unsent: Range<u32>,
        progress: &mut Progress,
        consume: Consumer<'_, J::Output>,
    ) -> Result<()> {
        let (mut waiting, mut next_due, mut per_task) = (BTreeMap::new(), unsent.start, 1);
        self.round += 1;
        while next_due < unsent.end {
            self.settings.monitor.check_stop()?;
            let tasks = TASKS_PER_SLOT * executor.slots().map_err(executor_error)?.max(1);
            if !unsent.is_empty() && self.in_flight < tasks {
                let numbers = unsent.start..unsent.start + unsent.len().div_ceil(tasks).min(per_task) as u32;
                unsent.start = numbers.end;
                let header = TaskHeader {
                    jobs: J::KIND.into(),
                    release: RELEASE.into(),
                    stream_version: self.experiment.schema().stream_version,
                    is_for_likelihood: self.experiment.calibration().is_none(),
                    memory: memory.0,
                    round: self.round,
                    numbers,
                };
                executor.submit([&json_line(&header), jobs, &self.shared].concat()).map_err(executor_error)?;
                self.in_flight += 1;
                continue;
            }
            if let Some(reply) = executor.receive(TICK).map_err(executor_error)? {
                let mut bytes = reply.as_slice();
                self.in_flight -= 1;
                let ReplyHeader { round, first, running } = read_json_line(&mut bytes)?;
                if round == self.round {
                    let results: Vec<J::Output> = read_json_line(&mut bytes)?;
                    per_task = ((results.len() as f64 * TASK_TIME.div_duration_f64(running)) as usize)
                        .clamp(1, 4 * results.len().max(1));
                    waiting.extend((first..).zip(results));
                }
            }
            if consume(&mut std::iter::from_fn(|| waiting.remove(&next_due).inspect(|_| next_due += 1)), progress)?
                .is_break()
            {
                break;
            }
            self.settings.monitor.report(*progress);
        }
        Ok(())
    }
}

/// The [`Jobs::KIND`] of a task, or `None` if it is a sweep's.
pub fn kind_of_jobs(mut task: &[u8]) -> Option<String> {
    read_json_line::<TaskHeader>(&mut task).ok().map(|header| header.jobs)
}

/// Does the jobs of a task, and returns the reply.
pub fn perform_jobs<J: Jobs>(settings: &Settings, mut task: &[u8]) -> Result<Vec<u8>> {
    let header: TaskHeader = read_json_line(&mut task)?;
    require_same("epigrid", RELEASE, &header.release)?;
    let (jobs, mut settings): (J, _) = (read_json_line(&mut task)?, settings.clone());
    if header.is_for_likelihood {
        settings.loader = internal::for_likelihood(settings.loader);
    }
    let (experiment, _) = read_shared_input(&settings, task)?;
    let experiment = internal::with_stream(&experiment, header.stream_version).unwrap_or(experiment);
    require_same("stream version", experiment.schema().stream_version, header.stream_version)?;

    let (resources, first, mut results) = (settings.resources(), header.numbers.start, Vec::new());
    let reservation = Reservation::acquire(resources, Bytes(header.memory), &settings.monitor)?;
    let (started, pool) = (Instant::now(), WorkerPool::new(&settings, resources, reservation.runs_at_once)?);
    let (do_job, mut progress) = (jobs.prepare(experiment, settings.backend), Progress::new(Stage::Running, 0));
    pool.run_in_order(header.numbers, do_job, &mut progress, |ready, _| {
        results.extend(ready);
        Ok(ControlFlow::Continue(()))
    })?;
    Ok([json_line(&ReplyHeader { round: header.round, first, running: started.elapsed() }), json_line(&results)]
        .concat())
}
