//! A Parquet file as text, for the experiment reader, which knows only that.

use std::{io::Cursor, panic};

use polars::prelude::{AnyValue, ParallelStrategy, ParquetReader, SerReader};

/// Every cell is quoted, and every number has the digits that read back to the same bits.
pub fn to_csv(bytes: &[u8]) -> Result<String, String> {
    let read = || ParquetReader::new(Cursor::new(bytes)).read_parallel(ParallelStrategy::None).finish();
    // polars panics at some damage, and at the types that it was built without.
    let frame =
        panic::catch_unwind(read).map_err(|_| "it is damaged, or has a column that is neither numbers nor text")?;
    let frame = frame.map_err(|error| format!("it is not a whole Parquet file: {error}"))?;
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
    Ok([header].into_iter().chain((0..frame.height()).map(row)).collect())
}
