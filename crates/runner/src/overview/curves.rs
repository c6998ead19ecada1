//! The rows of the curves table, for as many points and steps as there is room for.

use epigrid_core::Column;
use rayon::ThreadPool;
use serde_json::{Value as Json, json};

use super::{estimates, label, spread};
use crate::{Resources, error::Result, plan::Plan, store::Group, tables::PointSeries, watch::Watch};

/// Points are left out before a curve gets fewer steps than this, and no chart can show more than that.
const FEWEST_STEPS: usize = 80;
const MOST_STEPS: usize = 1500;
/// A long curve is worked out this many rows at a time.
const ROWS_AT_ONCE: usize = 1 << 16;

pub struct CurveSet<'a> {
    plan: &'a Plan,
    threads: ThreadPool,
    counts: Vec<Column>,
    /// How far apart the recorded steps are.
    every: u64,
    most_steps: u64,
    /// The points that get curves, ascending.
    chosen: Vec<u32>,
    current: Option<PointSeries>,
    done: Vec<Json>,
}

impl<'a> CurveSet<'a> {
    pub fn new(plan: &'a Plan, points: &[u32], room: usize, resources: Resources) -> Result<Option<Self>> {
        let Some(series) = plan.experiment.series() else { return Ok(None) };
        let counts = PointSeries::counts(&plan.experiment);
        let rows = room / (1 + 3 * counts.len());
        let chosen: Vec<_> = spread(points.len(), rows / FEWEST_STEPS).into_iter().map(|at| points[at]).collect();
        let (threads, most_steps) = (resources.pool()?, (rows / chosen.len()).clamp(2, MOST_STEPS) as u64);
        Ok(Some(Self {
            plan,
            threads,
            counts,
            every: series.every,
            most_steps,
            chosen,
            current: None,
            done: Vec::new(),
        }))
    }

    pub fn add(&mut self, group: &Group) {
        if self.chosen.binary_search(&group.point).is_ok() {
            self.current.get_or_insert_with(|| PointSeries::new(group.point)).add(group);
        }
    }

    pub fn end_point(&mut self, watch: &Watch) -> Result<()> {
        let Some(series) = self.current.take().filter(|series| series.replicas() > 0) else { return Ok(()) };
        let (last_step, all_rows) = (u64::from(series.last_step), series.rows(self.plan));
        let stride = last_step.div_ceil(self.every * self.most_steps).max(1);
        let (mut steps, mut rows) = (Vec::new(), Vec::new());
        for start in (0..all_rows).step_by(ROWS_AT_ONCE) {
            let range = start..all_rows.min(start + ROWS_AT_ONCE);
            let table = self.threads.install(|| series.statistics((self.plan, watch), &self.counts, range.clone()))?;
            for row in range.filter(|&row| (row as u64).is_multiple_of(stride) || row + 1 == all_rows) {
                steps.push(last_step.min(row as u64 * self.every));
                rows.push(table.iter().map(|column| column.number(row - start)).collect::<Vec<_>>());
            }
        }
        // A row has for each count its mean and three quantiles, of which the median is not shown.
        let of_count = |count: usize| estimates(rows.iter().map(|row| [0, 1, 3].map(|at| row[4 * count + at])));
        self.done.push(json!({
            "point": series.point,
            "replicas": series.replicas(),
            "every": self.every * stride,
            "steps": steps,
            "counts": (0..self.counts.len()).map(of_count).collect::<Json>(),
        }));
        Ok(())
    }

    pub fn finish(self) -> Json {
        let describe = |column: &Column| json!({ "name": label(&column.name), "meaning": label(&column.meaning) });
        // The states are the first of the counts.
        let are_active: Vec<_> = self.plan.experiment.schema().states.iter().map(|state| state.active).collect();
        json!({
            "counts": self.counts.iter().map(describe).collect::<Json>(),
            "areActive": are_active,
            "every": self.every,
            "chosen": self.chosen.len(),
            "points": self.done,
        })
    }
}
