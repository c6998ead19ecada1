//! [`Calibrated`]: reading a calibration's results folder, finished or not.

use std::{
    path::{Path, PathBuf},
    sync::Arc,
};

use epigrid_core::{Column, ColumnType, Value};
use epigrid_experiment::{Calibration, Experiment, Prior, internal};

use super::{
    diagnostics::assess_fit,
    distance::Simulator,
    fit::{self, Fit},
    memory_check::start_workers,
    population::{Generation, Marginal, Particle, SearchState, effective_size},
    state_file,
};
use crate::{
    error::Result,
    plan::{Plan, Settings},
    store::{CALIBRATION_TABLES, Folder, Format, Lock, Manifest, StagedTable},
    tables::{self, RowWriter, Table, TableTarget},
};

/// The result of a calibration, as it was when its folder was opened.
pub struct Calibrated {
    pub(super) folder: Folder,
    pub(crate) manifest: Manifest,
    pub(super) settings: Settings,
    pub(super) plan: Arc<Plan>,
    /// The state of the search, with any unfinished generation treated as ended.
    pub(super) search: SearchState,
    pub(super) runs_new: u64,
    pub(super) being_written: bool,
    pub(super) damaged: Vec<PathBuf>,
}

/// How far a calibration has got, and whether its files are intact.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct CalibrationStatus {
    /// Whether the search is over, and the tables are intact and hold its result.
    pub complete: bool,
    /// Whether another process is writing to the folder.
    pub being_written: bool,
    /// The runs that the search has made.
    pub runs: u64,
    /// How many of those runs the latest call made.
    pub runs_new: u64,
    /// The budget of runs.
    pub max_runs: u64,
    /// The number of generations, including an unfinished one.
    pub generations: usize,
    /// The number of particles, which are the rows of the posterior.
    pub particles: usize,
    /// How many particles of equal weight would be as precise.
    pub effective_sample_size: f64,
    /// The largest distance of a particle from the data.
    pub tolerance: Option<f64>,
    /// Files that are missing or fail their checksum.
    pub damaged: Vec<PathBuf>,
}

impl Calibrated {
    pub(super) fn new(
        settings: &Settings,
        folder: &Folder,
        manifest: Manifest,
        plan: Arc<Plan>,
        mut search: SearchState,
    ) -> Self {
        search.end_generation(plan.experiment.calibration().map_or(0, |calibration| calibration.particles));
        let (folder, settings) = (folder.clone(), settings.clone());
        Self { folder, manifest, settings, plan, search, runs_new: 0, being_written: false, damaged: Vec::new() }
    }

    pub(crate) fn open(settings: &Settings, path: &Path) -> Result<Self> {
        let folder = Folder::new(path);
        let Some((manifest, copies_agree)) = folder.manifest()?.filter(|(manifest, _)| manifest.calibration) else {
            return Err(folder.refuse("is not the folder of a calibration"));
        };
        let plan = Arc::new(folder.stored_plan(&manifest, settings)?);
        let (search, state) = (state_file::load(&folder, &manifest, &plan)?, folder.calibration_state());
        let mut damaged = folder.damaged_public_files(&manifest, copies_agree, &settings.monitor)?;
        damaged.extend((search.is_none() && (manifest.complete || state.exists())).then_some(state));
        let calibrated = Self::new(settings, &folder, manifest, plan, search.unwrap_or_default());
        Ok(Self { being_written: Lock::is_held(&folder), damaged, ..calibrated })
    }

    /// The folder's path.
    pub fn path(&self) -> &Path {
        self.folder.path()
    }

    /// The experiment that the folder holds.
    pub fn experiment(&self) -> &Experiment {
        &self.plan.experiment
    }

    /// The experiment's `[calibrate]` table.
    pub fn calibration(&self) -> &Calibration {
        self.plan.experiment.calibration().expect("only a calibration is opened as one")
    }

    /// How complete the calibration is.
    pub fn status(&self) -> CalibrationStatus {
        let search = &self.search;
        CalibrationStatus {
            complete: self.manifest.complete && self.damaged.is_empty(),
            being_written: self.being_written,
            runs: search.runs(),
            runs_new: self.runs_new,
            max_runs: self.calibration().max_runs,
            generations: search.generations.len(),
            particles: search.population.len(),
            effective_sample_size: effective_size(&search.population),
            tolerance: search.tolerance(),
            damaged: self.damaged.clone(),
        }
    }

