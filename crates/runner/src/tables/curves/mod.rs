//! The curves table: for each point and step, the mean and quantiles of each count over the recorded runs.
//!
//! A row needs one step of every run, but series are stored run by run. So a point's series are read in *windows* of
//! consecutive rows, and transposed. A run that has ended keeps its last counts and has no more events. It is added
//! once to a multiset of ended runs, not again at each step, so the work is proportional to the recorded rows.

mod order_statistics;

use std::ops::Range;

use epigrid_core::{Column, ColumnType, ColumnValues, Value};
use epigrid_experiment::Experiment;
use order_statistics::{EndedRuns, NULL, key_of};
use rayon::prelude::*;

use super::{
    append_columns, empty_columns, int_column, point_column, point_value, repeat_row,
    series::{add_swept, step_and_swept},
    summary::{QUANTILES, statistic_columns},
};
use crate::{
    analysis::{RunScan, StoredRuns},
    error::Result,
    plan::Plan,
    store::{RunGroup, SEGMENT_ROWS, Segment, read_steps},
};

/// A window ends at the next segment boundary once it has the first number of values, and at once at the second.
const ENOUGH_WINDOW_VALUES: usize = 1 << 18;
const MAX_WINDOW_VALUES: usize = 1 << 21;
const SURVIVING: &str = "surviving";

pub fn columns(experiment: &Experiment) -> Vec<Column> {
    let names = ["mean", QUANTILES[0].0, QUANTILES[1].0, QUANTILES[2].0];
    let counts = PointSeries::counts(experiment);
    let keys = [vec![point_column()], step_and_swept(experiment)].concat();
    let replicas = int_column("replicas", "The runs whose series were recorded.");
    let surviving = Column::new(SURVIVING, ColumnType::Real, "The share of the recorded runs that have not died out.");
    let statistics = counts.iter().flat_map(|count| statistic_columns(count, &names));
    keys.into_iter().chain([replicas]).chain(statistics).chain(has_surviving(experiment).then_some(surviving)).collect()
}

/// A swept parameter of the same name takes the column's place.
fn has_surviving(experiment: &Experiment) -> bool {
    step_and_swept(experiment).iter().all(|column| column.name != SURVIVING)
}

/// Where the series of one point's runs are stored, or those of several points that are pooled.
pub struct PointSeries<'a> {
    stored: StoredRuns<'a>,
    point: u32,
    runs: Vec<StoredSeries>,
    segments: Vec<Segment>,
    /// The last step of each run that died out.
    extinctions: Vec<u32>,
    /// The last step of the longest run.
    pub last_step: u32,
}

struct StoredSeries {
    point: u32,
    last_step: u32,
    /// A position in [`PointSeries::segments`].
    first_segment: usize,
}

impl<'a> PointSeries<'a> {
    /// The outputs of a step that get curves.
    pub fn counts(experiment: &Experiment) -> Vec<Column> {
        let added = experiment.schema().study_columns();
        experiment
            .series_columns()
            .into_iter()
            .filter(|column| column.kind == ColumnType::Int || added.contains(column))
            .collect()
    }

    pub(crate) fn new(stored: StoredRuns<'a>, point: u32) -> Self {
        Self { stored, point, runs: Vec::new(), segments: Vec::new(), extinctions: Vec::new(), last_step: 0 }
    }

    /// Collects the series of all runs of a point.
    pub fn read(scan: &mut RunScan<'a>, point: u32) -> Result<Self> {
        let mut series = Self::new(scan.runs, point);
        series.pool(scan, point)?;
        Ok(series)
    }

    /// Adds the series of a later point.
    pub fn pool(&mut self, scan: &mut RunScan<'a>, point: u32) -> Result<()> {
        while let Some(group) = scan.next_of(point)? {
            self.add(&group);
        }
        Ok(())
    }

    pub(crate) fn add(&mut self, group: &RunGroup) {
        for run in group.runs.iter().filter(|run| !group.segments(run).is_empty()) {
            self.runs.push(StoredSeries {
                point: group.point,
                last_step: run.steps,
                first_segment: self.segments.len(),
            });
            self.segments.extend_from_slice(group.segments(run));
            self.extinctions.extend(run.died_out.then_some(run.steps));
            self.last_step = self.last_step.max(run.steps);
        }
    }

    /// The number of runs that have a series.
    pub fn replicas(&self) -> usize {
        self.runs.len()
    }

    pub(crate) fn recorded_rows(&self) -> usize {
        self.segments.iter().map(|segment| segment.rows as usize).sum()
    }

    /// The number of rows that the point has in the curves table.
    pub fn rows(&self) -> usize {
        let recorded = self.stored.plan.recorded_steps(0).filter(|_| !self.runs.is_empty());
        recorded.map_or(0, |recorded| recorded.rows(self.last_step))
    }

    /// The step of a row.
    pub fn step(&self, row: usize) -> u32 {
        self.stored.plan.recorded_steps(0).map_or(0, |recorded| recorded.step(row, self.last_step))
    }

