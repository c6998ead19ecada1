//! The list of commands. Each has a module with its own arguments, and only parses and prints: every rule and number
//! comes from the library crates.

mod bench;
mod calibrate;
mod compare;
mod export;
mod maps;
mod merge;
mod models;
mod report;
mod run;
mod sim;
mod slurm;
mod status;
mod view;

use clap::{CommandFactory, Parser, Subcommand};
use serde_json::json;

use crate::{context::Context, error::Result};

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
    /// Only the runs that the folder lacks are made. So the same command resumes after any stop, and extends the
    /// results when the file has more replicas, more points or a higher max_steps.
    Run(run::RunArgs),
    /// Make one run, and show its statistics or its map step by step
    Sim(sim::SimArgs),
    /// Repeat one run of a results folder, and show it as `sim` does
    Replay(sim::ReplayArgs),
    /// Show which runs a results folder has and lacks, and whether its files are intact
    Status(status::StatusArgs),
    /// Write the tables of a results folder, finished or not, to another folder
    Export(export::ExportArgs),
    /// Join the shards of an experiment into one results folder
    Merge(merge::MergeArgs),
    /// Print or submit a Slurm job array that runs the unfinished shards of an experiment
    Slurm(slurm::SlurmArgs),
    /// Write each point's difference from a baseline, such as infections averted, to effects.parquet
    Compare(compare::CompareArgs),
    /// Replay the runs of a results folder into maps of risk and arrival time, in maps.parquet
    Maps(maps::MapsArgs),
    /// Write report.html, a single offline page with the charts and tables of a results folder
    Report(report::ReportArgs),
    /// Fit an experiment's parameters to case counts, into posterior.parquet and fit.parquet
    ///
    /// The same command resumes after any stop, and searches further when the file has a higher max_runs.
    Calibrate(calibrate::CalibrateArgs),
    /// Watch a model run in the browser, change its parameters live, and infect people with a click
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
        /// The model that the file should use
        model: String,
    },
    /// Print a script that completes epigrid's commands in a shell
    ///
    /// For bash, add `source <(epigrid completions bash)` to ~/.bashrc.
    Completions {
        /// The shell to write the script for
        shell: clap_complete::Shell,
    },
}

pub fn dispatch(command: Command, context: &Context) -> Result {
    match command {
        Command::Run(args) => run::run(args, context),
        Command::Sim(args) => sim::sim(args, context),
        Command::Replay(args) => sim::replay(args, context),
        Command::Status(args) => status::status(&args, context),
        Command::Export(args) => export::export(&args, context),
        Command::Merge(args) => merge::merge(&args, context),
        Command::Slurm(args) => slurm::slurm(&args, context),
        Command::Compare(args) => compare::compare(&args, context),
        Command::Maps(args) => maps::maps(args, context),
        Command::Report(args) => report::report(&args, context),
        Command::Calibrate(args) => calibrate::calibrate(args, context),
        Command::View(args) => view::view(&args, context),
        Command::Bench(args) => bench::bench(&args, context),
        Command::Models { name } => models::models(name.as_deref(), context),
        Command::New { model } => models::new(&model, context),
        Command::Completions { shell } => completions(shell, context),
    }
}

fn completions(shell: clap_complete::Shell, context: &Context) -> Result {
    // The generator panics on a closed pipe, so let it write to memory.
    let mut script = Vec::new();
    clap_complete::generate(shell, &mut Cli::command(), "epigrid", &mut script);
    let script = String::from_utf8_lossy(&script);
    context.print(&json!({ "script": script }), script.trim_end())
}