    /// A row for each particle, the nearest to the data first: a column for each prior, and `weight`, which sums to 1.
    pub fn posterior(&self) -> Table {
        let priors = &self.calibration().priors;
        let weight = Column::new("weight", ColumnType::Real, "The particle's share of the posterior.");
        let row = |particle: &Particle| {
            let values =
                priors.iter().zip(&particle.shares).map(|(prior, &share)| internal::prior_quantile(prior, share));
            values.chain([particle.weight.into()]).collect()
        };
        Table {
            columns: priors.iter().map(internal::prior_column).chain([weight]).collect(),
            rows: self.search.population.iter().map(row).collect(),
        }
    }

    /// A row for each prior, with the columns `parameter`, the weighted `mean`, `sd`, `q05`, `q50` and `q95`,
    /// `prior_from` and `prior_to`.
    pub fn marginals(&self) -> Table {
        let numbers = ["mean", "sd", "q05", "q50", "q95", "prior_from", "prior_to"];
        let numbers = numbers.map(|name| Column::new(name, ColumnType::Real, "Of the parameter."));
        let population = &self.search.population;
        let row = |(index, prior): (usize, &Prior)| {
            let values = population
                .iter()
                .filter_map(|particle| internal::prior_quantile(prior, particle.shares[index]).number());
            let marginal = Marginal::new(population, values);
            let numbers =
                marginal.mean_and_deviation().into_iter().chain(marginal.band()?).chain([prior.from, prior.to]);
            Some([Value::from(prior.name.as_str())].into_iter().chain(numbers.map(Value::from)).collect())
        };
        let columns = [&[Column::new("parameter", ColumnType::Text, "What was fitted.")][..], &numbers].concat();
        Table { columns, rows: self.calibration().priors.iter().enumerate().filter_map(row).collect() }
    }

    /// A row for each generation: `generation`, `runs`, `accepted`, `tolerance` and `effective_sample_size`.
    pub fn generations(&self) -> Table {
        let columns = vec![
            Column::new("generation", ColumnType::Int, "Its number, from 1."),
            Column::new("runs", ColumnType::Int, "The runs that it made."),
            Column::new("accepted", ColumnType::Int, "Those within the tolerance of the generation before."),
            Column::new("tolerance", ColumnType::Real, "The largest distance among the particles that it left."),
            Column::new("effective_sample_size", ColumnType::Real, "Of those particles."),
        ];
        let row = |(number, generation): (u64, &Generation)| {
            let Generation { runs, accepted, tolerance, effective_sample_size } = *generation;
            vec![number.into(), runs.into(), accepted.into(), tolerance.into(), effective_sample_size.into()]
        };
        Table { columns, rows: (1..).zip(&self.search.generations).map(row).collect() }
    }

    /// Compares the posterior's runs with the data. In an unfinished folder, this runs each particle again.
    pub fn fit(&self) -> Result<Fit> {
        let bands = self.search.bands.clone().map_or_else(|| self.replay(), Ok)?;
        Ok(assess_fit(&self.search, self.calibration(), &bands))
    }

    pub(super) fn replay(&self) -> Result<Vec<[f64; 3]>> {
        self.folder.check_stream(&self.manifest, &self.plan.experiment)?;
        let pool = start_workers(&self.settings, self.experiment())?;
        fit::bands(
            &self.search.population,
            Simulator::new(&self.plan.experiment, self.calibration(), pool.backend),
            &pool,
        )
    }

    pub(super) fn write_tables(&self, target: &TableTarget<'_>) -> Result<Vec<StagedTable>> {
        let tables = [self.posterior(), self.fit()?.table, self.generations()];
        let write = |(stem, table): (&str, Table)| {
            let mut writer = RowWriter::new(target, stem, table.columns)?;
            writer.extend(&table.rows).and_then(|()| writer.finish())
        };
        CALIBRATION_TABLES.into_iter().zip(tables).map(write).collect()
    }

    /// Writes the tables to another folder, and returns their paths.
    pub fn export(&self, out: &Path, format: Format) -> Result<Vec<PathBuf>> {
        tables::export(out, format, &self.plan, self.settings.force, |target| self.write_tables(target))
    }
}
