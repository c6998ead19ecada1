//! Fitting a model to counts, by approximate Bayesian computation with sequential Monte Carlo.
//!
//! The population is always the runs that came nearest to the data so far. A generation proposes runs until as many
//! again have beaten its worst, and keeps the better half of both, so the tolerance falls as fast as the model allows
//! (after Lenormand, Jabot and Deffuant 2013). The folder keeps that state, and so a stop anywhere changes nothing.

mod calibrated;
mod fit;
mod population;
mod proposal;
mod search;
#[cfg(test)]
mod tests;
mod trial;
mod verdict;

use std::{
    io,
    path::Path,
    sync::{Arc, atomic::AtomicBool},
    time::{Duration, Instant},
};

pub use calibrated::{Calibrated, CalibrationStatus};
use epigrid_experiment::{Calibration, Experiment};
pub use fit::{Fit, Score};
use population::Search;
use search::{Goal, Measure};
use trial::Trials;

use crate::{
    Bytes, Forecast, Format, Runner, Shard,
    error::{Error, IoContext, Result},
    execute::WorkerPool,
    plan::Plan,
    store::{self, Earlier, Folder, Lock, Manifest, Outdated, Parts, Staging, Writer, hex},
    tables::Target,
};

/// A kill costs this much work, or more where a state is so large that writing it takes over a tenth of that.
const KEEP_EVERY: Duration = Duration::from_secs(1);

/// What a folder holds of a calibration, before anything is changed.
struct Found {
    earlier: Option<Manifest>,
    plan: Plan,
    manifest: Manifest,
    /// The search to carry on. There is none in a new folder, or when starting over.
    search: Option<Search>,
    outdated: Outdated,
}

impl Runner {
    /// Carries the calibration in a folder on to its `max_runs`, and writes its tables.
    ///
    /// All runs are made on this machine, into `out` itself: an executor and a shard are for sweeps only.
    pub fn calibrate(&self, experiment: &Experiment, out: &Path) -> Result<Calibrated> {
        let folder = Folder::new(out);
        let experiment = &self.experiment_for(&folder, experiment);
        let pool = self.pool_for(experiment)?;
        folder.refuse_foreign()?;
        let lock = Lock::acquire(&folder, &self.watch)?;
        let Found { earlier, plan, manifest, search, outdated } = self.inspect_calibration(&folder, experiment)?;
        let (parts, mut search) =
            (search.is_some().then(|| Parts::empty(&folder.private())), search.unwrap_or_default());
        if let Some(mut earlier) = earlier.clone().filter(|_| outdated != Outdated::Results) {
            if outdated == Outdated::Comments {
                store::reword(&folder, &lock, &mut earlier, experiment)?;
            }
            return Ok(self.calibrated(&folder, earlier, experiment, search));
        }

        let (identity, digest, runs_before) = (identity(&plan)?, plan.digest(), search.runs());
        if search.identity.replace(hex(identity)).is_none() && runs_before > 0 {
            // A search of format 1 gets its identity before the manifest says that it must have one.
            save(&search, &folder, lock.staging())?;
        }
        let earlier = Earlier { manifest: earlier, parts, needs_rewrite: false };
        let mut writer = Writer::begin(&folder, lock, earlier, (Arc::new(plan), manifest), &self.watch)?;
        search_and_keep(&mut search, experiment, &pool, (&folder, writer.staging()))?;
        drop(pool);
        let mut calibrated = self.calibrated(&folder, writer.manifest.clone(), experiment, search.clone());
        if search.bands.is_none() {
            search.bands = Some(calibrated.replay()?);
            calibrated.search.bands.clone_from(&search.bands);
            save(&search, &folder, writer.staging())?;
        }
        let target = Target { folder: out, staging: writer.staging(), format: Format::Parquet, experiment: digest };
        let tables = calibrated.build(&target)?;
        writer.publish(tables, true)?;
        Ok(Calibrated { manifest: writer.manifest, runs_new: search.runs() - runs_before, ..calibrated })
    }

