//! A design from a CSV file: a column for each parameter, and a row for each point.

use epigrid_core::{ColumnType, Value};

use crate::{
    InputError,
    csv::{DecimalMark, Sheet},
    document::{Item, Node},
    error::Origin,
    inputs::Inputs,
    keys::Keys,
    sweep::Axis,
};

pub fn read(design: &Node, keys: &Keys<'_>, inputs: &mut Inputs<'_>) -> Result<Axis, InputError> {
    let decimal = design.table("design")?.get("decimal").map(DecimalMark::read).transpose()?;
    let sheet =
        Sheet::with_header(inputs.text(design.required("design", "file")?, "file")?, |name| keys.find(name).is_some())?;

    let (mut axis, mut columns) = (Axis { keys: Vec::new(), values: Vec::new() }, Vec::new());
    for (column, (name, origin)) in sheet.header() {
        let key = keys.require(name, &origin)?;
        let cells = match key.domain.column_type() {
            ColumnType::Int | ColumnType::Real => sheet.numbers(column, &key, decimal)?,
            _ => sheet.cells(column).map(|(text, _)| Value::from(text)).collect(),
        };
        let value = |(cell, (text, origin)): (Value, (&str, Origin))| match text {
            "" => Err(origin.error(format!("this row has no value for `{}`", key.name))),
            _ => inputs.value(&Node { item: Item::Scalar(cell), origin }, &key, keys.schema),
        };
        columns.push(cells.into_iter().zip(sheet.cells(column)).map(value).collect::<Result<Vec<_>, _>>()?);
        axis.keys.push((key, origin));
    }
    axis.values = (0..sheet.rows()).flat_map(|row| columns.iter().map(move |column| column[row].clone())).collect();
    Ok(axis)
}
