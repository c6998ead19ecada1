//! Back ends: the reference implementation, and the tuned kernels for each instruction set. All give identical results.

use std::{fmt, str::FromStr};

#[cfg(target_arch = "x86_64")]
use crate::vector::{Avx2, Avx512};
use crate::{names, vector::Portable};

/// A back end that this processor can run.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Backend(pub(crate) Kernel);

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Kernel {
    Reference,
    Portable(Portable),
    #[cfg(target_arch = "x86_64")]
    Avx2(Avx2),
    #[cfg(target_arch = "x86_64")]
    Avx512(Avx512),
}

/// Evaluates `$reference` for the reference back end, and otherwise `$tuned` with `$simd` bound to the instruction set.
macro_rules! dispatch {
    ($backend:expr, $simd:ident => $tuned:expr, else $reference:expr) => {
        match $backend.0 {
            $crate::backend::Kernel::Reference => $reference,
            $crate::backend::Kernel::Portable($simd) => $tuned,
            #[cfg(target_arch = "x86_64")]
            $crate::backend::Kernel::Avx2($simd) => $tuned,
            #[cfg(target_arch = "x86_64")]
            $crate::backend::Kernel::Avx512($simd) => $tuned,
        }
    };
}
pub(crate) use dispatch;

impl Backend {
    /// The plain loops that define each model. The other back ends are tested against this one.
    pub const REFERENCE: Self = Self(Kernel::Reference);
    /// Every name that a user can give, including those of back ends that this processor cannot run.
    pub const NAMES: [&str; 5] = ["auto", "reference", "portable", "avx2", "avx512"];

    /// The back ends that this processor can run, slowest first.
    pub fn available() -> impl Iterator<Item = Self> {
        let kernels = [
            Some(Kernel::Reference),
            Some(Kernel::Portable(Portable)),
            #[cfg(target_arch = "x86_64")]
            Avx2::detect().map(Kernel::Avx2),
            #[cfg(target_arch = "x86_64")]
            Avx512::detect().map(Kernel::Avx512),
        ];
        kernels.into_iter().flatten().map(Self)
    }

    /// The back end that `auto` stands for.
    pub fn fastest() -> Self {
        Self::available().last().unwrap_or(Self::REFERENCE)
    }

    /// The name of the back end on the command line.
    pub fn name(self) -> &'static str {
        dispatch!(self, simd => crate::vector::Simd::name(simd), else "reference")
    }
}

impl fmt::Display for Backend {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(self.name())
    }
}

/// The error for an unknown back end, or for one that this processor cannot run.
#[derive(Clone, Debug, thiserror::Error)]
#[error("{0}")]
pub struct BackendError(String);

impl FromStr for Backend {
    type Err = BackendError;

    fn from_str(typed: &str) -> Result<Self, BackendError> {
        match Self::NAMES.into_iter().find(|name| names::same(typed, name)) {
            Some("auto") => Ok(Self::fastest()),
            Some(name) => Self::available().find(|backend| backend.name() == name).ok_or_else(|| {
                let others = names::list(Self::available().map(Self::name));
                BackendError(format!("this processor lacks the instructions for `{name}`; it can run {others}"))
            }),
            None => Err(BackendError(format!("there is no back end `{typed}`; {}", names::hint(typed, Self::NAMES)))),
        }
    }
}
