//! Dictionary encoding of a column of numbers.
//!
//! polars would hash every row into a general table, and then test every key for a run of equal keys. Our values are
//! 64-bit slots that mostly lie in a small range or repeat for many rows. So this module finds the dictionary and the
//! runs in one pass, and uses polars' run-length and bit-packing encoders only to write them.

use std::{borrow::Cow, io};

use epigrid_core::{ColumnType, ColumnValues};
use polars_parquet::{
    parquet::{
        CowBuffer,
        encoding::hybrid_rle::Encoder,
        page::{DataPage, DataPageHeader, DataPageHeaderV1, DictPage},
        statistics::{ParquetStatistics, PrimitiveStatistics},
        types::NativeType,
    },
    write::{Descriptor, Encoding, Page, Version, write_def_levels},
};

use super::arrays::validity;
use crate::store::min_max;

/// With more distinct numbers than this, a dictionary saves little and its table no longer fits in cache.
const MAX_ENTRIES: usize = 1 << 15;
/// A column that needs hashing gets no dictionary if most of this many first rows are distinct.
const SAMPLE_ROWS: usize = 4096;
/// Rows are tested for being equal in chunks of this size. Parquet needs a multiple of 8 in a bit-packed run.
const CHUNK_ROWS: usize = 32;

/// A run of consecutive keys as Parquet stores it: one key repeated, or the next `rows` of `packed_keys`.
enum Run {
    Repeated { key: u16, rows: usize },
    Packed { rows: usize },
}

#[derive(Default)]
struct Dictionary {
    /// The distinct slots, in the order in which they first appear. A key is a position here.
    entries: Vec<i64>,
    runs: Vec<Run>,
    packed_keys: Vec<u16>,
}

/// The dictionary page and the data page of a column of numbers, unless too many of them are distinct.
pub fn pages(values: &ColumnValues, descriptor: &Descriptor) -> io::Result<Option<[Page; 2]>> {
    let (validity, slots) = (validity(values), without_nulls(values));
    let Some(Dictionary { entries, runs, packed_keys }) = Dictionary::of(&slots, values.kind()) else {
        return Ok(None);
    };

    let (mut data, mut keys) = (Vec::with_capacity(2 * packed_keys.len()), &packed_keys[..]);
    write_def_levels(&mut data, true, validity.as_ref(), values.len(), Version::V1).map_err(io::Error::other)?;
    let bits = entries.len().next_power_of_two().ilog2().max(1);
    data.push(bits as u8);
    for run in runs {
        match run {
            Run::Repeated { key, rows } => u32::run_length_encode(&mut data, rows, key.into(), bits)?,
            Run::Packed { rows } => {
                let own = keys.split_off(..rows).expect("each of these rows has a key");
                u32::bitpacked_encode(&mut data, own.iter().map(|&key| key.into()), bits as usize)?;
            }
        }
    }
    let nulls = values.len() - slots.len();
    let header = DataPageHeader::V1(DataPageHeaderV1 {
        num_values: values.len() as i32,
        encoding: Encoding::RleDictionary.into(),
        definition_level_encoding: Encoding::Rle.into(),
        repetition_level_encoding: Encoding::Rle.into(),
        statistics: Some(match values.kind() {
            ColumnType::Real => statistics::<f64>(bytemuck::cast_slice(&entries), nulls, descriptor),
            _ => statistics(&entries, nulls, descriptor),
        }),
    });
    Ok(Some([
        Page::Dict(DictPage::new(CowBuffer::Owned(bytemuck::cast_slice(&entries).to_vec()), entries.len(), false)),
        Page::Data(DataPage::new(header, CowBuffer::Owned(data), descriptor.clone(), values.len())),
    ]))
}

fn without_nulls(values: &ColumnValues) -> Cow<'_, [i64]> {
    if !values.has_nulls() {
        return values.slots().into();
    }
    let (mut slots, mut start) = (Vec::with_capacity(values.len()), 0);
    for end in values.null_rows().chain([values.len()]) {
        slots.extend_from_slice(&values.slots()[start..end]);
        start = end + 1;
    }
    slots.into()
}

