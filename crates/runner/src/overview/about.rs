//! What was run, and what its outputs are.

use epigrid_core::{Column, Value};
use epigrid_experiment::Experiment;
use serde_json::{Value as Json, json};

use super::{label, rounded, spread};
use crate::{
    error::Result,
    statistics::{Moments, Output},
    store::Manifest,
};

/// The most parameters, and the most input files, that are listed.
const MOST_LISTED: usize = 100;

/// The experiment's text is cut to `room` bytes.
pub fn experiment(experiment: &Experiment, manifest: &Manifest, room: usize) -> Result<Json> {
    let (schema, replicas, text) = (experiment.schema(), experiment.replicas(), experiment.to_commented_toml());
    let (first, swept) = (experiment.point(0)?, experiment.swept_columns());
    // A preset sets other parameters, so those need not be the same at every point even if they are not swept.
    let others = spread(experiment.points(), 256)
        .into_iter()
        .map(|index| experiment.point(index))
        .collect::<Result<Vec<_>, _>>()?;
    let is_fixed = |place: usize, value: &Value| {
        *value != Value::Null
            && !swept.contains(&place)
            && others.iter().all(|point| point.values().nth(place) == Some(value))
    };
    let priors = experiment.calibration().map_or(&[][..], |calibration| &calibration.priors);
    let is_fitted = |name: &str| {
        priors.iter().any(|prior| prior.name == name || prior.name == "size" && ["width", "height"].contains(&name))
    };
    let columns = experiment.columns().into_iter().zip(first.values()).enumerate();
    let fixed = columns.filter(|(place, (column, value))| is_fixed(*place, value) && !is_fitted(&column.name));
    let describe = |(_, (Column { name, meaning, .. }, value)): (usize, (Column, &Value))| json!({ "name": label(&name), "value": label(&value.to_string()), "meaning": label(&meaning) });
    Ok(json!({
        "model": schema.name,
        "summary": schema.summary,
        "version": label(&manifest.version),
        "streamVersion": manifest.stream_version,
        "design": experiment.design(),
        "points": experiment.points(),
        "seed": experiment.seed().to_string(),
        "paired": experiment.paired(),
        "maxSteps": experiment.max_steps(),
        "replicas": [replicas.min, replicas.max],
        "precision": replicas.precision.as_ref().map(|rule| json!({ "of": label(&rule.of), "within": rule.within })),
        "fixed": fixed.take(MOST_LISTED).map(describe).collect::<Json>(),
        "inputs": experiment.inputs().iter().take(MOST_LISTED).map(|input| label(&input.name)).collect::<Json>(),
        "text": text[..text.floor_char_boundary(room)],
        "isTextCut": text.len() > room,
    }))
}

/// `overall` has each output over all runs. `rank` puts first what a reader most likely came for.
pub fn outputs(experiment: &Experiment, outputs: &[Output], overall: &[Moments]) -> Json {
    let asked_for = experiment.replicas().precision.iter().map(|rule| rule.of.as_str());
    let own = experiment.schema().run_outputs.iter().map(|column| column.name.as_str());
    let (deaths, own): (Vec<_>, Vec<_>) = own.partition(|&name| name == "deaths");
    let finals = outputs.iter().map(|output| output.column.name.as_str()).filter(|name| name.starts_with("final_"));
    let order: Vec<_> = asked_for
        .chain(["attack_rate", "peak_active"])
        .chain(deaths)
        .chain(["major", "steps"])
        .chain(own)
        .chain(["peak_step", "total_infections"])
        .chain(finals)
        .collect();
    let describe = |(output, moments): (&Output, &Moments)| {
        let varies = moments.variance_of_mean().is_some_and(|variance| variance > 0.0);
        json!({
            "name": label(&output.column.name),
            "meaning": label(&output.column.meaning),
            "isFlag": output.is_flag(),
            "rank": order.iter().position(|&name| name == output.column.name).unwrap_or(order.len()),
            "varies": varies,
            "mean": rounded(moments.estimate(false)[0]),
        })
    };
    outputs.iter().zip(overall).map(describe).collect()
}
