//! A part: one file of sorted blocks, which is never changed once written.
//!
//! It starts with a line of JSON that lists the layouts of its blocks, and ends with a checksum.

use std::{
    fs::File,
    io::{self, BufRead, BufReader, Read, Seek, SeekFrom},
    path::{Path, PathBuf},
    sync::Arc,
};

use positioned_io::{Cursor, SizeCursor};

use super::{
    Block, BlockLayout, NewFile, Staging,
    block::{BlockKey, PartFile, SeriesBytes},
    checked_read::{CHECKSUM_BYTES, checked_len, hex},
};
use crate::{
    error::{IoContext, Result},
    plan::Monitor,
};

pub struct Part {
    pub file: Arc<PartFile>,
    /// How many times its blocks have been compacted.
    pub tier: u32,
    pub layouts: Vec<Arc<BlockLayout>>,
    /// Where the blocks start and end.
    start: u64,
    end: u64,
}

/// Whether this is the name of a format 1 part, `SERIAL-TIER.part`.
pub fn is_format1_part(name: &str) -> bool {
    let numbers = name.strip_suffix(".part").and_then(|stem| stem.split_once('-'));
    numbers.is_some_and(|(serial, tier)| serial.parse::<u64>().is_ok() && tier.len() < 6 && tier.parse::<u16>().is_ok())
}

impl Part {
    /// The tier in a part's name, `TIER-CHECKSUM.part`. The checksum ensures that different parts never share a name.
    pub fn tier_of(name: &str) -> Option<u32> {
        let (tier, checksum) = name.strip_suffix(".part")?.split_once('-')?;
        tier.parse::<u16>().ok().filter(|_| checksum.len() == hex(0).len()).map(u32::from)
    }

    /// Returns `None` if the file is damaged.
    pub fn open_checked(path: PathBuf, file: File, tier: u32, monitor: &Monitor) -> Result<Option<Self>> {
        let Some(end) = checked_len(&file, &path, monitor)? else { return Ok(None) };
        let mut line = Vec::new();
        BufReader::new(Cursor::new(&file).take(end)).read_until(b'\n', &mut line).context("read", &path)?;
        let layouts =
            serde_json::from_slice::<Vec<BlockLayout>>(&line).ok().filter(|all| all.iter().all(BlockLayout::is_valid));
        let (file, start) = (Arc::new(PartFile { path, file }), line.len() as u64);
        Ok(layouts.map(|layouts| Self { file, tier, layouts: layouts.into_iter().map(Arc::new).collect(), start, end }))
    }

    /// Writes a new part in `folder`. `write` must add the blocks in order, and each must have one of the `layouts`.
    pub fn write<'a>(
        (folder, staging): (&Path, &Staging),
        tier: u32,
        layouts: impl Iterator<Item = &'a Arc<BlockLayout>>,
        write: impl FnOnce(&mut NewFile) -> Result<()>,
    ) -> Result<Self> {
        let mut distinct = Vec::<Arc<BlockLayout>>::new();
        for layout in layouts {
            distinct.extend(distinct.iter().all(|known| known.id != layout.id).then(|| layout.clone()));
        }
        let listed: Vec<&BlockLayout> = distinct.iter().map(Arc::as_ref).collect();
        let line = serde_json::to_string(&listed).expect("JSON can hold names and types") + "\n";

        let mut file = staging.create(folder.into())?;
        file.put(line.as_bytes())?;
        write(&mut file)?;
        let (file, mut staged) = (file.reader()?, file.finish_with_checksum()?);
        let path = folder.join(format!("{tier}-{}.part", hex(staged.checksum)));
        let end = file.metadata().context("read", &path)?.len() - CHECKSUM_BYTES;
        staged.target.clone_from(&path);
        staged.install()?;
        Ok(Self { file: Arc::new(PartFile { path, file }), tier, layouts: distinct, start: line.len() as u64, end })
    }
}

/// Reads the blocks of one part in order.
struct PartCursor<'a> {
    part: &'a Part,
    reader: BufReader<SizeCursor<&'a File>>,
    position: u64,
    next: Option<Block>,
}

impl<'a> PartCursor<'a> {
    fn new(part: &'a Part) -> Result<Self> {
        // The buffer is small, because the series between the heads are skipped.
        let mut reader = BufReader::with_capacity(1 << 14, SizeCursor::new(&part.file.file));
        reader.seek(SeekFrom::Start(part.start)).context("read", &part.file.path)?;
        let mut cursor = Self { part, reader, position: part.start, next: None };
        cursor.advance()?;
        Ok(cursor)
    }

    /// Returns the block in `next`, and reads the following one.
    fn advance(&mut self) -> Result<Option<Block>> {
        let following = (self.position < self.part.end).then(|| self.read_block()).transpose();
        Ok(std::mem::replace(&mut self.next, following.context("read", &self.part.file.path)?))
    }

    fn read_block(&mut self) -> io::Result<Block> {
        let part = self.part;
        let mut block = Block::read(&mut self.reader, part.end - self.position, &part.layouts, |reader, len| {
            reader.seek_relative(len.into())?;
            Ok(SeriesBytes::InPart { part: part.file.clone(), offset: 0, len })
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

/// A k-way merge of the blocks of many parts by key. Its memory does not grow with the size of the parts.
pub struct BlockScan<'a>(Vec<PartCursor<'a>>);

impl<'a> BlockScan<'a> {
    pub fn new(parts: impl IntoIterator<Item = &'a Part>) -> Result<Self> {
        parts.into_iter().map(PartCursor::new).collect::<Result<_>>().map(Self)
    }

    pub fn next_key(&self) -> Option<BlockKey> {
        self.0.iter().filter_map(|cursor| Some(cursor.next.as_ref()?.key)).min()
    }

    /// Takes all the blocks that have the next key.
    pub fn take(&mut self, key: BlockKey) -> Result<Vec<Block>> {
        let mut blocks = Vec::new();
        for cursor in &mut self.0 {
            while cursor.next.as_ref().is_some_and(|block| block.key == key) {
                blocks.extend(cursor.advance()?);
            }
        }
        Ok(blocks)
    }
}
