//! The observed series of a calibration: what each count measures in a run, and how the two are compared.
//!
//! A run has a *level* on each day: the number of people in a state, or the number of events so far. Each count is
//! either the level on one day, or the rise of the level between two days. Days are counted from the first row.

use epigrid_core::Column;
use jiff::civil::Date;

use crate::{
    InputError,
    document::Node,
    table::date_column::{UNIX_EPOCH, add_days},
    time_series::TimeSeries,
};

/// The data of a calibration.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Counts {
    /// The name of the column of counts.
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
    /// The last day that is fitted. Later days are held out.
    pub until: i64,
    /// Counts are summed over blocks of this many days before they are compared.
    pub aggregate: i64,
    /// The scale on which they are compared.
    pub distance: Distance,
    pub(crate) first_date: Option<Date>,
    /// The window of a typical row on day 0.
    usual_window: Window,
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
    fn later_by(self, days: i64) -> Self {
        Self { before: self.before.map(|before| before + days), last: self.last + days }
    }
}

/// The scale on which a run is compared with the counts. The distance is the root mean squared difference on it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Distance {
    /// Square roots, on which small and large counts have about the same noise.
    Sqrt,
    /// The counts themselves, so that the peak dominates.
    Linear,
    /// The logarithm of 1 + the count, so that the tails weigh as much as the peak.
    Log,
}

impl Distance {
    /// In the order of the variants.
    const NAMES: [&str; 3] = ["sqrt", "linear", "log"];

    pub(crate) fn name(self) -> &'static str {
        Self::NAMES[self as usize]
    }

    /// A count on this scale. A count that a correction has made negative is taken as 0.
    pub fn transform(self, count: f64) -> f64 {
        match self {
            Self::Sqrt => count.max(0.0).sqrt(),
            Self::Linear => count.max(0.0),
            Self::Log => libm::log1p(count.max(0.0)),
        }
    }

    pub(super) fn read(node: &Node) -> Result<Self, InputError> {
        let name = node.choice("distance", &Self::NAMES)?;
        Ok([Self::Linear, Self::Log].into_iter().find(|distance| distance.name() == name).unwrap_or(Self::Sqrt))
    }
}

impl Counts {
    /// Works out each row's window. `cumulative` is the node that declares the counts a running total, if any does.
    pub(super) fn new(
        TimeSeries { name, is_dated, values: counts, mut notes }: TimeSeries,
        matched: &Column,
        cumulative: Option<&Node>,
        aggregate: i64,
    ) -> Result<Self, InputError> {
        let start = counts[0].0;
        let mut gaps: Vec<_> = counts.array_windows().map(|[earlier, later]| later.0 - earlier.0).collect();
        gaps.sort_unstable();
        let spacing = gaps.iter().copied().reduce(num_integer::gcd).unwrap_or(1);
        let usual_gap = gaps.get(gaps.len().saturating_sub(1) / 2).copied().unwrap_or(1);
        let one_day = Window { before: Some(-1), last: 0 };
        let usual_window = match (cumulative, matched.counts_events) {
            (Some(_), _) => Window { before: Some(-spacing), last: 0 },
            (None, true) if spacing % aggregate == 0 => Window { before: Some(-1), last: aggregate - 1 },
            (None, true) if usual_gap >= aggregate => {
                return Err(InputError::new(format!(
                    "the rows of `{name}` are mostly {usual_gap} days apart, but not all by whole blocks of `aggregate = {aggregate}`, so it is unclear which days each one sums; space them evenly, or give running totals and `cumulative = true`"
                )));
            }
            (None, true) => one_day,
            (None, false) => Window { before: None, last: 0 },
        };
        if usual_window == one_day && usual_gap > 1 {
            notes.push(format!(
                "The rows are mostly {usual_gap} days apart, and each is taken as the count of one day. If it is the sum of {usual_gap}, say `aggregate = {usual_gap}`."
            ));
        }
        let observation = |day, count| Observation { day, count, window: usual_window.later_by(day) };
        let mut rows: Vec<_> = counts.iter().map(|&(time, count)| observation(time - start, count)).collect();
        if let Some(node) = cumulative {
            let highest = rows.iter().fold(0.0, |highest, row| row.count.max(highest));
            let (mut previous_day, mut total) = (None, 0.0);
            for row in &mut rows {
                row.window.before = previous_day.replace(row.day);
                (row.count, total) = (row.count - total, row.count);
            }
            if total < highest / 2.0 {
                return Err(node.error(format!(
                    "`cumulative` says that `{name}` is a running total, but it falls from {highest} to {total}"
                )));
            }
        }
        let (until, first_date) = (rows[rows.len() - 1].day, add_days(UNIX_EPOCH, start).filter(|_| is_dated));
        let series = ObservedSeries { rows, until, aggregate, distance: Distance::Sqrt, first_date, usual_window };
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
        self.series.date(0)
    }

    /// The date of the last row.
    pub fn last_date(&self) -> Option<String> {
        self.series.date(self.series.last_day())
    }
}

impl ObservedSeries {
    /// Ends the fit at `day`, or later if a row up to that day covers later days, as a weekly sum does.
    pub(super) fn hold_out_after(&mut self, day: i64) {
        let covered = self.rows.iter().take_while(|row| row.day <= day).map(|row| row.window.last);
        self.until = covered.fold(day, i64::max).min(self.last_day());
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
