//! The replies from which the page builds a model's settings form and its legend.

use std::collections::BTreeMap;

use epigrid_core::{Column, Domain, Look, Param, ParamError, Schema, ndarray::Array2};
use epigrid_experiment::internal::EditablePoint;
use epigrid_picture::{Style, write_png};
use serde_json::{Value as Json, json};

use super::{live_run::Settings, protocol::Reply};

/// The side of a cell's shape in the fancy style, in pixels. The page scales the shapes to the zoom.
const SHAPE_SIDE: u32 = 96;

/// The `form` reply for a menu entry, filled in with `values`. Its payload is a PNG of the legend's shapes, side by side.
pub fn describe(menu: &[(String, EditablePoint)], entry: usize, values: &BTreeMap<String, String>) -> Reply {
    let editable = &menu[entry].1;
    let schema = editable.schema();
    let look = |look: &Look| json!({ "name": look.name, "color": look.color.to_string() });
    let header = json!({
        "menu": menu.iter().map(|(title, _)| title.as_str()).collect::<Json>(),
        "entry": entry,
        "summary": schema.summary,
        "definition": schema.definition,
        "fields": editable.keys().iter().filter_map(|key| field(editable, key)).collect::<Json>(),
        "given": editable.given(),
        "values": values,
        "shade": schema.shade,
        "states": schema.states.iter().map(|state| state.name.as_str()).collect::<Json>(),
        "legend": schema.legend.iter().map(look).collect::<Json>(),
    });
    Reply::new("form", header, &shapes_png(schema))
}

/// Describes one input of the form. A map gets an input only if the experiment has one, since a page may not name files.
fn field(editable: &EditablePoint, key: &Param) -> Option<Json> {
    let choices = match &key.domain {
        Domain::Bool => json!(["true", "false"]),
        Domain::Choice(words) | Domain::Name(words) => words.iter().map(|word| &**word).collect(),
        domain if domain.is_file() => json!([editable.given().get(&key.name)?, ""]),
        _ => Json::Null,
    };
    Some(json!({
        "name": key.name,
        "meaning": key.meaning,
        "allowed": key.domain.to_string(),
        "choices": choices,
        "is_chance": key.domain == Domain::CHANCE,
        "is_live": key.live,
        "is_preset": key.shorthand,
    }))
}

fn shapes_png(schema: &Schema) -> Vec<u8> {
    let (legend, mut png) = (Array2::from_shape_fn((1, schema.legend.len()), |(_, look)| look as u8), Vec::new());
    // This fails only for an empty legend, and then the page needs no shapes.
    _ = write_png(&mut png, legend.view(), schema, Style::Fancy, Some(SHAPE_SIDE));
    png
}

/// The reply to valid settings: the resulting value of every key, and the columns of the frames that follow.
pub fn accepted(Settings { experiment, point, .. }: &Settings, given: &BTreeMap<String, String>) -> Reply {
    let top = [("seed", experiment.seed()), ("max_steps", experiment.max_steps())];
    let mut values: serde_json::Map<_, _> =
        top.map(|(name, value)| (name.into(), value.to_string().into())).into_iter().collect();
    values.extend(
        experiment.columns().into_iter().zip(point.values()).map(|(key, value)| (key.name, value.to_string().into())),
    );
    let describe = |Column { name, meaning, kind, role, .. }: &Column| {
        let role = role.map(|role| format!("{role:?}"));
        json!({ "name": name, "meaning": meaning, "kind": format!("{kind:?}"), "role": role })
    };
    let named = |columns: &[Column]| columns.iter().map(describe).collect::<Json>();
    let (step_columns, run_columns) = (named(&experiment.schema().step_columns()), named(experiment.run_columns()));
    Reply::new(
        "accepted",
        json!({ "given": given, "values": values, "step_columns": step_columns, "run_columns": run_columns }),
        &[],
    )
}

/// The reply to invalid settings, which leave the run unchanged.
pub fn refused(faults: &[ParamError]) -> Reply {
    let fault = |fault: &ParamError| json!({ "name": fault.names.first(), "message": fault.message });
    Reply::new("refused", json!({ "faults": faults.iter().map(fault).collect::<Json>() }), &[])
}
