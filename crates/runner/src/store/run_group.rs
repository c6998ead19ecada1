//! Run groups: the usable runs in the blocks of one point and one window of replicas.
//!
//! Blocks may hold a run twice, under an earlier `max_steps`, or without all its segments, and copying folders may
//! bring in blocks of another experiment. A [`RunGroup`] has each usable run once, ordered by replica.

use std::{ops::Range, path::PathBuf, sync::Arc};

use epigrid_core::{Column, ColumnValues, Schema, Value};
use epigrid_experiment::Experiment;

use super::{
    BlockLayout, BlockScan, Segment,
    block::{Block, BlockKey, SEGMENT_ROWS, SeriesBytes, WINDOW_REPLICAS},
    block_layout::Unpacker,
};
use crate::{error::Result, plan::Plan};

pub struct StoredRun {
    pub replica: u32,
    pub steps: u32,
    pub died_out: bool,
    /// The positions of the run's series among the group's segments.
    segments: Range<u32>,
    /// The position of the run's block in the group, and the run's row in that block.
    block: u32,
    row: u32,
}

pub struct RunGroup {
    pub point: u32,
    pub runs: Vec<StoredRun>,
    segments: Vec<Segment>,
    blocks: Vec<Arc<Block>>,
}

/// A segment's replica, number and last step. Runs are deterministic, so segments that agree in these are the same.
type SegmentKey = [i64; 3];

impl RunGroup {
    /// Finds the usable runs in the blocks of one key. All blocks must belong to the plan.
    pub fn new(plan: &Plan, key: BlockKey, blocks: Vec<Block>) -> Result<Self> {
        let blocks: Vec<_> = blocks.into_iter().map(Arc::new).collect();
        let (mut runs, mut stored) = (Vec::new(), Vec::<(SegmentKey, Segment)>::new());
        let max_steps = plan.experiment.max_steps() as i64;
        for (position, block) in (0..).zip(&blocks) {
            let head = block.head(BlockLayout::RUN_KEYS.len())?;
            for row in 0..head.runs {
                let [replica, steps, died_out] = [0, 1, 2].map(|column| head.run_columns[column].slot(row));
                let is_current = steps == max_steps || died_out != 0 && (0..max_steps).contains(&steps);
                let replica = u32::try_from(replica).ok().filter(|replica| replica / WINDOW_REPLICAS == key.window);
                let replica = replica.ok_or_else(|| block.malformed())?;
                if is_current && plan.includes(key.point, replica) {
                    let (steps, died_out, row) = (steps as u32, died_out != 0, row as u32);
                    runs.push(StoredRun { replica, steps, died_out, segments: 0..0, block: position, row });
                }
            }
            let mut start = 0u32;
            for row in 0..head.segments {
                let [replica, number, last_step, len] = head.segment_columns.each_ref().map(|column| column.slot(row));
                let end = start.checked_add(len as u32).ok_or_else(|| block.malformed())?;
                stored
                    .push(([replica, number, last_step], Segment { block: block.clone(), bytes: start..end, rows: 0 }));
                start = end;
            }
        }
        // The runs are already sorted within each block, and the stable sort merges such lists in linear time.
        runs.sort_by_key(|run| run.replica);
        runs.dedup_by_key(|run| run.replica);
        stored.sort_by_key(|(key, _)| *key);

        let (mut segments, mut stored) = (Vec::with_capacity(stored.len()), stored.into_iter().peekable());
        runs.retain_mut(|run| {
            let Some(kept) = plan.recorded_steps(run.replica) else { return true };
            let (first, rows) = (segments.len(), kept.rows(run.steps));
            for (number, first_row) in (0..).zip((0..rows).step_by(SEGMENT_ROWS)) {
                let end_row = rows.min(first_row + SEGMENT_ROWS);
                let wanted = [run.replica.into(), number, kept.step(end_row - 1, run.steps).into()];
                while stored.next_if(|(key, _)| *key < wanted).is_some() {}
                let Some((_, segment)) = stored.next_if(|(key, _)| *key == wanted) else {
                    segments.truncate(first);
                    return false;
                };
                segments.push(Segment { rows: (end_row - first_row) as u32, ..segment });
            }
            run.segments = first as u32..segments.len() as u32;
            true
        });
        Ok(Self { point: key.point, runs, segments, blocks })
    }

