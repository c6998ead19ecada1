//! A part: one file of blocks. It is sorted, ends in a checksum, and is never changed once it is in place.
//!
//! It starts with a line of JSON that lists the layouts of its blocks.

use std::{
    fs::File,
    io::{self, BufRead, BufReader, Read, Seek, SeekFrom},
    path::{Path, PathBuf},
    sync::Arc,
};

use positioned_io::{Cursor, ReadAt, SizeCursor};

use super::{
    Block, Layout, NewFile, Staging,
    block::{Key, SeriesBytes},
    disk::{self, SEAL},
    manifest::hex,
};
use crate::{
    error::{IoContext, Result},
    watch::Watch,
};

pub struct Part {
    pub path: PathBuf,
    /// How many times its blocks have been compacted.
    pub tier: u32,
    pub layouts: Vec<Arc<Layout>>,
    /// Held open, so that a reader keeps what it found while a writer compacts.
    file: File,
    /// Where the blocks start and end.
    start: u64,
    end: u64,
}

impl Part {
    /// The tier in a part's name, which is `TIER-CHECKSUM.part`. Two different parts therefore never share a name.
    pub fn tier_in(name: &str) -> Option<u32> {
        let (tier, checksum) = name.strip_suffix(".part")?.split_once('-')?;
        tier.parse::<u16>().ok().filter(|_| checksum.len() == hex(0).len()).map(u32::from)
    }

    /// The part in this file, unless it is damaged.
    pub fn check(path: PathBuf, file: File, tier: u32, watch: &Watch) -> Result<Option<Arc<Self>>> {
        let Some(end) = disk::sealed_len(&file, &path, || watch.check())? else { return Ok(None) };
        let mut line = Vec::new();
        BufReader::new(Cursor::new(&file).take(end)).read_until(b'\n', &mut line).context("read", &path)?;
        let layouts = serde_json::from_slice::<Vec<Layout>>(&line).ok().filter(|all| all.iter().all(Layout::is_valid));
        let layouts = layouts.map(|layouts| layouts.into_iter().map(Arc::new).collect());
        Ok(layouts.map(|layouts| Arc::new(Self { path, tier, layouts, file, start: line.len() as u64, end })))
    }

    /// Puts a new part in `folder`. `write` adds its blocks in order, which may have any of the `layouts`.
    pub fn write<'a>(
        (folder, staging): (&Path, &Staging),
        tier: u32,
        layouts: impl Iterator<Item = &'a Arc<Layout>>,
        write: impl FnOnce(&mut NewFile) -> Result<()>,
    ) -> Result<Arc<Self>> {
        let mut distinct = Vec::<Arc<Layout>>::new();
        for layout in layouts {
            distinct.extend(distinct.iter().all(|known| known.id != layout.id).then(|| layout.clone()));
        }
        let listed: Vec<&Layout> = distinct.iter().map(Arc::as_ref).collect();
        let line = serde_json::to_string(&listed).expect("JSON can hold names and types") + "\n";

        let mut file = staging.create(folder.into())?;
        file.put(line.as_bytes())?;
        write(&mut file)?;
        let (file, mut staged) = (file.reader()?, file.seal()?);
        let path = folder.join(format!("{tier}-{}.part", hex(staged.digest)));
        let end = file.metadata().context("read", &path)?.len() - SEAL;
        staged.target.clone_from(&path);
        staged.install()?;
        Ok(Arc::new(Self { path, tier, layouts: distinct, file, start: line.len() as u64, end }))
    }

    /// Reads at an offset, so that many threads can share the file.
    pub fn read(&self, offset: u64, len: usize) -> Result<Vec<u8>> {
        let mut bytes = vec![0; len];
        self.file.read_exact_at(offset, &mut bytes).context("read", &self.path)?;
        Ok(bytes)
    }
}

/// Goes through the blocks of one part.
struct PartCursor<'a> {
    part: &'a Arc<Part>,
    reader: BufReader<SizeCursor<&'a File>>,
    position: u64,
    next: Option<Block>,
}

impl<'a> PartCursor<'a> {
    fn new(part: &'a Arc<Part>) -> Result<Self> {
        // Small, since the series between the heads are skipped.
        let mut reader = BufReader::with_capacity(1 << 14, SizeCursor::new(&part.file));
        reader.seek(SeekFrom::Start(part.start)).context("read", &part.path)?;
        let mut cursor = Self { part, reader, position: part.start, next: None };
        cursor.advance()?;
        Ok(cursor)
    }

    /// Returns the block that was next.
    fn advance(&mut self) -> Result<Option<Block>> {
        let following = (self.position < self.part.end).then(|| self.read_block()).transpose();
        Ok(std::mem::replace(&mut self.next, following.context("read", &self.part.path)?))
    }

    fn read_block(&mut self) -> io::Result<Block> {
        let part = self.part;
        let mut block = Block::read(&mut self.reader, part.end - self.position, &part.layouts, |reader, len| {
            reader.seek_relative(len.into())?;
            Ok(SeriesBytes::InPart { part: part.clone(), offset: 0, len })
        })?;
        self.position += block.size() as u64;
        if let SeriesBytes::InPart { offset, len, .. } = &mut block.series {
            *offset = self.position - u64::from(*len);
        }
        match &self.next {
            Some(earlier) if block.key < earlier.key => Err(io::Error::other("its blocks are out of order")),
            _ => Ok(block),
        }
    }
}

/// The blocks of many parts in the order of their keys, in memory that does not grow with the parts' size.
pub struct BlockScan<'a>(Vec<PartCursor<'a>>);

impl<'a> BlockScan<'a> {
    pub fn new(parts: impl IntoIterator<Item = &'a Arc<Part>>) -> Result<Self> {
        parts.into_iter().map(PartCursor::new).collect::<Result<_>>().map(Self)
    }

    pub fn next_key(&self) -> Option<Key> {
        self.0.iter().filter_map(|cursor| Some(cursor.next.as_ref()?.key)).min()
    }

    /// Takes all the blocks that have the next key.
    pub fn take(&mut self, key: Key) -> Result<Vec<Block>> {
        let mut blocks = Vec::new();
        for cursor in &mut self.0 {
            while cursor.next.as_ref().is_some_and(|block| block.key == key) {
                blocks.extend(cursor.advance()?);
            }
        }
        Ok(blocks)
    }
}
