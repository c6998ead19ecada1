//! The `epigrid` command as a library, so that a program with models of its own gets all of it.
//!
//! ```no_run
//! fn main() -> std::process::ExitCode {
//!     epigrid::main(std::env::args_os(), epigrid::Loader::built_in()).into()
//! }
//! ```

mod args;
mod commands;
mod error;
mod job;
mod output_file;
mod print;
mod progress;
mod signals;
mod summary;

use std::{
    ffi::OsString,
    panic::{self, AssertUnwindSafe},
};

use args::{Cli, Command};
use clap::Parser;
pub use epigrid_experiment::Loader;
use error::{Error, Result};
use signals::Signals;

/// What every command is given.
struct Context {
    loader: Loader,
    json: bool,
    signals: Signals,
    /// The words that start this program in a script. There are none if its own path does.
    launcher: Vec<String>,
}

/// Runs a command line, whose first argument is the program's name, and returns its exit status: 0 done, 1 failed,
/// 2 bad input, 130 interrupted. It takes over the process's handling of Ctrl-C and SIGTERM.
pub fn main(args: impl IntoIterator<Item = impl Into<OsString> + Clone>, loader: Loader) -> u8 {
    main_as(Vec::new(), args, loader)
}

/// Like [`main`], inside another program such as an interpreter. Job scripts start it with the words of `launcher`.
#[doc(hidden)]
pub fn main_as(
    launcher: Vec<String>,
    args: impl IntoIterator<Item = impl Into<OsString> + Clone>,
    loader: Loader,
) -> u8 {
    let args: Vec<OsString> = args.into_iter().map(Into::into).collect();
    let cli = match Cli::try_parse_from(&args) {
        Ok(cli) => cli,
        Err(error) => return error::report_usage(&error, &args),
    };
    silence_parquet_panics();
    let loader = epigrid_runner::Runner::new(loader).loader().clone();
    let run = || {
        Signals::catch()
            .and_then(|signals| dispatch(cli.command, &Context { loader, json: cli.json, signals, launcher }))
    };
    // A model's panic has printed its own message by then.
    match panic::catch_unwind(AssertUnwindSafe(run)).unwrap_or_else(|_| Err(Error::Failed("the run panicked".into()))) {
        Ok(()) => 0,
        Err(error) => error.report(cli.json),
    }
}

/// polars panics at some damaged tables, and its message would stand above the error that explains it. Only a program
/// may set the process's panic hook, so the runner leaves this to the command and the Python package.
#[doc(hidden)]
pub fn silence_parquet_panics() {
    error::silence_panics(|thread| thread == epigrid_runner::internal::READER_THREAD);
}

fn dispatch(command: Command, context: &Context) -> Result {
    match command {
        Command::Run(args) => commands::run::run(args, context),
        Command::Sim(args) => commands::sim::sim(args, context),
        Command::Replay(args) => commands::sim::replay(args, context),
        Command::Status(args) => commands::status::status(&args, context),
        Command::Export(args) => commands::export::export(&args, context),
        Command::Merge(args) => commands::merge::merge(&args, context),
        Command::Slurm(args) => commands::slurm::slurm(&args, context),
        Command::Compare(args) => commands::compare::compare(&args, context),
        Command::Report(args) => commands::report::report(&args, context),
        Command::Calibrate(args) => commands::calibrate::calibrate(args, context),
        Command::View(args) => commands::view::view(&args, context),
        Command::Bench(args) => commands::bench::bench(&args, context),
        Command::Models { name } => commands::models::models(name.as_deref(), context),
        Command::New { model } => commands::models::new(&model, context),
        Command::Completions { shell } => commands::completions::completions(shell, context),
    }
}
