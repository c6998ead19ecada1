//! Making runs in memory and passing their rows straight to the caller, without a results folder.

use std::{num::NonZero, sync::Arc};

use epigrid_core::Value;
use epigrid_experiment::Experiment;

use super::{Failure, scheduler::Scheduler};
use crate::{
    error::{Error, Result},
    plan::{Batch, Bytes, Plan, Progress, Settings, Shard, Stage},
    store::RunGroup,
    tables::RunsTable,
};

/// For fewer cells than this, starting a thread takes longer than it saves.
const CELLS_PER_THREAD: u64 = 1 << 16;

pub fn evaluate(settings: &Settings, experiment: &Experiment, mut visit: impl FnMut(&[Value])) -> Result<Vec<Failure>> {
    let (runs_table, mut resources) = (RunsTable::of(experiment), settings.resources_for_runs());
    let runs = count_runs(experiment, &runs_table, settings.resources().memory)?;
    let plan = Arc::new(Plan::new(experiment, Shard::WHOLE, settings)?);
    let useful = plan.points.iter().map(|point| point.cells / CELLS_PER_THREAD).fold(runs, u64::max);
    resources.threads = resources.threads.min(NonZero::new(useful as usize).unwrap_or(NonZero::<usize>::MIN));

    let all_replicas = |point| Batch { point, start: 0, end: experiment.replicas().max };
    let batches = (0..plan.points.len() as u32).map(all_replicas).collect();
    let (mut blocks, mut progress) = (Vec::new(), Progress::new(Stage::Running, runs));
    let mut keep = |finished| {
        blocks.extend(finished);
        Ok(())
    };
    let failures = Scheduler::new(settings, &plan, resources)?.run(batches, &mut keep, &mut progress)?;
    settings.monitor.check_stop()?;

    blocks.sort_by_key(|block| block.key);
    let mut row = Vec::new();
    for blocks in blocks.chunk_by(|a, b| a.key == b.key) {
        settings.monitor.check_stop()?;
        let (group, mut table) = (RunGroup::new(&plan, blocks[0].key, blocks.to_vec())?, runs_table.empty_inputs());
        runs_table.add_inputs(&mut table, &plan.point(group.point)?, &group);
        table.extend(group.outputs(experiment, experiment.run_columns())?);
        for position in 0..group.runs.len() {
            row.clear();
            row.extend(table.iter().map(|column| column.get(position)));
            visit(&row);
        }
    }
    Ok(failures)
}

/// The number of runs. Refuses an experiment whose runs cannot all be held in memory.
fn count_runs(experiment: &Experiment, table: &RunsTable, memory: Bytes) -> Result<u64> {
    /// An upper bound on the memory for one value, packed and unpacked together.
    const BYTES_PER_VALUE: u64 = 16;
    if experiment.replicas().precision.is_some() || experiment.series().is_some() {
        return Err(Error::Refused("`evaluate` takes a fixed number of `replicas`, and records no series".into()));
    }
    let runs = experiment.points() as u64 * u64::from(experiment.replicas().max);
    let rows = Bytes(runs * table.columns.len() as u64 * BYTES_PER_VALUE);
    if rows > memory {
        return Err(Error::Refused(format!(
            "{runs} runs would take up to {rows}, which is too much for `evaluate`; `run` keeps them on disk"
        )));
    }
    Ok(runs)
}
