//! How a caller follows long work, and stops it.

use std::{
    fmt,
    sync::{
        Arc,
        atomic::{AtomicBool, Ordering},
    },
    time::Duration,
};

use crate::error::{Error, Result};

/// How often the calling thread reports progress and looks for a stop. Workers hand in their runs as often.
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

/// As a label for a progress bar.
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
    /// What it is doing.
    pub stage: Stage,
    /// Runs that are through this stage, those of earlier calls included.
    pub done: u64,
    /// Runs that are wanted. With adaptive replicas this grows.
    pub total: u64,
    /// Cell-steps simulated by this call, in unfinished runs too.
    pub cell_steps: u128,
}

#[derive(Clone, Default)]
pub(crate) struct Watch {
    pub stop: Arc<AtomicBool>,
    pub observer: Option<Arc<dyn Fn(Progress) + Send + Sync>>,
}

impl Watch {
    /// Fails if the caller has asked to stop. Every long loop calls this.
    pub fn check(&self) -> Result<()> {
        if self.stop.load(Ordering::Relaxed) { Err(Error::Interrupted) } else { Ok(()) }
    }

    pub fn report(&self, progress: Progress) {
        if let Some(observer) = &self.observer {
            observer(progress);
        }
    }
}
