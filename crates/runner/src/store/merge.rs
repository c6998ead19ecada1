//! The records of many parts as one sorted stream, with each key once, in memory that does not grow with their size.

use std::{
    cmp::Reverse,
    collections::{BinaryHeap, binary_heap::PeekMut},
    fs::File,
    io::{self, BufReader, Read, Seek, Take},
    path::Path,
};

use super::{
    Parts,
    disk::BUFFER,
    parts::Part,
    record::{Header, Key},
};
use crate::error::{IoContext, Result};

struct Cursor<'a> {
    path: &'a Path,
    rest: Take<BufReader<&'a File>>,
    header: Header,
    bytes: Vec<u8>,
}

/// A cursor's turn: by key, and among equal keys the newest first.
type Turn = Reverse<(Key, Reverse<u32>, usize)>;

impl Cursor<'_> {
    /// Reads the next record, if there is one.
    fn next(&mut self, index: usize) -> Result<Option<Turn>> {
        if self.rest.limit() == 0 {
            return Ok(None);
        }
        let mut read = || -> io::Result<()> {
            let mut header = [0; Header::BYTES];
            self.rest.read_exact(&mut header)?;
            let earlier = std::mem::replace(&mut self.header, Header::from_bytes(&header));
            if self.header.key < earlier.key || u64::from(self.header.len) > self.rest.limit() {
                return Err(io::Error::other("its records are out of order or cut short"));
            }
            self.bytes.resize(self.header.len as usize, 0);
            self.rest.read_exact(&mut self.bytes)
        };
        read().context("read", self.path)?;
        Ok(Some(Reverse((self.header.key, Reverse(self.header.steps), index))))
    }
}

pub struct Merge<'a> {
    cursors: Vec<Cursor<'a>>,
    turns: BinaryHeap<Turn>,
}

impl<'a> Merge<'a> {
    pub fn new(parts: &'a mut Parts) -> Result<Self> {
        Self::over(parts.whole.iter_mut())
    }

    /// The parts are borrowed alone because reading moves their files' positions.
    pub(super) fn over(parts: impl Iterator<Item = &'a mut Part>) -> Result<Self> {
        let mut merge = Self { cursors: Vec::new(), turns: BinaryHeap::new() };
        for part in parts {
            part.file.rewind().context("read", &part.path)?;
            let rest = BufReader::with_capacity(BUFFER, &part.file).take(part.len);
            let mut cursor = Cursor { path: &part.path, rest, header: Header::default(), bytes: Vec::new() };
            merge.turns.extend(cursor.next(merge.cursors.len())?);
            merge.cursors.push(cursor);
        }
        Ok(merge)
    }

    pub fn current(&self) -> Option<(Header, &[u8])> {
        let cursor = &self.cursors[self.turns.peek()?.0.2];
        Some((cursor.header, &cursor.bytes))
    }

    /// Moves on to the next key.
    pub fn advance(&mut self) -> Result<()> {
        let passed = self.current().map(|(header, _)| header.key);
        while let Some(mut turn) = self.turns.peek_mut().filter(|turn| Some(turn.0.0) == passed) {
            match self.cursors[turn.0.2].next(turn.0.2)? {
                Some(next) => *turn = next,
                None => _ = PeekMut::pop(turn),
            }
        }
        Ok(())
    }
}
