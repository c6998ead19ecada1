//! A design from a table: a column for each parameter, and a row for each point.

use epigrid_core::{Value, names};

use crate::{
    InputError,
    csv::{DecimalMark, NumberColumn, Sheet},
    document::{Item, Node},
    error::Origin,
    inputs::Inputs,
    keys::{Key, Keys, refuse_repeats},
    sweep::Axis,
};

/// Tells the names of columns that are no parameters, and yet belong.
type IsOther<'a> = &'a dyn Fn(&str) -> bool;

pub struct Listing {
    sheet: Sheet,
    decimal: Option<DecimalMark>,
}

pub fn read(design: &Node, keys: &Keys<'_>, inputs: &mut Inputs<'_>) -> Result<Axis, InputError> {
    Listing::open(design, keys, inputs, &|_| false)?.axis(keys, inputs, &|_| false)
}

impl Listing {
    pub fn open(
        design: &Node,
        keys: &Keys<'_>,
        inputs: &mut Inputs<'_>,
        is_other: IsOther<'_>,
    ) -> Result<Self, InputError> {
        let decimal = design.table("design")?.get("decimal").map(DecimalMark::read).transpose()?;
        let is_name = |name: &str| keys.find(name).is_some() || is_other(name);
        let sheet = inputs.table(design.required("design", "file")?, "file", None, is_name)?;
        sheet.refuse_stray_cells()?;
        Ok(Self { sheet, decimal })
    }

    pub fn axis(&self, keys: &Keys<'_>, inputs: &mut Inputs<'_>, is_other: IsOther<'_>) -> Result<Axis, InputError> {
        let (mut positions, mut named) = (Vec::new(), Vec::new());
        for (column, (name, origin)) in
            self.sheet.header().filter(|(_, (name, _))| keys.find(name).is_some() || !is_other(name))
        {
            positions.push(column);
            named.push((keys.require(name, &origin)?, origin));
        }
        refuse_repeats(&named)?;
        let columns =
            positions.into_iter().zip(&named).map(|(column, (key, _))| self.values(column, key, keys, inputs));
        let columns = columns.collect::<Result<Vec<_>, _>>()?;
        let values = (0..self.sheet.rows()).flat_map(|row| columns.iter().map(move |column| column[row].clone()));
        Ok(Axis { keys: named, values: values.collect() })
    }

    /// The values of the column that is named as `key` is, if there is one.
    pub fn column(
        &self,
        key: &Key,
        keys: &Keys<'_>,
        inputs: &mut Inputs<'_>,
    ) -> Result<Option<Vec<Value>>, InputError> {
        let column =
            self.sheet.header().find(|(_, (name, _))| names::same(name, &key.name) && keys.find(name).is_none());
        column.map(|(column, _)| self.values(column, key, keys, inputs)).transpose()
    }

    fn values(
        &self,
        column: usize,
        key: &Key,
        keys: &Keys<'_>,
        inputs: &mut Inputs<'_>,
    ) -> Result<Vec<Value>, InputError> {
        let numbers = NumberColumn { name: &key.name, is_whole: key.domain.is_whole(), settled_under: "design" };
        let cells = match key.is_number() {
            true => self.sheet.numbers(column, &numbers, self.decimal)?,
            false => self.sheet.cells(column).map(|(text, _)| Value::from(text)).collect(),
        };
        let value = |(cell, origin): (Value, Origin)| match cell.text() {
            Some("") => Err(origin.error(format!("this row has no value for `{}`", key.name))),
            _ => inputs.value(&Node { item: Item::Scalar(cell), origin }, key, keys.schema),
        };
        cells.into_iter().zip(self.sheet.origins()).map(value).collect()
    }
}
