//! `epigrid models` and `epigrid new`: describe the models, and print a template for an experiment file.

use epigrid_core::{Column, Domain, Param, Schema};
use epigrid_experiment::template;
use serde_json::{Value as Json, json};

use crate::{
    context::Context,
    error::Result,
    print::{self, brief, to_json},
};

pub fn new(model: &str, context: &Context) -> Result {
    let text = template(context.loader.find_model(model)?.schema());
    context.print(&json!({ "experiment": text }), text.trim_end())
}

pub fn models(name: Option<&str>, context: &Context) -> Result {
    let all = context.loader.models().iter().map(|model| model.schema());
    match (name.map(|name| context.loader.find_model(name)).transpose()?, context.json) {
        (Some(model), true) => print::json(&schema_to_json(model.schema()))?,
        (Some(model), false) => describe(model.schema())?,
        (None, true) => print::json(&json!({ "models": all.map(|schema| schema_to_json(schema)).collect::<Json>() }))?,
        (None, false) => {
            print::table(&all.map(|schema| vec![schema.name.clone(), schema.summary.clone()]).collect::<Vec<_>>(), 2)?;
            print::line(
                "\n`epigrid models NAME` describes one, and `epigrid new NAME` prints an experiment file for it.",
            )?;
        }
    }
    Ok(())
}

fn describe(schema: &Schema) -> Result {
    let section = |title: &str, rows: Vec<Vec<String>>| {
        print::line(format_args!("\n{title}")).and_then(|()| print::table(&rows, usize::MAX))
    };
    let param = |param: &Param| {
        let name = format!("  {}{}", param.name, if param.live { " *" } else { "" });
        let row = vec![name, brief(&param.default), param.meaning.clone()];
        let choices = matches!(param.domain, Domain::Choice(_))
            .then(|| vec![String::new(), String::new(), format!("One of {}.", param.domain)]);
        [row].into_iter().chain(choices)
    };
    let columns = |columns: Vec<Column>| {
        columns.into_iter().map(|column| vec![format!("  {}", column.name), column.meaning]).collect()
    };
    print::line(format_args!("{}: {}", schema.name, schema.summary))?;
    if !schema.definition.is_empty() {
        let title = format!(
            "`epigrid new {}` shows how to write them. The cells and columns below are those of this example",
            schema.name
        );
        section(&title, schema.definition.lines().map(|line| vec![format!("  {line}")]).collect())?;
    }
    section(
        "Parameters and their defaults (* can change during a run; `size` sets `width` and `height`)",
        schema.params.iter().flat_map(param).collect(),
    )?;
    let symbols = schema.legend.iter().map(|look| vec![format!("  {}", look.symbol), look.name.clone()]);
    section("Cells in maps", symbols.collect())?;
    section("Each step reports", columns(schema.step_columns()))?;
    Ok(section("Each run reports", columns(schema.run_columns()))?)
}

fn schema_to_json(schema: &Schema) -> Json {
    let param = |param: &Param| {
        json!({
            "name": param.name,
            "default": to_json(&param.default),
            "allowed": param.domain.to_string(),
            "meaning": param.meaning,
            "live": param.live,
        })
    };
    let columns = |columns: Vec<Column>| {
        columns.into_iter().map(|column| json!({ "name": column.name, "meaning": column.meaning })).collect::<Json>()
    };
    json!({
        "name": schema.name,
        "summary": schema.summary,
        "stream_version": schema.stream_version,
        "params": schema.params.iter().map(param).collect::<Json>(),
        "states": schema.states.iter().map(|state| state.name.as_str()).collect::<Json>(),
        "step_outputs": columns(schema.step_columns()),
        "run_outputs": columns(schema.run_columns()),
    })
}
