//! Atomic changes to files: write under a temporary name, sync, and rename into place.
//!
//! Every change calls `inject_fault` first, so that the tests can make each one fail in turn.

use std::{
    collections::BTreeSet,
    fs::{self, File},
    io::{self, BufWriter, Write},
    path::{Path, PathBuf},
    thread::{self, JoinHandle},
};

use tempfile::{NamedTempFile, TempPath};
use xxhash_rust::xxh3::Xxh3;

use super::checked_read::{BUFFER_BYTES, default_if_missing, list_folder};
#[cfg(test)]
use super::fault_tests::inject_fault;
use crate::error::{Error, IoContext, Result};

#[cfg(not(test))]
fn inject_fault() -> io::Result<()> {
    Ok(())
}

/// A directory for temporary files, on the same file system as their final paths.
#[derive(Clone)]
pub struct Staging {
    path: PathBuf,
    /// The results folder, if the directory is a writer's lease on it.
    leased: Option<PathBuf>,
    is_scratch: bool,
}

impl Staging {
    const PREFIX: &str = ".epigrid-staged-";

    pub fn new(path: &Path) -> Self {
        Self { path: path.into(), leased: None, is_scratch: false }
    }

    /// A directory for files that last only as long as the process. They have no name, and are not synced or installed.
    pub fn scratch(path: &Path) -> Self {
        Self { is_scratch: true, ..Self::new(path) }
    }

    pub(super) fn lease(path: &Path, results: &Path) -> Self {
        Self { leased: Some(results.into()), ..Self::new(path) }
    }

    pub fn path(&self) -> &Path {
        &self.path
    }

    /// Fails if this is a lease that was lost.
    pub fn check_lease(&self) -> Result<()> {
        match &self.leased {
            Some(results) if matches!(self.path.try_exists(), Ok(false)) => Err(Error::Busy(format!(
                "{} is no longer this writer's: it was deleted or moved, or another epigrid took it over",
                results.display()
            ))),
            _ => Ok(()),
        }
    }

    /// Adds context to an I/O error. If the lease was lost, it reports that as the cause instead.
    fn with_context<T>(&self, outcome: io::Result<T>, verb: &str, path: &Path) -> Result<T> {
        outcome.or_else(|error| self.check_lease().and(Err(error).context(verb, path)))
    }

    /// Calls `create` with an unused path in the directory. The file there is deleted when the result is dropped.
    fn temporary<T>(&self, create: impl FnMut(&Path) -> io::Result<T>) -> io::Result<(T, TempPath)> {
        tempfile::Builder::new().prefix(Self::PREFIX).make_in(&self.path, create).map(NamedTempFile::into_parts)
    }

    /// Creates a temporary file that will be renamed to `target`.
    pub fn create(&self, target: PathBuf) -> Result<NewFile> {
        let open = |()| match self.is_scratch {
            true => tempfile::tempfile_in(&self.path).map(|file| (file, None)),
            // Unlike tempfile's own files, which only their owner can read, this one gets the usual permissions.
            false => self.temporary(|path| File::create_new(path)).map(|(file, path)| (file, Some(path))),
        };
        let (file, temporary) = self.with_context(inject_fault().and_then(open), "write", &target)?;
        let unsynced = (!self.is_scratch).then_some(0);
        let file =
            BufWriter::with_capacity(BUFFER_BYTES, HashingFile { file, hasher: Xxh3::new(), unsynced, syncing: None });
        Ok(NewFile { file, staged: StagedFile { staging: self.clone(), temporary, target, checksum: 0 } })
    }

    pub fn write(&self, target: PathBuf, bytes: &[u8]) -> Result<()> {
        let mut file = self.create(target)?;
        file.put(bytes)?;
        file.finish()?.install()
    }

    pub fn write_with_checksum(&self, target: PathBuf, bytes: &[u8]) -> Result<()> {
        let mut file = self.create(target)?;
        file.put(bytes)?;
        file.finish_with_checksum()?.install()
    }

    /// Removes a file if it exists. The file is first moved into this directory, which fails if the lease was lost.
    pub fn remove(&self, path: &Path) -> Result<()> {
        let removed = inject_fault().and_then(|()| match path.symlink_metadata()?.is_dir() {
            true => Err(io::ErrorKind::IsADirectory.into()),
            false => self.temporary(|moved| fs::rename(path, moved)).and_then(|((), moved)| fs::remove_file(moved)),
        });
        self.with_context(default_if_missing(removed), "remove", path).and_then(|()| self.check_lease())
    }

    /// Renames a user's file directly. If it passed through this directory, a kill could leave it there to be deleted.
    pub fn rename(&self, from: &Path, to: &Path) -> Result<()> {
        self.check_lease()?;
        inject_fault().and_then(|()| fs::rename(from, to)).context("move", from)?;
        sync_folder(folder_of(to))
    }

    /// Removes the temporary files that a killed writer of format 1 left in `folder`.
    pub fn remove_leftovers(&self, folder: &Path) -> Result<()> {
        let names = list_folder(folder)?.into_iter().filter(|name| name.starts_with(Self::PREFIX));
        names.into_iter().try_for_each(|name| self.remove(&folder.join(name)))
    }
}

