//! Tables whose columns are typed, as in Parquet. Their numbers need no parsing.

use std::{cell::OnceCell, sync::Arc};

use epigrid_core::{ColumnType, ColumnValues, Value};

use super::{DataTable, Row};
use crate::error::{InputError, Source, SourceKind};

pub struct TypedColumn {
    values: ColumnValues,
    /// The values as text, computed when first needed for a label or a message.
    texts: OnceCell<Vec<Box<str>>>,
}

impl TypedColumn {
    pub fn text(&self, row: usize) -> &str {
        let to_text = |row| self.values.get(row).to_string().trim().into();
        &self.texts.get_or_init(|| (0..self.values.len()).map(to_text).collect())[row]
    }
}

fn is_blank(value: &Value) -> bool {
    *value == Value::Null || value.text().is_some_and(|text| text.trim().is_empty())
}

/// pandas makes up a name for an index that has none. Row numbers get no name here, and dates or labels get `index`.
fn without_index_name<'a>(name: &'a str, values: &ColumnValues) -> &'a str {
    match name.starts_with("__index_level_") {
        true if values.kind() == ColumnType::Text => "index",
        true => "",
        false => name,
    }
}

impl DataTable {
    /// A table of named columns. Rows that have only nulls and blanks are left out, as empty lines are.
    pub fn from_columns(name: &str, columns: Vec<(String, ColumnValues)>) -> Result<Self, InputError> {
        let (names, columns): (Vec<Box<str>>, Vec<_>) =
            columns.into_iter().map(|(name, values)| (without_index_name(name.trim(), &values).into(), values)).unzip();
        let row = |offset, cells| Row { offset, cells, width: columns.len(), has_stray_quote: false };
        let filled = (0..columns.first().map_or(0, ColumnValues::len))
            .filter(|&index| columns.iter().any(|column| !is_blank(&column.get(index))));
        let (header, rows) = (row(0, names), filled.map(|index| row(index + 1, Vec::new())).collect::<Vec<_>>());
        if rows.is_empty() {
            return Err(InputError::new(format!("{name} has no rows")));
        }
        let source = Arc::new(Source::new(name, String::new(), SourceKind::Columns));
        let typed = columns.into_iter().map(|values| TypedColumn { values, texts: OnceCell::new() }).collect();
        Ok(Self { source, delimiter: b'\t', header, rows, typed, detected_marks: OnceCell::new() })
    }

    pub fn is_typed(&self) -> bool {
        !self.typed.is_empty()
    }

    /// The values of a column with a numeric type. Null and NaN become empty text, like an empty CSV cell.
    pub(super) fn typed_numbers(&self, column: usize) -> Option<impl Iterator<Item = Value>> {
        let values = &self.typed.get(column)?.values;
        let number = |row: &Row| match values.get(row.offset - 1) {
            value if value.number().is_some_and(|number| !number.is_nan()) => value,
            _ => "".into(),
        };
        matches!(values.kind(), ColumnType::Int | ColumnType::Real).then(|| self.rows.iter().map(number))
    }
}
