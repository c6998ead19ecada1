//! The one process that may change a folder, and the order of its changes.
//!
//! `complete` is cleared first and set last. A file is named in the manifest before it is written and removed before
//! it is forgotten, so epigrid always knows its own files from a user's.

use std::{
    fs,
    path::Path,
    sync::Arc,
    time::{Duration, Instant},
};

use epigrid_experiment::Experiment;
use xxhash_rust::xxh3::xxh3_64;

use super::{
    Block, Folder, Lock, Manifest, Parts, Staged, Staging, disk, folder::EXPERIMENT, manifest::hex,
    report::remove_report,
};
use crate::{
    error::{Error, IoContext, Result},
    plan::Plan,
    watch::Watch,
};

/// A kill costs at most this much finished work.
const COMMIT_EVERY: Duration = Duration::from_secs(1);
pub(super) const LARGEST_PART: usize = 16 << 20;

pub struct Writer {
    pub folder: Folder,
    pub manifest: Manifest,
    pub parts: Parts,
    plan: Arc<Plan>,
    watch: Watch,
    pending: Vec<Block>,
    pending_bytes: usize,
    last_commit: Instant,
    lock: Lock,
}

/// What a folder held before a writer began.
pub struct Earlier {
    pub manifest: Option<Manifest>,
    /// The runs to build on. Without them, the earlier runs and files go.
    pub parts: Option<Parts>,
    /// Whether the parts must be rewritten: they were converted from format 1, or hold another experiment's blocks.
    pub needs_rewrite: bool,
}

impl Writer {
    /// Makes a folder ready for the runs of `plan`, which `manifest` describes.
    pub fn begin(
        folder: &Folder,
        lock: Lock,
        Earlier { manifest: earlier, parts, needs_rewrite }: Earlier,
        (plan, mut manifest): (Arc<Plan>, Manifest),
        watch: &Watch,
    ) -> Result<Self> {
        let (staging, inputs, text) = (lock.staging(), plan.experiment.inputs(), manifest.experiment.clone());
        let copies = inputs.iter().map(|input| (input.name.as_str(), input.bytes.as_slice()));
        let copies: Vec<_> = copies.chain([(EXPERIMENT, text.as_bytes())]).collect();
        manifest.files.extend(earlier.iter().flat_map(|earlier| earlier.files.keys()).map(|name| (name.clone(), None)));
        let doubtful = folder.doubtful_files()?;
        // It will be out of the way before this manifest is saved.
        manifest.files.extend(doubtful.iter().filter(|&name| name == EXPERIMENT).map(|name| (name.clone(), None)));
        for (name, bytes) in &copies {
            // A copy that is already there is left its owner's.
            match disk::digest_of_file(&folder.path().join(name), || Ok(()))? {
                Some(digest) if !manifest.files.contains_key(*name) && digest == xxh3_64(bytes) => {}
                _ => claim(folder, &mut manifest, name)?,
            }
        }

        staging.remove_leftovers(&folder.private())?;
        doubtful.iter().try_for_each(|name| set_aside(folder, name, staging))?;
        earlier.iter().try_for_each(|earlier| keep_edits(folder, earlier, &copies, staging))?;
        let mut parts = parts.map_or_else(|| start_over(folder, earlier.as_ref(), staging), Ok)?;
        if needs_rewrite {
            // Format 1 ignores the new part. So a migration takes effect only with the manifest, and the old parts go last.
            parts.rewrite(&folder.private(), &plan, staging, watch)?;
        }
        for input in inputs {
            staging.write(folder.kept_input(&manifest.inputs[&input.name]), &input.bytes)?;
        }
        folder.save(&manifest, staging)?;
        parts.remove_others(staging)?;
        for (name, bytes) in copies {
            if let Some(digest) = manifest.files.get_mut(name) {
                staging.write(folder.path().join(name), bytes)?;
                *digest = Some(hex(xxh3_64(bytes)));
            }
        }
        folder.save_private(&manifest, staging)?;
        for digest in earlier.iter().flat_map(|earlier| earlier.inputs.values()) {
            if !manifest.inputs.values().any(|kept| kept == digest) {
                staging.remove(&folder.kept_input(digest))?;
            }
        }
        let (folder, watch, last_commit) = (folder.clone(), watch.clone(), Instant::now());
        Ok(Self { folder, manifest, parts, plan, watch, pending: Vec::new(), pending_bytes: 0, last_commit, lock })
    }

    pub fn staging(&self) -> &Staging {
        self.lock.staging()
    }

    /// Takes blocks, and commits them once they are many or old. It fails within a second of losing the folder.
    pub fn add(&mut self, blocks: Vec<Block>) -> Result<()> {
        self.pending_bytes += blocks.iter().map(|block| block.size() + size_of::<Block>()).sum::<usize>();
        self.pending.extend(blocks);
        let is_due = self.pending_bytes >= LARGEST_PART || self.last_commit.elapsed() >= COMMIT_EVERY;
        if is_due { self.commit() } else { Ok(()) }
    }

    pub fn commit(&mut self) -> Result<()> {
        let staging = self.lock.staging();
        staging.check()?;
        self.parts.commit(&mut self.pending, staging)?;
        (self.pending_bytes, self.last_commit) = (0, Instant::now());
        // After Ctrl-C the last runs are still stored, and the compaction is left to the next writer.
        match self.parts.compact(&self.plan, staging, &self.watch) {
            Err(Error::Interrupted) => Ok(()),
            compacted => compacted,
        }
    }

