//! Which steps a series records. With `every = 10`, a run that ends at step 25 has rows for steps 0, 10, 20 and 25.

use std::sync::Arc;

use epigrid_experiment::Series;

#[derive(Clone)]
pub(crate) enum RecordedSteps {
    Every(u32),
    /// Ascending steps from 0 to beyond the longest run.
    Listed(Arc<[u32]>),
}

impl RecordedSteps {
    /// The steps of `per_decade` are 0 and the powers 10^(k / `per_decade`), rounded. Stored series depend on this.
    pub fn of(series: Series) -> Self {
        const DECADES: u32 = 9;
        let Some(per_decade) = series.per_decade else { return Self::Every(series.every as u32) };
        let power = |k: u32| libm::round(libm::pow(10.0, f64::from(k) / f64::from(per_decade))) as u32;
        let mut steps: Vec<_> = [0].into_iter().chain((0..=DECADES * per_decade).map(power)).collect();
        steps.dedup();
        Self::Listed(steps.into())
    }

    pub fn rows(&self, last_step: u32) -> usize {
        last_step.checked_sub(1).map_or(0, |before| self.rows_until(before)) + 1
    }

    /// The number of rows up to `last_step` in the series of a longer run.
    pub fn rows_until(&self, last_step: u32) -> usize {
        match self {
            Self::Every(every) => (last_step / every) as usize + 1,
            Self::Listed(steps) => steps.partition_point(|&step| step <= last_step),
        }
    }

    /// The step of a row in a run that ends at `last_step`.
    #[inline]
    pub fn step(&self, row: usize, last_step: u32) -> u32 {
        match self {
            Self::Every(every) => (row as u64).saturating_mul((*every).into()).min(last_step.into()) as u32,
            Self::Listed(steps) => steps.get(row).map_or(last_step, |&step| step.min(last_step)),
        }
    }
}
