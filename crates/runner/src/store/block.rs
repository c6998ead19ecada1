//! A block: some runs of one point as packed columns, with their series.
//!
//! A series is cut into *segments* of [`SEGMENT_ROWS`] rows. A long run's segments are stored while it goes on, in
//! earlier blocks than the run itself, so that no run has to fit in memory.

use std::{borrow::Cow, io, ops::Range, sync::Arc};

use epigrid_core::{Column, ColumnType, ColumnValues, Value};

use super::{
    Layout,
    layout::empty_columns,
    packing::{Packed, Reader, put_column, put_number},
    part::Part,
};
use crate::error::{Error, Result};

/// Stored folders depend on this number and the next.
pub const SEGMENT_ROWS: usize = 256;
/// The replicas of a block lie in one aligned window of this many, so that a reader needs only one window at a time.
pub const WINDOW_REPLICAS: u32 = 4096;
const LARGEST_SERIES: usize = 1 << 20;

/// Blocks are stored in this order.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub struct Key {
    pub point: u32,
    pub window: u32,
}

#[derive(Clone)]
pub struct Block {
    pub key: Key,
    /// [`Plan::identity`](crate::plan::Plan::identity) of the point that the runs were made for.
    pub identity: u64,
    pub layout: Arc<Layout>,
    /// The list of segments, and the runs' outputs.
    pub head: Vec<u8>,
    pub series: SeriesBytes,
}

/// The segments of a block, one after another. They are left on disk until they are needed.
#[derive(Clone)]
pub enum SeriesBytes {
    InMemory(Vec<u8>),
    InPart { part: Arc<Part>, offset: u64, len: u32 },
}

/// A block's head, still packed.
pub struct Head<'a> {
    pub segments: usize,
    /// Of each segment: its replica, its number in that run's series, its last step, and its length in bytes.
    pub segment_columns: [Packed<'a>; 4],
    pub runs: usize,
    /// The layout's `runs`.
    pub run_columns: Vec<Packed<'a>>,
}

impl Block {
    /// The point, the window, the identity, the layout's id, and the lengths of the head and of the series.
    const HEADER_BYTES: usize = 32;

    fn series_len(&self) -> usize {
        match &self.series {
            SeriesBytes::InMemory(bytes) => bytes.len(),
            SeriesBytes::InPart { len, .. } => *len as usize,
        }
    }

    /// Its bytes in a part.
    pub fn size(&self) -> usize {
        Self::HEADER_BYTES + self.head.len() + self.series_len()
    }

