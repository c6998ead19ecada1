//! The text and JSON that describe a sweep's results folder, for every command that opens one.

use std::path::Path;

use epigrid_core::{ColumnType, Role, Value};
use epigrid_experiment::Experiment;
use epigrid_runner::{Outcome, Results, Status, Table};
use serde_json::{Value as Json, json};

use crate::{
    error::Result,
    print::{self, brief, counted, grouped, paths_to_json, say, u128_to_json, warn},
};

/// A summary of more points than this is cut to its first [`TRUNCATED_ROWS`] rows. The file has them all.
pub const MAX_ROWS: usize = 60;
const TRUNCATED_ROWS: usize = 20;

pub fn status_to_json(results: &Results) -> Json {
    let status = results.status();
    json!({
        "out": results.path().display().to_string(),
        "model": results.experiment().schema().name,
        "complete": status.complete,
        "format_version": status.format_version,
        "shard": status.shard.map(|shard| shard.to_string()),
        "points": results.experiment().points(),
        "runs": status.runs,
        "runs_missing": status.runs_missing,
        "runs_cut_short": status.runs_cut_short,
        "points_not_converged": status.points_not_converged,
        "cell_steps": u128_to_json(status.cell_steps),
        "damaged": paths_to_json(&status.damaged),
        "being_written": status.being_written,
    })
}

/// Prints a row for each point, and the caveats.
pub fn print_summary(results: &mut Results) -> Result {
    let points = results.experiment().points();
    let summary = results.summary(if points > MAX_ROWS { TRUNCATED_ROWS } else { MAX_ROWS })?;
    if !summary.rows.is_empty() {
        print::table(&summary_rows(&summary, results)?, 0)?;
        let truncated = format!(" The first {} of {} points.", summary.rows.len(), grouped(points as u64));
        let more = if points > MAX_ROWS { &truncated } else { "" };
        print::line(format_args!(
            "\nMeans over the runs, with ± a standard error. `major` is the share of runs with an attack rate of 0.1 or more.{more}"
        ))?;
    }
    print_caveats(&results.status(), results.experiment().max_steps())
}

pub fn print_caveats(status: &Status, max_steps: u64) -> Result {
    let (cut_short, runs) = (grouped(status.runs_cut_short), counted(status.runs, "run"));
    print::line(format_args!("max_steps = {max_steps} cut short {cut_short} of {runs}."))?;
    if status.format_version == 1 && status.complete {
        say(
            "The tables are of results format 1. `epigrid export` writes ones that R's arrow can read and pandas can filter.",
        );
    }
    if status.points_not_converged > 0 {
        let points = counted(status.points_not_converged, "point");
        print::line(format_args!("{points} had `max` replicas and did not converge."))?;
    }
    Ok(())
}

pub fn print_results_location(folder: &Path) {
    let folder = folder.display().to_string();
    say(format_args!("The results are in {folder}"));
    say(format_args!("For charts of them: epigrid report {}", shlex::try_quote(&folder).unwrap_or_default()));
}

pub fn warn_of_damage(outcome: &Outcome) {
    if outcome.damaged_parts > 0 {
        warn(format_args!(
            "{} of the folder had been damaged or held another experiment's runs, and those runs were replaced",
            counted(outcome.damaged_parts as u64, "part")
        ));
    }
}

/// Warns if runs are missing. The message is `prefix` followed by their number.
pub fn warn_of_missing_runs(status: &Status, prefix: &str) {
    if status.runs_missing > 0 {
        warn(format_args!("{prefix} {}", counted(status.runs_missing, "run")));
    }
}

/// The name of the run column that has this role, if the model has one.
pub fn column_with_role(experiment: &Experiment, role: Role) -> Option<&str> {
    experiment.run_columns().iter().find(|column| column.role == Some(role)).map(|column| column.name.as_str())
}

/// The first headings of a table with a row for each point: `point` and the swept keys.
pub fn point_headings(experiment: &Experiment) -> Vec<String> {
    ["point"].into_iter().chain(experiment.swept(0).map(|(name, _)| name)).map(String::from).collect()
}

/// The cells under [`point_headings`] for a point's number.
pub fn point_cells(results: &Results, point: &Value) -> Result<Vec<String>> {
    let point = point.number().unwrap_or(0.0) as u32;
    let swept = results.experiment().swept(results.index_of(point)?).map(|(_, value)| brief(value));
    Ok([point.to_string()].into_iter().chain(swept).collect())
}

fn summary_rows(summary: &Table, results: &Results) -> Result<Vec<Vec<String>>> {
    let experiment = results.experiment();
    let attack_rate = column_with_role(experiment, Role::AttackRate);
    let mut outputs: Vec<_> = attack_rate.into_iter().chain(["major", "peak_active", "steps"]).collect();
    let model_outputs = experiment.schema().run_outputs.iter().filter(|output| output.kind != ColumnType::Text);
    outputs.extend(model_outputs.map(|output| output.name.as_str()));
    let mut rows = vec![point_headings(experiment)];
    rows[0].extend(["runs"].iter().chain(&outputs).map(|name| name.to_string()));
    for row in &summary.rows {
        let get = |name: &str| summary.get(row, name).number();
        let mut cells = point_cells(results, summary.get(row, "point"))?;
        cells.push(grouped(get("replicas").unwrap_or(0.0) as u64));
        cells.extend(outputs.iter().map(|&output| {
            let is_share = get(&format!("{output}_low")).is_some();
            match (get(&format!("{output}_mean")), get(&format!("{output}_se"))) {
                (None, _) => brief(&Value::Null),
                (Some(mean), Some(error)) if Some(output) == attack_rate => format!("{mean:.4} ± {error:.4}"),
                (Some(mean), _) if Some(output) == attack_rate => format!("{mean:.4}"),
                (Some(mean), _) if is_share => format!("{mean:.2}"),
                (Some(mean), _) => format!("{mean:.1}"),
            }
        }));
        rows.push(cells);
    }
    Ok(rows)
}
