//! Why a command did not finish, and the exit status that says so.

use std::{ffi::OsString, fmt, io, path::Path};

use serde_json::json;

use crate::print::{self, say};

pub type Result<T = (), E = Error> = std::result::Result<T, E>;

pub const INTERRUPTED: u8 = 130;

pub enum Error {
    BadInput(String),
    Failed(String),
    /// Holds a message that says how far the work got.
    Interrupted(String),
    /// The reader of standard output has exited, as `head` does.
    PipeClosed,
}

impl Error {
    pub fn bad_input(error: impl fmt::Display) -> Self {
        Self::BadInput(error.to_string())
    }

    pub fn cannot_write(path: &Path, error: &io::Error) -> Self {
        Self::Failed(format!("cannot write {}: {error}", path.display()))
    }

    /// Converts a runner's error, and adds a hint if repeating the command will resume the work.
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

/// Prints a usage error or the requested help, and returns the exit status.
pub fn report_usage(error: &clap::Error, args: &[OsString]) -> u8 {
    _ = error.print();
    if error.use_stderr() && args.iter().take_while(|&arg| arg != "--").any(|arg| arg == "--json") {
        // The first paragraph states the error, and the rest is advice.
        let text = error.to_string();
        let message = text.split("\n\n").next().unwrap_or_default();
        _ = print::json(&json!({ "error": message.trim_start_matches("error: ").trim_end() }));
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

/// Converts a failed write to standard output.
impl From<io::Error> for Error {
    fn from(error: io::Error) -> Self {
        match error.kind() {
            io::ErrorKind::BrokenPipe => Self::PipeClosed,
            _ => Self::Failed(format!("cannot write the output: {error}")),
        }
    }
}

/// Hides the panic messages of threads whose names match, because their panics are caught and reported as errors.
pub fn silence_panics(is_silenced: fn(&str) -> bool) {
    let print = std::panic::take_hook();
    std::panic::set_hook(Box::new(move |panic| {
        if !std::thread::current().name().is_some_and(is_silenced) {
            print(panic);
        }
    }));
}
