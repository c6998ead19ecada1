//! The three layouts of a table: a row for each time, a column for each time, or a row for each case.

use std::collections::{BTreeMap, HashSet};

use super::{
    Reader, Selection,
    times::{TimeKey, to_step},
};
use crate::{
    document::Table,
    error::{InputError, Origin},
    table::{DataTable, DecimalMark, date_column, is_missing},
};

const LINES_HINT: &str = "if the table has a row for each case, say `layout = \"lines\"`";

/// Times in ascending order, each with its value if that is known.
type Rows = Vec<(i64, Option<f64>)>;

#[derive(Clone, Copy, PartialEq)]
pub enum Layout {
    Long,
    Wide,
    Lines,
}

impl Layout {
    pub fn read(fields: &Table) -> Result<Self, InputError> {
        let name = fields.get("layout").map(|node| node.choice("layout", &["long", "wide", "lines"])).transpose()?;
        Ok(match name.as_deref() {
            Some("wide") => Self::Wide,
            Some("lines") => Self::Lines,
            _ => Self::Long,
        })
    }
}

/// What to say of a table whose header has dates.
pub(super) fn suggest_wide(table: &DataTable) -> Option<String> {
    let dates = table.header().filter(|(_, (name, _))| date_column::is_date(name) && name.parse::<f64>().is_err());
    (dates.count() >= 2).then(|| {
        format!("{} has a column for each date; say `layout = \"wide\"`, and choose a row with `where`", table.name())
    })
}

