//! The tables of a fit, apart from the posterior.

use epigrid_core::{
    Column,
    ColumnType::{Bool, Int, Real, Text},
    Value,
};
use epigrid_experiment::{
    Calibration,
    internal::{History, observed_series, series_of},
};

use super::{
    Sampler,
    projection::{Band, QUANTILES, Summary},
    sampler::Generation,
};
use crate::{calibration::last_day, tables::Table};

pub fn generations_table(sampler: &Sampler) -> Table {
    let columns = vec![
        Column::new("generation", Int, "Its number, from 1."),
        Column::new("runs", Int, "The passes of the filter that it made."),
        Column::new("accepted", Int, "The proposals that its chains accepted."),
        Column::new("temperature", Real, "The power of the likelihood, from 0 for the prior to 1 for the posterior."),
        Column::new("filter_particles", Int, "The size of the filter."),
        Column::new("effective_sample_size", Real, "The least of any parameter, in the posterior's draws so far."),
    ];
    let row = |(number, generation): (u64, &Generation)| {
        let Generation { runs, accepted, temperature, filter_particles, effective_sample_size } = *generation;
        vec![
            number.into(),
            runs.into(),
            accepted.into(),
            temperature.into(),
            u64::from(filter_particles).into(),
            effective_sample_size.into(),
        ]
    };
    Table { columns, rows: (1..).zip(&sampler.generations).map(row).collect() }
}

pub fn histories_table(summary: &Summary, has_converged: bool) -> Table {
    let row = |(particle, (until, texts)): (u64, &(u64, [String; 3]))| {
        let texts = texts.iter().map(|text| text.as_str().into());
        [particle.into(), (*until).into()].into_iter().chain(texts).chain([has_converged.into()]).collect()
    };
    Table { columns: History::columns(), rows: (0..).zip(&summary.histories).map(row).collect() }
}

/// A `key`, the step and the date, the `middle` columns, and the quantiles.
fn columns(key: Column, middle: &[Column]) -> Vec<Column> {
    let time = [
        Column::new("step", Int, "The step, at the median `offset` if that is fitted."),
        Column::new("date", Text, "Its date, if the data have dates."),
    ];
    let quantiles = QUANTILES
        .map(|(name, share)| Column::new(name, Real, &format!("The {} % quantile over the posterior.", 100.0 * share)));
    [&[key][..], &time, middle, &quantiles].concat()
}

fn row(
    calibration: &Calibration,
    summary: &Summary,
    (key, day): (&str, i64),
    middle: &[Value],
    band: Option<Band>,
) -> Vec<Value> {
    let first =
        [key.into(), Value::Int(summary.offset + day), observed_series(calibration).date(day).as_deref().into()];
    [&first[..], middle, &band.map_or([None; _], |band| band.map(Some)).map(Value::from)].concat()
}

pub fn fit_table(summary: &Summary, calibration: &Calibration) -> Table {
    let middle = [
        Column::new("observed", Real, "The count of the row that ends on this day, if there is one."),
        Column::new("held_out", Bool, "Whether the step has a place in the data, after `until`."),
    ];
    let rows = calibration.series().iter().enumerate().flat_map(|(index, counts)| {
        let (series, bands) = (series_of(counts), summary.reported.get(index));
        (series.first_day..=last_day(calibration)).map(move |day| {
            let middle =
                [series.on(day).map(|row| row.count).into(), (day > series.until && day <= series.last_day()).into()];
            row(calibration, summary, (&counts.name, day), &middle, bands.map(|bands| bands[day as usize]))
        })
    });
    Table { columns: columns(Column::new("series", Text, "The observed series."), &middle), rows: rows.collect() }
}

pub fn states_table(summary: &Summary, calibration: &Calibration) -> Table {
    let rows = summary.states.iter().flat_map(|(name, bands)| {
        (summary.first_day..).zip(bands).map(move |(day, &band)| row(calibration, summary, (name, day), &[], band))
    });
    Table {
        columns: columns(Column::new("name", Text, "The count, measure or forced parameter."), &[]),
        rows: rows.collect(),
    }
}
