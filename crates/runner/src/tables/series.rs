//! The series table: a row for each recorded step of each run.

use epigrid_core::{Column, ColumnValues, Value};
use epigrid_experiment::{Experiment, internal};

use super::{empty_columns, int_column, point_column, point_value, repeat_row, replica_column};
use crate::{
    error::Result,
    plan::Plan,
    store::{Segment, read_steps},
};

pub const ROWS_PER_FILE: usize = 10_000_000;

/// `step` and the swept parameters, which the series and the curves both have.
pub fn step_and_swept(experiment: &Experiment) -> Vec<Column> {
    let all = experiment.columns();
    let swept = internal::swept_columns(experiment).into_iter().map(|position| all[position].clone());
    [int_column("step", "The step.")].into_iter().chain(swept).collect()
}

pub fn swept_values(plan: &Plan, point: u32) -> Result<Vec<Value>> {
    let (point, swept) = (plan.point(point)?, internal::swept_columns(&plan.experiment));
    Ok(swept.into_iter().filter_map(|position| point.values().nth(position).cloned()).collect())
}

/// A segment, with the run that it belongs to.
pub struct PlacedSegment {
    pub point: u32,
    pub replica: u32,
    pub last_step: u32,
    /// The segment's first row within its run's series.
    pub first_row: u32,
    pub segment: Segment,
}

pub struct SeriesTable {
    /// The columns before a step's outputs.
    keys: Vec<Column>,
    outputs: Vec<Column>,
}

impl SeriesTable {
    pub fn of(experiment: &Experiment) -> Self {
        let own = vec![point_column(), replica_column()];
        Self { keys: [own, step_and_swept(experiment)].concat(), outputs: experiment.series_columns() }
    }

    pub fn columns(&self) -> Vec<Column> {
        [&self.keys[..], &self.outputs].concat()
    }

    pub fn rows(&self, plan: &Plan, segments: &[PlacedSegment]) -> Result<Vec<ColumnValues>> {
        let rows_of = |segments: &[PlacedSegment]| segments.iter().map(|placed| placed.segment.rows as usize).sum();
        let (mut table, all_rows) = (empty_columns(&self.keys), rows_of(segments));
        table.iter_mut().for_each(|column| column.reserve(all_rows));
        let [points, replicas, steps, swept @ ..] = &mut table[..] else { unreachable!("these three come first") };
        for of_point in segments.chunk_by(|a, b| a.point == b.point) {
            points.repeat(&point_value(of_point[0].point), rows_of(of_point));
            repeat_row(swept, swept_values(plan, of_point[0].point)?.iter(), rows_of(of_point));
        }
        for &PlacedSegment { replica, last_step, first_row, ref segment, .. } in segments {
            let recorded = plan.recorded_steps(replica).expect("only a recorded run has segments");
            let rows = first_row as usize..(first_row + segment.rows) as usize;
            replicas.extend_slots(rows.clone().map(|_| replica.into()));
            steps.extend_slots(rows.map(|row| recorded.step(row, last_step).into()));
        }
        let slices: Vec<_> = segments.iter().map(|placed| (&placed.segment, 0..placed.segment.rows as usize)).collect();
        table.extend(read_steps(plan.experiment.schema(), &slices, &self.outputs)?);
        Ok(table)
    }
}
