//! The one process that may change a folder, and the order of its changes.
//!
//! `complete` is cleared first and set last. A file is named in the manifest before it is written and removed before
//! it is forgotten, so epigrid always knows its own files from a user's.

use std::{
    fs,
    path::Path,
    time::{Duration, Instant},
};

use epigrid_experiment::Experiment;
use xxhash_rust::xxh3::xxh3_64;

use super::{Batch, Folder, Lock, Manifest, Parts, Staged, disk, folder::EXPERIMENT, manifest::hex, remove_report};
use crate::{
    error::{IoContext, Result},
    watch::Watch,
};

/// A kill costs at most this much finished work.
const COMMIT_EVERY: Duration = Duration::from_secs(1);
const LARGEST_PART: usize = 16 << 20;

pub struct Writer {
    pub folder: Folder,
    pub manifest: Manifest,
    pub parts: Parts,
    pending: Batch,
    last_commit: Instant,
    _lock: Lock,
}

impl Writer {
    /// Makes a folder ready for the runs of `manifest`. Without `keep`, the runs and files of `earlier` go.
    pub fn begin(
        folder: &Folder,
        lock: Lock,
        earlier: Option<Manifest>,
        keep: Option<Parts>,
        mut manifest: Manifest,
        experiment: &Experiment,
    ) -> Result<Self> {
        let text = manifest.experiment.clone();
        let copies = experiment.inputs().iter().map(|input| (input.name.as_str(), input.bytes.as_slice()));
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

        folder.staging().sweep()?;
        doubtful.iter().try_for_each(|name| set_aside(folder, name))?;
        earlier.iter().try_for_each(|earlier| keep_edits(folder, earlier, &copies))?;
        let mut parts = match keep {
            Some(parts) => parts,
            None => {
                start_over(folder, earlier.as_ref())?;
                Parts::open(&folder.private(), &Watch::default())?
            }
        };
        for input in experiment.inputs() {
            folder.staging().write(folder.kept_input(&manifest.inputs[&input.name]), &input.bytes)?;
        }
        folder.save(&manifest)?;
        parts.remove_damaged()?;
        for (name, bytes) in copies {
            if let Some(digest) = manifest.files.get_mut(name) {
                folder.staging().write(folder.path().join(name), bytes)?;
                *digest = Some(hex(xxh3_64(bytes)));
            }
        }
        folder.save_private(&manifest)?;
        for digest in earlier.iter().flat_map(|earlier| earlier.inputs.values()) {
            if !manifest.inputs.values().any(|kept| kept == digest) {
                disk::remove(&folder.kept_input(digest))?;
            }
        }
        Ok(Self {
            folder: folder.clone(),
            manifest,
            parts,
            pending: Batch::default(),
            last_commit: Instant::now(),
            _lock: lock,
        })
    }

    /// Takes records, and commits them once they are many or old.
    pub fn add(&mut self, batch: &Batch, watch: &Watch) -> Result<()> {
        self.pending.append(batch);
        if self.pending.size() >= LARGEST_PART || self.last_commit.elapsed() >= COMMIT_EVERY {
            self.commit()?;
            self.parts.compact(&self.folder.staging(), watch)?;
        }
        Ok(())
    }

    pub fn commit(&mut self) -> Result<()> {
        self.parts.commit(&mut self.pending, &self.folder.staging())?;
        self.last_commit = Instant::now();
        Ok(())
    }

    /// Puts the tables in place, and removes epigrid's own files that the experiment no longer has.
    pub fn publish(&mut self, tables: Vec<(String, Staged)>, complete: bool) -> Result<()> {
        for (name, _) in &tables {
            claim(&self.folder, &mut self.manifest, name)?;
        }
        self.folder.save_private(&self.manifest)?;
        self.manifest.files.extend(tables.iter().map(|(name, staged)| (name.clone(), Some(hex(staged.digest)))));
        disk::install_all(tables.into_iter().map(|(_, staged)| staged))?;
        for (name, _) in self.manifest.files.extract_if(.., |_, digest| digest.is_none()) {
            remove_public(&self.folder, &name)?;
        }
        remove_report(self.folder.path())?;
        self.manifest.complete = complete;
        self.folder.save(&self.manifest)
    }
}

/// Adds a table that is no part of a finished folder. It gets no checksum, so it may be deleted, and it goes when the
/// runs change.
pub fn add_table(
    folder: &Folder,
    _lock: &Lock,
    manifest: &mut Manifest,
    (name, staged): (String, Staged),
) -> Result<()> {
    claim(folder, manifest, &name)?;
    // The manifest must never name one baseline while the table has another.
    disk::remove(&staged.target)?;
    folder.save(manifest)?;
    staged.install()
}

/// Gives a finished folder the experiment's new comments and layout, and leaves its tables and its report.
pub fn reword(folder: &Folder, _lock: &Lock, manifest: &mut Manifest, experiment: &Experiment) -> Result<()> {
    let (earlier, text) = (manifest.clone(), experiment.to_commented_toml());
    claim(folder, manifest, EXPERIMENT)?;
    folder.staging().sweep()?;
    keep_edits(folder, &earlier, &[(EXPERIMENT, text.as_bytes())])?;
    (manifest.complete, manifest.experiment) = (false, text.clone());
    folder.save(manifest)?;
    folder.staging().write(folder.path().join(EXPERIMENT), text.as_bytes())?;
    manifest.files.insert(EXPERIMENT.into(), Some(hex(xxh3_64(text.as_bytes()))));
    manifest.complete = true;
    folder.save(manifest)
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
fn keep_edits(folder: &Folder, earlier: &Manifest, copies: &[(&str, &[u8])]) -> Result<()> {
    for name in earlier.inputs.keys().map(String::as_str).chain([EXPERIMENT]) {
        let (Some(Some(written)), path) = (earlier.files.get(name), folder.path().join(name)) else { continue };
        let bytes = disk::absent_as_default(fs::read(&path)).context("read", &path)?;
        let digest = hex(xxh3_64(&bytes));
        if !bytes.is_empty() && digest != *written && !copies.contains(&(name, &bytes)) {
            folder.staging().write(folder.path().join(format!("{name}.edited-{}", &digest[..6])), &bytes)?;
        }
    }
    Ok(())
}

/// Moves a file to a name that no reader takes for a result's.
fn set_aside(folder: &Folder, name: &str) -> Result<()> {
    let path = folder.path().join(name);
    let digest = hex(disk::digest_of_file(&path, || Ok(()))?.unwrap_or_default());
    disk::rename(&path, &folder.path().join(format!("{name}.kept-{digest}")))
}

/// The old runs go while the old manifest stands, so that they can never be taken for the new experiment's.
fn start_over(folder: &Folder, earlier: Option<&Manifest>) -> Result<()> {
    if let Some(earlier) = earlier {
        let files = earlier.files.keys().map(|name| (name.clone(), None)).collect();
        folder.save(&Manifest { complete: false, files, ..earlier.clone() })?;
        earlier.files.keys().try_for_each(|name| remove_public(folder, name))?;
    }
    remove_report(folder.path())?;
    disk::remove(&folder.search())?;
    Parts::remove_all(&folder.private())
}

fn remove_public(folder: &Folder, name: &str) -> Result<()> {
    disk::remove(&folder.path().join(name))?;
    // This fails, as it should, at the first folder that has anything left in it.
    _ = Path::new(name)
        .ancestors()
        .skip(1)
        .filter(|parent| *parent != Path::new(""))
        .try_for_each(|parent| fs::remove_dir(folder.path().join(parent)));
    Ok(())
}
