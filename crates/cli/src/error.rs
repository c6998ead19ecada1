//! Why a command did not finish, and the exit status that says so.

use std::{ffi::OsString, fmt, io, path::Path};

use serde_json::json;

use crate::print::{self, say};

pub type Result<T = (), E = Error> = std::result::Result<T, E>;

pub const INTERRUPTED: u8 = 130;

pub enum Error {
    BadInput(String),
    Failed(String),
    /// What is left to say about where things stand.
    Interrupted(String),
    /// Whoever read the output has seen enough.
    PipeClosed,
}

impl Error {
    pub fn bad_input(error: impl fmt::Display) -> Self {
        Self::BadInput(error.to_string())
    }

    pub fn cannot_write(path: &Path, error: &io::Error) -> Self {
        Self::Failed(format!("cannot write {}: {error}", path.display()))
    }

    /// An error of a run, which says so if the same command will carry on from where it stopped.
    pub fn resumable(error: epigrid_runner::Error) -> Self {
        const ADVICE: &str = "The runs that were stored are safe: the same command carries on from them.";
        match error {
            epigrid_runner::Error::Interrupted => Self::Interrupted(format!("Interrupted. {ADVICE}")),
            epigrid_runner::Error::Io { .. } => Self::Failed(format!("{error}\n{ADVICE}")),
            other => other.into(),
        }
    }

    /// Prints the error, and returns the exit status.
    pub fn report(self, as_json: bool) -> u8 {
        let (prefix, message, status) = match self {
            Self::PipeClosed => return 0,
            Self::Failed(message) => ("error: ", message, 1),
            Self::BadInput(message) => ("error: ", message, 2),
            Self::Interrupted(message) => ("", message, INTERRUPTED),
        };
        say(format_args!("{prefix}{message}"));
        if as_json && !print::json_was_printed() {
            _ = print::json(&json!({ "error": message }));
        }
        status
    }
}

/// Prints why the arguments were not taken, or the help that they ask for, and returns the exit status.
pub fn report_usage(error: &clap::Error, args: &[OsString]) -> u8 {
    _ = error.print();
    if error.use_stderr() && args.iter().take_while(|&arg| arg != "--").any(|arg| arg == "--json") {
        // The first paragraph names the fault, and the rest is advice.
        let text = error.to_string();
        let fault = text.split("\n\n").next().unwrap_or_default();
        _ = print::json(&json!({ "error": fault.trim_start_matches("error: ").trim_end() }));
    }
    error.exit_code() as u8
}

impl From<epigrid_experiment::InputError> for Error {
    fn from(error: epigrid_experiment::InputError) -> Self {
        Self::bad_input(error)
    }
}

impl From<epigrid_runner::Error> for Error {
    fn from(error: epigrid_runner::Error) -> Self {
        use epigrid_runner::Error::{Input, Interrupted, Refused};
        match error {
            Input(_) | Refused(_) => Self::bad_input(error),
            Interrupted => Self::Interrupted("Interrupted.".into()),
            _ => Self::Failed(error.to_string()),
        }
    }
}

/// For writes to the standard output.
impl From<io::Error> for Error {
    fn from(error: io::Error) -> Self {
        match error.kind() {
            io::ErrorKind::BrokenPipe => Self::PipeClosed,
            _ => Self::Failed(format!("cannot write the output: {error}")),
        }
    }
}

/// Keeps the threads whose names are chosen from printing a panic, because it is caught and reported as an error.
pub fn silence_panics(is_chosen: fn(&str) -> bool) {
    let print = std::panic::take_hook();
    std::panic::set_hook(Box::new(move |panic| {
        if !std::thread::current().name().is_some_and(is_chosen) {
            print(panic);
        }
    }));
}