    /// Some rows of the curves table, which has these `columns`. Call it on a thread pool.
    pub(crate) fn table_rows(
        &self,
        columns: &[Column],
        counts: &[Column],
        rows: Range<usize>,
    ) -> Result<Vec<ColumnValues>> {
        let plan = self.stored.plan;
        let has_surviving = has_surviving(&plan.experiment);
        let mut table = empty_columns(&columns[..columns.len() - 4 * counts.len() - usize::from(has_surviving)]);
        let [points, steps, swept @ .., replicas] = &mut table[..] else { unreachable!("the table has these three") };
        points.repeat(&point_value(self.point), rows.len());
        steps.extend_slots(rows.clone().map(|row| self.step(row).into()));
        add_swept(swept, plan, self.point, steps.slots())?;
        replicas.repeat(&(self.replicas() as u64).into(), rows.len());
        table.extend(self.statistics(counts, rows.clone())?);
        let mut extinctions = self.extinctions.clone();
        extinctions.sort_unstable();
        let surviving = |row| self.replicas() - extinctions.partition_point(|&step| step <= self.step(row));
        let shares = rows.map(|row| Some(surviving(row) as f64 / self.replicas() as f64));
        table.extend(has_surviving.then(|| ColumnValues::from_reals(shares)));
        Ok(table)
    }

    /// For each of the `counts`, a column of means and one for each quantile. Call it on a thread pool.
    pub fn statistics(&self, counts: &[Column], rows: Range<usize>) -> Result<Vec<ColumnValues>> {
        let curves = CurveBuilder::new(self, self.stored.plan, counts, rows.end)?;
        let windows = curves
            .windows(rows)
            .into_par_iter()
            .map(|window| self.stored.check_stop().and_then(|()| curves.window_statistics(window)));
        let mut table = vec![ColumnValues::new(ColumnType::Real); 4 * counts.len()];
        windows.collect::<Result<Vec<_>>>()?.into_iter().for_each(|window| append_columns(&mut table, window));
        Ok(table)
    }
}

/// Computes the curves of one point, window by window.
struct CurveBuilder<'a> {
    series: &'a PointSeries<'a>,
    plan: &'a Plan,
    counts: &'a [Column],
    /// For each run, the first row at which it has ended.
    ends: Vec<usize>,
    /// `ends` in ascending order.
    sorted_ends: Vec<usize>,
    /// For each count, its lasting value in each run that ends within the rows, in the order of `sorted_ends`.
    last_values: Vec<Vec<i64>>,
}

fn sort_keys(column: ColumnValues) -> Vec<i64> {
    let key = |row| if column.is_null(row) { NULL } else { key_of(column.kind(), column.slots()[row]) };
    if column.has_nulls() || column.kind() == ColumnType::Real {
        (0..column.len()).map(key).collect()
    } else {
        column.into_slots()
    }
}

/// For each count, the sort keys of what it is after each of these last rows of runs, which are of these `points`.
fn values_after_end(
    plan: &Plan,
    points: &[u32],
    last_rows: &[(&Segment, Range<usize>)],
    counts: &[Column],
) -> Result<Vec<Vec<i64>>> {
    let schema = plan.experiment.schema();
    let without_events = |(count, column): (&Column, _)| {
        sort_keys(column).into_iter().map(|key| if count.counts_events && key != NULL { 0 } else { key }).collect()
    };
    let mut keys: Vec<Vec<_>> = counts.iter().zip(read_steps(schema, last_rows, counts)?).map(without_events).collect();
    if schema.study_columns().is_empty() {
        return Ok(keys);
    }
    let (mut runs, all) = (0.., schema.step_columns());
    let (last, mut lasting) = (read_steps(schema, last_rows, &all)?, empty_columns(&all));
    for of_point in points.chunk_by(PartialEq::eq) {
        let point = plan.point(of_point[0])?;
        for run in runs.by_ref().take(of_point.len()) {
            let mut row: Vec<Value> = last.iter().map(|column| column.get(run)).collect();
            point.scenario().to_row_after_end(&mut row);
            repeat_row(&mut lasting, row.iter(), 1);
        }
    }
    for (column, values) in all.iter().zip(lasting) {
        counts.iter().position(|count| count == column).inspect(|&position| keys[position] = sort_keys(values));
    }
    Ok(keys)
}

fn transpose(values: Vec<i64>, destinations: &[u32]) -> Vec<i64> {
    // A constant column needs no transposing, and most models have states that stay empty.
    if values.iter().all(|&value| value == values[0]) {
        return values;
    }
    let mut transposed = vec![0; values.len()];
    values.into_iter().zip(destinations).for_each(|(value, &place)| transposed[place as usize] = value);
    transposed
}

