//! The limits that an output cannot pass. An interval from Student's t can reach beyond them, and is cut there.

use epigrid_core::Role;
use epigrid_runner::internal::NumericOutput;

#[derive(Clone, Copy)]
pub struct OutputLimits {
    low: f64,
    high: f64,
}

impl OutputLimits {
    /// No count is negative and no share is above 1, until a run shows otherwise.
    pub fn of(output: &NumericOutput) -> Self {
        let is_share = output.is_flag() || output.column.role == Some(Role::AttackRate);
        Self { low: 0.0, high: if is_share { 1.0 } else { f64::INFINITY } }
    }

    /// Lifts a limit that a run has passed. With reinfections, for example, an attack rate can be above 1.
    pub fn observe(&mut self, value: f64) {
        if value < self.low {
            self.low = f64::NEG_INFINITY;
        } else if value > self.high {
            self.high = f64::INFINITY;
        }
    }

    pub fn clip(self, estimate: [Option<f64>; 3]) -> [Option<f64>; 3] {
        estimate.map(|number| number.map(|number| number.clamp(self.low, self.high)))
    }
}
