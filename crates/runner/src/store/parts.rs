//! The files that hold the runs. Each is sorted, sealed with a checksum, and never changed once it is in place.

use std::{
    fs::File,
    io::{self, Read, Seek, SeekFrom},
    path::{Path, PathBuf},
};

use super::{
    Batch, Merge, NewFile, Staging,
    disk::{self, SEAL},
    record::Header,
};
use crate::{
    error::{IoContext, Result},
    watch::Watch,
};

/// This many parts of one tier are merged into one of the next, since a cluster counts files.
const PARTS_PER_TIER: usize = 16;

pub struct Part {
    pub path: PathBuf,
    /// Held open, so that a reader keeps what it found while a writer compacts.
    pub file: File,
    /// The bytes before the seal.
    pub len: u64,
    /// None if the file is too short to have one.
    seal: Option<u64>,
    tier: u32,
}

#[derive(Default)]
pub struct Parts {
    folder: PathBuf,
    pub(super) whole: Vec<Part>,
    /// Parts that fail their checksum. Their runs count as missing.
    pub damaged: Vec<PathBuf>,
    next_serial: u64,
}

/// The parts that were whole when a folder was opened, by path and seal. It holds no file open.
#[derive(Default)]
pub struct Vouched(Vec<(PathBuf, Option<u64>)>);

/// The serial number and tier in a part's name.
fn parse_name(name: &str) -> Option<(u64, u32)> {
    let (serial, tier) = name.strip_suffix(".part")?.split_once('-')?;
    // Both must have room to grow.
    Some((serial.parse::<i64>().ok()?.try_into().ok()?, tier.parse::<u16>().ok()?.into()))
}

impl Parts {
    /// Finds the parts in a folder, and checks each.
    pub fn open(folder: &Path, watch: &Watch) -> Result<Self> {
        Self::reopen(folder, &Vouched::default(), watch)
    }

    /// Like [`Self::open`], but checks only the parts that are not `vouched` for.
    pub fn reopen(folder: &Path, vouched: &Vouched, watch: &Watch) -> Result<Self> {
        let mut parts = Self { folder: folder.into(), ..Self::default() };
        for (name, file) in Self::open_files(folder)? {
            let (Some((serial, tier)), path) = (parse_name(&name), folder.join(name)) else { continue };
            parts.next_serial = parts.next_serial.max(serial + 1);
            let part = Part::new(path, file, tier)?;
            let is_vouched = vouched.0.iter().any(|(path, seal)| *path == part.path && *seal == part.seal);
            if is_vouched || part.is_whole(watch)? { parts.whole.push(part) } else { parts.damaged.push(part.path) }
        }
        Ok(parts)
    }

    pub fn vouch(&self) -> Vouched {
        Vouched(self.whole.iter().map(|part| (part.path.clone(), part.seal)).collect())
    }

    /// Opens all the parts of one moment. If a writer compacts meanwhile, it tries again.
    fn open_files(folder: &Path) -> Result<Vec<(String, File)>> {
        const TRIES: usize = 10;
        let mut tries = 0;
        loop {
            let names = disk::list(folder)?.into_iter().filter(|name| parse_name(name).is_some());
            match names.map(|name| File::open(folder.join(&name)).map(|file| (name, file))).collect() {
                Err::<_, io::Error>(error) if error.kind() == io::ErrorKind::NotFound && tries < TRIES => tries += 1,
                opened => return opened.context("read", folder),
            }
        }
    }

    /// Whether a folder holds any part, whole or not.
    pub fn any_in(folder: &Path) -> Result<bool> {
        Ok(disk::list(folder)?.iter().any(|name| parse_name(name).is_some()))
    }

    pub fn remove_all(folder: &Path) -> Result<()> {
        for name in disk::list(folder)?.into_iter().filter(|name| parse_name(name).is_some()) {
            disk::remove(&folder.join(name))?;
        }
        disk::sync_folder(folder)
    }

    pub fn remove_damaged(&mut self) -> Result<()> {
        self.damaged.drain(..).try_for_each(|path| disk::remove(&path))
    }

    /// Stores the batch as a new part, and empties it.
    pub fn commit(&mut self, batch: &mut Batch, staging: &Staging) -> Result<()> {
        if batch.size() > 0 {
            self.add(0, staging, |file, _| {
                batch.sorted().try_for_each(|(header, bytes)| put_record(file, header, bytes))
            })?;
            batch.clear();
        }
        Ok(())
    }

    /// Merges each tier that is full.
    pub fn compact(&mut self, staging: &Staging, watch: &Watch) -> Result<()> {
        let is_full = |whole: &[Part], tier| whole.iter().filter(|part| part.tier == tier).count() >= PARTS_PER_TIER;
        while let Some(tier) = self.whole.iter().map(|part| part.tier).find(|&tier| is_full(&self.whole, tier)) {
            self.merge_up_to(tier, staging, watch)?;
        }
        Ok(())
    }

    /// Merges all parts into one, which drops every record that is there twice.
    pub fn compact_all(&mut self, staging: &Staging, watch: &Watch) -> Result<()> {
        self.whole.iter().map(|part| part.tier).max().map_or(Ok(()), |tier| self.merge_up_to(tier, staging, watch))
    }

    /// The old parts go only once the new one is in place. Until then records are there twice, which readers expect.
    fn merge_up_to(&mut self, tier: u32, staging: &Staging, watch: &Watch) -> Result<()> {
        self.add(tier + 1, staging, |file, parts| {
            let mut merge = Merge::over(parts.iter_mut().filter(|part| part.tier <= tier))?;
            while let Some((header, bytes)) = merge.current() {
                watch.check()?;
                put_record(file, header, bytes)?;
                merge.advance()?;
            }
            Ok(())
        })?;
        self.whole.extract_if(.., |part| part.tier <= tier).try_for_each(|part| disk::remove(&part.path))
    }

    fn add(
        &mut self,
        tier: u32,
        staging: &Staging,
        write: impl FnOnce(&mut NewFile, &mut [Part]) -> Result<()>,
    ) -> Result<()> {
        let path = self.folder.join(format!("{:08}-{tier}.part", self.next_serial));
        self.next_serial += 1;
        let mut file = staging.create(path.clone())?;
        write(&mut file, &mut self.whole)?;
        file.seal()?.install()?;
        let file = File::open(&path).context("read", &path)?;
        self.whole.push(Part::new(path, file, tier)?);
        Ok(())
    }
}

fn put_record(file: &mut NewFile, header: Header, bytes: &[u8]) -> Result<()> {
    file.put(&header.to_bytes())?;
    file.put(bytes)
}

impl Part {
    fn new(path: PathBuf, mut file: File, tier: u32) -> Result<Self> {
        let (len, mut seal) = (file.metadata().context("read", &path)?.len().saturating_sub(SEAL), Vec::new());
        file.seek(SeekFrom::Start(len)).and_then(|_| file.read_to_end(&mut seal)).context("read", &path)?;
        Ok(Self { path, file, len, seal: seal.try_into().ok().map(u64::from_le_bytes), tier })
    }

    fn is_whole(&self, watch: &Watch) -> Result<bool> {
        let mut file = &self.file;
        file.rewind().context("read", &self.path)?;
        Ok(Some(disk::digest_of(file.take(self.len), &self.path, || watch.check())?) == self.seal)
    }
}
