//! The error for a map that cannot be read, with the position of the problem.

use std::fmt;

/// A map that cannot be read. It prints as its place, if it has one, and its message.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{}{message}", place.map(|place| format!("{place}: ")).unwrap_or_default())]
pub struct ReadError {
    /// `None` if the problem concerns the whole map.
    place: Option<Place>,
    /// What is wrong, and what is allowed.
    message: String,
}

impl ReadError {
    pub(crate) fn new(message: impl Into<String>) -> Self {
        Self { place: None, message: message.into() }
    }

    pub(crate) fn at(place: Place, message: String) -> Self {
        Self { place: Some(place), message }
    }
}

/// A position in a map, numbered as a text editor or an image editor shows it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Place {
    /// A character of a text, counted from 1.
    Character { line: usize, column: usize },
    /// A pixel of an image, counted from 0 at the top left.
    Pixel { x: usize, y: usize },
}

impl fmt::Display for Place {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Character { line, column } => write!(f, "line {line}, column {column}"),
            Self::Pixel { x, y } => write!(f, "pixel x = {x}, y = {y}"),
        }
    }
}
