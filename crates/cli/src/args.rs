//! The command line. Each command's own arguments stand beside its code.

use std::{
    num::NonZero,
    path::{Path, PathBuf},
};

use clap::{Args, Parser, Subcommand, builder::TypedValueParser};
use epigrid_core::Backend;
use epigrid_experiment::Loader;
use epigrid_runner::{Bytes, Resources};

use crate::commands::{bench, calibrate, compare, export, merge, report, run, sim, slurm, status, view};

const EXAMPLES: &str = "\
Examples:
  epigrid new sir > first.toml     Start an experiment file
  epigrid sim first.toml           Watch one run of it, step by step
  epigrid view first.toml          Watch it live in the browser
  epigrid run first.toml           Run it all, into results/first

Exit status: 0 done, 1 failed, 2 bad input, 130 interrupted.";

/// Runs grid epidemic experiments on every core, exactly repeatably, into Parquet
#[derive(Parser)]
#[command(name = "epigrid", version, after_help = EXAMPLES, max_term_width = 110)]
pub struct Cli {
    #[command(subcommand)]
    pub command: Command,

    /// Print one JSON object in place of text
    #[arg(long, global = true, display_order = 100)]
    pub json: bool,
}

#[derive(Subcommand)]
pub enum Command {
    /// Run an experiment into a results folder, and print a summary
    ///
    /// Only what the folder lacks is done. So the same command resumes after any stop, and extends the results when the
    /// file has more replicas, more points or a higher max_steps.
    Run(run::RunArgs),
    /// Make one run, and show its statistics or its map step by step
    Sim(sim::SimArgs),
    /// Make one run of a results folder again, as `sim` does
    Replay(sim::ReplayArgs),
    /// Tell what a results folder has, what it lacks, and whether its files are whole
    Status(status::StatusArgs),
    /// Write the tables of a results folder, finished or not, to another folder
    Export(export::ExportArgs),
    /// Join the shards of an experiment into one results folder
    Merge(merge::MergeArgs),
    /// Print or submit a Slurm job array that runs the unfinished shards of an experiment
    Slurm(slurm::SlurmArgs),
    /// Write what each point changes against a baseline, such as infections averted, to effects.parquet
    Compare(compare::CompareArgs),
    /// Write report.html, one file with the charts and tables of a results folder, that works offline
    Report(report::ReportArgs),
    /// Fit an experiment's parameters to case counts, into posterior.parquet and fit.parquet
    ///
    /// The same command resumes after any stop, and searches further when the file has a higher max_runs.
    Calibrate(calibrate::CalibrateArgs),
    /// Watch a model run in the browser, change it as it goes, and infect people with a click
    View(view::ViewArgs),
    /// Measure how fast each model steps on this machine, by back end and thread count
    Bench(bench::BenchArgs),
    /// List the models, or describe the parameters and outputs of one
    Models {
        /// The model to describe
        name: Option<String>,
    },
    /// Print a commented experiment file to start from
    New {
        /// The model that it is for
        model: String,
    },
    /// Print a script that completes epigrid's commands in a shell
    ///
    /// For bash, add `source <(epigrid completions bash)` to ~/.bashrc.
    Completions {
        /// The shell that it is for
        shell: clap_complete::Shell,
    },
}

#[derive(Args)]
pub struct Overrides {
    /// Override a parameter or a top-level key; a list or a range sweeps it. May be repeated
    #[arg(long, value_name = "NAME=VALUE")]
    pub set: Vec<String>,
}

impl Overrides {
    pub fn on(&self, loader: &Loader) -> Loader {
        self.set.iter().fold(loader.clone(), |loader, setting| loader.set(setting))
    }
}

/// How the machine is used. None of this changes a result.
#[derive(Args)]
#[command(next_help_heading = "Machine (results are the same whatever these are)", about = None, long_about = None)]
pub struct Machine {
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

impl Machine {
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

/// Where an experiment's results go unless `--out` says.
pub fn default_out(file: &Path) -> PathBuf {
    Path::new("results").join(file.file_stem().unwrap_or_default())
}
