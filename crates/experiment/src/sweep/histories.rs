//! The filtered histories of a calibration, as `histories.parquet` holds them, and the design that continues them.

use std::{collections::BTreeMap, path::Path};

use epigrid_core::{
    Column,
    ColumnType::{Bool, Int, Text},
    Scenario, Value,
    internal::Past,
};

use crate::{
    InputError,
    document::{Entry, Item, Node, Table},
    error::Origin,
    files::InputFiles,
};

const FILE: &str = "histories.parquet";
const COLUMNS: [&str; 6] = ["particle", "until", "seeds", "walks", "conditions", "converged"];

/// One particle's past, and what it was made under.
#[derive(Clone)]
pub struct History {
    /// The random numbers.
    pub past: Past,
    /// The result of [`Scenario::conditions_until`].
    conditions: BTreeMap<String, String>,
    /// Whether its fit had converged.
    pub(crate) has_converged: bool,
}

fn join<T>(items: impl IntoIterator<Item = T>, separator: &str, text: impl Fn(T) -> String) -> String {
    items.into_iter().map(text).collect::<Vec<_>>().join(separator)
}

fn conditions_of(scenario: &Scenario, until: u64) -> BTreeMap<String, String> {
    let one_line = |(name, value): (String, String)| (name, value.replace('\n', " ").trim().into());
    scenario.conditions_until(until).into_iter().map(one_line).collect()
}

impl History {
    /// The columns of the table.
    pub fn columns() -> Vec<Column> {
        let meanings = [
            "The row of the posterior, from 0.",
            "The last fitted step.",
            "The seed of step 0, and each later seed with the step after which it was taken.",
            "For each random walk, the standard normals of its first moves.",
            "Everything that could affect the fitted steps.",
            "Whether the fit had converged.",
        ];
        let columns = COLUMNS.into_iter().zip([Int, Int, Text, Text, Text, Bool]).zip(meanings);
        columns.map(|((name, kind), meaning)| Column::new(name, kind, meaning)).collect()
    }

    /// The text columns for a scenario that has a past.
    pub fn texts(scenario: &Scenario) -> Option<[String; 3]> {
        let Past { until, walks, seeds } = scenario.past()?;
        Some([
            join(seeds, " ", |(step, seed)| format!("{step}:{seed}")),
            join(walks, "; ", |normals| join(normals, " ", f64::to_string)),
            join(conditions_of(scenario, *until), "\n", |(name, value)| format!("{name} = {value}")),
        ])
    }

    fn parse([_, until, seeds, walks, conditions, converged]: [&str; 6]) -> Option<Self> {
        let seed = |text: &str| text.split_once(':').and_then(|(step, seed)| step.parse().ok().zip(seed.parse().ok()));
        let normals = |text: &str| {
            text.split_whitespace()
                .map(|normal| normal.parse().ok().filter(|normal: &f64| normal.is_finite()))
                .collect()
        };
        let past = Past {
            until: until.parse().ok()?,
            seeds: seeds.split_whitespace().map(seed).collect::<Option<_>>()?,
            walks: walks.split(';').map(normals).collect::<Option<_>>()?,
        };
        let conditions =
            conditions.lines().map(|line| line.split_once(" = ").map(|(name, value)| (name.into(), value.into())));
        Some(Self {
            conditions: conditions.collect::<Option<_>>()?,
            past,
            has_converged: converged.eq_ignore_ascii_case("true"),
        })
        .filter(|history| !history.past.seeds.is_empty())
    }

    /// The first condition in which a scenario differs from the fitted one, with its old and its new value.
    pub(crate) fn difference(&self, scenario: &Scenario) -> Option<[String; 3]> {
        let (was, is) = (&self.conditions, conditions_of(scenario, self.past.until));
        let name = was.keys().chain(is.keys()).find(|name| was.get(*name) != is.get(*name))?;
        let [was, is] = [was, &is].map(|own| own.get(name).map_or("not set", String::as_str).to_owned());
        Some([name.clone(), was, is])
    }
}

/// Makes a design that has `continue` name the histories beside its posterior, so that they are copied as any input is.
pub(crate) fn name_histories(root: &mut Table) -> Result<(), InputError> {
    let Some(design) = root.get_mut("design").and_then(|node| node.table_mut("").ok()) else { return Ok(()) };
    let Some(file) = design.get("file").filter(|_| design.get("histories").is_none()) else { return Ok(()) };
    if design.flag_or("continue", false)? {
        let path = Path::new(file.text("file")?).with_file_name(FILE);
        // Inputs are told apart by where they were written, so this one gets an empty span.
        let origin = Origin { span: file.origin.span.start..file.origin.span.start, ..file.origin.clone() };
        design
            .0
            .push(Entry::new("histories", Node { item: Item::Scalar(Value::from(&*path.to_string_lossy())), origin }));
    }
    Ok(())
}

pub(super) fn read(node: &Node, particles: usize, inputs: &mut InputFiles<'_>) -> Result<Vec<History>, InputError> {
    let table = inputs.table(node, "histories", None, |name| COLUMNS.contains(&name)).map_err(|error| {
        node.error(format!(
            "`continue` needs the histories that a calibration with `observe` tables leaves beside its posterior: {}",
            error.message()
        ))
    })?;
    if table.rows() != particles {
        return Err(node.error(format!(
            "{} has {} rows, and the posterior has {particles}",
            table.name(),
            table.rows()
        )));
    }
    let columns = COLUMNS.iter().map(|name| table.find(name, &node.origin)).collect::<Result<Vec<_>, _>>()?;
    let history = |row| {
        History::parse(std::array::from_fn(|column| table.cell(row, columns[column]).0))
            .ok_or_else(|| table.cell(row, 0).1.error("this is not a history that epigrid wrote"))
    };
    (0..particles).map(history).collect()
}
