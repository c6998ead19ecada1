//! From an experiment to a finished folder.

use std::{
    env,
    path::{Path, PathBuf},
    sync::{Arc, atomic::AtomicBool},
};

use epigrid_core::Backend;
use epigrid_experiment::{Experiment, Loader};
use rayon::ThreadPool;

use crate::{
    Bytes, Failure, Format, Progress, Resources, Results, Shard, Stage,
    error::{Error, Result},
    execute::{Executor, Scheduler},
    inventory::{Inventory, StoredRuns},
    plan::{Plan, locate_points},
    store::{self, Earlier, FORMAT_VERSION, Folder, Lock, Manifest, Outdated, Parts, Writer},
    tables,
    watch::Watch,
};

/// Runs experiments, and opens and joins their folders. None of its settings changes a result.
#[derive(Clone)]
pub struct Runner {
    pub(crate) loader: Loader,
    pub(crate) backend: Backend,
    resources: Option<Resources>,
    pub(crate) executor: Option<Arc<dyn Executor>>,
    pub(crate) shard: Option<Shard>,
    pub(crate) force: bool,
    pub(crate) watch: Watch,
}

/// What a call did, and the folder that it left.
#[non_exhaustive]
pub struct Outcome {
    /// The folder.
    pub results: Results,
    /// The runs that this call added.
    pub runs_new: u64,
    /// Their cells times their steps.
    pub cell_steps_new: u128,
    /// Parts that had been damaged or held another experiment's runs, and were replaced.
    pub damaged_parts: usize,
    /// The first of the runs that panicked. They are missing from the folder.
    pub failures: Vec<Failure>,
}

/// What a run would do.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Forecast {
    /// Where it would write.
    pub folder: PathBuf,
    /// The runs that are already there.
    pub runs_done: u64,
    /// The runs that it would do; with adaptive replicas, at least.
    pub runs_missing: u64,
    /// Whether it has runs to make or tables to write. It may have the latter even if no run is missing.
    pub is_unfinished: bool,
    /// The most memory that one run needs.
    pub memory: Bytes,
    /// How many runs would be in flight at once.
    pub runs_at_once: usize,
}

/// An experiment that has passed every check but those against the folder's runs.
struct Prepared {
    folder: Folder,
    plan: Plan,
    resources: Resources,
    runs_at_once: usize,
}

/// What a folder holds of a plan, before anything is changed.
pub(crate) struct Found {
    earlier: Option<Manifest>,
    /// The runs to build on. There are none in a new folder, or when starting over.
    pub parts: Option<Parts>,
    inventory: Inventory,
    outdated: Outdated,
}

impl Found {
    pub fn before(&self) -> Before {
        let damaged_parts = self.parts.as_ref().map_or(0, |parts| parts.damaged.len()) + self.inventory.foreign.len();
        Before { runs: self.inventory.runs, cell_steps: self.inventory.cell_steps, damaged_parts }
    }
}

/// How a folder stood when a call began.
pub(crate) struct Before {
    runs: u64,
    cell_steps: u128,
    damaged_parts: usize,
}

impl Before {
    pub fn outcome(self, results: Results, failures: Vec<Failure>) -> Outcome {
        let runs_new = results.inventory.runs.saturating_sub(self.runs);
        let cell_steps_new = results.inventory.cell_steps.saturating_sub(self.cell_steps);
        Outcome { results, runs_new, cell_steps_new, damaged_parts: self.damaged_parts, failures }
    }
}

impl Runner {
    /// The name of the folder, inside one of results, that is set aside for the output of cluster jobs.
    #[doc(hidden)]
    pub const SLURM_LOGS: &str = Folder::SLURM_LOGS;

    /// A runner for the loader's models, with the fastest back end and all of the machine.
    pub fn new(loader: Loader) -> Self {
        Self {
            loader: loader.with_parquet(tables::read_parquet),
            backend: Backend::fastest(),
            resources: None,
            executor: None,
            shard: None,
            force: false,
            watch: Watch::default(),
        }
    }

    /// Its loader, which also reads Parquet, as a `posterior` design needs.
    pub fn loader(&self) -> &Loader {
        &self.loader
    }

    /// Chooses the back end.
    pub fn backend(self, backend: Backend) -> Self {
        Self { backend, ..self }
    }

    /// Limits threads and memory.
    pub fn resources(self, resources: Resources) -> Self {
        Self { resources: Some(resources), ..self }
    }

    /// Has the runs made elsewhere. They are stored here all the same.
    pub fn executor(self, executor: impl Executor + 'static) -> Self {
        Self { executor: Some(Arc::new(executor)), ..self }
    }

