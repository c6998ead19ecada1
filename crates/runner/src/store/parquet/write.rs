//! Writing Parquet. Any thread encodes and compresses columns, and one thread puts them in the file.
//!
//! Files have no Arrow schema in their metadata. Every reader then takes text for its own plain string type.

use std::{collections::HashMap, io};

use epigrid_core::{Column, ColumnType, ColumnValues};
use polars_arrow::{
    array::{Array, DictionaryArray, PrimitiveArray, Utf8ViewArray},
    datatypes::{ArrowDataType, ArrowSchema, Field},
};
use polars_parquet::write::{
    CompressedPage, CompressionOptions, DynIter, DynStreamingIterator, Encoding, FileWriter, KeyValue,
    SchemaDescriptor, StatisticsOptions, Version, WriteOptions, array_to_columns, compress,
    fallible_streaming_iterator, to_parquet_schema,
};

use super::{
    EXPERIMENT_KEY,
    arrays::{to_arrow, validity},
    dictionary,
};
use crate::store::{NewFile, hex};

const OPTIONS: WriteOptions = WriteOptions {
    statistics: StatisticsOptions {
        min_value: true,
        max_value: true,
        distinct_count: false,
        null_count: true,
        // Given here, since polars would otherwise take it from an environment variable.
        binary_statistics_truncate_length: Some(0),
    },
    version: Version::V1,
    compression: CompressionOptions::Snappy,
    data_page_size: None,
};

/// The compressed pages of one column in one row group.
pub type ColumnChunk = Vec<CompressedPage>;

pub struct ParquetEncoder {
    arrow_schema: ArrowSchema,
    schema: SchemaDescriptor,
}

impl ParquetEncoder {
    pub fn new(columns: &[Column]) -> io::Result<Self> {
        let field = |column: &Column| {
            let kind = match column.kind {
                ColumnType::Bool => ArrowDataType::Boolean,
                ColumnType::Int => ArrowDataType::Int64,
                ColumnType::Real => ArrowDataType::Float64,
                ColumnType::Text => ArrowDataType::Utf8View,
            };
            Field::new(column.name.as_str().into(), kind, true)
        };
        let arrow_schema: ArrowSchema = columns.iter().map(field).collect();
        if arrow_schema.len() < columns.len() {
            return Err(io::Error::other("two of its columns have the same name"));
        }
        Ok(Self { schema: to_parquet_schema(&arrow_schema).map_err(io::Error::other)?, arrow_schema })
    }

    /// Encodes the values of the column at `position`.
    pub fn encode(&self, position: usize, values: ColumnValues) -> io::Result<ColumnChunk> {
        let compressed = |page| compress(page, Vec::new(), OPTIONS.compression).map_err(io::Error::other);
        if matches!(values.kind(), ColumnType::Int | ColumnType::Real)
            && let Some(pages) = dictionary::pages(&values, &self.schema.columns()[position].descriptor)?
        {
            return pages.into_iter().map(compressed).collect();
        }
        let (array, encoding) = match values.kind() {
            ColumnType::Text if !values.texts().is_empty() => (dictionary_of_texts(&values), Encoding::RleDictionary),
            _ => (to_arrow(values), Encoding::Plain),
        };
        let columns = array_to_columns(array, self.schema.fields()[position].clone(), OPTIONS, &[encoding]);
        let pages = columns.map_err(io::Error::other)?.into_iter().flatten();
        pages.map(|page| page.map_err(io::Error::other).and_then(compressed)).collect()
    }
}

/// Dictionary-encodes a text column, which holds only a few distinct choices or file names.
fn dictionary_of_texts(values: &ColumnValues) -> Box<dyn Array> {
    let (mut entries, mut positions) = (Vec::new(), HashMap::new());
    let key_of = |text| {
        *positions.entry(text).or_insert_with(|| {
            entries.push(text);
            entries.len() as u32 - 1
        })
    };
    let key_of_slot: Vec<u32> = values.texts().iter().map(AsRef::<str>::as_ref).map(key_of).collect();
    let keys = values.slots().iter().map(|&slot| key_of_slot[slot as usize]).collect();
    let (keys, entries) = (PrimitiveArray::from_vec(keys), Utf8ViewArray::from_slice_values(entries));
    let array = DictionaryArray::try_from_keys(keys.with_validity(validity(values)), entries.boxed(), false);
    array.expect("every key has an entry").boxed()
}

pub struct ParquetWriter {
    writer: FileWriter<NewFile>,
    experiment_hash: u64,
}

impl ParquetWriter {
    pub fn new(file: NewFile, encoder: &ParquetEncoder, experiment_hash: u64) -> Self {
        // This omits only the index of per-page statistics. The row groups keep theirs.
        let options = WriteOptions { statistics: StatisticsOptions::empty(), ..OPTIONS };
        let writer =
            FileWriter::new_with_parquet_schema(file, encoder.arrow_schema.clone(), encoder.schema.clone(), options);
        Self { writer, experiment_hash }
    }

    pub fn write(&mut self, rows: usize, columns: &[ColumnChunk]) -> io::Result<()> {
        let pages = |chunk| DynStreamingIterator::new(fallible_streaming_iterator::convert(<[_]>::iter(chunk).map(Ok)));
        let columns = DynIter::new(columns.iter().map(Vec::as_slice).map(pages).map(Ok));
        self.writer.write(rows as u64, columns).map_err(io::Error::other)
    }

    pub fn finish(mut self) -> io::Result<NewFile> {
        let metadata = KeyValue { key: EXPERIMENT_KEY.into(), value: Some(hex(self.experiment_hash)) };
        self.writer.end(Some(vec![metadata])).map_err(io::Error::other)?;
        Ok(self.writer.into_inner())
    }
}
