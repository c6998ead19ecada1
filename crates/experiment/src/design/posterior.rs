//! A design that draws the rows of a calibration's posterior by weight. More samples begin with the same ones.

use std::collections::HashMap;

use epigrid_core::{Domain, Value, names};

use super::{Sampler, table, unit_cube};
use crate::{
    InputError,
    calibration::{OFFSETS, OWN},
    document::Node,
    inputs::Inputs,
    keys::{Key, Keys},
    settings::MOST_POINTS,
    sweep::Axis,
};

/// What a sample has besides the values of parameters.
#[derive(Clone, Copy, Default)]
pub(crate) struct Draw {
    /// How many earlier samples have the same values. It gives each its own runs.
    pub repeat: u32,
    /// The step of the data's first row, if that was fitted.
    pub offset: Option<i64>,
}

pub fn read(
    design: &Node,
    seed: u64,
    keys: &Keys<'_>,
    inputs: &mut Inputs<'_>,
) -> Result<(Axis, Vec<Draw>), InputError> {
    let is_own = |name: &str| OWN.iter().chain(&["weight"]).any(|own| names::same(name, own));
    let table = table::Listing::open(design, keys, inputs, &is_own)?;
    let (particles, file) = (table.axis(keys, inputs, &is_own)?, &design.required("design", "file")?.origin);
    let mut column = |name, domain| table.column(&Key::new(name, domain, Vec::new()), keys, inputs);
    let offsets = column("offset", OFFSETS)?;
    let weights = column("weight", Domain::Real(0.0, 1e300))?
        .ok_or_else(|| file.error("a posterior needs the column `weight`; `kind = \"table\"` runs each row once"))?;
    let running = weights.iter().filter_map(Value::number).scan(0.0, |sum, weight| {
        *sum += weight;
        Some(*sum)
    });
    let running: Vec<f64> = running.collect();
    let total = running[running.len() - 1];
    if total <= 0.0 || particles.keys.is_empty() {
        return Err(file.error("a posterior needs a parameter of the model, and a row whose `weight` is above 0"));
    }

    let samples = design.table("design")?.get("samples");
    let samples = samples.map_or(Ok(particles.rows() as u64), |node| node.count("samples", 1, MOST_POINTS))?;
    let (mut values, mut draws, mut seen) = (Vec::new(), Vec::new(), HashMap::new());
    for share in unit_cube::sample(Sampler::Random, samples as usize, 1, seed) {
        let row = running.partition_point(|&sum| sum <= share * total).min(running.len() - 1);
        let drawn = || particles.row(row).map(|(_, value)| value);
        let count = seen.entry(drawn().map(Value::to_string).collect::<Vec<_>>()).or_insert(0);
        let offset = offsets.as_ref().and_then(|offsets| offsets[row].number()).map(|offset| offset as i64);
        draws.push(Draw { repeat: *count, offset });
        *count += 1;
        values.extend(drawn().cloned());
    }
    Ok((Axis { keys: particles.keys, values }, draws))
}
