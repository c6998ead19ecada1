//! The state of a search by either method, and its file: JSON with a checksum.

use std::{
    io,
    time::{Duration, Instant},
};

use epigrid_experiment::{Calibration, Experiment, internal};
use serde::Serialize;

use super::{
    abc::{self, SearchConfig, SearchState},
    calibration_of,
    pmcmc::{self, Sampler},
};
use crate::{
    error::{IoContext, Result},
    execute::JobRunner,
    plan::Plan,
    store::{Folder, Manifest, Staging, hex, read_checked},
};

/// How often the state is saved. The interval grows if saving would otherwise take over a tenth of the time.
const SAVE_INTERVAL: Duration = Duration::from_secs(1);

#[derive(Clone, Serialize)]
#[serde(untagged)]
pub enum Search {
    Abc(SearchState),
    Pmcmc(Box<Sampler>),
}

/// A hash of everything that determines the search.
fn identity(plan: &Plan) -> Result<String> {
    Ok(hex(internal::calibration_identity(calibration_of(&plan.experiment)?, plan.experiment_hash())))
}

/// Writes a search's state to its folder.
pub struct StateFile<'a> {
    pub folder: &'a Folder,
    pub staging: &'a Staging,
}

impl StateFile<'_> {
    pub fn save(&self, state: &impl Serialize) -> Result<()> {
        let path = self.folder.calibration_state();
        let json = serde_json::to_vec(state).map_err(io::Error::from).context("write", &path)?;
        self.staging.write_with_checksum(path, &json)
    }

    /// A function that saves the state if that is due.
    fn checkpoint<T: Serialize>(&self) -> impl FnMut(&T) -> Result<()> {
        let mut next_save = Instant::now() + SAVE_INTERVAL;
        move |state| {
            let started = Instant::now();
            if started >= next_save {
                self.save(state)?;
                next_save = Instant::now() + SAVE_INTERVAL.max(10 * started.elapsed());
            }
            Ok(())
        }
    }
}

impl Search {
    pub fn new(plan: &Plan) -> Result<Self> {
        Ok(match calibration_of(&plan.experiment)?.has_likelihood() {
            true => Self::Pmcmc(Sampler::new(identity(plan)?, &plan.experiment)?.into()),
            false => Self::Abc(SearchState { identity: Some(identity(plan)?), ..SearchState::default() }),
        })
    }

    /// Returns `None` if the state is missing, is damaged, or belongs to another experiment.
    pub fn load(folder: &Folder, manifest: &Manifest, plan: &Plan) -> Result<Option<Self>> {
        let (calibration, Some(json)) = (calibration_of(&plan.experiment)?, read_checked(&folder.calibration_state())?)
        else {
            return Ok(None);
        };
        Ok(match Self::new(plan)? {
            Self::Pmcmc(new) => serde_json::from_slice(&json)
                .ok()
                .filter(|stored| new.could_become(stored, calibration))
                .map(|stored: Sampler| Self::Pmcmc(stored.into())),
            Self::Abc(new) => {
                let fits = |search: &SearchState| {
                    (search.identity == new.identity || search.identity.is_none() && manifest.format_version == 1)
                        && search.is_valid(calibration.priors.len())
                        && search.bands.as_ref().is_none_or(|bands| [0, abc::days(calibration)].contains(&bands.len()))
                };
                serde_json::from_slice(&json).ok().filter(fits).map(Self::Abc)
            }
        })
    }

    /// Gives a state of results format 1 its identity. Returns whether it was such a state.
    pub fn migrate(&mut self, plan: &Plan) -> Result<bool> {
        Ok(match self {
            Self::Abc(search) => search.identity.replace(identity(plan)?).is_none(),
            Self::Pmcmc(_) => false,
        })
    }

    pub fn runs(&self) -> u64 {
        match self {
            Self::Abc(search) => search.runs(),
            Self::Pmcmc(sampler) => sampler.runs(),
        }
    }

    pub fn is_over(&self, max_runs: u64) -> bool {
        match self {
            Self::Abc(search) => search.is_over(max_runs),
            Self::Pmcmc(sampler) => sampler.next_jobs(max_runs).0.is_empty(),
        }
    }

    /// Whether the runs of the posterior have been summarised since the search last moved.
    pub fn has_bands(&self) -> bool {
        match self {
            Self::Abc(search) => search.bands.is_some(),
            Self::Pmcmc(sampler) => sampler.summary.is_some(),
        }
    }

    /// Runs the posterior's particles to the end of the projection, unless that has been done.
    pub fn add_bands(&mut self, experiment: &Experiment, runner: &mut JobRunner<'_>) -> Result<()> {
        let calibration = calibration_of(experiment)?;
        match self {
            _ if self.has_bands() => {}
            Self::Abc(search) => {
                let mut ended = search.clone();
                ended.end_generation(calibration.particles);
                search.bands = Some(abc::bands(&ended.population, calibration, runner)?);
            }
            Self::Pmcmc(sampler) => sampler.summary = Some(pmcmc::summarize(sampler, experiment, runner)?),
        }
        Ok(())
    }

    /// Continues the search. Its state is saved at intervals and at the end, even after an error or an interruption.
    pub fn run(&mut self, experiment: &Experiment, runner: &mut JobRunner<'_>, file: &StateFile<'_>) -> Result<()> {
        let calibration @ &Calibration { particles, max_runs, .. } = calibration_of(experiment)?;
        let config =
            SearchConfig { seed: experiment.seed(), dimensions: calibration.priors.len(), particles, max_runs };
        let ended = match self {
            Self::Abc(search) => abc::run_generations(
                search,
                config,
                |jobs, numbers, progress, consume| runner.run(jobs, numbers, progress, consume),
                file.checkpoint(),
            )
            .map(drop),
            Self::Pmcmc(sampler) => pmcmc::run_generations(sampler, max_runs, runner, file.checkpoint()),
        };
        file.save(self).and(ended)
    }
}
