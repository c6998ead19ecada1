//! The state that every command receives.

use std::fmt::Display;

use epigrid_experiment::Loader;
use epigrid_runner::Runner;

use crate::{error::Result, print, signals::Signals};

pub struct Context {
    pub loader: Loader,
    /// Whether `--json` was given.
    pub json: bool,
    pub signals: Signals,
    /// The command that starts epigrid in a job script, such as `python -m epigrid`. Empty means this executable.
    pub launcher: Vec<String>,
}

impl Context {
    /// A runner that stops cleanly at Ctrl-C or SIGTERM.
    pub fn interruptible_runner(&self) -> Runner {
        Runner::new(self.loader.clone()).stop_on(self.signals.defer())
    }

    /// Prints a command's result: `object` with `--json`, and `text` otherwise.
    pub fn print(&self, object: &serde_json::Value, text: impl Display) -> Result {
        Ok(if self.json { print::json(object) } else { print::line(text) }?)
    }
}
