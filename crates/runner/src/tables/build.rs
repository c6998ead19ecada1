//! Building the tables of a sweep, on all threads and in memory that does not grow with the number of runs.
//!
//! The calling thread scans the stored runs and cuts them into row groups. A thread pool unpacks, summarises, encodes
//! and compresses each row group, and the calling thread writes them in order. Where a row group ends depends only on
//! the runs, so the files are identical however the runs were stored and on any number of threads.

use std::{mem::take, ops::Range, sync::Arc};

use epigrid_core::ColumnValues;
use rayon::ThreadPool;

use super::{
    PointSeries, ROW_GROUP_VALUES, Sensitivity, TableTarget, append_columns, empty_columns,
    ordered_jobs::OrderedJobs,
    row_group_jobs::{Encoders, JobResult, PartialSummary},
    series::{PlacedSegment, ROWS_PER_FILE},
    summary::PointSample,
    table_file::TableFile,
};
use crate::{
    analysis::StoredRuns,
    error::Result,
    plan::{Bytes, Progress, Stage},
    store::{RunGroup, SEGMENT_ROWS, StagedTable, series_stem},
};

/// About the most memory that one job takes.
const JOB_BYTES: u64 = 32 << 20;
/// A row group of the curves also ends once its points have recorded this many rows, so that threads share the work.
const RECORDED_ROWS_PER_CURVES_GROUP: usize = 1 << 20;

