//! How the caller follows the progress of long work, and stops it.

use std::{
    fmt,
    sync::{
        Arc,
        atomic::{AtomicBool, Ordering},
    },
    time::Duration,
};

use crate::error::{Error, Result};

/// How often the calling thread reports progress and checks for a stop, and workers send it their finished runs.
pub(crate) const TICK: Duration = Duration::from_millis(50);

/// What the runner is busy with.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Stage {
    /// Simulating.
    Running,
    /// Searching for the parameters that fit.
    #[non_exhaustive]
    Calibrating {
        /// The generation, from 1.
        generation: u32,
    },
    /// Building the tables from the stored runs.
    Writing,
}

/// Formats the stage as a label for a progress bar.
impl fmt::Display for Stage {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Running => f.write_str("Running"),
            Self::Calibrating { generation } => write!(f, "Generation {generation}"),
            Self::Writing => f.write_str("Writing tables"),
        }
    }
}

/// How far the runner has got.
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub struct Progress {
    /// The current stage.
    pub stage: Stage,
    /// The runs that have passed this stage, including those of earlier calls.
    pub done: u64,
    /// The runs that are wanted. With adaptive replicas this number grows.
    pub total: u64,
    /// The cell-steps (cells × steps) that this call has simulated, including those of unfinished runs.
    pub cell_steps: u128,
}

impl Progress {
    pub(crate) fn new(stage: Stage, total: u64) -> Self {
        Self { stage, done: 0, total, cell_steps: 0 }
    }
}

/// The caller's stop flag and progress callback.
#[derive(Clone, Default)]
pub(crate) struct Monitor {
    pub stop: Arc<AtomicBool>,
    pub observer: Option<Arc<dyn Fn(Progress) + Send + Sync>>,
}

impl Monitor {
    /// Fails if the caller has asked to stop. Every long loop calls this.
    pub fn check_stop(&self) -> Result<()> {
        if self.stop.load(Ordering::Relaxed) { Err(Error::Interrupted) } else { Ok(()) }
    }

    pub fn report(&self, progress: Progress) {
        if let Some(observer) = &self.observer {
            observer(progress);
        }
    }
}
