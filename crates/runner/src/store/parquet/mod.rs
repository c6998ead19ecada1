//! The Parquet file format, through polars' Parquet crate. No other module uses polars.

mod arrays;
mod dictionary;
mod read;
mod write;

pub use arrays::to_arrow;
pub use read::{READER_THREAD, is_epigrid_table, read_parquet, scan_parquet};
pub use write::{ColumnChunk, ParquetEncoder, ParquetWriter};

/// The key in a file's metadata whose value identifies the experiment that the table is of.
const EXPERIMENT_KEY: &str = "epigrid.experiment";
