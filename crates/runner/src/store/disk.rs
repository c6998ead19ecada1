//! Every change that the store makes on disk. Tests make each of them fail in turn.

use std::{
    collections::BTreeSet,
    fs::{self, File},
    io::{self, BufWriter, Read, Seek, Write},
    path::{Path, PathBuf},
    sync::atomic::{AtomicU64, Ordering},
    thread::{self, JoinHandle},
};

use xxhash_rust::xxh3::{Xxh3, xxh3_64};

use crate::error::{Error, IoContext, Result};

pub const BUFFER: usize = 1 << 16;
/// The checksum at the end of a sealed file.
pub const SEAL: u64 = size_of::<u64>() as u64;

#[cfg(test)]
use super::fault_tests::inject_fault;

#[cfg(not(test))]
fn inject_fault() -> io::Result<()> {
    Ok(())
}

/// A directory for files in the making, on the same file system as their places.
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

    /// For files that end with the process. They have no name, and are neither synced nor installed.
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
    pub fn check(&self) -> Result<()> {
        match &self.leased {
            Some(results) if matches!(self.path.try_exists(), Ok(false)) => Err(Error::Busy(format!(
                "{} is no longer this writer's: it was deleted or moved, or another epigrid took it over",
                results.display()
            ))),
            _ => Ok(()),
        }
    }

    /// Names the loss of the lease as the cause of a failure, if it is.
    fn explain<T>(&self, outcome: io::Result<T>, verb: &str, path: &Path) -> Result<T> {
        outcome.or_else(|error| self.check().and(Err(error).context(verb, path)))
    }

    fn unused_name(&self) -> PathBuf {
        static USED: AtomicU64 = AtomicU64::new(0);
        self.path.join(format!("{}{}-{}", Self::PREFIX, std::process::id(), USED.fetch_add(1, Ordering::Relaxed)))
    }

    /// Starts the file that is to become `target`.
    pub fn create(&self, target: PathBuf) -> Result<NewFile> {
        let temporary = self.unused_name();
        let open = |()| match self.is_scratch {
            true => tempfile::tempfile_in(&self.path),
            false => File::options().read(true).write(true).create(true).truncate(true).open(&temporary),
        };
        let file = self.explain(inject_fault().and_then(open), "write", &target)?;
        let unsynced = (!self.is_scratch).then_some(0);
        let file = BufWriter::with_capacity(BUFFER, Output { file, hasher: Xxh3::new(), unsynced, syncing: None });
        Ok(NewFile { file, staged: Staged { staging: self.clone(), temporary, target, digest: 0 } })
    }

    pub fn write(&self, target: PathBuf, bytes: &[u8]) -> Result<()> {
        let mut file = self.create(target)?;
        file.put(bytes)?;
        file.finish()?.install()
    }

    /// Like [`Self::write`], with a checksum at the end.
    pub fn write_sealed(&self, target: PathBuf, bytes: &[u8]) -> Result<()> {
        let mut file = self.create(target)?;
        file.put(bytes)?;
        file.seal()?.install()
    }

    /// Removes a file if it is there. It is first moved into this directory, which fails once a lease is lost.
    pub fn remove(&self, path: &Path) -> Result<()> {
        let moved = self.unused_name();
        let removed = inject_fault().and_then(|()| match path.symlink_metadata()?.is_dir() {
            true => Err(io::ErrorKind::IsADirectory.into()),
            false => fs::rename(path, &moved).and_then(|()| fs::remove_file(&moved)),
        });
        self.explain(absent_as_default(removed), "remove", path).and_then(|()| self.check())
    }

    /// Gives a user's file another name. It never passes through this directory, which a kill would leave to be deleted.
    pub fn rename(&self, from: &Path, to: &Path) -> Result<()> {
        self.check()?;
        inject_fault().and_then(|()| fs::rename(from, to)).context("move", from)?;
        sync_folder(folder_of(to))
    }

    /// Removes the half-made files that a writer of format 1 left in `folder` when it was killed.
    pub fn remove_leftovers(&self, folder: &Path) -> Result<()> {
        let names = list(folder)?.into_iter().filter(|name| name.starts_with(Self::PREFIX));
        names.into_iter().try_for_each(|name| self.remove(&folder.join(name)))
    }
}

/// A file, the checksum of what was written to it, and its syncing in the background.
struct Output {
    file: File,
    hasher: Xxh3,
    /// The bytes since the last sync began. None if the file is never synced.
    unsynced: Option<usize>,
    syncing: Option<JoinHandle<io::Result<()>>>,
}

impl Output {
    /// A large file is synced as it grows, so that no thread waits for all of it at the end.
    const SYNC_EVERY: usize = 512 << 10;

    fn await_sync(&mut self) -> io::Result<()> {
        self.syncing.take().map_or(Ok(()), |thread| thread.join().expect("a sync does not panic"))
    }
}

