//! The names and types of a block's columns, and reading columns by name.
//!
//! A table's column is the stored column of the same name and type. If there is none, it is derived from other stored
//! columns or, failing that, is null. So a release can add an output, which is then null in older runs.

use std::{cell::Cell, ops::Range, sync::Arc};

use epigrid_core::{Column, ColumnType, ColumnValues, Role, Schema};
use serde::{Deserialize, Serialize};
use xxhash_rust::xxh3::xxh3_64;

use super::bit_packing::PackedColumn;

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Field {
    pub name: String,
    #[serde(rename = "type", with = "TypeName")]
    pub kind: ColumnType,
}

#[derive(Serialize, Deserialize)]
#[serde(remote = "ColumnType", rename_all = "lowercase")]
enum TypeName {
    Bool,
    Int,
    Real,
    Text,
}

#[derive(Debug, Serialize, Deserialize)]
pub struct BlockLayout {
    /// A hash of the fields, by which a block names its layout.
    pub id: u64,
    /// Starts with [`Self::RUN_KEYS`].
    pub runs: Vec<Field>,
    pub steps: Vec<Field>,
}

impl BlockLayout {
    /// The columns that determine whether a stored run is wanted.
    pub const RUN_KEYS: [(&str, ColumnType); 3] =
        [("replica", ColumnType::Int), ("steps", ColumnType::Int), ("extinct", ColumnType::Bool)];

    pub fn new(outputs: &[Column], steps: &[Column]) -> Arc<Self> {
        let field = |name: &str, kind| Field { name: name.into(), kind };
        // The standard attack rate is derived when it is read, so it is not stored.
        let derived = outputs.iter().find(|column| column.role == Some(Role::AttackRate)).map(|column| &column.name);
        let is_key = |name: &str| Self::RUN_KEYS.iter().any(|(key, _)| *key == name);
        let others = outputs.iter().filter(|column| Some(&column.name) != derived && !is_key(&column.name));
        let mut runs = Vec::from(Self::RUN_KEYS.map(|(name, kind)| field(name, kind)));
        runs.extend(others.map(|column| field(&column.name, column.kind)));
        let steps: Vec<_> = steps.iter().map(|column| field(&column.name, column.kind)).collect();
        let id = xxh3_64(&serde_json::to_vec(&(&runs, &steps)).expect("JSON can hold names and types"));
        Arc::new(Self { id, runs, steps })
    }

    pub fn is_valid(&self) -> bool {
        self.runs.iter().map(|field| (field.name.as_str(), field.kind)).take(3).eq(Self::RUN_KEYS)
    }
}

pub fn empty_columns(fields: &[Field]) -> Vec<ColumnValues> {
    fields.iter().map(|field| ColumnValues::new(field.kind)).collect()
}

/// Collects rows from blocks of any layouts into the columns that a table wants.
pub struct Unpacker<'a> {
    schema: &'a Schema,
    wanted: &'a [Column],
    done: Vec<ColumnValues>,
    /// The layout of the latest rows. They stay in `stored` until the layout changes, so that they are derived in bulk.
    layout_id: u64,
    fields: &'a [Field],
    stored: Vec<ColumnValues>,
    /// The positions of the fields that are wanted, or that a wanted column is derived from.
    needed: Vec<usize>,
    stored_rows: usize,
    /// The rows to reserve for the first layout, which is nearly always the only one.
    capacity: usize,
}

impl<'a> Unpacker<'a> {
    pub fn new(schema: &'a Schema, wanted: &'a [Column], capacity: usize) -> Self {
        let done = wanted.iter().map(|column| ColumnValues::new(column.kind)).collect();
        Self {
            schema,
            wanted,
            done,
            layout_id: 0,
            fields: &[],
            stored: Vec::new(),
            needed: Vec::new(),
            stored_rows: 0,
            capacity,
        }
    }

    /// Appends `rows` of packed columns, which are the `fields` of the layout with this id.
    #[inline]
    pub fn append(&mut self, (layout_id, fields): (u64, &'a [Field]), packed: &[PackedColumn<'_>], rows: Range<usize>) {
        if self.stored_rows == 0 || layout_id != self.layout_id || fields.len() != self.fields.len() {
            self.convert();
            (self.layout_id, self.fields, self.stored) = (layout_id, fields, empty_columns(fields));
            self.needed = self.needed_fields();
            let capacity = std::mem::take(&mut self.capacity);
            self.needed.iter().for_each(|&at| self.stored[at].reserve(capacity));
        }
        self.stored_rows += rows.len();
        self.needed.iter().for_each(|&at| packed[at].append_to(&mut self.stored[at], rows.clone()));
    }

    fn position(&self, name: &str, kind: ColumnType) -> Option<usize> {
        self.fields.iter().position(|field| field.name == name && field.kind == kind)
    }

    /// Finds the needed fields by deriving each column from zero rows and noting which fields it asks for.
    fn needed_fields(&self) -> Vec<usize> {
        let is_needed = vec![Cell::new(false); self.fields.len()];
        let note = |name: &str, kind| self.position(name, kind).inspect(|&at| is_needed[at].set(true));
        for column in self.wanted.iter().filter(|column| note(&column.name, column.kind).is_none()) {
            self.schema.derive_column(&column.name, &|name| note(name, ColumnType::Int).map(|_| &[][..]));
        }
        (0..is_needed.len()).filter(|&at| is_needed[at].get()).collect()
    }

    fn convert(&mut self) {
        let (rows, mut stored) = (std::mem::take(&mut self.stored_rows), std::mem::take(&mut self.stored));
        if rows == 0 {
            return;
        }
        let positions: Vec<_> = self.wanted.iter().map(|column| self.position(&column.name, column.kind)).collect();
        // Derive columns first, because the loop below moves the stored ones out.
        for (index, column) in self.wanted.iter().enumerate().filter(|&(index, _)| positions[index].is_none()) {
            let recorded = |name: &str| Some(stored[self.position(name, ColumnType::Int)?].slots());
            match self.schema.derive_column(&column.name, &recorded).filter(|derived| derived.kind() == column.kind) {
                Some(derived) => self.done[index].append(derived),
                None => self.done[index].push_nulls(rows),
            }
        }
        for (done, at) in self.done.iter_mut().zip(positions).filter_map(|(done, at)| Some((done, at?))) {
            let mut values = std::mem::replace(&mut stored[at], ColumnValues::new(done.kind()));
            // The values are already taken if a model has two outputs of one name, which the table's writer refuses.
            values.push_nulls(rows - values.len());
            done.append(values);
        }
    }

    pub fn finish(mut self) -> Vec<ColumnValues> {
        self.convert();
        self.done
    }
}
