//! The text and JSON that describe a calibration's results folder, for every command that opens one.

use epigrid_core::Value;
use epigrid_experiment::{Calibration, Counts, internal::series_of};
use epigrid_runner::Calibrated;
use serde_json::{Value as Json, json};

use crate::print::{self, brief, counted, grouped, merge_objects, paths_to_json, rows_to_json};

/// The sum of the counts, as an integer if it is whole.
fn total(counts: &Counts) -> Value {
    let total = counts.total();
    if total.fract() == 0.0 { Value::Int(total as i64) } else { total.into() }
}

/// How the data were read: the first series, and then each as one of `series`.
pub fn data_to_json(calibration: &Calibration) -> Json {
    let of_series = |counts: &Counts| {
        let series = series_of(counts);
        let last_date = series.date(series.rows[series.rows.len() - 1].window.last);
        merge_objects(counts_to_json(counts), json!({ "name": counts.name, "last_date": last_date }))
    };
    merge_objects(
        counts_to_json(&calibration.counts),
        json!({ "series": calibration.series().iter().map(of_series).collect::<Json>() }),
    )
}

/// The first and the last rows of each series, with the days that each covers.
pub fn sample_rows(calibration: &Calibration) -> Vec<Vec<String>> {
    const SHOWN: usize = 3;
    let mut rows = vec![["series", "covers", "count"].map(String::from).to_vec()];
    for counts in calibration.series() {
        let (series, name) = (series_of(counts), brief(&counts.name.as_str().into()));
        for (index, row) in series.rows.iter().enumerate() {
            let covers = match row.window.before {
                Some(before) if before + 1 < row.window.last => {
                    format!("{} to {}", series.label(before + 1), series.label(row.window.last))
                }
                None if series.is_cumulative => format!("up to {}", series.label(row.window.last)),
                _ => series.label(row.window.last),
            };
            if index < SHOWN || index + SHOWN >= series.rows.len() {
                rows.push(vec![name.clone(), covers, row.count.to_string()]);
            } else if index == SHOWN {
                rows.push(vec![String::new(), "...".into(), String::new()]);
            }
        }
    }
    rows
}

fn counts_to_json(counts: &Counts) -> Json {
    json!({
        "observations": counts.observations(),
        "total": print::to_json(&total(counts)),
        "first_date": counts.first_date(),
        "last_date": counts.last_date(),
    })
}

pub fn status_to_json(calibrated: &Calibrated) -> Json {
    let status = calibrated.status();
    let own = json!({
        "out": calibrated.path().display().to_string(),
        "model": calibrated.experiment().schema().name,
        "calibration": true,
        "complete": status.complete,
        "runs": status.runs,
        "max_runs": Some(status.max_runs).filter(|&runs| runs < u64::MAX),
        "generations": status.generations,
        "particles": status.particles,
        "effective_sample_size": status.effective_sample_size,
        "tolerance": status.tolerance,
        "posterior": rows_to_json(&calibrated.marginals()),
        "damaged": paths_to_json(&status.damaged),
        "being_written": status.being_written,
    });
    let of_sampler = status.converged.map_or(json!({}), |converged| {
        json!({ "converged": converged, "filter_particles": status.filter_particles, "log_evidence": status.log_evidence })
    });
    merge_objects(data_to_json(calibrated.calibration()), merge_objects(own, of_sampler))
}

/// A line for each series.
pub fn data_fields(calibration: &Calibration) -> impl Iterator<Item = (&'static str, String)> {
    calibration.series().iter().map(|counts| match calibration.has_likelihood() {
        true => ("data", format!("{}: {}", brief(&counts.name.as_str().into()), describe_counts(counts))),
        false => ("data", describe_counts(counts)),
    })
}

fn describe_counts(counts: &Counts) -> String {
    let dates = counts.first_date().zip(counts.last_date()).map(|(first, last)| format!(", {first} to {last}"));
    let rows = counts.observations() as u64;
    let series = series_of(counts);
    let held_out = series.rows.iter().filter(|row| row.day > series.until).count();
    let days_since_start = |last: i64| (last + 1 - series.first_day).unsigned_abs();
    let windows = series.rows.iter().map(|row| row.window);
    let covered: u64 = windows.map(|window| window.days().map_or(days_since_start(window.last), u64::from)).sum();
    let covered = if series.is_cumulative && !series.has_periods { rows } else { covered };
    let missing = days_since_start(series.rows[series.rows.len() - 1].window.last).saturating_sub(covered);
    let extra = [(missing, "missing"), (held_out as u64, "held out")].into_iter().filter(|(days, _)| *days > 0);
    let extra: String = extra.map(|(days, what)| format!("; {} {what}", counted(days, "day"))).collect();
    format!("{} with a total of {}{}{extra}", counted(rows, "count"), total(counts), dates.unwrap_or_default())
}

/// Formats an estimate with three significant digits, since a sample of hundreds supports no more.
pub fn format_estimate(value: &Value) -> String {
    let number = value.number().unwrap_or(f64::NAN);
    let rounded =
        if number.abs() >= 100.0 { number.round() } else { format!("{number:.2e}").parse().unwrap_or(number) };
    brief(&rounded.into())
}

/// The lines about the search that both `status` and `calibrate` print.
pub fn search_fields(calibrated: &Calibrated) -> Vec<(&'static str, String)> {
    let (status, generations) = (calibrated.status(), calibrated.generations());
    let mut tolerances: Vec<_> =
        generations.rows.iter().map(|row| format_estimate(generations.get(row, "tolerance"))).collect();
    if tolerances.len() > 5 {
        tolerances.splice(1..tolerances.len() - 3, ["...".into()]);
    }
    let generations = counted(status.generations as u64, "generation");
    let (particles, effective) = (grouped(status.particles as u64), status.effective_sample_size);
    let (mut fields, runs): (Vec<_>, _) = (data_fields(calibrated.calibration()).collect(), grouped(status.runs));
    match status.filter_particles {
        Some(size) => fields
            .push(("runs", format!("{runs} passes of a filter of {}, in {generations}", counted(size.into(), "run")))),
        None => fields.extend([
            ("runs", format!("{runs} of {}, in {generations}", grouped(status.max_runs))),
            ("tolerance", tolerances.join(", ")),
        ]),
    }
    fields.push(("particles", format!("{particles}, with an effective sample size of {effective:.0}")));
    fields.extend(status.log_evidence.map(|log| ("log evidence", format!("{log:.1}"))));
    fields
}
