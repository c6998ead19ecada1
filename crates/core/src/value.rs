//! The values that parameters and outputs take, and the domains that parameters are checked against.

use std::{fmt, sync::Arc};

use crate::{Map, names, raster::Raster};

/// A parameter's value, or one cell of a results table.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub enum Value {
    /// No value.
    Null,
    /// True or false.
    Bool(bool),
    /// A whole number.
    Int(i64),
    /// Any number.
    Real(f64),
    /// A string.
    Text(Arc<str>),
    /// What each cell holds, as indices into the schema's legend.
    Map(Arc<Map<u8>>),
    /// A number from 0 to 1 for each cell.
    DensityMap(Arc<Map<f64>>),
    /// A number of at least 0 for each cell.
    Raster(Arc<Raster>),
}

impl Value {
    /// The value as a number, true being 1.
    #[inline]
    pub fn number(&self) -> Option<f64> {
        match *self {
            Self::Bool(flag) => Some(f64::from(flag)),
            Self::Int(int) => Some(int as f64),
            Self::Real(real) => Some(real),
            _ => None,
        }
    }

    /// The value as text: the string itself, or the name of a map.
    pub fn text(&self) -> Option<&str> {
        match self {
            Self::Text(text) => Some(text),
            Self::Map(map) => Some(map.name()),
            Self::DensityMap(map) => Some(map.name()),
            Self::Raster(raster) => Some(raster.map().name()),
            _ => None,
        }
    }

    /// The value as a number. Text is parsed.
    fn parse_number(&self) -> Option<f64> {
        match self {
            Self::Bool(_) => None,
            Self::Text(text) => text.trim().parse().ok(),
            _ => self.number(),
        }
    }

    /// The value as an integer. A float must be whole and below 2^53, where it is still exact.
    fn parse_int(&self) -> Option<i64> {
        const EXACT_BELOW: f64 = (1u64 << 53) as f64;
        match self {
            Self::Int(int) => return Some(*int),
            Self::Text(text) if let Ok(int) = text.trim().parse() => return Some(int),
            _ => {}
        }
        self.parse_number().filter(|real| real.fract() == 0.0 && real.abs() < EXACT_BELOW).map(|real| real as i64)
    }
}

impl From<u64> for Value {
    fn from(count: u64) -> Self {
        Self::Int(count.try_into().unwrap_or(i64::MAX))
    }
}

impl From<f64> for Value {
    fn from(real: f64) -> Self {
        Self::Real(real)
    }
}

impl From<bool> for Value {
    fn from(flag: bool) -> Self {
        Self::Bool(flag)
    }
}

impl From<&str> for Value {
    fn from(text: &str) -> Self {
        Self::Text(text.into())
    }
}

impl<T: Into<Value>> From<Option<T>> for Value {
    fn from(value: Option<T>) -> Self {
        value.map_or(Self::Null, Into::into)
    }
}

/// Numbers are written with the fewest digits that read back the same, and null as nothing.
impl fmt::Display for Value {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Null => Ok(()),
            Self::Bool(flag) => write!(f, "{flag}"),
            Self::Int(int) => write!(f, "{int}"),
            Self::Real(real) => write!(f, "{real:?}"),
            _ => f.write_str(self.text().unwrap_or_default()),
        }
    }
}

/// How a column is stored. Any of them may hold nulls.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ColumnType {
    /// True or false.
    Bool,
    /// A signed 64-bit integer.
    Int,
    /// A 64-bit float.
    Real,
    /// A string.
    Text,
}

