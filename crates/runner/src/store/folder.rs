//! The paths within a results folder, and the errors that name the folder.

use std::path::{Path, PathBuf};

use super::{
    checked_read::list_folder,
    table_names::{Format, SERIES_FOLDER},
};
use crate::{
    error::{Error, Result},
    plan::Shard,
};

pub const MANIFEST: &str = "manifest.json";
pub const EXPERIMENT: &str = "experiment.toml";
pub const PRIVATE: &str = ".epigrid";
/// The subfolder of a results folder to which Slurm jobs write their output.
pub const SLURM_LOGS: &str = "slurm-logs";

#[derive(Clone)]
pub struct Folder(PathBuf);

impl Folder {
    pub fn new(path: &Path) -> Self {
        Self(path.into())
    }

    pub fn path(&self) -> &Path {
        &self.0
    }

    pub fn private(&self) -> PathBuf {
        self.0.join(PRIVATE)
    }

    pub fn manifest_path(&self) -> PathBuf {
        self.0.join(MANIFEST)
    }

    /// The private copy of an input file. It is named by its checksum, so a new version never replaces an old one.
    pub fn input_copy(&self, checksum: &str) -> PathBuf {
        self.private().join(format!("{checksum}.input"))
    }

    pub fn calibration_state(&self) -> PathBuf {
        self.private().join("calibration")
    }

    pub fn refuse_other_experiment(&self, difference: impl AsRef<str>) -> Error {
        const ADVICE: &str = "Choose another `--out`, or start over with `--force`";
        self.refuse(format!("holds another experiment: {}. {ADVICE}", difference.as_ref()))
    }

    pub fn refuse(&self, problem: impl AsRef<str>) -> Error {
        Error::Refused(format!("{} {}", self.0.display(), problem.as_ref()))
    }

    /// The shards that have a subfolder here.
    pub fn shards(&self) -> Result<Vec<Shard>> {
        let names = if self.0.is_dir() { list_folder(&self.0)? } else { Vec::new() };
        let mut shards: Vec<_> = names.iter().filter_map(|name| Shard::from_folder_name(name)).collect();
        shards.sort_unstable();
        Ok(shards)
    }

    /// The files here, whoever wrote them, that are named like a series file or like one of these tables.
    pub fn tables(&self, format: Format, stems: &[&str]) -> Result<Vec<String>> {
        let folder = self.0.join(SERIES_FOLDER);
        let series = if folder.is_dir() { list_folder(&folder)? } else { Vec::new() };
        let series = series.into_iter().map(|name| format!("{}/{name}", SERIES_FOLDER));
        Ok(list_folder(&self.0)?.into_iter().chain(series).filter(|name| format.is_table_name(name, stems)).collect())
    }
}
