//! Reads a column of counts or factors, some of which may be unknown.

use epigrid_core::Value;

use super::{MAX_VALUE, SeriesKind};
use crate::{
    document::{Item, Node, Table},
    error::{InputError, Origin},
    table::{DataTable, DecimalMark, NumberColumn, is_missing},
    unicode,
};

pub struct ValueReader<'a> {
    kind: &'a SeriesKind,
    /// The values of `na`, as text.
    unknown: Vec<String>,
}

impl<'a> ValueReader<'a> {
    pub fn new(fields: &Table, kind: &'a SeriesKind) -> Result<Self, InputError> {
        let text = |node: &Node| match &node.item {
            Item::Scalar(value) => Ok(unicode::normalize(value.to_string().trim()).into_owned()),
            _ => Err(node.error("`na` takes a list of numbers or texts, such as `[-9999, \"<5\"]`")),
        };
        let unknown = fields.get("na").map_or(&[][..], Node::as_list).iter().map(text).collect::<Result<_, _>>()?;
        Ok(Self { kind, unknown })
    }

    pub fn read(
        &self,
        table: &DataTable,
        (column, name): (usize, &str),
        mark: Option<DecimalMark>,
    ) -> Result<Vec<Option<f64>>, InputError> {
        let SeriesKind { section, noun, is_whole, min, .. } = *self.kind;
        let numbers = table.numbers(column, &NumberColumn { name, is_whole, section }, mark)?;
        let read = |((cell, origin), number): ((&str, Origin), Value)| {
            let is_same = |unknown: &String| {
                *unknown == unicode::normalize(cell)
                    || number.number().is_some_and(|number| unknown.parse() == Ok(number))
            };
            let problem = match number.number().filter(|value| value.abs() <= MAX_VALUE) {
                _ if self.unknown.iter().any(is_same) => return Ok(None),
                _ if cell.ends_with('%') => format!("`{cell}` in `{name}` is a share, and not a {noun}"),
                Some(value) if value >= min => return Ok(Some(value)),
                Some(_) => format!(
                    "`{number}` in `{name}` is negative, which a {noun} cannot be; a change of -20 % is a factor of 0.8"
                ),
                None if is_missing(&number.to_string()) => return Ok(None),
                None => {
                    format!("`{number}` in `{name}` is not a {noun}; an unknown one is left empty, or listed in `na`")
                }
            };
            Err(origin.error(problem))
        };
        table.cells(column).zip(numbers).map(read).collect()
    }
}
