//! A calibration's folder, finished or not, as it stood when it was opened.

use std::path::{Path, PathBuf};

use epigrid_core::{Column, ColumnType, Value};
use epigrid_experiment::{Calibration, Experiment, Prior};

use super::{
    fit::{self, Fit},
    population::{Generation, Marginal, Particle, Search, effective_size},
    trial::Trials,
    verdict,
};
use crate::{
    Format, Runner, Shard, Table,
    error::Result,
    plan::Plan,
    store::{Folder, Manifest, Staged},
    tables::{self, Target},
};

/// The result of a calibration so far.
pub struct Calibrated {
    pub(crate) folder: Folder,
    pub(crate) manifest: Manifest,
    pub(super) runner: Runner,
    pub(super) experiment: Experiment,
    /// With its last generation closed.
    pub(super) search: Search,
    pub(super) runs_new: u64,
    pub(super) being_written: bool,
    pub(super) damaged: Vec<PathBuf>,
}

/// How far a calibration has got, and whether its files are whole.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct CalibrationStatus {
    /// Whether the search is over, and the tables are whole and hold its result.
    pub complete: bool,
    /// Whether another process is writing to the folder.
    pub being_written: bool,
    /// The runs that the search has made.
    pub runs: u64,
    /// Those of them that the call which returned this made.
    pub runs_new: u64,
    /// Its budget.
    pub max_runs: u64,
    /// The generations, an unfinished one included.
    pub generations: usize,
    /// The rows of the posterior.
    pub particles: usize,
    /// How many particles of equal weight would be as precise.
    pub effective_sample_size: f64,
    /// The largest distance of a particle from the data.
    pub tolerance: Option<f64>,
    /// Files that are missing or fail their checksum.
    pub damaged: Vec<PathBuf>,
}

impl Calibrated {
    /// Where the folder is.
    pub fn path(&self) -> &Path {
        self.folder.path()
    }

    /// The experiment that it holds.
    pub fn experiment(&self) -> &Experiment {
        &self.experiment
    }

    /// That experiment's `[calibrate]`.
    pub fn calibration(&self) -> &Calibration {
        self.experiment.calibration().expect("only a calibration is opened as one")
    }

    /// How it stands.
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
            priors
                .iter()
                .zip(&particle.shares)
                .map(|(prior, &share)| prior.value(share))
                .chain([particle.weight.into()])
                .collect()
        };
        Table {
            columns: priors.iter().map(Prior::column).chain([weight]).collect(),
            rows: self.search.population.iter().map(row).collect(),
        }
    }

    /// A row for each prior: `parameter`, its weighted `mean`, `sd`, `q05`, `q50` and `q95`, `prior_from` and `prior_to`.
    pub fn marginals(&self) -> Table {
        let numbers = ["mean", "sd", "q05", "q50", "q95", "prior_from", "prior_to"];
        let numbers = numbers.map(|name| Column::new(name, ColumnType::Real, "Of the parameter."));
        let population = &self.search.population;
        let row = |(index, prior): (usize, &Prior)| {
            let values = population.iter().filter_map(|particle| prior.value(particle.shares[index]).number());
            let marginal = Marginal::new(population, values);
            let numbers =
                marginal.mean_and_deviation().into_iter().chain(marginal.band()?).chain([prior.from, prior.to]);
            Some([Value::from(prior.name.as_str())].into_iter().chain(numbers.map(Value::from)).collect())
        };
        Table {
            columns: [Column::new("parameter", ColumnType::Text, "What was fitted.")]
                .into_iter()
                .chain(numbers)
                .collect(),
            rows: self.calibration().priors.iter().enumerate().filter_map(row).collect(),
        }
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

    /// The posterior's runs beside the data, and the warnings. In an unfinished folder, this runs each particle again.
    pub fn fit(&self) -> Result<Fit> {
        let bands = self.search.bands.clone().map_or_else(|| self.replay(), Ok)?;
        Ok(verdict::judge(&self.search, self.calibration(), &bands))
    }

    pub(super) fn replay(&self) -> Result<Vec<[f64; 3]>> {
        self.folder.check_stream(&self.manifest, &self.experiment)?;
        let pool = self.runner.pool_for(&self.experiment)?;
        fit::bands(&self.search.population, Trials::new(&self.experiment, self.calibration(), pool.backend), &pool)
    }

    pub(super) fn build(&self, target: &Target<'_>) -> Result<Vec<(String, Staged)>> {
        let tables = [self.posterior(), self.fit()?.table, self.generations()];
        tables::OF_A_CALIBRATION.into_iter().zip(tables).map(|(name, table)| table.write(target, name)).collect()
    }

    /// Writes the tables to another folder, and returns their paths.
    pub fn export(&self, out: &Path, format: Format) -> Result<Vec<PathBuf>> {
        let mut plan = Plan::survey(&self.experiment, Shard::WHOLE, &self.runner)?;
        plan.stream_version = self.manifest.stream_version;
        crate::results::export(out, format, &tables::OF_A_CALIBRATION, (plan.digest(), self.runner.force), |target| {
            self.build(target)
        })
    }
}
