//! Reading files and folders that may be missing or damaged. A *checked* file ends in a checksum of its other bytes.

use std::{
    fs::{self, File},
    io::{self, Read, Seek},
    path::Path,
};

use xxhash_rust::xxh3::{Xxh3, xxh3_64};

use crate::{
    error::{IoContext, Result},
    plan::Monitor,
};

pub const BUFFER_BYTES: usize = 1 << 16;
pub const CHECKSUM_BYTES: u64 = size_of::<u64>() as u64;

/// The length of a checked file without its checksum, or `None` if the checksum is wrong.
pub fn checked_len(mut file: &File, path: &Path, monitor: &Monitor) -> Result<Option<u64>> {
    let Some(len) = file.metadata().context("read", path)?.len().checked_sub(CHECKSUM_BYTES) else { return Ok(None) };
    file.rewind().context("read", path)?;
    let (checksum, mut stored) = (checksum_of(file.take(len), path, monitor)?, [0; CHECKSUM_BYTES as usize]);
    file.read_exact(&mut stored).context("read", path)?;
    Ok((checksum == u64::from_le_bytes(stored)).then_some(len))
}

/// The contents of a checked file, or `None` if it is missing or damaged.
pub fn read_checked(path: &Path) -> Result<Option<Vec<u8>>> {
    let contents = default_if_missing(fs::read(path)).context("read", path)?;
    let intact = contents.split_last_chunk().filter(|(bytes, stored)| xxh3_64(bytes) == u64::from_le_bytes(**stored));
    Ok(intact.map(|(bytes, _)| bytes.to_vec()))
}

/// The sorted names in a folder. A missing folder counts as empty.
pub fn list_folder(folder: &Path) -> Result<Vec<String>> {
    let names = fs::read_dir(folder)
        .and_then(|entries| entries.map(|entry| Ok(entry?.file_name().to_string_lossy().into_owned())).collect());
    let mut names: Vec<_> = default_if_missing(names).context("read", folder)?;
    names.sort_unstable();
    Ok(names)
}

pub fn default_if_missing<T: Default>(outcome: io::Result<T>) -> io::Result<T> {
    outcome.or_else(|error| if error.kind() == io::ErrorKind::NotFound { Ok(T::default()) } else { Err(error) })
}

fn checksum_of(mut reader: impl Read, path: &Path, monitor: &Monitor) -> Result<u64> {
    let (mut hasher, mut buffer) = (Xxh3::new(), vec![0; BUFFER_BYTES]);
    loop {
        monitor.check_stop()?;
        match reader.read(&mut buffer) {
            Ok(0) => return Ok(hasher.digest()),
            Err(error) if error.kind() == io::ErrorKind::Interrupted => {}
            read => hasher.update(&buffer[..read.context("read", path)?]),
        }
    }
}

/// The checksum of a whole file, or `None` if it is missing.
pub fn file_checksum(path: &Path, monitor: &Monitor) -> Result<Option<u64>> {
    open_if_present(path)?.map(|file| checksum_of(file, path, monitor)).transpose()
}

pub fn open_if_present(path: &Path) -> Result<Option<File>> {
    default_if_missing(File::open(path).map(Some)).context("read", path)
}

/// A checksum or hash as the 16 hexadecimal digits that file names and manifests use.
pub fn hex(hash: u64) -> String {
    format!("{hash:016x}")
}
