//! [`Calibrated`]: reading a calibration's results folder, finished or not.

use std::{
    borrow::Cow,
    path::{Path, PathBuf},
    sync::Arc,
};

use epigrid_core::{Column, ColumnType, Value};
use epigrid_experiment::{Calibration, Experiment, Prior, internal};

use super::{
    Fit, abc,
    memory_check::start_workers,
    particles::{Marginal, Particle, effective_size},
    pmcmc,
    search::Search,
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
    pub(super) search: Search,
    pub(super) population: Vec<Particle>,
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
    /// The runs that the search has made. With `observe` tables, a run is a pass of the particle filter.
    pub runs: u64,
    /// How many of those runs the latest call made.
    pub runs_new: u64,
    /// The budget of runs, or `u64::MAX` if there is none.
    pub max_runs: u64,
    /// The number of generations, including an unfinished one.
    pub generations: usize,
    /// The number of particles, which are the rows of the posterior.
    pub particles: usize,
    /// How many particles of equal weight would be as precise.
    pub effective_sample_size: f64,
    /// The largest distance of a particle from the data.
    pub tolerance: Option<f64>,
    /// With `observe` tables, whether the sampler has converged.
    pub converged: Option<bool>,
    /// With `observe` tables, the number of particles that the filter uses.
    pub filter_particles: Option<u32>,
    /// The logarithm of the marginal likelihood, once the sampler has converged.
    pub log_evidence: Option<f64>,
    /// Files that are missing or fail their checksum.
    pub damaged: Vec<PathBuf>,
}

impl Calibrated {
    pub(super) fn new(
        settings: &Settings,
        folder: &Folder,
        manifest: Manifest,
        plan: Arc<Plan>,
        mut search: Search,
    ) -> Self {
        let population = match &mut search {
            Search::Abc(search) => {
                search.end_generation(plan.experiment.calibration().map_or(0, |calibration| calibration.particles));
                search.population.clone()
            }
            Search::Pmcmc(sampler) => sampler.population(),
        };
        let (folder, settings) = (folder.clone(), settings.clone());
        Self {
            folder,
            manifest,
            settings,
            plan,
            search,
            population,
            runs_new: 0,
            being_written: false,
            damaged: Vec::new(),
        }
    }

    pub(crate) fn open(settings: &Settings, path: &Path) -> Result<Self> {
        let folder = Folder::new(path);
        let Some((manifest, copies_agree)) = folder.manifest()?.filter(|(manifest, _)| manifest.calibration) else {
            return Err(folder.refuse("is not the folder of a calibration"));
        };
        let plan = Arc::new(folder.stored_plan(&manifest, settings)?);
        let (search, state) = (Search::load(&folder, &manifest, &plan)?, folder.calibration_state());
        let mut damaged = folder.damaged_public_files(&manifest, copies_agree, &settings.monitor)?;
        damaged.extend((search.is_none() && (manifest.complete || state.exists())).then_some(state));
        let search = search.map_or_else(|| Search::new(&plan), Ok)?;
        let calibrated = Self::new(settings, &folder, manifest, plan, search);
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
        let (generations, effective_sample_size, tolerance, sampler) = match &self.search {
            Search::Abc(search) => {
                (search.generations.len(), effective_size(&self.population), search.tolerance(), None)
            }
            Search::Pmcmc(sampler) => (sampler.generations.len(), sampler.effective_size(), None, Some(sampler)),
        };
        CalibrationStatus {
            complete: self.manifest.complete && self.damaged.is_empty(),
            being_written: self.being_written,
            runs: self.search.runs(),
            runs_new: self.runs_new,
            max_runs: self.calibration().max_runs,
            generations,
            particles: self.population.len(),
            effective_sample_size,
            tolerance,
            converged: sampler.map(|sampler| sampler.has_converged()),
            filter_particles: sampler.map(|sampler| sampler.filter_particles),
            log_evidence: sampler.and_then(|sampler| sampler.log_evidence),
            damaged: self.damaged.clone(),
        }
    }

    /// A row for each particle: a column for each prior, and `weight`, which sums to 1. Without `observe` tables, the
    /// nearest to the data come first.
    pub fn posterior(&self) -> Table {
        let priors = &self.calibration().priors;
        let weight = Column::new("weight", ColumnType::Real, "The particle's share of the posterior.");
        let row = |particle: &Particle| {
            let values =
                priors.iter().zip(&particle.shares).map(|(prior, &share)| internal::prior_quantile(prior, share));
            let mut values: Vec<_> = values.chain([particle.weight.into()]).collect();
            let weekdays: Vec<_> = (0..priors.len()).filter(|&index| priors[index].is_weekday()).collect();
            for week in weekdays.as_chunks::<7>().0.iter().filter(|_| weekdays.len().is_multiple_of(7)) {
                let factors = week.map(|index| values[index].number().unwrap_or(1.0));
                week.iter()
                    .zip(factors)
                    .for_each(|(&index, own)| values[index] = (7.0 * own / factors.iter().sum::<f64>()).into());
            }
            values
        };
        Table {
            columns: priors.iter().map(internal::prior_column).chain([weight]).collect(),
            rows: self.population.iter().map(row).collect(),
        }
    }

    /// A row for each prior, with the columns `parameter`, the weighted `mean`, `sd`, `q05`, `q50` and `q95`,
    /// `prior_from` and `prior_to`.
    pub fn marginals(&self) -> Table {
        let numbers = ["mean", "sd", "q05", "q50", "q95", "prior_from", "prior_to"];
        let numbers = numbers.map(|name| Column::new(name, ColumnType::Real, "Of the parameter."));
        let posterior = self.posterior();
        let row = |(index, prior): (usize, &Prior)| {
            let marginal = Marginal::new(&self.population, posterior.rows.iter().filter_map(|row| row[index].number()));
            let numbers =
                marginal.mean_and_deviation().into_iter().chain(marginal.band()?).chain([prior.from, prior.to]);
            Some([Value::from(prior.name.as_str())].into_iter().chain(numbers.map(Value::from)).collect())
        };
        let columns = [&[Column::new("parameter", ColumnType::Text, "What was fitted.")][..], &numbers].concat();
        Table { columns, rows: self.calibration().priors.iter().enumerate().filter_map(row).collect() }
    }

    /// A row for each generation: `generation`, `runs`, `accepted`, `tolerance` and `effective_sample_size`. With
    /// `observe` tables, `temperature` and `filter_particles` take the place of `tolerance`.
    pub fn generations(&self) -> Table {
        match &self.search {
            Search::Abc(search) => abc::generations_table(search),
            Search::Pmcmc(sampler) => pmcmc::generations_table(sampler),
        }
    }

    /// Compares the posterior's runs with the data. In an unfinished folder, this runs each particle again.
    pub fn fit(&self) -> Result<Fit> {
        let mut search = Cow::Borrowed(&self.search);
        if !search.has_bands() {
            self.folder.check_stream(&self.manifest, self.experiment())?;
            search.to_mut().add_bands(self.experiment(), &mut start_workers(&self.settings, self.experiment())?)?;
        }
        Ok(match &*search {
            Search::Abc(search) => {
                abc::assess_fit(search, self.calibration(), search.bands.as_deref().unwrap_or_default())
            }
            Search::Pmcmc(sampler) => pmcmc::assess_fit(sampler, self.calibration()),
        })
    }

    pub(super) fn write_tables(&self, target: &TableTarget<'_>) -> Result<Vec<StagedTable>> {
        let Fit { table, states, histories, .. } = self.fit()?;
        let tables = [self.posterior(), table, self.generations()].into_iter().chain(states).chain(histories);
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
