//! Finds the cells within `care_radius` of a facility, in a time that does not depend on the radius.

use crate::models::town::state::State;

/// Sets `in_care` for each cell that has a facility within the squared distance `reach`.
///
/// As in a separable distance transform, only each column's nearest facility matters to a row, where it covers a span
/// of cells. A downward pass handles the facilities above each row, and an upward pass those below.
pub fn flag_cells(cells: &[State], width: usize, reach: u64, in_care: &mut Vec<bool>) {
    in_care.clear();
    in_care.resize(cells.len(), false);
    // `spans[dy]` is how many cells a facility `dy` rows away covers to each side, counting its own column.
    let rows_in_reach = (cells.len() / width).min(reach.isqrt() as usize + 1);
    let spans: Vec<_> = (0..rows_in_reach as u64).map(|dy| (reach - dy * dy).isqrt() as usize + 1).collect();
    vertical_pass(cells.chunks(width).zip(in_care.chunks_mut(width)), width, &spans);
    vertical_pass(cells.chunks(width).zip(in_care.chunks_mut(width)).rev(), width, &spans);
}

fn vertical_pass<'a>(rows: impl Iterator<Item = (&'a [State], &'a mut [bool])>, width: usize, spans: &[usize]) {
    let mut rows_since_facility = vec![spans.len(); width];
    for (cells, in_care) in rows {
        for (since, &state) in rows_since_facility.iter_mut().zip(cells) {
            *since = if state == State::Facility { 0 } else { *since + 1 };
        }
        horizontal_pass(rows_since_facility.iter().zip(in_care.iter_mut()), spans);
        horizontal_pass(rows_since_facility.iter().zip(in_care.iter_mut()).rev(), spans);
    }
}

/// Extends each column's span along a row, in one direction.
fn horizontal_pass<'a>(row: impl Iterator<Item = (&'a usize, &'a mut bool)>, spans: &[usize]) {
    let mut remaining = 0usize;
    for (&rows_away, in_care) in row {
        remaining = remaining.saturating_sub(1).max(spans.get(rows_away).copied().unwrap_or(0));
        *in_care |= remaining > 0;
    }
}
