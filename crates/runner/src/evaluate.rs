//! Runs that go straight to the caller, with no folder.

use std::{num::NonZero, slice, sync::Arc};

use epigrid_core::{Column, Value};
use epigrid_experiment::Experiment;

use crate::{
    Bytes, Failure, Progress, Runner, Shard, Stage,
    error::{Error, Result},
    execute::Scheduler,
    plan::{Batch, Plan},
    store::{Group, read_outputs},
    tables::RunLayout,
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
        let plan = Arc::new(Plan::survey(experiment, Shard::WHOLE, self)?);
        let useful = plan.points.iter().map(|point| point.cells / CELLS_PER_THREAD).fold(runs, u64::max);
        resources.threads = resources.threads.min(NonZero::new(useful as usize).unwrap_or(NonZero::<usize>::MIN));

        let whole = |point| Batch { point, start: 0, end: experiment.replicas().max };
        let batches = (0..plan.points.len() as u32).map(whole).collect();
        let (mut blocks, mut progress) =
            (Vec::new(), Progress { stage: Stage::Running, done: 0, total: runs, cell_steps: 0 });
        let mut keep = |finished| {
            blocks.extend(finished);
            Ok(())
        };
        let failures = Scheduler::new(self, &plan, resources)?.run(batches, &mut keep, &mut progress)?;
        self.watch.check()?;

        blocks.sort_by_key(|block| block.key);
        let mut row = Vec::new();
        for blocks in blocks.chunk_by(|a, b| a.key == b.key) {
            self.watch.check()?;
            let (group, mut table) = (Group::new(&plan, blocks[0].key, blocks.to_vec())?, layout.empty_inputs());
            layout.add_inputs(&mut table, &plan.point(group.point)?, &group);
            table.extend(read_outputs(experiment.schema(), slice::from_ref(&group), experiment.run_columns())?);
            for position in 0..group.runs.len() {
                row.clear();
                row.extend(table.iter().map(|column| column.get(position)));
                visit(&row);
            }
        }
        Ok(failures)
    }
}

/// The number of runs, if they can all be held at once.
fn count_runs(experiment: &Experiment, layout: &RunLayout, memory: Bytes) -> Result<u64> {
    /// A value takes less in a block and in a column together.
    const BYTES_PER_VALUE: u64 = 16;
    if experiment.replicas().precision.is_some() || experiment.series().is_some() {
        return Err(Error::Refused("`evaluate` takes a fixed number of `replicas`, and records no series".into()));
    }
    let runs = experiment.points() as u64 * u64::from(experiment.replicas().max);
    let rows = Bytes(runs * layout.columns.len() as u64 * BYTES_PER_VALUE);
    if rows > memory {
        return Err(Error::Refused(format!(
            "{runs} runs would take up to {rows}, which is too much for `evaluate`; `run` keeps them on disk"
        )));
    }
    Ok(runs)
}
