//! A Parquet file as text, for the experiment reader, which knows only that.

use std::io::Cursor;

use epigrid_experiment::Loader;
use polars::prelude::{AnyValue, DataFrame, ParallelStrategy, ParquetReader, SerReader};

use super::quiet::unless_it_panics;

/// A few bytes of Parquet can stand for any number of rows, and each row for a long text.
const MOST_CELLS: u128 = Loader::MOST_TABLE_CELLS as u128;
const MOST_TEXT_MIB: usize = Loader::LARGEST_TABLE_MIB;

/// Checks the size that the file claims first, since polars sets memory aside for it.
fn read(bytes: &[u8]) -> Result<DataFrame, String> {
    let broken = |error| format!("it is not a whole Parquet file: {error}");
    let mut reader = ParquetReader::new(Cursor::new(bytes)).read_parallel(ParallelStrategy::None);
    let footer = reader.get_metadata().map_err(broken)?;
    let in_groups: u128 = footer.row_groups.iter().map(|group| group.num_rows() as u128).sum();
    let (rows, columns) = (in_groups.max(footer.num_rows as u128), footer.schema_descr.columns().len().max(1));
    if rows.saturating_mul(columns as u128) > MOST_CELLS {
        return Err(format!("it claims {rows} rows, which is over the limit of {MOST_CELLS} cells"));
    }
    reader.finish().map_err(broken)
}

/// Every cell is quoted, and every number has the digits that read back to the same bits.
pub fn to_csv(bytes: &[u8]) -> Result<String, String> {
    // polars panics at some damage, and at the types that it was built without.
    let frame =
        unless_it_panics(|| read(bytes)).ok_or("it is damaged, or has a column that is neither numbers nor text")??;
    let line = |cells: Vec<String>| {
        cells.iter().map(|cell| format!("\"{}\"", cell.replace('"', "\"\""))).collect::<Vec<_>>().join(",") + "\n"
    };
    let text = |value: AnyValue<'_>| match value {
        AnyValue::Null => String::new(),
        AnyValue::Float64(real) => format!("{real:?}"),
        AnyValue::Float32(real) => format!("{real:?}"),
        other => other.str_value().into_owned(),
    };
    let row = |row| line(frame.columns().iter().map(|column| text(column.get(row).unwrap_or_default())).collect());
    let header = line(frame.columns().iter().map(|column| column.name().to_string()).collect());
    (0..frame.height()).map(row).try_fold(header, |csv, line: String| match csv.len() >> 20 < MOST_TEXT_MIB {
        true => Ok(csv + &line),
        false => Err(format!("as text, it is over the limit of {MOST_TEXT_MIB} MiB")),
    })
}
