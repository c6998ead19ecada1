//! The keys of an experiment that are not about its points.

use epigrid_core::{Column, ColumnType, Domain};

use crate::{
    InputError,
    document::{Item, Node, Table},
};

pub(crate) const TOP_LEVEL_KEYS: [&str; 13] = [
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
];
pub(crate) const MOST_POINTS: u64 = 10_000_000;
pub(crate) const MOST_RUNS: u64 = 4_000_000_000;
const MOST_REPLICAS: u64 = 100_000_000;
pub(crate) const MOST_STEPS: u64 = 100_000_000;
pub(crate) const DEFAULT_MAX_STEPS: u64 = 1000;

/// How many runs each point gets.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct Replicas {
    /// The fewest.
    pub min: u32,
    /// The most. It equals `min` unless there is a `precision`.
    pub max: u32,
    /// What lets a point stop before `max`.
    pub precision: Option<Precision>,
}

/// How well the mean of an output must be known.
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
    /// Steps that are a multiple of this are kept, and each run's last.
    pub every: u64,
    /// Replicas below this are kept.
    pub replicas: u32,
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
            seed: root.get("seed").map_or(Ok(0), |node| node.count("seed", 0, u64::MAX))?,
            replicas: root.get("replicas").map_or(Ok(Replicas::fixed(1)), |node| Replicas::read(node, outputs))?,
            max_steps: root
                .get("max_steps")
                .map_or(Ok(DEFAULT_MAX_STEPS), |node| node.count("max_steps", 0, MOST_STEPS))?,
            paired: root.get("paired").map_or(Ok(paired_by_default), |node| node.flag("paired"))?,
            series: output.and_then(|output| output.get("series")).map_or(Ok(None), Series::read)?,
        })
    }
}

impl Replicas {
    const DEFAULT_MIN: u64 = 20;

    fn fixed(count: u32) -> Self {
        Self { min: count, max: count, precision: None }
    }

    fn read(node: &Node, outputs: &[Column]) -> Result<Self, InputError> {
        if !matches!(node.item, Item::Table(_)) {
            return Ok(Self::fixed(node.count("replicas", 1, MOST_REPLICAS)? as u32));
        }
        let fields = node.fields("replicas", &["min", "max", "of", "within"])?;
        let max = node.required("replicas", "max")?.count("max", 1, MOST_REPLICAS)?;
        let min = fields.get("min").map_or(Ok(Self::DEFAULT_MIN.min(max)), |node| node.count("min", 1, max))?;
        let outputs =
            outputs.iter().filter(|column| column.kind != ColumnType::Text).map(|column| column.name.as_str());
        let of = node.required("replicas", "of")?.word("of", &outputs.chain(["major"]).collect::<Vec<_>>())?;
        let within = node.required("replicas", "within")?.real("within", &Domain::Positive(f64::INFINITY))?;
        Ok(Self { min: min as u32, max: max as u32, precision: Some(Precision { of, within }) })
    }
}

impl Series {
    pub(crate) const ALL: Self = Self { every: 1, replicas: MOST_REPLICAS as u32 };

    fn read(node: &Node) -> Result<Option<Self>, InputError> {
        if !matches!(node.item, Item::Table(_)) {
            return Ok(node.flag("series")?.then_some(Self::ALL));
        }
        let fields = node.fields("series", &["every", "replicas"])?;
        Ok(Some(Self {
            every: fields.get("every").map_or(Ok(1), |node| node.count("every", 1, MOST_STEPS))?,
            replicas: fields
                .get("replicas")
                .map_or(Ok(MOST_REPLICAS), |node| node.count("replicas", 1, MOST_REPLICAS))?
                as u32,
        }))
    }
}
