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
            let level = Some(self.evaluate(&report.matched)).filter(|level| level.is_finite()).unwrap_or(0.0);
            if self.history.step == 0 {
                self.reported[index].restart(report, shares, level);
            }
            self.reported[index].add_day(report, shares, level);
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
        let (report, events) = (&self.scenario.schema().study.reports[series], &self.reported[series]);
        let recent = &events.by_day[..report.most_days as usize];
        let (count, is_daily) = match (report.counted, days) {
            (Counted::Stock, _) => (recent[recent.len() - 1], true),
            (Counted::RiseOfStock, None) => (events.total, false),
            _ if step < 0 => (0.0, days == Some(1)),
            (_, None) => (events.total, false),
            (_, Some(days)) => (recent[recent.len() - days as usize..].iter().sum(), days == 1),
        };
        let factor =
            if is_daily { report.weekday_factor(self.params(), self.scenario.day_of_step_zero() + step) } else { 1.0 };
        factor * (self.evaluate(&report.scale) * count.max(0.0) + self.evaluate(&report.background))
    }

    /// The noise of a series in the latest step.
    #[doc(hidden)]
    #[inline]
    pub fn noise(&self, series: usize) -> Noise {
        self.scenario.schema().study.reports[series].noise.evaluate(|formula| self.evaluate(formula))
    }
}
