//! Running a calibration into a results folder: check the folder, continue the search, and write the tables.

use std::{path::Path, sync::Arc};

use epigrid_experiment::{Experiment, internal};

use super::{
    Calibrated, calibration_of,
    memory_check::{check_memory, start_workers},
    search::{Search, StateFile},
};
use crate::{
    error::Result,
    execute::Forecast,
    plan::{Plan, Settings, Shard},
    store::{self, ExistingContents, Folder, Lock, Manifest, Outdated, PartSet, Writer},
    tables::TableTarget,
};

/// How a folder compares with a calibration, before anything is changed.
struct Inspection {
    plan: Arc<Plan>,
    manifest: Option<Manifest>,
    /// The search to continue. There is none in a new folder, or with `force`.
    search: Option<Search>,
    outdated: Outdated,
}

fn inspect(settings: &Settings, folder: &Folder, experiment: &Experiment) -> Result<Inspection> {
    let plan = Arc::new(Plan::new(experiment, Shard::WHOLE, settings)?);
    let stored = folder.manifest_for_writing(&plan, settings.force)?;
    let Some((manifest, copies_agree)) = stored.clone().filter(|_| !settings.force) else {
        let manifest = stored.map(|(manifest, _)| manifest);
        folder.check_for_name_clashes(manifest.as_ref(), experiment)?;
        return Ok(Inspection { plan, manifest, search: None, outdated: Outdated::Results });
    };
    if !manifest.calibration {
        return Err(folder.refuse_other_experiment("it is a sweep, not a calibration"));
    }
    let (stored, _) = folder.experiment(&manifest, &settings.loader)?;
    if let Some(conflict) = internal::calibration_conflict(experiment, &stored) {
        return Err(folder.refuse_other_experiment(conflict));
    }
    folder.check_stream(&manifest, experiment)?;
    // If the state is damaged, the search starts again and reaches the same result.
    let search = Search::load(folder, &manifest, &plan)?.map_or_else(|| Search::new(&plan), Ok)?;
    let (runs, max_runs) = (search.runs(), calibration_of(experiment)?.max_runs);
    if runs > max_runs {
        return Err(
            folder.refuse_other_experiment(format!("it has made {runs} runs, and `max_runs` is now {max_runs}"))
        );
    }
    let finished = (copies_agree && search.has_bands() && search.is_over(max_runs)).then_some(&stored);
    let outdated = folder.outdated(&manifest, finished, &plan, &settings.monitor)?;
    Ok(Inspection { plan, manifest: Some(manifest), search: Some(search), outdated })
}

pub fn forecast(settings: &Settings, experiment: &Experiment, out: &Path) -> Result<Forecast> {
    let (folder, max_runs) = (Folder::new(out), calibration_of(experiment)?.max_runs);
    let (memory, resources) = check_memory(settings, experiment)?;
    folder.refuse_unrelated_folder()?;
    let Inspection { plan, search, outdated, .. } =
        inspect(settings, &folder, &folder.with_stored_stream(experiment, settings.force))?;
    let (search, runs_at_once) = (search.map_or_else(|| Search::new(&plan), Ok)?, resources.runs_at_once(memory)?);
    let (runs_done, is_unfinished) = (search.runs(), outdated == Outdated::Results);
    let runs_missing = if search.is_over(max_runs) { 0 } else { max_runs - runs_done };
    Ok(Forecast { folder: out.into(), runs_done, runs_missing, is_unfinished, memory, runs_at_once })
}

pub fn calibrate(settings: &Settings, experiment: &Experiment, out: &Path) -> Result<Calibrated> {
    let folder = Folder::new(out);
    let experiment = &folder.with_stored_stream(experiment, settings.force);
    let mut runner = start_workers(settings, experiment)?;
    folder.refuse_unrelated_folder()?;
    let lock = Lock::acquire(&folder, &settings.monitor)?;
    let Inspection { plan, manifest, search, outdated } = inspect(settings, &folder, experiment)?;
    let parts = search.is_some().then(|| PartSet::empty(&folder.private()));
    let mut search = search.map_or_else(|| Search::new(&plan), Ok)?;
    if let Some(mut manifest) = manifest.clone().filter(|_| outdated != Outdated::Results) {
        if outdated == Outdated::Comments {
            store::update_comments(&folder, &lock, &mut manifest, experiment)?;
        }
        return Ok(Calibrated::new(settings, &folder, manifest, plan, search));
    }

    let runs_before = search.runs();
    if search.migrate(&plan)? {
        // The state must have its identity before the manifest changes to a format that requires one.
        StateFile { folder: &folder, staging: lock.staging() }.save(&search)?;
    }
    let existing = ExistingContents { manifest, parts, needs_rewrite: false };
    let mut writer = Writer::begin(&folder, lock, existing, plan.clone(), None, &settings.monitor)?;
    let file = StateFile { folder: &folder, staging: writer.staging() };
    search.run(experiment, &mut runner, &file)?;
    if !search.has_bands() {
        search.add_bands(experiment, &mut runner).and_then(|()| file.save(&search))?;
    }
    let (runs_new, calibrated) = (
        search.runs() - runs_before,
        Calibrated::new(settings, &folder, writer.manifest.clone(), plan.clone(), search),
    );
    let tables = calibrated.write_tables(&TableTarget::in_results(&folder, writer.staging(), &plan))?;
    writer.publish(tables, true)?;
    Ok(Calibrated { manifest: writer.manifest, runs_new, ..calibrated })
}
