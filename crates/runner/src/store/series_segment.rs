//! Reading rows of stored series.

use std::{ops::Range, sync::Arc};

use epigrid_core::{Column, ColumnValues, Schema};

use super::{Block, bit_packing::ByteReader, block_layout::Unpacker};
use crate::error::Result;

/// Segments that are at most this many bytes apart are fetched in one read.
const MAX_GAP_BYTES: u32 = 4096;

/// Consecutive rows of one run's series, and where they are stored.
#[derive(Clone)]
pub struct Segment {
    pub(super) block: Arc<Block>,
    /// The segment's position within the block's series.
    pub(super) bytes: Range<u32>,
    pub rows: u32,
}

/// The `wanted` columns of the given rows of each segment, one after another.
pub fn read_steps(
    schema: &Schema,
    slices: &[(&Segment, Range<usize>)],
    wanted: &[Column],
) -> Result<Vec<ColumnValues>> {
    let mut unpacker = Unpacker::new(schema, wanted, slices.iter().map(|(_, rows)| rows.len()).sum());
    let are_near = |(a, _): &(&Segment, _), (b, _): &(&Segment, _)| {
        Arc::ptr_eq(&a.block, &b.block)
            && b.bytes.start.checked_sub(a.bytes.end).is_some_and(|gap| gap <= MAX_GAP_BYTES)
    };
    for near in slices.chunk_by(are_near) {
        let (block, start, end) = (&near[0].0.block, near[0].0.bytes.start, near[near.len() - 1].0.bytes.end);
        let (bytes, fields) = (block.series(start as usize..end as usize)?, &block.layout.steps);
        let mut packed = Vec::with_capacity(fields.len());
        for (segment, rows) in near {
            let mut reader = ByteReader(&bytes[(segment.bytes.start - start) as usize..]);
            packed.clear();
            for field in fields {
                packed.push(reader.column(field.kind, segment.rows as usize).ok_or_else(|| block.malformed())?);
            }
            unpacker.append((block.layout.id, fields), &packed, rows.clone());
        }
    }
    Ok(unpacker.finish())
}
