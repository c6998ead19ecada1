//! Applies `where`, which selects the rows that have some values.

use std::collections::HashMap;

use epigrid_core::{Value, names};

use crate::{
    document::{Entry, Item, Node},
    error::InputError,
    table::{DataTable, DecimalMark},
    unicode,
};

/// Each value of `where` takes a pass over the table.
const MAX_FILTERS: usize = 100;
const MAX_LISTED: usize = 1000;

pub struct Selection {
    pub is_selected: Vec<bool>,
    /// For each row, a hash of which listed values it has. The rows of different groups are summed.
    pub groups: Vec<u64>,
    pub has_list: bool,
}

impl Selection {
    /// A list is only allowed if the values `can_be_summed`. Rows that may be left out by mistake add to `notes`.
    pub fn new(
        table: &DataTable,
        filters: &[Entry],
        can_be_summed: bool,
        notes: &mut Vec<String>,
    ) -> Result<Self, InputError> {
        if let Some(filter) = filters.get(MAX_FILTERS) {
            return Err(filter.key_origin.error(format!("`where` takes at most {MAX_FILTERS} columns")));
        }
        let mut selection =
            Self { is_selected: vec![true; table.rows()], groups: vec![0; table.rows()], has_list: false };
        for Entry { key: name, key_origin, node } in filters {
            let (column, is_list) = (table.find(name, key_origin)?, matches!(node.item, Item::List(_)));
            if is_list && !(can_be_summed && (1..=MAX_LISTED).contains(&node.as_list().len())) {
                let allowed = if can_be_summed { format!("from 1 to {MAX_LISTED} values") } else { "one value".into() };
                return Err(node.error(format!("`where` takes {allowed} for `{name}`")));
            }
            let candidates = std::mem::replace(&mut selection.is_selected, vec![false; table.rows()]);
            for (position, value) in (1..).zip(node.as_list()) {
                for row in matching_rows(table, (column, name), value, &candidates)? {
                    selection.is_selected[row] = true;
                    selection.groups[row] =
                        selection.groups[row].wrapping_mul(MAX_LISTED as u64 + 1).wrapping_add(position);
                }
            }
            selection.has_list |= is_list;
            let left_out = (0..table.rows()).filter(|&row| candidates[row] && !selection.is_selected[row]);
            notes.extend(other_spelling_note(name, node, left_out.map(|row| table.cell(row, column).0)));
        }
        Ok(selection)
    }
}

/// A note if a cell differs from a wanted text only in letter case, or by a full stop or a footnote mark at its end.
fn other_spelling_note<'a>(name: &str, wanted: &Node, mut left_out: impl Iterator<Item = &'a str>) -> Option<String> {
    let simplify = |text: &str| unicode::normalize(text).trim_end_matches(['.', '*', ' ']).to_lowercase();
    let texts = wanted.as_list().iter().filter_map(|value| value.text(name).ok());
    let texts: HashMap<_, _> = texts.map(|text| (simplify(text), text)).collect();
    let (cell, text) = left_out.find_map(|cell| Some((cell, texts.get(&simplify(cell))?)))?;
    Some(format!(
        "Rows with `{cell}` in `{name}` are left out, because `where` asks for `{text}`. If the two mean the same, spell them alike in the table."
    ))
}

/// The candidates that have this value in a column. It is an error if there are none.
fn matching_rows(
    table: &DataTable,
    (column, name): (usize, &str),
    value: &Node,
    candidates: &[bool],
) -> Result<Vec<usize>, InputError> {
    let Item::Scalar(wanted) = &value.item else {
        return Err(value.error(format!("`where` takes one value, or a list of values, for `{name}`")));
    };
    let wanted_text = unicode::normalize(&wanted.to_string()).into_owned();
    let is_wanted = |cell: &str| match wanted {
        Value::Bool(_) => cell.eq_ignore_ascii_case(&wanted_text),
        Value::Int(_) | Value::Real(_) => DecimalMark::parse_either(cell) == wanted.number(),
        _ => unicode::normalize(cell) == wanted_text,
    };
    let cells = || table.cells(column).map(|(cell, _)| cell).enumerate().filter(|&(row, _)| candidates[row]);
    let rows: Vec<_> = cells().filter_map(|(row, cell)| is_wanted(cell).then_some(row)).collect();
    if !rows.is_empty() {
        return Ok(rows);
    }
    let mut candidates: Vec<_> = cells().map(|(_, cell)| cell).collect();
    candidates.sort_unstable();
    candidates.dedup();
    let hint = match names::nearest(&wanted_text, unicode::suggestion_candidates(candidates.iter().copied())) {
        Some(near) => format!("did you mean `{near}`?"),
        None => format!("it has values such as {}", names::list(candidates.into_iter().take(10))),
    };
    Err(value.error(format!("no row of {} has `{wanted}` in `{name}`; {hint}{}", table.name(), table.encoding_hint())))
}
