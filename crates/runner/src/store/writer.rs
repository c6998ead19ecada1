//! The writer, which makes all changes to a locked folder in an order that is safe to interrupt.
//!
//! The manifest's `complete` flag is cleared first and set last. A file is listed in the manifest before it is written,
//! and removed before it is unlisted, so epigrid can always tell its own files from a user's.

use std::{
    fs,
    path::Path,
    sync::Arc,
    time::{Duration, Instant},
};

use epigrid_experiment::Experiment;
use xxhash_rust::xxh3::xxh3_64;

use super::{
    Block, Folder, Lock, Manifest, PartSet, StagedFile, Staging,
    atomic_write::install_all,
    checked_read::{default_if_missing, file_checksum, hex},
    folder::EXPERIMENT,
    part_set::MAX_PART_BYTES,
    report_file::remove_report,
};
use crate::{
    error::{Error, IoContext, Result},
    plan::{Monitor, Plan, Shard},
};

/// A kill loses at most this much finished work.
const COMMIT_EVERY: Duration = Duration::from_secs(1);

/// A finished table that is not yet in place, with its file name within the folder.
pub type StagedTable = (String, StagedFile);

pub struct Writer {
    pub folder: Folder,
    pub manifest: Manifest,
    pub parts: PartSet,
    plan: Arc<Plan>,
    monitor: Monitor,
    pending: Vec<Block>,
    pending_bytes: usize,
    last_commit: Instant,
    lock: Lock,
}

/// What a folder held before a writer began.
pub struct ExistingContents {
    pub manifest: Option<Manifest>,
    /// The runs to keep. With `None` the writer starts over, and removes the existing runs and files.
    pub parts: Option<PartSet>,
    /// Whether the parts must be rewritten: they were converted from format 1, or hold another experiment's blocks.
    pub needs_rewrite: bool,
}

impl Writer {
    /// Prepares a folder for the runs of `plan`, and writes the new manifest and the copies of the experiment's files.
    pub fn begin(
        folder: &Folder,
        lock: Lock,
        ExistingContents { manifest: existing, parts, needs_rewrite }: ExistingContents,
        plan: Arc<Plan>,
        shard: Option<Shard>,
        monitor: &Monitor,
    ) -> Result<Self> {
        let mut manifest = Manifest::new(&plan, shard);
        let (staging, inputs, text) = (lock.staging(), plan.experiment.inputs(), manifest.experiment.clone());
        let copies = inputs.iter().map(|input| (input.name.as_str(), input.bytes.as_slice()));
        let copies: Vec<_> = copies.chain([(EXPERIMENT, text.as_bytes())]).collect();
        manifest
            .files
            .extend(existing.iter().flat_map(|existing| existing.files.keys()).map(|name| (name.clone(), None)));
        let to_set_aside = folder.files_to_set_aside()?;
        // A doubtful `experiment.toml` is set aside before this manifest is saved, so its name can be claimed.
        manifest.files.extend(to_set_aside.iter().filter(|&name| name == EXPERIMENT).map(|name| (name.clone(), None)));
        for (name, bytes) in &copies {
            // If a user's file already has these contents, it stays the user's.
            match file_checksum(&folder.path().join(name), &Monitor::default())? {
                Some(checksum) if !manifest.files.contains_key(*name) && checksum == xxh3_64(bytes) => {}
                _ => claim(folder, &mut manifest, name)?,
            }
        }

        staging.remove_leftovers(&folder.private())?;
        to_set_aside.iter().try_for_each(|name| set_aside(folder, name, staging))?;
        existing.iter().try_for_each(|existing| back_up_edits(folder, existing, &copies, staging))?;
        let mut parts = parts.map_or_else(|| start_over(folder, existing.as_ref(), staging), Ok)?;
        if needs_rewrite {
            // Format 1 ignores the new part, so a migration takes effect only when the manifest is saved.
            parts.rewrite(&folder.private(), &plan, staging, monitor)?;
        }
        for input in inputs {
            staging.write(folder.input_copy(&manifest.inputs[&input.name]), &input.bytes)?;
        }
        folder.save(&manifest, staging)?;
        parts.remove_others(staging)?;
        for (name, bytes) in copies {
            if let Some(checksum) = manifest.files.get_mut(name) {
                staging.write(folder.path().join(name), bytes)?;
                *checksum = Some(hex(xxh3_64(bytes)));
            }
        }
        folder.save_private(&manifest, staging)?;
        for checksum in existing.iter().flat_map(|existing| existing.inputs.values()) {
            if !manifest.inputs.values().any(|kept| kept == checksum) {
                staging.remove(&folder.input_copy(checksum))?;
            }
        }
        let (folder, monitor, last_commit) = (folder.clone(), monitor.clone(), Instant::now());
        Ok(Self { folder, manifest, parts, plan, monitor, pending: Vec::new(), pending_bytes: 0, last_commit, lock })
    }

