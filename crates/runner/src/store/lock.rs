//! Allows only one writer in a folder at a time, without letting a dead writer block the next one.
//!
//! A writer takes the system's file lock, which ends with its process. On some clusters that lock is missing or holds
//! only within a node, so every writer also holds a *lease*: a directory with a heartbeat file that it touches each
//! second. Another writer may evict a lease whose heartbeat has stopped, by moving the directory away.
//!
//! The lease is also the writer's [`Staging`] directory, and every change to the folder is a rename into or out of it.
//! So a writer that was evicted, or whose folder was deleted, can change nothing, however long it was paused.

use std::{
    fs::{self, File, TryLockError},
    hash::{BuildHasher, RandomState},
    path::{Path, PathBuf},
    process,
    sync::mpsc::{self, RecvTimeoutError},
    thread,
    time::{Duration, Instant, SystemTime},
};

use sysinfo::{Pid, ProcessRefreshKind, ProcessStatus, ProcessesToUpdate, System};
use xxhash_rust::xxh3::xxh3_64;

use super::{
    Folder, Staging,
    checked_read::{default_if_missing, hex, list_folder},
    create_folder,
};
use crate::{
    error::{Error, IoContext, Result},
    plan::Monitor,
};

/// Long enough for a reader that is testing the lock, or a writer that was just killed, to release it.
const LOCK_TIMEOUT: Duration = Duration::from_millis(300);
const HEARTBEAT: Duration = Duration::from_secs(1);
/// A lease has expired after this many heartbeats were missed.
const MISSED_BEATS: u32 = 15;
/// Another node's clock may be wrong, so even a lease that looks old is watched for this many heartbeats.
const WATCHED_BEATS: u32 = 3;
const PREFIX: &str = "writer-";
const HEARTBEAT_FILE: &str = "heartbeat";

pub struct Lock {
    // Fields are dropped in order, so the lease is gone before the next writer gets the file lock.
    lease: Lease,
    _file: FileLock,
}

impl Lock {
    pub fn acquire(folder: &Folder, monitor: &Monitor) -> Result<Self> {
        create_folder(&folder.private())?;
        let file = FileLock::acquire(folder)?;
        Ok(Self { lease: Lease::acquire(folder, file.0.is_some(), HEARTBEAT, monitor)?, _file: file })
    }

    /// Whether a writer is at work in the folder.
    pub fn is_held(folder: &Folder) -> bool {
        let is_locked = File::open(folder.private().join("lock"))
            .is_ok_and(|file| matches!(file.try_lock_shared(), Err(TryLockError::WouldBlock)));
        let is_live = |lease: &PathBuf| {
            last_beat(lease).is_some_and(|beat| age(beat) < HEARTBEAT * MISSED_BEATS) && !has_exited(lease)
        };
        is_locked || leases(folder).is_ok_and(|leases| leases.iter().any(is_live))
    }

    pub fn staging(&self) -> &Staging {
        &self.lease.staging
    }
}

fn busy(folder: &Folder) -> Error {
    Error::Busy(format!("{} is locked: another epigrid is writing to it", folder.path().display()))
}

/// Holds `None` on a file system without locks.
struct FileLock(Option<File>);

impl FileLock {
    fn acquire(folder: &Folder) -> Result<Self> {
        let (path, started) = (folder.private().join("lock"), Instant::now());
        let file = File::options().create(true).truncate(false).write(true).open(&path).context("write", &path)?;
        loop {
            match file.try_lock() {
                Ok(()) => return Ok(Self(Some(file))),
                Err(TryLockError::WouldBlock) if started.elapsed() < LOCK_TIMEOUT => thread::sleep(LOCK_TIMEOUT / 20),
                Err(TryLockError::WouldBlock) => return Err(busy(folder)),
                Err(TryLockError::Error(_)) => return Ok(Self(None)),
            }
        }
    }
}

impl Drop for FileLock {
    /// Closing the file is not enough, because a process that was forked meanwhile has it open too.
    fn drop(&mut self) {
        _ = self.0.as_ref().map(File::unlock);
    }
}

/// A directory called `writer-HOST-PROCESS-RANDOM`, and the thread that touches its heartbeat file.
struct Lease {
    staging: Staging,
    stop: mpsc::Sender<()>,
    heartbeat: Option<thread::JoinHandle<()>>,
}

impl Lease {
    fn acquire(folder: &Folder, has_file_lock: bool, heartbeat: Duration, monitor: &Monitor) -> Result<Self> {
        let earlier = leases(folder)?;
        // A restarted container gives its process the id that the dead writer had.
        let is_own_process = |lease: &Path| has_file_lock && local_process(lease) == Some(process::id());
        for lease in earlier.iter().filter(|lease| !is_own_process(lease)) {
            if is_alive(lease, heartbeat, monitor)? {
                return Err(busy(folder));
            }
        }
        let lease = Self::start(folder, heartbeat)?;
        for (number, expired) in earlier.iter().enumerate() {
            let evicted = lease.staging.path().join(format!("evicted-{number}"));
            default_if_missing(fs::rename(expired, &evicted)).context("remove", expired)?;
            _ = fs::remove_dir_all(evicted);
        }
        // Of two writers that start at once, at least one sees the other here.
        if leases(folder)? == [lease.staging.path()] { Ok(lease) } else { Err(busy(folder)) }
    }

