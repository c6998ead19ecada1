//! Keeps two writers out of one folder. A dead writer blocks no one.
//!
//! The system's file lock ends with its process. Some clusters' file systems have none, and there a lease stands in: a
//! file that its holder keeps fresh, and that anyone may take once it has gone stale.

use std::{
    fs::{self, File, TryLockError},
    io,
    path::{Path, PathBuf},
    sync::mpsc::{self, RecvTimeoutError},
    thread,
    time::{Duration, Instant},
};

use super::{Folder, disk};
use crate::error::{Error, IoContext, Result};

/// Long enough for a reader's probe, or a writer that was just killed, to let go.
const PATIENCE: Duration = Duration::from_millis(300);
const HEARTBEAT: Duration = Duration::from_secs(1);
/// A lease is dead after this many heartbeats were missed.
const MISSED_BEATS: u32 = 15;

pub enum Lock {
    System(File),
    Lease { _lease: Lease },
}

impl Lock {
    pub fn acquire(folder: &Folder) -> Result<Self> {
        disk::create_folder(&folder.private())?;
        let busy = || Error::Busy(format!("{} is locked: another epigrid is writing to it", folder.path().display()));
        let (path, started) = (folder.private().join("lock"), Instant::now());
        let file = File::options().create(true).truncate(false).write(true).open(&path).context("write", &path)?;
        loop {
            match file.try_lock() {
                Ok(()) => return Ok(Self::System(file)),
                Err(TryLockError::WouldBlock) if started.elapsed() < PATIENCE => thread::sleep(PATIENCE / 20),
                Err(TryLockError::WouldBlock) => return Err(busy()),
                Err(TryLockError::Error(_)) => {
                    let lease =
                        Lease::take(&folder.private().join("lease"), HEARTBEAT).context("lock", folder.path())?;
                    return lease.map(|lease| Self::Lease { _lease: lease }).ok_or_else(busy);
                }
            }
        }
    }

    /// Whether a writer holds the system's lock on the folder.
    pub fn is_held(folder: &Folder) -> bool {
        File::open(folder.private().join("lock"))
            .is_ok_and(|file| matches!(file.try_lock_shared(), Err(TryLockError::WouldBlock)))
    }
}

impl Drop for Lock {
    /// Closing the file would not do: a process that was forked meanwhile has it open too.
    fn drop(&mut self) {
        if let Self::System(file) = self {
            _ = file.unlock();
        }
    }
}

/// A folder that holds one file, whose name is its holder's latest heartbeat.
///
/// Each beat is a rename, and so is taking over. Of all who rename one name just one succeeds, and no clocks are compared.
pub struct Lease {
    stop: mpsc::Sender<()>,
    heart: Option<thread::JoinHandle<()>>,
}

impl Lease {
    const FREE: &str = "free";

    fn take(folder: &Path, heartbeat: Duration) -> io::Result<Option<Self>> {
        let holder =
            format!("{:x}", std::hash::BuildHasher::hash_one(&std::hash::RandomState::new(), std::process::id()));
        let token = Self::token(folder, &holder)?;
        for _ in 0..if token.ends_with(Self::FREE) { 0 } else { MISSED_BEATS } {
            thread::sleep(heartbeat);
            if Self::token(folder, &holder)? != token {
                return Ok(None);
            }
        }
        let folder = folder.to_owned();
        let mut held = folder.join(&holder);
        if disk::absent_as_default(fs::rename(token, &held).map(Some))?.is_none() {
            return Ok(None);
        }
        let (stop, stopped) = mpsc::channel();
        let heart = thread::Builder::new().spawn(move || {
            for beat in (0u64..).take_while(|_| stopped.recv_timeout(heartbeat) == Err(RecvTimeoutError::Timeout)) {
                let next = folder.join(format!("{holder}-{beat}"));
                if fs::rename(&held, &next).is_ok() {
                    held = next;
                }
            }
            _ = fs::rename(held, folder.join(Self::FREE));
        })?;
        Ok(Some(Self { stop, heart: Some(heart) }))
    }

    /// The lease's file. Its folder is made elsewhere and renamed into place, which fails if another came first.
    fn token(folder: &Path, holder: &str) -> io::Result<PathBuf> {
        if !folder.exists() {
            let draft = folder.with_extension(holder);
            fs::create_dir(&draft)?;
            File::create(draft.join(Self::FREE))?;
            fs::rename(&draft, folder).or_else(|_| fs::remove_dir_all(&draft))?;
        }
        Ok(fs::read_dir(folder)?.next().ok_or(io::ErrorKind::NotFound)??.path())
    }
}

impl Drop for Lease {
    fn drop(&mut self) {
        _ = self.stop.send(());
        _ = self.heart.take().map(thread::JoinHandle::join);
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_lease_excludes_others_until_it_is_given_up_or_goes_stale() {
        let (scratch, beat) = (tempfile::tempdir().unwrap(), Duration::from_millis(100));
        let folder = scratch.path().join("lease");
        let first = Lease::take(&folder, beat).unwrap().expect("no one holds it");
        assert!(Lease::take(&folder, beat).unwrap().is_none());
        drop(first);
        drop(Lease::take(&folder, beat).unwrap().expect("it was given up"));

        fs::rename(folder.join(Lease::FREE), folder.join("dead-holder")).unwrap();
        assert!(Lease::take(&folder, beat / 10).unwrap().is_some());
    }
}
