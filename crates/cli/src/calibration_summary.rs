//! The text and JSON that describe a calibration's results folder, for every command that opens one.

use epigrid_core::Value;
use epigrid_experiment::{Calibration, Counts};
use epigrid_runner::Calibrated;
use serde_json::{Value as Json, json};

use crate::print::{self, brief, counted, grouped, merge_objects, paths_to_json, rows_to_json};

/// The sum of the counts, as an integer if it is whole.
fn total(counts: &Counts) -> Value {
    let total = counts.total();
    if total.fract() == 0.0 { Value::Int(total as i64) } else { total.into() }
}

pub fn counts_to_json(counts: &Counts) -> Json {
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
        "max_runs": status.max_runs,
        "generations": status.generations,
        "particles": status.particles,
        "effective_sample_size": status.effective_sample_size,
        "tolerance": status.tolerance,
        "posterior": rows_to_json(&calibrated.marginals()),
        "damaged": paths_to_json(&status.damaged),
        "being_written": status.being_written,
    });
    merge_objects(counts_to_json(&calibrated.calibration().counts), own)
}

pub fn describe_data(calibration: &Calibration) -> String {
    let counts = &calibration.counts;
    let dates = counts.first_date().zip(counts.last_date()).map(|(first, last)| format!(", {first} to {last}"));
    let rows = counts.observations() as u64;
    let series = epigrid_experiment::internal::observed_series(calibration);
    let held_out = series.rows.iter().filter(|row| row.day > series.until).count();
    let missing = series.last_day() as u64 + 1 - rows;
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
    vec![
        ("data", describe_data(calibrated.calibration())),
        ("runs", format!("{} of {}, in {generations}", grouped(status.runs), grouped(status.max_runs))),
        ("tolerance", tolerances.join(", ")),
        ("particles", format!("{particles}, with an effective sample size of {effective:.0}")),
    ]
}
