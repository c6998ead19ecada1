//! The parts of a folder. Small ones are compacted into larger ones, so that they stay few.

use std::{
    fs::File,
    io,
    path::{Path, PathBuf},
    sync::Arc,
};

use super::{Block, BlockScan, Staging, disk, format1, group, part::Part};
use crate::{
    error::{IoContext, Result},
    plan::Plan,
    watch::Watch,
};

/// This many parts of one tier are merged into one of the next.
const PARTS_PER_TIER: usize = 16;

#[derive(Default)]
pub struct Parts {
    folder: PathBuf,
    whole: Vec<Arc<Part>>,
    /// Parts that fail their checksum. Their runs count as missing.
    pub damaged: Vec<PathBuf>,
}

/// The parts of either format in a folder.
fn names_in(folder: &Path) -> Result<impl Iterator<Item = String> + use<>> {
    Ok(disk::list(folder)?.into_iter().filter(|name| Part::tier_in(name).is_some() || format1::is_part(name)))
}

impl Parts {
    /// None so far. New ones go to `folder`.
    pub fn empty(folder: &Path) -> Self {
        Self { folder: folder.into(), ..Self::default() }
    }

    /// Finds the parts in a folder, and checks each.
    pub fn open(folder: &Path, watch: &Watch) -> Result<Self> {
        let mut parts = Self::empty(folder);
        for (path, tier, file) in Self::open_files(folder)? {
            match Part::check(path.clone(), file, tier, watch)? {
                Some(part) => parts.whole.push(part),
                None => parts.damaged.push(path),
            }
        }
        Ok(parts)
    }

    /// Opens all the parts of one moment. If a writer compacts meanwhile, it tries again.
    fn open_files(folder: &Path) -> Result<Vec<(PathBuf, u32, File)>> {
        const TRIES: usize = 10;
        let mut tries = 0;
        loop {
            let parts = names_in(folder)?.filter_map(|name| Some((folder.join(&name), Part::tier_in(&name)?)));
            match parts.map(|(path, tier)| File::open(&path).map(|file| (path, tier, file))).collect() {
                Err::<_, io::Error>(error) if error.kind() == io::ErrorKind::NotFound && tries < TRIES => tries += 1,
                opened => return opened.context("read", folder),
            }
        }
    }

    /// Whether a folder holds any part, whole or not.
    pub fn any_in(folder: &Path) -> Result<bool> {
        Ok(names_in(folder)?.next().is_some())
    }

    pub fn scan(&self) -> Result<BlockScan<'_>> {
        BlockScan::new(&self.whole)
    }

    /// Removes the folder's other parts: the damaged ones, and those of another format.
    pub fn remove_others(&mut self, staging: &Staging) -> Result<()> {
        let paths = names_in(&self.folder)?.map(|name| self.folder.join(name));
        let others: Vec<_> = paths.filter(|path| self.whole.iter().all(|part| part.path != *path)).collect();
        others.iter().try_for_each(|path| staging.remove(path))?;
        self.damaged.clear();
        if others.is_empty() { Ok(()) } else { disk::sync_folder(&self.folder) }
    }

    /// Stores the blocks as a new part, and empties the list.
    pub fn commit(&mut self, blocks: &mut Vec<Block>, staging: &Staging) -> Result<()> {
        if !blocks.is_empty() {
            blocks.sort_by_key(|block| block.key);
            let part = Part::write((&self.folder, staging), 0, blocks.iter().map(|block| &block.layout), |file| {
                blocks.iter().try_for_each(|block| block.write(|bytes| file.put(bytes)))
            })?;
            self.whole.retain(|other| other.path != part.path);
            self.whole.push(part);
            blocks.clear();
        }
        Ok(())
    }

    /// Merges each tier that is full.
    pub fn compact(&mut self, plan: &Plan, staging: &Staging, watch: &Watch) -> Result<()> {
        let count = |parts: &Self, tier| parts.whole.iter().filter(|part| part.tier == tier).count();
        while let Some(tier) = self.whole.iter().map(|part| part.tier).find(|&tier| count(self, tier) >= PARTS_PER_TIER)
        {
            self.merge_up_to(tier, plan, staging, watch)?;
        }
        Ok(())
    }

    /// Merges all parts into one in `folder`, wherever they were.
    pub fn rewrite(&mut self, folder: &Path, plan: &Plan, staging: &Staging, watch: &Watch) -> Result<()> {
        self.folder = folder.into();
        let highest = self.whole.iter().map(|part| part.tier).max();
        highest.map_or(Ok(()), |tier| self.merge_up_to(tier, plan, staging, watch))
    }

    /// Leaves out the blocks that are there twice or are of another experiment. The old parts go only once the new one
    /// is in place. Until then runs are there twice, which readers expect.
    fn merge_up_to(&mut self, tier: u32, plan: &Plan, staging: &Staging, watch: &Watch) -> Result<()> {
        let old = || self.whole.iter().filter(|part| part.tier <= tier);
        let new_tier = (tier + 1).min(u16::MAX.into());
        let new = Part::write((&self.folder, staging), new_tier, old().flat_map(|part| &part.layouts), |file| {
            let mut scan = BlockScan::new(old())?;
            while let Some(key) = scan.next_key() {
                watch.check()?;
                for block in group::blocks_to_keep(plan, key, scan.take(key)?)? {
                    block.write(|bytes| file.put(bytes))?;
                }
            }
            Ok(())
        })?;
        let replaced: Vec<_> = self.whole.extract_if(.., |part| part.tier <= tier || part.path == new.path).collect();
        self.whole.push(new.clone());
        replaced.iter().filter(|part| part.path != new.path).try_for_each(|part| staging.remove(&part.path))
    }
}
