//! An observed series: its counts, and the days that each covers.
//!
//! A run has a *level* on each day: the number of people in a state, or the number of events so far. Each count is
//! either the level on one day, or the rise of the level between two days. Day 0 is the first that any row covers.

pub(crate) mod distance;
mod periods;
mod warnings;

use distance::Distance;
use epigrid_core::{Column, ColumnType, Domain, Schema, names};
use jiff::civil::Date;
use periods::{Period, Periods, Span};

use crate::{
    InputError,
    document::{Node, Table},
    files::InputFiles,
    params::keys::MAX_DAYS,
    table::date_column::{self, UNIX_EPOCH, add_days},
    time_series,
};

/// The keys that say where a series is and how to read it.
pub(crate) const KEYS: [&str; 17] = [
    "data",
    "date",
    "step",
    "count",
    "where",
    "date_format",
    "decimal",
    "encoding",
    "period",
    "dated",
    "absent",
    "na",
    "weeks",
    "layout",
    "cumulative",
    "match",
    "until",
];

/// The data of a calibration.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Counts {
    /// The series' `name`, or else the name of the column of counts.
    pub name: String,
    /// What the user should know about how the table was read.
    pub notes: Vec<String>,
    pub(crate) series: ObservedSeries,
}

/// One series of counts, with the settings for comparing a run with it.
#[derive(Clone, Debug)]
pub struct ObservedSeries {
    /// The days that have a count, in order. There is at least one.
    pub rows: Vec<Observation>,
    /// The first day that is covered.
    pub first_day: i64,
    /// The last day that is fitted. Later days are held out.
    pub until: i64,
    /// The column of a run's series that is compared with the counts.
    pub matched: Column,
    /// Counts are summed over blocks of this many days before they are compared.
    pub aggregate: i64,
    /// The scale on which they are compared.
    pub distance: Distance,
    /// Whether the table holds running totals.
    pub is_cumulative: bool,
    /// The step that the table gives day 0, or its days since 1970-01-01.
    pub(crate) start: i64,
    pub(crate) first_date: Option<Date>,
    /// The window of a typical row on day 0.
    pub(crate) usual_window: Window,
    /// Whether the windows follow from more than the rows' times and `aggregate`.
    pub has_periods: bool,
}

/// One row of the data.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Observation {
    /// The row's day.
    pub day: i64,
    /// The row's count. For a running total, the rise since the previous row.
    pub count: f64,
    /// The days that the count covers.
    pub window: Window,
}

/// The days that a count covers. The count is the level on day `last`, minus the level on day `before`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Window {
    /// The day before the first covered day. With `None`, nothing is subtracted.
    pub before: Option<i64>,
    /// The last covered day.
    pub last: i64,
}

impl Window {
    /// The number of days, unless nothing is subtracted.
    pub fn days(self) -> Option<u32> {
        self.before.map(|before| (self.last - before) as u32)
    }

    fn later_by(self, days: i64) -> Self {
        Self { before: self.before.map(|before| before + days), last: self.last + days }
    }
}

/// The column of a step that `match` names.
pub(crate) fn read_match(fields: &Table, schema: &Schema, allows_any: bool) -> Result<Column, InputError> {
    let (mut columns, added, cumulative) =
        (schema.step_columns(), schema.study_columns(), fields.flag_or("cumulative", false)?);
    columns.retain(|column| allows_any || column.kind == ColumnType::Int || added.contains(column));
    let node = fields.get("match");
    let typed = node.map_or(Ok("new_infections"), |node| node.text("match"))?.trim();
    let error = |message: String| node.map_or_else(|| InputError::new(&message), |node| node.error(&message));
    let exact = columns.iter().find(|column| column.name == typed);
    let Some(column) = exact.or_else(|| columns.iter().find(|column| names::same(typed, &column.name))) else {
        let hint = names::hint(typed, columns.iter().map(|column| column.name.as_str()));
        return Err(error(format!(
            "`match` must be a measure, or a count that `{}` reports each step, not `{typed}`; {hint}",
            schema.name
        )));
    };
    let is_active_state = schema.states.iter().any(|state| state.active && state.name == column.name);
    if cumulative && (column.name == "active" || is_active_state) {
        return Err(error(format!(
            "`{typed}` rises and falls, so `cumulative` counts cannot `match` it; running totals of cases match `new_infections`"
        )));
    }
    Ok(column.clone())
}

