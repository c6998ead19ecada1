//! `epigrid compare`: writes each point's difference from a baseline, and prints the infections and deaths averted.

use std::path::PathBuf;

use clap::Args;
use epigrid_core::{Role, Value};
use epigrid_experiment::Experiment;
use epigrid_runner::{
    Results, Table,
    internal::{self, Comparison},
};
use serde_json::json;

use crate::{
    context::Context,
    error::Result,
    print::{self, brief, counted, merge_objects, rows_to_json, say, warn},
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

    /// A swept key and its value at the points to compare with, such as lockdown.enabled=false. May be repeated. point=N
    /// compares every other point with that one
    #[arg(long, value_name = "NAME=VALUE", required = true)]
    baseline: Vec<String>,
}

pub fn compare(args: &CompareArgs, context: &Context) -> Result {
    let (results, comparison) =
        internal::compare(&context.interruptible_runner(), &args.folder, &args.baseline, MAX_ROWS)?;
    let Comparison { effects, points, pooled, warning } = &comparison;
    let (status, file) = (results.status(), args.folder.join("effects.parquet"));
    warn_of_missing_runs(&status, "the folder is unfinished, so the effects lack");
    warning.iter().for_each(warn);
    if context.json {
        let own = json!({
            "file": file.display().to_string(),
            "paired": results.experiment().paired(),
            "points_compared": points,
            "effects": rows_to_json(effects),
            "effects_pooled": pooled.as_ref().map(rows_to_json),
            "warnings": warning.as_slice(),
        });
        return Ok(print::json(&merge_objects(status_to_json(&results), own))?);
    }
    let baseline = args.baseline.join(" and ");
    match pooled {
        Some(pooled) => print_pooled(pooled, results.experiment(), &baseline)?,
        None => print_points(&comparison, &results, &baseline)?,
    }
    print_caveats(&status, results.experiment().max_steps())?;
    say(format_args!(
        "The effects on every output, at {}, are in {}",
        counted(*points as u64, "point"),
        file.display()
    ));
    if pooled.is_some() {
        say(format_args!(
            "Pooled over the samples, they are in {}",
            args.folder.join("effects_pooled.parquet").display()
        ));
    }
    Ok(())
}

fn print_points(Comparison { effects, points, .. }: &Comparison, results: &Results, baseline: &str) -> Result {
    let experiment = results.experiment();
    let mut rows = vec![[point_headings(experiment), averted_headings(experiment)].concat()];
    for point_rows in effects.rows.chunk_by(|a, b| a[0] == b[0]) {
        let averted = averted_cells(experiment, effects, point_rows, ["_low", "_high"]);
        rows.push([point_cells(results, &point_rows[0][0])?, averted].concat());
    }
    print::table(&rows, 0)?;
    let has_intervals = effects.rows.iter().any(|row| last_named(effects, row, "difference_low").number().is_some());
    let method = match (has_intervals, experiment.paired()) {
        (false, _) => ". An interval needs at least two runs at both points",
        (true, true) => ", with 95 % intervals from paired runs",
        (true, false) => ", with 95 % intervals by Welch's method, as the runs are not paired",
    };
    Ok(print::line(format_args!("\nMeans against {baseline}{method}.{}", cut_note(rows.len() - 1, *points, "point")))?)
}

fn print_pooled(pooled: &Table, experiment: &Experiment, baseline: &str) -> Result {
    let keys = pooled.columns.iter().rposition(|column| column.name == "output").unwrap_or(0);
    let key_names = pooled.columns[..keys].iter().map(|column| column.name.clone());
    let mut rows = vec![key_names.chain(["samples".into()]).chain(averted_headings(experiment)).collect()];
    let scenarios: Vec<_> = pooled.rows.chunk_by(|a, b| a[..keys] == b[..keys]).collect();
    for scenario in scenarios.iter().take(MAX_ROWS) {
        let values = scenario[0][..keys].iter().chain([&scenario[0][keys + 1]]).map(brief);
        rows.push(values.chain(averted_cells(experiment, pooled, scenario, ["_q05", "_q95"])).collect());
    }
    print::table(&rows, 0)?;
    let cut = cut_note(rows.len() - 1, scenarios.len(), "row");
    let method = "the mean over the samples, and the 5 % and 95 % quantiles across them";
    Ok(print::line(format_args!("\nAgainst {baseline}: {method}.{cut}"))?)
}

fn cut_note(shown: usize, all: usize, noun: &str) -> String {
    if shown < all { format!(" The first {shown} of {}.", counted(all as u64, noun)) } else { String::new() }
}

/// The name and the noun of each output in [`AVERTED`] that the model has.
fn averted_outputs(experiment: &Experiment) -> impl Iterator<Item = (&str, &str)> {
    AVERTED.iter().filter_map(|&(role, noun)| Some((column_with_role(experiment, role)?, noun)))
}

fn averted_headings(experiment: &Experiment) -> Vec<String> {
    averted_outputs(experiment).flat_map(|(_, noun)| [format!("{noun} averted"), format!("% of {noun}")]).collect()
}

/// The cells under [`averted_headings`], from the `rows` of one point. `ends` are the suffixes of an interval's columns.
fn averted_cells(experiment: &Experiment, table: &Table, rows: &[Vec<Value>], [low, high]: [&str; 2]) -> Vec<String> {
    // An amount averted is the negated effect, so the interval's ends swap.
    let averted = |row: &[Value], (column, scale): (&str, f64)| match ["", high, low]
        .map(|end| Some(0.0 - scale * last_named(table, row, &format!("{column}{end}")).number()?))
    {
        [Some(value), Some(low), Some(high)] => format!("{value:.1} ({low:.1} to {high:.1})"),
        [value, ..] => value.map_or("-".into(), |value| format!("{value:.1}")),
    };
    let row_of = |(output, _)| rows.iter().find(|row| last_named(table, row, "output").text() == Some(output));
    let cells = |row: &Vec<Value>| [("difference", 1.0), ("relative", 100.0)].map(|measure| averted(row, measure));
    averted_outputs(experiment).filter_map(row_of).flat_map(cells).collect()
}

/// Searches from the last column, because a user's parameter may have the same name.
fn last_named<'a>(table: &Table, row: &'a [Value], name: &str) -> &'a Value {
    table.columns.iter().rposition(|column| column.name == name).map_or(&Value::Null, |position| &row[position])
}