    pub fn staging(&self) -> &Staging {
        self.lock.staging()
    }

    /// Queues blocks, and commits the queue once it is large or old. It fails within a second of losing the lease.
    pub fn add(&mut self, blocks: Vec<Block>) -> Result<()> {
        self.pending_bytes += blocks.iter().map(|block| block.size() + size_of::<Block>()).sum::<usize>();
        self.pending.extend(blocks);
        let is_due = self.pending_bytes >= MAX_PART_BYTES || self.last_commit.elapsed() >= COMMIT_EVERY;
        if is_due { self.commit() } else { Ok(()) }
    }

    pub fn commit(&mut self) -> Result<()> {
        let staging = self.lock.staging();
        staging.check_lease()?;
        self.parts.commit(&mut self.pending, staging)?;
        (self.pending_bytes, self.last_commit) = (0, Instant::now());
        // After Ctrl-C the last runs are still stored, and the compaction is left to the next writer.
        match self.parts.compact(&self.plan, staging, &self.monitor) {
            Err(Error::Interrupted) => Ok(()),
            compacted => compacted,
        }
    }

    /// Merges all parts into one, which drops the runs that are there twice.
    pub fn compact_all(&mut self) -> Result<()> {
        self.parts.rewrite(&self.folder.private(), &self.plan, self.lock.staging(), &self.monitor)
    }

    /// Puts the tables in place, and removes epigrid's own files that the experiment no longer has.
    pub fn publish(&mut self, tables: Vec<StagedTable>, complete: bool) -> Result<()> {
        let staging = self.lock.staging();
        staging.check_lease()?;
        for (name, _) in &tables {
            claim(&self.folder, &mut self.manifest, name)?;
        }
        self.folder.save_private(&self.manifest, staging)?;
        self.manifest.files.extend(tables.iter().map(|(name, staged)| (name.clone(), Some(hex(staged.checksum)))));
        install_all(tables.into_iter().map(|(_, staged)| staged))?;
        for (name, _) in self.manifest.files.extract_if(.., |_, checksum| checksum.is_none()) {
            remove_public(&self.folder, &name, staging)?;
        }
        remove_report(self.folder.path(), staging)?;
        self.manifest.complete = complete;
        self.folder.save(&self.manifest, staging)
    }
}

/// Adds optional tables. They get no checksum, so a user may delete them, and they are removed when the runs change.
pub fn add_tables(folder: &Folder, lock: &Lock, manifest: &mut Manifest, tables: Vec<StagedTable>) -> Result<()> {
    tables.iter().try_for_each(|(name, _)| claim(folder, manifest, name))?;
    // The manifest must never name one baseline while a table or the report has another.
    tables.iter().try_for_each(|(_, staged)| lock.staging().remove(&staged.target))?;
    remove_report(folder.path(), lock.staging())?;
    folder.save(manifest, lock.staging())?;
    install_all(tables.into_iter().map(|(_, staged)| staged))
}