    /// Merges all parts into one, which drops the runs that are there twice.
    pub fn compact_all(&mut self) -> Result<()> {
        self.parts.rewrite(&self.folder.private(), &self.plan, self.lock.staging(), &self.watch)
    }

    /// Puts the tables in place, and removes epigrid's own files that the experiment no longer has.
    pub fn publish(&mut self, tables: Vec<(String, Staged)>, complete: bool) -> Result<()> {
        let staging = self.lock.staging();
        staging.check()?;
        for (name, _) in &tables {
            claim(&self.folder, &mut self.manifest, name)?;
        }
        self.folder.save_private(&self.manifest, staging)?;
        self.manifest.files.extend(tables.iter().map(|(name, staged)| (name.clone(), Some(hex(staged.digest)))));
        disk::install_all(tables.into_iter().map(|(_, staged)| staged))?;
        for (name, _) in self.manifest.files.extract_if(.., |_, digest| digest.is_none()) {
            remove_public(&self.folder, &name, staging)?;
        }
        remove_report(self.folder.path(), staging)?;
        self.manifest.complete = complete;
        self.folder.save(&self.manifest, staging)
    }
}

/// Adds a table that is no part of a finished folder. It gets no checksum, so it may be deleted, and it goes when the
/// runs change.
pub fn add_table(
    folder: &Folder,
    lock: &Lock,
    manifest: &mut Manifest,
    (name, staged): (String, Staged),
) -> Result<()> {
    claim(folder, manifest, &name)?;
    // The manifest must never name one baseline while the table has another.
    lock.staging().remove(&staged.target)?;
    folder.save(manifest, lock.staging())?;
    staged.install()
}

/// Gives a finished folder the experiment's new comments and layout, and leaves its tables and its report.
pub fn reword(folder: &Folder, lock: &Lock, manifest: &mut Manifest, experiment: &Experiment) -> Result<()> {
    let (staging, earlier, text) = (lock.staging(), manifest.clone(), experiment.to_commented_toml());
    claim(folder, manifest, EXPERIMENT)?;
    keep_edits(folder, &earlier, &[(EXPERIMENT, text.as_bytes())], staging)?;
    (manifest.complete, manifest.experiment) = (false, text.clone());
    folder.save(manifest, staging)?;
    staging.write(folder.path().join(EXPERIMENT), text.as_bytes())?;
    manifest.files.insert(EXPERIMENT.into(), Some(hex(xxh3_64(text.as_bytes()))));
    manifest.complete = true;
    folder.save(manifest, staging)
}

/// Notes that a file is epigrid's to write, unless someone else's has that name.
fn claim(folder: &Folder, manifest: &mut Manifest, name: &str) -> Result<()> {
    if !manifest.files.contains_key(name) && folder.path().join(name).symlink_metadata().is_ok() {
        return Err(folder.refuse_obstacle(name));
    }
    manifest.files.insert(name.into(), None);
    Ok(())
}

/// Sets aside the copies of the experiment and its inputs that someone has edited, before they are written anew.
fn keep_edits(folder: &Folder, earlier: &Manifest, copies: &[(&str, &[u8])], staging: &Staging) -> Result<()> {
    for name in earlier.inputs.keys().map(String::as_str).chain([EXPERIMENT]) {
        let (Some(Some(written)), path) = (earlier.files.get(name), folder.path().join(name)) else { continue };
        let bytes = disk::absent_as_default(fs::read(&path)).context("read", &path)?;
        let digest = hex(xxh3_64(&bytes));
        if !bytes.is_empty() && digest != *written && !copies.contains(&(name, &bytes)) {
            staging.write(folder.path().join(format!("{name}.edited-{}", &digest[..6])), &bytes)?;
        }
    }
    Ok(())
}

/// Moves a file to a name that no reader takes for a result's. It leaves `series`, all of which some readers read.
fn set_aside(folder: &Folder, name: &str, staging: &Staging) -> Result<()> {
    let path = folder.path().join(name);
    let digest = hex(disk::digest_of_file(&path, || Ok(()))?.unwrap_or_default());
    staging.rename(&path, &folder.path().join(format!("{}.kept-{digest}", name.replace('/', "-"))))
}

/// The old runs go while the old manifest stands, so that they can never be taken for the new experiment's.
fn start_over(folder: &Folder, earlier: Option<&Manifest>, staging: &Staging) -> Result<Parts> {
    if let Some(earlier) = earlier {
        let files = earlier.files.keys().map(|name| (name.clone(), None)).collect();
        folder.save(&Manifest { complete: false, files, ..earlier.clone() }, staging)?;
        earlier.files.keys().try_for_each(|name| remove_public(folder, name, staging))?;
    }
    remove_report(folder.path(), staging)?;
    staging.remove(&folder.search())?;
    let mut parts = Parts::empty(&folder.private());
    parts.remove_others(staging).map(|()| parts)
}

fn remove_public(folder: &Folder, name: &str, staging: &Staging) -> Result<()> {
    staging.remove(&folder.path().join(name))?;
    // This fails, as it should, at the first folder that has anything left in it.
    _ = Path::new(name)
        .ancestors()
        .skip(1)
        .filter(|parent| *parent != Path::new(""))
        .try_for_each(|parent| fs::remove_dir(folder.path().join(parent)));
    Ok(())
}
