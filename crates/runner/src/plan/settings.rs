//! The settings of a [`Runner`](crate::Runner), in the form in which the layers beneath it receive them.

use std::{io, sync::Arc, time::Duration};

use epigrid_core::Backend;
use epigrid_experiment::Loader;
use rayon::ThreadPool;

use super::{Bytes, Monitor, Resources, Shard, thread_pool};
use crate::error::Result;

/// Has tasks performed elsewhere, such as on a cluster, by [`Runner::perform`](crate::Runner::perform).
///
/// Performing a task twice is harmless, so a lost task can simply be sent again.
pub trait Executor: Send + Sync {
    /// How many tasks the executor can currently work on at once.
    fn slots(&self) -> io::Result<usize>;

    /// If the workers are on this machine and share its memory, the threads that each task uses.
    #[doc(hidden)]
    fn local_threads(&self) -> Option<usize> {
        None
    }

    /// Submits a task, without waiting for it to be performed.
    fn submit(&self, task: Vec<u8>) -> io::Result<()>;

    /// Waits up to `patience` for the reply to any task. It should fail only once no finished reply is left.
    fn receive(&self, patience: Duration) -> io::Result<Option<Vec<u8>>>;
}

#[derive(Clone)]
pub(crate) struct Settings {
    pub loader: Loader,
    pub backend: Backend,
    pub resource_limit: Option<Resources>,
    pub executor: Option<Arc<dyn Executor>>,
    pub shard: Option<Shard>,
    pub force: bool,
    pub monitor: Monitor,
}

impl Settings {
    /// The caller's limit, or else what the machine has free at this moment.
    pub fn resources(&self) -> Resources {
        self.resource_limit.unwrap_or_else(Resources::detect)
    }

    /// The resources that runs may use. With an executor there is no memory limit, since its workers check their own.
    pub fn resources_for_runs(&self) -> Resources {
        let own = self.resources();
        if self.executor.is_some() { Resources { memory: Bytes(u64::MAX), ..own } } else { own }
    }

    pub fn thread_pool(&self) -> Result<ThreadPool> {
        thread_pool(&self.resources())
    }
}