impl Write for Output {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        inject_fault()?;
        if self.unsynced >= Some(Self::SYNC_EVERY) && self.syncing.as_ref().is_none_or(JoinHandle::is_finished) {
            self.await_sync()?;
            let file = self.file.try_clone()?;
            self.syncing = Some(thread::Builder::new().spawn(move || if_supported(file.sync_data()))?);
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

/// Some file systems cannot sync at all, as macOS's network shares cannot. Results are stored there all the same.
fn if_supported(synced: io::Result<()>) -> io::Result<()> {
    match synced {
        Err(error) if matches!(error.kind(), io::ErrorKind::InvalidInput | io::ErrorKind::Unsupported) => Ok(()),
        // On macOS this differs from EOPNOTSUPP, and has no kind of its own.
        #[cfg(unix)]
        Err(error) if error.raw_os_error() == Some(libc::ENOTSUP) => Ok(()),
        synced => synced,
    }
}

/// A file that is being written. If it is dropped, nothing of it stays.
pub struct NewFile {
    file: BufWriter<Output>,
    staged: Staged,
}

impl NewFile {
    /// A handle for reading the file once it is finished. It stays valid wherever the file goes.
    pub fn reader(&self) -> Result<File> {
        self.file.get_ref().file.try_clone().context("read", &self.staged.target)
    }

    pub fn put(&mut self, bytes: &[u8]) -> Result<()> {
        self.file.write_all(bytes).context("write", &self.staged.target)
    }

    /// Ends the file with a checksum of all before it.
    pub fn seal(mut self) -> Result<Staged> {
        self.file.flush().context("write", &self.staged.target)?;
        self.put(&self.file.get_ref().hasher.digest().to_le_bytes())?;
        self.finish()
    }

    pub fn finish(mut self) -> Result<Staged> {
        let mut sync = || {
            self.file.flush()?;
            let output = self.file.get_mut();
            output.await_sync().and_then(|()| inject_fault())?;
            output.unsynced.map_or(Ok(()), |_| if_supported(output.file.sync_all()))
        };
        let synced = sync();
        self.staged.staging.explain(synced, "write", &self.staged.target)?;
        self.staged.digest = self.file.get_ref().hasher.digest();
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

/// A file that is whole and on disk, but not yet in its place.
pub struct Staged {
    staging: Staging,
    temporary: PathBuf,
    pub target: PathBuf,
    pub digest: u64,
}

impl Staged {
    pub fn install(self) -> Result<()> {
        install_all([self])
    }
}

/// Puts files in their places, and then syncs each of their folders once.
pub fn install_all(files: impl IntoIterator<Item = Staged>) -> Result<()> {
    let mut folders = BTreeSet::new();
    for file in files.into_iter().filter(|file| !file.staging.is_scratch) {
        let folder = folder_of(&file.target);
        file.staging.check()?;
        create_folder(folder)?;
        let renamed = inject_fault().and_then(|()| fs::rename(&file.temporary, &file.target));
        file.staging.explain(renamed, "write", &file.target)?;
        folders.insert(folder.to_owned());
    }
    folders.iter().try_for_each(|folder| sync_folder(folder))
}

fn folder_of(file: &Path) -> &Path {
    file.parent().filter(|folder| !folder.as_os_str().is_empty()).unwrap_or(Path::new("."))
}

impl Drop for Staged {
    fn drop(&mut self) {
        _ = fs::remove_file(&self.temporary);
    }
}

/// Makes the renames and removals in a folder outlast a power cut, where the system can.
pub fn sync_folder(folder: &Path) -> Result<()> {
    match inject_fault().and_then(|()| if_supported(File::open(folder)?.sync_all())) {
        // Windows cannot open a folder.
        Err(error) if error.kind() == io::ErrorKind::PermissionDenied => Ok(()),
        synced => synced.context("write", folder),
    }
}

pub fn create_folder(folder: &Path) -> Result<()> {
    inject_fault().and_then(|()| fs::create_dir_all(folder)).context("create", folder)
}

/// How many bytes a sealed file has before its checksum, unless it is damaged.
pub fn sealed_len(mut file: &File, path: &Path, check: impl Fn() -> Result<()>) -> Result<Option<u64>> {
    let Some(len) = file.metadata().context("read", path)?.len().checked_sub(SEAL) else { return Ok(None) };
    file.rewind().context("read", path)?;
    let (digest, mut seal) = (digest_of(file.take(len), path, check)?, [0; SEAL as usize]);
    file.read_exact(&mut seal).context("read", path)?;
    Ok((digest == u64::from_le_bytes(seal)).then_some(len))
}

/// What a sealed file holds, if it is there and whole.
pub fn read_sealed(path: &Path) -> Result<Option<Vec<u8>>> {
    let sealed = absent_as_default(fs::read(path)).context("read", path)?;
    let whole = sealed.split_last_chunk().filter(|(bytes, seal)| xxh3_64(bytes) == u64::from_le_bytes(**seal));
    Ok(whole.map(|(bytes, _)| bytes.to_vec()))
}

/// The names in a folder, sorted. A folder that is not there has none.
pub fn list(folder: &Path) -> Result<Vec<String>> {
    let names = fs::read_dir(folder)
        .and_then(|entries| entries.map(|entry| Ok(entry?.file_name().to_string_lossy().into_owned())).collect());
    let mut names: Vec<_> = absent_as_default(names).context("read", folder)?;
    names.sort_unstable();
    Ok(names)
}

pub fn absent_as_default<T: Default>(outcome: io::Result<T>) -> io::Result<T> {
    outcome.or_else(|error| if error.kind() == io::ErrorKind::NotFound { Ok(T::default()) } else { Err(error) })
}

/// The checksum of all that is left to read. `check` is called now and then, and may call the reading off.
fn digest_of(mut reader: impl Read, path: &Path, check: impl Fn() -> Result<()>) -> Result<u64> {
    let (mut hasher, mut buffer) = (Xxh3::new(), vec![0; BUFFER]);
    loop {
        check()?;
        match reader.read(&mut buffer) {
            Ok(0) => return Ok(hasher.digest()),
            Err(error) if error.kind() == io::ErrorKind::Interrupted => {}
            read => hasher.update(&buffer[..read.context("read", path)?]),
        }
    }
}

/// The checksum of a file, if it is there.
pub fn digest_of_file(path: &Path, check: impl Fn() -> Result<()>) -> Result<Option<u64>> {
    let file = absent_as_default(File::open(path).map(Some)).context("read", path)?;
    file.map(|file| digest_of(file, path, check)).transpose()
}
