//! Which cells are near a facility, in a time that does not depend on the radius.

use crate::models::town::rules::State;

/// For each cell, whether a facility is within the squared distance `reach`.
///
/// In each column only the facility nearest to a row matters, and it covers a stretch of that row. A sweep down finds
/// those above, and a sweep up those below.
pub fn find(cells: &[State], width: usize, reach: u64, in_care: &mut Vec<bool>) {
    in_care.clear();
    in_care.resize(cells.len(), false);
    // For a facility so many rows away, the cells that it covers to either side, its own column included.
    let rows_in_reach = (cells.len() / width).min(reach.isqrt() as usize + 1);
    let spans: Vec<_> = (0..rows_in_reach as u64).map(|dy| (reach - dy * dy).isqrt() as usize + 1).collect();
    sweep(cells.chunks(width).zip(in_care.chunks_mut(width)), width, &spans);
    sweep(cells.chunks(width).zip(in_care.chunks_mut(width)).rev(), width, &spans);
}

fn sweep<'a>(rows: impl Iterator<Item = (&'a [State], &'a mut [bool])>, width: usize, spans: &[usize]) {
    let mut rows_since_facility = vec![spans.len(); width];
    for (cells, in_care) in rows {
        for (since, &state) in rows_since_facility.iter_mut().zip(cells) {
            *since = if state == State::Facility { 0 } else { *since + 1 };
        }
        cover(rows_since_facility.iter().zip(in_care.iter_mut()), spans);
        cover(rows_since_facility.iter().zip(in_care.iter_mut()).rev(), spans);
    }
}

/// Carries each column's span along a row, in one direction.
fn cover<'a>(row: impl Iterator<Item = (&'a usize, &'a mut bool)>, spans: &[usize]) {
    let mut left = 0usize;
    for (&rows_away, in_care) in row {
        left = left.saturating_sub(1).max(spans.get(rows_away).copied().unwrap_or(0));
        *in_care |= left > 0;
    }
}
