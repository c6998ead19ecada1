//! Reads a design from a table that has a column for each parameter and a row for each point.

use epigrid_core::{Value, names};

use super::axis::Axis;
use crate::{
    document::{Item, Node, is_among},
    error::{InputError, Origin},
    files::InputFiles,
    params::keys::{Key, Keys, check_no_duplicates},
    table::{DataTable, DecimalMark, NumberColumn},
};

pub(super) struct PointTable<'a> {
    table: DataTable,
    decimal: Option<DecimalMark>,
    keys: &'a Keys<'a>,
    /// Columns that are allowed although they are not parameters, such as a posterior's `weight`.
    extra_columns: &'a [&'a str],
}

impl<'a> PointTable<'a> {
    pub fn open(
        design: &Node,
        keys: &'a Keys<'a>,
        extra_columns: &'a [&'a str],
        inputs: &mut InputFiles<'_>,
    ) -> Result<Self, InputError> {
        let decimal = design.table("design")?.get("decimal").map(DecimalMark::read).transpose()?;
        let is_name = |name: &str| keys.find(name).is_some() || is_among(name, extra_columns);
        let table = inputs.design_table(design, is_name)?;
        table.check_cells_have_names()?;
        Ok(Self { table, decimal, keys, extra_columns })
    }

    /// The parameters' columns.
    pub fn axis(&self, inputs: &mut InputFiles<'_>) -> Result<Axis, InputError> {
        let (mut positions, mut keys) = (Vec::new(), Vec::new());
        for (column, (name, origin)) in self.table.header().filter(|(_, (name, _))| !self.is_extra(name)) {
            positions.push(column);
            let unknown = || {
                origin.error(format!(
                    "{} (`ignore` under `[design]` drops a column)",
                    self.keys.unknown_key_message(name, &[])
                ))
            };
            keys.push((self.keys.find(name).ok_or_else(unknown)?, origin));
        }
        check_no_duplicates(&keys)?;
        let columns = positions.into_iter().zip(&keys).map(|(column, (key, _))| self.values(column, key, inputs));
        let columns = columns.collect::<Result<Vec<_>, _>>()?;
        let values = (0..self.table.rows()).flat_map(|row| columns.iter().map(move |column| column[row].clone()));
        Ok(Axis { keys, values: values.collect() })
    }

    /// The values of the extra column for `key`, if the table has it.
    pub fn extra_column(&self, key: &Key, inputs: &mut InputFiles<'_>) -> Result<Option<Vec<Value>>, InputError> {
        let column = self.table.header().find(|(_, (name, _))| names::same(name, &key.name) && self.is_extra(name));
        column.map(|(column, _)| self.values(column, key, inputs)).transpose()
    }

    fn is_extra(&self, name: &str) -> bool {
        (is_among(name, self.extra_columns) || name == "index" && self.table.is_typed())
            && self.keys.find(name).is_none()
    }

    fn values(&self, column: usize, key: &Key, inputs: &mut InputFiles<'_>) -> Result<Vec<Value>, InputError> {
        let numbers = NumberColumn { name: &key.name, is_whole: key.domain.is_whole(), section: "design" };
        let cells = match key.is_number() {
            true => self.table.numbers(column, &numbers, self.decimal)?,
            false => self.table.cells(column).map(|(text, _)| Value::from(text)).collect(),
        };
        let value = |(cell, origin): (Value, Origin)| match cell.text() {
            Some("") => Err(origin.error(format!("this row has no value for `{}`", key.name))),
            _ => self.keys.read_value(key, &Node { item: Item::Scalar(cell), origin }, inputs),
        };
        cells.into_iter().zip(self.table.origins()).map(value).collect()
    }
}
