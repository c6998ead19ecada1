//! Pairs each point with its baseline, the point that `epigrid compare` compares it with.

use std::{collections::HashMap, path::Path};

use epigrid_core::{Domain, Value, names};

use super::Experiment;
use crate::{InputError, files::copy_names, sweep::Axis};

/// For each point, the index of the point at which the swept key `name` is `value` and everything else is equal. A
/// point that has that value itself has no baseline.
pub fn baselines(experiment: &Experiment, name: &str, value: &str) -> Result<Vec<Option<usize>>, InputError> {
    let (swept, sought) = (&experiment.spec.sweep.swept, experiment.find_key(name));
    let column_in =
        |axis: &Axis| sought.as_ref().and_then(|sought| axis.keys.iter().position(|(key, _)| key.overlaps(sought)));
    let Some((axis_index, column)) = (0..swept.len()).find_map(|index| Some((index, column_in(&swept[index])?))) else {
        let hint = names::hint(name, experiment.swept(0).map(|(name, _)| name).collect::<Vec<_>>());
        return Err(InputError::new(format!("`{name}` is not swept, so it has no baseline; {hint}")));
    };
    let (axis, typed) = (&swept[axis_index], Value::from(value.trim().trim_matches('"')));
    let (key, width, rows) = (&axis.keys[column].0, axis.keys.len(), 0..axis.rows());
    let cell = |row: usize, column: usize| axis.values[row * width + column].to_string();
    let wanted = match &key.domain {
        _ if key.is_date => typed.to_string(),
        Domain::Map | Domain::DensityMap => {
            let [hashed, relative] = copy_names::candidates(Path::new(&typed.to_string()));
            if rows.clone().any(|row| cell(row, column) == hashed) { hashed } else { relative }
        }
        domain => domain.admit(&typed).ok_or_else(|| InputError::new(domain.refusal(&key.name, &typed)))?.to_string(),
    };

    // Match rows within the key's axis. The other axes keep their rows.
    let is_baseline = |row| cell(row, column) == wanted;
    let others = |row| (0..width).filter(|&other| other != column).map(|other| cell(row, other)).collect::<Vec<_>>();
    let by_others: HashMap<_, _> =
        rows.clone().rev().filter(|&row| is_baseline(row)).map(|row| (others(row), row)).collect();
    let baseline_rows: Vec<_> =
        rows.clone().map(|row| by_others.get(&others(row)).filter(|_| !is_baseline(row))).collect();
    if baseline_rows.iter().all(Option::is_none) {
        let values: Vec<_> = rows.take(10).map(|row| cell(row, column)).collect();
        let (name, examples) = (&key.name, names::list(values.iter().map(String::as_str)));
        return Err(InputError::new(format!(
            "no point has a twin at which `{name}` is {wanted}; the sweep gives it values such as {examples}"
        )));
    }
    let stride: usize = swept[axis_index + 1..].iter().map(Axis::rows).product();
    let baseline = |point: usize| {
        let row = point / stride % axis.rows();
        baseline_rows[row].map(|baseline_row| point - row * stride + baseline_row * stride)
    };
    Ok((0..experiment.points()).map(baseline).collect())
}
