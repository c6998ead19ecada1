//! Reading and writing the manifest. A folder has two copies: a private one with a checksum, and a public one.

use std::{fs, io, path::PathBuf};

use serde_json::Value as Json;

use super::{
    Folder, Manifest, PartSet, Staging,
    checked_read::{default_if_missing, read_checked},
    folder::MANIFEST,
    manifest::{FORMAT_VERSION, PROGRAM},
};
use crate::{
    error::{Error, IoContext, Result},
    plan::Plan,
};

impl Folder {
    /// The private and the public copy, each if it was written by epigrid and is not damaged.
    pub(super) fn manifests(&self) -> Result<[Option<Json>; 2]> {
        let read = |path: PathBuf| default_if_missing(fs::read(&path)).context("read", &path);
        let parse = |bytes: &[u8]| serde_json::from_slice(bytes).ok().filter(|json: &Json| json["program"] == PROGRAM);
        let private = read_checked(&self.private().join(MANIFEST))?;
        Ok([private.and_then(|bytes| parse(&bytes)), parse(&read(self.manifest_path())?)])
    }

    /// The manifest, if runs were ever started here, and whether its two copies agree.
    pub fn manifest(&self) -> Result<Option<(Manifest, bool)>> {
        if !self.path().is_dir() {
            return Ok(None);
        }
        let (copies, is_known) =
            (self.manifests()?, |version: &Json| (1..=FORMAT_VERSION).any(|known| *version == known));
        let mut versions = copies.iter().flatten().map(|json| &json["format_version"]);
        if let Some(other) = versions.find(|version| !is_known(version)) {
            return Err(self.refuse(format!(
                "has format version {other}, and this release reads up to version {FORMAT_VERSION}; upgrade epigrid"
            )));
        }
        let agree = copies[0] == copies[1];
        let mut readable = copies.into_iter().flatten().filter_map(|json| serde_json::from_value(json).ok());
        match readable.find(Manifest::has_only_local_paths) {
            Some(manifest) => Ok(Some((manifest, agree))),
            None if self.private().join(MANIFEST).exists() || PartSet::any_in(&self.private())? => Err(self
                .refuse("has no manifest that can be read, so its runs cannot be told apart; `--force` starts over")),
            None => Ok(None),
        }
    }

    /// Like [`Self::manifest`], for a folder that must hold the runs of a sweep.
    pub fn sweep_manifest(&self) -> Result<(Manifest, bool)> {
        let Some((manifest, copies_agree)) = self.manifest()? else {
            return Err(self.refuse(match self.path().is_dir() {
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

    /// The manifest that a writer finds. With `force`, an unreadable manifest counts as one that lists no file.
    pub fn manifest_for_writing(&self, plan: &Plan, force: bool) -> Result<Option<(Manifest, bool)>> {
        // Without points the placeholder matches no experiment, in case the writer is stopped while starting over.
        let placeholder = || Manifest { point_order: Vec::new(), ..Manifest::new(plan, None) };
        match self.manifest() {
            Err(Error::Refused(_)) if force => Ok(Some((placeholder(), false))),
            read => read,
        }
    }

    /// Writes both copies of the manifest. The private copy comes first, because readers prefer it.
    pub(super) fn save(&self, manifest: &Manifest, staging: &Staging) -> Result<()> {
        self.save_private(manifest, staging)?;
        staging.write(self.manifest_path(), &self.manifest_json(manifest)?)
    }

    /// Writes only the private copy. That suffices for a change to `files` while both copies say "incomplete".
    pub(super) fn save_private(&self, manifest: &Manifest, staging: &Staging) -> Result<()> {
        staging.write_with_checksum(self.private().join(MANIFEST), &self.manifest_json(manifest)?)
    }

    fn manifest_json(&self, manifest: &Manifest) -> Result<Vec<u8>> {
        let json = serde_json::to_string_pretty(manifest).map_err(io::Error::from);
        Ok((json.context("write", &self.manifest_path())? + "\n").into())
    }
}
