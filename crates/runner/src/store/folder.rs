//! Where things lie in a results folder, and reading what it says about itself.

use std::{
    fs, io,
    path::{Path, PathBuf},
};

use epigrid_experiment::{Experiment, Loader, repair_format1_text};
use xxhash_rust::xxh3::xxh3_64;

use super::{
    Manifest, Parts, Staging,
    disk::{self, absent_as_default},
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