/// The values that a parameter allows. Limits are included.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub enum Domain {
    /// True or false.
    Bool,
    /// A whole number between two limits.
    Int(i64, i64),
    /// A finite number between two limits.
    Real(f64, f64),
    /// A number above 0, up to a limit.
    Positive(f64),
    /// A whole number of steps or `inf`, held as a float.
    StepsOrForever,
    /// One of a list of words, in any letter case.
    Choice(Vec<Arc<str>>),
    /// One of a list of user-defined names, which must match exactly.
    Name(Vec<Arc<str>>),
    /// A [`Value::Map`].
    Map,
    /// A [`Value::DensityMap`].
    DensityMap,
    /// A [`Value::Raster`].
    Raster,
    /// One or more of a list of user-defined names, held as text with commas between them.
    #[doc(hidden)]
    Names(Vec<Arc<str>>),
    /// The text of an expression.
    #[doc(hidden)]
    Expression,
}

impl Domain {
    /// A number from 0 to 1.
    pub const CHANCE: Self = Self::Real(0.0, 1.0);
    /// Any finite number.
    #[doc(hidden)]
    pub const FINITE: Self = Self::Real(f64::NEG_INFINITY, f64::INFINITY);
    /// The longest duration that a parameter can give, in steps.
    pub const LONGEST: i64 = 1_000_000_000;

    /// One of `words`.
    pub fn choice<'a>(words: impl IntoIterator<Item = &'a str>) -> Self {
        Self::Choice(words.into_iter().map(Arc::from).collect())
    }

    /// The type of a column of these values.
    pub fn column_type(&self) -> ColumnType {
        match self {
            Self::Bool => ColumnType::Bool,
            Self::Int(..) => ColumnType::Int,
            Self::Real(..) | Self::Positive(_) | Self::StepsOrForever => ColumnType::Real,
            Self::Choice(_) | Self::Name(_) | Self::Names(_) | Self::Expression => ColumnType::Text,
            Self::Map | Self::DensityMap | Self::Raster => ColumnType::Text,
        }
    }

    /// Whether the values are read from files.
    #[doc(hidden)]
    pub fn is_file(&self) -> bool {
        matches!(self, Self::Map | Self::DensityMap | Self::Raster)
    }

    /// The lowest and the highest finite number, if the values are numbers.
    #[doc(hidden)]
    pub fn limits(&self) -> Option<[f64; 2]> {
        match *self {
            Self::Int(min, max) => Some([min as f64, max as f64]),
            Self::Real(min, max) => Some([min, max]),
            Self::Positive(max) => Some([f64::MIN_POSITIVE, max]),
            Self::StepsOrForever => Some([0.0, Self::LONGEST as f64]),
            _ => None,
        }
    }

    /// Whether the values are numbers without a fraction.
    pub fn is_whole(&self) -> bool {
        matches!(self, Self::Int(..) | Self::StepsOrForever)
    }

    /// Converts `value` to its canonical form: `5.0` and `"5"` become 5, and `"Torus"` becomes `torus`. Returns `None`
    /// if the value is outside the domain.
    pub fn admit(&self, value: &Value) -> Option<Value> {
        // Adding zero turns -0.0 into 0.0, so that the two cannot be different points.
        let real = |allowed: &dyn Fn(f64) -> bool| {
            value.parse_number().filter(|&real| allowed(real)).map(|real| Value::Real(real + 0.0))
        };
        match (self, value) {
            (Self::Bool, Value::Bool(_)) | (Self::Map, Value::Map(_)) | (Self::DensityMap, Value::DensityMap(_)) => {
                Some(value.clone())
            }
            (Self::Raster, Value::Raster(_)) | (Self::Expression, Value::Text(_)) => Some(value.clone()),
            (Self::Names(names), Value::Text(text)) => {
                let listed: Vec<_> = positions_of_names(names, text)?.into_iter().map(|at| &*names[at]).collect();
                Some(listed.join(", ").as_str().into())
            }
            (Self::Bool, Value::Text(text)) => text.trim().to_ascii_lowercase().parse().ok().map(Value::Bool),
            (&Self::Int(min, max), _) => value.parse_int().filter(|int| (min..=max).contains(int)).map(Value::Int),
            (&Self::Real(min, max), _) => real(&|x| x.is_finite() && (min..=max).contains(&x)),
            (&Self::Positive(max), _) => real(&|x| x.is_finite() && x > 0.0 && x <= max),
            (Self::StepsOrForever, _) => {
                real(&|x| x == f64::INFINITY || x.fract() == 0.0 && (0.0..=Self::LONGEST as f64).contains(&x))
            }
            (Self::Name(names), Value::Text(text)) => names.contains(text).then(|| value.clone()),
            (Self::Choice(words), Value::Text(text)) => {
                words.iter().find(|word| names::same(text.trim(), word)).cloned().map(Value::Text)
            }
            _ => None,
        }
    }

    /// The nearest number within the domain.
    pub(crate) fn clip(&self, number: f64) -> f64 {
        match *self {
            Self::Real(min, max) => number.clamp(min, max),
            Self::Positive(max) => number.clamp(f64::MIN_POSITIVE, max),
            _ => number,
        }
    }

    /// The error message for a `value` that the parameter `name` does not allow.
    pub fn refusal(&self, name: &str, value: &Value) -> String {
        if let (Self::Int(min, max @ i64::MAX), Some(true)) = (self, value.number().map(|n| n >= i64::MAX as f64)) {
            return format!("`{name}` must be a whole number from {min} to {max}, not {value}");
        }
        let Value::Text(text) = value else {
            return format!("`{name}` must be {self}, not {value}");
        };
        let near = match self {
            Self::Choice(words) | Self::Name(words) => names::nearest(text, words.iter().map(AsRef::as_ref)),
            Self::Names(words) => {
                let unknown = text.split(',').map(str::trim).find(|&part| words.iter().all(|word| **word != *part));
                unknown.and_then(|part| names::nearest(part, words.iter().map(AsRef::as_ref)))
            }
            _ => None,
        };
        let hint = near.map(|word| format!("; did you mean `{word}`?")).unwrap_or_default();
        format!("`{name}` must be {self}, not {text:?}{hint}")
    }
}

