//! The report: one HTML file that shows a results folder, works offline, and is small enough to send.

mod commands;
mod data;
mod page;
mod warnings;

use std::path::{Path, PathBuf};

use epigrid_runner::{
    Calibrated, Error, Results,
    internal::{is_shard_folder_name, save_report, sensitivity_warning},
};
use serde_json::Value as Json;

const MAX_BYTES: usize = 4_900_000;
/// This many numbers nearly always fit in [`MAX_BYTES`]. If they do not, the budget is halved.
const NUMBER_BUDGET: usize = 560_000;

/// A report that has been written.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Report {
    /// The file's path.
    pub path: PathBuf,
    /// The file's size.
    pub bytes: usize,
    /// The warnings that the report shows, a sentence or two each.
    pub warnings: Vec<String>,
}

/// Writes the report of a folder, finished or not, to `to` or else to `report.html` in the folder.
///
/// It replaces an earlier report, and refuses to replace any other file.
pub fn write_report(results: &mut Results, to: Option<&Path>) -> Result<Report, Error> {
    let (folder, status) = (results.path().to_owned(), results.status());
    let mut warnings = warnings::sweep_warnings(&status, results.experiment());
    warnings.extend(sensitivity_warning(results)?);
    write(&folder, to, warnings, |name, budget| {
        let mut data = data::sweep_data(results, budget)?;
        data["commands"] = commands::sweep_commands(name, &status, &data).into();
        let state = status.shard.map_or(state(status.complete).into(), |shard| format!("only shard {shard}"));
        (data["runs"], data["state"]) = (status.runs.into(), state.into());
        Ok(data)
    })
}

/// Like [`write_report`], for a calibration: its posterior, and the fit against the data.
pub fn write_calibration_report(calibrated: &Calibrated, to: Option<&Path>) -> Result<Report, Error> {
    let (status, fit) = (calibrated.status(), calibrated.fit()?);
    let warnings = [warnings::calibration_warnings(&status), fit.warnings.clone()].concat();
    write(calibrated.path(), to, warnings, |name, budget| {
        let mut data = data::calibration_data(calibrated, &fit, budget)?;
        data["commands"] = commands::calibration_commands(name).into();
        (data["runs"], data["state"]) = (status.runs.into(), state(status.complete).into());
        Ok(data)
    })
}

fn state(is_complete: bool) -> &'static str {
    if is_complete { "complete" } else { "not complete" }
}

/// Renders and saves the largest page that fits. `data` is given the folder's name and the budget of numbers.
fn write(
    folder: &Path,
    to: Option<&Path>,
    warnings: Vec<String>,
    mut data: impl FnMut(&str, usize) -> Result<Json, Error>,
) -> Result<Report, Error> {
    let name = folder_name(folder);
    for budget in (0..8).map(|halvings| NUMBER_BUDGET >> halvings) {
        let page = page::render(&name, &warnings, data(&name, budget)?);
        if page.len() <= MAX_BYTES {
            let (path, bytes) = save_report(folder, to, &page)?;
            return Ok(Report { path, bytes, warnings });
        }
    }
    Err(Error::Refused(format!("{} has too many outputs or parameters for a report", folder.display())))
}

/// The folder's name without its path, which the report's reader should not see. A shard is named after its parent.
fn folder_name(folder: &Path) -> String {
    let whole = folder.canonicalize().unwrap_or_else(|_| folder.into());
    let mut names = whole.iter().rev().map(|name| name.to_string_lossy());
    names.find(|name| !is_shard_folder_name(name)).unwrap_or_default().into()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_page_that_would_be_too_large_gets_less_room_until_it_fits() {
        let folder = tempfile::tempdir().unwrap();
        // A `<` takes six bytes in the page.
        let text = |length: usize| Ok(serde_json::json!({ "text": "<".repeat(length) }));
        let report = write(folder.path(), None, Vec::new(), |_, budget| text(2 * budget)).unwrap();
        assert!((6 * NUMBER_BUDGET..5_000_000).contains(&report.bytes));
    }
}
