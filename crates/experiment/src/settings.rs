//! Reads the settings that apply to a whole experiment: `seed`, `replicas`, `max_steps`, `paired` and `[output]`.

use epigrid_core::{Column, ColumnType, Domain};

use crate::{
    InputError,
    document::{Node, Table},
};

/// The first release had all but the last two, which therefore remain free as names of states and parameters.
pub(crate) const TOP_LEVEL_KEYS: [&str; 15] = [
    "model",
    "seed",
    "replicas",
    "max_steps",
    "paired",
    "params",
    "sweep",
    "design",
    "output",
    "interventions",
    "states",
    "rules",
    "calibrate",
    "forcing",
    "measures",
];
pub(crate) const RESERVED_KEYS: &[&str] = TOP_LEVEL_KEYS.split_at(13).0;
pub(crate) const MAX_POINTS: u64 = 10_000_000;
pub(crate) const MAX_RUNS: u64 = 4_000_000_000;
const MAX_REPLICAS: u64 = 100_000_000;
pub(crate) const MAX_STEPS: u64 = 100_000_000;
pub(crate) const DEFAULT_MAX_STEPS: u64 = 1000;

/// How many runs each point gets.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct Replicas {
    /// The smallest number of runs.
    pub min: u32,
    /// The largest number of runs. It equals `min` unless there is a `precision`.
    pub max: u32,
    /// The target that lets a point stop before `max`.
    pub precision: Option<Precision>,
}

/// How precisely the mean of an output must be estimated.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct Precision {
    /// A column of the runs table, or `major`.
    pub of: String,
    /// Half the width of the 95 % interval.
    pub within: f64,
}

/// Which steps of which runs are recorded.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Series {
    /// A step is recorded if it is a multiple of this, or is the run's last.
    pub every: u64,
    /// Replicas with a number below this are recorded.
    pub replicas: u32,
    /// If given, only this many steps are recorded for each factor of ten, evenly spaced on a logarithmic scale.
    pub per_decade: Option<u32>,
}

#[derive(Debug)]
pub(crate) struct Settings {
    pub seed: u64,
    pub replicas: Replicas,
    pub max_steps: u64,
    pub paired: bool,
    pub series: Option<Series>,
}

impl Settings {
    pub fn read(root: &Table, outputs: &[Column], paired_by_default: bool) -> Result<Self, InputError> {
        let output = root.get("output").map(|output| output.fields("output", &["series"])).transpose()?;
        Ok(Self {
            seed: root.count_or("seed", 0, 0, u64::MAX)?,
            replicas: root.get("replicas").map_or(Ok(Replicas::fixed(1)), |node| Replicas::read(node, outputs))?,
            max_steps: root.count_or("max_steps", DEFAULT_MAX_STEPS, 0, MAX_STEPS)?,
            paired: root.flag_or("paired", paired_by_default)?,
            series: output.map_or(Ok(None), Series::read)?,
        })
    }
}

impl Replicas {
    const DEFAULT_MIN: u64 = 20;

    fn fixed(count: u32) -> Self {
        Self { min: count, max: count, precision: None }
    }

    fn read(node: &Node, outputs: &[Column]) -> Result<Self, InputError> {
        if !node.is_table() {
            return Ok(Self::fixed(node.count("replicas", 1, MAX_REPLICAS)? as u32));
        }
        let fields = node.fields("replicas", &["min", "max", "of", "within"])?;
        let max = node.required("replicas", "max")?.count("max", 1, MAX_REPLICAS)?;
        let min = fields.count_or("min", Self::DEFAULT_MIN.min(max), 1, max)?;
        let outputs =
            outputs.iter().filter(|column| column.kind != ColumnType::Text).map(|column| column.name.as_str());
        let of = node.required("replicas", "of")?.choice("of", &outputs.chain(["major"]).collect::<Vec<_>>())?;
        let within = node.required("replicas", "within")?.real("within", &Domain::Positive(f64::INFINITY))?;
        Ok(Self { min: min as u32, max: max as u32, precision: Some(Precision { of, within }) })
    }
}

impl Series {
    pub(crate) const ALL: Self = Self { every: 1, replicas: MAX_REPLICAS as u32, per_decade: None };

    /// Whether some steps are left out.
    #[doc(hidden)]
    pub fn is_thinned(&self) -> bool {
        self.every > 1 || self.per_decade.is_some()
    }

    fn read(output: &Table) -> Result<Option<Self>, InputError> {
        let Some(node) = output.get("series").filter(|node| node.is_table()) else {
            return Ok(output.flag_or("series", false)?.then_some(Self::ALL));
        };
        let fields = node.fields("series", &["every", "replicas", "per_decade"])?;
        if let Some(both) = fields.get("every").and(fields.get("per_decade")) {
            return Err(both.error("`series` takes `every` or `per_decade`, not both"));
        }
        Ok(Some(Self {
            every: fields.count_or("every", 1, 1, MAX_STEPS)?,
            replicas: fields.count_or("replicas", MAX_REPLICAS, 1, MAX_REPLICAS)? as u32,
            per_decade: fields
                .get("per_decade")
                .map(|node| Ok(node.count("per_decade", 1, 1000)? as u32))
                .transpose()?,
        }))
    }
}
