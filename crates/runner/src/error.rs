//! What can go wrong, sorted by whose fault it is.

use std::{io, path::Path};

use epigrid_experiment::InputError;

pub(crate) type Result<T, E = Error> = std::result::Result<T, E>;

/// Why a call did not finish. None of these loses a run that was stored.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// The experiment is at fault.
    #[error(transparent)]
    Input(#[from] InputError),
    /// The request does not fit the folder or the machine. Nothing was changed.
    #[error("{0}")]
    Refused(String),
    /// Another process is writing to the folder.
    #[error("{0}")]
    Busy(String),
    /// The system failed, as on a full disk.
    #[error("cannot {action}: {source}")]
    #[non_exhaustive]
    Io {
        /// What was being done, and to which path.
        action: String,
        /// The system's own error.
        source: io::Error,
    },
    /// The caller asked to stop.
    #[error("interrupted")]
    Interrupted,
}

pub(crate) trait IoContext<T> {
    /// Says what was being done to which path.
    fn context(self, verb: &str, path: &Path) -> Result<T>;
}

impl<T> IoContext<T> for io::Result<T> {
    fn context(self, verb: &str, path: &Path) -> Result<T> {
        self.map_err(|source| Error::Io { action: format!("{verb} {}", path.display()), source })
    }
}
