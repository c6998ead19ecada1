//! Pairs each point with its baseline, the point that `epigrid compare` compares it with.

use std::{collections::HashMap, path::Path};

use epigrid_core::{Value, names};

use super::Experiment;
use crate::{InputError, files::copy_names, params::keys::Key, sweep::Sampler};

/// The baseline of each point.
pub struct Baselines {
    /// By point index, the index of its baseline. A point that is a baseline itself has none.
    pub of_point: Vec<Option<usize>>,
    /// The indices of the points that are no baseline and have none.
    pub unmatched: Vec<usize>,
}

/// Splits `NAME=VALUE`. Either side may contain `=`, so the first split that gives a key of the experiment is taken.
pub fn split_condition(experiment: &Experiment, condition: &str) -> Result<(String, String), InputError> {
    let splits = || condition.match_indices('=').map(|(at, _)| (condition[..at].trim(), &condition[at + 1..]));
    let split = splits().find(|(name, _)| experiment.find_key(name).is_some()).or_else(|| splits().next());
    let (name, value) = split.ok_or_else(|| InputError::new("a baseline must look like NAME=VALUE, or point=N"))?;
    Ok((name.into(), value.into()))
}

/// A swept key and the value that it has at a baseline, as text.
struct Condition<'a> {
    key: &'a Key,
    axis: usize,
    column: usize,
    wanted: String,
}

impl<'a> Condition<'a> {
    fn read(experiment: &'a Experiment, name: &str, value: &str) -> Result<Self, InputError> {
        let (swept, sought) = (&experiment.spec.sweep.swept, experiment.find_key(name));
        let column_in =
            |axis: usize| swept[axis].keys.iter().position(|(key, _)| sought.iter().any(|own| key.overlaps(own)));
        let Some((axis, column)) = (0..swept.len()).find_map(|axis| Some((axis, column_in(axis)?))) else {
            let hint = names::hint(name, experiment.swept(0).map(|(name, _)| name).collect::<Vec<_>>());
            return Err(InputError::new(format!("`{name}` is not swept, so it has no baseline; {hint}")));
        };
        let (key, typed) = (&swept[axis].keys[column].0, Value::from(value.trim().trim_matches('"')));
        let wanted = match &key.domain {
            _ if key.is_date => typed.to_string(),
            _ if key.domain.is_file() => {
                let [hashed, relative] = copy_names::candidates(Path::new(&typed.to_string()));
                if swept[axis].values.iter().any(|value| value.text() == Some(&hashed)) { hashed } else { relative }
            }
            domain => {
                domain.admit(&typed).ok_or_else(|| InputError::new(domain.refusal(&key.name, &typed)))?.to_string()
            }
        };
        Ok(Self { key, axis, column, wanted })
    }
}

impl Baselines {
    /// Every other point is compared with the one at `index`.
    pub fn one_point(experiment: &Experiment, index: usize) -> Self {
        let of_point = (0..experiment.points()).map(|point| (point != index).then_some(index)).collect();
        Self { of_point, unmatched: Vec::new() }
    }

    /// A point's baseline is the point at which these swept keys have these values, and everything else is equal.
    pub fn by_keys(experiment: &Experiment, conditions: &[(String, String)]) -> Result<Self, InputError> {
        let conditions = conditions.iter().map(|(name, value)| Condition::read(experiment, name, value));
        let (conditions, swept) = (conditions.collect::<Result<Vec<_>, _>>()?, &experiment.spec.sweep.swept);
        for (position, Condition { key, .. }) in conditions.iter().enumerate() {
            if conditions[..position].iter().any(|earlier| earlier.key.overlaps(key)) {
                return Err(InputError::new(format!("the baseline gives `{}` twice", key.name)));
            }
        }
        let rows_by_axis: Vec<_> = (0..swept.len()).map(|axis| baseline_rows(experiment, axis, &conditions)).collect();
        let mut baselines = Self { of_point: Vec::new(), unmatched: Vec::new() };
        for point in 0..experiment.points() {
            let mut stride = experiment.points();
            let baseline = swept.iter().zip(&rows_by_axis).try_fold(0, |index, (axis, rows)| {
                stride /= axis.rows();
                let row = point / stride % axis.rows();
                Some(index + stride * rows.as_ref().map_or(Some(row), |rows| rows[row])?)
            });
            baselines.unmatched.extend(baseline.is_none().then_some(point));
            baselines.of_point.push(baseline.filter(|&baseline| baseline != point));
        }
        if baselines.of_point.iter().all(Option::is_none) {
            return Err(no_baseline_error(experiment, &conditions));
        }
        Ok(baselines)
    }
}

