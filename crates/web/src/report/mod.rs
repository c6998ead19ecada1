//! One HTML file that shows a results folder, works offline, and is small enough to send.

mod page;
mod words;

use std::path::{Path, PathBuf};

use epigrid_runner::{Calibrated, Error, Results, save_report};
use serde_json::Value as Json;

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
    let (folder, status) = (results.path().to_owned(), results.status());
    let warnings = words::warnings(&status, results.experiment());
    write(&folder, to, warnings, |name, room| {
        let mut data = results.overview(room)?;
        data["commands"] = words::commands(name, &status, &data).into();
        (data["runs"], data["isComplete"]) = (status.runs.into(), status.complete.into());
        Ok(data)
    })
}

/// Like [`write_report`], for a calibration: its posterior, and the fit against the data.
pub fn write_calibration_report(calibrated: &Calibrated, to: Option<&Path>) -> Result<Report, Error> {
    let (status, fit) = (calibrated.status(), calibrated.fit()?);
    let warnings = [words::calibration_warnings(&status), fit.warnings.clone()].concat();
    write(calibrated.path(), to, warnings, |name, room| {
        let mut data = calibrated.overview(&fit, room)?;
        data["commands"] = words::calibration_commands(name).into();
        (data["runs"], data["isComplete"]) = (status.runs.into(), status.complete.into());
        Ok(data)
    })
}

/// `data` is given the folder's name, and the room for numbers.
fn write(
    folder: &Path,
    to: Option<&Path>,
    warnings: Vec<String>,
    mut data: impl FnMut(&str, usize) -> Result<Json, Error>,
) -> Result<Report, Error> {
    let name = words::name_of(folder);
    for room in (0..8).map(|halvings| ROOM >> halvings) {
        let page = page::render(&name, &warnings, data(&name, room)?);
        if page.len() <= MOST_BYTES {
            let (path, bytes) = save_report(folder, to, &page)?;
            return Ok(Report { path, bytes, warnings });
        }
    }
    Err(Error::Refused(format!("{} has too many outputs or parameters for a report", folder.display())))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_page_that_would_be_too_large_gets_less_room_until_it_fits() {
        let folder = tempfile::tempdir().unwrap();
        // A `<` takes six bytes in the page.
        let text = |length: usize| Ok(serde_json::json!({ "text": "<".repeat(length) }));
        let report = write(folder.path(), None, Vec::new(), |_, room| text(2 * room)).unwrap();
        assert!((6 * ROOM..5_000_000).contains(&report.bytes));
    }
}
