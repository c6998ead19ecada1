//! The first rows of the sensitivity and effects tables, worked out again from the runs.

use epigrid_core::Value;
use epigrid_experiment::Experiment;
use serde_json::{Value as Json, json};

use super::{estimates, label};
use crate::{
    Results, Table,
    error::Result,
    statistics::Output,
    tables::{self, Sensitivity},
    watch::Watch,
};

/// A column of some rows, with its `_low` and `_high`.
fn with_interval<'a>(table: &Table, rows: impl Iterator<Item = &'a Vec<Value>>, name: &str) -> Json {
    // From the end, since a parameter of the user's own may have the same name.
    let places =
        ["", "_low", "_high"].map(|end| table.columns.iter().rposition(|column| column.name == format!("{name}{end}")));
    estimates(rows.map(|row| places.map(|place| row[place?].number())))
}

/// The values at a point of the swept keys that are `wanted`, and their names.
fn swept(
    experiment: &Experiment,
    index: usize,
    wanted: impl Fn(usize) -> bool,
) -> impl Iterator<Item = (&str, &Value)> {
    experiment.swept(index).enumerate().filter(move |(place, _)| wanted(*place)).map(|(_, entry)| entry)
}

pub fn sensitivity(experiment: &Experiment, sensitivity: &Sensitivity<'_>, room: usize, watch: &Watch) -> Result<Json> {
    let Some(design) = experiment.saltelli() else { return Ok(Json::Null) };
    let sampled = design.parameters.len();
    let of_combination = |combination: usize| {
        let table = sensitivity.of_combination(combination, watch)?;
        let of_output = |rows: &[Vec<Value>]| {
            let [first, total] = ["s1", "st"].map(|name| with_interval(&table, rows.iter(), name));
            json!({ "first": first, "total": total })
        };
        let listed = swept(experiment, design.point(0, 0, combination), |place| place >= sampled);
        Ok(json!({
            "label": label(&listed.map(|(name, value)| format!("{name} = {value}")).collect::<Vec<_>>().join(", ")),
            "outputs": table.rows.chunks(sampled).map(of_output).collect::<Json>(),
        }))
    };
    let most = (room / (6 * sampled * Output::all(experiment).len())).max(1);
    Ok(json!({
        "parameters": design.parameters.iter().map(|name| label(name)).collect::<Json>(),
        "samples": design.samples,
        "count": design.combinations,
        "combinations": (0..design.combinations.min(most)).map(of_combination).collect::<Result<Json>>()?,
    }))
}

pub fn effects(results: &Results, outputs: usize, room: usize) -> Result<Json> {
    let Some((name, value)) = results.baseline() else { return Ok(Json::Null) };
    let (plan, baselines) = (&results.plan, results.experiment().baselines(&name, &value)?);
    let table = tables::effects_head(results.stored_runs(), &baselines, (room / (6 * outputs)).max(1))?;
    let numbers: Vec<_> =
        table.rows.iter().step_by(outputs).map(|row| row[0].number().unwrap_or(0.0) as usize).collect();
    let values_of = |point: usize| plan.experiment.swept(plan.points[point].index as usize).map(|(_, value)| value);
    // Rows are told apart by the keys that differ among them, or if there is just one row, by all.
    let differs = |place: usize| {
        numbers.len() == 1
            || numbers.iter().any(|&point| values_of(point).nth(place) != values_of(numbers[0]).nth(place))
    };
    let telling: Vec<_> = (0..plan.experiment.swept(0).count()).map(differs).collect();
    let keys_of = |point: usize| swept(&plan.experiment, plan.points[point].index as usize, |place| telling[place]);
    let to_json = |value: &Value| match value {
        Value::Int(_) | Value::Real(_) if value.number().is_some_and(f64::is_finite) => json!(value.number()),
        _ => json!(label(&value.to_string())),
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
        "keys": keys_of(0).map(|(name, _)| label(name)).collect::<Json>(),
        "values": numbers.iter().map(values_to_json).collect::<Json>(),
        "outputs": (0..outputs).map(of_output).collect::<Json>(),
    }))
}
