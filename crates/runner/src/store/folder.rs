//! Where things lie in a results folder, and reading what it says about itself.

use std::{
    fs, io,
    path::{Path, PathBuf},
};

use epigrid_experiment::{Experiment, Loader, repair_format1_text};
use xxhash_rust::xxh3::xxh3_64;

use super::{
    Manifest, Parts, Staging,
    disk::{self, absent_as_default, digest_of_file},
    format1,
    manifest::{FORMAT_VERSION, PROGRAM, hex},
};
use crate::{
    Format, Shard,
    error::{Error, IoContext, Result},
    plan::Plan,
    tables,
    watch::Watch,
};

pub const MANIFEST: &str = "manifest.json";
pub const EXPERIMENT: &str = "experiment.toml";

/// What must be written before a folder is the one that a finished run leaves.
#[derive(Clone, Copy, PartialEq)]
pub enum Outdated {
    Nothing,
    /// Only the experiment's comments and layout differ.
    Comments,
    /// Runs, or whole tables of them.
    Results,
}

#[derive(Clone)]
pub struct Folder(PathBuf);

impl Folder {
    const PRIVATE: &str = ".epigrid";
    /// Where jobs that epigrid submits leave their output.
    pub const SLURM_LOGS: &str = "slurm-logs";

    pub fn new(path: &Path) -> Self {
        Self(path.into())
    }

    pub fn path(&self) -> &Path {
        &self.0
    }

    pub fn private(&self) -> PathBuf {
        self.0.join(Self::PRIVATE)
    }

    pub fn manifest_path(&self) -> PathBuf {
        self.0.join(MANIFEST)
    }

    /// The private copy of an input file. It is named by its checksum, so a new version never replaces an old one.
    pub fn kept_input(&self, digest: &str) -> PathBuf {
        self.private().join(format!("{digest}.input"))
    }

    /// The state of a calibration's search.
    pub fn search(&self) -> PathBuf {
        self.private().join("calibration")
    }

    pub fn refuse_other(&self, difference: &str) -> Error {
        self.refuse(format!(
            "holds another experiment: {difference}. Choose another `--out`, or start over with `--force`"
        ))
    }

    pub fn refuse(&self, problem: impl AsRef<str>) -> Error {
        Error::Refused(format!("{} {}", self.0.display(), problem.as_ref()))
    }

    /// The shards that lie in it.
    pub fn shards(&self) -> Result<Vec<Shard>> {
        let mut shards: Vec<_> = disk::list(&self.0)?.iter().filter_map(|name| Shard::from_folder_name(name)).collect();
        shards.sort_unstable();
        Ok(shards)
    }

    /// The names of its files that are called as tables in this format are, whoever wrote them.
    pub fn tables(&self, format: Format, stems: &[&str]) -> Result<Vec<String>> {
        let folder = self.0.join(tables::SERIES);
        let series = if folder.is_dir() { disk::list(&folder)? } else { Vec::new() };
        let series = series.into_iter().map(|name| format!("{}/{name}", tables::SERIES));
        Ok(disk::list(&self.0)?.into_iter().chain(series).filter(|name| format.names(name, stems)).collect())
    }

    /// The sealed private copy of the manifest and the public one, each if it is epigrid's and not damaged.
    fn manifests(&self) -> Result<[Option<serde_json::Value>; 2]> {
        let read = |path: PathBuf| absent_as_default(fs::read(&path)).context("read", &path);
        let parse = |bytes: &[u8]| {
            serde_json::from_slice(bytes).ok().filter(|json: &serde_json::Value| json["program"] == PROGRAM)
        };
        let private = disk::read_sealed(&self.private().join(MANIFEST))?;
        Ok([private.and_then(|bytes| parse(&bytes)), parse(&read(self.manifest_path())?)])
    }

