//! The first rows of the sensitivity and effects tables, recomputed from the stored runs.

use epigrid_core::Value;
use epigrid_experiment::internal;
use epigrid_runner::{
    Error, Results, Table,
    internal::{Comparison, Sensitivity, SweepSource, stored_comparison},
};
use serde_json::{Value as Json, json};

use super::{estimates_json, truncated};

const INTERVAL: [&str; 3] = ["", "_low", "_high"];
const QUANTILES: [&str; 3] = ["", "_q05", "_q95"];

/// The column `name` of some rows, with the two columns that bound it. `suffixes` are those of all three.
fn with_interval<'a>(
    table: &Table,
    rows: impl Iterator<Item = &'a Vec<Value>>,
    name: &str,
    suffixes: [&str; 3],
) -> Json {
    // Search from the end, because a user's parameter may have the same name.
    let positions = suffixes.map(|end| table.columns.iter().rposition(|column| column.name == format!("{name}{end}")));
    estimates_json(rows.map(|row| positions.map(|position| row[position?].number())))
}

pub fn sensitivity(source: &SweepSource<'_>, sensitivity: &Sensitivity<'_>, budget: usize) -> Result<Json, Error> {
    let (experiment, outputs) = (source.experiment, source.outputs.len());
    let Some(design) = internal::saltelli(experiment) else { return Ok(Json::Null) };
    let sampled = design.parameters.len();
    let of_combination = |combination: usize| {
        let table = sensitivity.rows_for_combination(combination)?;
        let of_output = |rows: &[Vec<Value>]| {
            let [first, total] = ["s1", "st"].map(|name| with_interval(&table, rows.iter(), name, INTERVAL));
            json!({ "first": first, "total": total, "samples": rows[0].last().and_then(Value::number) })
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

pub fn effects(results: &Results, source: &SweepSource<'_>, budget: usize) -> Result<Json, Error> {
    let (experiment, indices, outputs) = (source.experiment, &source.indices, source.outputs.len());
    let max_points = (budget / (6 * outputs)).max(1);
    let Some((baseline, comparison)) = stored_comparison(results, max_points)? else { return Ok(Json::Null) };
    let Comparison { effects: table, points, pooled, warning } = comparison;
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
    let values_to_json = |&point: &usize| keys_of(point).map(|(_, value)| value_to_json(value)).collect::<Json>();
    Ok(json!({
        "baseline": baseline,
        "count": points,
        "unmatched": warning,
        "numbers": numbers,
        "keys": keys_of(0).map(|(name, _)| truncated(name)).collect::<Json>(),
        "values": numbers.iter().map(values_to_json).collect::<Json>(),
        "outputs": effects_by_output(&table, outputs, INTERVAL),
        "pooled": pooled.map(|pooled| pooled_effects(pooled, outputs, max_points)),
    }))
}

fn pooled_effects(mut table: Table, outputs: usize, max_scenarios: usize) -> Json {
    let count = table.rows.len() / outputs;
    table.rows.truncate(max_scenarios * outputs);
    let keys = table.columns.iter().rposition(|column| column.name == "output").unwrap_or(0);
    let values_of = |row: &Vec<Value>| row[..keys].iter().map(value_to_json).collect::<Json>();
    json!({
        "count": count,
        "keys": table.columns[..keys].iter().map(|column| truncated(&column.name)).collect::<Json>(),
        "values": table.rows.iter().step_by(outputs).map(values_of).collect::<Json>(),
        "outputs": effects_by_output(&table, outputs, QUANTILES),
    })
}

/// `table` has a row for each of the `outputs` in turn.
fn effects_by_output(table: &Table, outputs: usize, suffixes: [&str; 3]) -> Json {
    let of_output = |output: usize| {
        let of_column = |name| with_interval(table, table.rows.iter().skip(output).step_by(outputs), name, suffixes);
        json!({ "difference": of_column("difference"), "relative": of_column("relative") })
    };
    (0..outputs).map(of_output).collect()
}

fn value_to_json(value: &Value) -> Json {
    match value {
        Value::Int(_) | Value::Real(_) if value.number().is_some_and(f64::is_finite) => json!(value.number()),
        _ => json!(truncated(&value.to_string())),
    }
}
