//! A row for each point and step: the mean and quantiles of each count over the recorded runs.
//!
//! A row needs one step of every run, so the series of a point are read a window of rows at a time and transposed. A
//! run that has ended keeps its last counts and has no more events. It is added once to a multiset of ended runs, and
//! not again at each step, so the work is in step with the rows that were recorded.

mod ranks;

use std::ops::Range;

use epigrid_core::{Column, ColumnType, ColumnValues};
use epigrid_experiment::Experiment;
use ranks::Ended;
use rayon::prelude::*;

use super::{
    append_columns, empty_columns, point_column, repeat_row,
    series::{step_and_swept, swept_values},
    summary::{QUANTILES, statistic_columns},
    whole_number,
};
use crate::{
    error::Result,
    plan::Plan,
    store::{Group, SEGMENT_ROWS, Segment, read_steps},
    watch::Watch,
};

/// A window ends with a segment once it has this many values, and anywhere once it has that many.
const ENOUGH_WINDOW_VALUES: usize = 1 << 18;
const MOST_WINDOW_VALUES: usize = 1 << 21;
/// Stands for null, so that nulls sort first.
const NULL: i64 = i64::MIN;

/// The columns of the curves table.
pub fn columns(experiment: &Experiment) -> Vec<Column> {
    let names = ["mean", QUANTILES[0].0, QUANTILES[1].0, QUANTILES[2].0];
    let counts = PointSeries::counts(experiment);
    let keys = [vec![point_column()], step_and_swept(experiment)].concat();
    let replicas = whole_number("replicas", "The runs whose series were recorded.");
    keys.into_iter().chain([replicas]).chain(counts.iter().flat_map(|count| statistic_columns(count, &names))).collect()
}

/// Where the series of one point's runs are stored.
pub struct PointSeries {
    pub point: u32,
    /// For each run, its last step and the position of its first segment.
    runs: Vec<(u32, usize)>,
    segments: Vec<Segment>,
    pub last_step: u32,
}

impl PointSeries {
    /// The outputs of a step that get curves.
    pub fn counts(experiment: &Experiment) -> Vec<Column> {
        experiment.schema().step_columns().into_iter().filter(|column| column.kind == ColumnType::Int).collect()
    }

    pub fn new(point: u32) -> Self {
        Self { point, runs: Vec::new(), segments: Vec::new(), last_step: 0 }
    }

    pub fn add(&mut self, group: &Group) {
        for run in group.runs.iter().filter(|run| !group.segments(run).is_empty()) {
            self.runs.push((run.steps, self.segments.len()));
            self.segments.extend_from_slice(group.segments(run));
            self.last_step = self.last_step.max(run.steps);
        }
    }

    pub fn replicas(&self) -> usize {
        self.runs.len()
    }

    pub fn recorded_rows(&self) -> usize {
        self.segments.iter().map(|segment| segment.rows as usize).sum()
    }

    /// The rows of its curves.
    pub fn rows(&self, plan: &Plan) -> usize {
        plan.kept_steps(0).filter(|_| !self.runs.is_empty()).map_or(0, |kept| kept.rows(self.last_step))
    }

    /// Some rows of the curves table, which has these `columns`. Call it on a thread pool.
    pub fn table_rows(
        &self,
        (plan, watch): (&Plan, &Watch),
        (columns, counts): (&[Column], &[Column]),
        rows: Range<usize>,
    ) -> Result<Vec<ColumnValues>> {
        let kept = plan.kept_steps(0).expect("only an experiment with series has curves");
        let mut table = empty_columns(&columns[..columns.len() - 4 * counts.len()]);
        let [points, steps, swept @ .., replicas] = &mut table[..] else { unreachable!("the table has these three") };
        points.repeat(&super::number(self.point), rows.len());
        steps.extend_slots(rows.clone().map(|row| kept.step(row, self.last_step).into()));
        repeat_row(swept, swept_values(plan, self.point)?.iter(), rows.len());
        replicas.repeat(&(self.replicas() as u64).into(), rows.len());
        table.extend(self.statistics((plan, watch), counts, rows)?);
        Ok(table)
    }

    /// For each of the `counts`, a column of means and one for each quantile. Call it on a thread pool.
    pub fn statistics(
        &self,
        (plan, watch): (&Plan, &Watch),
        counts: &[Column],
        rows: Range<usize>,
    ) -> Result<Vec<ColumnValues>> {
        let curves = Curves::new(self, plan, counts, rows.end)?;
        let windows =
            curves.windows(rows).into_par_iter().map(|window| watch.check().and_then(|()| curves.of_window(window)));
        let mut table = vec![ColumnValues::new(ColumnType::Real); 4 * counts.len()];
        windows.collect::<Result<Vec<_>>>()?.into_iter().for_each(|window| append_columns(&mut table, window));
        Ok(table)
    }
}

/// What all windows of a point share.
struct Curves<'a> {
    series: &'a PointSeries,
    plan: &'a Plan,
    counts: &'a [Column],
    /// For each run, the first row at which it has ended.
    ends: Vec<usize>,
    /// The same, ascending.
    sorted_ends: Vec<usize>,
    /// For each count, what it stays at in each run that ends within the rows, in the order of `sorted_ends`.
    last_values: Vec<Vec<i64>>,
}

