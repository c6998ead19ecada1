//! Formats and prints numbers, tables and JSON. Results go to standard output, and messages to standard error.

use std::{
    fmt::Display,
    io::{self, Write},
    path::PathBuf,
    sync::atomic::{AtomicBool, Ordering},
};

use epigrid_core::{Column, Value};
use epigrid_runner::Table;
pub use epigrid_runner::internal::{counted, grouped};
use serde_json::Value as Json;

static JSON_PRINTED: AtomicBool = AtomicBool::new(false);

/// Prints a message to standard error. A failed write is ignored, so that a closed pipe does not stop the work.
pub fn say(message: impl Display) {
    _ = writeln!(io::stderr(), "{message}");
}

pub fn warn(message: impl Display) {
    say(format_args!("warning: {message}"));
}

pub fn line(text: impl Display) -> io::Result<()> {
    writeln!(io::stdout(), "{text}")
}

/// Prints the result of a command under `--json`, which allows only one object on standard output.
pub fn json(object: &Json) -> io::Result<()> {
    JSON_PRINTED.store(true, Ordering::Relaxed);
    line(object)
}

pub fn merge_objects(mut object: Json, more: Json) -> Json {
    if let (Json::Object(object), Json::Object(more)) = (&mut object, more) {
        object.extend(more);
    }
    object
}

pub fn json_was_printed() -> bool {
    JSON_PRINTED.load(Ordering::Relaxed)
}

/// JSON has no infinity, so an infinite value becomes the text `"inf"`, which experiment files also accept.
pub fn to_json(value: &Value) -> Json {
    match *value {
        Value::Null => Json::Null,
        Value::Bool(flag) => flag.into(),
        Value::Int(int) => int.into(),
        Value::Real(real) if real.is_finite() => real.into(),
        _ => value.to_string().into(),
    }
}

pub fn row_to_json<'a>(columns: &[Column], row: impl IntoIterator<Item = &'a Value>) -> serde_json::Map<String, Json> {
    columns.iter().zip(row).map(|(column, value)| (column.name.clone(), to_json(value))).collect()
}

pub fn rows_to_json(table: &Table) -> Json {
    table.rows.iter().map(|row| row_to_json(&table.columns, row)).collect()
}

pub fn paths_to_json(paths: &[PathBuf]) -> Json {
    paths.iter().map(|path| path.display().to_string()).collect()
}

/// A count as an integer, or as a float beyond 64 bits, since JSON readers support no wider integers.
pub fn u128_to_json(count: u128) -> Json {
    u64::try_from(count).map_or((count as f64).into(), Json::from)
}

/// Formats a number with an SI prefix, such as `12.3 G`.
pub fn with_si_prefix(number: f64) -> String {
    let power = (number.max(1.0).log10() as usize / 3).min(5);
    format!("{:.1} {}", number / 1000f64.powi(power as i32), ["", "k", "M", "G", "T", "P"][power]).trim_end().into()
}

/// Formats a parameter's value with at most six significant digits.
pub fn brief(value: &Value) -> String {
    match *value {
        Value::Null => "-".into(),
        Value::Real(real) if real.fract() == 0.0 && real.abs() < 1e9 => real.to_string(),
        Value::Real(real) => Value::Real(format!("{real:.5e}").parse().unwrap_or(real)).to_string(),
        _ => value.to_string().replace(char::is_control, "\u{FFFD}"),
    }
}

/// Prints rows in columns, of which the first `left` are aligned to the left and the others to the right.
pub fn table(rows: &[Vec<String>], left: usize) -> io::Result<()> {
    let width = |column: usize| {
        rows.iter().filter_map(|row| row.get(column)).map(|cell| cell.chars().count()).max().unwrap_or(0)
    };
    let widths: Vec<_> = (0..rows.first().map_or(0, Vec::len)).map(width).collect();
    for row in rows {
        let pad = |(column, (cell, &width)): (usize, (&String, &usize))| {
            if column < left { format!("{cell:<width$}") } else { format!("{cell:>width$}") }
        };
        line(row.iter().zip(&widths).enumerate().map(pad).collect::<Vec<_>>().join("  ").trim_end())?;
    }
    Ok(())
}

/// Prints a two-column table of names and values.
pub fn fields(rows: impl IntoIterator<Item = (&'static str, String)>) -> io::Result<()> {
    table(&rows.into_iter().map(|(name, value)| vec![name.into(), value]).collect::<Vec<_>>(), 2)
}
