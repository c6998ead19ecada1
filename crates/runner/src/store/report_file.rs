//! Saving and removing the HTML report. It is written without the folder's lock, so the manifest cannot list it.
//! Instead it ends in its own checksum, by which epigrid recognises a report that it wrote and no one has edited.

use std::{
    fs,
    path::{Path, PathBuf},
};

use xxhash_rust::xxh3::xxh3_64;

use super::{Staging, create_folder, hex};
use crate::error::{Error, Result};

const REPORT: &str = "report.html";
/// No report is this large, so a larger file need not be read.
const MAX_REPORT_BYTES: u64 = 64 << 20;

fn checksum_comment(page: &[u8]) -> String {
    format!("<!-- epigrid {} -->\n", hex(xxh3_64(page)))
}

fn is_unedited_report(path: &Path) -> bool {
    let has_checksum = |bytes: Vec<u8>| {
        let (page, end) = bytes.split_at(bytes.len().saturating_sub(checksum_comment(&[]).len()));
        end == checksum_comment(page).as_bytes()
    };
    path.symlink_metadata().is_ok_and(|file| file.is_file() && file.len() < MAX_REPORT_BYTES)
        && fs::read(path).is_ok_and(has_checksum)
}

/// Writes a page atomically, to `to` or else into the results folder, and returns its path and size. The only file that
/// it will replace is an unedited report.
pub fn save_report(results: &Path, to: Option<&Path>, page: &str) -> Result<(PathBuf, usize)> {
    let path = to.map_or_else(|| results.join(REPORT), PathBuf::from);
    if path.symlink_metadata().is_ok() && !is_unedited_report(&path) {
        return Err(Error::Refused(format!(
            "{} is not a report as epigrid wrote it; move it away, or name another file with `--out`",
            path.display()
        )));
    }
    let folder = path.parent().unwrap_or(Path::new(""));
    let contents = [page, &checksum_comment(page.as_bytes())].concat();
    create_folder(folder)?;
    Staging::new(folder).write(path.clone(), contents.as_bytes())?;
    Ok((path, contents.len()))
}

/// Removes a folder's unedited report, which would be misleading once the runs have changed.
pub fn remove_report(folder: &Path, staging: &Staging) -> Result<()> {
    let path = folder.join(REPORT);
    if is_unedited_report(&path) { staging.remove(&path) } else { Ok(()) }
}
