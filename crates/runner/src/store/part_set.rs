//! All the parts of a folder. Small parts are merged into larger ones (tiered compaction), so that they stay few.

use std::{
    fs::File,
    io,
    path::{Path, PathBuf},
};

use super::{
    Block, BlockScan, Staging,
    atomic_write::sync_folder,
    checked_read::list_folder,
    part::{Part, is_format1_part},
    run_group::blocks_to_keep,
};
use crate::{
    error::{IoContext, Result},
    plan::{Monitor, Plan},
};

/// A writer commits its pending blocks as a part once they take this many bytes.
pub const MAX_PART_BYTES: usize = 16 << 20;
/// This many parts of one tier are merged into one of the next.
const PARTS_PER_TIER: usize = 16;

#[derive(Default)]
pub struct PartSet {
    folder: PathBuf,
    intact: Vec<Part>,
    /// Parts that fail their checksum. Their runs count as missing.
    pub damaged: Vec<PathBuf>,
}

/// The parts of either format in a folder.
fn names_in(folder: &Path) -> Result<impl Iterator<Item = String> + use<>> {
    Ok(list_folder(folder)?.into_iter().filter(|name| Part::tier_of(name).is_some() || is_format1_part(name)))
}

impl PartSet {
    /// An empty set, whose new parts go to `folder`.
    pub fn empty(folder: &Path) -> Self {
        Self { folder: folder.into(), ..Self::default() }
    }

    /// Finds the parts in a folder, and checks each.
    pub fn open(folder: &Path, monitor: &Monitor) -> Result<Self> {
        let mut parts = Self::empty(folder);
        for (path, tier, file) in Self::open_files(folder)? {
            match Part::open_checked(path.clone(), file, tier, monitor)? {
                Some(part) => parts.intact.push(part),
                None => parts.damaged.push(path),
            }
        }
        Ok(parts)
    }

    /// Opens a consistent set of parts. It tries again if a writer's compaction removes one meanwhile.
    fn open_files(folder: &Path) -> Result<Vec<(PathBuf, u32, File)>> {
        const TRIES: usize = 10;
        let mut tries = 0;
        loop {
            let parts = names_in(folder)?.filter_map(|name| Some((folder.join(&name), Part::tier_of(&name)?)));
            match parts.map(|(path, tier)| File::open(&path).map(|file| (path, tier, file))).collect() {
                Err::<_, io::Error>(error) if error.kind() == io::ErrorKind::NotFound && tries < TRIES => tries += 1,
                opened => return opened.context("read", folder),
            }
        }
    }

    /// Whether a folder holds any part, intact or not.
    pub fn any_in(folder: &Path) -> Result<bool> {
        Ok(names_in(folder)?.next().is_some())
    }

    pub fn scan(&self) -> Result<BlockScan<'_>> {
        BlockScan::new(&self.intact)
    }

    /// Removes the folder's other parts: the damaged ones, and those of another format.
    pub fn remove_others(&mut self, staging: &Staging) -> Result<()> {
        let paths = names_in(&self.folder)?.map(|name| self.folder.join(name));
        let others: Vec<_> = paths.filter(|path| self.intact.iter().all(|part| part.file.path != *path)).collect();
        others.iter().try_for_each(|path| staging.remove(path))?;
        self.damaged.clear();
        if others.is_empty() { Ok(()) } else { sync_folder(&self.folder) }
    }

    /// Stores the blocks as a new part, and empties the list.
    pub fn commit(&mut self, blocks: &mut Vec<Block>, staging: &Staging) -> Result<()> {
        if !blocks.is_empty() {
            blocks.sort_by_key(|block| block.key);
            let part = Part::write((&self.folder, staging), 0, blocks.iter().map(|block| &block.layout), |file| {
                blocks.iter().try_for_each(|block| block.write(|bytes| file.put(bytes)))
            })?;
            self.intact.retain(|other| other.file.path != part.file.path);
            self.intact.push(part);
            blocks.clear();
        }
        Ok(())
    }

    /// Merges each tier that is full.
    pub fn compact(&mut self, plan: &Plan, staging: &Staging, monitor: &Monitor) -> Result<()> {
        let count = |parts: &Self, tier| parts.intact.iter().filter(|part| part.tier == tier).count();
        while let Some(tier) =
            self.intact.iter().map(|part| part.tier).find(|&tier| count(self, tier) >= PARTS_PER_TIER)
        {
            self.merge_up_to(tier, plan, staging, monitor)?;
        }
        Ok(())
    }

    /// Merges all parts into one in `folder`, wherever they were.
    pub fn rewrite(&mut self, folder: &Path, plan: &Plan, staging: &Staging, monitor: &Monitor) -> Result<()> {
        self.folder = folder.into();
        let highest = self.intact.iter().map(|part| part.tier).max();
        highest.map_or(Ok(()), |tier| self.merge_up_to(tier, plan, staging, monitor))
    }

    /// Merges the parts up to `tier`, dropping duplicate blocks and those of another experiment. The old parts are
    /// removed only once the new one is in place. Until then runs are stored twice, which readers allow for.
    fn merge_up_to(&mut self, tier: u32, plan: &Plan, staging: &Staging, monitor: &Monitor) -> Result<()> {
        let old = || self.intact.iter().filter(|part| part.tier <= tier);
        let new_tier = (tier + 1).min(u16::MAX.into());
        let new = Part::write((&self.folder, staging), new_tier, old().flat_map(|part| &part.layouts), |file| {
            let mut scan = BlockScan::new(old())?;
            while let Some(key) = scan.next_key() {
                monitor.check_stop()?;
                for block in blocks_to_keep(plan, key, scan.take(key)?)? {
                    block.write(|bytes| file.put(bytes))?;
                }
            }
            Ok(())
        })?;
        let new_path = new.file.path.clone();
        let replaced: Vec<_> =
            self.intact.extract_if(.., |part| part.tier <= tier || part.file.path == new_path).collect();
        self.intact.push(new);
        replaced
            .iter()
            .map(|part| &part.file.path)
            .filter(|&path| *path != new_path)
            .try_for_each(|path| staging.remove(path))
    }
}
