//! The scales on which approximate Bayesian computation compares a run with the counts.

use crate::{InputError, document::Node};

/// The scale on which a run is compared with the counts. The distance is the root mean squared difference on it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Distance {
    /// Square roots, on which small and large counts have about the same noise.
    Sqrt,
    /// The counts themselves, so that the peak dominates.
    Linear,
    /// The logarithm of 1 + the count, so that the tails weigh as much as the peak.
    Log,
}

impl Distance {
    /// In the order of the variants.
    const NAMES: [&str; 3] = ["sqrt", "linear", "log"];

    pub(crate) fn name(self) -> &'static str {
        Self::NAMES[self as usize]
    }

    /// A count on this scale. A count that a correction has made negative is taken as 0.
    pub fn transform(self, count: f64) -> f64 {
        match self {
            Self::Sqrt => count.max(0.0).sqrt(),
            Self::Linear => count.max(0.0),
            Self::Log => libm::log1p(count.max(0.0)),
        }
    }

    pub(crate) fn read(node: &Node) -> Result<Self, InputError> {
        let name = node.choice("distance", &Self::NAMES)?;
        Ok([Self::Linear, Self::Log].into_iter().find(|distance| distance.name() == name).unwrap_or(Self::Sqrt))
    }
}
