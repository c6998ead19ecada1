//! A row for each point and step: the mean and quantiles of each count over the recorded runs.
//!
//! Runs come one after another, and a row needs one step of them all. So a point's counts are spooled, and read back
//! for a window of steps at a time.

use std::path::PathBuf;

use epigrid_core::{Column, ColumnType, Value};

use super::{
    spool::Spool,
    summary::{QUANTILES, statistic_columns},
    whole_number,
};
use crate::{error::Result, statistics::Distribution, watch::Watch};

/// The most values, and the most steps, in a window.
const WINDOW_VALUES: usize = 1 << 22;
const WINDOW_STEPS: usize = 1 << 12;

pub struct Curves {
    every: u64,
    /// Each count's place in a step's row, and whether it counts events.
    counts: Vec<(usize, bool)>,
    spool: Spool,
    /// For each run of the point, how many steps are spooled and which was the last.
    runs: Vec<(u32, u32)>,
    window: Vec<Distribution>,
}

impl Curves {
    /// The counts among a step's outputs, and their places.
    pub fn counts(outputs: &[Column]) -> impl Iterator<Item = (usize, &Column)> {
        outputs.iter().enumerate().filter(|(_, column)| column.kind == ColumnType::Int)
    }

    /// The columns that [`Self::end_point`] gives.
    pub fn columns(outputs: &[Column]) -> Vec<Column> {
        let statistics = Self::counts(outputs).flat_map(|(_, column)| {
            statistic_columns(column, &["mean", QUANTILES[0].0, QUANTILES[1].0, QUANTILES[2].0])
        });
        [whole_number("replicas", "The runs whose series were recorded.")].into_iter().chain(statistics).collect()
    }

    /// What does not fit in memory goes to a nameless file in `scratch`.
    pub fn new(scratch: PathBuf, outputs: &[Column], every: u64) -> Self {
        Self {
            every,
            counts: Self::counts(outputs).map(|(place, column)| (place, column.counts_events)).collect(),
            spool: Spool::new(scratch),
            runs: Vec::new(),
            window: Vec::new(),
        }
    }

    pub fn start_run(&mut self) {
        self.runs.push((0, 0));
    }

    pub fn add_step(&mut self, step: u64, row: &[Value]) -> Result<()> {
        if let Some((steps, last)) = self.runs.last_mut() {
            (*steps, *last) = (*steps + 1, step as u32);
        }
        self.spool
            .push(self.counts.iter().map(|&(place, _)| row.get(place).and_then(Value::number).unwrap_or(f64::NAN)))
    }

    /// Visits each step of the runs so far, and forgets them.
    pub fn end_point(&mut self, watch: &Watch, mut visit: impl FnMut(u64, &[Value]) -> Result<()>) -> Result<()> {
        let Some(last) = self.runs.iter().map(|&(_, last)| u64::from(last)).max() else { return Ok(()) };
        let (width, rows, every) = (self.counts.len(), last.div_ceil(self.every) as usize + 1, self.every);
        let step_of = |row: usize| (row as u64 * every).min(last);
        let window_rows = (WINDOW_VALUES / (self.runs.len() * width)).clamp(1, WINDOW_STEPS);
        let mut row = Vec::new();
        for first in (0..rows).step_by(window_rows) {
            let window = first..rows.min(first + window_rows);
            self.gather(window.clone(), step_of, watch)?;
            for (index, counts) in window.zip(self.window.chunks_mut(width)) {
                row.clear();
                row.push((self.runs.len() as u64).into());
                for count in counts {
                    let sorted = count.sorted();
                    row.push(sorted.as_ref().map(|sorted| sorted.mean()).into());
                    row.extend(QUANTILES.map(|(_, share)| sorted.as_ref().map(|sorted| sorted.quantile(share)).into()));
                }
                visit(step_of(index), &row)?;
            }
        }
        self.runs.clear();
        self.spool.clear();
        Ok(())
    }

    /// Fills the window. A run that has ended keeps its last counts, and has no more events.
    fn gather(&mut self, rows: std::ops::Range<usize>, step_of: impl Fn(usize) -> u64, watch: &Watch) -> Result<()> {
        let (width, mut start) = (self.counts.len(), 0);
        self.window.clear();
        self.window.resize(rows.len() * width, Distribution::default());
        for &(steps, last) in &self.runs {
            watch.check()?;
            let (steps, own) = (steps as usize, |row: usize| row.min(steps as usize - 1));
            let spooled =
                self.spool.read((start + own(rows.start)) * width..(start + own(rows.end - 1) + 1) * width)?;
            for (row, window) in rows.clone().zip(self.window.chunks_mut(width)) {
                let (values, has_ended) =
                    (&spooled[(own(row) - own(rows.start)) * width..], step_of(row) > last.into());
                for ((distribution, &value), &(_, is_event)) in window.iter_mut().zip(values).zip(&self.counts) {
                    if !value.is_nan() {
                        distribution.add(if has_ended && is_event { 0.0 } else { value });
                    }
                }
            }
            start += steps;
        }
        Ok(())
    }
}