    /// Some bytes of the series.
    pub fn series(&self, range: Range<usize>) -> Result<Cow<'_, [u8]>> {
        match &self.series {
            _ if range.end > self.series_len() => Err(self.malformed()),
            SeriesBytes::InMemory(bytes) => Ok(bytes[range].into()),
            SeriesBytes::InPart { part, offset, .. } => Ok(part.read(offset + range.start as u64, range.len())?.into()),
        }
    }

    /// Reads the series into memory, so that the block no longer keeps its part open.
    pub fn load_series(&mut self) -> Result<()> {
        self.series = SeriesBytes::InMemory(self.series(0..self.series_len())?.into_owned());
        Ok(())
    }

    /// Parses the head, up to its first `most_columns` columns of runs.
    pub fn head(&self, most_columns: usize) -> Result<Head<'_>> {
        let mut reader = Reader(&self.head);
        let mut parse = || {
            let segments = reader.number().filter(|&count| count <= self.series_len() as u64)? as usize;
            let mut column = || reader.column(ColumnType::Int, segments);
            let segment_columns = [column()?, column()?, column()?, column()?];
            let runs = reader.number().filter(|&count| count <= WINDOW_REPLICAS.into())? as usize;
            let fields = self.layout.runs.iter().take(most_columns);
            let run_columns = fields.map(|field| reader.column(field.kind, runs)).collect::<Option<_>>()?;
            Some(Head { segments, segment_columns, runs, run_columns })
        };
        parse().ok_or_else(|| self.malformed())
    }

    /// A checksum shows that a part is as it was written, but not that epigrid wrote it.
    pub fn malformed(&self) -> Error {
        Error::Refused(format!("the stored runs of point {} cannot be read; `--force` starts over", self.key.point))
    }

    pub fn write(&self, mut put: impl FnMut(&[u8]) -> Result<()>) -> Result<()> {
        let pair = |low: u32, high: u32| u64::from(low) | u64::from(high) << 32;
        let lengths = pair(self.head.len() as u32, self.series_len() as u32);
        let header = [pair(self.key.point, self.key.window), self.identity, self.layout.id, lengths];
        put(header.map(u64::to_le_bytes).as_flattened())?;
        put(&self.head)?;
        put(&self.series(0..self.series_len())?)
    }

    /// Reads what [`Self::write`] wrote, from at most `bytes_left` bytes. `series` takes or skips that many more.
    pub fn read<R: io::Read>(
        reader: &mut R,
        bytes_left: u64,
        layouts: &[Arc<Layout>],
        series: impl FnOnce(&mut R, u32) -> io::Result<SeriesBytes>,
    ) -> io::Result<Self> {
        let mut header = [[0; 8]; 4];
        reader.read_exact(header.as_flattened_mut())?;
        let [key, identity, layout, lengths] = header.map(u64::from_le_bytes);
        let (head_len, series_len) = (lengths as u32, (lengths >> 32) as u32);
        let fits = Self::HEADER_BYTES as u64 + u64::from(head_len) + u64::from(series_len) <= bytes_left;
        let layout = layouts.iter().find(|known| fits && known.id == layout);
        let layout = layout.ok_or_else(|| io::Error::other("a block is cut short or has unknown columns"))?.clone();
        let mut head = vec![0; head_len as usize];
        reader.read_exact(&mut head)?;
        let key = Key { point: key as u32, window: (key >> 32) as u32 };
        Ok(Self { key, identity, layout, head, series: series(reader, series_len)? })
    }
}

/// The run that a row or a segment belongs to.
#[derive(Clone, Copy)]
pub struct RunId {
    pub point: u32,
    pub identity: u64,
    pub replica: u32,
}

/// Takes runs and segments as they come, and starts a new block for each point and window.
pub struct BlockBuilder {
    layout: Arc<Layout>,
    /// For each of the layout's `runs` after `replica`, its position among a run's outputs.
    sources: Vec<usize>,
    /// The key and identity of the block that is being filled.
    open: Option<(Key, u64)>,
    runs: Vec<ColumnValues>,
    segments: [ColumnValues; 4],
    series: Vec<u8>,
    finished: Vec<Block>,
    finished_bytes: usize,
}

impl BlockBuilder {
    /// `outputs` are the columns that the layout was made from.
    pub fn new(layout: Arc<Layout>, outputs: &[Column]) -> Self {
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

    /// Roughly the bytes that it holds.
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
            put_column(&mut self.series, column);
            column.clear();
        }
        let entry = [run.replica.into(), number as i64, last_step as i64, (self.series.len() - start) as i64];
        self.segments.iter_mut().zip(entry).for_each(|(column, slot)| column.push_slot(slot));
    }

    fn open(&mut self, run: RunId) {
        let wanted = Some((Key { point: run.point, window: run.replica / WINDOW_REPLICAS }, run.identity));
        if self.open != wanted || self.series.len() >= LARGEST_SERIES {
            self.close();
            self.open = wanted;
        }
    }

    fn close(&mut self) {
        let Some((key, identity)) = self.open.take() else { return };
        let mut head = Vec::with_capacity(128);
        for columns in [&mut self.segments[..], &mut self.runs] {
            put_number(&mut head, columns[0].len() as u64);
            for column in columns {
                put_column(&mut head, column);
                column.clear();
            }
        }
        let series = SeriesBytes::InMemory(self.series.clone());
        self.series.clear();
        let block = Block { key, identity, layout: self.layout.clone(), head, series };
        self.finished_bytes += block.size() + size_of::<Block>();
        self.finished.push(block);
    }

    /// All that was added since the last call.
    pub fn take(&mut self) -> Vec<Block> {
        self.close();
        self.finished_bytes = 0;
        std::mem::take(&mut self.finished)
    }
}