    /// Visits the replica number and the outputs of each run.
    pub fn for_each_run(
        &self,
        experiment: &Experiment,
        mut visit: impl FnMut(u32, &[Value]) -> Result<()>,
    ) -> Result<()> {
        let (columns, mut row) = (self.outputs(experiment, experiment.run_columns())?, Vec::new());
        self.runs.iter().enumerate().try_for_each(|(position, run)| {
            row.clear();
            row.extend(columns.iter().map(|column| column.get(position)));
            visit(run.replica, &row)
        })
    }

    pub fn outputs(&self, experiment: &Experiment, wanted: &[Column]) -> Result<Vec<ColumnValues>> {
        read_outputs(experiment.schema(), std::slice::from_ref(self), wanted)
    }

    /// A run's series, which is empty if it is not recorded.
    pub fn segments(&self, run: &StoredRun) -> &[Segment] {
        &self.segments[run.segments.start as usize..run.segments.end as usize]
    }
}

/// The `wanted` outputs of the runs of these groups, one after another.
pub fn read_outputs(schema: &Schema, groups: &[RunGroup], wanted: &[Column]) -> Result<Vec<ColumnValues>> {
    if wanted.is_empty() {
        return Ok(Vec::new());
    }
    let mut unpacker = Unpacker::new(schema, wanted, groups.iter().map(|group| group.runs.len()).sum());
    for group in groups {
        let heads = group.blocks.iter().map(|block| block.head(usize::MAX)).collect::<Result<Vec<_>>>()?;
        for chunk in group.runs.chunk_by(|a, b| (a.block, a.row + 1) == (b.block, b.row)) {
            let (block, row) = (chunk[0].block as usize, chunk[0].row as usize);
            let layout = &group.blocks[block].layout;
            unpacker.append((layout.id, &layout.runs), &heads[block].run_columns, row..row + chunk.len());
        }
    }
    Ok(unpacker.finish())
}

/// The blocks of one key that a compaction must keep. A block is dropped if it is of another experiment, or if other
/// blocks hold the final version of every run that it has a piece of.
pub fn blocks_to_keep(plan: &Plan, key: BlockKey, mut blocks: Vec<Block>) -> Result<Vec<Arc<Block>>> {
    blocks.retain(|block| block.belongs_to(plan));
    if blocks.len() < 2 {
        return Ok(blocks.into_iter().map(Arc::new).collect());
    }
    let RunGroup { runs, segments, blocks, .. } = RunGroup::new(plan, key, blocks)?;
    let mut is_used = vec![false; blocks.len()];
    runs.iter().for_each(|run| is_used[run.block as usize] = true);
    let mut with_segments: Vec<_> = segments.iter().map(|segment| Arc::as_ptr(&segment.block)).collect();
    with_segments.sort_unstable();
    let is_finished = |replica: i64| runs.binary_search_by_key(&replica, |run| run.replica.into()).is_ok();
    let mut kept = Vec::new();
    for (block, is_used) in blocks.iter().zip(is_used) {
        let head = block.head(1)?;
        let of_runs = (0..head.runs).map(|row| head.run_columns[0].slot(row));
        let mut replicas = of_runs.chain((0..head.segments).map(|row| head.segment_columns[0].slot(row)));
        if is_used || with_segments.binary_search(&Arc::as_ptr(block)).is_ok() || !replicas.all(is_finished) {
            kept.push(block.clone());
        }
    }
    Ok(kept)
}

/// Reads the run groups of a folder in order.
pub struct GroupScan<'a> {
    plan: &'a Plan,
    blocks: BlockScan<'a>,
    /// The parts in which blocks of another experiment were seen.
    pub foreign: Vec<PathBuf>,
}

impl<'a> GroupScan<'a> {
    pub fn new(plan: &'a Plan, blocks: BlockScan<'a>) -> Self {
        Self { plan, blocks, foreign: Vec::new() }
    }

    /// The next group of this point. Points must be asked for in order.
    pub fn next_of(&mut self, point: u32) -> Result<Option<RunGroup>> {
        while let Some(key) = self.blocks.next_key().filter(|key| key.point <= point) {
            let mut blocks = self.blocks.take(key)?;
            if key.point < point {
                continue;
            }
            for block in blocks.extract_if(.., |block| !block.belongs_to(self.plan)) {
                if let SeriesBytes::InPart { part, .. } = block.series
                    && !self.foreign.contains(&part.path)
                {
                    self.foreign.push(part.path.clone());
                }
            }
            return RunGroup::new(self.plan, key, blocks).map(Some);
        }
        Ok(None)
    }
}
