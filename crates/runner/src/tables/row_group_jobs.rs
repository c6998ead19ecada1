//! The jobs that `build` runs on the thread pool. Each turns some stored runs into one encoded row group.

use std::{ops::Range, sync::Arc};

use epigrid_core::{Column, ColumnValues};
use rayon::prelude::*;

use super::{
    PointSeries, RunsTable, TableTarget, append_columns, curves, empty_columns,
    series::{PlacedSegment, SeriesTable},
    summary::{PointSample, SummaryTable},
    table_file::{RowGroup, TableEncoder},
};
use crate::{
    analysis::StoredRuns,
    error::Result,
    store::{RunGroup, read_outputs, series_stem},
};

/// The columns and the encoder of each table, which all jobs share.
pub struct Encoders<'a> {
    pub runs: StoredRuns<'a>,
    pub runs_table: RunsTable,
    pub run_encoder: TableEncoder,
    pub summary: SummaryTable<'a>,
    pub summary_encoder: TableEncoder,
    pub series: Option<SeriesEncoders>,
}

pub struct SeriesEncoders {
    pub table: SeriesTable,
    pub encoder: TableEncoder,
    pub counts: Vec<Column>,
    pub curve_encoder: TableEncoder,
}

pub enum JobResult {
    Runs(RowGroup, PartialSummary),
    Summary(RowGroup),
    Series(RowGroup),
    Curves(RowGroup),
}

/// The summary of the points in one row group of runs. The first and the last point may have runs in other row groups.
pub struct PartialSummary {
    pub first: Option<PointSample>,
    pub rows_between: Vec<ColumnValues>,
    pub last: PointSample,
}

impl<'a> Encoders<'a> {
    pub fn new(runs: StoredRuns<'a>, target: &TableTarget<'_>) -> Result<Self> {
        let experiment = &runs.plan.experiment;
        let (runs_table, summary) = (RunsTable::of(experiment), SummaryTable::new(runs));
        let series = experiment.series().map(|_| -> Result<_> {
            let table = SeriesTable::of(experiment);
            Ok(SeriesEncoders {
                encoder: TableEncoder::new(target, &series_stem(0), table.columns())?,
                table,
                counts: PointSeries::counts(experiment),
                curve_encoder: TableEncoder::new(target, "curves", curves::columns(experiment))?,
            })
        });
        Ok(Self {
            runs,
            run_encoder: TableEncoder::new(target, "runs", runs_table.columns.clone())?,
            runs_table,
            summary_encoder: TableEncoder::new(target, "summary", summary.columns.clone())?,
            summary,
            series: series.transpose()?,
        })
    }

    pub fn encode_runs(&self, groups: &[RunGroup]) -> Result<JobResult> {
        let (plan, summary) = (self.runs.plan, &self.summary);
        let outputs = read_outputs(plan.experiment.schema(), groups, plan.experiment.run_columns())?;
        let (mut table, mut rows_between) = (self.runs_table.empty_inputs(), empty_columns(&summary.columns));
        let (first_point, last_point) = (groups[0].point, groups[groups.len() - 1].point);
        let (mut first, mut sample) = (None, summary.empty_sample(first_point));
        for of_point in groups.chunk_by(|a, b| a.point == b.point) {
            self.runs.check_stop()?;
            let (start, point) = (table[0].len(), plan.point(of_point[0].point)?);
            of_point.iter().for_each(|group| self.runs_table.add_inputs(&mut table, &point, group));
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
        Ok(JobResult::Runs(self.run_encoder.encode(table)?, PartialSummary { first, rows_between, last: sample }))
    }

    pub fn series(&self) -> &SeriesEncoders {
        self.series.as_ref().expect("only an experiment with series has segments")
    }

    pub fn encode_series(&self, segments: &[PlacedSegment]) -> Result<JobResult> {
        self.runs.check_stop()?;
        let series = self.series();
        series.encoder.encode(series.table.rows(self.runs.plan, segments)?).map(JobResult::Series)
    }

    pub fn encode_curves(&self, pieces: Vec<(Arc<PointSeries<'_>>, Range<usize>)>) -> Result<JobResult> {
        let SeriesEncoders { counts, curve_encoder: encoder, .. } = self.series();
        let rows_of = |(series, rows): (Arc<PointSeries<'_>>, _)| series.table_rows(&encoder.columns, counts, rows);
        let append = |mut table: Vec<ColumnValues>, rows| {
            append_columns(&mut table, rows);
            Ok(table)
        };
        let table = pieces.into_par_iter().map(rows_of).try_reduce(|| empty_columns(&encoder.columns), append)?;
        encoder.encode(table).map(JobResult::Curves)
    }
}