/// The positions in `names` of the names that `text` lists, in ascending order. `None` if one is unknown.
pub(crate) fn positions_of_names(names: &[Arc<str>], text: &str) -> Option<Vec<usize>> {
    let position = |part: &str| names.iter().position(|name| **name == *part);
    let listed = || text.split(',').map(|part| position(part.trim())).collect();
    let mut positions: Vec<_> = position(text).map(|only| vec![only]).or_else(listed)?;
    positions.sort_unstable();
    positions.dedup();
    Some(positions)
}

impl fmt::Display for Domain {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Bool => f.write_str("true or false"),
            Self::Int(min, i64::MAX) => write!(f, "a whole number of at least {min}"),
            Self::Int(min, max) => write!(f, "a whole number from {min} to {max}"),
            Self::Real(f64::NEG_INFINITY, f64::INFINITY) => f.write_str("a finite number"),
            Self::Real(min, f64::INFINITY) => write!(f, "a finite number of at least {min}"),
            Self::Real(min, max) => write!(f, "a number from {min} to {max}"),
            Self::Positive(f64::INFINITY) => f.write_str("a finite number above 0"),
            Self::Positive(max) => write!(f, "a number above 0 and at most {max}"),
            Self::StepsOrForever => write!(f, "a whole number from 0 to {}, or inf", Self::LONGEST),
            Self::Choice(words) | Self::Name(words) => f.write_str(&names::list(words.iter().map(AsRef::as_ref))),
            Self::Names(words) => write!(f, "{}, or several of them", names::list(words.iter().map(AsRef::as_ref))),
            Self::Expression => f.write_str("an expression in quotes"),
            Self::Raster => f.write_str("the path of a raster"),
            Self::Map => f.write_str("the path of a text or PNG map"),
            Self::DensityMap => f.write_str("the path of a raster of numbers from 0 to 1"),
        }
    }
}
