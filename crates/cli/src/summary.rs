//! What is printed about a folder's runs.

use std::path::Path;

use epigrid_core::{ColumnType, Value};
use epigrid_runner::{Outcome, Results, Status, Table};
use serde_json::{Value as Json, json};

use crate::{
    error::Result,
    print::{self, big_to_json, brief, counted, grouped, say, warn},
};

/// A longer summary is cut to [`HEAD`] rows, and is better read from its file.
pub const MOST_ROWS: usize = 60;
const HEAD: usize = 20;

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
        "cell_steps": big_to_json(status.cell_steps),
        "damaged": status.damaged.iter().map(|path| path.display().to_string()).collect::<Vec<_>>(),
        "being_written": status.being_written,
    })
}

/// Prints a row for each point, and the caveats.
pub fn print_summary(results: &mut Results) -> Result {
    let points = results.experiment().points();
    let summary = results.summary(if points > MOST_ROWS { HEAD } else { MOST_ROWS })?;
    if !summary.rows.is_empty() {
        print::table(&cells(&summary, results)?, 0)?;
        let more = if points > MOST_ROWS {
            format!(" The first {} of {} points.", summary.rows.len(), grouped(points as u64))
        } else {
            String::new()
        };
        print::line(format_args!(
            "\nMeans over the runs, with ± a standard error. `major` is the share of runs with an attack rate of 0.1 or more.{more}"
        ))?;
    }
    print_caveats(&results.status(), results.experiment().max_steps())
}

pub fn print_caveats(status: &Status, max_steps: u64) -> Result {
    print::line(format_args!(
        "max_steps = {max_steps} cut short {} of {}.",
        grouped(status.runs_cut_short),
        counted(status.runs, "run")
    ))?;
    if status.format_version == 1 && status.complete {
        say(
            "The tables are of results format 1. `epigrid export` writes ones that R's arrow can read and pandas can filter.",
        );
    }
    if status.points_not_converged > 0 {
        print::line(format_args!(
            "{} had `max` replicas and did not converge.",
            counted(status.points_not_converged, "point")
        ))?;
    }
    Ok(())
}

pub fn print_whereabouts(folder: &Path) {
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

fn cells(summary: &Table, results: &Results) -> Result<Vec<Vec<String>>> {
    let experiment = results.experiment();
    let own = experiment
        .schema()
        .run_outputs
        .iter()
        .filter(|output| output.kind != ColumnType::Text)
        .map(|output| output.name.as_str());
    let outputs: Vec<_> = ["attack_rate", "major", "peak_active", "steps"].into_iter().chain(own).collect();
    let swept = experiment.swept(0).map(|(name, _)| name);
    let mut rows = vec![
        ["point"].into_iter().chain(swept).chain(["runs"]).chain(outputs.iter().copied()).map(String::from).collect(),
    ];
    for row in &summary.rows {
        let get = |name: &str| summary.get(row, name).number();
        let point = get("point").unwrap_or(0.0) as u32;
        let mut cells = vec![point.to_string()];
        cells.extend(experiment.swept(results.index_of(point)?).map(|(_, value)| brief(value)));
        cells.push(grouped(get("replicas").unwrap_or(0.0) as u64));
        cells.extend(outputs.iter().map(|&output| {
            let is_share = get(&format!("{output}_low")).is_some();
            match (get(&format!("{output}_mean")), get(&format!("{output}_se"))) {
                (None, _) => brief(&Value::Null),
                (Some(mean), Some(error)) if output == "attack_rate" => format!("{mean:.4} ± {error:.4}"),
                (Some(mean), _) if output == "attack_rate" => format!("{mean:.4}"),
                (Some(mean), _) if is_share => format!("{mean:.2}"),
                (Some(mean), _) => format!("{mean:.1}"),
            }
        }));
        rows.push(cells);
    }
    Ok(rows)
}
