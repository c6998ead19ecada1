//! Works out the days that each row of counts covers, from `period`, `dated` and `absent`.

use jiff::{ToSpan, civil::Date};

use crate::{
    InputError,
    document::Table,
    table::date_column::{UNIX_EPOCH, add_days, days_between},
    time_series::{Layout, TimeSeries, first_weekday},
};

const DAYS_PER_MONTH: f64 = 365.25 / 12.0;

#[derive(Clone, Copy, PartialEq)]
pub enum Period {
    Days(i64),
    Month,
    SinceLast,
}

/// A row's days, counted from 1970-01-01 or from step 0.
#[derive(Clone, Copy)]
pub struct Span {
    pub first: i64,
    pub last: i64,
    /// The day that the row itself names.
    pub named: i64,
}

/// What the experiment says about the days of its rows.
#[derive(Clone, Copy)]
pub struct Periods {
    pub period: Option<Period>,
    /// Whether a row's date is the last day of its period, if `dated` says.
    pub dated_at_end: Option<bool>,
    /// Whether a day without a row has a count of 0, if `absent` says.
    pub absent_is_zero: Option<bool>,
    is_dated: bool,
    /// Whether the times are the numbers of periods, and not of days.
    is_numbered: bool,
}

fn date_of(day: i64) -> Date {
    add_days(UNIX_EPOCH, day).expect("dates are of a few centuries")
}

fn months_later(day: i64, months: i64) -> i64 {
    days_between(UNIX_EPOCH, date_of(day) + months.months())
}

impl Periods {
    /// Reads the keys, and sums a list of cases by period.
    pub fn read(fields: &Table, series: &mut TimeSeries) -> Result<Self, InputError> {
        let choice = |key, choices: &[&str]| fields.get(key).map(|node| node.choice(key, choices)).transpose();
        let period = choice("period", &["day", "week", "month", "since_last"])?.map(|name| match name.as_str() {
            "day" => Period::Days(1),
            "week" => Period::Days(7),
            "month" => Period::Month,
            _ => Period::SinceLast,
        });
        let mut periods = Self {
            period,
            dated_at_end: choice("dated", &["start", "end"])?.map(|name| name == "end"),
            absent_is_zero: choice("absent", &["missing", "zero"])?.map(|name| name == "zero"),
            is_dated: series.is_dated,
            is_numbered: !series.is_dated && matches!(period, Some(Period::Days(_) | Period::Month)),
        };
        if series.is_in_weeks {
            if let Some(node) = fields.get("period").filter(|_| period != Some(Period::Days(7))) {
                return Err(node.error("rows with a year and a week have the `period` \"week\""));
            }
            (periods.period, periods.dated_at_end) = (Some(Period::Days(7)), Some(false));
        }
        if Layout::read(fields)? == Layout::Lines {
            periods.period.get_or_insert(Period::Days(1));
            (periods.dated_at_end, periods.absent_is_zero) = (Some(false), periods.absent_is_zero.or(Some(true)));
            let first_day = first_weekday(fields)?;
            for (time, _) in series.values.iter_mut().filter(|_| series.is_dated) {
                *time -= i64::from(match periods.period {
                    Some(Period::Days(7)) => date_of(*time).weekday().since(first_day),
                    Some(Period::Month) => date_of(*time).day() - 1,
                    _ => 0,
                });
            }
            series.values.dedup_by(|later, earlier| {
                earlier.1 += if later.0 == earlier.0 { later.1 } else { 0.0 };
                later.0 == earlier.0
            });
        }
        Ok(periods)
    }

    /// The days of the row at `time`. `previous` is the last day of the row before.
    pub fn span(&self, period: Period, time: i64, previous: Option<i64>) -> Span {
        let (at_end, month_start) =
            (self.dated_at_end == Some(true), |month: i64| (month as f64 * DAYS_PER_MONTH).round() as i64);
        let (first, last) = match period {
            Period::SinceLast => (previous.map_or(time, |last| last + 1), time),
            Period::Days(days) if self.is_numbered => (time * days, (time + 1) * days - 1),
            Period::Days(days) if at_end => (time + 1 - days, time),
            Period::Days(days) => (time, time + days - 1),
            Period::Month if self.is_numbered => (month_start(time), month_start(time + 1) - 1),
            // The first and the last day of a month can only mean that month.
            Period::Month if date_of(time + 1).day() == 1 || at_end && date_of(time).day() != 1 => {
                (months_later(time + 1, -1), time)
            }
            Period::Month => (time, months_later(time, 1) - 1),
        };
        Span {
            first,
            last,
            named: if !self.is_numbered {
                time
            } else if at_end {
                last
            } else {
                first
            },
        }
    }

    /// The time of the row that would follow the one at `time`.
    fn next_time(&self, period: Period, time: i64) -> i64 {
        match period {
            Period::Days(days) if !self.is_numbered => time + days,
            Period::Month if self.is_dated && date_of(time + 1).day() == 1 => months_later(time + 1, 1) - 1,
            Period::Month if self.is_dated => months_later(time, 1),
            _ => time + 1,
        }
    }

    /// Adds a row of no cases for each period that has no row.
    pub fn fill_absent(&self, period: Period, series: &mut TimeSeries, is_cumulative: bool) {
        let mut filled = Vec::new();
        for &[(time, value), (next_row, _)] in series.values.array_windows() {
            let times = std::iter::successors(Some(time), |&time| Some(self.next_time(period, time))).skip(1);
            let absent =
                times.take_while(|&time| time < next_row).filter(|time| series.unknown.binary_search(time).is_err());
            filled.extend(absent.map(|time| (time, if is_cumulative { value } else { 0.0 })));
        }
        series.values.extend(filled);
        series.values.sort_by_key(|&(time, _)| time);
    }
}
