//! The crate's error type.

use std::{io, path::Path};

use epigrid_experiment::InputError;

pub(crate) type Result<T, E = Error> = std::result::Result<T, E>;

/// Why a call did not finish. No error loses a run that was already stored.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// The experiment is invalid.
    #[error(transparent)]
    Input(#[from] InputError),
    /// The request does not fit the folder or the machine. Nothing was changed.
    #[error("{0}")]
    Refused(String),
    /// Another process is writing to the folder.
    #[error("{0}")]
    Busy(String),
    /// The operating system reported an error, such as a full disk.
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
    /// Turns an I/O error into "cannot `verb` `path`: …".
    fn context(self, verb: &str, path: &Path) -> Result<T>;
}

impl<T> IoContext<T> for io::Result<T> {
    fn context(self, verb: &str, path: &Path) -> Result<T> {
        self.map_err(|source| Error::Io { action: format!("{verb} {}", path.display()), source })
    }
}
