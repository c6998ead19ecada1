//! Reads a series of numbers over time from a table, in the form that an agency publishes it.

use epigrid_core::{Domain, Value, names};

use crate::{
    document::{Entry, Item, Node},
    error::{InputError, Origin},
    files::InputFiles,
    params::keys::MAX_DAYS,
    table::{DataTable, DecimalMark, NumberColumn, date_column, is_missing},
    unicode,
};

/// Each key of `where` takes a pass over the table.
const MAX_FILTERS: usize = 100;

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
    /// Each row's time and value. A time is a step, or for a date the number of days since 1970-01-01.
    pub values: Vec<(i64, f64)>,
    /// What the user should know about how the table was read.
    pub notes: Vec<String>,
}

pub(crate) fn read(node: &Node, kind: &SeriesKind, inputs: &mut InputFiles<'_>) -> Result<TimeSeries, InputError> {
    let SeriesKind { section, file_key, value_key, noun, is_whole, min } = *kind;
    let fields = node.table(section)?;
    let (time_key, time) = match (fields.get("date"), fields.get("step")) {
        (Some(date), None) => ("date", date),
        (None, Some(step)) => ("step", step),
        _ => return Err(node.error(format!("`{section}` needs either `date` or `step`, to name that column"))),
    };
    let count = node.required(section, value_key)?;
    let (time_name, count_name) = (time.text(time_key)?, count.text(value_key)?);
    let filters = fields.entries("where")?;
    if let Some(filter) = filters.get(MAX_FILTERS) {
        return Err(filter.key_origin.error(format!("`where` takes at most {MAX_FILTERS} columns")));
    }
    let wanted = [time_name, count_name].into_iter().chain(filters.iter().map(|filter| filter.key.as_str()));
    let wanted: Vec<_> = wanted.map(unicode::normalize).collect();

    let encoding = fields.get("encoding").map(unicode::read_encoding).transpose()?;
    let is_name = |name: &str| wanted.contains(&unicode::normalize(name));
    let mut table = inputs.table(node.required(section, file_key)?, file_key, encoding, is_name)?;
    let (time_column, count_column) = (table.find(time_name, &time.origin)?, table.find(count_name, &count.origin)?);

    // Detect formats from all rows, before `where` removes any.
    let given_mark = fields.get("decimal").map(DecimalMark::read).transpose()?;
    let decimal = given_mark.or_else(|| table.detect_mark(count_column));
    let times = match (time_key, fields.get("date_format")) {
        ("date", format) => read_dates(&table, time_column, time_name, format)?,
        (_, None) => {
            read_steps(&table, time_column, &NumberColumn { name: time_name, is_whole: true, section }, given_mark)?
        }
        (_, Some(format)) => return Err(format.error("`date_format` goes with `date`, not with `step`")),
    };
    let mut selected = vec![true; table.rows()];
    for filter in filters {
        apply_filter(&mut selected, &table, filter)?;
    }
    let notes = deselect_remarks(&mut selected, &table, &times, [time_column, count_column]);
    let times: Vec<_> = times.into_iter().zip(&selected).filter_map(|(time, keep)| keep.then_some(time)).collect();
    table.retain(&selected);
    table.check_row_widths(count_column)?;

    let (mut counts, numbers) =
        (Vec::new(), table.numbers(count_column, &NumberColumn { name: count_name, is_whole, section }, decimal)?);
    if let Some((cell, origin)) = table.cells(count_column).find(|(cell, _)| cell.ends_with('%')) {
        return Err(origin.error(format!("`{cell}` in `{count_name}` is a share, and not a {noun}")));
    }
    for (((cell, origin), time), number) in table.cells(time_column).zip(times).zip(numbers) {
        let time = time.ok_or_else(|| {
            let expected = match time_key {
                "date" => "a date of the kind that the column has; `date_format` can spell that out, and `step` names a column of day numbers",
                _ => "a whole number; `date` names a column of dates",
            };
            origin.error(format!("`{cell}` in `{time_name}` is not {expected}{}", table.encoding_hint()))
        })?;
        let count = number.number().filter(|count| count.abs() <= MAX_VALUE);
        if count.is_some_and(|count| count < min) {
            let hint = "a change of -20 % is a factor of 0.8";
            return Err(
                origin.error(format!("`{number}` in `{count_name}` is negative, which a {noun} cannot be; {hint}"))
            );
        }
        if count.is_none() && !is_missing(&number.to_string()) {
            let message = format!("`{number}` in `{count_name}` is not a {noun}; an unknown one is left empty");
            return Err(origin.error(message));
        }
        counts.push((time, count, counts.len()));
    }
    counts.sort_by_key(|&(time, _, _)| time);
    if let Some(pair) = counts.windows(2).find(|pair| pair[0].0 == pair[1].0) {
        return Err(repeated_time_error(&table, [pair[0].2, pair[1].2], [time_column, count_column], time_key));
    }

    let counts: Vec<_> = counts.into_iter().filter_map(|(time, count, _)| Some((time, count?))).collect();
    match counts.first().zip(counts.last()).map(|(first, last)| last.0 - first.0) {
        None => Err(count.error(format!("no row of {} has a {noun} in `{count_name}`", table.name()))),
        Some(span) if span > MAX_DAYS => {
            Err(time.error(format!("`{time_name}` spans {span} steps, over the limit of {MAX_DAYS}")))
        }
        Some(_) => Ok(TimeSeries { name: count_name.into(), is_dated: time_key == "date", values: counts, notes }),
    }
}

