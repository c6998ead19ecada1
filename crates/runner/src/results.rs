//! A results folder, finished or not, as it stood when it was opened.

use std::{
    env,
    path::{Path, PathBuf},
    sync::Arc,
};

use epigrid_core::Value;
use epigrid_experiment::{DesignPoint, Experiment};

use crate::{
    Format, Runner, Shard, Table,
    error::{Error, Result},
    inventory::{Inventory, StoredRuns, for_each_row},
    plan::Plan,
    store::{self, Folder, Lock, Manifest, Parts, Staging},
    tables,
};

/// The runs of a folder.
pub struct Results {
    pub(crate) folder: Folder,
    pub(crate) manifest: Manifest,
    pub(crate) plan: Arc<Plan>,
    pub(crate) parts: Parts,
    pub(crate) inventory: Inventory,
    altered: Vec<PathBuf>,
    being_written: bool,
    pub(crate) runner: Runner,
}

/// What is done, what is missing, and whether the files are whole.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Status {
    /// Whether every run is there, and the tables are whole and hold them all.
    pub complete: bool,
    /// Whether another process is writing to the folder.
    pub being_written: bool,
    /// The version of the results format that the folder has.
    pub format_version: u32,
    /// The share of the experiment that the folder is for, if not all.
    pub shard: Option<Shard>,
    /// The runs that are there.
    pub runs: u64,
    /// The runs that are not; with adaptive replicas, at least.
    pub runs_missing: u64,
    /// The points that lack a run.
    pub points_unfinished: u64,
    /// With adaptive replicas, the points that have had `max` without reaching the precision.
    pub points_not_converged: u64,
    /// The runs that `max_steps` cut short.
    pub runs_cut_short: u64,
    /// The sum over the runs of width × height × steps.
    pub cell_steps: u128,
    /// Files that are missing, fail their checksum, or hold another experiment's results.
    pub damaged: Vec<PathBuf>,
}

impl Runner {
    /// Opens a results folder, and checks every file. It changes nothing, and may be used while a run goes on.
    pub fn open(&self, path: &Path) -> Result<Results> {
        let folder = Folder::new(path);
        let (manifest, copies_agree) = folder.sweep_manifest()?;
        let results = self.open_runs(folder.clone(), manifest)?;
        let mut altered = folder.altered_files(&results.manifest, &self.watch)?;
        altered.extend((results.manifest.complete && !copies_agree).then(|| folder.manifest_path()));
        Ok(Results { altered, being_written: Lock::is_held(&folder), ..results })
    }

    /// Like [`Self::open`], without a look at the public files.
    pub(crate) fn open_runs(&self, folder: Folder, manifest: Manifest) -> Result<Results> {
        let (experiment, order) = folder.experiment(&manifest, &self.loader)?;
        let mut plan = Plan::survey(&experiment, manifest.shard().unwrap_or(Shard::WHOLE), self)?;
        plan.stream_version = manifest.stream_version;
        plan.renumber(&order);
        let parts = folder.parts(&manifest, &plan, &env::temp_dir(), &self.watch)?;
        let inventory = Inventory::scan(&plan, &parts, &self.watch)?;
        Ok(Results::whole(self, folder, manifest, Arc::new(plan), parts, inventory))
    }

    /// The shards whose folders lie in this one.
    #[doc(hidden)]
    pub fn shards_in(&self, path: &Path) -> Result<Vec<Shard>> {
        if path.is_dir() { Folder::new(path).shards() } else { Ok(Vec::new()) }
    }

    /// Whether runs were ever started in this folder.
    #[doc(hidden)]
    pub fn is_started(&self, path: &Path) -> Result<bool> {
        Ok(path.is_dir() && Folder::new(path).manifest()?.is_some())
    }
}

impl Results {
    pub(crate) fn whole(
        runner: &Runner,
        folder: Folder,
        manifest: Manifest,
        plan: Arc<Plan>,
        parts: Parts,
        inventory: Inventory,
    ) -> Self {
        // Results can outlive the executor's workers.
        let mut runner = runner.clone();
        runner.executor = None;
        Self { folder, manifest, plan, parts, inventory, altered: Vec::new(), being_written: false, runner }
    }

