//! One HTML file that shows a results folder, works offline, and is small enough to send.

mod page;
mod words;

use std::path::{Path, PathBuf};

use epigrid_runner::{Error, Results};

/// No report is larger.
const MOST_BYTES: usize = 4_900_000;
/// The numbers that nearly always fit in that. If they do not, half as many are tried.
const ROOM: usize = 560_000;

/// A report that has been written.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Report {
    /// Where it is.
    pub path: PathBuf,
    /// Its size.
    pub bytes: usize,
    /// What it warns its reader of, a sentence or two each.
    pub warnings: Vec<String>,
}

/// Writes the report of a folder, finished or not, to `to` or else to `report.html` in the folder.
///
/// It replaces an earlier report, and refuses to replace any other file.
pub fn write_report(results: &mut Results, to: Option<&Path>) -> Result<Report, Error> {
    let (name, status) = (words::name_of(results.path()), results.status());
    let warnings = words::warnings(&status, results.experiment());
    for room in (0..8).map(|halvings| ROOM >> halvings) {
        let mut data = results.overview(room)?;
        data["commands"] = words::commands(&name, &status, &data).into();
        (data["runs"], data["isComplete"]) = (status.runs.into(), status.complete.into());
        data["warnings"] = warnings.clone().into();
        let page = page::render(&name, data);
        if page.len() <= MOST_BYTES {
            let (path, bytes) = results.save_report(&page, to)?;
            return Ok(Report { path, bytes, warnings });
        }
    }
    Err(Error::Refused(format!("{} has too many outputs or parameters for a report", results.path().display())))
}