    /// Refuses a folder with other people's files and no manifest. Not even `--force` writes there.
    pub fn refuse_foreign(&self) -> Result<()> {
        if self.0.exists() && !self.0.is_dir() {
            return Err(self.refuse("is a file, not a folder"));
        }
        // The names are listed first: if a writer that is just starting has added any, its manifest is there by then.
        let is_harmless = |name: &&String| {
            [Self::PRIVATE, Self::SLURM_LOGS, ".DS_Store"].contains(&name.as_str())
                || Shard::from_folder_name(name).is_some()
        };
        match disk::list(&self.0)?.iter().find(|name| !is_harmless(name)) {
            Some(name) if self.manifests()? == [None, None] && !self.private().join(MANIFEST).exists() => Err(self
                .refuse(format!(
                    "holds other files, such as `{name}`, and no manifest of epigrid's; choose another folder"
                ))),
            _ => Ok(()),
        }
    }

    /// The manifest, if runs were ever started here, and whether its two copies agree.
    pub fn manifest(&self) -> Result<Option<(Manifest, bool)>> {
        let copies = self.manifests()?;
        let is_known = |version: &serde_json::Value| (1..=FORMAT_VERSION).any(|known| *version == known);
        if let Some(other) =
            copies.iter().flatten().map(|json| &json["format_version"]).find(|version| !is_known(version))
        {
            return Err(self.refuse(format!(
                "has format version {other}, and this release reads up to version {FORMAT_VERSION}; upgrade epigrid"
            )));
        }
        let agree = copies[0] == copies[1];
        let mut readable = copies
            .into_iter()
            .flatten()
            .filter_map(|json| serde_json::from_value(json).ok())
            .filter(Manifest::is_contained);
        match readable.next() {
            Some(manifest) => Ok(Some((manifest, agree))),
            None if self.private().join(MANIFEST).exists() || Parts::any_in(&self.private())? => Err(self
                .refuse("has no manifest that can be read, so its runs cannot be told apart; `--force` starts over")),
            None => Ok(None),
        }
    }

    /// Like [`Self::manifest`], for a folder that must hold the runs of a sweep.
    pub fn sweep_manifest(&self) -> Result<(Manifest, bool)> {
        let Some((manifest, copies_agree)) = (if self.0.is_dir() { self.manifest()? } else { None }) else {
            return Err(self.refuse(match self.0.is_dir() {
                true if !self.shards()?.is_empty() => {
                    "holds only shards so far; name one of them, or join them with `epigrid merge`"
                }
                true => "is not a results folder: it has no manifest of epigrid's",
                false => "is not a folder",
            }));
        };
        if manifest.calibration {
            return Err(self.refuse("holds a calibration, which has particles and not points; `epigrid status`, `export` and `report` read it"));
        }
        if manifest.complete && !self.private().exists() {
            return Err(
                self.refuse("has its tables but not the hidden `.epigrid` that holds its runs; copy that along too")
            );
        }
        Ok((manifest, copies_agree))
    }

    /// Like [`Self::manifest`], for starting over. One that cannot be read is replaced by one that claims no file.
    pub fn manifest_to_replace(&self, plan: &Plan) -> Result<Option<(Manifest, bool)>> {
        match self.manifest() {
            // With no points, it matches no experiment should the start be cut short.
            Err(Error::Refused(_)) => {
                Ok(Some((Manifest { point_order: Vec::new(), ..Manifest::new(plan, None) }, false)))
            }
            read => read,
        }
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
        names.retain(|name| covers_format1 || tables::is_own(&self.0.join(name)));
        Ok(names)
    }

