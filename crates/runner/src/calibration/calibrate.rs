//! Running a calibration into a results folder: check the folder, continue the search, and write the tables.

use std::{
    path::Path,
    sync::{Arc, atomic::AtomicBool},
    time::{Duration, Instant},
};

use epigrid_experiment::{Calibration, Experiment, internal};

use super::{
    Calibrated,
    abc_smc::{DistanceFn, SearchConfig, run_generations},
    calibration_of,
    distance::Simulator,
    memory_check::{check_memory, start_workers},
    population::SearchState,
    state_file,
};
use crate::{
    error::Result,
    execute::{Forecast, WorkerPool},
    plan::{Plan, Settings, Shard},
    store::{self, ExistingContents, Folder, Lock, Manifest, Outdated, PartSet, Writer},
    tables::TableTarget,
};

/// How often the state is saved. The interval grows if saving would otherwise take over a tenth of the time.
const SAVE_INTERVAL: Duration = Duration::from_secs(1);

/// How a folder compares with a calibration, before anything is changed.
struct Inspection {
    plan: Arc<Plan>,
    manifest: Option<Manifest>,
    /// The search to continue. There is none in a new folder, or with `force`.
    search: Option<SearchState>,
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
    let search = state_file::load(folder, &manifest, &plan)?.unwrap_or_default();
    let (runs, max_runs) = (search.runs(), calibration_of(experiment)?.max_runs);
    if runs > max_runs {
        return Err(
            folder.refuse_other_experiment(format!("it has made {runs} runs, and `max_runs` is now {max_runs}"))
        );
    }
    let finished = (copies_agree && search.bands.is_some()).then_some(&stored);
    let outdated = folder.outdated(&manifest, finished, &plan, &settings.monitor)?;
    Ok(Inspection { plan, manifest: Some(manifest), search: Some(search), outdated })
}

pub fn forecast(settings: &Settings, experiment: &Experiment, out: &Path) -> Result<Forecast> {
    let (folder, max_runs) = (Folder::new(out), calibration_of(experiment)?.max_runs);
    let (memory, runs_at_once) = check_memory(settings, experiment)?;
    folder.refuse_unrelated_folder()?;
    let inspection = inspect(settings, &folder, &folder.with_stored_stream(experiment, settings.force))?;
    let (search, is_unfinished) = (inspection.search.unwrap_or_default(), inspection.outdated == Outdated::Results);
    let runs_missing = if search.is_over(max_runs) { 0 } else { max_runs - search.runs() };
    Ok(Forecast { folder: out.into(), runs_done: search.runs(), runs_missing, is_unfinished, memory, runs_at_once })
}

pub fn calibrate(settings: &Settings, experiment: &Experiment, out: &Path) -> Result<Calibrated> {
    let folder = Folder::new(out);
    let experiment = &folder.with_stored_stream(experiment, settings.force);
    let pool = start_workers(settings, experiment)?;
    folder.refuse_unrelated_folder()?;
    let lock = Lock::acquire(&folder, &settings.monitor)?;
    let Inspection { plan, manifest, search, outdated } = inspect(settings, &folder, experiment)?;
    let (parts, mut search) = (search.is_some().then(|| PartSet::empty(&folder.private())), search.unwrap_or_default());
    if let Some(mut manifest) = manifest.clone().filter(|_| outdated != Outdated::Results) {
        if outdated == Outdated::Comments {
            store::update_comments(&folder, &lock, &mut manifest, experiment)?;
        }
        return Ok(Calibrated::new(settings, &folder, manifest, plan, search));
    }

    let runs_before = search.runs();
    if search.identity.replace(state_file::identity(&plan)?).is_none() && runs_before > 0 {
        // A format 1 state has no identity. It must get one before the manifest changes to a format that requires it.
        state_file::save(&search, &folder, lock.staging())?;
    }
    let existing = ExistingContents { manifest, parts, needs_rewrite: false };
    let mut writer = Writer::begin(&folder, lock, existing, plan.clone(), None, &settings.monitor)?;
    search_and_save(&mut search, experiment, pool, &writer)?;
    let mut calibrated = Calibrated::new(settings, &folder, writer.manifest.clone(), plan.clone(), search.clone());
    if search.bands.is_none() {
        search.bands = Some(calibrated.replay()?);
        calibrated.search.bands.clone_from(&search.bands);
        state_file::save(&search, &folder, writer.staging())?;
    }
    let tables = calibrated.write_tables(&TableTarget::in_results(&folder, writer.staging(), &plan))?;
    writer.publish(tables, true)?;
    Ok(Calibrated { manifest: writer.manifest, runs_new: search.runs() - runs_before, ..calibrated })
}

/// Continues a search. Its state is saved at intervals and at the end, even after an error or an interruption.
fn search_and_save(search: &mut SearchState, experiment: &Experiment, pool: WorkerPool, writer: &Writer) -> Result<()> {
    let calibration @ &Calibration { particles, max_runs, .. } = calibration_of(experiment)?;
    let config = SearchConfig { seed: experiment.seed(), dimensions: calibration.priors.len(), particles, max_runs };
    let simulator = Simulator::new(experiment, calibration, pool.backend);
    let distance_of: DistanceFn = Arc::new(move |shares: &[f64], seed, tolerance, cancel: &AtomicBool| {
        simulator.start(shares, seed, cancel).map_or((None, 0), |mut run| (run.distance(tolerance), run.cell_steps()))
    });
    let save = |search: &SearchState| state_file::save(search, &writer.folder, writer.staging());
    let mut next_save = Instant::now() + SAVE_INTERVAL;
    let ended = run_generations(search, config, &distance_of, &pool, |search| {
        let started = Instant::now();
        if started >= next_save {
            save(search)?;
            next_save = Instant::now() + SAVE_INTERVAL.max(10 * started.elapsed());
        }
        Ok(())
    });
    save(search).and(ended.map(drop))
}
