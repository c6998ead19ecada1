//! The `epigrid` command as a library, so that a program with its own models gets the whole command line.
//!
//! ```no_run
//! fn main() -> std::process::ExitCode {
//!     epigrid::main(std::env::args_os(), epigrid::Loader::built_in()).into()
//! }
//! ```

mod calibration_summary;
mod commands;
mod context;
mod error;
mod options;
mod output_file;
mod print;
mod progress;
mod signals;
mod sweep_summary;

use std::{
    ffi::OsString,
    panic::{self, AssertUnwindSafe},
};

use clap::Parser;
use commands::{Cli, dispatch};
use context::Context;
pub use epigrid_experiment::Loader;
use error::Error;
use signals::Signals;

/// Runs a command line, whose first argument is the program's name, and returns its exit status: 0 done, 1 failed,
/// 2 bad input, 130 interrupted. It takes over the process's handling of Ctrl-C and SIGTERM.
pub fn main(args: impl IntoIterator<Item = impl Into<OsString> + Clone>, loader: Loader) -> u8 {
    main_as(Vec::new(), args, loader)
}

/// Like [`main`], for the Python package. Job scripts start epigrid with the command in `launcher`.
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
        Signals::install()
            .and_then(|signals| dispatch(cli.command, &Context { loader, json: cli.json, signals, launcher }))
    };
    // If a model panics, the panic hook has already printed the message.
    match panic::catch_unwind(AssertUnwindSafe(run)).unwrap_or_else(|_| Err(Error::Failed("the run panicked".into()))) {
        Ok(()) => 0,
        Err(error) => error.report(cli.json),
    }
}

/// Hides polars' panic message for a damaged table, which would appear above the error that explains the damage.
/// A library should not set the panic hook, so the command and the Python package call this, and the runner does not.
#[doc(hidden)]
pub fn silence_parquet_panics() {
    error::silence_panics(|thread| thread == epigrid_runner::internal::READER_THREAD);
}
