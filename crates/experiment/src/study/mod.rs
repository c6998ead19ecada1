//! Reads `[forcing]`, `[measures]` and `[[calibrate.observe]]`, and adds them to the model with the parameters that
//! their expressions use.

mod forcing;
mod measures;
pub(crate) mod observe;

use std::sync::Arc;

use epigrid_core::{
    Model,
    internal::{Formula, Scope, StudyBuilder},
    names,
};

use crate::{
    InputError,
    counts::Counts,
    custom::Namespace,
    document::{Node, Table},
    error::Origin,
    files::InputFiles,
    params::{expressions::GivenNames, interventions::Interventions},
};

/// The most measures, and the most forced parameters.
const MAX_ENTRIES: usize = 1000;

pub(crate) struct Study {
    pub model: Arc<dyn Model>,
    /// A table of forcing whose dates must be lined up with those of a calibration, if there is one.
    pub dated_forcing: Option<Origin>,
    /// The series of the `observe` tables.
    pub observed: Vec<Counts>,
    pub warnings: Vec<String>,
}

pub(crate) fn read(
    root: &Table,
    model: Arc<dyn Model>,
    interventions: &Interventions,
    given: &GivenNames,
    inputs: &mut InputFiles<'_>,
) -> Result<Study, InputError> {
    for section in ["forcing", "measures"] {
        if let Some(entry) = root.entries(section)?.get(MAX_ENTRIES) {
            return Err(entry.key_origin.error(format!("`{section}` has at most {MAX_ENTRIES} keys")));
        }
    }
    let (schema, measure_entries) = (model.schema(), root.entries("measures")?);
    let is_column = |name: &str| {
        Formula::is_taken(name, schema, Scope::Step) || measure_entries.iter().any(|entry| entry.key == name)
    };
    let forcing = root
        .entries("forcing")?
        .iter()
        .map(|entry| forcing::read(entry, given, inputs))
        .collect::<Result<Vec<_>, _>>()?;
    let measures =
        measure_entries.iter().map(|entry| measures::read(entry, given, &is_column)).collect::<Result<Vec<_>, _>>()?;
    let watched = watch_nodes(root, interventions)
        .map(|node| given.read(node, "watch", is_column))
        .collect::<Result<Vec<_>, _>>()?;
    let observed = observe::read_all(root, given)?;
    if forcing.is_empty() && measures.is_empty() && watched.is_empty() && observed.is_empty() {
        return Ok(Study { model, dated_forcing: None, observed: Vec::new(), warnings: Vec::new() });
    }

    // The expressions that affect a run come first, so a parameter that is still new at a measure is for reporting only.
    let (mut builder, mut taken) = (StudyBuilder::new(model.clone()), Namespace::of(schema));
    let of_runs =
        forcing.iter().filter_map(|forcing| forcing.expression()).chain(&watched).map(|written| (written, false));
    let of_outputs =
        measures.iter().map(|measure| &measure.written).chain(observed.iter().flat_map(|series| series.expressions()));
    for (written, reporting_only) in of_runs.chain(of_outputs.map(|written| (written, true))) {
        for (name, _) in written.expression.variables().filter(|(name, _)| given.contains(name) && !is_column(name)) {
            if builder.schema().find_param(name).is_none() && !names::same(name, "size") {
                taken.add_param(name, &written.origin)?;
                builder.add_param(name, reporting_only);
            }
        }
    }
    let dated_forcing = forcing.iter().find_map(|forcing| forcing.dated_origin());
    let warnings = forcing.iter().flat_map(|forcing| forcing.notes()).cloned().collect();
    forcing::add_all(forcing, &mut builder, given)?;
    for (measure, entry) in measures.iter().zip(measure_entries) {
        taken.add_measure(&entry.key, &entry.key_origin)?;
        let formula = measure.written.bind(builder.schema(), Scope::Step, given)?;
        builder.add_measure(&entry.key, measure.statistic, formula);
    }
    // Each scenario looks its watches up for itself. This finds a mistake while its place is known.
    watched.iter().try_for_each(|written| written.bind(builder.schema(), Scope::Step, given).map(drop))?;
    let observed = observe::add_all(observed, &mut builder, given, root.get("design").is_some(), inputs)?;
    Ok(Study { model: builder.finish(), dated_forcing, observed, warnings })
}

/// Every value that the file gives to an intervention's `watch`.
fn watch_nodes<'a>(root: &'a Table, interventions: &'a Interventions) -> impl Iterator<Item = &'a Node> {
    let swept = root
        .entries("sweep")
        .unwrap_or_default()
        .iter()
        .map(|entry| (entry.key.clone(), &entry.key_origin, &entry.node));
    let is_watch = |key: &str| interventions.split(key).is_some_and(|(_, rest)| names::same(rest, "watch"));
    interventions
        .entries(root)
        .chain(swept)
        .filter(move |(key, ..)| is_watch(key))
        .flat_map(|(.., node)| node.as_list())
}
