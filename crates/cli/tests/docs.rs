//! The docs are true: their tables are the schemas', their experiments run, and their links lead somewhere.

mod common;

use std::{env, fs, path::PathBuf};

use common::{TestDir, repository};
use epigrid_core::{Column, Param, Schema, Value, models};

const START: &str = "<!-- generated from the schema -->\n";
const END: &str = "<!-- end of generated -->";

fn pages() -> Vec<(PathBuf, String)> {
    let folders = ["", "docs", "docs/models", "docs/reference", "results"]
        .into_iter()
        .flat_map(|folder| fs::read_dir(repository().join(folder)).unwrap());
    let paths = folders
        .map(|entry| entry.unwrap().path())
        .filter(|path| path.extension().is_some_and(|extension| extension == "md"));
    paths.map(|path| (path.clone(), fs::read_to_string(path).unwrap())).collect()
}

fn columns(heading: &str, columns: &[Column]) -> String {
    let rows: String = columns.iter().map(|column| format!("| `{}` | {} |\n", column.name, column.meaning)).collect();
    if rows.is_empty() { rows } else { format!("\n| {heading} | Meaning |\n| --- | --- |\n{rows}") }
}

fn tables(schema: &Schema) -> String {
    let row = |param: &Param| {
        let default = if param.default == Value::Null { "none".into() } else { format!("`{}`", param.default) };
        format!(
            "| `{}`{} | {default} | {} | {} |\n",
            param.name,
            if param.live { " †" } else { "" },
            param.domain,
            param.meaning
        )
    };
    format!(
        "| Parameter | Default | Allowed | Meaning |\n| --- | --- | --- | --- |\n{}\n† Can change during a run. The outputs that all models have are in [the common rules](README.md#outputs).\n{}{}",
        schema.params.iter().map(row).collect::<String>(),
        columns("Each step also reports", &schema.step_outputs),
        columns("Each run also reports", &schema.run_outputs),
    )
}

#[test]
fn generated_tables_are_up_to_date() {
    let bare = Schema::new("README", "");
    let common = columns("Each step reports", &bare.step_columns()) + &columns("Each run reports", &bare.run_columns());
    // A model that a file defines has no one set of parameters.
    let fixed = models::all().iter().map(|model| model.schema()).filter(|schema| schema.definition.is_empty());
    for (name, expected) in fixed
        .map(|schema| (schema.name.clone(), tables(schema)))
        .chain([(bare.name.clone(), common.trim_start().into())])
    {
        let path = repository().join(format!("docs/models/{name}.md"));
        let page = fs::read_to_string(&path).unwrap();
        let (before, after) = (page.split_once(START).unwrap().0, page.split_once(END).unwrap().1);
        let current = format!("{before}{START}{expected}{END}{after}");
        if env::var_os("UPDATE_DOCS").is_some() {
            fs::write(path, current).unwrap();
        } else {
            assert!(page == current, "{name}.md is out of date; run this test with UPDATE_DOCS=1");
        }
    }
}

/// An example that names no model is a part of a file for `sir`, or with a posterior, of the example calibration's.
#[test]
fn every_example_of_an_experiment_runs() {
    let mut examples = 0;
    for (path, page) in pages() {
        for example in page.split("```toml\n").skip(1).filter_map(|rest| rest.split("```").next()) {
            // The Python tests follow this page from start to end.
            if path.ends_with("docs/calibration.md") {
                continue;
            }
            println!("{}:\n{example}", path.display());
            let desk = TestDir::with(&format!(
                "{}{example}",
                if example.contains("model = ") { "" } else { "model = 'sir'\n" }
            ));
            desk.write("points.csv", "p_infect\n0.1\n");
            desk.write("island.txt", ".ss.\nsiss\n");
            desk.copy_over(repository().join("experiments/maps").to_str().unwrap(), "experiments/maps");
            let counts = fs::read(repository().join("experiments/data/outbreak.csv")).unwrap();
            desk.write("data/outbreak.csv", counts);
            if example.contains("kind = \"posterior\"") {
                let calibration = fs::read_to_string(repository().join("experiments/calibrate.toml")).unwrap();
                desk.write("calibrate.toml", &calibration);
                desk.ok("calibrate calibrate.toml --set calibrate.max_runs=500");
                desk.write("e.toml", calibration + example);
            }
            desk.ok(match example.contains("[calibrate]") {
                true => "calibrate e.toml --set calibrate.max_runs=500",
                false => "run e.toml --set max_steps=2",
            });
            examples += 1;
        }
    }
    assert!(examples >= 5);
}

#[test]
fn the_table_of_contents_lists_every_page() {
    let docs = repository().join("docs");
    let contents = fs::read_to_string(docs.join("SUMMARY.md")).unwrap();
    for (path, _) in pages() {
        if let Some(page) = path.strip_prefix(&docs).ok().filter(|page| !page.ends_with("SUMMARY.md")) {
            assert!(contents.contains(&format!("]({})", page.display())), "{}", page.display());
        }
    }
}

#[test]
fn every_link_leads_to_a_file() {
    for (path, page) in pages() {
        for link in page
            .split("](")
            .skip(1)
            .filter_map(|rest| rest.split([')', '#']).next())
            .filter(|link| !link.starts_with("http"))
        {
            assert!(path.parent().unwrap().join(link).exists(), "{}: {link}", path.display());
        }
    }
}
