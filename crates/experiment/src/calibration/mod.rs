//! `[calibrate]`: the counts to fit, how a run is held against them, and the priors.

mod change;
mod counts;
mod observations;
mod priors;

use epigrid_core::{Column, ColumnType, Domain, Schema, names};
pub use observations::{Counts, Observation, Window};
pub(crate) use priors::OWN;
pub use priors::{Prior, Trial};

use crate::{
    InputError,
    csv::dates,
    document::{Node, Table},
    inputs::Inputs,
    keys::Keys,
    settings::MOST_RUNS,
};

pub(crate) const KEYS: [&str; 19] = [
    "data",
    "date",
    "step",
    "count",
    "where",
    "date_format",
    "decimal",
    "encoding",
    "match",
    "scale",
    "offset",
    "cumulative",
    "aggregate",
    "distance",
    "until",
    "project",
    "particles",
    "max_runs",
    "priors",
];
/// For the span of the data, for `offset` and for `project`.
const MOST_DAYS: i64 = 100_000;
const SCALES: Domain = Domain::Positive(1e15);
pub(crate) const OFFSETS: Domain = Domain::Int(-MOST_DAYS, MOST_DAYS);
const DEFAULT_PARTICLES: u64 = 500;
const DEFAULT_RUNS_PER_PARTICLE: u64 = 200;

/// What to fit, and to what.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Calibration {
    /// What is fitted, in the file's order.
    pub priors: Vec<Prior>,
    /// The data.
    pub counts: Counts,
    /// The column of a run's series that they observe.
    pub matched: Column,
    /// The last day that is fitted. Later ones are held out.
    #[doc(hidden)]
    pub until: i64,
    /// Counts are summed over blocks of this many days before they are compared.
    #[doc(hidden)]
    pub aggregate: i64,
    /// How they are compared.
    #[doc(hidden)]
    pub distance: Distance,
    /// The days to simulate past the last row.
    pub project: i64,
    /// The size of the posterior sample.
    pub particles: usize,
    /// The runs that the search makes.
    pub max_runs: u64,
    pub(crate) cumulative: bool,
    /// These two hold unless they have a prior.
    pub(crate) scale: f64,
    pub(crate) offset: i64,
}

/// The scale on which a run is compared with the counts. The distance is the root of the mean squared difference there.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Distance {
    /// Square roots, on which small and large counts have much the same noise.
    Sqrt,
    /// The counts themselves, so that the peak decides.
    Linear,
    /// The logarithm of 1 + the count, so that the tails weigh as much as the peak.
    Log,
}

impl Distance {
    const ALL: [Self; 3] = [Self::Sqrt, Self::Linear, Self::Log];

    /// Its name in a file.
    pub fn name(self) -> &'static str {
        match self {
            Self::Sqrt => "sqrt",
            Self::Linear => "linear",
            Self::Log => "log",
        }
    }

    /// A count on this scale. One that a correction has made negative is taken as 0.
    pub fn transform(self, count: f64) -> f64 {
        match self {
            Self::Sqrt => count.max(0.0).sqrt(),
            Self::Linear => count.max(0.0),
            Self::Log => libm::log1p(count.max(0.0)),
        }
    }

    fn read(node: &Node) -> Result<Self, InputError> {
        let name = node.word("distance", &Self::ALL.map(Self::name))?;
        Ok(Self::ALL.into_iter().find(|distance| distance.name() == name).unwrap_or(Self::Sqrt))
    }
}

impl Calibration {
    pub(crate) fn read(node: &Node, keys: &Keys<'_>, inputs: &mut Inputs<'_>) -> Result<Self, InputError> {
        let fields = node.fields("calibrate", &KEYS)?;
        let count =
            |key, default, least, most| fields.get(key).map_or(Ok(default), |node| node.count(key, least, most));
        let priors = priors::read(node.required("calibrate", "priors")?, keys)?;
        let particles = count("particles", DEFAULT_PARTICLES, 10, 100_000)?;
        let max_runs = count("max_runs", DEFAULT_RUNS_PER_PARTICLE * particles, particles, MOST_RUNS)?;
        let aggregate = count("aggregate", 1, 1, MOST_DAYS as u64)? as i64;
        let cumulative = fields.get("cumulative").map_or(Ok(false), |node| node.flag("cumulative"))?;
        let matched = read_match(fields, cumulative, keys.schema)?;

        let rows = counts::read(node, inputs)?;
        let (start, is_dated) = (rows.counts[0].0, rows.is_dated);
        let said_cumulative = fields.get("cumulative").filter(|_| cumulative).map(|node| &node.origin);
        let counts = Counts::new(rows, &matched, said_cumulative, aggregate)?;
        let offset = match fields.get("offset") {
            Some(node) => node.real("offset", &OFFSETS)? as i64,
            None if is_dated => 0,
            None if start.abs() <= MOST_DAYS => start,
            None => {
                return Err(node
                    .origin
                    .error(format!("the data start at step {start}; give an `offset` of at most {MOST_DAYS}")));
            }
        };
        let until = fields.get("until").map_or(Ok(counts.last_day()), |node| read_until(node, start, is_dated))?;
        // A row that sums a week takes all its days into the fit.
        let covered = counts.rows.iter().take_while(|row| row.day <= until).map(|row| row.window.last);
        Ok(Self {
            until: covered.fold(until, i64::max).min(counts.last_day()),
            distance: fields.get("distance").map_or(Ok(Distance::Sqrt), Distance::read)?,
            project: count("project", 0, 0, MOST_DAYS as u64)? as i64,
            scale: fields.get("scale").map_or(Ok(1.0), |node| node.real("scale", &SCALES))?,
            particles: particles as usize,
            priors,
            counts,
            matched,
            aggregate,
            max_runs,
            cumulative,
            offset,
        })
    }
}

fn read_match(fields: &Table, cumulative: bool, schema: &Schema) -> Result<Column, InputError> {
    let mut columns = schema.step_columns();
    columns.retain(|column| column.kind == ColumnType::Int);
    let node = fields.get("match");
    let typed = node.map_or(Ok("new_infections"), |node| node.text("match"))?.trim();
    let error = |message: String| node.map_or_else(|| InputError::new(&message), |node| node.origin.error(&message));
    let exact = columns.iter().find(|column| column.name == typed);
    let Some(column) = exact.or_else(|| columns.iter().find(|column| names::same(typed, &column.name))) else {
        let hint = names::hint(typed, columns.iter().map(|column| column.name.as_str()));
        return Err(error(format!(
            "`match` must be a count that `{}` reports each step, not `{typed}`; {hint}",
            schema.name
        )));
    };
    if cumulative
        && (column.name == "active" || schema.states.iter().any(|state| state.active && state.name == column.name))
    {
        return Err(error(format!(
            "`{typed}` rises and falls, so `cumulative` counts cannot `match` it; running totals of cases match `new_infections`"
        )));
    }
    Ok(column.clone())
}

/// The day of `until`, in data whose first row has the time `start`.
fn read_until(node: &Node, start: i64, is_dated: bool) -> Result<i64, InputError> {
    let time = match is_dated {
        true => dates::days_from(counts::EPOCH, dates::read(node, "until")?),
        false => node.real("until", &Domain::Int(-Domain::LONGEST, Domain::LONGEST))? as i64,
    };
    if time < start {
        Err(node.origin.error("`until` is before the first row, which leaves nothing to fit"))
    } else {
        Ok(time - start)
    }
}
