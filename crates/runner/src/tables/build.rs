//! Building the tables of a sweep, on all threads and in memory that does not grow with the runs.
//!
//! The calling thread scans the stored runs and cuts them into row groups. A thread pool unpacks, summarises, encodes
//! and compresses each row group, and the calling thread writes them in order. Where a row group ends depends only on
//! the runs, so the files are the same to the byte however the runs were stored and on any number of threads.

use std::{mem::take, ops::Range, sync::Arc};

use epigrid_core::{Column, ColumnValues};
use rayon::{ThreadPool, prelude::*};

use super::{
    Built, GROUP_VALUES, PointSeries, RunLayout, Sensitivity, Target, append_columns, curves, empty_columns,
    jobs::OrderedJobs,
    series::{self, PlacedSegment, ROWS_PER_FILE, SeriesLayout},
    sink::{Encoder, RowGroup, Sink},
    summary::{Sample, Summary},
};
use crate::{
    Bytes,
    error::Result,
    inventory::StoredRuns,
    store::{Group, SEGMENT_ROWS, read_outputs},
    watch::{Progress, Stage},
};

/// About the most memory that one job takes.
const JOB_BYTES: u64 = 32 << 20;
/// A row group of the curves also ends once its points have recorded this many rows, so that threads share the work.
const RECORDED_ROWS_PER_CURVES_GROUP: usize = 1 << 20;

/// Writes the tables under temporary names. It keeps its jobs within `memory`, but runs at least one.
pub fn build(runs: StoredRuns<'_>, target: &Target<'_>, threads: &ThreadPool, memory: Bytes) -> Result<Built> {
    let shared = Shared::new(runs, target)?;
    // Enough that the threads have work while the oldest job is still running, or the disk is slow.
    let most_jobs = (4 * threads.current_num_threads() + 12).min((memory.0 / JOB_BYTES).max(1) as usize);
    threads.in_place_scope_fifo(|scope| {
        let mut builder = Builder::new(&shared, target, OrderedJobs::new(scope), most_jobs)?;
        let mut groups = runs.groups()?;
        for point in 0..runs.plan.points.len() as u32 {
            let mut series = PointSeries::new(point);
            while let Some(group) = groups.next_of(point)? {
                if shared.series.is_some() {
                    series.add(&group);
                    builder.add_series(&group)?;
                }
                builder.add_runs(group)?;
            }
            builder.add_curves(series)?;
        }
        builder.finish()
    })
}

/// What the jobs read.
struct Shared<'a> {
    runs: StoredRuns<'a>,
    run_layout: RunLayout,
    run_encoder: Encoder,
    summary: Summary<'a>,
    summary_encoder: Encoder,
    series: Option<SharedSeries>,
}

struct SharedSeries {
    layout: SeriesLayout,
    encoder: Encoder,
    counts: Vec<Column>,
    curve_encoder: Encoder,
}

/// The result of a job.
enum Done {
    Runs(RowGroup, Summarised),
    Summary(RowGroup),
    Series(RowGroup),
    Curves(RowGroup),
}

/// The summary of the points in one row group of runs. The first and the last point may have runs in other row groups.
struct Summarised {
    first: Option<Sample>,
    rows_between: Vec<ColumnValues>,
    last: Sample,
}

impl<'a> Shared<'a> {
    fn new(runs: StoredRuns<'a>, target: &Target<'_>) -> Result<Self> {
        let experiment = &runs.plan.experiment;
        let (run_layout, summary) = (RunLayout::of(experiment), Summary::new(runs));
        let series = experiment.series().map(|_| -> Result<_> {
            let layout = SeriesLayout::of(experiment);
            Ok(SharedSeries {
                encoder: Encoder::new(target, &series::stem(0), layout.columns())?,
                layout,
                counts: PointSeries::counts(experiment),
                curve_encoder: Encoder::new(target, "curves", curves::columns(experiment))?,
            })
        });
        Ok(Self {
            runs,
            run_encoder: Encoder::new(target, "runs", run_layout.columns.clone())?,
            run_layout,
            summary_encoder: Encoder::new(target, "summary", summary.columns.clone())?,
            summary,
            series: series.transpose()?,
        })
    }

    fn encode_runs(&self, groups: &[Group]) -> Result<Done> {
        let (plan, summary) = (self.runs.plan, &self.summary);
        let outputs = read_outputs(plan.experiment.schema(), groups, plan.experiment.run_columns())?;
        let (mut table, mut rows_between) = (self.run_layout.empty_inputs(), empty_columns(&summary.columns));
        let (first_point, last_point) = (groups[0].point, groups[groups.len() - 1].point);
        let (mut first, mut sample) = (None, summary.empty_sample(first_point));
        for of_point in groups.chunk_by(|a, b| a.point == b.point) {
            self.runs.watch.check()?;
            let (start, point) = (table[0].len(), plan.point(of_point[0].point)?);
            of_point.iter().for_each(|group| self.run_layout.add_inputs(&mut table, &point, group));
            sample.point = of_point[0].point;
            summary.add_runs(&mut sample, &outputs, start..table[0].len());
            match sample.point {
                number if number == last_point => sample.sort(),
                number if number == first_point => {
                    sample.sort();
                    first = Some(std::mem::replace(&mut sample, summary.empty_sample(number)));
                }
                _ => summary.add_row(&mut rows_between, &point, &mut sample),
            }
        }
        table.extend(outputs);
        Ok(Done::Runs(self.run_encoder.encode(table)?, Summarised { first, rows_between, last: sample }))
    }

