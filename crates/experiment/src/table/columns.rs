//! Finds a column by name, and reads its numbers with one decimal mark for all rows.

use epigrid_core::{Value, names};

use super::{DataTable, DecimalMark};
use crate::{InputError, error::Origin, unicode};

/// The ways in which tables write a missing value.
const MISSING_VALUES: [&str; 18] = [
    "", "NA", "N/A", "#N/A", "n.a.", "n.d.", "k.A.", "NaN", "null", "none", "-", "\u{2013}", "\u{2014}", "?", ".",
    "..", "...", ":",
];

pub fn is_missing(cell: &str) -> bool {
    MISSING_VALUES.iter().any(|missing| missing.eq_ignore_ascii_case(&unicode::normalize(cell)))
}

/// What the caller expects of a column of numbers.
pub struct NumberColumn<'a> {
    pub name: &'a str,
    /// Whether the values should be whole numbers, which makes `1.000` ambiguous.
    pub is_whole: bool,
    /// The section of the experiment file in which the user can give `decimal`.
    pub section: &'a str,
}

impl DataTable {
    /// The position of the column `name`, which must be unique. `origin` is where the experiment asks for the column.
    pub fn find(&self, name: &str, origin: &Origin) -> Result<usize, InputError> {
        let wanted = unicode::normalize(name);
        let mut found = self.header().filter(|(_, (cell, _))| unicode::normalize(cell) == wanted);
        match (found.next(), found.next()) {
            (Some((column, _)), None) => Ok(column),
            (_, Some((_, (_, header)))) => Err(header.error(format!("two columns have the name `{name}`"))),
            (None, None) => {
                let hint = names::hint(name, unicode::suggestion_candidates(self.header().map(|(_, (name, _))| name)));
                Err(origin.error(format!("{} has no column `{name}`; {hint}{}", self.name(), self.encoding_hint())))
            }
        }
    }

    /// Advice to append to an error that a wrongly guessed encoding may have caused.
    pub fn encoding_hint(&self) -> &'static str {
        match self.source.encoding_is_guessed {
            true => {
                ". The file is not UTF-8: save it as that, or give its `encoding`, such as \"shift_jis\" or \"windows-1251\""
            }
            false => "",
        }
    }

    /// Parses a column with the given decimal mark, or else the one that fits all rows. Other cells stay text.
    pub fn numbers(
        &self,
        column: usize,
        expected: &NumberColumn<'_>,
        mark: Option<DecimalMark>,
    ) -> Result<Vec<Value>, InputError> {
        if let Some(numbers) = self.typed_numbers(column) {
            return Ok(numbers.collect());
        }
        let mark = mark.or_else(|| self.detect_mark(column)).map_or_else(|| self.default_mark(column, expected), Ok)?;
        let name = expected.name;
        let number = |(cell, origin): (&str, Origin)| match (mark.parse(cell), mark.other().parse(cell)) {
            (Some(number), _) => Ok(number),
            (None, Some(_)) => {
                Err(origin.error(format!("`{cell}` does not fit `{name}`, whose `decimal` mark is \"{mark}\"")))
            }
            (None, None) => Ok(cell.into()),
        };
        self.cells(column).map(number).collect()
    }

    /// The decimal mark of a column, if one of its cells can be read in only one way.
    pub fn detect_mark(&self, column: usize) -> Option<DecimalMark> {
        self.cells(column).find_map(|(cell, _)| DecimalMark::detect(cell))
    }

    /// The decimal point, for a column in which no cell shows the mark. Fails if a cell is ambiguous.
    fn default_mark(&self, column: usize, expected: &NumberColumn<'_>) -> Result<DecimalMark, InputError> {
        let NumberColumn { name, is_whole, section } = *expected;
        // `1.234` is ambiguous if semicolons or other cells suggest a locale with decimal commas. So is `1.000` in a
        // column of whole numbers, unless other cells have decimal points.
        let occurs =
            |mark| self.rows.iter().flat_map(|row| &row.cells).any(|cell| DecimalMark::detect(cell) == Some(mark));
        let [has_point, has_comma] =
            *self.detected_marks.get_or_init(|| [DecimalMark::Point, DecimalMark::Comma].map(occurs));
        let point_is_ambiguous = self.delimiter == b';' || has_comma || is_whole && !has_point;
        for (cell, origin) in self.cells(column).filter(|(cell, _)| point_is_ambiguous || cell.contains(',')) {
            if let (Some(point), Some(comma)) = (DecimalMark::Point.parse(cell), DecimalMark::Comma.parse(cell))
                && point != comma
            {
                return Err(origin.error(format!(
                    "`{cell}` in `{name}` could be {point} or {comma}; settle it with `decimal = \".\"` or `decimal = \",\"` under `[{section}]`"
                )));
            }
        }
        Ok(DecimalMark::Point)
    }
}
