//! Reading a Parquet file as typed columns.

use std::{
    fs::File,
    io::Cursor,
    ops::{ControlFlow, Range},
    path::Path,
    thread,
};

use epigrid_core::{ColumnType, ColumnValues};
use polars_arrow::datatypes::{ArrowDataType::Timestamp, Field};
use polars_buffer::Buffer;
use polars_parquet::read::{
    BasicDecompressor, PageReader, RowGroupMetadata, column_iter_to_arrays, read_metadata,
    schema::{parquet_to_arrow_schema, read_schema_from_metadata},
};
use positioned_io::ReadAt;

use super::{EXPERIMENT_KEY, arrays::from_arrow};

/// The name of the thread that reads a file. polars panics on some damaged files, and that panic becomes an error. A
/// panic hook can use this name to avoid printing it.
pub const READER_THREAD: &str = "epigrid-parquet";

/// The total text of a file is limited to this many bytes times `max_cells`.
const TEXT_BYTES_PER_CELL: usize = 11;

fn on_reader_thread<T: Send>(work: impl FnOnce() -> Result<T, String> + Send) -> Result<T, String> {
    thread::scope(|scope| {
        let reader = thread::Builder::new().name(READER_THREAD.into()).spawn_scoped(scope, work);
        reader.map_err(|error| error.to_string())?.join().map_err(|_| "it is damaged".to_owned())?
    })
}

fn not_parquet(error: impl std::fmt::Display) -> String {
    format!("it is not a whole Parquet file: {error}")
}

/// Whether a file is a table that epigrid wrote, in results format 2 or later.
pub fn is_epigrid_table(path: &Path) -> bool {
    let footer = on_reader_thread(|| read_metadata(&mut File::open(path).map_err(not_parquet)?).map_err(not_parquet));
    footer.is_ok_and(|footer| footer.key_value_metadata().iter().flatten().any(|entry| entry.key == EXPERIMENT_KEY))
}

/// Reads the named columns of a file with at most `max_cells` cells. A column that is not of flags, numbers, text or times
/// gets the name of its type in every row, so it causes no error unless it is used.
pub fn read_parquet(bytes: &[u8], max_cells: usize) -> Result<Vec<(String, ColumnValues)>, String> {
    on_reader_thread(|| {
        let footer = read_metadata(&mut Cursor::new(bytes)).map_err(not_parquet)?;
        // A few bytes can claim any number of rows, and polars sets memory aside for them.
        let in_groups: u128 = footer.row_groups.iter().map(|group| group.num_rows() as u128).sum();
        let (rows, width) = (in_groups.max(footer.num_rows as u128), footer.schema_descr.columns().len().max(1));
        if rows.saturating_mul(width as u128) > max_cells as u128 {
            return Err(format!("it claims {rows} rows, which is over the limit of {max_cells} cells"));
        }
        let schema = parquet_to_arrow_schema(footer.schema().fields());
        if schema.len() < footer.schema().fields().len() {
            return Err("two of its columns have the same name".into());
        }
        let (mut columns, mut text_left) = (Vec::new(), max_cells.saturating_mul(TEXT_BYTES_PER_CELL));
        // Only time zones are taken from the Arrow schema in the metadata, so a categorical column is read as plain text.
        let declared = read_schema_from_metadata(
            &mut footer
                .key_value_metadata()
                .iter()
                .flatten()
                .filter_map(|entry| Some((entry.key.as_str().into(), entry.value.as_deref()?.into())))
                .collect(),
        )
        .ok()
        .flatten();
        for field in schema.iter_values() {
            let mut field = field.clone();
            if let (Timestamp(_, zone), Some(Timestamp(_, declared))) =
                (&mut field.dtype, declared.as_ref().and_then(|schema| Some(&schema.get(&field.name)?.dtype)))
            {
                zone.clone_from(declared);
            }
            let field = &field;
            let mut column = None::<ColumnValues>;
            for group in footer.row_groups.iter().filter(|group| group.num_rows() > 0) {
                let values = read_chunk(&|range| Some(bytes.get(range)?.to_vec()), group, field, &mut text_left)?;
                match &mut column {
                    Some(column) if column.kind() == values.kind() => column.append(values),
                    Some(_) => return Err(format!("`{}` has a number that is too large", field.name)),
                    None => column = Some(values),
                }
            }
            let empty = || from_arrow(polars_arrow::array::new_empty_array(field.dtype.clone()).as_ref());
            columns
                .push((field.name.to_string(), column.or_else(empty).unwrap_or(ColumnValues::new(ColumnType::Text))));
        }
        Ok(columns)
    })
}

