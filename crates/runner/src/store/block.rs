//! Blocks, the unit of storage: some runs of one point as packed columns, together with their series.
//!
//! A series is cut into *segments* of [`SEGMENT_ROWS`] rows. A long run's segments are stored while it is still
//! running, in earlier blocks than its outputs, so that no series has to fit in memory.

use std::{borrow::Cow, fs::File, io, ops::Range, path::PathBuf, sync::Arc};

use epigrid_core::{Column, ColumnType, ColumnValues, Value};
use positioned_io::ReadAt;

use super::{
    bit_packing::{ByteReader, PackedColumn, pack_column, write_varint},
    block_layout::{BlockLayout, empty_columns},
};
use crate::{
    error::{Error, IoContext, Result},
    plan::Plan,
};

/// This number and [`WINDOW_REPLICAS`] are part of the stored format.
pub const SEGMENT_ROWS: usize = 256;
/// The replicas of a block lie in one aligned window of this many, so that a reader needs only one window at a time.
pub const WINDOW_REPLICAS: u32 = 4096;
const MAX_SERIES_BYTES: usize = 1 << 20;

/// Blocks are stored in this order.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub struct BlockKey {
    pub point: u32,
    pub window: u32,
}

#[derive(Clone)]
pub struct Block {
    pub key: BlockKey,
    /// [`Plan::point_hash`] of the point that the runs were made for.
    pub point_hash: u64,
    pub layout: Arc<BlockLayout>,
    /// The list of segments, and the runs' outputs.
    pub head: Vec<u8>,
    pub series: SeriesBytes,
}

/// The segments of a block, one after another. They are left on disk until they are needed.
#[derive(Clone)]
pub enum SeriesBytes {
    InMemory(Vec<u8>),
    InPart { part: Arc<PartFile>, offset: u64, len: u32 },
}

/// The file of a part. It is held open, so that a reader can still use it after a writer has compacted it away.
pub struct PartFile {
    pub path: PathBuf,
    pub file: File,
}

/// A block's head, parsed but not yet unpacked.
pub struct Head<'a> {
    pub segments: usize,
    /// Each segment's replica, number within its run's series, last step, and length in bytes.
    pub segment_columns: [PackedColumn<'a>; 4],
    pub runs: usize,
    /// The columns that the layout's `runs` lists.
    pub run_columns: Vec<PackedColumn<'a>>,
}

impl Block {
    /// The point, the window, the identity, the layout's id, and the lengths of the head and of the series.
    const HEADER_BYTES: usize = 32;

    /// Whether the runs were made for the plan's point of the same number.
    pub fn belongs_to(&self, plan: &Plan) -> bool {
        plan.point_hash(self.key.point) == Some(self.point_hash)
    }

    fn series_len(&self) -> usize {
        match &self.series {
            SeriesBytes::InMemory(bytes) => bytes.len(),
            SeriesBytes::InPart { len, .. } => *len as usize,
        }
    }

    /// The block's size in a part, in bytes.
    pub fn size(&self) -> usize {
        Self::HEADER_BYTES + self.head.len() + self.series_len()
    }

    pub fn series(&self, range: Range<usize>) -> Result<Cow<'_, [u8]>> {
        match &self.series {
            _ if range.end > self.series_len() => Err(self.malformed()),
            SeriesBytes::InMemory(bytes) => Ok(bytes[range].into()),
            SeriesBytes::InPart { part, offset, .. } => {
                // A positioned read lets many threads share the file.
                let mut bytes = vec![0; range.len()];
                part.file.read_exact_at(offset + range.start as u64, &mut bytes).context("read", &part.path)?;
                Ok(bytes.into())
            }
        }
    }

    /// Reads the series into memory, so that the block no longer keeps its part open.
    pub fn load_series(&mut self) -> Result<()> {
        self.series = SeriesBytes::InMemory(self.series(0..self.series_len())?.into_owned());
        Ok(())
    }

    /// Parses the head, up to its first `max_columns` columns of runs.
    pub fn head(&self, max_columns: usize) -> Result<Head<'_>> {
        let mut reader = ByteReader(&self.head);
        let mut parse = || {
            let segments = reader.varint().filter(|&count| count <= self.series_len() as u64)? as usize;
            let mut column = || reader.column(ColumnType::Int, segments);
            let segment_columns = [column()?, column()?, column()?, column()?];
            let runs = reader.varint().filter(|&count| count <= WINDOW_REPLICAS.into())? as usize;
            let fields = self.layout.runs.iter().take(max_columns);
            let run_columns = fields.map(|field| reader.column(field.kind, runs)).collect::<Option<_>>()?;
            Some(Head { segments, segment_columns, runs, run_columns })
        };
        parse().ok_or_else(|| self.malformed())
    }

    /// The error for an invalid block. A correct checksum does not prove that epigrid wrote the part.
    pub fn malformed(&self) -> Error {
        Error::Refused(format!("the stored runs of point {} cannot be read; `--force` starts over", self.key.point))
    }

    pub fn write(&self, mut put: impl FnMut(&[u8]) -> Result<()>) -> Result<()> {
        let pair = |low: u32, high: u32| u64::from(low) | u64::from(high) << 32;
        let lengths = pair(self.head.len() as u32, self.series_len() as u32);
        let header = [pair(self.key.point, self.key.window), self.point_hash, self.layout.id, lengths];
        put(header.map(u64::to_le_bytes).as_flattened())?;
        put(&self.head)?;
        put(&self.series(0..self.series_len())?)
    }

    /// Reads a block of at most `bytes_left` bytes. `series` is given the length of the series, and reads or skips it.
    pub fn read<R: io::Read>(
        reader: &mut R,
        bytes_left: u64,
        layouts: &[Arc<BlockLayout>],
        series: impl FnOnce(&mut R, u32) -> io::Result<SeriesBytes>,
    ) -> io::Result<Self> {
        let mut header = [[0; 8]; 4];
        reader.read_exact(header.as_flattened_mut())?;
        let [key, point_hash, layout, lengths] = header.map(u64::from_le_bytes);
        let (head_len, series_len) = (lengths as u32, (lengths >> 32) as u32);
        let fits = Self::HEADER_BYTES as u64 + u64::from(head_len) + u64::from(series_len) <= bytes_left;
        let layout = layouts.iter().find(|known| fits && known.id == layout);
        let layout = layout.ok_or_else(|| io::Error::other("a block is cut short or has unknown columns"))?.clone();
        let mut head = vec![0; head_len as usize];
        reader.read_exact(&mut head)?;
        let key = BlockKey { point: key as u32, window: (key >> 32) as u32 };
        Ok(Self { key, point_hash, layout, head, series: series(reader, series_len)? })
    }
}

