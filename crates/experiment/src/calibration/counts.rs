//! Case counts from a table as its agency publishes it.

use epigrid_core::{Domain, Value, names};
use jiff::civil::Date;

use super::MOST_DAYS;
use crate::{
    InputError,
    csv::{DecimalMark, NumberColumn, Sheet, dates, is_gap},
    document::{Item, Node},
    error::Origin,
    inputs::Inputs,
    text,
};

/// Dates are held as days from this one, and so sort and subtract as steps do.
pub(super) const EPOCH: Date = jiff::civil::date(1970, 1, 1);
/// Each key of `where` takes a pass over the table.
const MOST_FILTERS: usize = 100;

/// The rows of a table that have a count, in the order of time.
pub(super) struct Rows {
    /// The name of the column of counts.
    pub name: String,
    pub is_dated: bool,
    /// Each one's step or day from [`EPOCH`], and its count.
    pub counts: Vec<(i64, f64)>,
    /// What the user should know about the reading.
    pub notes: Vec<String>,
}

pub(super) fn read(calibrate: &Node, inputs: &mut Inputs<'_>) -> Result<Rows, InputError> {
    let fields = calibrate.table("calibrate")?;
    let (time_key, time) = match (fields.get("date"), fields.get("step")) {
        (Some(date), None) => ("date", date),
        (None, Some(step)) => ("step", step),
        _ => return Err(calibrate.origin.error("`calibrate` needs either `date` or `step`, to name that column")),
    };
    let count = calibrate.required("calibrate", "count")?;
    let (time_name, count_name) = (time.text(time_key)?, count.text("count")?);
    let filters = fields.get("where").map_or(Ok(&[][..]), |node| node.table("where").map(|table| &table.0[..]))?;
    if let Some(filter) = filters.get(MOST_FILTERS) {
        return Err(filter.key_origin.error(format!("`where` takes at most {MOST_FILTERS} columns")));
    }
    let wanted = [time_name, count_name].into_iter().chain(filters.iter().map(|filter| filter.key.as_str()));
    let wanted: Vec<_> = wanted.map(text::normal).collect();

    let encoding = fields.get("encoding").map(text::read_encoding).transpose()?;
    let is_name = |name: &str| wanted.contains(&text::normal(name));
    let mut sheet = inputs.table(calibrate.required("calibrate", "data")?, "data", encoding, is_name)?;
    let (time_column, count_column) = (sheet.find(time_name, &time.origin)?, sheet.find(count_name, &count.origin)?);

    // Formats are decided before `where` takes rows away.
    let given_mark = fields.get("decimal").map(DecimalMark::read).transpose()?;
    let decimal = given_mark.or_else(|| sheet.shown_mark(count_column));
    let times = match (time_key, fields.get("date_format")) {
        ("date", format) => days(&sheet, time_column, time_name, format)?,
        (_, None) => steps(&sheet, time_column, time_name, given_mark)?,
        (_, Some(format)) => return Err(format.origin.error("`date_format` goes with `date`, not with `step`")),
    };
    let mut is_chosen = vec![true; sheet.rows()];
    for filter in filters {
        narrow(&mut is_chosen, &sheet, sheet.find(&filter.key, &filter.key_origin)?, &filter.key, &filter.node)?;
    }
    let notes = drop_remarks(&mut is_chosen, &sheet, &times, [time_column, count_column]);
    let times: Vec<_> = times.into_iter().zip(&is_chosen).filter_map(|(time, keep)| keep.then_some(time)).collect();
    sheet.retain(&is_chosen);
    sheet.refuse_long_rows(count_column)?;

    let (mut counts, numbers) = (Vec::new(), sheet.numbers(count_column, &whole_numbers(count_name), decimal)?);
    if let Some((cell, origin)) = sheet.cells(count_column).find(|(cell, _)| cell.ends_with('%')) {
        return Err(origin.error(format!("`{cell}` in `{count_name}` is a share, and not a count")));
    }
    for (((cell, origin), time), number) in sheet.cells(time_column).zip(times).zip(numbers) {
        let time = time.ok_or_else(|| {
            let expected = match time_key {
                "date" => "a date of the kind that the column has; `date_format` can spell that out, and `step` names a column of day numbers",
                _ => "a whole number; `date` names a column of dates",
            };
            origin.error(format!("`{cell}` in `{time_name}` is not {expected}{}", sheet.encoding_hint()))
        })?;
        let count = match number.number().filter(|count| count.abs() <= 1e15) {
            None if !is_gap(&number.to_string()) => {
                return Err(
                    origin.error(format!("`{number}` in `{count_name}` is not a count; an unknown one is left empty"))
                );
            }
            count => count,
        };
        counts.push((time, count, counts.len()));
    }
    counts.sort_by_key(|&(time, _, _)| time);
    if let Some(twins) = counts.windows(2).find(|pair| pair[0].0 == pair[1].0) {
        return Err(repeated(&sheet, [twins[0].2, twins[1].2], [time_column, count_column], time_key));
    }

    let counts: Vec<_> = counts.into_iter().filter_map(|(time, count, _)| Some((time, count?))).collect();
    match counts.first().zip(counts.last()).map(|(first, last)| last.0 - first.0) {
        None => Err(count.origin.error(format!("no row of {} has a count in `{count_name}`", sheet.name()))),
        Some(span) if span > MOST_DAYS => {
            Err(time.origin.error(format!("`{time_name}` spans {span} steps, over the limit of {MOST_DAYS}")))
        }
        Some(_) => Ok(Rows { name: count_name.into(), is_dated: time_key == "date", counts, notes }),
    }
}