fn read_dates(
    table: &DataTable,
    column: usize,
    name: &str,
    format: Option<&Node>,
) -> Result<Vec<Option<i64>>, InputError> {
    let dates = match format {
        Some(format) => {
            date_column::parse_with_format(table.cells(column).map(|(cell, _)| cell), format.text("date_format")?)
        }
        None => date_column::parse_detecting_order(&table.cells(column).collect::<Vec<_>>(), name)?,
    };
    Ok(dates.into_iter().map(|date| Some(date_column::days_between(date_column::UNIX_EPOCH, date?))).collect())
}

fn read_steps(
    table: &DataTable,
    column: usize,
    expected: &NumberColumn<'_>,
    mark: Option<DecimalMark>,
) -> Result<Vec<Option<i64>>, InputError> {
    let step = |value: &Value| Some(Domain::Int(-Domain::LONGEST, Domain::LONGEST).admit(value)?.number()? as i64);
    Ok(table.numbers(column, expected, mark)?.iter().map(step).collect())
}

/// Applies one entry of `where`: deselects the rows that do not have its value in its column.
fn apply_filter(selected: &mut [bool], table: &DataTable, filter: &Entry) -> Result<(), InputError> {
    let (column, name, value) = (table.find(&filter.key, &filter.key_origin)?, &filter.key, &filter.node);
    let Item::Scalar(wanted) = &value.item else {
        return Err(value.error(format!("`where` takes one value for `{name}`")));
    };
    let wanted_text = unicode::normalize(&wanted.to_string()).into_owned();
    let is_wanted = |cell: &str| match wanted {
        Value::Bool(_) => cell.eq_ignore_ascii_case(&wanted_text),
        Value::Int(_) | Value::Real(_) => DecimalMark::parse_either(cell) == wanted.number(),
        _ => unicode::normalize(cell) == wanted_text,
    };
    let cells = || table.cells(column).map(|(cell, _)| cell);
    let mut candidates: Vec<_> =
        cells().zip(&*selected).filter_map(|(cell, is_selected)| is_selected.then_some(cell)).collect();
    selected.iter_mut().zip(cells()).for_each(|(is_selected, cell)| *is_selected &= is_wanted(cell));
    if selected.contains(&true) {
        return Ok(());
    }
    candidates.sort_unstable();
    candidates.dedup();
    let hint = match names::nearest(&wanted_text, unicode::suggestion_candidates(candidates.iter().copied())) {
        Some(near) => format!("did you mean `{near}`?"),
        None => format!("it has values such as {}", names::list(candidates.into_iter().take(10))),
    };
    Err(value.error(format!("no row of {} has `{wanted}` in `{name}`; {hint}{}", table.name(), table.encoding_hint())))
}

/// Deselects the rows that are not data: those with neither a time nor a count, and totals above or below the data.
/// Returns a note for each total.
fn deselect_remarks(
    selected: &mut [bool],
    table: &DataTable,
    times: &[Option<i64>],
    [time, count]: [usize; 2],
) -> Vec<String> {
    let rows = || table.cells(time).zip(table.cells(count)).map(|((label, _), (count, _))| (label, count)).enumerate();
    let body = times.iter().position(Option::is_some).zip(times.iter().rposition(Option::is_some));
    // A label that contains a digit may be a mistyped date, which must be reported and not dropped.
    let is_remark = |label: &str| {
        !label.contains(char::is_numeric) || ["total", "sum"].iter().any(|word| label.to_lowercase().starts_with(word))
    };
    let is_outside = |row: usize| body.is_some_and(|(first, last)| row < first || row > last);
    let mut notes = Vec::new();
    for (row, (label, count)) in rows() {
        if times[row].is_some() || !selected[row] {
            continue;
        }
        if DecimalMark::parse_either(count).is_none() {
            selected[row] = false;
        } else if is_outside(row) && is_remark(label) {
            selected[row] = false;
            let name = table.name();
            notes.push(format!("The row `{label}` of {name}, with a count of {count}, is of no day and is left out."));
        }
    }
    notes
}

/// The error for two rows with the same time. It suggests a `where` on a column that tells them apart.
fn repeated_time_error(table: &DataTable, rows: [usize; 2], [time, count]: [usize; 2], time_key: &str) -> InputError {
    let cells = |column| rows.map(|row| table.cell(row, column));
    let differs = |&(column, _): &(usize, (&str, Origin))| {
        column != time && column != count && cells(column)[0].0 != cells(column)[1].0
    };
    // Prefer a column of names to a column of numbers.
    let distinguishing = table
        .header()
        .filter(differs)
        .min_by_key(|&(column, _)| DecimalMark::parse_either(cells(column)[0].0).is_some());
    let example = distinguishing
        .map(|(column, (name, _))| format!(", as in `where = {{ {name:?} = {:?} }}`", cells(column)[0].0));
    let [_, (cell, origin)] = cells(time);
    origin.error(format!(
        "the {time_key} `{cell}` is repeated, and each may come only once; choose one series of rows with `where`{}",
        example.unwrap_or_default()
    ))
}
