//! Reads a series of numbers over time from a table, in the form that an agency publishes it.

mod filter;
mod layouts;
mod times;
mod values;

use filter::Selection;
pub(crate) use layouts::Layout;
use times::TimeKey;
pub(crate) use times::first_weekday;
use values::ValueReader;

use crate::{
    document::{Node, Table},
    error::InputError,
    files::InputFiles,
    params::keys::MAX_DAYS,
    table::{DataTable, DecimalMark, date_column},
    unicode,
};

/// What a series holds, and the keys that describe it.
pub(crate) struct SeriesKind {
    /// The section of the experiment file.
    section: &'static str,
    /// The keys that name the file and the column of values.
    file_key: &'static str,
    value_key: &'static str,
    noun: &'static str,
    is_whole: bool,
    /// The lowest value that is allowed.
    min: f64,
}

/// Case counts. A negative one is a correction.
pub(crate) const COUNTS: SeriesKind = SeriesKind {
    section: "calibrate",
    file_key: "data",
    value_key: "count",
    noun: "count",
    is_whole: true,
    min: -MAX_VALUE,
};
pub(crate) const FACTORS: SeriesKind =
    SeriesKind { section: "forcing", file_key: "file", value_key: "column", noun: "factor", is_whole: false, min: 0.0 };
const MAX_VALUE: f64 = 1e15;

/// The rows of a table that have a value, in time order.
pub(crate) struct TimeSeries {
    /// The name of the column of values.
    pub name: String,
    pub is_dated: bool,
    /// Whether the times were given as weeks, each of which is now its first day.
    pub is_in_weeks: bool,
    /// Each row's time and value. A time is a step, or for a date the number of days since 1970-01-01.
    pub values: Vec<(i64, f64)>,
    /// The times of the rows without a value, in order.
    pub unknown: Vec<i64>,
    /// What the user should know about how the table was read.
    pub notes: Vec<String>,
}

/// An opened table, with what the experiment says about it.
struct Reader<'a> {
    node: &'a Node,
    fields: &'a Table,
    kind: &'a SeriesKind,
    table: DataTable,
    values: ValueReader<'a>,
    notes: Vec<String>,
}

pub(crate) fn read(node: &Node, kind: &SeriesKind, inputs: &mut InputFiles<'_>) -> Result<TimeSeries, InputError> {
    let SeriesKind { section, file_key, value_key, noun, .. } = *kind;
    let (fields, layout) = (node.table(section)?, Layout::read(node.table(section)?)?);
    let columns = ["date", "step", value_key].into_iter().filter_map(|key| fields.get(key)).flat_map(Node::as_list);
    let columns =
        columns.filter_map(|node| node.text("").ok()).chain(fields.entries("where")?.iter().map(|entry| &*entry.key));
    let wanted: Vec<_> = columns.map(unicode::normalize).collect();
    let is_name =
        |name: &str| wanted.contains(&unicode::normalize(name)) || layout == Layout::Wide && date_column::is_date(name);
    let encoding = fields.get("encoding").map(unicode::read_encoding).transpose()?;
    let file = node.required(section, file_key)?;
    let table = inputs.table(file, file_key, encoding, is_name)?;
    let mut reader = Reader { node, fields, kind, table, values: ValueReader::new(fields, kind)?, notes: Vec::new() };

    let time = match layout {
        Layout::Wide => None,
        _ => Some(TimeKey::read(&reader).map_err(|error| {
            let by_dates = inputs.table(file, file_key, encoding, date_column::is_date).ok().filter(|_| kind.is_whole);
            by_dates.as_ref().and_then(layouts::suggest_wide).map_or(error, |advice| node.error(advice))
        })?),
    };
    let rows = match &time {
        None => reader.read_wide()?,
        Some(time) if layout == Layout::Lines => reader.read_lines(time)?,
        Some(time) => reader.read_long(time)?,
    };
    let name = fields.get(value_key).map_or(Ok(value_key), |node| node.text(value_key))?;
    let values: Vec<_> = rows.iter().filter_map(|&(time, value)| Some((time, value?))).collect();
    let Some(span) = values.first().zip(values.last()).map(|(first, last)| last.0 - first.0) else {
        let message = format!("no row of {} has a {noun} in `{name}`", reader.table.name());
        return Err(fields.get(value_key).unwrap_or(node).error(message));
    };
    if span > MAX_DAYS {
        let (node, name) = time.as_ref().map_or((node, "the header"), |time| (time.node, time.name));
        return Err(node.error(format!("`{name}` spans {span} steps, over the limit of {MAX_DAYS}")));
    }
    Ok(TimeSeries {
        name: name.into(),
        is_dated: fields.get("step").is_none(),
        is_in_weeks: time.is_some_and(|time| time.week_column.is_some()),
        unknown: rows.iter().filter(|(_, value)| value.is_none()).map(|&(time, _)| time).collect(),
        values,
        notes: reader.notes,
    })
}

impl Reader<'_> {
    fn given_mark(&self) -> Result<Option<DecimalMark>, InputError> {
        self.fields.get("decimal").map(DecimalMark::read).transpose()
    }

    fn select(&mut self) -> Result<Selection, InputError> {
        Selection::new(&self.table, self.fields.entries("where")?, self.kind.is_whole, &mut self.notes)
    }
}
