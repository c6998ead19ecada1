//! The rows of the curves table, for as many points and steps as there is room for.

use std::{collections::BTreeMap, env};

use epigrid_core::{Column, Value};
use epigrid_experiment::Series;
use serde_json::{Value as Json, json};

use super::{estimates, label, spread};
use crate::{error::Result, plan::Plan, store::Runs, tables::Curves, watch::Watch};

/// Points are left out before a curve gets fewer steps than this, and no chart can show more than that.
const FEWEST_STEPS: usize = 80;
const MOST_STEPS: usize = 1500;

pub struct CurveSet {
    series: Series,
    outputs: Vec<Column>,
    /// Of each state. The states are the first of the outputs.
    are_active: Vec<bool>,
    /// The place of `steps` in a run's row.
    steps_column: usize,
    most_steps: u64,
    /// The points that get curves, and the last step of any of their recorded runs.
    last_steps: BTreeMap<u32, u64>,
    /// The current point's curves, and how far apart their steps are.
    current: Option<(Curves, u64)>,
    done: Vec<Json>,
    row: Vec<Value>,
}

impl CurveSet {
    pub fn new(plan: &Plan, points: &[u32], room: usize) -> Option<Self> {
        let (series, outputs) = (plan.experiment.series()?, plan.experiment.schema().step_columns());
        let rows = room / (1 + 3 * Curves::counts(&outputs).count());
        let chosen = spread(points.len(), rows / FEWEST_STEPS);
        Some(Self {
            series,
            outputs,
            are_active: plan.experiment.schema().states.iter().map(|state| state.active).collect(),
            steps_column: plan.experiment.run_columns().iter().position(|column| column.name == "steps")?,
            most_steps: (rows / chosen.len()).clamp(2, MOST_STEPS) as u64,
            last_steps: chosen.into_iter().map(|at| (points[at], 0)).collect(),
            current: None,
            done: Vec::new(),
            row: Vec::new(),
        })
    }

    /// Takes every run, before any is added.
    pub fn survey(&mut self, point: u32, replica: u32, run: &[Value]) {
        if let Some(last) = self.last_steps.get_mut(&point).filter(|_| replica < self.series.replicas) {
            *last = (*last)
                .max(run.get(self.steps_column).and_then(Value::number).unwrap_or(0.0).min(u32::MAX.into()) as u64);
        }
    }

    /// Takes the series of the run that `runs` stands at.
    pub fn add(&mut self, point: u32, replica: u32, runs: &mut Runs<'_>, watch: &Watch) -> Result<()> {
        let Some(last) = self.last_steps.get(&point).filter(|_| replica < self.series.replicas) else { return Ok(()) };
        let (curves, every) = self.current.get_or_insert_with(|| {
            let every = self.series.every * last.div_ceil(self.series.every * self.most_steps).max(1);
            (Curves::new(env::temp_dir(), &self.outputs, every), every)
        });
        curves.start_run();
        let mut last = 0;
        runs.series((self.series.every, self.outputs.len()), &mut self.row, |step, row| {
            last = step;
            watch.check().and_then(|()| if step.is_multiple_of(*every) { curves.add_step(step, row) } else { Ok(()) })
        })?;
        // The row is left holding the run's last step, which always counts.
        if last.is_multiple_of(*every) { Ok(()) } else { curves.add_step(last, &self.row) }
    }

    pub fn end_point(&mut self, point: u32, watch: &Watch) -> Result<()> {
        let Some((mut curves, every)) = self.current.take() else { return Ok(()) };
        let (mut steps, mut rows) = (Vec::new(), Vec::new());
        curves.end_point(watch, |step, row| {
            steps.push(step);
            rows.push(row.iter().map(Value::number).collect::<Vec<_>>());
            Ok(())
        })?;
        // A row has the number of runs, and then for each count its mean and three quantiles.
        let of_count = |count: usize| estimates(rows.iter().map(|row| [1, 2, 4].map(|at| row[4 * count + at])));
        self.done.push(json!({
            "point": point,
            "replicas": rows.first().and_then(|row| row[0]),
            "every": every,
            "steps": steps,
            "counts": (0..Curves::counts(&self.outputs).count()).map(of_count).collect::<Json>(),
        }));
        Ok(())
    }

    pub fn finish(self) -> Json {
        let describe =
            |(_, column): (_, &Column)| json!({ "name": label(&column.name), "meaning": label(&column.meaning) });
        json!({
            "counts": Curves::counts(&self.outputs).map(describe).collect::<Json>(),
            "areActive": self.are_active,
            "every": self.series.every,
            "chosen": self.last_steps.len(),
            "points": self.done,
        })
    }
}
