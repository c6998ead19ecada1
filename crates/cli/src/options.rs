//! Command-line options that several commands share.

use std::{
    num::NonZero,
    path::{Path, PathBuf},
};

use clap::{Args, builder::TypedValueParser};
use epigrid_core::Backend;
use epigrid_experiment::{Experiment, Loader};
use epigrid_runner::{Bytes, Resources, Runner};

use crate::error::Result;

#[derive(Args)]
pub struct Overrides {
    /// Override a parameter or a top-level key; a list or a range sweeps it. May be repeated
    #[arg(long, value_name = "NAME=VALUE")]
    pub set: Vec<String>,
}

impl Overrides {
    pub fn apply_to(&self, loader: &Loader) -> Loader {
        self.set.iter().fold(loader.clone(), |loader, setting| loader.set(setting))
    }
}

/// Options that choose the hardware to use. None of them changes a result.
#[derive(Args)]
#[command(next_help_heading = "Machine (results are the same whatever these are)", about = None, long_about = None)]
pub struct MachineArgs {
    /// Threads to simulate on [default: every core, or those of the Slurm job]
    #[arg(long, value_name = "N", value_parser = clap::value_parser!(u16).range(1..=i64::from(Resources::MOST_THREADS)).map(usize::from))]
    pub threads: Option<usize>,

    /// The code that runs the model: auto, reference, portable, avx2 or avx512 [default: auto]
    #[arg(long, value_name = "NAME")]
    pub backend: Option<Backend>,

    /// Memory for all simulations together, such as 4G [default: all that is free]
    #[arg(long, value_name = "SIZE")]
    pub memory: Option<Bytes>,
}

impl MachineArgs {
    pub fn backend(&self) -> Backend {
        self.backend.unwrap_or_else(Backend::fastest)
    }

    pub fn resources(&self) -> Resources {
        let mut resources = Resources::detect();
        resources.threads = self.threads.and_then(NonZero::new).unwrap_or(resources.threads);
        resources.memory = self.memory.unwrap_or(resources.memory);
        resources
    }
}

/// The results folder to use when `--out` is not given.
pub fn default_out(file: &Path) -> PathBuf {
    Path::new("results").join(file.file_stem().unwrap_or_default())
}

// The options of `run` and `calibrate`. A doc comment here could end up in their help.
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
    machine: MachineArgs,
}

/// A loaded experiment, its results folder, and a runner configured for it.
pub struct Job {
    pub experiment: Experiment,
    pub out: PathBuf,
    pub runner: Runner,
    pub backend: Backend,
    pub threads: usize,
}

impl JobArgs {
    pub fn load(&self, loader: &Loader) -> Result<Job> {
        let experiment = self.overrides.apply_to(loader).file(&self.file)?;
        let (backend, resources) = (self.machine.backend(), self.machine.resources());
        Ok(Job {
            experiment,
            out: self.out.clone().unwrap_or_else(|| default_out(&self.file)),
            runner: Runner::new(loader.clone()).backend(backend).resources(resources).force(self.force),
            backend,
            threads: epigrid_runner::internal::threads_to_start(&resources),
        })
    }
}
