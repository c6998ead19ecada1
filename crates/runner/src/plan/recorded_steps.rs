//! Which steps a series records. With `every = 10`, a run that ends at step 25 has rows for steps 0, 10, 20 and 25.

#[derive(Clone, Copy)]
pub(crate) struct RecordedSteps {
    pub(super) every: u32,
}

impl RecordedSteps {
    pub fn rows(self, last_step: u32) -> usize {
        last_step.div_ceil(self.every) as usize + 1
    }

    /// The number of rows up to `last_step` in the series of a longer run.
    pub fn rows_until(self, last_step: u32) -> usize {
        (last_step / self.every) as usize + 1
    }

    pub fn step(self, row: usize, last_step: u32) -> u32 {
        (row as u64).saturating_mul(self.every.into()).min(last_step.into()) as u32
    }

    /// The next step to record after this one, unless the run ends first.
    pub fn after(self, step: u64) -> u64 {
        step + u64::from(self.every)
    }
}
