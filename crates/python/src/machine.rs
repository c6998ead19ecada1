//! The back end, threads and memory to use. None of them changes a result.

use std::{
    mem,
    num::NonZero,
    process,
    sync::{Arc, Mutex, PoisonError},
    time::{Duration, Instant},
};

use epigrid_core::Backend;
use epigrid_runner::{Resources, internal::threads_to_start};
use pyo3::prelude::*;
use rayon::ThreadPool;

use crate::error::{from_runner, input_error};

/// Detecting cores and memory takes longer than a small run, so the result is cached for this long.
const CACHE_LIFETIME: Duration = Duration::from_secs(1);

// These mutexes are locked only while holding the GIL, so a fork never copies one in a locked state.
static DETECTED: Mutex<Option<(Instant, Resources)>> = Mutex::new(None);
/// The pool that was last used to step a simulation, and the id of the process that owns its threads.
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
    #[pyo3(signature = (threads=None, backend="auto", memory=None, worker_limit=None))]
    fn new(threads: Option<i64>, backend: &str, memory: Option<&str>, worker_limit: Option<u64>) -> PyResult<Self> {
        let mut detected = DETECTED.lock().unwrap_or_else(PoisonError::into_inner);
        detected.take_if(|(when, _)| when.elapsed() > CACHE_LIFETIME);
        let mut resources = detected.get_or_insert_with(|| (Instant::now(), Resources::detect())).1;
        drop(detected);
        if let Some(threads) = threads {
            let most = Resources::MOST_THREADS;
            let allowed = u16::try_from(threads).ok().filter(|&threads| threads <= most);
            resources.threads = allowed
                .and_then(|threads| NonZero::new(threads.into()))
                .ok_or_else(|| input_error(format!("`threads` must be from 1 to {most}, not {threads}")))?;
        }
        if let Some(memory) = memory {
            resources.memory = memory.parse().map_err(|problem| input_error(format!("`memory`: {problem}")))?;
        }
        resources.memory.0 = resources.memory.0.min(worker_limit.unwrap_or(u64::MAX));
        Ok(Self { backend: backend.parse().map_err(input_error)?, resources })
    }
}

impl Machine {
    /// A thread pool that is reused across calls. A forked process inherits no threads, so it gets a new pool.
    pub fn cached_pool(&self, _gil: Python<'_>) -> PyResult<Arc<ThreadPool>> {
        let mut cached = POOL.lock().unwrap_or_else(PoisonError::into_inner);
        // Leak the parent's pool: dropping it would try to wake threads that do not exist in this process.
        mem::forget(cached.take_if(|(owner, _)| *owner != process::id()));
        cached.take_if(|(_, pool)| pool.current_num_threads() != threads_to_start(&self.resources));
        if let Some((_, pool)) = &*cached {
            return Ok(pool.clone());
        }
        let pool = Arc::new(epigrid_runner::internal::thread_pool(&self.resources).map_err(from_runner)?);
        Ok(cached.insert((process::id(), pool)).1.clone())
    }
}