impl Counts {
    /// Reads the series that the table `node` describes. `aggregate` is `None` for a series that has a likelihood.
    pub(crate) fn read(
        node: &Node,
        matched: Column,
        aggregate: Option<i64>,
        inputs: &mut InputFiles<'_>,
    ) -> Result<Self, InputError> {
        let (fields, mut series) = (node.table("calibrate")?, time_series::read(node, &time_series::COUNTS, inputs)?);
        let (periods, is_cumulative) = (Periods::read(fields, &mut series)?, fields.flag_or("cumulative", false)?);
        let (is_flow, name) = (matched.counts_events && !is_cumulative, series.name.clone());
        let mut gaps: Vec<_> = series.values.array_windows().map(|[earlier, later]| later.0 - earlier.0).collect();
        gaps.sort_unstable();
        let spacing = gaps.iter().copied().reduce(num_integer::gcd).unwrap_or(1);
        let (usual_gap, block) =
            (gaps.get(gaps.len().saturating_sub(1) / 2).copied().unwrap_or(1), aggregate.unwrap_or(1));
        let period = match periods.period {
            Some(period) => period,
            None if !is_flow => Period::Days(1),
            None if block == 1 && spacing % 7 == 0 && periods.dated_at_end.is_some() => Period::Days(7),
            None if spacing % block == 0 => Period::Days(block),
            None if usual_gap >= block => {
                return Err(InputError::new(format!(
                    "the rows of `{name}` are mostly {usual_gap} days apart, but not all by whole blocks of `aggregate = {block}`, so it is unclear which days each one sums; say so with `period`, space them evenly, or give running totals and `cumulative = true`"
                )));
            }
            None => Period::Days(1),
        };
        let mut notes = std::mem::take(&mut series.notes);
        notes.extend(warnings::of_codes(&series));
        notes.extend(
            fields
                .get("step")
                .filter(|_| periods.period.is_none())
                .and_then(|node| warnings::of_step_name(node.text("step").ok()?)),
        );
        if is_flow {
            notes.extend(warnings::of_periods(&series, &periods, period, usual_gap, aggregate.is_some()));
        }
        if periods.absent_is_zero == Some(true) {
            periods.fill_absent(period, &mut series, is_cumulative);
        }

        let mut spans: Vec<Span> = Vec::new();
        for &(time, _) in &series.values {
            let (previous, span) =
                (spans.last().map(|span| span.last), periods.span(period, time, spans.last().map(|span| span.last)));
            if previous >= Some(span.first) && (is_flow || is_cumulative) {
                let at = add_days(UNIX_EPOCH, time)
                    .filter(|_| series.is_dated)
                    .map_or(time.to_string(), |date| date.to_string());
                return Err(fields
                    .get("period")
                    .unwrap_or(node)
                    .error(format!("by this `period`, the row of {at} in `{name}` overlaps the one before")));
            }
            spans.push(if is_flow || is_cumulative {
                span
            } else {
                Span { first: span.named, last: span.named, ..span }
            });
        }
        let (start, has_periods) =
            (spans[0].first, periods.period.is_some() || periods.dated_at_end == Some(true) || aggregate.is_none());
        if spans[spans.len() - 1].last - start > MAX_DAYS + block {
            return Err(node.error(format!("the rows of `{name}` span over the limit of {MAX_DAYS} days")));
        }
        let observation = |(span, &(_, count)): (&Span, &(i64, f64))| Observation {
            day: if has_periods { span.last } else { span.named } - start,
            count,
            window: Window { before: is_flow.then_some(span.first - 1 - start), last: span.last - start },
        };
        let mut rows: Vec<_> = spans.iter().zip(&series.values).map(observation).collect();
        if let Some(node) = fields.get("cumulative").filter(|_| is_cumulative) {
            to_rises(&mut rows).map_err(|fall| {
                node.error(format!("`cumulative` says that `{name}` is a running total, but {fall}"))
            })?;
        }
        let usual_days = match period {
            Period::Days(1) if is_cumulative => spacing,
            Period::Days(days) => days,
            Period::Month => 30,
            Period::SinceLast => usual_gap,
        };
        let usual_window = match is_flow || is_cumulative {
            true if has_periods || is_cumulative => Window { before: Some(-usual_days), last: 0 },
            true => Window { before: Some(-1), last: usual_days - 1 },
            false => Window { before: None, last: 0 },
        };
        let mut until = rows[rows.len() - 1].day;
        if let Some(node) = fields.get("until") {
            let day = match series.is_dated {
                true => date_column::days_between(UNIX_EPOCH, date_column::read(node, "until")?),
                false => {
                    periods
                        .span(period, node.real("until", &Domain::Int(-Domain::LONGEST, Domain::LONGEST))? as i64, None)
                        .named
                }
            };
            if day < spans[0].named && aggregate.is_some() {
                return Err(node.error("`until` is before the first row, which leaves nothing to fit"));
            }
            // A row that is fitted may cover later days, as a weekly sum does.
            let covered = spans.iter().take_while(|span| span.named <= day).map(|span| span.last);
            until = until.min(covered.fold(day, i64::max) - start);
        }
        // Rows that are as long as a block are compared one by one.
        let aggregate =
            if has_periods && is_flow && block <= usual_days + i64::from(period == Period::Month) { 1 } else { block };
        let (first_date, distance) = (add_days(UNIX_EPOCH, start).filter(|_| series.is_dated), Distance::Sqrt);
        let series = ObservedSeries {
            rows,
            first_day: 0,
            until,
            matched,
            aggregate,
            distance,
            is_cumulative,
            start,
            first_date,
            usual_window,
            has_periods,
        };
        Ok(Self { name, notes, series })
    }

