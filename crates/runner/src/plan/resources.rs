//! The threads and memory that this process may use.

use std::{env, fmt, io, num::NonZero, str::FromStr, thread};

use rayon::{ThreadPool, ThreadPoolBuilder};
use sysinfo::{ProcessRefreshKind, ProcessesToUpdate, System};

use crate::error::{Error, Result};

/// An amount of memory. It parses from text such as `512M` or `4 GiB`, where every unit is a power of 1024.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Bytes(pub u64);

impl FromStr for Bytes {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let text = text.trim().to_ascii_lowercase();
        let (number, unit) = text.split_at(text.find(|c: char| c.is_alphabetic()).unwrap_or(text.len()));
        let power =
            ["k", "m", "g", "t"].iter().position(|prefix| matches!(unit.strip_prefix(prefix), Some("" | "b" | "ib")));
        match (number.trim().parse::<f64>(), power) {
            (Ok(number), Some(power)) if number > 0.0 => Ok(Self((number * 1024f64.powi(power as i32 + 1)) as u64)),
            _ => Err("expected an amount with a unit, such as 512M or 4G".into()),
        }
    }
}

impl fmt::Display for Bytes {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let power = (self.0.max(1).ilog2() / 10).clamp(1, 4);
        write!(f, "{:.1} {}iB", self.0 as f64 / (1u64 << (10 * power)) as f64, ["K", "M", "G", "T"][power as usize - 1])
    }
}

/// How much of the machine the runs may use.
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub struct Resources {
    /// Threads that simulate.
    pub threads: NonZero<usize>,
    /// Memory for all simulations together.
    pub memory: Bytes,
}

impl Resources {
    /// The most threads that a user may ask for. A larger number is probably a typo, and would take long to start.
    pub const MOST_THREADS: u16 = 4096;

    /// Every core and all free memory, within the limits of the process's cgroup and of its Slurm job.
    pub fn detect() -> Self {
        let number = |name| env::var(name).ok()?.parse::<NonZero<usize>>().ok();
        let cores = thread::available_parallelism().unwrap_or(NonZero::<usize>::MIN);
        let allocated = number("SLURM_CPUS_PER_TASK").or_else(|| number("SLURM_CPUS_ON_NODE"));
        let threads = allocated.unwrap_or(cores);
        let job_mebibytes = number("SLURM_MEM_PER_NODE").or_else(|| number("SLURM_MEM_PER_CPU")?.checked_mul(threads));
        let limits = [free_memory(), job_mebibytes.map(|mebibytes| (mebibytes.get() as u64).saturating_mul(1 << 20))];
        Self { threads, memory: Bytes(limits.into_iter().flatten().min().unwrap_or(u64::MAX)) }
    }

    /// How many runs of this size fit in memory at once, up to one for each thread. Fails if not even one fits.
    pub fn runs_at_once(&self, run: Bytes) -> Result<usize> {
        let Self { threads, memory } = self;
        match memory.0 / run.0.max(1) {
            0 => Err(Error::Refused(format!("a run needs up to {run} of memory, and only {memory} is available"))),
            fit => Ok(fit.min(threads.get() as u64) as usize),
        }
    }
}

/// Starts a private thread pool, so that no other work in the process competes for its threads.
pub fn thread_pool(&Resources { threads, .. }: &Resources) -> Result<ThreadPool> {
    let builder = ThreadPoolBuilder::new().num_threads(threads.get()).thread_name(|index| format!("epigrid-{index}"));
    let action = format!("start {threads} threads");
    builder.build().map_err(|error| Error::Io { action, source: io::Error::other(error) })
}

fn free_memory() -> Option<u64> {
    let mut system = System::new();
    system.refresh_memory();
    let cgroup = sysinfo::get_current_pid().ok().and_then(|pid| {
        let no_details = ProcessRefreshKind::nothing().without_tasks();
        system.refresh_processes_specifics(ProcessesToUpdate::Some(&[pid]), false, no_details);
        // The cgroup's own figure for free memory counts the page cache as used, although it can be reclaimed.
        system.process(pid)?.cgroup_limits().map(|limits| limits.total_memory.saturating_sub(limits.rss))
    });
    [Some(system.available_memory()), cgroup].into_iter().flatten().filter(|&bytes| bytes > 0).min()
}