fn days(sheet: &Sheet, column: usize, name: &str, format: Option<&Node>) -> Result<Vec<Option<i64>>, InputError> {
    let dates = match format {
        Some(format) => dates::in_format(sheet.cells(column).map(|(cell, _)| cell), format.text("date_format")?),
        None => dates::decide(&sheet.cells(column).collect::<Vec<_>>(), name)?,
    };
    Ok(dates.into_iter().map(|date| Some(dates::days_from(EPOCH, date?))).collect())
}

fn steps(sheet: &Sheet, column: usize, name: &str, mark: Option<DecimalMark>) -> Result<Vec<Option<i64>>, InputError> {
    let step = |value: &Value| Some(Domain::Int(-Domain::LONGEST, Domain::LONGEST).admit(value)?.number()? as i64);
    Ok(sheet.numbers(column, &whole_numbers(name), mark)?.iter().map(step).collect())
}

fn whole_numbers(name: &str) -> NumberColumn<'_> {
    NumberColumn { name, is_whole: true, settled_under: "calibrate" }
}

fn any_number(cell: &str) -> Option<f64> {
    [DecimalMark::Point, DecimalMark::Comma].iter().find_map(|mark| mark.parse(cell)?.number())
}

/// Leaves chosen only the rows that have this value in this column.
fn narrow(is_chosen: &mut [bool], sheet: &Sheet, column: usize, name: &str, value: &Node) -> Result<(), InputError> {
    let Item::Scalar(wanted) = &value.item else {
        return Err(value.origin.error(format!("`where` takes one value for `{name}`")));
    };
    let spelt = text::normal(&wanted.to_string()).into_owned();
    let is_wanted = |cell: &str| match wanted {
        Value::Bool(_) => cell.eq_ignore_ascii_case(&spelt),
        Value::Int(_) | Value::Real(_) => any_number(cell) == wanted.number(),
        _ => text::normal(cell) == spelt,
    };
    let cells = || sheet.cells(column).map(|(cell, _)| cell);
    let mut others: Vec<_> = cells().zip(&*is_chosen).filter_map(|(cell, chosen)| chosen.then_some(cell)).collect();
    is_chosen.iter_mut().zip(cells()).for_each(|(chosen, cell)| *chosen &= is_wanted(cell));
    if is_chosen.contains(&true) {
        return Ok(());
    }
    others.sort_unstable();
    others.dedup();
    let hint = match names::nearest(&spelt, text::worth_suggesting(others.iter().copied())) {
        Some(near) => format!("did you mean `{near}`?"),
        None => format!("it has values such as {}", names::list(others.into_iter().take(10))),
    };
    Err(value.origin.error(format!(
        "no row of {} has `{wanted}` in `{name}`; {hint}{}",
        sheet.name(),
        sheet.encoding_hint()
    )))
}

/// Takes away the rows that are about the table: those with neither a time nor a count, and totals above or below it.
fn drop_remarks(
    is_chosen: &mut [bool],
    sheet: &Sheet,
    times: &[Option<i64>],
    [time, count]: [usize; 2],
) -> Vec<String> {
    let rows = || sheet.cells(time).zip(sheet.cells(count)).map(|((label, _), (count, _))| (label, count)).enumerate();
    let body = times.iter().position(Option::is_some).zip(times.iter().rposition(Option::is_some));
    // A label with a number in it may be a date with a slip.
    let is_remark = |label: &str| {
        !label.contains(char::is_numeric) || ["total", "sum"].iter().any(|word| label.to_lowercase().starts_with(word))
    };
    let is_outside = |row: usize| body.is_some_and(|(first, last)| row < first || row > last);
    let mut notes = Vec::new();
    for (row, (label, count)) in rows() {
        if times[row].is_some() || !is_chosen[row] {
            continue;
        }
        if any_number(count).is_none() {
            is_chosen[row] = false;
        } else if is_outside(row) && is_remark(label) {
            is_chosen[row] = false;
            notes.push(format!(
                "The row `{label}` of {}, with a count of {count}, is of no day and is left out.",
                sheet.name()
            ));
        }
    }
    notes
}

fn repeated(sheet: &Sheet, rows: [usize; 2], [time, count]: [usize; 2], time_key: &str) -> InputError {
    let cells = |column| rows.map(|row| sheet.cell(row, column));
    let differs = |&(column, _): &(usize, (&str, Origin))| {
        column != time && column != count && cells(column)[0].0 != cells(column)[1].0
    };
    // A name tells the rows apart better than a number does.
    let telling = sheet.header().filter(differs).min_by_key(|&(column, _)| any_number(cells(column)[0].0).is_some());
    let example =
        telling.map(|(column, (name, _))| format!(", as in `where = {{ {name:?} = {:?} }}`", cells(column)[0].0));
    let [_, (cell, origin)] = cells(time);
    origin.error(format!(
        "the {time_key} `{cell}` is repeated, and each may come only once; choose one series of rows with `where`{}",
        example.unwrap_or_default()
    ))
}
