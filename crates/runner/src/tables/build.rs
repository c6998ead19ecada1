//! Building the tables of a sweep, on all threads and in memory that does not grow with the runs.
//!
//! The calling thread scans the stored runs and cuts them into row groups. A thread pool unpacks, summarises, encodes
//! and compresses each row group, and the calling thread writes them in order. Where a row group ends depends only on
//! the runs, so the files are the same to the byte however the runs were stored and on any number of threads.

use std::{mem::take, ops::Range, sync::Arc};

use epigrid_core::ColumnValues;
use rayon::ThreadPool;

use super::{
    Built, GROUP_VALUES, PointSeries, Sensitivity, Target, append_columns, empty_columns,
    encode::{Done, Encoders, Summarised},
    jobs::OrderedJobs,
    series::{self, PlacedSegment, ROWS_PER_FILE},
    sink::Sink,
    summary::Sample,
};
use crate::{
    Bytes,
    error::Result,
    inventory::StoredRuns,
    store::{Group, SEGMENT_ROWS},
    watch::{Progress, Stage},
};

/// About the most memory that one job takes.
const JOB_BYTES: u64 = 32 << 20;
/// A row group of the curves also ends once its points have recorded this many rows, so that threads share the work.
const RECORDED_ROWS_PER_CURVES_GROUP: usize = 1 << 20;

/// Writes the tables under temporary names. It keeps its jobs within `memory`, but runs at least one.
pub fn build(runs: StoredRuns<'_>, target: &Target<'_>, threads: &ThreadPool, memory: Bytes) -> Result<Built> {
    let encoders = Encoders::new(runs, target)?;
    // Enough that the threads have work while the oldest job is still running, or the disk is slow.
    let most_jobs = (4 * threads.current_num_threads() + 12).min((memory.0 / JOB_BYTES).max(1) as usize);
    threads.in_place_scope_fifo(|scope| {
        let mut builder = Builder::new(&encoders, target, OrderedJobs::new(scope), most_jobs)?;
        let mut groups = runs.groups()?;
        for point in 0..runs.plan.points.len() as u32 {
            let mut series = PointSeries::new(point);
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

/// Gathers row groups, starts their jobs, and writes the results.
struct Builder<'a, 'scope> {
    encoders: &'scope Encoders<'scope>,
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
        encoders: &'scope Encoders<'scope>,
        target: &'a Target<'a>,
        jobs: OrderedJobs<'a, 'scope, Result<Done>>,
        most_jobs: usize,
    ) -> Result<Self> {
        let series_files = encoders.series.as_ref().map(|series| -> Result<_> {
            Ok((
                Sink::new(target, &series::stem(0), &series.encoder)?,
                Sink::new(target, "curves", &series.curve_encoder)?,
            ))
        });
        Ok(Self {
            encoders,
            target,
            jobs,
            most_jobs,
            progress: Progress { stage: Stage::Writing, done: 0, total: encoders.runs.inventory.runs, cell_steps: 0 },
            runs: Pending::default(),
            segments: Pending::default(),
            curves: Pending::default(),
            summary_rows: empty_columns(&encoders.summary.columns),
            open_sample: None,
            sensitivity: Sensitivity::new(&encoders.runs.plan.experiment),
            run_file: Sink::new(target, "runs", &encoders.run_encoder)?,
            summary_file: Sink::new(target, "summary", &encoders.summary_encoder)?,
            series_files: series_files.transpose()?,
            full_series_files: Vec::new(),
        })
    }

    fn add_runs(&mut self, group: Group) -> Result<()> {
        let values = group.runs.len() * self.encoders.run_layout.columns.len() + self.encoders.summary.columns.len();
        self.progress.done += group.runs.len() as u64;
        if self.runs.push(group, values) { self.start_runs() } else { Ok(()) }
    }

    fn add_series(&mut self, group: &Group) -> Result<()> {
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

    fn add_curves(&mut self, series: PointSeries) -> Result<()> {
        let rows = series.rows(self.encoders.runs.plan);
        if rows == 0 {
            return Ok(());
        }
        let width = self.encoders.series().curve_encoder.columns.len();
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

    /// It does not wait for room among the jobs, since it is called while one's result is being written.
    fn start_summary(&mut self) {
        let encoders = self.encoders;
        let rows = std::mem::replace(&mut self.summary_rows, empty_columns(&encoders.summary.columns));
        if let Some(sensitivity) = &mut self.sensitivity {
            for (row, &number) in rows[0].slots().iter().enumerate() {
                let means = encoders.summary.means.iter().map(|&column| rows[column].number(row));
                sensitivity.set_means(encoders.runs.plan.points[number as usize].index, means);
            }
        }
        if !rows[0].is_empty() {
            self.jobs.start(move || encoders.summary_encoder.encode(rows).map(Done::Summary));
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
                        let next = Sink::new(self.target, &stem, &self.encoders.series().encoder)?;
                        self.full_series_files.push(std::mem::replace(file, next).finish()?);
                    }
                    file.write(&rows)?;
                }
                (Done::Curves(rows), Some((_, file))) => file.write(&rows)?,
                (_, None) => unreachable!("only an experiment with series has such jobs"),
            }
            self.encoders.runs.watch.report(self.progress);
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
            let point = self.encoders.runs.plan.point(sample.point)?;
            self.encoders.summary.add_row(&mut self.summary_rows, &point, &mut sample);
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
        built.extend(self.sensitivity.map(|means| means.write(self.target, self.encoders.runs.watch)).transpose()?);
        Ok(built)
    }
}