/// A file that hashes what is written to it, and syncs in the background.
struct HashingFile {
    file: File,
    hasher: Xxh3,
    /// The bytes written since the last sync began, or `None` if the file is never synced.
    unsynced: Option<usize>,
    syncing: Option<JoinHandle<io::Result<()>>>,
}

impl HashingFile {
    /// A large file is synced as it grows, so that no thread waits for all of it at the end.
    const SYNC_EVERY: usize = 512 << 10;

    fn await_sync(&mut self) -> io::Result<()> {
        self.syncing.take().map_or(Ok(()), |thread| thread.join().expect("a sync does not panic"))
    }
}

impl Write for HashingFile {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        inject_fault()?;
        if self.unsynced >= Some(Self::SYNC_EVERY) && self.syncing.as_ref().is_none_or(JoinHandle::is_finished) {
            self.await_sync()?;
            let file = self.file.try_clone()?;
            self.syncing = Some(thread::Builder::new().spawn(move || ignore_unsupported(file.sync_data()))?);
            self.unsynced = Some(0);
        }
        let written = self.file.write(bytes)?;
        self.hasher.update(&bytes[..written]);
        self.unsynced = self.unsynced.map(|unsynced| unsynced + written);
        Ok(written)
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

/// Some file systems, such as macOS's network shares, cannot sync. Results are stored there anyway.
fn ignore_unsupported(synced: io::Result<()>) -> io::Result<()> {
    match synced {
        Err(error) if matches!(error.kind(), io::ErrorKind::InvalidInput | io::ErrorKind::Unsupported) => Ok(()),
        // On macOS, ENOTSUP differs from EOPNOTSUPP and has no `ErrorKind`.
        #[cfg(unix)]
        Err(error) if error.raw_os_error() == Some(libc::ENOTSUP) => Ok(()),
        synced => synced,
    }
}

/// A temporary file that is being written. Dropping it deletes the file.
pub struct NewFile {
    file: BufWriter<HashingFile>,
    staged: StagedFile,
}

impl NewFile {
    /// A handle for reading the file once it is finished. The handle stays valid when the file is renamed or removed.
    pub fn reader(&self) -> Result<File> {
        self.file.get_ref().file.try_clone().context("read", &self.staged.target)
    }

    pub fn put(&mut self, bytes: &[u8]) -> Result<()> {
        self.file.write_all(bytes).context("write", &self.staged.target)
    }

    /// Appends a checksum of the bytes so far, and finishes the file.
    pub fn finish_with_checksum(mut self) -> Result<StagedFile> {
        self.file.flush().context("write", &self.staged.target)?;
        self.put(&self.file.get_ref().hasher.digest().to_le_bytes())?;
        self.finish()
    }

    pub fn finish(mut self) -> Result<StagedFile> {
        let mut sync = || {
            self.file.flush()?;
            let output = self.file.get_mut();
            output.await_sync().and_then(|()| inject_fault())?;
            output.unsynced.map_or(Ok(()), |_| ignore_unsupported(output.file.sync_all()))
        };
        let synced = sync();
        self.staged.staging.with_context(synced, "write", &self.staged.target)?;
        self.staged.checksum = self.file.get_ref().hasher.digest();
        Ok(self.staged)
    }
}

impl Write for NewFile {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.file.write(bytes)
    }

    fn flush(&mut self) -> io::Result<()> {
        self.file.flush()
    }
}

/// A file that is complete and synced, but still has its temporary name.
pub struct StagedFile {
    staging: Staging,
    /// A scratch file has no path.
    temporary: Option<TempPath>,
    pub target: PathBuf,
    pub checksum: u64,
}

impl StagedFile {
    pub fn install(self) -> Result<()> {
        install_all([self])
    }
}

/// Renames files to their targets, and then syncs each of their folders once.
pub fn install_all(files: impl IntoIterator<Item = StagedFile>) -> Result<()> {
    let mut folders = BTreeSet::new();
    for StagedFile { staging, temporary, target, .. } in files {
        let (Some(temporary), folder) = (temporary, folder_of(&target)) else { continue };
        staging.check_lease()?;
        create_folder(folder)?;
        staging.with_context(inject_fault().and_then(|()| persist(temporary, &target)), "write", &target)?;
        folders.insert(folder.to_owned());
    }
    folders.iter().try_for_each(|folder| sync_folder(folder))
}

/// Renames a temporary file to `target`, or deletes it if that fails.
///
/// On Windows, [`TempPath::persist`] cannot replace a file that is open, nor take a path of over 260 characters.
pub fn persist(mut temporary: TempPath, target: &Path) -> io::Result<()> {
    fs::rename(&temporary, target).map(|()| temporary.disable_cleanup(true))
}

fn folder_of(file: &Path) -> &Path {
    file.parent().filter(|folder| !folder.as_os_str().is_empty()).unwrap_or(Path::new("."))
}

/// Makes the renames and removals in a folder survive a power cut, where the system supports that.
pub fn sync_folder(folder: &Path) -> Result<()> {
    match inject_fault().and_then(|()| ignore_unsupported(File::open(folder)?.sync_all())) {
        // Windows cannot open a folder.
        Err(error) if error.kind() == io::ErrorKind::PermissionDenied => Ok(()),
        synced => synced.context("write", folder),
    }
}

pub fn create_folder(folder: &Path) -> Result<()> {
    inject_fault().and_then(|()| fs::create_dir_all(folder)).context("create", folder)
}