    fn series(&self) -> &SharedSeries {
        self.series.as_ref().expect("only an experiment with series has segments")
    }

    fn encode_series(&self, segments: &[PlacedSegment]) -> Result<Done> {
        self.runs.watch.check()?;
        let series = self.series();
        series.encoder.encode(series.layout.rows(self.runs.plan, segments)?).map(Done::Series)
    }

    fn encode_curves(&self, pieces: Vec<(Arc<PointSeries>, Range<usize>)>) -> Result<Done> {
        let SharedSeries { counts, curve_encoder: encoder, .. } = self.series();
        let rows_of = |(series, rows): (Arc<PointSeries>, _)| {
            series.table_rows((self.runs.plan, self.runs.watch), (&encoder.columns, counts), rows)
        };
        let append = |mut table: Vec<ColumnValues>, rows| {
            append_columns(&mut table, rows);
            Ok(table)
        };
        let table = pieces.into_par_iter().map(rows_of).try_reduce(|| empty_columns(&encoder.columns), append)?;
        encoder.encode(table).map(Done::Curves)
    }
}

/// What a row group that is being gathered has so far, and how full it is.
struct Pending<T> {
    items: Vec<T>,
    values: usize,
}

impl<T> Default for Pending<T> {
    fn default() -> Self {
        Self { items: Vec::new(), values: 0 }
    }
}

impl<T> Pending<T> {
    /// Returns whether the row group is now full.
    fn push(&mut self, item: T, values: usize) -> bool {
        self.items.push(item);
        self.values += values;
        self.values >= GROUP_VALUES
    }
}

/// The calling thread's side.
struct Builder<'a, 'scope> {
    shared: &'scope Shared<'scope>,
    target: &'a Target<'a>,
    jobs: OrderedJobs<'a, 'scope, Result<Done>>,
    most_jobs: usize,
    progress: Progress,

    runs: Pending<Group>,
    segments: Pending<PlacedSegment>,
    curves: Pending<(Arc<PointSeries>, Range<usize>)>,
    summary_rows: Vec<ColumnValues>,
    /// The point whose runs may go on in the next row group.
    open_sample: Option<Sample>,
    sensitivity: Option<Sensitivity<'scope>>,

    run_file: Sink,
    summary_file: Sink,
    /// The latest file of the series, and the curves.
    series_files: Option<(Sink, Sink)>,
    full_series_files: Built,
}

impl<'a, 'scope> Builder<'a, 'scope> {
    fn new(
        shared: &'scope Shared<'scope>,
        target: &'a Target<'a>,
        jobs: OrderedJobs<'a, 'scope, Result<Done>>,
        most_jobs: usize,
    ) -> Result<Self> {
        let series_files = shared.series.as_ref().map(|series| -> Result<_> {
            Ok((
                Sink::new(target, &series::stem(0), &series.encoder)?,
                Sink::new(target, "curves", &series.curve_encoder)?,
            ))
        });
        Ok(Self {
            shared,
            target,
            jobs,
            most_jobs,
            progress: Progress { stage: Stage::Writing, done: 0, total: shared.runs.inventory.runs, cell_steps: 0 },
            runs: Pending::default(),
            segments: Pending::default(),
            curves: Pending::default(),
            summary_rows: empty_columns(&shared.summary.columns),
            open_sample: None,
            sensitivity: Sensitivity::new(&shared.runs.plan.experiment),
            run_file: Sink::new(target, "runs", &shared.run_encoder)?,
            summary_file: Sink::new(target, "summary", &shared.summary_encoder)?,
            series_files: series_files.transpose()?,
            full_series_files: Vec::new(),
        })
    }

    fn add_runs(&mut self, group: Group) -> Result<()> {
        let values = group.runs.len() * self.shared.run_layout.columns.len() + self.shared.summary.columns.len();
        self.progress.done += group.runs.len() as u64;
        if self.runs.push(group, values) { self.start_runs() } else { Ok(()) }
    }

    fn add_series(&mut self, group: &Group) -> Result<()> {
        let width = self.shared.series().encoder.columns.len();
        for run in &group.runs {
            for (first_row, segment) in (0..).step_by(SEGMENT_ROWS).zip(group.segments(run)) {
                let (point, replica, last_step) = (group.point, run.replica, run.steps);
                let placed = PlacedSegment { point, replica, last_step, first_row, segment: segment.clone() };
                if self.segments.push(placed, segment.rows as usize * width) {
                    self.start_series()?;
                }
            }
        }
        Ok(())
    }

