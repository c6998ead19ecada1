//! [`Results`]: reading a sweep's results folder, finished or not.

use std::{
    env,
    path::{Path, PathBuf},
    sync::Arc,
};

use epigrid_core::Value;
use epigrid_experiment::{
    DesignPoint, Experiment,
    internal::{self, Baselines},
};

use crate::{
    analysis::{RunCounts, StoredRuns},
    error::{Error, Result},
    plan::{Plan, Settings, Shard},
    store::{self, Folder, Format, Lock, Manifest, PartSet},
    tables::{self, Comparison, Table, TableTarget},
};

/// A sweep's results folder, as it was when it was opened.
pub struct Results {
    pub(crate) folder: Folder,
    pub(crate) manifest: Manifest,
    pub(crate) plan: Arc<Plan>,
    pub(crate) parts: PartSet,
    pub(crate) counts: RunCounts,
    /// The public files that differ from what the manifest says.
    altered: Vec<PathBuf>,
    being_written: bool,
    pub(crate) settings: Settings,
}

/// Which runs are done, which are missing, and whether the files are intact.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Status {
    /// Whether every run is stored, and the tables are intact and hold all of them.
    pub complete: bool,
    /// Whether another process is writing to the folder.
    pub being_written: bool,
    /// The version of the results format that the folder has.
    pub format_version: u32,
    /// The folder's shard, unless it holds the whole experiment.
    pub shard: Option<Shard>,
    /// The number of stored runs.
    pub runs: u64,
    /// The number of missing runs. With adaptive replicas this is a lower bound.
    pub runs_missing: u64,
    /// The number of points that lack a run.
    pub points_unfinished: u64,
    /// With adaptive replicas, the number of points that reached `max` without reaching the precision.
    pub points_not_converged: u64,
    /// The number of runs that `max_steps` cut short.
    pub runs_cut_short: u64,
    /// The sum over the runs of width × height × steps.
    pub cell_steps: u128,
    /// Files that are missing, fail their checksum, or hold another experiment's results.
    pub damaged: Vec<PathBuf>,
}

impl Results {
    pub(crate) fn new(
        settings: &Settings,
        folder: Folder,
        manifest: Manifest,
        plan: Arc<Plan>,
        parts: PartSet,
        counts: RunCounts,
    ) -> Self {
        // The results may outlive the executor's workers.
        let settings = Settings { executor: None, ..settings.clone() };
        Self { folder, manifest, plan, parts, counts, altered: Vec::new(), being_written: false, settings }
    }

    pub(crate) fn open(settings: &Settings, path: &Path) -> Result<Self> {
        let folder = Folder::new(path);
        let (manifest, copies_agree) = folder.sweep_manifest()?;
        let results = Self::open_runs(settings, folder.clone(), manifest)?;
        let altered = folder.damaged_public_files(&results.manifest, copies_agree, &settings.monitor)?;
        Ok(Self { altered, being_written: Lock::is_held(&folder), ..results })
    }

    /// Opens the stored runs without checking the public files.
    pub(crate) fn open_runs(settings: &Settings, folder: Folder, manifest: Manifest) -> Result<Self> {
        let plan = folder.stored_plan(&manifest, settings)?;
        let parts = folder.parts(&manifest, &plan, &env::temp_dir(), &settings.monitor)?;
        let counts = RunCounts::scan(&plan, &parts, &settings.monitor)?;
        Ok(Self::new(settings, folder, manifest, Arc::new(plan), parts, counts))
    }

    /// Opens a folder to add tables to it.
    pub(crate) fn open_locked(settings: &Settings, path: &Path) -> Result<(Self, Lock)> {
        loop {
            let results = Self::open(settings, path)?;
            let lock = Lock::acquire(&results.folder, &settings.monitor)?;
            // Another writer may have changed the folder after it was opened and before it was locked.
            if results.folder.manifest()?.is_some_and(|(manifest, _)| manifest == results.manifest) {
                return Ok((results, lock));
            }
        }
    }

    /// Opens a folder and adds the effects tables to it. Each of `baseline` is `NAME=VALUE`.
    pub(crate) fn compare(
        settings: &Settings,
        path: &Path,
        baseline: &[String],
        max_points: usize,
    ) -> Result<(Self, Comparison)> {
        let ((mut results, lock), folder) = (Self::open_locked(settings, path)?, Folder::new(path));
        let conditions = baseline.iter().map(|condition| internal::split_condition(results.experiment(), condition));
        let conditions = conditions.collect::<Result<Vec<_>, _>>()?;
        let baselines = results.baselines(&conditions)?;
        let target = TableTarget::in_results(&folder, lock.staging(), &results.plan);
        let (comparison, staged) = tables::compare(results.stored_runs(), &baselines, max_points, Some(&target))?;
        let mut conditions = conditions.into_iter();
        (results.manifest.baseline, results.manifest.more_baseline) = (conditions.next(), conditions.collect());
        store::add_tables(&folder, &lock, &mut results.manifest, staged)?;
        Ok((results, comparison))
    }

