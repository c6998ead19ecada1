//! Parquet files, by way of polars' Parquet crate. This is the only module that knows polars.

mod arrays;
mod dictionary;
mod read;
mod write;

pub use arrays::to_arrow;
pub use read::{READER_THREAD, is_own, read};
pub use write::{ColumnChunk, ParquetEncoder, ParquetWriter};

/// The key in a file's metadata whose value identifies the experiment that the table is of.
const EXPERIMENT_KEY: &str = "epigrid.experiment";