    /// Makes every check that [`Self::calibrate`] makes, and writes nothing.
    pub fn forecast_calibration(&self, experiment: &Experiment, out: &Path) -> Result<Forecast> {
        let (folder, max_runs) = (Folder::new(out), calibration_of(experiment)?.max_runs);
        let (memory, runs_at_once) = self.room_for(experiment)?;
        folder.refuse_foreign()?;
        let Found { search, outdated, .. } =
            self.inspect_calibration(&folder, &self.experiment_for(&folder, experiment))?;
        let search = search.unwrap_or_default();
        let runs_missing = if search.is_over(max_runs) { 0 } else { max_runs - search.runs() };
        Ok(Forecast {
            folder: out.into(),
            runs_done: search.runs(),
            runs_missing,
            is_unfinished: outdated == Outdated::Results,
            memory,
            runs_at_once,
        })
    }

    /// Whether a calibration, and not a sweep, was started in this folder.
    pub fn is_calibration(&self, path: &Path) -> Result<bool> {
        Ok(path.is_dir() && Folder::new(path).manifest()?.is_some_and(|(manifest, _)| manifest.calibration))
    }

    /// Opens a calibration's folder, and checks every file. It changes nothing, and may be used while that goes on.
    pub fn open_calibration(&self, path: &Path) -> Result<Calibrated> {
        let folder = Folder::new(path);
        let stored = if path.is_dir() { folder.manifest()? } else { None };
        let Some((manifest, copies_agree)) = stored.filter(|(manifest, _)| manifest.calibration) else {
            return Err(folder.refuse("is not the folder of a calibration"));
        };
        let experiment = folder.experiment(&manifest, &self.loader)?.0;
        let mut plan = Plan::survey(&experiment, Shard::WHOLE, self)?;
        plan.stream_version = manifest.stream_version;
        let search = load(&folder, &manifest, &plan)?;
        let mut damaged = folder.altered_files(&manifest, &self.watch)?;
        damaged.extend((manifest.complete && !copies_agree).then(|| folder.manifest_path()));
        damaged.extend(Some(folder.search()).filter(|path| search.is_none() && (manifest.complete || path.exists())));
        let calibrated = self.calibrated(&folder, manifest, &experiment, search.unwrap_or_default());
        Ok(Calibrated { being_written: Lock::is_held(&folder), damaged, ..calibrated })
    }

    fn calibrated(
        &self,
        folder: &Folder,
        manifest: Manifest,
        experiment: &Experiment,
        mut search: Search,
    ) -> Calibrated {
        search.close(experiment.calibration().map_or(0, |calibration| calibration.particles));
        let (folder, runner, experiment) = (folder.clone(), self.clone(), experiment.clone());
        Calibrated {
            folder,
            manifest,
            runner,
            experiment,
            search,
            runs_new: 0,
            being_written: false,
            damaged: Vec::new(),
        }
    }

    fn inspect_calibration(&self, folder: &Folder, experiment: &Experiment) -> Result<Found> {
        let (plan, calibration) = (Plan::survey(experiment, Shard::WHOLE, self)?, calibration_of(experiment)?);
        let manifest = Manifest::new(&plan, None);
        let stored = if self.force { folder.manifest_to_replace(&plan)? } else { folder.manifest()? };
        let Some((earlier, copies_agree)) = stored.clone().filter(|_| !self.force) else {
            let earlier = stored.map(|(earlier, _)| earlier);
            folder.refuse_obstacles(earlier.as_ref(), experiment)?;
            return Ok(Found { earlier, plan, manifest, search: None, outdated: Outdated::Results });
        };
        if !earlier.calibration {
            return Err(folder.refuse_other("it is a sweep, not a calibration"));
        }
        let earlier_experiment = folder.experiment(&earlier, &self.loader)?.0;
        if let Some(conflict) = experiment.calibration_conflict_with(&earlier_experiment) {
            return Err(folder.refuse_other(&conflict));
        }
        folder.check_stream(&earlier, experiment)?;
        // A state that is damaged is made again, and comes out the same.
        let (search, max_runs) = (load(folder, &earlier, &plan)?.unwrap_or_default(), calibration.max_runs);
        if search.runs() > max_runs {
            return Err(
                folder.refuse_other(&format!("it has made {} runs, and `max_runs` is now {max_runs}", search.runs()))
            );
        }
        let outdated = if copies_agree && search.bands.is_some() {
            folder.outdated(&earlier, &manifest, experiment.is_same_as(&earlier_experiment), &self.watch)?
        } else {
            Outdated::Results
        };
        if outdated != Outdated::Nothing {
            folder.refuse_obstacles(Some(&earlier), experiment)?;
        }
        Ok(Found { earlier: Some(earlier), plan, manifest, search: Some(search), outdated })
    }

