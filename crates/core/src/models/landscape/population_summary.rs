//! What a user should be told about a point's population before any run.
#![allow(missing_docs)]

use super::{population::Source, schema};
use crate::{Params, Size};

/// The population of a `landscape`, as it was read.
pub struct Summary {
    pub size: Size,
    pub hosts: u64,
    pub occupied_cells: u64,
    /// The width and the height of a cell, if they are known.
    pub cell_km: Option<[f64; 2]>,
}

impl Summary {
    /// The summary of resolved values, or `None` for another model.
    pub fn of(params: &Params) -> Option<Self> {
        let source = params.schema().has_many_hosts_per_cell.then(|| Source::read(params))?;
        let (hosts, occupied_cells) =
            source.hosts().fold((0, 0), |(sum, cells), hosts| (sum + u64::from(hosts), cells + u64::from(hosts > 0)));
        let in_raster = || schema::population(params)?.map().georeference()?.cell_km(source.size.height as f64 / 2.0);
        let cell_km = (params.word("distances") == "km").then(|| schema::cell_sides(params)).or_else(in_raster);
        Some(Self { size: source.size, hosts, occupied_cells, cell_km })
    }

    /// The ways in which the population or its distances may not be what the user thinks.
    pub fn warnings(params: &Params) -> Vec<String> {
        const WEB_MERCATOR: u16 = 3857;
        if !params.schema().has_many_hosts_per_cell {
            return Vec::new();
        }
        let (mut warnings, is_in_km) = (Vec::new(), params.word("distances") == "km");
        if Source::read(params).total() < 0.5 {
            warnings.push("the landscape has no hosts".into());
        }
        if let Some(key) = ["cell_km", "cell_height_km"].into_iter().find(|key| !is_in_km && params.is_given(key)) {
            warnings.push(format!("`{key}` does nothing while distances are in cells; add `distances = \"km\"`"));
        }
        let map = schema::population(params).filter(|_| is_in_km).map(|raster| raster.map());
        let Some((name, place)) = map.and_then(|map| Some((map.name(), map.georeference()?))) else { return warnings };
        let rows = params.size().height;
        let widths: Vec<_> = (0..rows).filter_map(|row| Some(place.cell_km(row as f64 + 0.5)?[0])).collect();
        let (narrowest, widest) =
            widths.iter().fold((f64::MAX, 0.0f64), |(min, max), &own| (min.min(own), max.max(own)));
        if widest > 1.1 * narrowest {
            warnings.push(format!(
                "{name} is in degrees, and the width of its cells varies from {narrowest:.3} to {widest:.3} km with the \
                 latitude; distances use {:.3} km, the width at its middle. Project it for true distances",
                params.real("cell_km")
            ));
        }
        if place.keys.epsg() == Some(WEB_MERCATOR) {
            warnings.push(format!("{name} is in Web Mercator, which overstates distances away from the equator"));
        }
        warnings
    }
}
