//! Epidemic curves: the rows of the curves table, for as many points and steps as the budget allows.

use epigrid_core::{Column, ColumnType};
use epigrid_experiment::Series;
use epigrid_runner::{
    Error,
    internal::{PointSeries, SweepSource},
};
use serde_json::{Value as Json, json};

use super::{estimates_json, sample_evenly, truncated};

/// Points are left out rather than giving a curve fewer steps than this.
const MIN_STEPS: usize = 80;
/// No chart can show more steps than this.
const MAX_STEPS: usize = 1500;
/// A long curve is computed this many rows at a time.
const ROWS_AT_ONCE: usize = 1 << 16;

/// Evenly spaced rows of a curves table, including its last row.
pub struct Thinned {
    stride: u64,
    pub steps: Vec<u32>,
    /// A row has the mean and then three quantiles of each count.
    rows: Vec<Vec<Option<f64>>>,
}

impl Thinned {
    pub fn new(
        source: &SweepSource<'_>,
        series: &PointSeries<'_>,
        counts: &[Column],
        wanted: usize,
    ) -> Result<Self, Error> {
        let all_rows = series.rows();
        let stride = all_rows.saturating_sub(1).div_ceil(wanted.clamp(2, MAX_STEPS)).max(1);
        let (mut steps, mut rows) = (Vec::new(), Vec::new());
        for start in (0..all_rows).step_by(ROWS_AT_ONCE) {
            let range = start..all_rows.min(start + ROWS_AT_ONCE);
            let table = source.threads.install(|| series.statistics(counts, range.clone()))?;
            for row in range.filter(|&row| row.is_multiple_of(stride) || row + 1 == all_rows) {
                steps.push(series.step(row));
                rows.push(table.iter().map(|column| column.number(row - start)).collect());
            }
        }
        Ok(Self { stride: stride as u64, steps, rows })
    }

    /// A count's line, with its 5 % and 95 % quantiles.
    pub fn band(&self, count: usize, line: Line) -> Json {
        estimates_json(self.rows.iter().map(|row| [line as usize, 1, 3].map(|at| row[4 * count + at])))
    }
}

/// The statistic that a curve's line shows, as its position among a count's four.
#[derive(Clone, Copy)]
pub enum Line {
    Mean = 0,
    Median = 2,
}

pub fn describe(column: &Column) -> Json {
    json!({ "name": truncated(&column.name), "meaning": truncated(&column.meaning) })
}

/// The curves of some of `points`, which are ascending. Returns null if the experiment records no series.
pub fn curves(source: &SweepSource<'_>, points: &[u32], budget: usize) -> Result<Json, Error> {
    let Some(Series { every, per_decade, .. }) = source.experiment.series() else { return Ok(Json::Null) };
    let counts = PointSeries::counts(source.experiment);
    let row_budget = budget / (1 + 3 * counts.len());
    let chosen = sample_evenly(points.len(), row_budget / MIN_STEPS);
    let steps_per_curve = row_budget / chosen.len();
    let (mut scan, mut curves) = (source.runs.scan()?, Vec::new());
    for point in chosen.iter().map(|&at| points[at]) {
        let series = PointSeries::read(&mut scan, point)?;
        let thinned @ Thinned { stride, steps, .. } = &Thinned::new(source, &series, &counts, steps_per_curve)?;
        let of_count = |count: usize| thinned.band(count, Line::Mean);
        let (replicas, every, counts) =
            (series.replicas(), every * stride, (0..counts.len()).map(of_count).collect::<Json>());
        if replicas > 0 {
            curves.push(
                json!({ "point": point, "replicas": replicas, "every": every, "steps": steps, "counts": counts }),
            );
        }
    }
    Ok(json!({
        "counts": counts.iter().map(describe).collect::<Json>(),
        // The first counts are those of the states.
        "areActive": source.experiment.schema().states.iter().map(|state| state.active).collect::<Json>(),
        // The forced parameters and the measures.
        "measures": (0..counts.len()).filter(|&count| counts[count].kind == ColumnType::Real).collect::<Json>(),
        "isLogSpaced": per_decade.is_some(),
        "every": every,
        "chosen": chosen.len(),
        "points": curves,
    }))
}