    /// The files to set aside before writing: epigrid's tables that the manifest does not list, or if the manifest
    /// cannot be read, all that are named as epigrid's are. Those may as well be someone else's.
    pub(super) fn doubtful_files(&self) -> Result<Vec<String>> {
        match self.manifest() {
            Err(Error::Refused(_)) => {
                let experiment = disk::list(&self.0)?.into_iter().filter(|name| name == EXPERIMENT);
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
            if let Some(parent) = Path::new(name).ancestors().skip(1).find(|parent| is_no_folder(self.0.join(parent))) {
                return Err(self.refuse_obstacle(&parent.to_string_lossy()));
            }
            let path = self.0.join(name);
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

    /// The experiment that a manifest holds, and the index of each of its points by number.
    pub fn experiment(&self, manifest: &Manifest, loader: &Loader) -> Result<(Experiment, Vec<u32>)> {
        let read_input = |path: &Path| {
            let digest = manifest.inputs.get(path.to_string_lossy().as_ref()).ok_or(io::ErrorKind::NotFound)?;
            let mut copies =
                [self.kept_input(digest), self.0.join(path)].into_iter().filter_map(|copy| fs::read(copy).ok());
            copies
                .find(|bytes| hex(xxh3_64(bytes)) == *digest)
                .ok_or_else(|| io::Error::other("the folder's copies are lost or damaged"))
        };
        let name = self.0.join(EXPERIMENT).display().to_string();
        let repaired = (manifest.format_version == 1).then(|| repair_format1_text(&manifest.experiment));
        let text = repaired.as_ref().unwrap_or(&manifest.experiment);
        let experiment = loader.without_overrides().text_with_files(&name, text, &read_input)?;
        // Without the folder's stream its runs can still be read. `check_stream` keeps them from being added to.
        let experiment = experiment.with_stream(manifest.stream_version).unwrap_or(experiment);
        let order = manifest
            .order(experiment.points())
            .ok_or_else(|| self.refuse("has a manifest whose points are not its experiment's"))?;
        Ok((experiment, order))
    }

    /// The stored runs, which `plan` numbers as the folder does. Those of format 1 are converted under `scratch`.
    pub fn parts(&self, manifest: &Manifest, plan: &Plan, scratch: &Path, watch: &Watch) -> Result<Parts> {
        if manifest.format_version == 1 {
            let converted = format1::convert(&self.private(), plan, scratch, watch)?;
            // A writer that has migrated the folder meanwhile may have removed parts before they were read.
            if self.manifest()?.is_none_or(|(now, _)| now.format_version == 1) {
                return Ok(converted);
            }
        }
        Parts::open(&self.private(), watch)
    }

    /// The experiment with the random stream of the runs that are here, if there are any and its model keeps it.
    pub fn with_own_stream(&self, experiment: &Experiment) -> Experiment {
        let stored = self.manifest().ok().flatten();
        stored
            .and_then(|(stored, _)| experiment.with_stream(stored.stream_version))
            .unwrap_or_else(|| experiment.clone())
    }

    /// Refuses to add to runs that drew other random numbers than this release would.
    pub fn check_stream(&self, manifest: &Manifest, experiment: &Experiment) -> Result<()> {
        match (manifest.stream_version, experiment.schema().stream_version) {
            (stored, own) if stored == own => Ok(()),
            (stored, own) => Err(self
                .refuse(format!("has `stream_version` {stored} of `{}`, and this release has {own}", manifest.model))),
        }
    }

    /// The files that are not as epigrid left them, or that it did not leave.
    pub fn altered_files(&self, manifest: &Manifest, watch: &Watch) -> Result<Vec<PathBuf>> {
        let mut altered = Vec::new();
        for (name, digest) in manifest.files.iter().filter(|(_, digest)| digest.is_some()) {
            let path = self.0.join(name);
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
            altered.extend(misleading.map(|name| self.0.join(name)).chain(self.stray_parts(manifest)?));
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
            altered if altered.iter().all(|path| *path == self.0.join(EXPERIMENT)) => Outdated::Comments,
            _ => Outdated::Results,
        })
    }

    /// Writes both copies of the manifest. The private one comes first, as it is the one that counts.
    pub(super) fn save(&self, manifest: &Manifest, staging: &Staging) -> Result<()> {
        self.save_private(manifest, staging)?;
        staging.write(self.manifest_path(), &self.spell(manifest)?)
    }

    /// Enough for a change to just the `files` of a folder that both copies already call incomplete.
    pub(super) fn save_private(&self, manifest: &Manifest, staging: &Staging) -> Result<()> {
        staging.write_sealed(self.private().join(MANIFEST), &self.spell(manifest)?)
    }

    fn spell(&self, manifest: &Manifest) -> Result<Vec<u8>> {
        let json = serde_json::to_string_pretty(manifest).map_err(io::Error::from);
        Ok((json.context("write", &self.manifest_path())? + "\n").into())
    }
}
