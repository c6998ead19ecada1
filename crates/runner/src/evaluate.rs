//! Runs that go straight to the caller, with no folder.

use std::{num::NonZero, sync::Arc};

use epigrid_core::{Column, Value};
use epigrid_experiment::{Experiment, Point};

use crate::{
    Bytes, Failure, Progress, Runner, Shard, Stage,
    census::Span,
    error::{Error, Result},
    plan::Plan,
    store::Batch,
    tables::RunLayout,
    work::Workforce,
};

/// Starting a thread takes longer than it could save on fewer cells than this.
const CELLS_PER_THREAD: u64 = 1 << 16;

impl Runner {
    /// The columns of the experiment's runs table.
    pub fn run_columns(experiment: &Experiment) -> Vec<Column> {
        RunLayout::of(experiment).columns
    }

    /// Makes every run, and visits the rows of the runs table in order. Returns the first of the runs that panicked,
    /// which have no row. It touches no file, and refuses adaptive replicas and more runs than fit in memory.
    pub fn evaluate(&self, experiment: &Experiment, mut visit: impl FnMut(&[Value])) -> Result<Vec<Failure>> {
        let (layout, mut resources) = (RunLayout::of(experiment), self.allowance());
        let runs = count_runs(experiment, &layout, self.available().memory)?;
        let plan = Arc::new(Plan::survey(experiment, Shard::WHOLE, self.backend, &self.watch)?);
        let useful = plan.points.iter().map(|point| point.cells / CELLS_PER_THREAD).fold(runs, u64::max);
        resources.threads = resources.threads.min(NonZero::new(useful as usize).unwrap_or(NonZero::<usize>::MIN));

        let whole = |point| Span { point, start: 0, end: experiment.replicas().max };
        let spans = (0..plan.points.len() as u32).map(whole).collect();
        let (mut all, mut progress) =
            (Batch::default(), Progress { stage: Stage::Running, done: 0, total: runs, cell_steps: 0 });
        let mut keep = |batch: &Batch| {
            all.append(batch);
            Ok(())
        };
        let workers = resources.runs_at_once(plan.memory)?;
        let failures = Workforce::hire(self, &plan, resources, workers)?.run(spans, &mut keep, &mut progress)?;
        self.watch.check()?;

        let (mut current, mut row) = (None::<(u32, Point)>, Vec::new());
        all.for_each_run(|number, replica, outputs| {
            let point = match &mut current {
                Some((current, point)) if *current == number => point,
                other => &mut other.insert((number, plan.point(number)?)).1,
            };
            row.clear();
            row.extend(RunLayout::own(number, point, replica));
            row.extend(layout.params(point));
            row.extend_from_slice(outputs);
            visit(&row);
            self.watch.check()
        })?;
        Ok(failures)
    }
}

/// The number of runs, if they can all be held at once.
fn count_runs(experiment: &Experiment, layout: &RunLayout, memory: Bytes) -> Result<u64> {
    /// A value in a record takes less, and so does one in a column.
    const BYTES_PER_VALUE: u64 = 16;
    if experiment.replicas().precision.is_some() || experiment.series().is_some() {
        return Err(Error::Refused("`evaluate` takes a fixed number of `replicas`, and records no series".into()));
    }
    let runs = experiment.points() as u64 * u64::from(experiment.replicas().max);
    let bytes = |values: usize| Bytes(runs * values as u64 * BYTES_PER_VALUE);
    let (records, rows) = (bytes(experiment.run_columns().len()), bytes(layout.columns.len()));
    if rows > memory || records.0 > Batch::LARGEST as u64 {
        return Err(Error::Refused(format!(
            "{runs} runs would take up to {rows}, which is too much for `evaluate`; `run` keeps them on disk"
        )));
    }
    Ok(runs)
}
