//! Which point each point is to be compared with.

use std::{collections::HashMap, path::Path};

use epigrid_core::{Domain, Value, names};

use crate::{Experiment, InputError, copy_name};

impl Experiment {
    /// For each point, by index, the point at which the swept key `name` is `value` and all else is the same. Points
    /// that have that value themselves get none.
    #[doc(hidden)]
    pub fn baselines(&self, name: &str, value: &str) -> Result<Vec<Option<usize>>, InputError> {
        let (swept, sought) = (&self.0.sweep.swept, self.find_key(name));
        let position = |axis: usize| {
            Some((
                axis,
                swept[axis]
                    .keys
                    .iter()
                    .position(|(key, _)| sought.as_ref().is_some_and(|sought| key.overlaps(sought)))?,
            ))
        };
        let Some((axis_index, column)) = (0..swept.len()).find_map(position) else {
            let hint = names::hint(name, self.swept(0).map(|(name, _)| name).collect::<Vec<_>>());
            return Err(InputError::new(format!("`{name}` is not swept, so it has no baseline; {hint}")));
        };
        let (axis, typed) = (&swept[axis_index], Value::from(value.trim().trim_matches('"')));
        let (key, width) = (&axis.keys[column].0, axis.keys.len());
        let wanted = match &key.domain {
            _ if key.is_date => typed,
            Domain::Map | Domain::DensityMap => {
                let [tagged, plain] = copy_name::candidates(Path::new(&typed.to_string()));
                let is_tagged = axis.values[column..].iter().step_by(width).any(|map| map.to_string() == tagged);
                if is_tagged { tagged } else { plain }.as_str().into()
            }
            domain => domain.admit(&typed).ok_or_else(|| InputError::new(domain.refusal(&key.name, &typed)))?,
        };

        let is_baseline = |row: usize| axis.values[row * width + column].to_string() == wanted.to_string();
        let others = |row: usize| {
            (0..width)
                .filter(|&other| other != column)
                .map(|other| axis.values[row * width + other].to_string())
                .collect::<Vec<_>>()
        };
        let by_others: HashMap<_, _> =
            (0..axis.rows()).rev().filter(|&row| is_baseline(row)).map(|row| (others(row), row)).collect();
        let partners: Vec<_> =
            (0..axis.rows()).map(|row| by_others.get(&others(row)).filter(|_| !is_baseline(row))).collect();
        if partners.iter().all(Option::is_none) {
            let values: Vec<_> =
                (0..axis.rows().min(10)).map(|row| axis.values[row * width + column].to_string()).collect();
            let has = names::list(values.iter().map(String::as_str));
            return Err(InputError::new(format!(
                "no point has a twin at which `{}` is {wanted}; the sweep gives it values such as {has}",
                key.name
            )));
        }
        let stride: usize = swept[axis_index + 1..].iter().map(|axis| axis.rows()).product();
        let partner = |point: usize| {
            let row = point / stride % axis.rows();
            partners[row].map(|partner| point - row * stride + partner * stride)
        };
        Ok((0..self.points()).map(partner).collect())
    }
}
