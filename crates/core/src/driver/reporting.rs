//! Following a run's [`Report`]s from step to step, to give the counts that are expected to be reported.

use super::Run;
use crate::study::{Counted, Noise, Report};

/// The events of one report, by the day on which they are reported.
#[derive(Clone, Default)]
pub(super) struct ReportedEvents {
    /// The latest `most_days`, which end with today, and then the days on which reports are still due.
    by_day: Vec<f64>,
    /// The sum from step 0 up to today.
    total: f64,
    /// The matched column in the latest step.
    level: f64,
}

impl ReportedEvents {
    /// Adds a step in which the matched column is at `level`.
    #[inline]
    pub fn observe(&mut self, report: &Report, delay_shares: &[f64], level: f64, step: u64) {
        let level = if level.is_finite() { level } else { 0.0 };
        if step == 0 {
            self.restart(report, delay_shares, level);
        }
        self.add_day(report, delay_shares, level);
    }

    /// Like `clone_from`, without allocating.
    #[inline]
    pub fn copy_from(&mut self, other: &Self) {
        self.by_day.copy_from_slice(&other.by_day);
        (self.total, self.level) = (other.total, other.level);
    }

    fn restart(&mut self, report: &Report, delay_shares: &[f64], level: f64) {
        self.by_day.clear();
        self.by_day.resize(report.most_days as usize - 1 + delay_shares.len(), 0.0);
        (self.total, self.level) = (if report.counted == Counted::RiseOfStock { level } else { 0.0 }, level);
        if report.counted == Counted::Stock {
            // A stock is taken to have been constant before step 0. The next call shifts these by a day.
            let mut still_due = level;
            for (day, share) in self.by_day[report.most_days as usize..].iter_mut().zip(delay_shares) {
                still_due -= level * share;
                *day = still_due;
            }
        }
    }

    #[inline]
    fn add_day(&mut self, report: &Report, delay_shares: &[f64], level: f64) {
        let previous = std::mem::replace(&mut self.level, level);
        let (events, today) = (
            if report.counted == Counted::RiseOfStock { level - previous } else { level },
            report.most_days as usize - 1,
        );
        if self.by_day.len() > 1 {
            self.by_day.copy_within(1.., 0);
        }
        *self.by_day.last_mut().expect("today is kept") = 0.0;
        self.by_day[today..].iter_mut().zip(delay_shares).for_each(|(day, share)| *day += events * share);
        self.total += self.by_day[today];
    }
}

impl Run {
    #[inline]
    pub(super) fn update_reports(&mut self) {
        for (index, (report, shares)) in self.scenario.reports().enumerate() {
            let level = self.evaluate(&report.matched);
            self.reported[index].observe(report, shares, level, self.history.step);
        }
    }

    /// Whether a run without cases is still within its fitted days, or has delayed reports to come.
    pub(super) fn has_more_to_report(&self) -> bool {
        let (step, quiet_steps) = (self.history.step, self.history.step - self.history.last_active_step);
        self.scenario.past().is_some_and(|past| step < past.until)
            || self.scenario.reports().any(|(_, delay_shares)| quiet_steps < delay_shares.len() as u64)
    }

    /// The expected count of a row of a series that covers so many `days`, or else all since step 0. The row ends at
    /// `step`, which is the latest one or, while that is step 0, an earlier one.
    #[doc(hidden)]
    #[inline]
    pub fn expected_count(&self, series: usize, days: Option<u32>, step: i64) -> f64 {
        self.expectation(series, days, step)(&self.reported[series])
    }

    /// [`Self::expected_count`] as a function of the events.
    #[inline]
    pub(super) fn expectation(&self, series: usize, days: Option<u32>, step: i64) -> impl Fn(&ReportedEvents) -> f64 {
        let report = &self.scenario.schema().study.reports[series];
        let factor = match report.counted == Counted::Stock || days == Some(1) {
            true => report.weekday_factor(self.params(), self.scenario.day_of_step_zero() + step),
            false => 1.0,
        };
        let (scale, background) = (self.evaluate(&report.scale), self.evaluate(&report.background));
        move |events| {
            let recent = &events.by_day[..report.most_days as usize];
            let count = match (report.counted, days) {
                (Counted::Stock, _) => recent[recent.len() - 1],
                (Counted::RiseOfStock, None) => events.total,
                _ if step < 0 => 0.0,
                (_, None) => events.total,
                (_, Some(days)) => recent[recent.len() - days as usize..].iter().sum(),
            };
            factor * (scale * count.max(0.0) + background)
        }
    }

    /// The noise of a series in the latest step.
    #[doc(hidden)]
    #[inline]
    pub fn noise(&self, series: usize) -> Noise {
        self.scenario.schema().study.reports[series].noise.evaluate(|formula| self.evaluate(formula))
    }
}
