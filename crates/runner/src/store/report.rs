//! The report's file. It is written without the folder's lock, so the manifest cannot list it. It ends in a checksum of
//! itself instead, by which epigrid knows a report of its own that no one has edited.

use std::{
    fs,
    path::{Path, PathBuf},
};

use xxhash_rust::xxh3::xxh3_64;

use super::{Staging, disk, manifest::hex};
use crate::error::{Error, Result};

/// Its name in a results folder.
const REPORT: &str = "report.html";
/// No report is this large, so a file that is need not be read.
const LARGEST: u64 = 64 << 20;

fn seal(page: &[u8]) -> String {
    format!("<!-- epigrid {} -->\n", hex(xxh3_64(page)))
}

fn is_own(path: &Path) -> bool {
    let is_sealed = |bytes: Vec<u8>| {
        let (page, end) = bytes.split_at(bytes.len().saturating_sub(seal(&[]).len()));
        end == seal(page).as_bytes()
    };
    path.symlink_metadata().is_ok_and(|file| file.is_file() && file.len() < LARGEST)
        && fs::read(path).is_ok_and(is_sealed)
}

/// Writes a page whole or not at all, to `to` or else into a results folder, and returns its path and size. It replaces
/// no file but an earlier report.
pub fn save_report(results: &Path, to: Option<&Path>, page: &str) -> Result<(PathBuf, usize)> {
    let path = to.map_or_else(|| results.join(REPORT), PathBuf::from);
    if path.symlink_metadata().is_ok() && !is_own(&path) {
        return Err(Error::Refused(format!(
            "{} is not a report as epigrid wrote it; move it away, or name another file with `--out`",
            path.display()
        )));
    }
    let folder = path.parent().unwrap_or(Path::new(""));
    let sealed = [page, &seal(page.as_bytes())].concat();
    disk::create_folder(folder)?;
    Staging::new(folder).write(path.clone(), sealed.as_bytes())?;
    Ok((path, sealed.len()))
}

/// A report of other runs than the folder's would mislead.
pub fn remove_report(folder: &Path, staging: &Staging) -> Result<()> {
    let path = folder.join(REPORT);
    if is_own(&path) { staging.remove(&path) } else { Ok(()) }
}
