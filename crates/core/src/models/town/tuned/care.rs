//! Finds the cells within `care_radius` of a facility, in a time that does not depend on the radius.

use rayon::prelude::*;

use super::band::BAND_CELLS;
use crate::models::town::state::State;

/// Sets `in_care` for each cell that has a facility within the squared distance `reach`.
///
/// As in a separable distance transform, only each column's nearest facility matters to a row, where it covers a span
/// of cells. A downward pass handles the facilities above each row, and an upward pass those below. Threads take runs
/// of rows, and begin each pass early enough to meet every facility in reach.
pub fn flag_cells(cells: &[State], width: usize, reach: u64, in_care: &mut Vec<bool>) {
    if in_care.is_empty() {
        *in_care = vec![false; cells.len()];
    }
    // `spans[dy]` is how many cells a facility `dy` rows away covers to each side, counting its own column.
    let rows_in_reach = (cells.len() / width).min(reach.isqrt() as usize + 1);
    let spans: Vec<_> = (0..rows_in_reach as u64).map(|dy| (reach - dy * dy).isqrt() as usize + 1).collect();
    let (run_len, lead_len) = (BAND_CELLS.div_ceil(width).max(rows_in_reach) * width, (rows_in_reach - 1) * width);
    in_care.par_chunks_mut(run_len).enumerate().for_each(|(run, in_care)| {
        let (above, rest) = cells.split_at(run * run_len);
        let (own, below) = rest.split_at(in_care.len());
        let (above, below) = (&above[above.len().saturating_sub(lead_len)..], &below[..below.len().min(lead_len)]);
        in_care.fill(false);
        vertical_pass(above.chunks(width), own.chunks(width).zip(in_care.chunks_mut(width)), width, &spans);
        vertical_pass(below.chunks(width).rev(), own.chunks(width).zip(in_care.chunks_mut(width)).rev(), width, &spans);
    });
}

fn vertical_pass<'a>(
    earlier_rows: impl Iterator<Item = &'a [State]>,
    rows: impl Iterator<Item = (&'a [State], &'a mut [bool])>,
    width: usize,
    spans: &[usize],
) {
    let mut rows_since_facility = vec![spans.len(); width];
    earlier_rows.for_each(|cells| advance(&mut rows_since_facility, cells));
    for (cells, in_care) in rows {
        advance(&mut rows_since_facility, cells);
        horizontal_pass(rows_since_facility.iter().zip(in_care.iter_mut()), spans);
        horizontal_pass(rows_since_facility.iter().zip(in_care.iter_mut()).rev(), spans);
    }
}

fn advance(rows_since_facility: &mut [usize], row: &[State]) {
    for (since, &state) in rows_since_facility.iter_mut().zip(row) {
        *since = if state == State::Facility { 0 } else { *since + 1 };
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
