//! Every change that the store makes on disk. Tests make each of them fail in turn.

use std::{
    collections::BTreeSet,
    fs::{self, File},
    io::{self, BufWriter, Read, Write},
    path::{Path, PathBuf},
    sync::atomic::{AtomicU64, Ordering},
};

use xxhash_rust::xxh3::{Xxh3, xxh3_64};

use crate::error::{IoContext, Result};

pub const BUFFER: usize = 1 << 16;
/// The checksum at the end of a sealed file.
pub const SEAL: u64 = size_of::<u64>() as u64;

#[cfg(test)]
use super::fault_tests::inject_fault;

#[cfg(not(test))]
fn inject_fault() -> io::Result<()> {
    Ok(())
}

/// A folder for files in the making, on the same file system as their places.
#[derive(Clone)]
pub struct Staging(pub PathBuf);

impl Staging {
    const PREFIX: &str = ".epigrid-staged-";

    /// Starts the file that is to become `target`.
    pub fn create(&self, target: PathBuf) -> Result<NewFile> {
        static CREATED: AtomicU64 = AtomicU64::new(0);
        let temporary =
            self.0.join(format!("{}{}-{}", Self::PREFIX, std::process::id(), CREATED.fetch_add(1, Ordering::Relaxed)));
        let file = inject_fault().and_then(|()| File::create(&temporary)).context("write", &target)?;
        let file = BufWriter::with_capacity(BUFFER, Hashed { file, hasher: Xxh3::new() });
        Ok(NewFile { file, staged: Staged { temporary, target, digest: 0 } })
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

    /// Removes what a writer that was killed left half made.
    pub fn sweep(&self) -> Result<()> {
        for name in list(&self.0)?.into_iter().filter(|name| name.starts_with(Self::PREFIX)) {
            remove(&self.0.join(name))?;
        }
        Ok(())
    }
}

struct Hashed {
    file: File,
    hasher: Xxh3,
}

impl Write for Hashed {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        inject_fault()?;
        let written = self.file.write(bytes)?;
        self.hasher.update(&bytes[..written]);
        Ok(written)
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

/// A file that is being written. If it is dropped, nothing of it stays.
pub struct NewFile {
    file: BufWriter<Hashed>,
    staged: Staged,
}

impl NewFile {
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
        let synced = self.file.flush().and_then(|()| inject_fault()).and_then(|()| self.file.get_ref().file.sync_all());
        synced.context("write", &self.staged.target)?;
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
    for file in files {
        let folder = folder_of(&file.target);
        create_folder(folder)?;
        inject_fault().and_then(|()| fs::rename(&file.temporary, &file.target)).context("write", &file.target)?;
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
    use io::ErrorKind::{InvalidInput, PermissionDenied, Unsupported};
    match inject_fault().and_then(|()| File::open(folder)?.sync_all()) {
        Err(error) if matches!(error.kind(), InvalidInput | PermissionDenied | Unsupported) => Ok(()),
        synced => synced.context("write", folder),
    }
}

pub fn create_folder(folder: &Path) -> Result<()> {
    inject_fault().and_then(|()| fs::create_dir_all(folder)).context("create", folder)
}

/// Gives a file another name in its folder.
pub fn rename(from: &Path, to: &Path) -> Result<()> {
    inject_fault().and_then(|()| fs::rename(from, to)).context("move", from)?;
    sync_folder(folder_of(to))
}

pub fn remove(path: &Path) -> Result<()> {
    absent_as_default(inject_fault().and_then(|()| fs::remove_file(path))).context("remove", path)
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
pub fn digest_of(mut reader: impl Read, path: &Path, check: impl Fn() -> Result<()>) -> Result<u64> {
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
