//! Running a sweep into a results folder: check the experiment, make the missing runs, and write the tables.

use std::{
    env,
    path::{Path, PathBuf},
    sync::Arc,
};

use epigrid_experiment::Experiment;

use super::{
    folder_update::{FolderUpdate, Inspection, Outcome},
    scheduler::Scheduler,
};
use crate::{
    error::{Error, Result},
    plan::{Bytes, Plan, Progress, Resources, Settings, Shard, Stage},
    results::Results,
    store::{self, Folder, Lock, Outdated},
};

/// What a sweep or a calibration would do.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Forecast {
    /// The folder that it would write to.
    pub folder: PathBuf,
    /// The number of runs that are already stored.
    pub runs_done: u64,
    /// The number of runs that it would make. With adaptive replicas this is a lower bound.
    pub runs_missing: u64,
    /// Whether there are runs to make or tables to write. Tables may be outdated even if no run is missing.
    pub is_unfinished: bool,
    /// The most memory that one run needs.
    pub memory: Bytes,
    /// How many runs would be in flight at once.
    pub runs_at_once: usize,
}

/// Makes every check that does not need the folder's stored runs.
fn prepare(settings: &Settings, resources: Resources, experiment: &Experiment, out: &Path) -> Result<(Folder, Plan)> {
    let folder = Folder::new(&settings.shard.map_or(out.into(), |shard| out.join(shard.folder_name())));
    if experiment.calibration().is_some() {
        return Err(Error::Refused("this experiment has a `[calibrate]` table, so it is for `epigrid calibrate`. To run scenarios from the result, add a `[design]` of `kind` \"posterior\"".into()));
    }
    let experiment = &folder.with_stored_stream(experiment, settings.force);
    // Checking a million points takes seconds, so try the two ends first, where a grid that is too large tends to be.
    for index in [0, experiment.points() - 1] {
        let memory = experiment.point(index)?.scenario().memory(settings.backend, experiment.max_steps());
        resources.runs_at_once(Bytes(memory))?;
    }
    folder.refuse_unrelated_folder()?;
    let plan = Plan::new(experiment, settings.shard.unwrap_or(Shard::WHOLE), settings)?;
    resources.runs_at_once(plan.memory).map(|_| (folder, plan))
}

pub fn forecast_sweep(settings: &Settings, experiment: &Experiment, out: &Path) -> Result<Forecast> {
    let resources = settings.resources_for_runs();
    let (folder, mut plan) = prepare(settings, resources, experiment, out)?;
    let Inspection { counts, outdated, .. } = Inspection::new(settings, &folder, &mut plan, &env::temp_dir())?;
    Ok(Forecast {
        folder: folder.path().into(),
        runs_done: counts.runs,
        runs_missing: counts.runs_missing,
        is_unfinished: outdated == Outdated::Results,
        memory: plan.memory,
        runs_at_once: resources.runs_at_once(plan.memory)?,
    })
}

pub fn run_sweep(settings: &Settings, experiment: &Experiment, out: &Path) -> Result<Outcome> {
    let resources = settings.resources_for_runs();
    let (folder, mut plan) = prepare(settings, resources, experiment, out)?;
    let lock = Lock::acquire(&folder, &settings.monitor)?;
    let inspection = Inspection::new(settings, &folder, &mut plan, lock.staging().path())?;
    let (plan, outdated) = (Arc::new(plan), inspection.outdated);
    if outdated != Outdated::Results
        && let Inspection { manifest: Some(mut manifest), parts: Some(parts), counts, .. } = inspection
    {
        if outdated == Outdated::Comments {
            store::update_comments(&folder, &lock, &mut manifest, &plan.experiment)?;
        }
        let results = Results::new(settings, folder, manifest, plan, parts, counts);
        return Ok(Outcome { results, runs_new: 0, cell_steps_new: 0, damaged_parts: 0, failures: Vec::new() });
    }

    // Starting the workers may fail, so it comes before `force` discards anything.
    let mut scheduler = Scheduler::new(settings, &plan, resources)?;
    if settings.force && inspection.manifest.is_some() {
        scheduler.check_workers()?;
    }
    let mut update = FolderUpdate::begin(settings, &folder, lock, inspection, &plan)?;
    let (mut progress, mut failures) = (Progress::new(Stage::Running, 0), Vec::new());
    // With adaptive replicas, each round takes every unfinished point to its next checkpoint.
    while update.counts.runs_missing > 0 {
        let runs_before = update.counts.runs;
        (progress.done, progress.total) = (runs_before, runs_before + update.counts.runs_missing);
        let batches = std::mem::take(&mut update.counts.missing);
        let ran = scheduler.run(batches, &mut |blocks| update.writer.add(blocks), &mut progress);
        // Finished runs are stored even if the round ended in an error.
        let committed = update.writer.commit();
        failures = ran.and_then(|failures| committed.map(|()| failures))?;
        settings.monitor.check_stop()?;
        update.recount()?;
        if update.counts.runs <= runs_before && !scheduler.stop_postponing() {
            break;
        }
    }
    update.finish(&scheduler.pool.threads, failures)
}
