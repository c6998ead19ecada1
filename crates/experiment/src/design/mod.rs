//! `[design]`: points that are sampled, or listed in a table, in place of a grid.

mod posterior;
mod table;
mod unit_cube;

use epigrid_core::Value;
pub(crate) use posterior::Draw;
pub use unit_cube::random_index;

use crate::{
    Calibration, InputError,
    document::{Node, Table},
    error::Origin,
    inputs::Inputs,
    keys::{Key, Keys},
    range::Range,
    settings::MOST_POINTS,
    sweep::Axis,
};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Sampler {
    Lhs,
    Sobol,
    Random,
    Saltelli,
}

pub(crate) enum Design<'a> {
    Grid,
    Sampled {
        sampler: Sampler,
        samples: u64,
        origin: &'a Origin,
    },
    Table(&'a Node),
    Posterior(&'a Node),
    /// The one point of a calibration.
    Priors(&'a Calibration),
}

/// How the points of a Saltelli design are arranged.
///
/// Each sample has a row for A, one for B, and one for each parameter, which is A with that parameter's value from B.
/// Each row is crossed with every combination of the sweep's lists.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Saltelli {
    /// The keys that are sampled.
    pub parameters: Vec<String>,
    /// How many of [`Experiment::swept_columns`](crate::Experiment::swept_columns) they fill. The lists' follow.
    pub sampled_columns: usize,
    /// The number of samples.
    pub samples: usize,
    /// The number of combinations of the lists.
    pub combinations: usize,
}

impl Saltelli {
    /// The index of a point: `row` is 0 for A, 1 for B, and 2 and up for the parameters.
    pub fn point(&self, sample: usize, row: usize, combination: usize) -> usize {
        (sample * (self.parameters.len() + 2) + row) * self.combinations + combination
    }
}

/// A design's axis, whose length is known before the work of sampling is done.
pub(crate) enum Samples<'a> {
    Sampled { sampler: Sampler, samples: u64, origin: &'a Origin, ranges: Vec<(Key, Origin, Range<'a>)> },
    Listed(Axis),
    Drawn(Axis, Vec<Draw>),
}

impl<'a> Design<'a> {
    pub fn read(node: Option<&'a Node>) -> Result<Self, InputError> {
        let Some(node) = node else { return Ok(Self::Grid) };
        let fields = node.fields("design", &["kind", "samples", "file", "decimal"])?;
        let kinds = ["grid", "lhs", "sobol", "random", "saltelli", "table", "posterior"];
        let kind = fields.get("kind").map_or(Ok("grid".into()), |kind| kind.word("kind", &kinds))?;
        let only =
            |keys: &[&str]| fields.check_keys(keys, |key| format!("a design of `kind` \"{kind}\" takes no `{key}`"));
        let sampler = match kind.as_str() {
            "grid" => return only(&["kind"]).map(|()| Self::Grid),
            "table" => return only(&["kind", "file", "decimal"]).map(|()| Self::Table(node)),
            "posterior" => return Ok(Self::Posterior(node)),
            "lhs" => Sampler::Lhs,
            "sobol" => Sampler::Sobol,
            "random" => Sampler::Random,
            _ => Sampler::Saltelli,
        };
        only(&["kind", "samples"])?;
        let samples = node.required("design", "samples")?;
        Ok(Self::Sampled { sampler, samples: samples.count("samples", 1, MOST_POINTS)?, origin: &samples.origin })
    }

    /// A file with `[calibrate]` is a calibration, or else a scenario that draws from its posterior and keeps its dates.
    pub fn with_calibration(self, calibration: &'a Calibration, root: &Table) -> Result<Self, InputError> {
        match (self, root.get("design").or(root.get("sweep"))) {
            (scenario @ Self::Posterior(_), _) => Ok(scenario),
            (_, None) => Ok(Self::Priors(calibration)),
            (_, Some(other)) => Err(other.origin.error(
                "a calibration has no `[sweep]` or `[design]`: what is fitted goes under `[calibrate.priors]`. To run scenarios from its result, add a design of `kind` \"posterior\"",
            )),
        }
    }

    pub fn sampler(&self) -> Option<Sampler> {
        match self {
            Self::Sampled { sampler, .. } => Some(*sampler),
            _ => None,
        }
    }

    /// Takes the ranges that have neither a step nor a count.
    pub fn prepare<'b>(
        &self,
        ranges: Vec<(Key, Origin, Range<'b>)>,
        seed: u64,
        keys: &Keys<'_>,
        inputs: &mut Inputs<'_>,
    ) -> Result<Option<Samples<'b>>, InputError>
    where
        'a: 'b,
    {
        match (self, ranges.first()) {
            (Self::Sampled { origin, .. }, None) => {
                Err(origin.error("the design has nothing to sample: give `[sweep]` a range with just `from` and `to`"))
            }
            (Self::Sampled { origin, .. }, _) if ranges.len() > unit_cube::MOST_PARAMETERS => {
                Err(origin.error(format!("a design samples at most {} parameters", unit_cube::MOST_PARAMETERS)))
            }
            (&Self::Sampled { sampler, samples, origin }, _) => {
                Ok(Some(Samples::Sampled { sampler, samples, origin, ranges }))
            }
            (_, Some((_, _, range))) => Err(range.error("needs a `step` or a `count`, unless a `[design]` samples it")),
            (Self::Table(design), None) => Ok(Some(Samples::Listed(table::read(design, keys, inputs)?))),
            (Self::Posterior(design), None) => {
                posterior::read(design, seed, keys, inputs).map(|(axis, draws)| Some(Samples::Drawn(axis, draws)))
            }
            (Self::Priors(calibration), None) => Ok(calibration.middle().map(Samples::Listed)),
            (Self::Grid, None) => Ok(None),
        }
    }
}

impl Samples<'_> {
    pub fn rows(&self) -> (u64, &Origin) {
        match self {
            Self::Sampled { sampler: Sampler::Saltelli, samples, origin, ranges } => {
                (samples * (ranges.len() as u64 + 2), origin)
            }
            Self::Sampled { samples, origin, .. } => (*samples, origin),
            Self::Listed(axis) | Self::Drawn(axis, _) => (axis.rows() as u64, &axis.keys[0].1),
        }
    }

    pub fn into_axis(self, seed: u64) -> Axis {
        match self {
            Self::Listed(axis) | Self::Drawn(axis, _) => axis,
            Self::Sampled { sampler, samples, ranges, .. } => {
                let shares = unit_cube::sample(sampler, samples as usize, ranges.len(), seed);
                let values: Vec<Value> = shares
                    .into_iter()
                    .zip(ranges.iter().cycle())
                    .map(|(share, (_, _, range))| range.sample(share))
                    .collect();
                Axis { keys: ranges.into_iter().map(|(key, origin, _)| (key, origin)).collect(), values }
            }
        }
    }
}
