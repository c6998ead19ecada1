//! The threads and memory that this process may use.

use std::{env, fmt, io, num::NonZero, str::FromStr, thread};

use rayon::{ThreadPool, ThreadPoolBuilder};

use super::free_memory::free_memory;
use crate::error::{Error, Result};

/// An amount of memory. It parses from text such as `512M` or `4 GiB`, where every unit is a power of 1024.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Bytes(pub u64);

impl FromStr for Bytes {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let has_unit = text.contains(['k', 'K', 'm', 'M', 'g', 'G', 't', 'T']);
        // The library needs a digit before the point in `.5G`.
        let bytes = parse_size::Config::new().with_binary().parse_size(format!("0{}", text.trim())).ok();
        let bytes = bytes.filter(|&bytes| has_unit && bytes > 0);
        bytes.map(Self).ok_or_else(|| "expected an amount with a unit, such as 512M or 4G".into())
    }
}

impl fmt::Display for Bytes {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&humansize::format_size(
            self.0,
            humansize::BINARY.decimal_places(1).decimal_zeroes(usize::from(self.0 >= 1024)),
        ))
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

    /// Every core and all free memory, within the process's CPU affinity, cgroups, `ulimit` and Slurm job.
    pub fn detect() -> Self {
        let number = |name| env::var(name).ok()?.parse::<NonZero<usize>>().ok();
        let allocated = number("SLURM_CPUS_PER_TASK").or_else(|| number("SLURM_CPUS_ON_NODE"));
        // The tasks of one `srun` all see the node's allocation, and each is bound to its own part of it.
        let threads = allocated.map_or(cores(), |allocated| allocated.min(cores()));
        let job_mebibytes = number("SLURM_MEM_PER_NODE").or_else(|| number("SLURM_MEM_PER_CPU")?.checked_mul(threads));
        let job_bytes = job_mebibytes.map_or(u64::MAX, |mebibytes| (mebibytes.get() as u64).saturating_mul(1 << 20));
        Self { threads, memory: Bytes(free_memory(threads.get()).min(job_bytes)) }
    }

    /// How many runs of this size fit in memory at once, up to one for each thread. Fails if not even one fits.
    pub fn runs_at_once(&self, run: Bytes) -> Result<usize> {
        let memory = self.memory;
        match memory.0 / run.0.max(1) {
            0 => Err(Error::Refused(format!("a run needs up to {run} of memory, and only {memory} is available"))),
            fit => Ok(fit.min(threads_to_start(self) as u64) as usize),
        }
    }
}

fn cores() -> NonZero<usize> {
    thread::available_parallelism().unwrap_or(NonZero::<usize>::MIN)
}

/// The threads asked for, unless they far outnumber the cores. Idle threads of a pool poll each other for work, at a
/// cost that grows with the square of their number.
pub fn threads_to_start(resources: &Resources) -> usize {
    const ALWAYS_STARTED: usize = 64;
    match resources.threads.get() {
        few @ ..=ALWAYS_STARTED => few,
        many => many.min(ALWAYS_STARTED.max(2 * cores().get())),
    }
}

/// Starts a private thread pool, so that no other work in the process competes for its threads.
pub fn thread_pool(resources: &Resources) -> Result<ThreadPool> {
    let threads = threads_to_start(resources);
    let builder = ThreadPoolBuilder::new().num_threads(threads).thread_name(|index| format!("epigrid-{index}"));
    let action = format!("start {threads} threads");
    builder.build().map_err(|error| Error::Io { action, source: io::Error::other(error) })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn sizes_need_a_unit_and_count_in_powers_of_1024() {
        for (text, bytes) in
            [("512M", 512 << 20), (" 4 GiB", 4 << 30), ("1.5gb", 3 << 29), (".5k", 512), ("1e1T", 10 << 40)]
        {
            assert_eq!(text.parse(), Ok(Bytes(bytes)), "{text}");
        }
        assert!(["512", "0G", "-1G", "G", "4 gigs"].iter().all(|text| text.parse::<Bytes>().is_err()));
        assert_eq!([10 << 20, 3 << 29].map(|bytes| Bytes(bytes).to_string()), ["10.0 MiB", "1.5 GiB"]);
    }
}
