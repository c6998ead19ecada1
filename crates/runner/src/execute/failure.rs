//! Runs that panicked, or in which an expression failed. That costs only the run itself, and is reported at the end.

use std::fmt;

use epigrid_core::Run;
use serde::{Deserialize, Serialize};

/// A run that panicked, or in which an expression gave a value that is not allowed.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Failure {
    /// The point's number.
    pub point: u32,
    /// The replica.
    pub replica: u32,
    /// What went wrong.
    pub message: String,
}

impl fmt::Display for Failure {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "point {}, replica {}: {}", self.point, self.replica, self.message)
    }
}

/// If the run has failed, unwinds to the worker, which reports it as it does a panic. No panic message is printed.
#[inline]
pub fn fail_with(run: &Run) {
    if let Some(problem) = run.failure() {
        std::panic::resume_unwind(Box::new(problem.to_owned()));
    }
}

/// The first few failures, each on an indented line, for the end of a message.
pub fn list_of_failures(failures: &[Failure]) -> String {
    const SHOWN: usize = 10;
    failures.iter().take(SHOWN).map(|failure| format!("\n  {failure}")).collect()
}
