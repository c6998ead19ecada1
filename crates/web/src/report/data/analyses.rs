//! The first rows of the sensitivity and effects tables, recomputed from the stored runs.

use epigrid_core::Value;
use epigrid_experiment::internal;
use epigrid_runner::{
    Error, Table,
    internal::{Sensitivity, SweepSource, effects_head},
};
use serde_json::{Value as Json, json};

use super::{estimates_json, truncated};

/// The column `name` of some rows, with the interval in its `_low` and `_high` columns.
fn with_interval<'a>(table: &Table, rows: impl Iterator<Item = &'a Vec<Value>>, name: &str) -> Json {
    // Search from the end, because a user's parameter may have the same name.
    let positions =
        ["", "_low", "_high"].map(|end| table.columns.iter().rposition(|column| column.name == format!("{name}{end}")));
    estimates_json(rows.map(|row| positions.map(|position| row[position?].number())))
}

pub fn sensitivity(source: &SweepSource<'_>, sensitivity: &Sensitivity<'_>, budget: usize) -> Result<Json, Error> {
    let (experiment, outputs) = (source.experiment, source.outputs.len());
    let Some(design) = internal::saltelli(experiment) else { return Ok(Json::Null) };
    let sampled = design.parameters.len();
    let of_combination = |combination: usize| {
        let table = sensitivity.rows_for_combination(combination)?;
        let of_output = |rows: &[Vec<Value>]| {
            let [first, total] = ["s1", "st"].map(|name| with_interval(&table, rows.iter(), name));
            json!({ "first": first, "total": total })
        };
        let listed = experiment.swept(design.point(0, 0, combination)).skip(sampled);
        Ok(json!({
            "label": truncated(&listed.map(|(name, value)| format!("{name} = {value}")).collect::<Vec<_>>().join(", ")),
            "outputs": table.rows.chunks(sampled).map(of_output).collect::<Json>(),
        }))
    };
    let limit = (budget / (6 * sampled * outputs)).max(1);
    Ok(json!({
        "parameters": design.parameters.iter().map(|name| truncated(name)).collect::<Json>(),
        "samples": design.samples,
        "count": design.combinations,
        "combinations": (0..design.combinations.min(limit)).map(of_combination).collect::<Result<Json, Error>>()?,
    }))
}

pub fn effects(source: &SweepSource<'_>, budget: usize) -> Result<Json, Error> {
    let (experiment, indices, outputs) = (source.experiment, &source.indices, source.outputs.len());
    let Some((name, value)) = source.baseline else { return Ok(Json::Null) };
    let baselines = internal::baselines(experiment, name, value)?;
    let table = effects_head(source.runs, &baselines, (budget / (6 * outputs)).max(1))?;
    let numbers: Vec<_> =
        table.rows.iter().step_by(outputs).map(|row| row[0].number().unwrap_or(0.0) as usize).collect();
    let values_of = |point: usize| experiment.swept(indices[point]).map(|(_, value)| value);
    // Rows are told apart by the keys that differ among them, or if there is just one row, by all.
    let differs = |position: usize| {
        numbers.len() == 1
            || numbers.iter().any(|&point| values_of(point).nth(position) != values_of(numbers[0]).nth(position))
    };
    let distinguishing: Vec<_> = (0..experiment.swept(0).count()).map(differs).collect();
    let keys_of =
        |point: usize| experiment.swept(indices[point]).zip(&distinguishing).filter(|key| *key.1).map(|key| key.0);
    let to_json = |value: &Value| match value {
        Value::Int(_) | Value::Real(_) if value.number().is_some_and(f64::is_finite) => json!(value.number()),
        _ => json!(truncated(&value.to_string())),
    };
    let of_output = |output: usize| {
        let of_column = |name| with_interval(&table, table.rows.iter().skip(output).step_by(outputs), name);
        json!({ "difference": of_column("difference"), "relative": of_column("relative") })
    };
    let values_to_json = |&point: &usize| keys_of(point).map(|(_, value)| to_json(value)).collect::<Json>();
    Ok(json!({
        "baseline": format!("{name}={value}"),
        "count": baselines.iter().flatten().count(),
        "numbers": numbers,
        "keys": keys_of(0).map(|(name, _)| truncated(name)).collect::<Json>(),
        "values": numbers.iter().map(values_to_json).collect::<Json>(),
        "outputs": (0..outputs).map(of_output).collect::<Json>(),
    }))
}
