//! The ways to draw a grid.

use std::{fmt, str::FromStr};

use epigrid_core::names;

/// How a cell is drawn.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum Style {
    /// A square in the cell's colour.
    #[default]
    Colormap,
    /// The cell's shape on white. Cells of under five pixels a side are too small for that, and are drawn as squares.
    Fancy,
}

impl Style {
    const ALL: [Self; 2] = [Self::Colormap, Self::Fancy];

    /// The style's name on the command line.
    pub fn name(self) -> &'static str {
        match self {
            Self::Colormap => "colormap",
            Self::Fancy => "fancy",
        }
    }
}

impl fmt::Display for Style {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(self.name())
    }
}

/// The error for an unknown style name.
#[derive(Clone, Debug, thiserror::Error)]
#[error("there is no style `{0}`; {hint}", hint = names::hint(.0, Style::ALL.map(Style::name)))]
pub struct StyleError(String);

impl FromStr for Style {
    type Err = StyleError;

    fn from_str(typed: &str) -> Result<Self, StyleError> {
        Self::ALL.into_iter().find(|style| names::same(typed, style.name())).ok_or_else(|| StyleError(typed.into()))
    }
}
