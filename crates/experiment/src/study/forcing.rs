//! Reads `[forcing]`: a formula, a table or a random walk for each forced parameter.

use epigrid_core::{
    Domain, Schema,
    internal::{Factor, Scope, StudyBuilder},
    names,
};

use crate::{
    InputError,
    document::Entry,
    error::Origin,
    files::InputFiles,
    params::expressions::{GivenNames, Written},
    settings::MAX_STEPS,
    table::date_column::{self, UNIX_EPOCH},
    time_series::{self, TimeSeries},
};

const TABLE_KEYS: [&str; 11] =
    ["weeks", "na", "file", "step", "date", "column", "start", "where", "date_format", "decimal", "encoding"];
const WALK_KEYS: [&str; 2] = ["random_walk", "every"];

pub(super) struct Forcing<'a> {
    entry: &'a Entry,
    kind: Kind,
}

enum Kind {
    Formula(Written),
    Table(TimeSeries),
    RandomWalk { sd: Written, every: u64 },
}

pub(super) fn read<'a>(
    entry: &'a Entry,
    given: &GivenNames,
    inputs: &mut InputFiles<'_>,
) -> Result<Forcing<'a>, InputError> {
    let Entry { key: name, node, .. } = entry;
    if !node.is_table() {
        return Ok(Forcing { entry, kind: Kind::Formula(given.read(node, name, |_| false)?) });
    }
    let fields = node.fields(name, &[&TABLE_KEYS[..], &WALK_KEYS].concat())?;
    let kind = match (fields.get("file"), fields.get("random_walk")) {
        (None, Some(sd)) => {
            node.fields("random_walk", &WALK_KEYS)?;
            let sd = given.read(sd, "random_walk", |_| false)?;
            Kind::RandomWalk { sd, every: fields.count_or("every", 1, 1, MAX_STEPS)? }
        }
        (Some(_), None) => {
            node.fields("file", &TABLE_KEYS)?;
            let mut series = time_series::read(node, &time_series::FACTORS, inputs)?;
            if let Some(start) = fields.get("start") {
                if !std::mem::take(&mut series.is_dated) {
                    return Err(start.error("`start` is the date of step 0, so it goes with `date`, not with `step`"));
                }
                let day = date_column::days_between(UNIX_EPOCH, date_column::read(start, "start")?);
                series.values.iter_mut().for_each(|(time, _)| *time -= day);
            }
            Kind::Table(series)
        }
        _ => {
            return Err(node.error(format!(
                "the forcing of `{name}` is a formula in quotes, or has either `file` or `random_walk`"
            )));
        }
    };
    Ok(Forcing { entry, kind })
}

impl Forcing<'_> {
    pub fn expression(&self) -> Option<&Written> {
        match &self.kind {
            Kind::Formula(written) | Kind::RandomWalk { sd: written, .. } => Some(written),
            Kind::Table(_) => None,
        }
    }

    pub fn dated_origin(&self) -> Option<Origin> {
        matches!(self.kind, Kind::Table(TimeSeries { is_dated: true, .. })).then(|| self.entry.node.origin.clone())
    }

    pub fn notes(&self) -> &[String] {
        if let Kind::Table(series) = &self.kind { &series.notes } else { &[] }
    }
}

/// Adds the forcing to a model that has all its parameters.
pub(super) fn add_all(all: Vec<Forcing<'_>>, builder: &mut StudyBuilder, given: &GivenNames) -> Result<(), InputError> {
    let (schema, mut factors, mut entries) = (builder.schema(), Vec::new(), Vec::<(usize, &Entry)>::new());
    for Forcing { entry, kind } in all {
        let param = forced_param(entry, schema, given)?;
        if entries.iter().any(|(earlier, _)| *earlier == param) {
            return Err(entry.key_origin.error(format!("`{}` is given twice", schema.params[param].name)));
        }
        let factor = match kind {
            Kind::Formula(written) => Factor::Formula(written.bind(schema, Scope::Time, given)?),
            Kind::RandomWalk { sd, every } => Factor::RandomWalk { sd: sd.bind(schema, Scope::Time, given)?, every },
            Kind::Table(TimeSeries { values, is_dated, .. }) => Factor::Table { rows: values, is_dated },
        };
        factors.push((param, factor));
        entries.push((param, entry));
    }
    builder.set_forcing(factors).map_err(|in_cycle| {
        let (_, Entry { key, node, .. }) = entries.iter().find(|(param, _)| *param == in_cycle).expect("it is forced");
        node.error(format!("the forcing of `{key}` uses forced parameters whose factors depend on each other"))
    })
}

fn forced_param(
    Entry { key, key_origin, .. }: &Entry,
    schema: &Schema,
    given: &GivenNames,
) -> Result<usize, InputError> {
    let can_be_forced = |index: &usize| {
        schema.params[*index].live && matches!(schema.params[*index].domain, Domain::Real(..) | Domain::Positive(_))
    };
    let allowed = (0..schema.params.len()).filter(can_be_forced).map(|index| schema.params[index].name.as_str());
    Err(key_origin.error(match schema.find_param(key) {
        Some(index) if can_be_forced(&index) => return Ok(index),
        Some(index) if schema.params[index].live => format!("`{key}` is not a number, so it takes no factor"),
        Some(_) => format!("`{key}` cannot change during a run; forcing applies to {}", names::list(allowed)),
        None if given.contains(key) => format!("the parameter `{key}` is unused: no rule or expression uses it"),
        None => format!("`{}` has no parameter `{key}` to force; {}", schema.name, names::hint(key, allowed)),
    }))
}
