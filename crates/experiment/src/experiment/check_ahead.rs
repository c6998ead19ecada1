//! Looks for expressions that would fail runs, before any run is made.

use super::Experiment;
use crate::{InputError, calibration::observed_series};

/// The steps that are checked, over all points. What lies beyond fails only the runs that get there.
const MAX_CHECKED_STEPS: u64 = 2_000_000;
/// Building a point takes about as long as checking this many steps.
const STEPS_PER_POINT: u64 = 100;

impl Experiment {
    pub(super) fn check_ahead(&self) -> Result<(), InputError> {
        let has_forcing = !self.spec.forcing.is_empty();
        if !has_forcing && (self.schema().definition.is_empty() || self.spec.interventions.named.is_empty()) {
            return Ok(());
        }
        let last_step = self
            .calibration()
            .map_or(self.max_steps(), |fit| (observed_series(fit).last_day() + fit.offset).max(0) as u64);
        let steps = if has_forcing { last_step.min(MAX_CHECKED_STEPS / 2) } else { 0 };
        let cost = steps * self.spec.forcing.lines().count() as u64
            + STEPS_PER_POINT * (1 + self.spec.interventions.named.len() as u64);
        let stride = (self.points() as u64 * cost).div_ceil(MAX_CHECKED_STEPS) as usize;
        for index in (0..self.points()).step_by(stride).chain((stride > 1).then(|| self.points() - 1)) {
            let Err(problem) = self.point(index)?.scenario().check_ahead(steps) else { continue };
            let context = (self.points() > 1).then(|| format!(" (at the point with {})", self.describe(index)));
            let mut entries = self.spec.document.entries("forcing")?.iter();
            let at_fault = entries.find(|entry| problem.contains(&format!(" on `{}`", entry.key)));
            let message = problem + &context.unwrap_or_default();
            return Err(at_fault.map_or_else(|| InputError::new(&message), |entry| entry.node.error(&message)));
        }
        Ok(())
    }
}
