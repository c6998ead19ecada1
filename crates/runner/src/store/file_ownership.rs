//! Deciding who owns each public file of a folder: epigrid for this experiment, epigrid for another one, or a user.

use std::path::{Path, PathBuf};

use epigrid_experiment::{Experiment, internal};
use xxhash_rust::xxh3::xxh3_64;

use super::{
    Folder, Manifest,
    checked_read::{file_checksum, hex, list_folder},
    folder::{EXPERIMENT, MANIFEST, PRIVATE, SLURM_LOGS},
    parquet::is_epigrid_table,
    part::is_format1_part,
    table_names::{CALIBRATION_TABLES, Format, SWEEP_TABLES, expected_stems},
};
use crate::{
    error::{Error, Result},
    plan::{Monitor, Plan, Shard},
};

/// What must be rewritten to bring a folder up to date.
#[derive(Clone, Copy, PartialEq)]
pub enum Outdated {
    Nothing,
    /// Only `experiment.toml`, whose comments or formatting have changed.
    Comments,
    /// Runs are missing, or the tables must be rebuilt.
    Results,
}

/// Whether macOS or Windows adds such a file unasked. On a USB drive or a share, macOS keeps attributes in `._NAME`.
fn is_system_file(name: &str) -> bool {
    [".DS_Store", "desktop.ini", "Thumbs.db"].contains(&name) || name.starts_with("._")
}

impl Folder {
    /// Refuses a folder that has other files and no manifest. Not even `--force` writes to such a folder.
    pub fn refuse_unrelated_folder(&self) -> Result<()> {
        if self.path().exists() && !self.path().is_dir() {
            return Err(self.refuse("is a file, not a folder"));
        }
        // List the names before reading the manifest: a writer that is just starting saves its manifest first.
        let is_harmless = |name: &str| {
            [PRIVATE, SLURM_LOGS].contains(&name) || is_system_file(name) || Shard::from_folder_name(name).is_some()
        };
        if let Some(name) = list_folder(self.path())?.iter().find(|name| !is_harmless(name))
            && self.manifests()? == [None, None]
            && !self.private().join(MANIFEST).exists()
        {
            let problem =
                format!("holds other files, such as `{name}`, and no manifest of epigrid's; choose another folder");
            return Err(self.refuse(problem));
        }
        Ok(())
    }

    /// The altered files, and the public manifest too if it differs from the private one in a complete folder.
    pub fn damaged_public_files(
        &self,
        manifest: &Manifest,
        copies_agree: bool,
        monitor: &Monitor,
    ) -> Result<Vec<PathBuf>> {
        let public_manifest = (manifest.complete && !copies_agree).then(|| self.manifest_path());
        Ok(self.altered_files(manifest, monitor)?.into_iter().chain(public_manifest).collect())
    }

    /// The listed files whose checksum is wrong, and the unlisted files that would mislead a reader of the folder.
    fn altered_files(&self, manifest: &Manifest, monitor: &Monitor) -> Result<Vec<PathBuf>> {
        let mut altered = Vec::new();
        for (name, checksum) in manifest.files.iter().filter(|(_, checksum)| checksum.is_some()) {
            let path = self.path().join(name);
            if file_checksum(&path, monitor)?.map(hex) != *checksum {
                altered.push(path);
            }
        }
        if manifest.complete {
            // Readers load every file in the series folder, whoever wrote it.
            let is_series = |name: &str| Format::Parquet.is_table_name(name, &[]);
            let (strays, has_series) =
                (self.stray_tables(manifest)?, manifest.files.keys().any(|name| is_series(name)));
            let unlisted = self.unlisted_tables(manifest)?.into_iter();
            let misleading = unlisted.filter(|name| strays.contains(name) || has_series && is_series(name));
            altered.extend(misleading.map(|name| self.path().join(name)).chain(self.stray_parts(manifest)?));
        }
        Ok(altered)
    }

    /// Finds what must be rewritten for `plan`, and checks that no other file is in the way of that.
    ///
    /// `finished` is the stored experiment if the folder is intact and has all runs of the plan, and otherwise `None`.
    pub fn outdated(
        &self,
        stored: &Manifest,
        finished: Option<&Experiment>,
        plan: &Plan,
        monitor: &Monitor,
    ) -> Result<Outdated> {
        let mut outdated = Outdated::Results;
        if let Some(finished) = finished.filter(|_| stored.complete) {
            let new = Manifest::new(plan, None);
            let is_same_text = stored.experiment == new.experiment;
            let has_same_points = (&stored.inputs, &stored.point_order) == (&new.inputs, &new.point_order);
            if has_same_points && (is_same_text || internal::is_same_experiment(&plan.experiment, finished)) {
                outdated = match self.altered_files(stored, monitor)?.as_slice() {
                    [] if is_same_text => return Ok(Outdated::Nothing),
                    altered if altered.iter().all(|path| *path == self.path().join(EXPERIMENT)) => Outdated::Comments,
                    _ => Outdated::Results,
                };
            }
        }
        self.check_for_name_clashes(Some(stored), &plan.experiment).map(|()| outdated)
    }