/// The bounds by which a reader skips row groups. A column with a NaN gets none, since readers order NaN differently.
fn statistics<T: NativeType + PartialOrd>(entries: &[T], nulls: usize, descriptor: &Descriptor) -> ParquetStatistics {
    let is_ordered = entries.iter().all(|entry| entry.partial_cmp(entry).is_some());
    let extreme = |beats: fn(&T, &T) -> bool| {
        let best = entries.iter().reduce(|best, entry| if beats(entry, best) { entry } else { best });
        best.copied().filter(|_| is_ordered)
    };
    let statistics = PrimitiveStatistics {
        primitive_type: descriptor.primitive_type.clone(),
        null_count: Some(nulls as i64),
        distinct_count: None,
        min_value: extreme(T::lt).map(T::norm_min),
        max_value: extreme(T::gt).map(T::norm_max),
    };
    statistics.serialize()
}

fn is_constant(slots: &[i64]) -> bool {
    slots.iter().fold(0, |bits, slot| bits | (slot ^ slots[0])) == 0
}

impl Dictionary {
    fn of(slots: &[i64], kind: ColumnType) -> Option<Self> {
        let max_entries = Some(MAX_ENTRIES.min(slots.len() / 2)).filter(|&max| max > 0)?;
        if slots.chunks(CHUNK_ROWS).all(|chunk| chunk[0] == slots[0] && is_constant(chunk)) {
            let runs = vec![Run::Repeated { key: 0, rows: slots.len() }];
            return Some(Self { entries: vec![slots[0]], runs, packed_keys: Vec::new() });
        }
        let (min, max) = if kind == ColumnType::Int { min_max(slots) } else { (i64::MIN, i64::MAX) };
        if max.abs_diff(min) < 2 * max_entries as u64 {
            Self::with_table::<false>(slots, (max - min) as usize + 1, max_entries, move |slot| (slot - min) as usize)
        } else {
            // Fibonacci hashing, after a fold that lets a float's high bits count as much as an integer's low ones.
            let buckets = (2 * max_entries).next_power_of_two();
            let shift = u64::BITS - buckets.ilog2();
            let hash =
                move |slot: i64| (((slot ^ slot >> 32) as u64).wrapping_mul(0x9E37_79B9_7F4A_7C15) >> shift) as usize;
            Self::with_table::<true>(slots, buckets, max_entries, hash)
        }
    }

    /// Finds keys in a table with linear probing. Unless `IS_HASHED`, each slot has a bucket of its own.
    #[inline(never)]
    fn with_table<const IS_HASHED: bool>(
        slots: &[i64],
        buckets: usize,
        max_entries: usize,
        bucket_of: impl Fn(i64) -> usize,
    ) -> Option<Self> {
        const EMPTY: u16 = u16::MAX;
        let (mut table, mut entries, mut len) = (vec![EMPTY; buckets], vec![0; max_entries], 0);
        let (table, mut runs, mut packed_keys) = (&mut table[..], Vec::new(), Vec::with_capacity(slots.len()));
        for (start, chunk) in (0..).step_by(CHUNK_ROWS).zip(slots.chunks(CHUNK_ROWS)) {
            let is_repeated = chunk[0] == chunk[chunk.len() - 1] && is_constant(chunk);
            let mut keys = [0; CHUNK_ROWS];
            for (&slot, key) in chunk[..if is_repeated { 1 } else { chunk.len() }].iter().zip(&mut keys) {
                let mut bucket = bucket_of(slot);
                *key = loop {
                    match table[bucket] {
                        EMPTY => {
                            *entries.get_mut(len)? = slot;
                            table[bucket] = len as u16;
                            len += 1;
                        }
                        key if !IS_HASHED || entries[usize::from(key)] == slot => break key,
                        _ => bucket = (bucket + 1) & (buckets - 1),
                    }
                };
            }
            match (is_repeated, runs.last_mut()) {
                (true, Some(Run::Repeated { key, rows })) if *key == keys[0] => *rows += chunk.len(),
                (true, _) => runs.push(Run::Repeated { key: keys[0], rows: chunk.len() }),
                (false, Some(Run::Packed { rows })) => *rows += chunk.len(),
                (false, _) => runs.push(Run::Packed { rows: chunk.len() }),
            }
            if !is_repeated {
                packed_keys.extend_from_slice(&keys[..chunk.len()]);
            }
            if IS_HASHED && start == SAMPLE_ROWS && len > SAMPLE_ROWS * 3 / 4 {
                return None;
            }
        }
        entries.truncate(len);
        Some(Self { entries, runs, packed_keys })
    }
}
