//! The parameters that every `landscape` has.

use super::{Landscape, population::MAX_CELLS};
use crate::{Domain, Param, ParamError, Params, Raster, Schema, Value, map::imply_size};

/// The schema before any state or rule.
pub fn base() -> Schema {
    let mut schema =
        Schema::new(Landscape::NAME, "Many hosts in each cell of a map, with states and rules of your own.");
    let length = |name, meaning| Param::new(name, Domain::Positive(f64::INFINITY), Value::Null, meaning);
    schema.params.extend([
        Param::new("population", Domain::Raster, Value::Null, "A raster of hosts per cell, which gives the size."),
        Param::new("hosts", Domain::Int(0, u32::MAX.into()), 100, "Without `population`, the hosts in every cell."),
        Param::new("population_scale", Domain::Real(0.0, f64::INFINITY), 1.0, "A factor on the hosts of every cell."),
        Param::new("distances", Domain::choice(["cells", "km"]), "cells", "The unit of `scale` and `radius`."),
        length("cell_km", "The side of a cell, unless the raster says."),
        length("cell_height_km", "The height of a cell, if it differs from `cell_km`."),
    ]);
    schema.has_many_hosts_per_cell = true;
    schema
}

pub fn population(params: &Params) -> Option<&std::sync::Arc<Raster>> {
    if let Value::Raster(raster) = params.get("population") { Some(raster) } else { None }
}

/// Fills in the size and the cell's sides from the population.
pub fn resolve(params: &mut Params) -> Result<(), ParamError> {
    let raster = population(params).cloned();
    if let Some(raster) = &raster {
        if params.is_given("hosts") {
            let message = "`population` already says how many hosts each cell holds, so it takes no `hosts`";
            return Err(ParamError::new(&["hosts"], message));
        }
        params.imply("hosts", Value::Null);
        imply_size(params, "population", raster.map())?;
    }
    if params.size().cells() > MAX_CELLS {
        return Err(ParamError::new(&["width", "height"], "a `landscape` has at most 2^28 cells"));
    }
    if params.word("distances") == "km" {
        raster.iter().try_for_each(|raster| imply_cell_sides(params, raster))?;
        if *params.get("cell_km") == Value::Null {
            let cause = raster
                .map_or("there is no `population`".into(), |raster| format!("{} does not say", raster.map().name()));
            let message = format!("distances in km need the size of a cell, and {cause}; give `cell_km`");
            return Err(ParamError::new(&["distances"], message));
        }
    }
    Ok(())
}

fn imply_cell_sides(params: &mut Params, raster: &Raster) -> Result<(), ParamError> {
    let (map, middle_row) = (raster.map(), params.size().height as f64 / 2.0);
    let Some([width, height]) = map.georeference().and_then(|place| place.cell_km(middle_row)) else { return Ok(()) };
    if !(width.is_normal() && width > 0.0 && height.is_normal()) {
        return Err(ParamError::new(&["population"], format!("{} gives its cells an impossible size", map.name())));
    }
    for (name, side) in [("cell_km", width), ("cell_height_km", height)] {
        if let Some(given) = params.get(name).number().filter(|given| (given / side - 1.0).abs() > 0.01) {
            let message = format!("`{name}` is {given}, but {} says {side:.4}; leave it out", map.name());
            return Err(ParamError::new(&[name], message));
        }
    }
    params.imply("cell_km", width);
    params.imply("cell_height_km", Some(height).filter(|_| height != width));
    Ok(())
}

/// The width and the height of a cell, in the unit of `distances`.
pub fn cell_sides(params: &Params) -> [f64; 2] {
    let width = params.get("cell_km").number().filter(|_| params.word("distances") == "km");
    width.map_or([1.0; 2], |width| [width, params.get("cell_height_km").number().unwrap_or(width)])
}