    pub(crate) fn baselines(&self, conditions: &[(String, String)]) -> Result<Baselines> {
        let refuse = |message: &str| Err(Error::Refused(message.into()));
        match (conditions.iter().find(|(name, _)| name == "point"), conditions.len()) {
            (_, 0) => refuse("a baseline needs a key and its value"),
            (None, _) => Ok(Baselines::by_keys(self.experiment(), conditions)?),
            (Some(_), 2..) => refuse("`point` names the baseline by itself, so it takes no other key"),
            (Some(_), _) if self.experiment().points() == 1 => refuse("the experiment has no other point to compare"),
            (Some((_, number)), _) => match number.trim().parse() {
                Ok(number) => Ok(Baselines::one_point(self.experiment(), self.index_of(number)?)),
                Err(_) => refuse(&format!("`point` must be the number of a point, not {number:?}")),
            },
        }
    }

    pub(crate) fn stored_runs(&self) -> StoredRuns<'_> {
        StoredRuns { plan: &self.plan, counts: &self.counts, parts: &self.parts, monitor: &self.settings.monitor }
    }

    /// The keys and values that `effects.parquet` compares with, if the folder has that table for these runs.
    pub(crate) fn baseline(&self) -> Option<Vec<(String, String)>> {
        let first = self.manifest.baseline.as_ref().filter(|_| self.path().join("effects.parquet").exists())?;
        Some([first].into_iter().chain(&self.manifest.more_baseline).cloned().collect())
    }

    /// The folder's path.
    pub fn path(&self) -> &Path {
        self.folder.path()
    }

    /// The experiment that the folder holds.
    pub fn experiment(&self) -> &Experiment {
        &self.plan.experiment
    }

    /// How complete the folder is.
    pub fn status(&self) -> Status {
        let counts = &self.counts;
        let damaged = [self.parts.damaged.as_slice(), &counts.foreign, &self.altered].concat();
        let unfinished = counts.missing.chunk_by(|a, b| a.point == b.point).count() as u64;
        let not_converged =
            counts.targets.iter().filter(|target| target.wanted > 0 && !target.converged).count() as u64;
        Status {
            complete: self.manifest.complete && counts.runs_missing == 0 && damaged.is_empty(),
            being_written: self.being_written,
            format_version: self.manifest.format_version,
            shard: self.manifest.shard(),
            runs: counts.runs,
            runs_missing: counts.runs_missing,
            points_unfinished: unfinished,
            points_not_converged: not_converged.saturating_sub(unfinished),
            runs_cut_short: counts.cut_short,
            cell_steps: counts.cell_steps,
            damaged,
        }
    }

    /// Converts a point's number in the tables to its index in [`Self::experiment`].
    pub fn index_of(&self, point: u32) -> Result<usize> {
        let last = self.plan.points.len() - 1;
        let missing = || self.folder.refuse(format!("has no point {point}: they go from 0 to {last}"));
        Ok(self.plan.points.get(point as usize).ok_or_else(missing)?.index as usize)
    }

    /// The point of a run, and the run's outputs if it is stored. An output that the model gained after the run was
    /// made is null.
    pub fn find_run(&mut self, point: u32, replica: u32) -> Result<(DesignPoint, Option<Vec<Value>>)> {
        let found = self.plan.experiment.point(self.index_of(point)?)?;
        self.folder.check_stream(&self.manifest, self.experiment())?;
        let last = self.experiment().replicas().max - 1;
        if replica > last {
            return Err(self.folder.refuse(format!("has no replica {replica}: they go from 0 to {last}")));
        }
        let (mut groups, mut outputs) = (self.stored_runs().scan()?, None);
        while let Some(mut group) = groups.next_of(point)? {
            group.runs.retain(|run| run.replica == replica);
            group.for_each_run(self.experiment(), |_, row| {
                outputs = Some(row.to_vec());
                Ok(())
            })?;
        }
        Ok((found, outputs))
    }

    /// The first rows of the summary table.
    pub fn summary(&mut self, max_rows: usize) -> Result<Table> {
        tables::summary_head(self.stored_runs(), max_rows)
    }

    /// Writes the tables of the stored runs to another folder, and returns their paths.
    pub fn export(&mut self, out: &Path, format: Format) -> Result<Vec<PathBuf>> {
        tables::export(out, format, &self.plan, self.settings.force, |target| {
            let (threads, memory) = (self.settings.thread_pool()?, self.settings.resources().memory);
            let mut built = tables::build_tables(self.stored_runs(), target, &threads, memory)?;
            if let Some(conditions) = self.baseline() {
                built.extend(tables::compare(self.stored_runs(), &self.baselines(&conditions)?, 0, Some(target))?.1);
            }
            Ok(built)
        })
    }
}