    /// The parts of format 1 in a complete folder of a later format. They show that it was copied over an older one.
    fn stray_parts(&self, manifest: &Manifest) -> Result<Vec<PathBuf>> {
        let names =
            if manifest.complete && manifest.format_version > 1 { list_folder(&self.private())? } else { Vec::new() };
        Ok(names.iter().filter(|name| is_format1_part(name)).map(|name| self.private().join(name)).collect())
    }

    /// The files that a reader would take for this experiment's tables, though the manifest does not list them.
    fn unlisted_tables(&self, manifest: &Manifest) -> Result<Vec<String>> {
        let stems = if manifest.calibration { &CALIBRATION_TABLES[..] } else { &SWEEP_TABLES };
        Ok(self.tables(Format::Parquet, stems)?.into_iter().filter(|name| !manifest.files.contains_key(name)).collect())
    }

    /// The unlisted tables that epigrid wrote for another results folder, over which this one was copied.
    fn stray_tables(&self, manifest: &Manifest) -> Result<Vec<String>> {
        // The tables of format 1 do not say that they are epigrid's.
        let (mut names, covers_format1) = (self.unlisted_tables(manifest)?, !self.stray_parts(manifest)?.is_empty());
        names.retain(|name| covers_format1 || is_epigrid_table(&self.path().join(name)));
        Ok(names)
    }

    /// The files to rename before writing. Normally these are the stray tables. If the manifest is unreadable, they are
    /// all files with names that epigrid uses, since any of those may be a user's.
    pub(super) fn files_to_set_aside(&self) -> Result<Vec<String>> {
        match self.manifest() {
            Err(Error::Refused(_)) => {
                let experiment = list_folder(self.path())?.into_iter().filter(|name| name == EXPERIMENT);
                Ok(experiment
                    .chain(self.tables(Format::Parquet, &[&SWEEP_TABLES[..], &CALIBRATION_TABLES].concat())?)
                    .collect())
            }
            read => read?.map_or(Ok(Vec::new()), |(manifest, _)| self.stray_tables(&manifest)),
        }
    }

    /// Refuses to go on if a user's file has the name of a file that the experiment would write. `stored` lists the
    /// files that are epigrid's. Call this before the first change, because starting over cannot be undone.
    pub fn check_for_name_clashes(&self, stored: Option<&Manifest>, experiment: &Experiment) -> Result<()> {
        let to_set_aside = self.files_to_set_aside()?;
        let is_own = |name: &str| {
            stored.is_some_and(|stored| stored.files.contains_key(name)) || to_set_aside.iter().any(|own| own == name)
        };
        // A user's file is no obstacle if it already has the contents of the `copy` that would be written.
        let check = |name: &str, copy: Option<&[u8]>| {
            let is_not_folder = |path: PathBuf| path.symlink_metadata().is_ok() && !path.is_dir();
            if let Some(parent) =
                Path::new(name).ancestors().skip(1).find(|parent| is_not_folder(self.path().join(parent)))
            {
                return Err(self.refuse_name_clash(&parent.to_string_lossy()));
            }
            let path = self.path().join(name);
            let Ok(found) = path.symlink_metadata() else { return Ok(()) };
            let is_free = !found.is_dir()
                && (is_own(name) || copy.is_some() && file_checksum(&path, &Monitor::default())? == copy.map(xxh3_64));
            if is_free { Ok(()) } else { Err(self.refuse_name_clash(name)) }
        };
        check(EXPERIMENT, Some(experiment.to_commented_toml().as_bytes()))?;
        experiment.inputs().iter().try_for_each(|input| check(&input.name, Some(&input.bytes)))?;
        expected_stems(experiment).iter().try_for_each(|stem| check(&Format::Parquet.file_name(stem), None))?;
        // How many files the series will fill is not known yet.
        let series = if experiment.series().is_some() { self.tables(Format::Parquet, &[])? } else { Vec::new() };
        series.iter().try_for_each(|name| check(name, None))
    }

    pub(super) fn refuse_name_clash(&self, name: &str) -> Error {
        self.refuse(format!("has a `{name}` that epigrid did not write; move it away, and run again"))
    }
}