/// Removes some of the optional tables. The caller saves the manifest.
pub fn remove_tables(
    folder: &Folder,
    lock: &Lock,
    manifest: &mut Manifest,
    is_stale: impl Fn(&str) -> bool,
) -> Result<()> {
    let mut stale = manifest.files.extract_if(.., |name, _| is_stale(name));
    stale.try_for_each(|(name, _)| remove_public(folder, &name, lock.staging()))
}

/// Updates the comments and formatting of a finished folder's experiment, and keeps its tables and its report.
pub fn update_comments(folder: &Folder, lock: &Lock, manifest: &mut Manifest, experiment: &Experiment) -> Result<()> {
    let (staging, existing, text) = (lock.staging(), manifest.clone(), experiment.to_commented_toml());
    claim(folder, manifest, EXPERIMENT)?;
    back_up_edits(folder, &existing, &[(EXPERIMENT, text.as_bytes())], staging)?;
    (manifest.complete, manifest.experiment) = (false, text.clone());
    folder.save(manifest, staging)?;
    staging.write(folder.path().join(EXPERIMENT), text.as_bytes())?;
    manifest.files.insert(EXPERIMENT.into(), Some(hex(xxh3_64(text.as_bytes()))));
    manifest.complete = true;
    folder.save(manifest, staging)
}

/// Lists a file in the manifest as epigrid's. Fails if a user's file has that name.
fn claim(folder: &Folder, manifest: &mut Manifest, name: &str) -> Result<()> {
    if !manifest.files.contains_key(name) && folder.path().join(name).symlink_metadata().is_ok() {
        return Err(folder.refuse_name_clash(name));
    }
    manifest.files.insert(name.into(), None);
    Ok(())
}

/// Saves a backup of each copy of the experiment or its inputs that a user has edited, before it is overwritten.
fn back_up_edits(folder: &Folder, existing: &Manifest, copies: &[(&str, &[u8])], staging: &Staging) -> Result<()> {
    for name in existing.inputs.keys().map(String::as_str).chain([EXPERIMENT]) {
        let (Some(Some(written)), path) = (existing.files.get(name), folder.path().join(name)) else { continue };
        let bytes = default_if_missing(fs::read(&path)).context("read", &path)?;
        let checksum = hex(xxh3_64(&bytes));
        if !bytes.is_empty() && checksum != *written && !copies.contains(&(name, &bytes)) {
            staging.write(folder.path().join(format!("{name}.edited-{}", &checksum[..6])), &bytes)?;
        }
    }
    Ok(())
}

/// Renames a file so that no reader takes it for a result. It leaves `series`, since some readers load all files there.
fn set_aside(folder: &Folder, name: &str, staging: &Staging) -> Result<()> {
    let path = folder.path().join(name);
    let checksum = hex(file_checksum(&path, &Monitor::default())?.unwrap_or_default());
    staging.rename(&path, &folder.path().join(format!("{}.kept-{checksum}", name.replace('/', "-"))))
}

/// Removes the old runs and files while the old manifest is in place, so that they never pass for the new experiment's.
fn start_over(folder: &Folder, existing: Option<&Manifest>, staging: &Staging) -> Result<PartSet> {
    if let Some(existing) = existing {
        let files = existing.files.keys().map(|name| (name.clone(), None)).collect();
        folder.save(&Manifest { complete: false, files, ..existing.clone() }, staging)?;
        existing.files.keys().try_for_each(|name| remove_public(folder, name, staging))?;
    }
    remove_report(folder.path(), staging)?;
    staging.remove(&folder.calibration_state())?;
    let mut parts = PartSet::empty(&folder.private());
    parts.remove_others(staging).map(|()| parts)
}

fn remove_public(folder: &Folder, name: &str, staging: &Staging) -> Result<()> {
    staging.remove(&folder.path().join(name))?;
    // Remove parent folders that are now empty. The first one that is not makes this fail, as intended.
    let parents = Path::new(name).ancestors().skip(1).filter(|parent| *parent != Path::new(""));
    _ = parents.map(|parent| folder.path().join(parent)).try_for_each(fs::remove_dir);
    Ok(())
}
