//! A design that resamples a calibration's posterior by weight. A larger sample starts with the rows of a smaller one.

use std::collections::HashMap;

use epigrid_core::{Domain, Value};

use super::{
    axis::Axis,
    samplers::{Sampler, sample_unit_cube},
    table_design::PointTable,
};
use crate::{
    InputError,
    document::Node,
    files::InputFiles,
    params::keys::{Key, Keys, OFFSET_DOMAIN},
    settings::MAX_POINTS,
};

/// What a sample holds besides its parameter values.
#[derive(Clone, Copy, Default)]
pub(crate) struct PosteriorSample {
    /// How many earlier samples have the same values. Seeds depend on this, so each repeat gets its own runs.
    pub repeat: u32,
    /// The step of the data's first row, if that was fitted.
    pub offset: Option<i64>,
}

pub(super) fn read(
    design: &Node,
    seed: u64,
    keys: &Keys<'_>,
    inputs: &mut InputFiles<'_>,
) -> Result<(Axis, Vec<PosteriorSample>), InputError> {
    let table = PointTable::open(design, keys, &["scale", "offset", "weight"], inputs)?;
    let (particles, file) = (table.axis(inputs)?, design.required("design", "file")?);
    let mut column = |name, domain| table.extra_column(&Key::new(name, domain, Vec::new()), inputs);
    let offsets = column("offset", OFFSET_DOMAIN)?;
    let weights = column("weight", Domain::Real(0.0, 1e300))?
        .ok_or_else(|| file.error("a posterior needs the column `weight`; `kind = \"table\"` runs each row once"))?;
    let (mut cumulative, mut total) = (Vec::new(), 0.0);
    for weight in weights.iter().filter_map(Value::number) {
        total += weight;
        cumulative.push(total);
    }
    if total <= 0.0 || particles.keys.is_empty() {
        return Err(file.error("a posterior needs a parameter of the model, and a row whose `weight` is above 0"));
    }

    let count = design.table("design")?.count_or("samples", particles.rows() as u64, 1, MAX_POINTS)?;
    let (mut values, mut samples, mut seen) = (Vec::new(), Vec::new(), HashMap::new());
    for fraction in sample_unit_cube(Sampler::Random, count as usize, 1, seed) {
        let row = cumulative.partition_point(|&sum| sum <= fraction * total).min(cumulative.len() - 1);
        let drawn = || particles.row(row).map(|(_, value)| value);
        let repeats = seen.entry(drawn().map(Value::to_string).collect::<Vec<_>>()).or_insert(0);
        let offset = offsets.as_ref().and_then(|offsets| offsets[row].number()).map(|offset| offset as i64);
        samples.push(PosteriorSample { repeat: *repeats, offset });
        *repeats += 1;
        values.extend(drawn().cloned());
    }
    Ok((Axis { keys: particles.keys, values }, samples))
}
