//! What a tab is told of a model, to build its form and its legend from.

use epigrid_core::{Column, Domain, Look, Param, ParamError, Schema, ndarray::Array2};
use epigrid_experiment::Draft;
use epigrid_picture::{Style, write_png};
use serde_json::{Value as Json, json};

use super::{protocol::Reply, world::Settings};

/// The side of a cell's shape, in pixels. The page scales it to the zoom.
const TILE_SIDE: u32 = 96;

/// The `form` of an entry of the menu. A PNG of the legend in the fancy style goes with it.
pub fn describe(menu: &[(String, Draft)], entry: usize) -> Reply {
    let draft = &menu[entry].1;
    let schema = draft.schema();
    let look = |look: &Look| json!({ "name": look.name, "color": look.color.to_string() });
    let about = json!({
        "menu": menu.iter().map(|(title, _)| title.as_str()).collect::<Json>(),
        "entry": entry,
        "summary": schema.summary,
        "definition": schema.definition,
        "fields": draft.keys().iter().filter_map(|key| field(draft, key)).collect::<Json>(),
        "given": draft.given(),
        "states": schema.states.iter().map(|state| state.name.as_str()).collect::<Json>(),
        "legend": schema.legend.iter().map(look).collect::<Json>(),
    });
    Reply::new("form", about, &tiles(schema))
}

/// None for a map that the experiment does not give, since a tab cannot name one.
fn field(draft: &Draft, key: &Param) -> Option<Json> {
    let choices = match &key.domain {
        Domain::Bool => json!(["true", "false"]),
        Domain::Choice(words) | Domain::Name(words) => words.iter().map(|word| &**word).collect(),
        Domain::Map | Domain::DensityMap => json!([draft.given().get(&key.name)?, ""]),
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

fn tiles(schema: &Schema) -> Vec<u8> {
    let (legend, mut png) = (Array2::from_shape_fn((1, schema.legend.len()), |(_, look)| look as u8), Vec::new());
    // Only a legend without entries has no picture, and then there is nothing to draw with it.
    _ = write_png(&mut png, legend.view(), schema, Style::Fancy, Some(TILE_SIDE));
    png
}

/// The answer to values that are now in force: what every key comes to, and the columns of the frames to follow.
pub fn accepted(Settings { experiment, point, .. }: &Settings) -> Reply {
    let top = [("seed", experiment.seed()), ("max_steps", experiment.max_steps())];
    let mut values: serde_json::Map<_, _> =
        top.map(|(name, value)| (name.into(), value.to_string().into())).into_iter().collect();
    values.extend(
        experiment.columns().into_iter().zip(point.values()).map(|(key, value)| (key.name, value.to_string().into())),
    );
    let describe = |Column { name, meaning, kind, .. }: &Column| json!({ "name": name, "meaning": meaning, "kind": format!("{kind:?}") });
    let named = |columns: &[Column]| columns.iter().map(describe).collect::<Json>();
    let (step_columns, run_columns) = (named(&experiment.schema().step_columns()), named(experiment.run_columns()));
    Reply::new("accepted", json!({ "values": values, "step_columns": step_columns, "run_columns": run_columns }), &[])
}

/// The answer to values that change nothing, because of these faults.
pub fn refused(faults: &[ParamError]) -> Reply {
    let fault = |fault: &ParamError| json!({ "name": fault.names.first(), "message": fault.message });
    Reply::new("refused", json!({ "faults": faults.iter().map(fault).collect::<Json>() }), &[])
}