    pub(crate) fn stored_runs(&self) -> StoredRuns<'_> {
        StoredRuns { plan: &self.plan, inventory: &self.inventory, parts: &self.parts, watch: &self.runner.watch }
    }

    /// Where the folder is.
    pub fn path(&self) -> &Path {
        self.folder.path()
    }

    /// The experiment that it holds.
    pub fn experiment(&self) -> &Experiment {
        &self.plan.experiment
    }

    /// How it stands.
    pub fn status(&self) -> Status {
        let inventory = &self.inventory;
        let damaged = [self.parts.damaged.as_slice(), &inventory.foreign, &self.altered].concat();
        let unfinished = inventory.missing.chunk_by(|a, b| a.point == b.point).count() as u64;
        let not_converged = inventory.stops.iter().filter(|stop| stop.wanted > 0 && !stop.converged).count() as u64;
        Status {
            complete: self.manifest.complete && inventory.runs_missing == 0 && damaged.is_empty(),
            being_written: self.being_written,
            format_version: self.manifest.format_version,
            shard: self.manifest.shard(),
            runs: inventory.runs,
            runs_missing: inventory.runs_missing,
            points_unfinished: unfinished,
            points_not_converged: not_converged.saturating_sub(unfinished),
            runs_cut_short: inventory.cut_short,
            cell_steps: inventory.cell_steps,
            damaged,
        }
    }

    /// The place in [`Self::experiment`] of the point that the tables give this number.
    pub fn index_of(&self, point: u32) -> Result<usize> {
        let last = self.plan.points.len() - 1;
        let planned = self.plan.points.get(point as usize);
        planned
            .map(|planned| planned.index as usize)
            .ok_or_else(|| self.folder.refuse(format!("has no point {point}: they go from 0 to {last}")))
    }

    /// The point of one of the experiment's runs, and that run's outputs if it is done. An output that was added to the
    /// model after the run was made is null.
    pub fn find_run(&mut self, point: u32, replica: u32) -> Result<(DesignPoint, Option<Vec<Value>>)> {
        let found = self.plan.experiment.point(self.index_of(point)?)?;
        self.folder.check_stream(&self.manifest, self.experiment())?;
        let last = self.experiment().replicas().max - 1;
        if replica > last {
            return Err(self.folder.refuse(format!("has no replica {replica}: they go from 0 to {last}")));
        }
        let (mut groups, mut outputs) = (self.stored_runs().groups()?, None);
        while let Some(mut group) = groups.next_of(point)? {
            group.runs.retain(|run| run.replica == replica);
            for_each_row(&self.plan, &group, |_, row| {
                outputs = Some(row.to_vec());
                Ok(())
            })?;
        }
        Ok((found, outputs))
    }

    /// The first rows of the summary table.
    pub fn summary(&mut self, most_rows: usize) -> Result<Table> {
        tables::summary_head(self.stored_runs(), most_rows)
    }

    /// Writes the tables of the runs that are there to another folder, and returns their paths.
    pub fn export(&mut self, out: &Path, format: Format) -> Result<Vec<PathBuf>> {
        let resources = self.runner.available();
        export(out, format, &tables::OF_A_SWEEP, (self.plan.digest(), self.runner.force), |target| {
            let mut built = tables::build(self.stored_runs(), target, &resources.pool()?, resources.memory)?;
            if let Some((name, value)) = self.baseline() {
                let baselines = self.plan.experiment.baselines(&name, &value)?;
                built.push(tables::effects(self.stored_runs(), &baselines, 0, target)?.0);
            }
            Ok(built)
        })
    }
}

/// Has `build` write tables, with names among `stems`, to a folder that is not one of results.
pub(crate) fn export(
    out: &Path,
    format: Format,
    stems: &[&str],
    (experiment, force): (u64, bool),
    build: impl FnOnce(&tables::Target<'_>) -> Result<Vec<(String, store::Staged)>>,
) -> Result<Vec<PathBuf>> {
    let folder = Folder::new(out);
    if out.exists() && !out.is_dir() || format == Format::Parquet && folder.private().exists() {
        return Err(folder.refuse("is a file or a results folder; export to another folder"));
    }
    let earlier = folder.tables(format, stems)?;
    if let Some(name) = earlier.first().filter(|_| !force) {
        return Err(folder.refuse(format!("already has `{name}`; `--force` replaces it")));
    }
    store::create_folder(out)?;
    let staging = Staging::new(out);
    let target = tables::Target { folder: out, staging: &staging, format, experiment };
    let built = build(&target)?;
    // What is left of another export would pass for part of this one.
    let (series, others): (Vec<_>, Vec<_>) = earlier
        .iter()
        .filter(|name| built.iter().all(|(new, _)| new != *name))
        .partition(|name| name.starts_with(tables::SERIES));
    if let Some(name) = others.first() {
        return Err(folder.refuse(format!("has a `{name}`, and these results have none to replace it; move it away")));
    }
    series.into_iter().try_for_each(|name| staging.remove(&out.join(name)))?;
    built.into_iter().map(|(name, staged)| staged.install().map(|()| out.join(name))).collect::<Result<_, Error>>()
}
