//! The values of one table column, stored without an enum tag on each value.

use std::{iter::repeat_n, sync::Arc};

use crate::{ColumnType, Value};

/// A column of values of one [`ColumnType`], any of which may be null.
///
/// Every value has a 64-bit *slot*, so that one loop can pack or compare a column of any type. A slot holds an
/// integer, 0 or 1 for a flag, the bits of a float, or a position in [`Self::texts`]. A null's slot is 0.
#[derive(Clone, Debug)]
pub struct ColumnValues {
    kind: ColumnType,
    slots: Vec<i64>,
    /// Whether each row is null, up to the last null row. It is therefore empty in most columns.
    nulls: Vec<bool>,
    texts: Vec<Arc<str>>,
}

impl ColumnValues {
    /// An empty column.
    pub fn new(kind: ColumnType) -> Self {
        Self::from_slots(kind, Vec::new())
    }

    /// A column of numbers or flags without nulls.
    pub fn from_slots(kind: ColumnType, slots: Vec<i64>) -> Self {
        Self { kind, slots, nulls: Vec::new(), texts: Vec::new() }
    }

    /// A column of floats.
    pub fn from_reals(reals: impl Iterator<Item = Option<f64>>) -> Self {
        let mut nulls = Vec::new();
        let slot = |(row, real): (usize, Option<f64>)| {
            if real.is_none() {
                nulls.resize(row, false);
                nulls.push(true);
            }
            real.map_or(0, |real| real.to_bits() as i64)
        };
        let slots = reals.enumerate().map(slot).collect();
        Self { nulls, ..Self::from_slots(ColumnType::Real, slots) }
    }

    /// The type of its values.
    pub fn kind(&self) -> ColumnType {
        self.kind
    }

    /// The number of rows.
    pub fn len(&self) -> usize {
        self.slots.len()
    }

    /// Whether it has no rows.
    pub fn is_empty(&self) -> bool {
        self.slots.is_empty()
    }

    /// The slot of each row.
    pub fn slots(&self) -> &[i64] {
        &self.slots
    }

    /// The slots, without a copy.
    pub fn into_slots(self) -> Vec<i64> {
        self.slots
    }

    /// The strings that the slots of a text column point to. A string may be there more than once.
    pub fn texts(&self) -> &[Arc<str>] {
        &self.texts
    }

    /// Whether any row is null.
    pub fn has_nulls(&self) -> bool {
        !self.nulls.is_empty()
    }

    /// Whether this row is null.
    #[inline]
    pub fn is_null(&self, row: usize) -> bool {
        self.nulls.get(row) == Some(&true)
    }

    /// The rows that are null.
    pub fn null_rows(&self) -> impl Iterator<Item = usize> {
        self.nulls.iter().enumerate().filter_map(|(row, &is_null)| is_null.then_some(row))
    }

    /// A row as a number, true being 1. Nulls and text have none.
    #[inline]
    pub fn number(&self, row: usize) -> Option<f64> {
        match self.kind {
            _ if self.is_null(row) => None,
            ColumnType::Bool | ColumnType::Int => Some(self.slots[row] as f64),
            ColumnType::Real => Some(f64::from_bits(self.slots[row] as u64)),
            ColumnType::Text => None,
        }
    }

    /// A row as a [`Value`].
    pub fn get(&self, row: usize) -> Value {
        let slot = self.slots[row];
        match self.kind {
            _ if self.is_null(row) => Value::Null,
            ColumnType::Bool => Value::Bool(slot != 0),
            ColumnType::Int => Value::Int(slot),
            ColumnType::Real => Value::Real(f64::from_bits(slot as u64)),
            ColumnType::Text => Value::Text(self.texts[slot as usize].clone()),
        }
    }

    /// Appends an integer, a flag or the bits of a float.
    #[inline]
    pub fn push_slot(&mut self, slot: i64) {
        self.slots.push(slot);
    }

    /// Like [`Self::push_slot`], for many rows.
    #[inline]
    pub fn extend_slots(&mut self, slots: impl Iterator<Item = i64>) {
        self.slots.extend(slots);
    }

    /// Appends `rows` slots of 0, and returns them to be filled in.
    #[inline]
    pub fn push_zeros(&mut self, rows: usize) -> &mut [i64] {
        let start = self.slots.len();
        self.slots.resize(start + rows, 0);
        &mut self.slots[start..]
    }

    /// Appends to a column of floats.
    #[inline]
    pub fn push_real(&mut self, real: Option<f64>) {
        match real {
            Some(real) => self.slots.push(real.to_bits() as i64),
            None => self.push_nulls(1),
        }
    }

    /// Appends `rows` nulls.
    pub fn push_nulls(&mut self, rows: usize) {
        if rows > 0 {
            self.nulls.resize(self.slots.len(), false);
            self.nulls.extend(repeat_n(true, rows));
            self.slots.extend(repeat_n(0, rows));
        }
    }

    /// Appends a value. A number is converted to the column's type, and a value that cannot be converted is null.
    #[inline]
    pub fn push(&mut self, value: &Value) {
        match self.slot_for(value) {
            Some(slot) => self.slots.push(slot),
            None => self.push_nulls(1),
        }
    }

    /// Like [`Self::push`], `rows` times.
    pub fn repeat(&mut self, value: &Value, rows: usize) {
        match self.slot_for(value) {
            Some(slot) => self.slots.extend(repeat_n(slot, rows)),
            None => self.push_nulls(rows),
        }
    }

    #[inline]
    fn slot_for(&mut self, value: &Value) -> Option<i64> {
        match (self.kind, value) {
            (ColumnType::Int, &Value::Int(int)) => Some(int),
            (ColumnType::Int, _) => value.number().map(|number| number as i64),
            (ColumnType::Bool, _) => value.number().map(|number| i64::from(number != 0.0)),
            (ColumnType::Real, _) => value.number().map(|number| number.to_bits() as i64),
            (ColumnType::Text, _) => {
                let text = value.text()?;
                if self.texts.last().is_none_or(|last| **last != *text) {
                    self.texts.push(text.into());
                }
                Some(self.texts.len() as i64 - 1)
            }
        }
    }

    /// Appends the rows of another column of the same type.
    pub fn append(&mut self, other: Self) {
        if self.is_empty() {
            *self = other;
        } else if self.kind == ColumnType::Text {
            (0..other.len()).for_each(|row| self.push(&other.get(row)));
        } else {
            if other.has_nulls() {
                self.nulls.resize(self.slots.len(), false);
                self.nulls.extend(other.nulls);
            }
            self.slots.extend(other.slots);
        }
    }

    /// Makes room for `rows` more rows.
    pub fn reserve(&mut self, rows: usize) {
        self.slots.reserve(rows);
    }

    /// Removes all rows, and keeps the memory.
    pub fn clear(&mut self) {
        self.slots.clear();
        self.nulls.clear();
        self.texts.clear();
    }
}
