//! The recorder for sweeps. It packs each run's outputs, and its series if one is wanted, into blocks.

use std::sync::Arc;

use epigrid_core::{Backend, ColumnValues, Run, Seed, Value};
use epigrid_experiment::DesignPoint;

use super::{
    fail_with,
    recorder::{Advance, Recorder, Timer},
};
use crate::{
    plan::{Batch, Plan},
    store::{Block, BlockBuilder, BlockLayout, RunId, SEGMENT_ROWS},
};

const FULL_BYTES: usize = 256 << 10;
/// A model is given the seeds of up to this many runs in advance, so that it can compute them together.
const MAX_SEEDS_PER_BATCH: usize = 256;

pub struct BlockRecorder {
    plan: Arc<Plan>,
    backend: Backend,
    blocks: BlockBuilder,
    cell_steps: u128,
    outputs: Vec<Value>,
}

pub struct PointSimulation {
    point: DesignPoint,
    run: Run,
    /// The current run, or the last one if that has finished.
    id: RunId,
    is_finished: bool,
    /// The seeds that the model was given in advance, and the position of the current run among them.
    seeds: Vec<Seed>,
    position: usize,
    series: SeriesBuffer,
}

/// The rows of a run's series that do not yet fill a segment.
#[derive(Default)]
struct SeriesBuffer {
    columns: Vec<ColumnValues>,
    rows: usize,
    /// The next step to record, or `u64::MAX` if the run gets no series.
    next_due: u64,
}

impl SeriesBuffer {
    /// Records the run's latest step, and returns whether that completed a segment.
    #[inline]
    fn record(&mut self, run: &Run, id: RunId, blocks: &mut BlockBuilder) -> bool {
        run.record_step(&mut self.columns);
        self.rows += 1;
        let ends_segment = self.rows.is_multiple_of(SEGMENT_ROWS) || run.has_ended();
        if ends_segment {
            blocks.add_segment(id, ((self.rows - 1) / SEGMENT_ROWS) as u64, run.steps(), &mut self.columns);
        }
        ends_segment
    }
}

/// The columns that this release records for a plan.
pub fn block_layout(plan: &Plan) -> Arc<BlockLayout> {
    let (schema, is_thinned) =
        (plan.experiment.schema(), plan.experiment.series().is_some_and(|series| series.is_thinned()));
    let totals = if is_thinned { schema.total_columns() } else { Vec::new() };
    BlockLayout::new(plan.experiment.run_columns(), &[schema.recorded_columns(), totals].concat())
}

impl BlockRecorder {
    pub fn factory(plan: &Arc<Plan>, backend: Backend) -> impl Fn() -> Self + use<> {
        let (plan, layout) = (plan.clone(), block_layout(plan));
        move || {
            let blocks = BlockBuilder::new(layout.clone(), plan.experiment.run_columns());
            Self { plan: plan.clone(), backend, blocks, cell_steps: 0, outputs: Vec::new() }
        }
    }

    /// Creates or resets the simulation, so that it is at step 0 of the batch's first run.
    fn start(&self, simulation: &mut Option<PointSimulation>, batch: Batch) {
        let (plan, stride) = (&self.plan, self.plan.stride());
        let seeds_of = |point: &DesignPoint| -> Vec<_> {
            batch.replicas(stride).take(MAX_SEEDS_PER_BATCH).map(|replica| point.run_seed(replica)).collect()
        };
        // Drop another point's simulation before creating this one, because memory was budgeted for only one.
        simulation.take_if(|simulation| simulation.id.point != batch.point);
        let current = match simulation {
            Some(old) if batch.start == old.id.replica + stride && old.position + 1 < old.seeds.len() => {
                old.position += 1;
                old.run.restart(old.seeds[old.position]);
                old
            }
            Some(old) => {
                (old.seeds, old.position) = (seeds_of(&old.point), 0);
                old.run.restart_batch(&old.seeds);
                old
            }
            None => {
                let point = plan.point(batch.point).expect("every point was checked before the first run");
                let seeds = seeds_of(&point);
                let run = Run::first_of_batch(point.scenario(), self.backend, &seeds, plan.experiment.max_steps());
                let point_hash = plan.point_hash(batch.point).expect("the point was just found");
                let id = RunId { point: batch.point, point_hash, replica: batch.start };
                let series = SeriesBuffer::default();
                simulation.insert(PointSimulation { point, run, id, is_finished: false, seeds, position: 0, series })
            }
        };
        let (series, is_recorded) = (&mut current.series, plan.recorded_steps(batch.start).is_some());
        if is_recorded && series.columns.is_empty() {
            series.columns = self.blocks.step_columns();
        }
        (series.rows, series.next_due) = (0, if is_recorded { 0 } else { u64::MAX });
        (current.id.replica, current.is_finished) = (batch.start, false);
    }
}

/// Whether a run has infected everyone twice over, or has had the steps to cross its grid a hundred times.
fn is_persistent(run: &Run, point: &DesignPoint) -> bool {
    let size = point.scenario().size();
    run.attack_rate() > Some(2.0) || run.steps() > 100 * (size.width + size.height) as u64
}

impl Recorder for BlockRecorder {
    type Simulation = PointSimulation;
    type Records = Vec<Block>;

    fn advance(&mut self, simulation: &mut Option<PointSimulation>, batch: Batch, timer: Timer<'_>) -> Advance {
        if simulation.as_ref().is_none_or(|simulation| simulation.is_finished) {
            self.start(simulation, batch);
        }
        let PointSimulation { point, run, id, is_finished, series, .. } =
            simulation.as_mut().expect("it was just started");
        let (recorded, first_step) = (self.plan.recorded_steps(id.replica), run.steps());
        // Each call makes at least one step, so a run progresses however often the clock ticks.
        *is_finished = loop {
            let mut is_full = false;
            if let Some(recorded) = recorded.filter(|_| run.steps() == series.next_due || run.has_ended()) {
                is_full = series.record(run, *id, &mut self.blocks) && self.is_full();
                series.next_due = recorded.step(series.rows, u32::MAX).into();
            }
            if !run.step() {
                break true;
            }
            if is_full || timer.has_ticked() {
                break false;
            }
        };
        self.cell_steps += u128::from(run.steps() - first_step) * u128::from(self.plan.points[id.point as usize].cells);
        if !*is_finished {
            let fraction = run.steps() as f64 / self.plan.experiment.max_steps() as f64;
            return Advance::Unfinished { fraction, is_persistent: is_persistent(run, point) };
        }
        fail_with(run);
        self.outputs.clear();
        run.run_row(&mut self.outputs);
        self.blocks.add_run(*id, &self.outputs);
        Advance::Finished
    }

    fn is_full(&self) -> bool {
        self.blocks.size() >= FULL_BYTES
    }

    fn take(&mut self) -> (Vec<Block>, u128) {
        (self.blocks.take(), std::mem::take(&mut self.cell_steps))
    }
}