/// The run that a row or a segment belongs to.
#[derive(Clone, Copy)]
pub struct RunId {
    pub point: u32,
    pub point_hash: u64,
    pub replica: u32,
}

/// Packs runs and segments into blocks as they arrive. It starts a new block for each point and window.
pub struct BlockBuilder {
    layout: Arc<BlockLayout>,
    /// For each of the layout's `runs` after `replica`, its position among a run's outputs.
    sources: Vec<usize>,
    /// The key and point hash of the block that is being filled.
    open: Option<(BlockKey, u64)>,
    runs: Vec<ColumnValues>,
    segments: [ColumnValues; 4],
    series: Vec<u8>,
    finished: Vec<Block>,
    finished_bytes: usize,
}

impl BlockBuilder {
    /// `outputs` are the columns that the layout was made from.
    pub fn new(layout: Arc<BlockLayout>, outputs: &[Column]) -> Self {
        let sources = layout.runs[1..].iter().map(|field| outputs.iter().position(|column| column.name == field.name));
        Self {
            sources: sources.map(|source| source.expect("the layout was made from these outputs")).collect(),
            open: None,
            runs: empty_columns(&layout.runs),
            segments: std::array::from_fn(|_| ColumnValues::new(ColumnType::Int)),
            series: Vec::new(),
            finished: Vec::new(),
            finished_bytes: 0,
            layout,
        }
    }

    /// Empty columns to record a segment in.
    pub fn step_columns(&self) -> Vec<ColumnValues> {
        empty_columns(&self.layout.steps)
    }

    /// The approximate memory in use, in bytes.
    pub fn size(&self) -> usize {
        self.finished_bytes + self.series.len()
    }

    pub fn add_run(&mut self, run: RunId, outputs: &[Value]) {
        self.open(run);
        self.runs[0].push_slot(run.replica.into());
        for (column, &source) in self.runs[1..].iter_mut().zip(&self.sources) {
            column.push(outputs.get(source).unwrap_or(&Value::Null));
        }
    }

    /// Adds segment `number` of a run's series, and empties `steps`.
    pub fn add_segment(&mut self, run: RunId, number: u64, last_step: u64, steps: &mut [ColumnValues]) {
        self.open(run);
        let (start, rows) = (self.series.len(), steps[0].len());
        for column in steps {
            column.push_nulls(rows.saturating_sub(column.len()));
            pack_column(&mut self.series, column);
            column.clear();
        }
        let entry = [run.replica.into(), number as i64, last_step as i64, (self.series.len() - start) as i64];
        self.segments.iter_mut().zip(entry).for_each(|(column, slot)| column.push_slot(slot));
    }

    fn open(&mut self, run: RunId) {
        let wanted = Some((BlockKey { point: run.point, window: run.replica / WINDOW_REPLICAS }, run.point_hash));
        if self.open != wanted || self.series.len() >= MAX_SERIES_BYTES {
            self.close();
            self.open = wanted;
        }
    }

    fn close(&mut self) {
        let Some((key, point_hash)) = self.open.take() else { return };
        let mut head = Vec::with_capacity(128);
        for columns in [&mut self.segments[..], &mut self.runs] {
            write_varint(&mut head, columns[0].len() as u64);
            for column in columns {
                pack_column(&mut head, column);
                column.clear();
            }
        }
        let series = SeriesBytes::InMemory(self.series.clone());
        self.series.clear();
        let block = Block { key, point_hash, layout: self.layout.clone(), head, series };
        self.finished_bytes += block.size() + size_of::<Block>();
        self.finished.push(block);
    }

    /// Returns everything that was added since the last call.
    pub fn take(&mut self) -> Vec<Block> {
        self.close();
        self.finished_bytes = 0;
        std::mem::take(&mut self.finished)
    }
}
