//! The memory that the tasks of an executor share when several of them run in one process.

use std::{
    process,
    sync::{Mutex, MutexGuard, PoisonError},
    thread,
};

use crate::{
    error::Result,
    plan::{Bytes, Monitor, Progress, Resources, Stage, TICK},
};

/// The reservations of the running tasks.
struct Reserved {
    /// A forked process inherits this record, but none of the tasks.
    process: u32,
    bytes: u64,
    /// The limit when the first of these tasks began. Free memory as measured later would count their runs twice.
    limit: Bytes,
}

static RESERVED: Mutex<Reserved> = Mutex::new(Reserved { process: 0, bytes: 0, limit: Bytes(0) });

fn reserved() -> MutexGuard<'static, Reserved> {
    RESERVED.lock().unwrap_or_else(PoisonError::into_inner)
}

/// Memory for some of a task's runs, until it is dropped.
pub struct Reservation {
    pub runs_at_once: usize,
    bytes: u64,
}

impl Reservation {
    /// Waits until other tasks leave room for at least one run. Fails if a run would not fit even without them.
    pub fn acquire(resources: Resources, run: Bytes, monitor: &Monitor) -> Result<Self> {
        loop {
            let mut reserved = reserved();
            if reserved.bytes == 0 || reserved.process != process::id() {
                *reserved = Reserved { process: process::id(), bytes: 0, limit: resources.memory };
            }
            let memory = Bytes(reserved.limit.0 - reserved.bytes);
            match (Resources { memory, ..resources }).runs_at_once(run) {
                Ok(runs_at_once) => {
                    let bytes = runs_at_once as u64 * run.0;
                    reserved.bytes += bytes;
                    return Ok(Self { runs_at_once, bytes });
                }
                Err(refusal) if reserved.bytes == 0 => return Err(refusal),
                Err(_) => drop(reserved),
            }
            thread::sleep(TICK);
            monitor.report(Progress::new(Stage::Running, 0));
            monitor.check_stop()?;
        }
    }
}

impl Drop for Reservation {
    fn drop(&mut self) {
        reserved().bytes -= self.bytes;
    }
}
