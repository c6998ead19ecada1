//! The jobs of a sweep's tables. Each turns some stored runs into one encoded row group.

use std::{ops::Range, sync::Arc};

use epigrid_core::{Column, ColumnValues};
use rayon::prelude::*;

use super::{
    PointSeries, RunLayout, Target, append_columns, curves, empty_columns,
    series::{self, PlacedSegment, SeriesLayout},
    sink::{Encoder, RowGroup},
    summary::{Sample, Summary},
};
use crate::{
    error::Result,
    inventory::StoredRuns,
    store::{Group, read_outputs},
};

/// The columns and the encoder of each table, which all jobs share.
pub struct Encoders<'a> {
    pub runs: StoredRuns<'a>,
    pub run_layout: RunLayout,
    pub run_encoder: Encoder,
    pub summary: Summary<'a>,
    pub summary_encoder: Encoder,
    pub series: Option<SeriesEncoders>,
}

pub struct SeriesEncoders {
    pub layout: SeriesLayout,
    pub encoder: Encoder,
    pub counts: Vec<Column>,
    pub curve_encoder: Encoder,
}

/// The result of a job.
pub enum Done {
    Runs(RowGroup, Summarised),
    Summary(RowGroup),
    Series(RowGroup),
    Curves(RowGroup),
}

/// The summary of the points in one row group of runs. The first and the last point may have runs in other row groups.
pub struct Summarised {
    pub first: Option<Sample>,
    pub rows_between: Vec<ColumnValues>,
    pub last: Sample,
}

impl<'a> Encoders<'a> {
    pub fn new(runs: StoredRuns<'a>, target: &Target<'_>) -> Result<Self> {
        let experiment = &runs.plan.experiment;
        let (run_layout, summary) = (RunLayout::of(experiment), Summary::new(runs));
        let series = experiment.series().map(|_| -> Result<_> {
            let layout = SeriesLayout::of(experiment);
            Ok(SeriesEncoders {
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

    pub fn encode_runs(&self, groups: &[Group]) -> Result<Done> {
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

    pub fn series(&self) -> &SeriesEncoders {
        self.series.as_ref().expect("only an experiment with series has segments")
    }

    pub fn encode_series(&self, segments: &[PlacedSegment]) -> Result<Done> {
        self.runs.watch.check()?;
        let series = self.series();
        series.encoder.encode(series.layout.rows(self.runs.plan, segments)?).map(Done::Series)
    }

    pub fn encode_curves(&self, pieces: Vec<(Arc<PointSeries>, Range<usize>)>) -> Result<Done> {
        let SeriesEncoders { counts, curve_encoder: encoder, .. } = self.series();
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