impl<'a> CurveBuilder<'a> {
    fn new(series: &'a PointSeries<'a>, plan: &'a Plan, counts: &'a [Column], end_row: usize) -> Result<Self> {
        let recorded = plan.recorded_steps(0).expect("only an experiment with series has curves");
        let end_of = |steps| if steps == series.last_step { recorded.rows(steps) } else { recorded.rows_until(steps) };
        let ends: Vec<_> = series.runs.iter().map(|run| end_of(run.last_step)).collect();
        let mut sorted_ends = ends.clone();
        sorted_ends.sort_unstable();

        let ending = || series.runs.iter().zip(&ends).filter(|(_, end)| **end < end_row);
        let last_row = |(run, _): (&StoredSeries, _)| {
            let row = recorded.rows(run.last_step) - 1;
            (&series.segments[run.first_segment + row / SEGMENT_ROWS], row % SEGMENT_ROWS..row % SEGMENT_ROWS + 1)
        };
        let points: Vec<_> = ending().map(|(run, _)| run.point).collect();
        let last_rows = values_after_end(plan, &points, &ending().map(last_row).collect::<Vec<_>>(), counts)?;
        let mut order: Vec<_> = ending().map(|(_, &end)| end).zip(0usize..).collect();
        order.sort_unstable();
        let in_end_order = |values: Vec<i64>| order.iter().map(|&(_, position)| values[position]).collect();
        let last_values = last_rows.into_iter().map(in_end_order).collect();
        Ok(Self { series, plan, counts, ends, sorted_ends, last_values })
    }

    fn ended_by(&self, row: usize) -> usize {
        self.sorted_ends.partition_point(|&end| end <= row)
    }

    fn live_at(&self, row: usize) -> usize {
        self.ends.len() - self.ended_by(row)
    }

    fn windows(&self, rows: Range<usize>) -> Vec<Range<usize>> {
        // Each window sorts the runs that ended before it, so it should have at least as many values of its own.
        let enough = ENOUGH_WINDOW_VALUES.max(self.ends.len() * self.counts.len());
        let (mut windows, mut start, mut values) = (Vec::new(), rows.start, 0);
        for row in rows.clone() {
            values += self.live_at(row) * self.counts.len();
            let ends_segment = (row + 1).is_multiple_of(SEGMENT_ROWS);
            if values >= enough.max(MAX_WINDOW_VALUES) || values >= enough && ends_segment || row + 1 == rows.end {
                windows.push(start..row + 1);
                (start, values) = (row + 1, 0);
            }
        }
        windows
    }

    fn window_statistics(&self, window: Range<usize>) -> Result<Vec<ColumnValues>> {
        // Values are read run by run, but needed row by row. `starts` says where each row begins after the
        // transposition, and `destinations` says where each value goes.
        let mut starts = vec![0];
        window.clone().for_each(|row| starts.push(starts[starts.len() - 1] + self.live_at(row)));
        let (mut next, mut destinations, mut slices) =
            (starts.clone(), Vec::with_capacity(starts[window.len()]), Vec::new());
        for (run, &end) in self.series.runs.iter().zip(&self.ends).filter(|(_, end)| **end > window.start) {
            let rows = window.start..window.end.min(end);
            destinations.extend(next[..rows.len()].iter_mut().map(|next| std::mem::replace(next, *next + 1) as u32));
            for number in rows.start / SEGMENT_ROWS..rows.end.div_ceil(SEGMENT_ROWS) {
                let offset = number * SEGMENT_ROWS;
                let own = rows.start.saturating_sub(offset)..(rows.end - offset).min(SEGMENT_ROWS);
                slices.push((&self.series.segments[run.first_segment + number], own));
            }
        }
        let by_run = read_steps(self.plan.experiment.schema(), &slices, self.counts)?;

        let of_count = |(column, last_values): (ColumnValues, &Vec<i64>)| {
            let (kind, mut by_row) = (column.kind(), transpose(sort_keys(column), &destinations));
            let (mut ended, mut added, mut newly_ended, mut histogram) =
                (EndedRuns::new(kind), 0, Vec::new(), Vec::new());
            let mut statistics = [(); 4].map(|()| ColumnValues::new(ColumnType::Real));
            for (row, &[start, end]) in window.clone().zip(starts.array_windows()) {
                let ended_by_now = self.ends.len() - (end - start);
                debug_assert_eq!(ended_by_now, self.ended_by(row));
                newly_ended.clear();
                newly_ended.extend(last_values[added..ended_by_now].iter().filter(|&&value| value != NULL));
                ended.add(&mut newly_ended);
                added = ended_by_now;

                let live = &mut by_row[start..end];
                order_statistics::sort(live, &mut histogram);
                let values = ended.statistics(&live[live.partition_point(|&value| value == NULL)..]);
                (0..).zip(&mut statistics).for_each(|(at, column)| column.push_real(values.map(|values| values[at])));
            }
            statistics
        };
        Ok(by_run.into_par_iter().zip(&self.last_values).flat_map_iter(of_count).collect())
    }
}
