//! Finding a column by the user's name for it, and reading its numbers.

use epigrid_core::{Value, names};

use super::{DecimalMark, Sheet};
use crate::{InputError, error::Origin, text};

/// What tables put where they have no value.
const GAPS: [&str; 18] = [
    "", "NA", "N/A", "#N/A", "n.a.", "n.d.", "k.A.", "NaN", "null", "none", "-", "\u{2013}", "\u{2014}", "?", ".",
    "..", "...", ":",
];

pub fn is_gap(cell: &str) -> bool {
    GAPS.iter().any(|gap| gap.eq_ignore_ascii_case(&text::normal(cell)))
}

/// What is known of a column of numbers before it is read.
pub struct NumberColumn<'a> {
    pub name: &'a str,
    /// Whether fractions would be a surprise.
    pub is_whole: bool,
    /// The table of the experiment that takes its `decimal`.
    pub settled_under: &'a str,
}

impl Sheet {
    /// The position of the one column with the name that was asked for at `origin`.
    pub fn find(&self, name: &str, origin: &Origin) -> Result<usize, InputError> {
        let wanted = text::normal(name);
        let mut found = self.header().filter(|(_, (cell, _))| text::normal(cell) == wanted);
        match (found.next(), found.next()) {
            (Some((column, _)), None) => Ok(column),
            (_, Some((_, (_, header)))) => Err(header.error(format!("two columns have the name `{name}`"))),
            (None, None) => {
                let hint = names::hint(name, text::worth_suggesting(self.header().map(|(_, (name, _))| name)));
                Err(origin.error(format!("{} has no column `{name}`; {hint}{}", self.name(), self.encoding_hint())))
            }
        }
    }

    /// What to add to a message that a wrong guess at the encoding may have caused.
    pub fn encoding_hint(&self) -> &'static str {
        match self.source.encoding_is_guessed {
            true => {
                ". The file is not UTF-8: save it as that, or give its `encoding`, such as \"shift_jis\" or \"windows-1251\""
            }
            false => "",
        }
    }

    /// A column's numbers, in the one format that fits all its rows. A cell that is no number stays text.
    pub fn numbers(
        &self,
        column: usize,
        known: &NumberColumn<'_>,
        mark: Option<DecimalMark>,
    ) -> Result<Vec<Value>, InputError> {
        if let Some(numbers) = self.typed_numbers(column) {
            return Ok(numbers.collect());
        }
        let mark = mark.or_else(|| self.shown_mark(column)).map_or_else(|| self.unshown_mark(column, known), Ok)?;
        let name = known.name;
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
    pub fn shown_mark(&self, column: usize) -> Option<DecimalMark> {
        self.cells(column).find_map(|(cell, _)| DecimalMark::shown_by(cell))
    }

    fn unshown_mark(&self, column: usize, known: &NumberColumn<'_>) -> Result<DecimalMark, InputError> {
        let NumberColumn { name, is_whole, settled_under } = *known;
        // `1.234` is in doubt where semicolons or other cells suggest a country of decimal commas. So is `1.000` for a
        // whole number, unless other cells have decimal points.
        let is_shown =
            |mark| self.rows.iter().flat_map(|row| &row.cells).any(|cell| DecimalMark::shown_by(cell) == Some(mark));
        let [has_point, has_comma] =
            *self.shown_marks.get_or_init(|| [DecimalMark::Point, DecimalMark::Comma].map(is_shown));
        let point_in_doubt = self.delimiter == b';' || has_comma || is_whole && !has_point;
        for (cell, origin) in self.cells(column).filter(|(cell, _)| point_in_doubt || cell.contains(',')) {
            if let (Some(point), Some(comma)) = (DecimalMark::Point.parse(cell), DecimalMark::Comma.parse(cell))
                && point != comma
            {
                return Err(origin.error(format!(
                    "`{cell}` in `{name}` could be {point} or {comma}; settle it with `decimal = \".\"` or `decimal = \",\"` under `[{settled_under}]`"
                )));
            }
        }
        Ok(DecimalMark::Point)
    }
}
