//! Reads one entry of `[measures]`.

use epigrid_core::{internal::Statistic, names};

use crate::{
    InputError,
    document::Entry,
    params::expressions::{GivenNames, Written},
};

pub(super) struct Measure {
    /// `None` for a measure of each step.
    pub statistic: Option<Statistic>,
    pub written: Written,
}

pub(super) fn read(
    Entry { key: name, node, .. }: &Entry,
    given: &GivenNames,
    is_column: &dyn Fn(&str) -> bool,
) -> Result<Measure, InputError> {
    if !node.is_table() {
        return Ok(Measure { statistic: None, written: given.read(node, name, is_column)? });
    }
    let keys = Statistic::ALL.map(Statistic::name);
    let [only] = &node.fields(name, &keys)?.0[..] else {
        return Err(node.error(format!("the measure `{name}` takes exactly one of {}", names::list(keys))));
    };
    let statistic = Statistic::ALL.into_iter().find(|statistic| names::same(&only.key, statistic.name()));
    Ok(Measure { statistic, written: given.read(&only.node, &only.key, is_column)? })
}