    fn add_curves(&mut self, series: PointSeries) -> Result<()> {
        let rows = series.rows(self.shared.runs.plan);
        if rows == 0 {
            return Ok(());
        }
        let width = self.shared.series().curve_encoder.columns.len();
        let (most_rows, work) =
            (GROUP_VALUES.div_ceil(width), series.recorded_rows() * (GROUP_VALUES / RECORDED_ROWS_PER_CURVES_GROUP));
        let series = Arc::new(series);
        for start in (0..rows).step_by(most_rows) {
            let piece = start..rows.min(start + most_rows);
            let values = work.max(piece.len() * width);
            if self.curves.push((series.clone(), piece), values) {
                self.start_curves()?;
            }
        }
        Ok(())
    }

    fn start_runs(&mut self) -> Result<()> {
        let (shared, groups) = (self.shared, take(&mut self.runs).items);
        if groups.is_empty() { Ok(()) } else { self.start(move || shared.encode_runs(&groups)) }
    }

    fn start_series(&mut self) -> Result<()> {
        let (shared, segments) = (self.shared, take(&mut self.segments).items);
        if segments.is_empty() { Ok(()) } else { self.start(move || shared.encode_series(&segments)) }
    }

    fn start_curves(&mut self) -> Result<()> {
        let (shared, pieces) = (self.shared, take(&mut self.curves).items);
        if pieces.is_empty() { Ok(()) } else { self.start(move || shared.encode_curves(pieces)) }
    }

    /// It does not wait for room among the jobs, since it is called while one's result is being written.
    fn start_summary(&mut self) {
        let shared = self.shared;
        let rows = std::mem::replace(&mut self.summary_rows, empty_columns(&shared.summary.columns));
        if let Some(sensitivity) = &mut self.sensitivity {
            for (row, &number) in rows[0].slots().iter().enumerate() {
                let means = shared.summary.means.iter().map(|&column| rows[column].number(row));
                sensitivity.set_means(shared.runs.plan.points[number as usize].index, means);
            }
        }
        if !rows[0].is_empty() {
            self.jobs.start(move || shared.summary_encoder.encode(rows).map(Done::Summary));
        }
    }

    fn start(&mut self, job: impl FnOnce() -> Result<Done> + Send + 'scope) -> Result<()> {
        self.write_until(self.most_jobs - 1)?;
        self.jobs.start(job);
        Ok(())
    }

    /// Writes the results of the oldest jobs, until only so many are left.
    fn write_until(&mut self, jobs_left: usize) -> Result<()> {
        while self.jobs.len() > jobs_left
            && let Some(done) = self.jobs.take()
        {
            self.target.staging.check()?;
            match (done?, &mut self.series_files) {
                (Done::Runs(rows, summarised), _) => {
                    self.run_file.write(&rows)?;
                    self.add_summary(summarised)?;
                }
                (Done::Summary(rows), _) => self.summary_file.write(&rows)?,
                (Done::Series(rows), Some((file, _))) => {
                    if file.rows + rows.rows > ROWS_PER_FILE {
                        let stem = series::stem(self.full_series_files.len() + 1);
                        let next = Sink::new(self.target, &stem, &self.shared.series().encoder)?;
                        self.full_series_files.push(std::mem::replace(file, next).finish()?);
                    }
                    file.write(&rows)?;
                }
                (Done::Curves(rows), Some((_, file))) => file.write(&rows)?,
                (_, None) => unreachable!("only an experiment with series has such jobs"),
            }
            self.shared.runs.watch.report(self.progress);
        }
        Ok(())
    }

    fn add_summary(&mut self, Summarised { first, rows_between, last }: Summarised) -> Result<()> {
        if let Some(first) = first {
            self.continue_sample(first)?;
            self.close_sample()?;
        }
        append_columns(&mut self.summary_rows, rows_between);
        self.continue_sample(last)?;
        if self.summary_rows[0].len() * self.summary_rows.len() >= GROUP_VALUES {
            self.start_summary();
        }
        Ok(())
    }

    fn continue_sample(&mut self, sample: Sample) -> Result<()> {
        match &mut self.open_sample {
            Some(open) if open.point == sample.point => open.merge(sample),
            _ => {
                self.close_sample()?;
                self.open_sample = Some(sample);
            }
        }
        Ok(())
    }

    fn close_sample(&mut self) -> Result<()> {
        if let Some(mut sample) = self.open_sample.take() {
            let point = self.shared.runs.plan.point(sample.point)?;
            self.shared.summary.add_row(&mut self.summary_rows, &point, &mut sample);
        }
        Ok(())
    }

    fn finish(mut self) -> Result<Built> {
        self.start_runs()?;
        self.start_curves()?;
        self.start_series()?;
        self.write_until(0)?;
        self.close_sample()?;
        self.start_summary();
        self.write_until(0)?;

        let mut built = vec![self.run_file.finish()?, self.summary_file.finish()?];
        built.append(&mut self.full_series_files);
        if let Some((series, curves)) = self.series_files {
            built.extend([series.finish()?, curves.finish()?]);
        }
        built.extend(self.sensitivity.map(|means| means.write(self.target, self.shared.runs.watch)).transpose()?);
        Ok(built)
    }
}