fn slots_with_nulls(column: ColumnValues) -> Vec<i64> {
    match column.has_nulls() {
        true => (0..column.len()).map(|row| if column.is_null(row) { NULL } else { column.slots()[row] }).collect(),
        false => column.into_slots(),
    }
}

fn transpose(values: Vec<i64>, places: &[u32]) -> Vec<i64> {
    // Most models have states that stay empty.
    if values.iter().all(|&value| value == values[0]) {
        return values;
    }
    let mut transposed = vec![0; values.len()];
    values.into_iter().zip(places).for_each(|(value, &place)| transposed[place as usize] = value);
    transposed
}

impl<'a> Curves<'a> {
    fn new(series: &'a PointSeries, plan: &'a Plan, counts: &'a [Column], end_row: usize) -> Result<Self> {
        let kept = plan.kept_steps(0).expect("only an experiment with series has curves");
        let end_of = |steps| if steps == series.last_step { kept.rows(steps) } else { kept.rows_until(steps) };
        let ends: Vec<_> = series.runs.iter().map(|&(steps, _)| end_of(steps)).collect();
        let mut sorted_ends = ends.clone();
        sorted_ends.sort_unstable();

        let ending = || series.runs.iter().zip(&ends).filter(|(_, end)| **end < end_row);
        let last_row = |(&(steps, first_segment), _): (&(u32, usize), _)| {
            let row = kept.rows(steps) - 1;
            (&series.segments[first_segment + row / SEGMENT_ROWS], row % SEGMENT_ROWS..row % SEGMENT_ROWS + 1)
        };
        let last_rows = read_steps(plan.experiment.schema(), &ending().map(last_row).collect::<Vec<_>>(), counts)?;
        let mut order: Vec<_> = ending().map(|(_, &end)| end).zip(0usize..).collect();
        order.sort_unstable();
        let in_order = |(count, column): (&Column, ColumnValues)| {
            let values = slots_with_nulls(column);
            let stays_at = |value: i64| if count.counts_events && value != NULL { 0 } else { value };
            order.iter().map(|&(_, position)| stays_at(values[position])).collect()
        };
        let last_values = counts.iter().zip(last_rows).map(in_order).collect();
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
            if values >= enough.max(MOST_WINDOW_VALUES) || values >= enough && ends_segment || row + 1 == rows.end {
                windows.push(start..row + 1);
                (start, values) = (row + 1, 0);
            }
        }
        windows
    }

    fn of_window(&self, window: Range<usize>) -> Result<Vec<ColumnValues>> {
        // Values are read run by run and needed row by row. `starts` has where each row's begin once transposed, and
        // `places` where each value goes.
        let mut starts = vec![0];
        window.clone().for_each(|row| starts.push(starts[starts.len() - 1] + self.live_at(row)));
        let (mut next, mut places, mut slices) = (starts.clone(), Vec::with_capacity(starts[window.len()]), Vec::new());
        for (&(_, first_segment), &end) in
            self.series.runs.iter().zip(&self.ends).filter(|(_, end)| **end > window.start)
        {
            let rows = window.start..window.end.min(end);
            places.extend(next[..rows.len()].iter_mut().map(|next| std::mem::replace(next, *next + 1) as u32));
            for number in rows.start / SEGMENT_ROWS..rows.end.div_ceil(SEGMENT_ROWS) {
                let offset = number * SEGMENT_ROWS;
                let own = rows.start.saturating_sub(offset)..(rows.end - offset).min(SEGMENT_ROWS);
                slices.push((&self.series.segments[first_segment + number], own));
            }
        }
        let by_run = read_steps(self.plan.experiment.schema(), &slices, self.counts)?;

        let of_count = |(column, last_values): (ColumnValues, &Vec<i64>)| {
            let mut by_row = transpose(slots_with_nulls(column), &places);
            let (mut ended, mut added, mut newly_ended, mut histogram) = (Ended::default(), 0, Vec::new(), Vec::new());
            let mut statistics = [(); 4].map(|()| ColumnValues::new(ColumnType::Real));
            for (row, &[start, end]) in window.clone().zip(starts.array_windows()) {
                let ended_by_now = self.ends.len() - (end - start);
                debug_assert_eq!(ended_by_now, self.ended_by(row));
                newly_ended.clear();
                newly_ended.extend(last_values[added..ended_by_now].iter().filter(|&&value| value != NULL));
                ended.add(&mut newly_ended);
                added = ended_by_now;

                let live = &mut by_row[start..end];
                ranks::sort(live, &mut histogram);
                let values = ended.statistics(&live[live.partition_point(|&value| value == NULL)..]);
                (0..).zip(&mut statistics).for_each(|(at, column)| column.push_real(values.map(|values| values[at])));
            }
            statistics
        };
        Ok(by_run.into_par_iter().zip(&self.last_values).flat_map_iter(of_count).collect())
    }
}