    /// The number of days that have a count.
    pub fn observations(&self) -> usize {
        self.series.rows.len()
    }

    /// The sum of the counts. For a running total, its last value.
    pub fn total(&self) -> f64 {
        self.series.rows.iter().map(|row| row.count).sum()
    }

    /// The date of the first row.
    pub fn first_date(&self) -> Option<String> {
        self.series.date(self.series.first_day)
    }

    /// The date of the last row.
    pub fn last_date(&self) -> Option<String> {
        self.series.date(self.series.last_day())
    }
}

/// Replaces running totals by their rises. The error describes totals that fall by half.
fn to_rises(rows: &mut [Observation]) -> Result<(), String> {
    let (highest, mut previous_day, mut total) =
        (rows.iter().fold(0.0, |highest, row| row.count.max(highest)), None, 0.0);
    for row in rows {
        row.window.before = previous_day.replace(row.day);
        (row.count, total) = (row.count - total, row.count);
    }
    if total < highest / 2.0 { Err(format!("it falls from {highest} to {total}")) } else { Ok(()) }
}

impl ObservedSeries {
    /// Makes day 0 the earlier day `start`, which another series covers.
    pub(crate) fn start_at(&mut self, start: i64) {
        let days = self.start - start;
        self.rows.iter_mut().for_each(|row| (row.day, row.window) = (row.day + days, row.window.later_by(days)));
        (self.first_day, self.until, self.start) = (self.first_day + days, self.until + days, start);
        self.first_date = self.first_date.and(add_days(UNIX_EPOCH, start));
    }

    /// The rows that are fitted, and those that are held out.
    pub fn split(&self) -> (&[Observation], &[Observation]) {
        self.rows.split_at(self.rows.partition_point(|row| row.day <= self.until))
    }

    /// A day's date or, without dates, its number as a step.
    pub fn label(&self, day: i64) -> String {
        self.date(day).unwrap_or_else(|| format!("step {}", self.start + day))
    }

    /// The day of the last row.
    pub fn last_day(&self) -> i64 {
        self.rows[self.rows.len() - 1].day
    }

    /// The date of a day, as in `2020-04-15`, if the data have dates.
    pub fn date(&self, day: i64) -> Option<String> {
        Some(add_days(self.first_date?, day)?.to_string())
    }

    /// The row for a day, if there is one.
    pub fn on(&self, day: i64) -> Option<&Observation> {
        self.rows.binary_search_by_key(&day, |row| row.day).ok().map(|index| &self.rows[index])
    }

    /// The window of a day's row. A day without a row gets the usual window.
    pub fn window(&self, day: i64) -> Window {
        self.on(day).map_or(self.usual_window.later_by(day), |row| row.window)
    }
}
