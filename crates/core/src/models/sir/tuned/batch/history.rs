//! What a simulation's earlier runs say about whether a lockstep would be quicker for its next ones.

use super::lockstep::MAX_INFECTIONS;
use crate::Size;

/// So many runs are first made on their own. After that, at most one in so many may be too large for a lockstep.
const TRIAL_RUNS: u64 = 8;
/// A step in lockstep saves about as much time as it takes to copy this many cells into the lockstep.
const CELLS_PER_STEP: u64 = 4096;
/// The caller may abandon a batch at any time, and the runs that were computed ahead are then lost. So a lockstep has
/// only enough runs to make about this many steps in all, but never so few that it would often lack words.
const STEPS_AHEAD: u64 = 2048;
const FEWEST_RUNS: u64 = 12;

#[derive(Default)]
pub struct History {
    runs: u64,
    steps: u64,
    /// The runs that outgrew a lockstep or would have, and whether the current run is one of them.
    large_runs: u64,
    is_large: bool,
}

impl History {
    pub fn start_run(&mut self) {
        (self.runs, self.is_large) = (self.runs + 1, false);
    }

    /// Counts a step that follows one with this many `infections`.
    #[inline]
    pub fn add_step(&mut self, infections: u64) {
        self.steps += 1;
        if infections > MAX_INFECTIONS.into() {
            self.mark_large();
        }
    }

    #[inline]
    pub fn mark_large(&mut self) {
        self.large_runs += u64::from(!std::mem::replace(&mut self.is_large, true));
    }

    /// How many runs are worth computing ahead.
    pub fn runs_ahead(&self) -> usize {
        (STEPS_AHEAD * self.runs / self.steps.max(1)).max(FEWEST_RUNS) as usize
    }

    pub fn favors_lockstep(&self, size: Size) -> bool {
        self.runs >= TRIAL_RUNS * self.large_runs.max(1) && self.steps / self.runs >= size.cells() / CELLS_PER_STEP
    }
}
