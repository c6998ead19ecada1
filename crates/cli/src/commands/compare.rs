//! `epigrid compare`.

use std::path::PathBuf;

use clap::Args;
use epigrid_core::Value;
use epigrid_runner::{Results, Runner, Table};
use serde_json::{Value as Json, json};

use crate::{
    Context,
    error::{Error, Result},
    print::{self, brief, counted, joined, row_to_json, say, warn},
    summary::{MOST_ROWS, print_caveats, status_to_json},
};

/// The outputs that are printed, of those that the model has, and what they are called.
const AVERTED: [(&str, &str); 2] = [("total_infections", "infections"), ("deaths", "deaths")];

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
    let runner = Runner::new(context.loader.clone()).stop_on(context.signals.defer());
    let (results, effects) = runner.compare(&args.folder, (baseline.0.trim(), baseline.1), MOST_ROWS)?;
    let (status, file) = (results.status(), args.folder.join("effects.parquet"));
    if status.runs_missing > 0 {
        warn(format_args!("the folder is unfinished, so the effects lack {}", counted(status.runs_missing, "run")));
    }
    if context.json {
        let own = json!({
            "file": file.display().to_string(),
            "paired": results.experiment().paired(),
            "effects": effects.rows.iter().map(|row| row_to_json(&effects.columns, row)).collect::<Json>(),
        });
        return Ok(print::json(&joined(status_to_json(&results), own))?);
    }
    print::table(&cells(&effects, &results)?, 0)?;
    let method = if results.experiment().paired() {
        "from paired runs"
    } else {
        "by Welch's method, as the runs are not paired"
    };
    print::line(format_args!("\nMeans against {}, with 95 % intervals {method}.", args.baseline))?;
    print_caveats(&status, results.experiment().max_steps())?;
    say(format_args!("Every point and output is in {}", file.display()));
    Ok(())
}

fn cells(effects: &Table, results: &Results) -> Result<Vec<Vec<String>>> {
    let experiment = results.experiment();
    let shown: Vec<_> = AVERTED
        .into_iter()
        .filter(|(output, _)| experiment.run_columns().iter().any(|column| column.name == *output))
        .collect();
    let headings = shown.iter().flat_map(|(_, noun)| [format!("{noun} averted"), format!("% of {noun}")]);
    let mut rows = vec![
        ["point"]
            .into_iter()
            .chain(experiment.swept(0).map(|(name, _)| name))
            .map(String::from)
            .chain(headings)
            .collect(),
    ];
    for point_rows in effects.rows.chunk_by(|a, b| effects.get(a, "point") == effects.get(b, "point")) {
        let point = effects.get(&point_rows[0], "point").number().unwrap_or(0.0) as u32;
        let mut cells = vec![point.to_string()];
        cells.extend(experiment.swept(results.index_of(point)?).map(|(_, value)| brief(value)));
        for row in shown
            .iter()
            .filter_map(|&(output, _)| point_rows.iter().find(|row| *effects.get(row, "output") == Value::from(output)))
        {
            // What is averted is the opposite of the difference, so the ends change places.
            let averted = |name: &str, unit: f64| match ["", "_high", "_low"]
                .map(|end| Some(0.0 - unit * effects.get(row, &format!("{name}{end}")).number()?))
            {
                [Some(value), Some(low), Some(high)] => format!("{value:.1} ({low:.1} to {high:.1})"),
                [value, ..] => value.map_or("-".into(), |value| format!("{value:.1}")),
            };
            cells.extend([averted("difference", 1.0), averted("relative", 100.0)]);
        }
        rows.push(cells);
    }
    Ok(rows)
}
