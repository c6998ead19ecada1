//! Telling a folder's public files apart: which are epigrid's and current, which are left from another folder, and which
//! are someone else's.

use std::path::{Path, PathBuf};

use epigrid_experiment::Experiment;
use xxhash_rust::xxh3::xxh3_64;

use super::{
    Folder, Manifest,
    disk::{self, digest_of_file},
    folder::EXPERIMENT,
    format1, hex,
};
use crate::{
    Format,
    error::{Error, Result},
    tables,
    watch::Watch,
};

/// What must be written before a folder is the one that a finished run leaves.
#[derive(Clone, Copy, PartialEq)]
pub enum Outdated {
    Nothing,
    /// Only the experiment's comments and layout differ.
    Comments,
    /// Runs, or whole tables of them.
    Results,
}

impl Folder {
    /// The files that are not as epigrid left them, or that it did not leave.
    pub fn altered_files(&self, manifest: &Manifest, watch: &Watch) -> Result<Vec<PathBuf>> {
        let mut altered = Vec::new();
        for (name, digest) in manifest.files.iter().filter(|(_, digest)| digest.is_some()) {
            let path = self.path().join(name);
            if digest_of_file(&path, || watch.check())?.map(hex) != *digest {
                altered.push(path);
            }
        }
        if manifest.complete {
            // Readers take every file of the series, whoever wrote it.
            let is_series = |name: &str| Format::Parquet.names(name, &[]);
            let (strays, has_series) =
                (self.stray_tables(manifest)?, manifest.files.keys().any(|name| is_series(name)));
            let unlisted = self.unlisted_tables(manifest)?.into_iter();
            let misleading = unlisted.filter(|name| strays.contains(name) || has_series && is_series(name));
            altered.extend(misleading.map(|name| self.path().join(name)).chain(self.stray_parts(manifest)?));
        }
        Ok(altered)
    }

    /// What is outdated for the manifest `now`, given that it has every run. `reads_alike` says whether the experiments
    /// of the two manifests differ at most in their wording.
    pub fn outdated(&self, earlier: &Manifest, now: &Manifest, reads_alike: bool, watch: &Watch) -> Result<Outdated> {
        let is_same_text = earlier.experiment == now.experiment;
        let has_same_points = (&earlier.inputs, &earlier.point_order) == (&now.inputs, &now.point_order);
        if !(earlier.complete && has_same_points && (is_same_text || reads_alike)) {
            return Ok(Outdated::Results);
        }
        Ok(match self.altered_files(earlier, watch)?.as_slice() {
            [] if is_same_text => Outdated::Nothing,
            altered if altered.iter().all(|path| *path == self.path().join(EXPERIMENT)) => Outdated::Comments,
            _ => Outdated::Results,
        })
    }

    /// The parts of format 1 in a complete folder of a later format. They show that it was copied over an older one.
    fn stray_parts(&self, manifest: &Manifest) -> Result<Vec<PathBuf>> {
        let names =
            if manifest.complete && manifest.format_version > 1 { disk::list(&self.private())? } else { Vec::new() };
        Ok(names.iter().filter(|name| format1::is_part(name)).map(|name| self.private().join(name)).collect())
    }

    /// The files that a reader would take for this experiment's tables, though the manifest does not list them.
    fn unlisted_tables(&self, manifest: &Manifest) -> Result<Vec<String>> {
        let stems = if manifest.calibration { &tables::OF_A_CALIBRATION[..] } else { &tables::OF_A_SWEEP };
        Ok(self.tables(Format::Parquet, stems)?.into_iter().filter(|name| !manifest.files.contains_key(name)).collect())
    }

    /// Those of them that are left from another results folder, over which this one was copied.
    fn stray_tables(&self, manifest: &Manifest) -> Result<Vec<String>> {
        // The tables of format 1 do not say that they are epigrid's.
        let (mut names, covers_format1) = (self.unlisted_tables(manifest)?, !self.stray_parts(manifest)?.is_empty());
        names.retain(|name| covers_format1 || tables::is_own(&self.path().join(name)));
        Ok(names)
    }

    /// The files to set aside before writing: epigrid's tables that the manifest does not list, or if the manifest
    /// cannot be read, all that are named as epigrid's are. Those may as well be someone else's.
    pub(super) fn doubtful_files(&self) -> Result<Vec<String>> {
        match self.manifest() {
            Err(Error::Refused(_)) => {
                let experiment = disk::list(self.path())?.into_iter().filter(|name| name == EXPERIMENT);
                Ok(experiment.chain(self.tables(Format::Parquet, &tables::all_stems())?).collect())
            }
            read => read?.map_or(Ok(Vec::new()), |(manifest, _)| self.stray_tables(&manifest)),
        }
    }

    /// Refuses to write an experiment's results where someone else's file is in the way of one. `earlier` says which
    /// files are epigrid's. It must come before the first change, since starting over cannot be undone.
    pub fn refuse_obstacles(&self, earlier: Option<&Manifest>, experiment: &Experiment) -> Result<()> {
        let doubtful = self.doubtful_files()?;
        let is_own = |name: &str| {
            earlier.is_some_and(|earlier| earlier.files.contains_key(name)) || doubtful.iter().any(|own| own == name)
        };
        // A file that already holds the `copy` can stay its owner's.
        let check = |name: &str, copy: Option<&[u8]>| {
            let is_no_folder = |path: PathBuf| path.symlink_metadata().is_ok() && !path.is_dir();
            if let Some(parent) =
                Path::new(name).ancestors().skip(1).find(|parent| is_no_folder(self.path().join(parent)))
            {
                return Err(self.refuse_obstacle(&parent.to_string_lossy()));
            }
            let path = self.path().join(name);
            let Ok(found) = path.symlink_metadata() else { return Ok(()) };
            let is_free = !found.is_dir()
                && (is_own(name) || copy.is_some() && digest_of_file(&path, || Ok(()))? == copy.map(xxh3_64));
            if is_free { Ok(()) } else { Err(self.refuse_obstacle(name)) }
        };
        check(EXPERIMENT, Some(experiment.to_commented_toml().as_bytes()))?;
        experiment.inputs().iter().try_for_each(|input| check(&input.name, Some(&input.bytes)))?;
        tables::stems(experiment).iter().try_for_each(|stem| check(&Format::Parquet.file_name(stem), None))?;
        // How many files the series will fill is not known yet.
        let series = if experiment.series().is_some() { self.tables(Format::Parquet, &[])? } else { Vec::new() };
        series.iter().try_for_each(|name| check(name, None))
    }

    pub(super) fn refuse_obstacle(&self, name: &str) -> Error {
        self.refuse(format!("has a `{name}` that epigrid did not write; move it away, and run again"))
    }
}
