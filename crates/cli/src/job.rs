//! What `run` and `calibrate` have in common: an experiment file, its folder, and a runner for it.

use std::path::PathBuf;

use clap::Args;
use epigrid_core::Backend;
use epigrid_experiment::{Experiment, Loader};
use epigrid_runner::Runner;

use crate::{
    args::{Machine, Overrides, default_out},
    error::Result,
};

#[derive(Args)]
pub struct JobArgs {
    /// The experiment file
    file: PathBuf,

    /// The results folder [default: results/<file name>]
    #[arg(long, value_name = "DIR")]
    out: Option<PathBuf>,

    #[command(flatten)]
    overrides: Overrides,

    /// Discard the results that are in the folder, and start over. Other files stay
    #[arg(long)]
    force: bool,

    /// Check everything and say what would be done, but write nothing
    #[arg(long)]
    pub dry_run: bool,

    #[command(flatten)]
    machine: Machine,
}

pub struct Job {
    pub experiment: Experiment,
    pub out: PathBuf,
    pub runner: Runner,
    pub backend: Backend,
    pub threads: usize,
}

impl JobArgs {
    pub fn load(&self, loader: &Loader) -> Result<Job> {
        let experiment = self.overrides.on(loader).file(&self.file)?;
        let (backend, resources) = (self.machine.backend(), self.machine.resources());
        Ok(Job {
            experiment,
            out: self.out.clone().unwrap_or_else(|| default_out(&self.file)),
            runner: Runner::new(loader.clone()).backend(backend).resources(resources).force(self.force),
            backend,
            threads: resources.threads.get(),
        })
    }
}
