//! Parses one number as spreadsheets in different countries write it.

use std::fmt;

use epigrid_core::Value;

use crate::{InputError, document::Node, unicode};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum DecimalMark {
    Point,
    Comma,
}

impl DecimalMark {
    pub fn read(node: &Node) -> Result<Self, InputError> {
        Ok(if node.choice("decimal", &[".", ","])? == "." { Self::Point } else { Self::Comma })
    }

    pub fn other(self) -> Self {
        if self == Self::Point { Self::Comma } else { Self::Point }
    }

    fn symbol(self) -> char {
        if self == Self::Point { '.' } else { ',' }
    }

    /// The mark that the cell uses, if the cell is a number with only one of the two marks.
    pub fn detect(cell: &str) -> Option<Self> {
        [Self::Point, Self::Comma]
            .into_iter()
            .find(|mark| mark.parse(cell).is_some() && mark.other().parse(cell).is_none())
    }

    /// Parses the cell with a decimal point, or failing that with a decimal comma.
    pub fn parse_either(cell: &str) -> Option<f64> {
        Self::Point.parse(cell).or_else(|| Self::Comma.parse(cell))?.number()
    }

    /// Reads a number that may have thousands grouped by the other mark, a space or an apostrophe, or end in `%`.
    pub fn parse(self, cell: &str) -> Option<Value> {
        let cell = &*unicode::normalize(cell);
        let (cell, exponent) = cell.strip_suffix('%').map_or((cell, ""), |percent| (percent.trim_end(), "e-2"));
        let (sign, cell) = cell.strip_prefix(['-', '\u{2212}']).map_or(("", cell), |positive| ("-", positive));
        let (whole, fraction) = cell
            .split_once([self.symbol(), '\u{66B}'])
            .map_or((cell, None), |(whole, fraction)| (whole, Some(fraction)));

        let mut groups = whole.split([self.other().symbol(), ' ', '\'', '\u{2019}', '\u{66C}']);
        let mut digits = format!("{sign}{}", groups.next()?);
        let may_be_grouped = (1..=3).contains(&(digits.len() - sign.len())) && !whole.starts_with('0');
        let mut groups = groups.peekable();
        while let Some(group) = groups.next() {
            // India groups all but the last three digits by twos.
            let is_lakh = group.len() == 2 && groups.peek().is_some() && whole.contains(',');
            if !may_be_grouped || group.len() != 3 && !is_lakh || !group.bytes().all(|byte| byte.is_ascii_digit()) {
                return None;
            }
            digits += group;
        }
        let real = |text: String| text.parse().ok().filter(|real: &f64| !real.is_nan()).map(Value::Real);
        match (fraction, digits.parse()) {
            (None, Ok(int)) if exponent.is_empty() => Some(Value::Int(int)),
            (None, _) => real(format!("{digits}{exponent}")),
            (Some(fraction), _) => real(format!("{digits}.{fraction}{exponent}")),
        }
    }
}

impl fmt::Display for DecimalMark {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}", self.symbol())
    }
}
