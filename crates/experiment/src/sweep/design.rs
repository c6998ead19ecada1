//! Reads `[design]`, which gives a sweep a first axis of sampled points or of points listed in a table.

use super::{
    axis::Axis,
    posterior::{self, PosteriorSample},
    samplers::{self, MAX_PARAMETERS, Sampler},
    table_design::PointTable,
};
use crate::{
    document::Node,
    error::{InputError, Origin},
    files::InputFiles,
    params::{keys::Keys, range::Range},
    settings::MAX_POINTS,
};

pub(crate) enum Design<'a> {
    Grid,
    /// The sampler, the number of samples, and where that number was written.
    Sampled(Sampler, u64, &'a Origin),
    Table(&'a Node),
    Posterior(&'a Node),
    /// A table of points at which to estimate the likelihood.
    Likelihood(&'a Node),
    /// The single point of a calibration.
    Midpoint(Axis),
}

/// A design's axis. Sampling is put off until the number of points has been checked.
pub(super) enum DesignAxis<'a> {
    Unsampled { sampler: Sampler, samples: u64, origin: &'a Origin, ranges: Vec<Range<'a>> },
    Ready(Axis, Vec<PosteriorSample>),
}

impl<'a> Design<'a> {
    pub fn read(node: Option<&'a Node>) -> Result<Self, InputError> {
        let Some(node) = node else { return Ok(Self::Grid) };
        let fields = node
            .fields("design", &["kind", "samples", "file", "decimal", "columns", "ignore", "continue", "histories"])?;
        let kinds = ["grid", "lhs", "sobol", "random", "saltelli", "table", "posterior"];
        let kind = fields.get("kind").map_or(Ok("grid".into()), |kind| kind.choice("kind", &kinds))?;
        let allow_only =
            |keys: &[&str]| fields.check_keys(keys, |key| format!("a design of `kind` \"{kind}\" takes no `{key}`"));
        let sampler = match kind.as_str() {
            "grid" => return allow_only(&["kind"]).map(|()| Self::Grid),
            "table" => {
                return allow_only(&["kind", "file", "decimal", "columns", "ignore"]).map(|()| Self::Table(node));
            }
            "posterior" => return Ok(Self::Posterior(node)),
            "lhs" => Sampler::Lhs,
            "sobol" => Sampler::Sobol,
            "random" => Sampler::Random,
            _ => Sampler::Saltelli,
        };
        allow_only(&["kind", "samples"])?;
        let samples = node.required("design", "samples")?;
        Ok(Self::Sampled(sampler, samples.count("samples", 1, MAX_POINTS)?, &samples.origin))
    }

    /// Reads or plans the design's axis, if it has one. `ranges` are those of `[sweep]` without a `step` or `count`.
    pub(super) fn prepare(
        &self,
        ranges: Vec<Range<'a>>,
        seed: u64,
        keys: &Keys<'_>,
        inputs: &mut InputFiles<'_>,
    ) -> Result<Option<DesignAxis<'a>>, InputError> {
        let ready = |(axis, posterior)| Ok(Some(DesignAxis::Ready(axis, posterior)));
        match (self, ranges.first()) {
            (Self::Sampled(.., origin), None) => Err(origin.error(
                "the design has nothing to sample: give `[sweep]` a range with just `from` and `to`, or a distribution",
            )),
            (Self::Sampled(.., origin), _) if ranges.len() > MAX_PARAMETERS => {
                Err(origin.error(format!("a design samples at most {MAX_PARAMETERS} parameters")))
            }
            (&Self::Sampled(sampler, samples, origin), _) => {
                Ok(Some(DesignAxis::Unsampled { sampler, samples, origin, ranges }))
            }
            (_, Some(range)) if range.distribution.is_some() => Err(range.node.error(format!(
                "`{}` has a distribution, which needs a `[design]` to sample it, such as one of `kind` \"lhs\"",
                range.key.name
            ))),
            (_, Some(range)) => Err(range.error("needs a `step` or a `count`, unless a `[design]` samples it")),
            (Self::Table(node), None) => ready((PointTable::open(node, keys, &[], inputs)?.axis(inputs)?, Vec::new())),
            (Self::Posterior(node), None) => ready(posterior::read(node, seed, keys, inputs)?),
            (Self::Likelihood(node), None) => ready(posterior::read_each_row(node, keys, inputs)?),
            (Self::Midpoint(axis), None) => ready((axis.clone(), Vec::new())),
            (Self::Grid, None) => Ok(None),
        }
    }
}

impl DesignAxis<'_> {
    /// The number of rows, and the place to report if there are too many.
    pub fn rows(&self) -> (u64, &Origin) {
        match self {
            Self::Unsampled { sampler: Sampler::Saltelli, samples, origin, ranges } => {
                (samples * (ranges.len() as u64 + 2), origin)
            }
            Self::Unsampled { samples, origin, .. } => (*samples, origin),
            Self::Ready(axis, _) => (axis.rows() as u64, &axis.keys[0].1),
        }
    }

    pub fn build(self, seed: u64) -> (Axis, Vec<PosteriorSample>) {
        match self {
            Self::Ready(axis, posterior) => (axis, posterior),
            Self::Unsampled { sampler, samples, ranges, .. } => {
                let fractions = samplers::sample_unit_cube(sampler, samples as usize, ranges.len(), seed);
                let values = fractions.into_iter().zip(ranges.iter().cycle()).map(|(u, range)| range.quantile(u));
                let keys = ranges.iter().map(|range| (range.key.clone(), range.node.origin.clone()));
                (Axis { keys: keys.collect(), values: values.collect() }, Vec::new())
            }
        }
    }
}