/// Writes the tables under temporary names. It runs as many jobs at once as fit in `memory`, but at least one.
pub fn build_tables(
    runs: StoredRuns<'_>,
    target: &TableTarget<'_>,
    threads: &ThreadPool,
    memory: Bytes,
) -> Result<Vec<StagedTable>> {
    let encoders = Encoders::new(runs, target)?;
    // With this many jobs the threads stay busy even if the oldest job or the disk is slow.
    let max_jobs = (4 * threads.current_num_threads() + 12).min((memory.0 / JOB_BYTES).max(1) as usize);
    threads.in_place_scope_fifo(|scope| {
        let mut builder = TableBuilder::new(&encoders, target, OrderedJobs::new(scope), max_jobs)?;
        let mut groups = runs.scan()?;
        for point in 0..runs.plan.points.len() as u32 {
            let mut series = PointSeries::new(runs, point);
            while let Some(group) = groups.next_of(point)? {
                if encoders.series.is_some() {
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

/// The items of a row group that is being gathered, and how many values they amount to.
struct PendingRowGroup<T> {
    items: Vec<T>,
    values: usize,
}

impl<T> Default for PendingRowGroup<T> {
    fn default() -> Self {
        Self { items: Vec::new(), values: 0 }
    }
}

impl<T> PendingRowGroup<T> {
    /// Returns whether the row group is now full.
    fn push(&mut self, item: T, values: usize) -> bool {
        self.items.push(item);
        self.values += values;
        self.values >= ROW_GROUP_VALUES
    }
}

/// Gathers row groups, starts their jobs, and writes the results.
struct TableBuilder<'a, 'scope> {
    encoders: &'scope Encoders<'scope>,
    target: &'a TableTarget<'a>,
    jobs: OrderedJobs<'a, 'scope, Result<JobResult>>,
    max_jobs: usize,
    progress: Progress,

    runs: PendingRowGroup<RunGroup>,
    segments: PendingRowGroup<PlacedSegment>,
    curves: PendingRowGroup<(Arc<PointSeries<'scope>>, Range<usize>)>,
    summary_rows: Vec<ColumnValues>,
    /// The sample of the latest point, whose runs may continue in the next row group.
    open_sample: Option<PointSample>,
    sensitivity: Option<Sensitivity<'scope>>,

    run_file: TableFile,
    summary_file: TableFile,
    /// The current series file, and the curves file.
    series_files: Option<(TableFile, TableFile)>,
    full_series_files: Vec<StagedTable>,
}

impl<'a, 'scope> TableBuilder<'a, 'scope> {
    fn new(
        encoders: &'scope Encoders<'scope>,
        target: &'a TableTarget<'a>,
        jobs: OrderedJobs<'a, 'scope, Result<JobResult>>,
        max_jobs: usize,
    ) -> Result<Self> {
        let file = |stem: &str, encoder| TableFile::new(target, stem, encoder);
        let series_files = match &encoders.series {
            Some(series) => Some((file(&series_stem(0), &series.encoder)?, file("curves", &series.curve_encoder)?)),
            None => None,
        };
        Ok(Self {
            encoders,
            target,
            jobs,
            max_jobs,
            progress: Progress::new(Stage::Writing, encoders.runs.counts.runs),
            runs: PendingRowGroup::default(),
            segments: PendingRowGroup::default(),
            curves: PendingRowGroup::default(),
            summary_rows: empty_columns(&encoders.summary.columns),
            open_sample: None,
            sensitivity: Sensitivity::new(encoders.runs),
            run_file: file("runs", &encoders.run_encoder)?,
            summary_file: file("summary", &encoders.summary_encoder)?,
            series_files,
            full_series_files: Vec::new(),
        })
    }

    fn add_runs(&mut self, group: RunGroup) -> Result<()> {
        let values = group.runs.len() * self.encoders.runs_table.columns.len() + self.encoders.summary.columns.len();
        self.progress.done += group.runs.len() as u64;
        if self.runs.push(group, values) { self.start_runs() } else { Ok(()) }
    }

    fn add_series(&mut self, group: &RunGroup) -> Result<()> {
        let width = self.encoders.series().encoder.columns.len();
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

    fn add_curves(&mut self, series: PointSeries<'scope>) -> Result<()> {
        let rows = series.rows();
        if rows == 0 {
            return Ok(());
        }
        let width = self.encoders.series().curve_encoder.columns.len();
        let max_rows = ROW_GROUP_VALUES.div_ceil(width);
        let work = series.recorded_rows() * (ROW_GROUP_VALUES / RECORDED_ROWS_PER_CURVES_GROUP);
        let series = Arc::new(series);
        for start in (0..rows).step_by(max_rows) {
            let piece = start..rows.min(start + max_rows);
            let values = work.max(piece.len() * width);
            if self.curves.push((series.clone(), piece), values) {
                self.start_curves()?;
            }
        }
        Ok(())
    }

    fn start_runs(&mut self) -> Result<()> {
        let (encoders, groups) = (self.encoders, take(&mut self.runs).items);
        if groups.is_empty() { Ok(()) } else { self.start(move || encoders.encode_runs(&groups)) }
    }

    fn start_series(&mut self) -> Result<()> {
        let (encoders, segments) = (self.encoders, take(&mut self.segments).items);
        if segments.is_empty() { Ok(()) } else { self.start(move || encoders.encode_series(&segments)) }
    }

    fn start_curves(&mut self) -> Result<()> {
        let (encoders, pieces) = (self.encoders, take(&mut self.curves).items);
        if pieces.is_empty() { Ok(()) } else { self.start(move || encoders.encode_curves(pieces)) }
    }

    /// Unlike `start`, this does not wait for a free job slot, because it is called while a job's result is written.
    fn start_summary(&mut self) {
        let encoders = self.encoders;
        let rows = std::mem::replace(&mut self.summary_rows, empty_columns(&encoders.summary.columns));
        if let Some(sensitivity) = &mut self.sensitivity {
            for (row, &number) in rows[0].slots().iter().enumerate() {
                let means = encoders.summary.means.iter().map(|&column| rows[column].number(row));
                sensitivity.set_means(number as u32, means);
            }
        }
        if !rows[0].is_empty() {
            self.jobs.start(move || encoders.summary_encoder.encode(rows).map(JobResult::Summary));
        }
    }

    fn start(&mut self, job: impl FnOnce() -> Result<JobResult> + Send + 'scope) -> Result<()> {
        self.write_until(self.max_jobs - 1)?;
        self.jobs.start(job);
        Ok(())
    }

    /// Writes the results of the oldest jobs, until only `jobs_left` remain.
    fn write_until(&mut self, jobs_left: usize) -> Result<()> {
        while self.jobs.len() > jobs_left
            && let Some(done) = self.jobs.take()
        {
            self.target.staging.check_lease()?;
            match (done?, &mut self.series_files) {
                (JobResult::Runs(rows, partial), _) => {
                    self.run_file.write(&rows)?;
                    self.add_summary(partial)?;
                }
                (JobResult::Summary(rows), _) => self.summary_file.write(&rows)?,
                (JobResult::Series(rows), Some((file, _))) => {
                    if file.rows + rows.rows > ROWS_PER_FILE {
                        let stem = series_stem(self.full_series_files.len() + 1);
                        let next = TableFile::new(self.target, &stem, &self.encoders.series().encoder)?;
                        self.full_series_files.push(std::mem::replace(file, next).finish()?);
                    }
                    file.write(&rows)?;
                }
                (JobResult::Curves(rows), Some((_, file))) => file.write(&rows)?,
                (_, None) => unreachable!("only an experiment with series has such jobs"),
            }
            self.encoders.runs.monitor.report(self.progress);
        }
        Ok(())
    }

    fn add_summary(&mut self, PartialSummary { first, rows_between, last }: PartialSummary) -> Result<()> {
        if let Some(first) = first {
            self.continue_sample(first)?;
            self.close_sample()?;
        }
        append_columns(&mut self.summary_rows, rows_between);
        self.continue_sample(last)?;
        if self.summary_rows[0].len() * self.summary_rows.len() >= ROW_GROUP_VALUES {
            self.start_summary();
        }
        Ok(())
    }

    fn continue_sample(&mut self, sample: PointSample) -> Result<()> {
        if let Some(open) = self.open_sample.as_mut().filter(|open| open.point == sample.point) {
            open.merge(sample);
            return Ok(());
        }
        self.close_sample().map(|()| self.open_sample = Some(sample))
    }

    fn close_sample(&mut self) -> Result<()> {
        if let Some(mut sample) = self.open_sample.take() {
            let point = self.encoders.runs.plan.point(sample.point)?;
            self.encoders.summary.add_row(&mut self.summary_rows, &point, &mut sample);
        }
        Ok(())
    }

    fn finish(mut self) -> Result<Vec<StagedTable>> {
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
        built.extend(self.sensitivity.map(|means| means.write(self.target)).transpose()?);
        Ok(built)
    }
}