impl Reader<'_> {
    pub(super) fn read_long(&mut self, time: &TimeKey<'_>) -> Result<Rows, InputError> {
        let (section, key) = (self.kind.section, self.kind.value_key);
        let hint = if self.kind.is_whole { format!("; {LINES_HINT}") } else { String::new() };
        let node =
            self.fields.get(key).ok_or_else(|| self.node.error(format!("`{section}` needs the key `{key}`{hint}")))?;
        let (name, column) = (node.text(key)?, self.table.find(node.text(key)?, &node.origin)?);
        // Detect formats from all rows, before `where` removes any.
        let (mark, times) = (self.given_mark()?.or_else(|| self.table.detect_mark(column)), self.times(time)?);
        let Selection { mut is_selected, groups, .. } = self.select()?;
        self.notes.extend(deselect_remarks(&mut is_selected, &self.table, &times, [time.column, column]));
        let kept = times.into_iter().zip(groups).zip(&is_selected).filter_map(|(row, keep)| keep.then_some(row));
        let kept: Vec<_> = kept.collect();
        self.table.retain(&is_selected);
        self.table.check_row_widths(column)?;

        let values = self.values.read(&self.table, (column, name), mark)?;
        let timed = kept
            .iter()
            .enumerate()
            .map(|(row, &(at, group))| Ok((at.ok_or_else(|| time.refusal(self, row))?, group, row)));
        let mut rows = timed.collect::<Result<Vec<_>, InputError>>()?;
        rows.sort_unstable();
        if let Some([one, other]) = rows.array_windows().find(|[one, other]| (one.0, one.1) == (other.0, other.1)) {
            let (cell, origin) = self.table.cell(other.2, time.column);
            let example = example_of_where(&self.table, [one.2, other.2], |own| own != time.column && own != column);
            return Err(origin.error(format!(
                "the {} `{cell}` is repeated, and each may come only once; choose one series of rows with `where`{example}{hint}",
                time.key
            )));
        }
        let groups = rows.iter().map(|&(_, group, _)| group).collect::<HashSet<_>>().len();
        let absent = self.fields.get("absent").is_some_and(|absent| absent.choice("absent", &["zero"]).is_ok());
        let may_lack_rows = absent && !self.fields.flag_or("cumulative", false)?;
        let by_time = || rows.chunk_by(|one, other| one.0 == other.0);
        let is_whole = |rows: &[_]| rows.len() == groups || may_lack_rows;
        if let partial @ 1.. = by_time().filter(|rows| !is_whole(rows)).count() {
            self.notes.push(format!(
                "On {partial} of the days, some values that `where` lists have no row, so their sum is taken as unknown; `absent = \"zero\"` counts such rows as 0."
            ));
        }
        let sum = |rows: &[(i64, u64, usize)]| {
            rows.iter().map(|&(.., row)| values[row]).reduce(|sum, value| Some(sum? + value?))?
        };
        Ok(by_time().map(|rows| (rows[0].0, sum(rows).filter(|_| is_whole(rows)))).collect())
    }

    pub(super) fn read_lines(&mut self, time: &TimeKey<'_>) -> Result<Rows, InputError> {
        let (times, Selection { is_selected, .. }) = (self.times(time)?, self.select()?);
        let (mut cases, mut undated) = (BTreeMap::new(), 0);
        for (row, at) in times.into_iter().enumerate().filter(|&(row, _)| is_selected[row]) {
            match at {
                Some(at) => *cases.entry(at).or_insert(0.0) += 1.0,
                None if is_missing(self.table.cell(row, time.column).0) => undated += 1,
                None => return Err(time.refusal(self, row)),
            }
        }
        if undated > 0 {
            self.notes.push(format!("Cases without a `{}` are left out: {undated} in all.", time.name));
        }
        if let Some(node) = self
            .fields
            .get("count")
            .filter(|node| self.table.header().any(|(_, (name, _))| node.text("").is_ok_and(|own| own == name)))
        {
            self.notes.push(format!(
                "With `layout = \"lines\"` each row is one case, so the column `{}` is not read.",
                node.text("count")?
            ));
        }
        Ok(cases.into_iter().map(|(at, cases)| (at, Some(cases))).collect())
    }

    pub(super) fn read_wide(&mut self) -> Result<Rows, InputError> {
        let Selection { is_selected, has_list, .. } = self.select()?;
        self.table.retain(&is_selected);
        // R puts an X before a name that starts with a digit.
        let (columns, names): (Vec<_>, Vec<(&str, Origin)>) = self
            .table
            .header()
            .map(|(column, (name, origin))| (column, (name.strip_prefix('X').unwrap_or(name), origin)))
            .unzip();
        let times = match self.fields.get("step") {
            Some(_) => names.iter().map(|(name, _)| to_step(&DecimalMark::Point.parse(name)?)).collect(),
            None => self.parse_dates(&names, "the header")?,
        };
        let mut timed: Vec<_> = times
            .into_iter()
            .zip(columns)
            .zip(names)
            .filter_map(|((at, column), name)| Some((at?, column, name)))
            .collect();
        timed.sort_by_key(|&(at, ..)| at);
        let Some(last) = timed.iter().map(|&(_, column, _)| column).max() else {
            return Err(self.node.error(format!(
                "the `layout` is \"wide\", but no column of {} is named by a date",
                self.table.name()
            )));
        };
        if let Some([_, (_, _, (name, origin))]) = timed.array_windows().find(|[one, other]| one.0 == other.0) {
            return Err(origin.error(format!("two columns are for the date `{name}`")));
        }
        self.table.check_row_widths(last)?;
        if self.table.rows() > 1 && !has_list {
            let example =
                example_of_where(&self.table, [0, 1], |own| timed.iter().all(|&(_, column, _)| column != own));
            let message = format!(
                "there are {} rows; choose one with `where`{example}, or give it a list to sum the rows of those values",
                self.table.rows()
            );
            return Err(self.table.cell(1, 0).1.error(message));
        }
        let mark =
            self.given_mark()?.or_else(|| timed.iter().find_map(|&(_, column, _)| self.table.detect_mark(column)));
        let sum = |&(at, column, (name, _)): &(i64, usize, (&str, Origin))| {
            Ok((at, self.values.read(&self.table, (column, name), mark)?.into_iter().sum()))
        };
        timed.iter().map(sum).collect()
    }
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

/// Suggests a `where` on one of the columns that tell two rows apart.
fn example_of_where(table: &DataTable, rows: [usize; 2], is_label: impl Fn(usize) -> bool) -> String {
    let cells = |column| rows.map(|row| table.cell(row, column).0);
    let differing = table.header().filter(|&(column, _)| is_label(column) && cells(column)[0] != cells(column)[1]);
    // Prefer a column of names to a column of numbers.
    let chosen = differing.min_by_key(|&(column, _)| DecimalMark::parse_either(cells(column)[0]).is_some());
    chosen.map_or(String::new(), |(column, (name, _))| {
        format!(", as in `where = {{ {name:?} = {:?} }}`", cells(column)[0])
    })
}
