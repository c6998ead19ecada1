//! Reads the times of a table's rows: dates, years with their weeks, or step numbers.

use epigrid_core::{Domain, Value};
use jiff::civil::{Date, Weekday};

use super::Reader;
use crate::{
    document::{Node, Table},
    error::{InputError, Origin},
    table::{
        NumberColumn,
        date_column::{self, UNIX_EPOCH},
    },
};

/// The column of times.
pub struct TimeKey<'a> {
    /// `date` or `step`.
    pub key: &'static str,
    pub node: &'a Node,
    pub name: &'a str,
    pub column: usize,
    /// If `column` holds years, the column of their weeks.
    pub week_column: Option<usize>,
}

impl<'a> TimeKey<'a> {
    pub(super) fn read(Reader { node, fields, kind, table, .. }: &Reader<'a>) -> Result<Self, InputError> {
        let (key, node) = match (fields.get("date"), fields.get("step")) {
            (Some(date), None) => ("date", date),
            (None, Some(step)) => ("step", step),
            _ => {
                return Err(
                    node.error(format!("`{}` needs either `date` or `step`, to name that column", kind.section))
                );
            }
        };
        let find = |node: &Node| table.find(node.text(key)?, &node.origin);
        let (first, week_column) = match node.as_list() {
            [only] => (only, None),
            [year, week] if key == "date" => (year, Some(find(week)?)),
            _ => {
                return Err(
                    node.error(format!("`{key}` names one column or, for a `date`, those of a year and a week"))
                );
            }
        };
        Ok(Self { key, node, name: first.text(key)?, column: find(first)?, week_column })
    }

    /// The error for a cell that has no time.
    pub(super) fn refusal(&self, Reader { table, .. }: &Reader<'_>, row: usize) -> InputError {
        let ((cell, origin), name) = (table.cell(row, self.column), self.name);
        origin.error(match (self.key, self.week_column) {
            (_, Some(week)) => {
                format!("`{cell}` has no week `{}`; `weeks` says whether weeks are \"iso\" or \"cdc\"", table.cell(row, week).0)
            }
            ("date", _) => format!(
                "`{cell}` in `{name}` is not a date of the kind that the column has; `date_format` can spell that out, and `step` names a column of day numbers{}",
                table.encoding_hint()
            ),
            _ => format!("`{cell}` in `{name}` is not a whole number; `date` names a column of dates{}", table.encoding_hint()),
        })
    }
}

/// The day on which a week starts, by the key `weeks`.
pub fn first_weekday(fields: &Table) -> Result<Weekday, InputError> {
    let weeks = fields.get("weeks").map(|node| node.choice("weeks", &["iso", "cdc"])).transpose()?;
    Ok(if weeks.as_deref() == Some("cdc") { Weekday::Sunday } else { Weekday::Monday })
}

/// The first day of a week. In both systems, week 1 is the one that holds the 4th of January.
fn start_of_week(year: i64, week: i64, first_day: Weekday) -> Option<i64> {
    let first_week = |year: i64| {
        let date = Date::new(year.try_into().ok().filter(|year| date_column::YEARS.contains(year))?, 1, 4).ok()?;
        Some(date_column::days_between(UNIX_EPOCH, date) - i64::from(date.weekday().since(first_day)))
    };
    Some(first_week(year)? + 7 * (week - 1)).filter(|&day| week >= 1 && Some(day) < first_week(year + 1))
}

impl Reader<'_> {
    /// The time of each row, or `None` where it has none.
    pub(super) fn times(&mut self, time: &TimeKey<'_>) -> Result<Vec<Option<i64>>, InputError> {
        if let Some(format) =
            self.fields.get("date_format").filter(|_| time.key == "step" || time.week_column.is_some())
        {
            return Err(format.error("`date_format` goes with `date`, not with `step` or with years and weeks"));
        }
        let Some(week_column) = time.week_column else {
            return match time.key {
                "date" => self.parse_dates(&self.table.cells(time.column).collect::<Vec<_>>(), time.name),
                _ => self.whole_numbers(time.column, time.name),
            };
        };
        let (years, weeks) = (self.whole_numbers(time.column, time.name)?, self.whole_numbers(week_column, "week")?);
        let first_day = first_weekday(self.fields)?;
        if self.fields.get("weeks").is_none() {
            self.notes.push("The weeks are taken as ISO weeks, which start on Monday; `weeks = \"iso\"` or `\"cdc\"` says which they are.".into());
        }
        Ok(years.into_iter().zip(weeks).map(|(year, week)| start_of_week(year?, week?, first_day)).collect())
    }

    pub(super) fn parse_dates(&self, cells: &[(&str, Origin)], name: &str) -> Result<Vec<Option<i64>>, InputError> {
        let mut dates = match self.fields.get("date_format") {
            Some(format) => {
                date_column::parse_with_format(cells.iter().map(|&(cell, _)| cell), format.text("date_format")?)
            }
            None => date_column::parse_detecting_order(cells, name)?,
        };
        let is_monthly = self.fields.get("period").is_some_and(|period| period.choice("period", &["month"]).is_ok());
        if is_monthly && dates.iter().all(Option::is_none) {
            dates = cells.iter().map(|(cell, _)| date_column::parse_month(cell)).collect();
        }
        Ok(dates.into_iter().map(|date| Some(date_column::days_between(UNIX_EPOCH, date?))).collect())
    }

    fn whole_numbers(&self, column: usize, name: &str) -> Result<Vec<Option<i64>>, InputError> {
        let expected = NumberColumn { name, is_whole: true, section: self.kind.section };
        Ok(self.table.numbers(column, &expected, self.given_mark()?)?.iter().map(to_step).collect())
    }
}

pub fn to_step(value: &Value) -> Option<i64> {
    Some(Domain::Int(-Domain::LONGEST, Domain::LONGEST).admit(value)?.number()? as i64)
}
