//! Descriptions of the experiment and of its outputs.

use epigrid_core::{Column, Role, Value};
use epigrid_experiment::{Experiment, internal};
use epigrid_runner::{
    Error,
    internal::{Moments, NumericOutput},
};
use serde_json::{Value as Json, json};

use super::{rounded, sample_evenly, truncated};

/// The most parameters, and the most input files, that are listed.
const MAX_LISTED: usize = 100;

/// Describes the experiment. Its text is cut to `budget` bytes.
pub fn experiment(
    experiment: &Experiment,
    (version, stream_version): (&str, u32),
    budget: usize,
) -> Result<Json, Error> {
    let (schema, replicas, text) = (experiment.schema(), experiment.replicas(), experiment.to_commented_toml());
    let fixed = match experiment.calibration() {
        Some(_) => internal::fixed_in_calibration(experiment),
        None => fixed_in_sweep(experiment)?,
    };
    let fixed = fixed.into_iter().filter(|(_, value)| *value != Value::Null);
    let describe = |(Column { name, meaning, .. }, value): (Column, Value)| {
        let [name, value, meaning] = [name, value.to_string(), meaning].map(|text| truncated(&text));
        json!({ "name": name, "value": value, "meaning": meaning })
    };
    Ok(json!({
        "model": schema.name,
        "summary": schema.summary,
        "version": truncated(version),
        "streamVersion": stream_version,
        "design": experiment.design(),
        "points": experiment.points(),
        "seed": experiment.seed().to_string(),
        "paired": experiment.paired(),
        "maxSteps": experiment.max_steps(),
        "replicas": [replicas.min, replicas.max],
        "precision": replicas.precision.as_ref().map(|rule| json!({ "of": truncated(&rule.of), "within": rule.within })),
        "fixed": fixed.take(MAX_LISTED).map(describe).collect::<Json>(),
        "inputs": experiment.inputs().iter().take(MAX_LISTED).map(|input| truncated(&input.name)).collect::<Json>(),
        "text": text[..text.floor_char_boundary(budget)],
        "isTextCut": text.len() > budget,
    }))
}

/// The values that are the same at every point.
fn fixed_in_sweep(experiment: &Experiment) -> Result<Vec<(Column, Value)>, Error> {
    let (first, swept) = (experiment.point(0)?, internal::swept_columns(experiment));
    // A preset sets other parameters, so those need not be the same at every point even if they are not swept.
    let indices = sample_evenly(experiment.points(), 256);
    let others = indices.into_iter().map(|index| experiment.point(index)).collect::<Result<Vec<_>, _>>()?;
    let is_fixed = |position: usize, value: &Value| {
        !swept.contains(&position) && others.iter().all(|point| point.values().nth(position) == Some(value))
    };
    let columns = experiment.columns().into_iter().zip(first.values().cloned()).enumerate();
    Ok(columns.filter(|(position, (_, value))| is_fixed(*position, value)).map(|(_, fixed)| fixed).collect())
}

/// Describes the outputs, given their moments over all runs. `rank` orders them by likely interest to a reader.
pub fn outputs(experiment: &Experiment, outputs: &[NumericOutput], overall: &[Moments]) -> Json {
    let asked_for = experiment.replicas().precision.iter().map(|rule| rule.of.as_str());
    let own = experiment.schema().run_outputs.iter().map(|column| column.name.as_str());
    let columns = || outputs.iter().map(|output| &output.column);
    let with_role = |role| columns().find(|column| column.role == Some(role)).map(|column| column.name.as_str());
    let (deaths, own): (Vec<_>, Vec<_>) = own.partition(|&name| Some(name) == with_role(Role::Deaths));
    let finals = columns().map(|column| column.name.as_str()).filter(|name| name.starts_with("final_"));
    let main = with_role(Role::AttackRate).into_iter().chain(["peak_active"]).chain(deaths).chain(["major", "steps"]);
    let lesser = own.into_iter().chain(["peak_step"]).chain(with_role(Role::Infections)).chain(finals);
    let order: Vec<_> = asked_for.chain(main).chain(lesser).collect();
    let describe = |(output, moments): (&NumericOutput, &Moments)| {
        let varies = moments.variance_of_mean().is_some_and(|variance| variance > 0.0);
        json!({
            "name": truncated(&output.column.name),
            "meaning": truncated(&output.column.meaning),
            "isFlag": output.is_flag(),
            "role": output.column.role.map(|role| format!("{role:?}")),
            "rank": order.iter().position(|&name| name == output.column.name).unwrap_or(order.len()),
            "varies": varies,
            "mean": rounded(moments.mean()),
        })
    };
    outputs.iter().zip(overall).map(describe).collect()
}
