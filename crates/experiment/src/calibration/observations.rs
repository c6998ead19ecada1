//! What each count observes of a run.
//!
//! A run has a *level* on each day: the count of a state, or the events so far. Every count is the level on one day, or
//! its rise between two.

use epigrid_core::Column;
use jiff::civil::Date;

use super::counts::{EPOCH, Rows};
use crate::{InputError, csv::dates, error::Origin};

/// The data of a calibration. Days are counted from its first row.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Counts {
    /// The name of their column.
    pub name: String,
    /// The days that have a count, in order. There is at least one.
    #[doc(hidden)]
    pub rows: Vec<Observation>,
    /// What the user should know about how the table was read.
    pub notes: Vec<String>,
    pub(crate) first_date: Option<Date>,
    /// What a row on day 0 would observe, were it like most.
    usual: Window,
}

/// One row of the data.
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub struct Observation {
    /// Its day.
    pub day: i64,
    /// Its count, or of a running total the rise since the row before.
    pub count: f64,
    /// What it observes.
    pub window: Window,
}

/// The level on the day `last`, less that on the day `before`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Window {
    /// The last day that does not count, if any.
    pub before: Option<i64>,
    /// The last that does.
    pub last: i64,
}

impl Window {
    fn later_by(self, days: i64) -> Self {
        Self { before: self.before.map(|before| before + days), last: self.last + days }
    }
}

impl Counts {
    /// `cumulative` is where the file says so, if it does.
    pub(super) fn new(
        rows: Rows,
        matched: &Column,
        cumulative: Option<&Origin>,
        aggregate: i64,
    ) -> Result<Self, InputError> {
        let Rows { name, is_dated, counts, mut notes } = rows;
        let start = counts[0].0;
        let spacing = counts.iter().fold(0, |spacing, (time, _)| greatest_common_divisor(spacing, time - start)).max(1);
        let mut gaps: Vec<_> = counts.array_windows().map(|[earlier, later]| later.0 - earlier.0).collect();
        gaps.sort_unstable();
        let usual_gap = gaps.get(gaps.len().saturating_sub(1) / 2).copied().unwrap_or(1);
        let usual = match (cumulative, matched.counts_events) {
            (Some(_), _) => Window { before: Some(-spacing), last: 0 },
            (None, true) if spacing % aggregate == 0 => Window { before: Some(-1), last: aggregate - 1 },
            (None, true) if usual_gap >= aggregate => {
                return Err(InputError::new(format!(
                    "the rows of `{name}` are mostly {usual_gap} days apart, but not all by whole blocks of `aggregate = {aggregate}`, so it is unclear which days each one sums; space them evenly, or give running totals and `cumulative = true`"
                )));
            }
            (None, true) => Window { before: Some(-1), last: 0 },
            (None, false) => Window { before: None, last: 0 },
        };
        if usual.before == Some(-1) && usual.last == 0 && usual_gap > 1 {
            notes.push(format!(
                "The rows are mostly {usual_gap} days apart, and each is taken as the count of one day. If it is the sum of {usual_gap}, say `aggregate = {usual_gap}`."
            ));
        }
        let observe = |&(time, count): &(i64, f64)| Observation {
            day: time - start,
            count,
            window: usual.later_by(time - start),
        };
        let mut rows: Vec<_> = counts.iter().map(observe).collect();
        if let Some(origin) = cumulative {
            let highest = rows.iter().fold(0.0, |highest, row| row.count.max(highest));
            let mut previous = (None, 0.0);
            for row in &mut rows {
                (row.window.before, row.count, previous) =
                    (previous.0, row.count - previous.1, (Some(row.day), row.count));
            }
            if previous.1 < highest / 2.0 {
                return Err(origin.error(format!(
                    "`cumulative` says that `{name}` is a running total, but it falls from {highest} to {}",
                    previous.1
                )));
            }
        }
        Ok(Self { name, rows, notes, first_date: dates::add_days(EPOCH, start).filter(|_| is_dated), usual })
    }

    /// The number of days that have a count.
    pub fn observations(&self) -> usize {
        self.rows.len()
    }

    /// The sum of the counts, which of a running total is its last value.
    pub fn total(&self) -> f64 {
        self.rows.iter().map(|row| row.count).sum()
    }

    /// The day of the last row.
    #[doc(hidden)]
    pub fn last_day(&self) -> i64 {
        self.rows[self.rows.len() - 1].day
    }

    /// The date of a day, as in `2020-04-15`, if the data have dates.
    #[doc(hidden)]
    pub fn date(&self, day: i64) -> Option<String> {
        Some(dates::add_days(self.first_date?, day)?.to_string())
    }

    /// The date of the first row.
    pub fn first_date(&self) -> Option<String> {
        self.date(0)
    }

    /// The date of the last row.
    pub fn last_date(&self) -> Option<String> {
        self.date(self.last_day())
    }

    /// The row of a day, if it has one.
    #[doc(hidden)]
    pub fn on(&self, day: i64) -> Option<&Observation> {
        self.rows.binary_search_by_key(&day, |row| row.day).ok().map(|index| &self.rows[index])
    }

    /// What the count of a day observes, or would if it had one.
    #[doc(hidden)]
    pub fn window(&self, day: i64) -> Window {
        self.on(day).map_or(self.usual.later_by(day), |row| row.window)
    }
}

fn greatest_common_divisor(a: i64, b: i64) -> i64 {
    if b == 0 { a } else { greatest_common_divisor(b, a % b) }
}
