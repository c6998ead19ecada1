//! A design that resamples a calibration's posterior by weight. A larger sample starts with the rows of a smaller one.

use std::{collections::HashMap, sync::Arc};

use epigrid_core::{Domain, Value};

use super::{
    axis::Axis,
    histories::{self, History},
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
#[derive(Clone, Default)]
pub(crate) struct PosteriorSample {
    /// How many earlier samples have the same values. Seeds depend on this, so each repeat gets its own runs.
    pub repeat: u32,
    /// The step of the data's first row, if that was fitted.
    pub offset: Option<i64>,
    /// What its runs replay first, if they continue the fit.
    pub history: Option<Arc<History>>,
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
    let histories = match design.table("design")?.flag_or("continue", false)? {
        true => histories::read(design.required("design", "histories")?, particles.rows(), inputs)?,
        false => Vec::new(),
    };
    let histories: Vec<_> = histories.into_iter().map(Arc::new).collect();
    // A fit's histories are in random order and weigh the same, so taking each in turn adds no noise of resampling.
    let takes_each = !histories.is_empty() && weights.iter().all(|weight| *weight == weights[0]);
    let (mut values, mut samples, mut seen) = (Vec::new(), Vec::new(), HashMap::new());
    for (sample, fraction) in sample_unit_cube(Sampler::Random, count as usize, 1, seed).into_iter().enumerate() {
        let drawn_row = cumulative.partition_point(|&sum| sum <= fraction * total).min(cumulative.len() - 1);
        let row = if takes_each { sample % particles.rows() } else { drawn_row };
        let drawn = || particles.row(row).map(|(_, value)| value);
        let repeats = seen.entry(drawn().map(Value::to_string).collect::<Vec<_>>()).or_insert(0);
        let offset = offsets.as_ref().and_then(|offsets| offsets[row].number()).map(|offset| offset as i64);
        samples.push(PosteriorSample { repeat: *repeats, offset, history: histories.get(row).cloned() });
        *repeats += 1;
        values.extend(drawn().cloned());
    }
    Ok((Axis { keys: particles.keys, values }, samples))
}

/// Reads a table of points at which to estimate the likelihood. Each row is taken once, whatever its `weight`.
pub(super) fn read_each_row(
    design: &Node,
    keys: &Keys<'_>,
    inputs: &mut InputFiles<'_>,
) -> Result<(Axis, Vec<PosteriorSample>), InputError> {
    let table = PointTable::open(design, keys, &["offset", "weight", "log_likelihood"], inputs)?;
    let (points, offsets) =
        (table.axis(inputs)?, table.extra_column(&Key::new("offset", OFFSET_DOMAIN, Vec::new()), inputs)?);
    if points.keys.is_empty() {
        return Err(design.error("the points need a column for a parameter"));
    }
    let mut seen = HashMap::new();
    let sample = |row| {
        let repeats = seen.entry(points.row(row).map(|(_, value)| value.to_string()).collect::<Vec<_>>()).or_insert(0);
        *repeats += 1;
        let offset = offsets.as_ref().and_then(|offsets| offsets[row].number()).map(|offset| offset as i64);
        PosteriorSample { repeat: *repeats - 1, offset, history: None }
    };
    let samples = (0..points.rows()).map(sample).collect();
    Ok((points, samples))
}