    /// Runs just one share, into a folder of its own inside the one that is given.
    pub fn shard(self, shard: Option<Shard>) -> Self {
        Self { shard, ..self }
    }

    /// Whether to discard what epigrid wrote to a folder earlier.
    pub fn force(self, force: bool) -> Self {
        Self { force, ..self }
    }

    /// Once the flag is set, calls store what is finished and return [`Error::Interrupted`](crate::Error::Interrupted).
    pub fn stop_on(mut self, flag: Arc<AtomicBool>) -> Self {
        self.watch.stop = flag;
        self
    }

    /// Has `observer` called many times a second, on the calling thread.
    pub fn observe(mut self, observer: impl Fn(Progress) + Send + Sync + 'static) -> Self {
        self.watch.observer = Some(Arc::new(observer));
        self
    }

    /// Makes every check that [`Self::run`] makes, and writes nothing.
    pub fn forecast(&self, experiment: &Experiment, out: &Path) -> Result<Forecast> {
        let Prepared { folder, mut plan, runs_at_once, .. } = self.prepare(experiment, out)?;
        let Found { inventory: Inventory { runs, runs_missing, .. }, outdated, .. } =
            self.inspect(&folder, &mut plan, &env::temp_dir())?;
        Ok(Forecast {
            folder: folder.path().into(),
            runs_done: runs,
            runs_missing,
            is_unfinished: outdated == Outdated::Results,
            memory: plan.memory,
            runs_at_once,
        })
    }

    /// Does the runs that the folder lacks, and writes its tables.
    pub fn run(&self, experiment: &Experiment, out: &Path) -> Result<Outcome> {
        let Prepared { folder, mut plan, resources, .. } = self.prepare(experiment, out)?;
        let lock = Lock::acquire(&folder, &self.watch)?;
        let found = self.inspect(&folder, &mut plan, lock.staging().path())?;
        let (plan, before) = (Arc::new(plan), found.before());
        if let Found {
            outdated: outdated @ (Outdated::Nothing | Outdated::Comments),
            earlier: Some(mut manifest),
            parts: Some(parts),
            inventory,
        } = found
        {
            if outdated == Outdated::Comments {
                store::reword(&folder, &lock, &mut manifest, &plan.experiment)?;
            }
            return Ok(before.outcome(Results::whole(self, folder, manifest, plan, parts, inventory), Vec::new()));
        }

        // These may fail, so they come before anything is discarded.
        let mut scheduler = Scheduler::new(self, &plan, resources)?;
        if self.force && found.earlier.is_some() {
            scheduler.check_workers()?;
        }
        let (mut writer, mut inventory) = self.begin(&folder, lock, found, &plan)?;
        let (mut progress, mut failures) =
            (Progress { stage: Stage::Running, done: 0, total: 0, cell_steps: 0 }, Vec::new());
        // With adaptive replicas each round brings every open point to its next checkpoint.
        while inventory.runs_missing > 0 {
            let had = inventory.runs;
            (progress.done, progress.total) = (had, had + inventory.runs_missing);
            let batches = std::mem::take(&mut inventory.missing);
            let ran = scheduler.run(batches, &mut |blocks| writer.add(blocks), &mut progress);
            // What was finished is kept, whatever stopped the rest.
            let committed = writer.commit();
            failures = ran.and_then(|failures| committed.map(|()| failures))?;
            self.watch.check()?;
            inventory = Inventory::scan(&plan, &writer.parts, &self.watch)?;
            if inventory.runs <= had && !scheduler.stop_postponing() {
                break;
            }
        }
        Ok(before.outcome(self.finish(writer, plan.clone(), inventory, &scheduler.pool.threads)?, failures))
    }

    /// What the runs may take. An executor's workers see to their own memory.
    pub(crate) fn allowance(&self) -> Resources {
        let own = self.available();
        if self.executor.is_some() { Resources { memory: Bytes(u64::MAX), ..own } } else { own }
    }

    fn prepare(&self, experiment: &Experiment, out: &Path) -> Result<Prepared> {
        let folder = Folder::new(&self.shard.map_or(out.into(), |shard| out.join(shard.folder_name())));
        if experiment.calibration().is_some() {
            return Err(Error::Refused("this experiment has a `[calibrate]` table, so it is for `epigrid calibrate`. To run scenarios from the result, add a `[design]` of `kind` \"posterior\"".into()));
        }
        let (resources, experiment) = (self.allowance(), &self.experiment_for(&folder, experiment));
        // Going through a million points takes seconds, and a grid that is too large tends to be at either end.
        for index in [0, experiment.points() - 1] {
            resources.runs_at_once(Bytes(
                experiment.point(index)?.scenario().memory(self.backend, experiment.max_steps()),
            ))?;
        }
        folder.refuse_foreign()?;
        let plan = Plan::survey(experiment, self.shard.unwrap_or(Shard::WHOLE), self)?;
        Ok(Prepared { runs_at_once: resources.runs_at_once(plan.memory)?, folder, plan, resources })
    }