/// Visits the named columns of each row group of one of epigrid's own tables, which may be larger than the memory.
pub fn scan_parquet(
    path: &Path,
    names: &[&str],
    mut visit: impl FnMut(&[ColumnValues]) -> ControlFlow<()> + Send,
) -> Result<(), String> {
    const MAX_ROWS: usize = 1 << 21;
    on_reader_thread(|| {
        let mut file = File::open(path).map_err(|error| error.to_string())?;
        let (footer, length) =
            (read_metadata(&mut file).map_err(not_parquet)?, file.metadata().map_err(not_parquet)?.len());
        let schema = parquet_to_arrow_schema(footer.schema().fields());
        let read_range = |range: Range<usize>| {
            let mut bytes = (range.end as u64 <= length).then(|| vec![0; range.len()])?;
            file.read_exact_at(range.start as u64, &mut bytes).ok().map(|()| bytes)
        };
        for group in &footer.row_groups {
            let column = |name: &&str| {
                let field =
                    schema.get(name).filter(|_| group.num_rows() <= MAX_ROWS).ok_or("epigrid did not write it")?;
                read_chunk(&read_range, group, field, &mut 0)
            };
            if visit(&names.iter().map(column).collect::<Result<Vec<_>, _>>()?).is_break() {
                break;
            }
        }
        Ok(())
    })
}

/// `text_left` is how much more text is allowed. A dictionary lets a few bytes stand for a long text in every row.
fn read_chunk(
    read_range: &dyn Fn(Range<usize>) -> Option<Vec<u8>>,
    group: &RowGroupMetadata,
    field: &Field,
    text_left: &mut usize,
) -> Result<ColumnValues, String> {
    let chunks: Vec<_> = group.columns_under_root_iter(&field.name).into_iter().flatten().collect();
    let mut values = None;
    if let [chunk] = chunks[..]
        && !field.dtype.is_nested()
    {
        let range = chunk.byte_range();
        let bytes =
            read_range(range.start as usize..range.end as usize).ok_or_else(|| not_parquet("it is cut short"))?;
        let pages = PageReader::new(Cursor::new(Buffer::from(bytes)), chunk, Vec::new(), usize::MAX);
        let (pages, kind) = (BasicDecompressor::new(pages, Vec::new()), &chunk.descriptor().descriptor.primitive_type);
        let (arrays, _) = column_iter_to_arrays(vec![pages], vec![kind], field.clone(), None).map_err(not_parquet)?;
        for array in arrays {
            let texts = array.as_any().downcast_ref::<polars_arrow::array::Utf8ViewArray>();
            let len = texts.map_or(0, |texts| texts.total_bytes_len());
            *text_left = text_left.checked_sub(len).ok_or("its text is over the limit for a table")?;
            if let Some(more) = from_arrow(array.as_ref()) {
                values.get_or_insert_with(|| ColumnValues::new(more.kind())).append(more);
            }
        }
    }
    let values = values.unwrap_or_else(|| {
        let (mut names, name) = (ColumnValues::new(ColumnType::Text), format!("{:?}", field.dtype));
        names.repeat(&format!("<{}>", name.split('(').next().unwrap_or_default()).as_str().into(), group.num_rows());
        names
    });
    if values.len() == group.num_rows() { Ok(values) } else { Err(not_parquet("its columns differ in length")) }
}
