//! Runs that panicked. A panic costs only its own run, and is reported at the end.

use std::fmt;

use serde::{Deserialize, Serialize};

/// A run that panicked.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Failure {
    /// The point's number.
    pub point: u32,
    /// The replica.
    pub replica: u32,
    /// What the panic said.
    pub message: String,
}

impl fmt::Display for Failure {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "point {}, replica {}: {}", self.point, self.replica, self.message)
    }
}

/// The first few failures, each on an indented line, for the end of a message.
pub fn list_of_failures(failures: &[Failure]) -> String {
    const SHOWN: usize = 10;
    failures.iter().take(SHOWN).map(|failure| format!("\n  {failure}")).collect()
}
