//! The statistics of a run's steps so far, for the page's chart. They are downsampled to keep memory bounded.

/// Above this many rows, every second row is dropped.
const MAX_ROWS: usize = 1024;

/// One step's statistics as numbers: true is 1, and a null value is `None`.
pub type Row = Vec<Option<f64>>;

/// Row `i` belongs to step `i * every`.
pub struct History {
    rows: Vec<Row>,
    every: u64,
    /// How many of the rows the page has already received.
    sent: usize,
}

impl History {
    pub fn new() -> Self {
        Self { rows: Vec::new(), every: 1, sent: 0 }
    }

    /// Stores the row if `step` is a multiple of `every`. It replaces an earlier row of the same step.
    pub fn record(&mut self, step: u64, row: impl FnOnce() -> Row) {
        if !step.is_multiple_of(self.every) {
            return;
        }
        self.rows.truncate((step / self.every) as usize);
        self.sent = self.sent.min(self.rows.len());
        self.rows.push(row());
        if self.rows.len() > MAX_ROWS {
            self.rows = self.rows.drain(..).step_by(2).collect();
            (self.every, self.sent) = (2 * self.every, 0);
        }
    }

    /// Returns what the page must do to catch up: keep its first `kept` rows, and append `rows`.
    pub fn take_update(&mut self) -> serde_json::Value {
        let kept = std::mem::replace(&mut self.sent, self.rows.len());
        serde_json::json!({ "every": self.every, "kept": kept, "rows": self.rows[kept..] })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_page_that_applies_each_update_has_evenly_spaced_steps_and_never_too_many() {
        let (mut history, mut seen) = (History::new(), Vec::new());
        for step in 0..100_000 {
            history.record(step, || vec![None]);
            // A click records the same step a second time.
            history.record(step, || vec![Some(step as f64)]);
            if step % 777 == 0 {
                let update = history.take_update();
                seen.truncate(update["kept"].as_u64().unwrap() as usize);
                seen.extend(update["rows"].as_array().unwrap().iter().map(|row| row[0].as_f64().unwrap() as u64));
                let every = update["every"].as_u64().unwrap() as usize;
                assert_eq!(seen, (0..=step).step_by(every).collect::<Vec<_>>());
                assert!(seen.len() <= MAX_ROWS && seen.len() as u64 > step.min(MAX_ROWS as u64 / 2));
            }
        }
    }
}