    /// The experiment with the random stream of the runs that it is to be added to.
    pub(crate) fn experiment_for(&self, folder: &Folder, experiment: &Experiment) -> Experiment {
        if self.force { experiment.clone() } else { folder.with_own_stream(experiment) }
    }

    pub(crate) fn available(&self) -> Resources {
        self.resources.unwrap_or_else(Resources::detect)
    }

    /// Compares a folder with a plan, and numbers the plan's points as the folder does. It may write to `scratch`.
    pub(crate) fn inspect(&self, folder: &Folder, plan: &mut Plan, scratch: &Path) -> Result<Found> {
        let stored = if self.force { folder.manifest_to_replace(plan)? } else { folder.manifest()? };
        let Some((earlier, copies_agree)) = stored.clone().filter(|_| !self.force) else {
            let earlier = stored.map(|(manifest, _)| manifest);
            folder.refuse_obstacles(earlier.as_ref(), &plan.experiment)?;
            let inventory = Inventory::scan(plan, &Parts::default(), &self.watch)?;
            return Ok(Found { earlier, parts: None, inventory, outdated: Outdated::Results });
        };
        let differs = |difference: String| folder.refuse_other(&difference);
        if earlier.calibration {
            return Err(folder.refuse("holds a calibration, not a sweep; choose another `--out`"));
        }
        if earlier.shard() != self.shard {
            let name = |shard: Option<Shard>| shard.map_or("the whole".into(), |shard| format!("shard {shard}"));
            return Err(differs(format!("it is {}, not {}", name(earlier.shard()), name(self.shard))));
        }
        let (experiment, order) = folder.experiment(&earlier, &self.loader)?;
        let indices = locate_points(&experiment, &plan.experiment, &self.watch)?.map_err(differs)?;
        folder.check_stream(&earlier, &plan.experiment)?;
        plan.renumber(&order.iter().map(|&index| indices[index as usize]).collect::<Vec<_>>());

        let parts = folder.parts(&earlier, plan, scratch, &self.watch)?;
        let inventory = Inventory::scan(plan, &parts, &self.watch)?;
        let outdated = if copies_agree
            && inventory.runs_missing == 0
            && parts.damaged.is_empty()
            && inventory.foreign.is_empty()
        {
            let now = Manifest::new(plan, self.shard);
            folder.outdated(&earlier, &now, plan.experiment.is_same_as(&experiment), &self.watch)?
        } else {
            Outdated::Results
        };
        if outdated != Outdated::Nothing {
            folder.refuse_obstacles(Some(&earlier), &plan.experiment)?;
        }
        Ok(Found { earlier: Some(earlier), parts: Some(parts), inventory, outdated })
    }

    /// Starts to write to a folder. Returns the writer, and the runs that the folder keeps.
    pub(crate) fn begin(
        &self,
        folder: &Folder,
        lock: Lock,
        found: Found,
        plan: &Arc<Plan>,
    ) -> Result<(Writer, Inventory)> {
        let Found { earlier: manifest, parts, inventory, .. } = found;
        let is_older = manifest.as_ref().is_some_and(|manifest| manifest.format_version < FORMAT_VERSION);
        let earlier = Earlier { manifest, parts, needs_rewrite: is_older || !inventory.foreign.is_empty() };
        let writer =
            Writer::begin(folder, lock, earlier, (plan.clone(), Manifest::new(plan, self.shard)), &self.watch)?;
        Ok((writer, Inventory { foreign: Vec::new(), ..inventory }))
    }

    /// Builds the tables from the stored runs, and lets go of the folder.
    pub(crate) fn finish(
        &self,
        mut writer: Writer,
        plan: Arc<Plan>,
        inventory: Inventory,
        threads: &ThreadPool,
    ) -> Result<Results> {
        let (folder, staging) = (writer.folder.path(), writer.staging());
        let target = tables::Target { folder, staging, format: Format::Parquet, experiment: plan.digest() };
        let runs = StoredRuns { plan: &plan, inventory: &inventory, parts: &writer.parts, watch: &self.watch };
        let tables = tables::build(runs, &target, threads, self.available().memory)?;
        writer.publish(tables, inventory.runs_missing == 0)?;
        Ok(Results::whole(self, writer.folder, writer.manifest, plan, writer.parts, inventory))
    }
}
