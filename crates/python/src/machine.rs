//! How the machine is used. None of this changes a result.

use std::{
    mem,
    num::NonZero,
    process,
    sync::{Arc, Mutex, PoisonError},
    time::{Duration, Instant},
};

use epigrid_core::Backend;
use epigrid_runner::Resources;
use pyo3::prelude::*;
use rayon::ThreadPool;

use crate::error::{from_runner, refusal};

/// Asking the system takes longer than a small run, so its answer serves for this long.
const FRESH_FOR: Duration = Duration::from_secs(1);

// These are locked only under the GIL, so no fork can copy them locked.
static DETECTED: Mutex<Option<(Instant, Resources)>> = Mutex::new(None);
/// The pool that was last used to step a simulation, and the process that has its threads.
static POOL: Mutex<Option<(u32, Arc<ThreadPool>)>> = Mutex::new(None);

#[pyclass(frozen, module = "epigrid._native")]
#[derive(Clone, Copy)]
pub struct Machine {
    pub backend: Backend,
    pub resources: Resources,
}

#[pymethods]
impl Machine {
    #[new]
    #[pyo3(signature = (threads=None, backend="auto", memory=None))]
    fn new(threads: Option<i64>, backend: &str, memory: Option<&str>) -> PyResult<Self> {
        let mut detected = DETECTED.lock().unwrap_or_else(PoisonError::into_inner);
        detected.take_if(|(when, _)| when.elapsed() > FRESH_FOR);
        let mut resources = detected.get_or_insert_with(|| (Instant::now(), Resources::detect())).1;
        drop(detected);
        if let Some(threads) = threads {
            let most = Resources::MOST_THREADS;
            let allowed = u16::try_from(threads).ok().filter(|&threads| threads <= most);
            resources.threads = allowed
                .and_then(|threads| NonZero::new(threads.into()))
                .ok_or_else(|| refusal(format!("`threads` must be from 1 to {most}, not {threads}")))?;
        }
        if let Some(memory) = memory {
            resources.memory = memory.parse().map_err(|problem| refusal(format!("`memory`: {problem}")))?;
        }
        Ok(Self { backend: backend.parse().map_err(refusal)?, resources })
    }
}

impl Machine {
    /// Threads that outlast a call. A forked process has none of its parent's, and gets its own.
    pub fn lasting_pool(&self, _gil: Python<'_>) -> PyResult<Arc<ThreadPool>> {
        let mut kept = POOL.lock().unwrap_or_else(PoisonError::into_inner);
        // Dropping it would wake threads that are not there.
        mem::forget(kept.take_if(|(owner, _)| *owner != process::id()));
        kept.take_if(|(_, pool)| pool.current_num_threads() != self.resources.threads.get());
        if let Some((_, pool)) = &*kept {
            return Ok(pool.clone());
        }
        let pool = Arc::new(epigrid_runner::internal::thread_pool(&self.resources).map_err(from_runner)?);
        Ok(kept.insert((process::id(), pool)).1.clone())
    }
}
