//! The part of a `landscape` rule that says how sources reach hosts.
#![allow(missing_docs)]

use std::sync::Arc;

use super::{Amount, Quantity};
use crate::Raster;

/// How the hosts in a rule's `near` states make it fire. The rule's `far` holds the `rate`.
#[derive(Clone, Debug)]
pub struct Contact {
    /// One for each of the rule's `near` states, which must be in ascending order.
    pub weights: Vec<Amount>,
    pub mixing: Mixing,
    pub kernel: KernelKind,
    pub scale: Option<Amount>,
    pub exponent: Option<Amount>,
    pub dispersion: Option<Amount>,
    pub susceptibility: Option<Arc<Raster>>,
}

/// Whether a source's contacts grow with the number of hosts around it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Mixing {
    /// A source makes `rate` contacts a step.
    Frequency,
    /// Each source and host are a pair with the hazard `rate` × K.
    Density,
}

/// The shape of a dispersal kernel.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum KernelKind {
    Local,
    Global,
    Disc,
    Gaussian,
    Exponential,
    Power,
}

impl Mixing {
    pub const ALL: [Self; 2] = [Self::Frequency, Self::Density];

    pub fn name(self) -> &'static str {
        ["frequency", "density"][self as usize]
    }
}

impl KernelKind {
    pub const ALL: [Self; 6] = [Self::Local, Self::Global, Self::Disc, Self::Gaussian, Self::Exponential, Self::Power];

    pub fn name(self) -> &'static str {
        ["local", "global", "disc", "gaussian", "exponential", "power"][self as usize]
    }

    /// The numbers that a kernel of this kind needs.
    pub fn quantities(self) -> &'static [Quantity] {
        match self {
            Self::Local | Self::Global => &[],
            Self::Disc | Self::Gaussian | Self::Exponential => &[Quantity::Scale],
            Self::Power => &[Quantity::Scale, Quantity::Exponent],
        }
    }
}

impl Contact {
    pub(super) fn amounts(&self) -> impl Iterator<Item = (Quantity, &Amount)> + Clone {
        let optional = [
            (Quantity::Scale, &self.scale),
            (Quantity::Exponent, &self.exponent),
            (Quantity::Dispersion, &self.dispersion),
        ];
        let given = optional.into_iter().filter_map(|(quantity, amount)| Some((quantity, amount.as_ref()?)));
        given.chain(self.weights.iter().map(|weight| (Quantity::Weight, weight)))
    }

    /// The text that stands for the contact in a run's identity.
    pub(super) fn canonical(&self) -> String {
        let key = |quantity: Quantity| if quantity == Quantity::Weight { "weight" } else { quantity.key() };
        let amounts = self.amounts().map(|(quantity, amount)| format!(", {} = {amount}", key(quantity)));
        let raster = self.susceptibility.iter().map(|raster| format!(", susceptibility = {:032x}", raster.digest()));
        format!(
            "{} mixing, {} kernel{}",
            self.mixing.name(),
            self.kernel.name(),
            amounts.chain(raster).collect::<String>()
        )
    }
}