    fn start(folder: &Folder, interval: Duration) -> Result<Self> {
        let random = hex(RandomState::new().hash_one(process::id()));
        let path = folder.private().join(format!("{}{}-{random}", local_prefix(), process::id()));
        fs::create_dir(&path).context("lock", folder.path())?;
        let (stop, stopped) = mpsc::channel();
        let mut lease = Self { staging: Staging::lease(&path, folder.path()), stop, heartbeat: None };
        let file = File::create(path.join(HEARTBEAT_FILE)).context("lock", folder.path())?;
        let beat = move || {
            while stopped.recv_timeout(interval) == Err(RecvTimeoutError::Timeout) {
                _ = file.set_modified(SystemTime::now());
            }
        };
        lease.heartbeat = Some(thread::Builder::new().spawn(beat).context("lock", folder.path())?);
        Ok(lease)
    }
}

impl Drop for Lease {
    fn drop(&mut self) {
        _ = self.stop.send(());
        _ = self.heartbeat.take().map(thread::JoinHandle::join);
        _ = fs::remove_dir_all(self.staging.path());
    }
}

fn leases(folder: &Folder) -> Result<Vec<PathBuf>> {
    let names = list_folder(&folder.private())?.into_iter().filter(|name| name.starts_with(PREFIX));
    Ok(names.map(|name| folder.private().join(name)).filter(|path| path.is_dir()).collect())
}

/// The time of a lease's last heartbeat. The file is opened because that makes NFS refresh its cached time.
fn last_beat(lease: &Path) -> Option<SystemTime> {
    File::open(lease.join(HEARTBEAT_FILE)).and_then(|file| file.metadata()?.modified()).ok()
}

fn age(time: SystemTime) -> Duration {
    time.elapsed().unwrap_or_default()
}

/// Watches a lease until its next heartbeat, or until it has expired.
fn is_alive(lease: &Path, heartbeat: Duration, monitor: &Monitor) -> Result<bool> {
    let (Some(first), started) = (last_beat(lease), Instant::now()) else { return Ok(false) };
    let longest = (heartbeat * MISSED_BEATS).saturating_sub(age(first)).max(heartbeat * WATCHED_BEATS);
    while started.elapsed() < longest && !has_exited(lease) {
        monitor.check_stop()?;
        thread::sleep(heartbeat / 20);
        match last_beat(lease) {
            Some(latest) if latest == first => {}
            latest => return Ok(latest.is_some()),
        }
    }
    Ok(false)
}

fn local_prefix() -> String {
    format!("{PREFIX}{}-", hex(xxh3_64(System::host_name().unwrap_or_default().as_bytes())))
}

/// The id of the process that holds a lease, if that is on this machine.
fn local_process(lease: &Path) -> Option<u32> {
    lease.file_name()?.to_str()?.strip_prefix(&local_prefix())?.split('-').next()?.parse().ok()
}

/// Whether the lease is of a process on this machine that has ended.
fn has_exited(lease: &Path) -> bool {
    local_process(lease).map(Pid::from_u32).is_some_and(|pid| {
        let (mut system, nothing) = (System::new(), ProcessRefreshKind::nothing().without_tasks());
        system.refresh_processes_specifics(ProcessesToUpdate::Some(&[pid]), false, nothing);
        system.process(pid).is_none_or(|process| process.status() == ProcessStatus::Zombie)
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    fn without_file_lock(folder: &Folder, heartbeat: Duration) -> Result<Lease> {
        Lease::acquire(folder, false, heartbeat, &Monitor::default())
    }

    fn folder_in(scratch: &tempfile::TempDir) -> Folder {
        let folder = Folder::new(scratch.path());
        create_folder(&folder.private()).unwrap();
        folder
    }

    #[test]
    fn without_file_locks_a_live_lease_is_seen_and_excludes_others() {
        let scratch = tempfile::tempdir().unwrap();
        let folder = folder_in(&scratch);
        let first = without_file_lock(&folder, HEARTBEAT / 50).unwrap();
        assert!(Lock::is_held(&folder));
        assert!(matches!(without_file_lock(&folder, HEARTBEAT), Err(Error::Busy(_))));
        first.staging.check_lease().unwrap();
        drop(first);
        assert!(!Lock::is_held(&folder));
        without_file_lock(&folder, HEARTBEAT).unwrap();
    }

    #[test]
    fn a_writer_that_wakes_after_its_eviction_can_change_nothing() {
        let scratch = tempfile::tempdir().unwrap();
        let (folder, table) = (folder_in(&scratch), scratch.path().join("table"));
        let paused = without_file_lock(&folder, Duration::from_secs(3600)).unwrap();
        let mut file = paused.staging.create(table.clone()).unwrap();
        file.put(b"old").unwrap();
        let staged = file.finish().unwrap();

        let successor = without_file_lock(&folder, HEARTBEAT / 100).unwrap();
        successor.staging.write(table.clone(), b"new").unwrap();
        for change in [staged.install(), paused.staging.write(table.clone(), b"old"), paused.staging.remove(&table)] {
            assert!(matches!(change, Err(Error::Busy(message)) if message.contains("no longer")));
        }
        drop(paused);
        assert_eq!(fs::read(table).unwrap(), b"new");
        successor.staging.check_lease().unwrap();
    }
}
