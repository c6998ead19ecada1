//! The series table: a row for each recorded step of each run.

use epigrid_core::{Column, ColumnType, ColumnValues};
use epigrid_experiment::{Experiment, internal};

use super::{empty_columns, int_column, point_column, point_value, repeat_row, replica_column};
use crate::{
    error::Result,
    plan::Plan,
    store::{Segment, read_steps},
};

pub const ROWS_PER_FILE: usize = 10_000_000;

/// `step`, the swept parameters and any `date`, which the series and the curves both have.
pub fn step_and_swept(experiment: &Experiment) -> Vec<Column> {
    let all = experiment.columns();
    let swept = internal::swept_columns(experiment).into_iter().map(|position| all[position].clone());
    let date = internal::has_dates(experiment).then(|| Column::new("date", ColumnType::Text, "The step's date."));
    [int_column("step", "The step.")].into_iter().chain(swept).chain(date).collect()
}

/// Appends a point's swept values and dates to the columns that follow `step`, for rows with these steps.
pub fn add_swept(columns: &mut [ColumnValues], plan: &Plan, point: u32, steps: &[i64]) -> Result<()> {
    let (point, swept) = (plan.point(point)?, internal::swept_columns(&plan.experiment));
    let (swept_columns, dates) = columns.split_at_mut(swept.len());
    repeat_row(swept_columns, swept.into_iter().filter_map(|position| point.values().nth(position)), steps.len());
    for column in dates {
        steps
            .iter()
            .for_each(|&step| column.push(&internal::date_of_step(point.scenario(), step as u64).as_deref().into()));
    }
    Ok(())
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
        for &PlacedSegment { replica, last_step, first_row, ref segment, .. } in segments {
            let recorded = plan.recorded_steps(replica).expect("only a recorded run has segments");
            let rows = first_row as usize..(first_row + segment.rows) as usize;
            replicas.extend_slots(rows.clone().map(|_| replica.into()));
            steps.extend_slots(rows.map(|row| recorded.step(row, last_step).into()));
        }
        for of_point in segments.chunk_by(|a, b| a.point == b.point) {
            add_swept(swept, plan, of_point[0].point, &steps.slots()[points.len()..][..rows_of(of_point)])?;
            points.repeat(&point_value(of_point[0].point), rows_of(of_point));
        }
        let slices: Vec<_> = segments.iter().map(|placed| (&placed.segment, 0..placed.segment.rows as usize)).collect();
        table.extend(read_steps(plan.experiment.schema(), &slices, &self.outputs)?);
        Ok(table)
    }
}
