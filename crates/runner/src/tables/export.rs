//! Writing tables to a folder that is not a results folder.

use std::path::{Path, PathBuf};

use super::TableTarget;
use crate::{
    error::Result,
    plan::Plan,
    store::{CALIBRATION_TABLES, Folder, Format, SERIES_FOLDER, SWEEP_TABLES, StagedTable, Staging, create_folder},
};

/// Has `build` write the plan's tables to `out`, installs them, and returns their paths.
pub(crate) fn export(
    out: &Path,
    format: Format,
    plan: &Plan,
    force: bool,
    build: impl FnOnce(&TableTarget<'_>) -> Result<Vec<StagedTable>>,
) -> Result<Vec<PathBuf>> {
    let folder = Folder::new(out);
    if out.exists() && !out.is_dir() || format == Format::Parquet && folder.private().exists() {
        return Err(folder.refuse("is a file or a results folder; export to another folder"));
    }
    let stems = if plan.experiment.calibration().is_some() { &CALIBRATION_TABLES[..] } else { &SWEEP_TABLES };
    let mut existing = folder.tables(format, stems)?;
    if let Some(name) = existing.first().filter(|_| !force) {
        return Err(folder.refuse(format!("already has `{name}`; `--force` replaces it")));
    }
    create_folder(out)?;
    let staging = Staging::new(out);
    let target = TableTarget { folder: out, staging: &staging, format, experiment_hash: plan.experiment_hash() };
    let built = build(&target)?;
    // A table that is left from an earlier export would be mistaken for part of this one.
    existing.retain(|name| built.iter().all(|(new, _)| new != name));
    if let Some(name) = existing.iter().find(|name| !name.starts_with(SERIES_FOLDER)) {
        return Err(folder.refuse(format!("has a `{name}`, and these results have none to replace it; move it away")));
    }
    existing.iter().try_for_each(|name| staging.remove(&out.join(name)))?;
    built.into_iter().map(|(name, staged)| staged.install().map(|()| out.join(name))).collect()
}
