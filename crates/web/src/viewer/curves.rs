//! The rows of a run's steps so far, thinned so that a run of any length takes the same memory.

/// When there are more rows than this, every other one goes.
const MOST_ROWS: usize = 1024;

/// Numbers as a page takes them: true is 1, and null is none.
pub type Row = Vec<Option<f64>>;

/// Row `i` is that of step `i * every`.
pub struct Curves {
    rows: Vec<Row>,
    every: u64,
    /// How many of the rows the tab has.
    sent: usize,
}

impl Curves {
    pub fn new() -> Self {
        Self { rows: Vec::new(), every: 1, sent: 0 }
    }

    /// Keeps the row of a step if it is due, in place of any earlier one of that step.
    pub fn note(&mut self, step: u64, row: impl FnOnce() -> Row) {
        if !step.is_multiple_of(self.every) {
            return;
        }
        self.rows.truncate((step / self.every) as usize);
        self.sent = self.sent.min(self.rows.len());
        self.rows.push(row());
        if self.rows.len() > MOST_ROWS {
            self.rows = self.rows.drain(..).step_by(2).collect();
            (self.every, self.sent) = (2 * self.every, 0);
        }
    }

    /// How many rows the tab may keep, and those that follow them.
    pub fn take_news(&mut self) -> serde_json::Value {
        let kept = std::mem::replace(&mut self.sent, self.rows.len());
        serde_json::json!({ "every": self.every, "kept": kept, "rows": self.rows[kept..] })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_tab_that_follows_the_news_has_evenly_spaced_steps_and_never_too_many() {
        let (mut curves, mut seen) = (Curves::new(), Vec::new());
        for step in 0..100_000 {
            curves.note(step, || vec![None]);
            // As after a click.
            curves.note(step, || vec![Some(step as f64)]);
            if step % 777 == 0 {
                let news = curves.take_news();
                seen.truncate(news["kept"].as_u64().unwrap() as usize);
                seen.extend(news["rows"].as_array().unwrap().iter().map(|row| row[0].as_f64().unwrap() as u64));
                let every = news["every"].as_u64().unwrap() as usize;
                assert_eq!(seen, (0..=step).step_by(every).collect::<Vec<_>>());
                assert!(seen.len() <= MOST_ROWS && seen.len() as u64 > step.min(MOST_ROWS as u64 / 2));
            }
        }
    }
}
