//! `epigrid compare`: writes each point's difference from a baseline, and prints the infections and deaths averted.

use std::path::PathBuf;

use clap::Args;
use epigrid_core::{Role, Value};
use epigrid_runner::{Results, Table};
use serde_json::json;

use crate::{
    context::Context,
    error::{Error, Result},
    print::{self, merge_objects, rows_to_json, say},
    sweep_summary::{
        MAX_ROWS, column_with_role, point_cells, point_headings, print_caveats, status_to_json, warn_of_missing_runs,
    },
};

/// The outputs to print, if the model has them, each with the noun for its heading.
const AVERTED: [(Role, &str); 2] = [(Role::Infections, "infections"), (Role::Deaths, "deaths")];

#[derive(Args)]
pub struct CompareArgs {
    /// The results folder
    #[arg(value_name = "DIR")]
    folder: PathBuf,

    /// A swept key, and its value at the points to compare with, such as lockdown.enabled=false
    #[arg(long, value_name = "NAME=VALUE")]
    baseline: String,
}

pub fn compare(args: &CompareArgs, context: &Context) -> Result {
    let baseline =
        args.baseline.split_once('=').ok_or_else(|| Error::bad_input("`--baseline` must look like NAME=VALUE"))?;
    let runner = context.interruptible_runner();
    let (results, effects) = runner.compare(&args.folder, (baseline.0.trim(), baseline.1), MAX_ROWS)?;
    let (status, file) = (results.status(), args.folder.join("effects.parquet"));
    warn_of_missing_runs(&status, "the folder is unfinished, so the effects lack");
    let paired = results.experiment().paired();
    if context.json {
        let own = json!({ "file": file.display().to_string(), "paired": paired, "effects": rows_to_json(&effects) });
        return Ok(print::json(&merge_objects(status_to_json(&results), own))?);
    }
    print::table(&averted_rows(&effects, &results)?, 0)?;
    let method = if paired { "from paired runs" } else { "by Welch's method, as the runs are not paired" };
    print::line(format_args!("\nMeans against {}, with 95 % intervals {method}.", args.baseline))?;
    print_caveats(&status, results.experiment().max_steps())?;
    say(format_args!("Every point and output is in {}", file.display()));
    Ok(())
}

fn averted_rows(effects: &Table, results: &Results) -> Result<Vec<Vec<String>>> {
    let experiment = results.experiment();
    let shown = AVERTED.iter().filter_map(|&(role, noun)| Some((column_with_role(experiment, role)?, noun)));
    let mut rows = vec![point_headings(experiment)];
    rows[0].extend(shown.clone().flat_map(|(_, noun)| [format!("{noun} averted"), format!("% of {noun}")]));
    for point_rows in effects.rows.chunk_by(|a, b| effects.get(a, "point") == effects.get(b, "point")) {
        let mut cells = point_cells(results, effects.get(&point_rows[0], "point"))?;
        let row_of = |output| point_rows.iter().find(|row| *effects.get(row, "output") == Value::from(output));
        for row in shown.clone().filter_map(|(output, _)| row_of(output)) {
            cells.extend([averted(effects, row, "difference", 1.0), averted(effects, row, "relative", 100.0)]);
        }
        rows.push(cells);
    }
    Ok(rows)
}

/// Formats an effect and its interval as an amount averted. That negates the effect, so the interval's ends swap.
fn averted(effects: &Table, row: &[Value], column: &str, scale: f64) -> String {
    match ["", "_high", "_low"].map(|end| Some(0.0 - scale * effects.get(row, &format!("{column}{end}")).number()?)) {
        [Some(value), Some(low), Some(high)] => format!("{value:.1} ({low:.1} to {high:.1})"),
        [value, ..] => value.map_or("-".into(), |value| format!("{value:.1}")),
    }
}
