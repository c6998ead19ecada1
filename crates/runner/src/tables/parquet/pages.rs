//! One column of a row group, in the encodings of the Parquet format.
//!
//! Most columns here hold one value for a long stretch of rows, and polars would hash every row to find that out. That
//! takes several times as long as a short run does, and much longer still unless polars is built with optimisation.

use std::{collections::HashMap, io, iter::repeat_n};

use epigrid_core::{ColumnType, Value};
use polars_parquet::{
    parquet::{
        CowBuffer,
        compression::Compression,
        page::{CompressedDictPage, DataPageHeader, DataPageHeaderV1},
        statistics::{ParquetStatistics, PrimitiveStatistics},
        types::NativeType,
    },
    write::{CompressedDataPage, CompressedPage, Descriptor, Encoding},
};

/// Stretches of at least this many rows, on average, are stored as runs of dictionary entries.
const LONG_STRETCH: usize = 8;

pub struct Pages {
    kind: ColumnType,
    descriptor: Descriptor,
    /// The values that are not null: a number's bits, or a position in `texts`.
    values: Vec<u64>,
    /// For each null, how many values came before it.
    nulls: Vec<usize>,
    texts: Vec<String>,
}

impl Pages {
    pub fn new(kind: ColumnType, descriptor: Descriptor) -> Self {
        Self { kind, descriptor, values: Vec::new(), nulls: Vec::new(), texts: Vec::new() }
    }

    #[inline(always)]
    pub fn push(&mut self, value: &Value) {
        match (self.kind, value) {
            (ColumnType::Int, &Value::Int(int)) => self.values.push(int as u64),
            _ => self.repeat(value, 1),
        }
    }

    pub fn repeat(&mut self, value: &Value, rows: usize) {
        let bits = match (self.kind, value) {
            (ColumnType::Int, &Value::Int(int)) => Some(int as u64),
            (ColumnType::Real, _) => value.number().map(f64::to_bits),
            (ColumnType::Text, _) => value.text().map(|text| self.position_of(text)),
            _ => value.number().map(|number| number as i64 as u64),
        };
        match bits {
            Some(bits) => self.values.extend(repeat_n(bits, rows)),
            None => self.nulls.extend(repeat_n(self.values.len(), rows)),
        }
    }

    /// A column of text holds a few choices or file names.
    fn position_of(&mut self, text: &str) -> u64 {
        let known = self.texts.iter().rposition(|known| known == text);
        self.texts.extend(known.is_none().then(|| text.into()));
        known.unwrap_or(self.texts.len() - 1) as u64
    }

    /// The rows so far, which it forgets.
    pub fn take(&mut self) -> io::Result<Vec<CompressedPage>> {
        let (rows, mut bytes) = (self.values.len() + self.nulls.len(), self.definition_levels());
        let stretches = self.values.chunk_by(u64::eq).count();
        let mut dictionary = None;
        match self.kind {
            ColumnType::Bool => bytes.extend(
                self.values.chunks(8).map(|flags| flags.iter().rfold(0, |byte, &flag| byte << 1 | u8::from(flag != 0))),
            ),
            _ if stretches == 0 => {}
            ColumnType::Int | ColumnType::Real if stretches * LONG_STRETCH > rows => {
                bytes.extend_from_slice(bytemuck::cast_slice(&self.values))
            }
            _ => dictionary = Some(self.put_stretches(stretches, &mut bytes)?),
        }
        let header = DataPageHeader::V1(DataPageHeaderV1 {
            num_values: rows as i32,
            encoding: if dictionary.is_some() { Encoding::RleDictionary } else { Encoding::Plain }.into(),
            definition_level_encoding: Encoding::Rle.into(),
            repetition_level_encoding: Encoding::Rle.into(),
            statistics: match self.kind {
                ColumnType::Int => Some(self.statistics(|bits| bits as i64)),
                ColumnType::Real => Some(self.statistics(f64::from_bits)),
                _ => None,
            },
        });
        let data = CompressedDataPage::new(
            header,
            compress(&bytes)?,
            Compression::Snappy,
            bytes.len(),
            self.descriptor.clone(),
            rows,
        );
        self.values.clear();
        self.nulls.clear();
        self.texts.clear();
        Ok(dictionary.map(CompressedPage::Dict).into_iter().chain([CompressedPage::Data(data)]).collect())
    }

    /// Which rows hold a value, as runs of 1 and 0 behind their length in bytes.
    fn definition_levels(&self) -> Vec<u8> {
        let (mut bytes, mut values_done) = (vec![0; 4], 0);
        for nulls in self.nulls.chunk_by(usize::eq) {
            put_run(&mut bytes, nulls[0] - values_done, &[1]);
            put_run(&mut bytes, nulls.len(), &[0]);
            values_done = nulls[0];
        }
        put_run(&mut bytes, self.values.len() - values_done, &[1]);
        let length = bytes.len() as u32 - 4;
        bytes[..4].copy_from_slice(&length.to_le_bytes());
        bytes
    }

    /// Appends a run of a dictionary's index for each stretch of equal values, and returns that dictionary.
    fn put_stretches(&self, stretches: usize, bytes: &mut Vec<u8>) -> io::Result<CompressedDictPage> {
        let (index_bytes, mut indices, mut entries) = (stretches.ilog2() as usize / 8 + 1, HashMap::new(), Vec::new());
        bytes.push(8 * index_bytes as u8);
        for stretch in self.values.chunk_by(u64::eq) {
            let next = indices.len() as u32;
            let index = *indices.entry(stretch[0]).or_insert(next);
            put_run(bytes, stretch.len(), &index.to_le_bytes()[..index_bytes]);
            if index == next && self.kind == ColumnType::Text {
                let text = &self.texts[stretch[0] as usize];
                entries.extend((text.len() as u32).to_le_bytes().into_iter().chain(text.bytes()));
            } else if index == next {
                entries.extend(stretch[0].to_le_bytes());
            }
        }
        Ok(CompressedDictPage::new(compress(&entries)?, Compression::Snappy, entries.len(), indices.len(), false))
    }

    /// What lets a reader skip a row group.
    fn statistics<T: NativeType + PartialOrd>(&self, number: impl Fn(u64) -> T) -> ParquetStatistics {
        let numbers =
            || self.values.iter().map(|&bits| number(bits)).filter(|number| number.partial_cmp(number).is_some());
        let statistics = PrimitiveStatistics {
            primitive_type: self.descriptor.primitive_type.clone(),
            null_count: Some(self.nulls.len() as i64),
            distinct_count: None,
            min_value: numbers().reduce(|least, number| if number < least { number } else { least }),
            max_value: numbers().reduce(|most, number| if number > most { number } else { most }),
        };
        statistics.serialize()
    }
}

fn compress(bytes: &[u8]) -> io::Result<CowBuffer> {
    Ok(CowBuffer::Owned(snap::raw::Encoder::new().compress_vec(bytes)?))
}

/// One run of the format's run-length encoding.
fn put_run(bytes: &mut Vec<u8>, length: usize, value: &[u8]) {
    if length > 0 {
        crate::store::put_number(bytes, (length as u64) << 1);
        bytes.extend_from_slice(value);
    }
}