/// For each row of an axis, the row of its baseline: the row itself if it meets the conditions. `None` if no condition
/// concerns the axis.
fn baseline_rows(experiment: &Experiment, axis: usize, conditions: &[Condition<'_>]) -> Option<Vec<Option<usize>>> {
    let own: Vec<_> = conditions.iter().filter(|condition| condition.axis == axis).collect();
    let axis = own.first().map(|_| &experiment.spec.sweep.swept[axis])?;
    let cell = |row: usize, column: usize| axis.values[row * axis.keys.len() + column].to_string();
    let is_baseline = |row| own.iter().all(|condition| cell(row, condition.column) == condition.wanted);
    let free_columns = || (0..axis.keys.len()).filter(|&column| own.iter().all(|condition| condition.column != column));
    let others = |row| free_columns().map(|column| cell(row, column)).collect::<Vec<_>>();
    let by_others: HashMap<_, _> =
        (0..axis.rows()).rev().filter(|&row| is_baseline(row)).map(|row| (others(row), row)).collect();
    let baseline = |row| if is_baseline(row) { Some(row) } else { by_others.get(&others(row)).copied() };
    Some((0..axis.rows()).map(baseline).collect())
}

fn no_baseline_error(experiment: &Experiment, conditions: &[Condition<'_>]) -> InputError {
    let describe = |Condition { key, axis, column, wanted }: &Condition<'_>| {
        let axis = &experiment.spec.sweep.swept[*axis];
        let values: Vec<_> =
            axis.values[*column..].iter().step_by(axis.keys.len()).take(10).map(Value::to_string).collect();
        let examples = names::list(values.iter().map(String::as_str));
        (format!("`{}` is {wanted}", key.name), format!("`{}` values such as {examples}", key.name))
    };
    let (wanted, given): (Vec<_>, Vec<_>) = conditions.iter().map(describe).unzip();
    let (wanted, given) = (wanted.join(" and "), given.join(", and "));
    InputError::new(format!("no point has a baseline at which {wanted}; the sweep gives {given}"))
}

/// How the points of a sampled design are laid out. Point `index` is sample `index / combinations`.
#[derive(Clone, Copy)]
pub struct SampleLayout {
    /// The number of combinations of the sweep's lists, with each of which every sample is run.
    pub combinations: usize,
    /// How many of the [swept keys](Experiment::swept) the design samples. The keys of the lists follow them.
    pub sampled_keys: usize,
    /// Likewise for the swept columns.
    pub sampled_columns: usize,
}

/// The layout of a design whose samples are exchangeable: `posterior`, `lhs`, `sobol` or `random`.
pub fn sample_layout(Experiment { spec, .. }: &Experiment) -> Option<SampleLayout> {
    let is_sampled = spec.is_posterior || spec.sampler.is_some_and(|sampler| sampler != Sampler::Saltelli);
    let samples = spec.sweep.swept.first().filter(|_| is_sampled)?;
    Some(SampleLayout {
        combinations: spec.sweep.points() / samples.rows(),
        sampled_keys: samples.keys.len(),
        sampled_columns: samples.keys.iter().map(|(key, _)| key.targets.len()).sum(),
    })
}