    /// Checks the ends of the priors. Returns the most memory that a run needs there, and how many fit at once.
    fn room_for(&self, experiment: &Experiment) -> Result<(Bytes, usize)> {
        let calibration = calibration_of(experiment)?;
        let dimensions = calibration.priors.len();
        let memory = |shares: Vec<f64>| {
            let trial = experiment.trial(&shares)?;
            Ok::<_, Error>(Bytes(trial.scenario.memory(self.backend, trial::last_step(calibration, trial.offset))))
        };
        // At a corner, values may well not go together. Such runs are rejected.
        let mut most =
            [0.0, 1.0].into_iter().filter_map(|end| memory(vec![end; dimensions]).ok()).max().unwrap_or(Bytes(0));
        for (varied, end) in (0..dimensions).flat_map(|varied| [(varied, 0.0), (varied, 1.0)]) {
            most = most.max(memory((0..dimensions).map(|index| if index == varied { end } else { 0.5 }).collect())?);
        }
        let mut resources = self.available();
        let curves = Bytes((calibration.particles * fit::days(calibration) * size_of::<f64>()) as u64);
        resources.memory.0 = resources.memory.0.checked_sub(curves.0).ok_or_else(|| {
            Error::Refused(format!(
                "the `particles` need {curves} of memory, and only {} is available",
                resources.memory
            ))
        })?;
        Ok((most, resources.runs_at_once(most)?))
    }

    fn pool_for(&self, experiment: &Experiment) -> Result<WorkerPool> {
        WorkerPool::new(self, self.available(), self.room_for(experiment)?.1)
    }
}

fn calibration_of(experiment: &Experiment) -> Result<&Calibration> {
    experiment.calibration().ok_or_else(|| {
        Error::Refused("there is nothing to calibrate: that takes a `[calibrate]` table and no `[design]`. This experiment is for `epigrid run`".into())
    })
}

/// A hash of all that decides the search of a calibration's plan.
fn identity(plan: &Plan) -> Result<u64> {
    Ok(calibration_of(&plan.experiment)?.identity(plan.digest()))
}

/// Carries a search on, and stores it every second and however it ends.
fn search_and_keep(
    search: &mut Search,
    experiment: &Experiment,
    pool: &WorkerPool,
    (folder, staging): (&Folder, &Staging),
) -> Result<()> {
    let calibration @ &Calibration { particles, max_runs, .. } = calibration_of(experiment)?;
    let goal = Goal { seed: experiment.seed(), dimensions: calibration.priors.len(), particles, max_runs };
    let trials = Trials::new(experiment, calibration, pool.backend);
    let measure: Measure = Arc::new(move |shares: &[f64], seed, tolerance, halt: &AtomicBool| {
        trials.start(shares, seed, halt).map_or((None, 0), |mut run| (run.distance(tolerance), run.cell_steps()))
    });
    let mut due = Instant::now() + KEEP_EVERY;
    let ended = search::carry_on(search, goal, &measure, pool, |search| {
        let started = Instant::now();
        if started >= due {
            save(search, folder, staging)?;
            due = Instant::now() + KEEP_EVERY.max(10 * started.elapsed());
        }
        Ok(())
    });
    save(search, folder, staging).and(ended.map(drop))
}

fn save(search: &Search, folder: &Folder, staging: &Staging) -> Result<()> {
    let json = serde_json::to_vec(search).map_err(io::Error::from).context("write", &folder.search())?;
    staging.write_sealed(folder.search(), &json)
}

/// The stored search, unless there is none, or it is damaged or of another experiment.
fn load(folder: &Folder, manifest: &Manifest, plan: &Plan) -> Result<Option<Search>> {
    let (calibration, own) = (calibration_of(&plan.experiment)?, hex(identity(plan)?));
    let fits = |search: &Search| {
        search.identity.as_ref().map_or(manifest.format_version == 1, |stored| *stored == own)
            && search.is_sound(calibration.priors.len())
            && search.bands.as_ref().is_none_or(|bands| [0, fit::days(calibration)].contains(&bands.len()))
    };
    Ok(store::read_sealed(&folder.search())?.and_then(|json| serde_json::from_slice(&json).ok()).filter(fits))
}
