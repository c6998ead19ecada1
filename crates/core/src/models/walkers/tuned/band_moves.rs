//! How a band applies the moves that were computed for it, and exchanges people with its neighbours.

use std::hint::select_unpredictable;

use super::{
    super::strip_layout::{Column, StripLayout},
    compaction::Compactor,
    context::Scratch,
    grid::{Band, Cells, set_cell},
    move_kernel::{DOWN, LEFT, RIGHT, UP, step_position},
    person_table::Person,
};
use crate::vector::Simd;

#[derive(Default)]
pub struct BandMoves {
    /// On a dense grid, the band's planes after the moves.
    pub cells: Vec<Cells>,
    /// On a sparse grid, the step of each person in the table.
    pub steps: Vec<u32>,
    /// The people who have stepped out of the band: upwards, then downwards.
    emigrants: [Vec<Person>; 2],
}

impl Band {
    /// Adopts the planes after the moves, and updates the table from the `steps` that were taken from each cell.
    pub fn apply_dense_moves<S: Simd>(
        &mut self,
        simd: S,
        moves: &mut BandMoves,
        steps: &[u32],
        scratch: &mut Scratch<S>,
    ) {
        std::mem::swap(&mut self.cells, &mut moves.cells);
        let steps = self.gather(simd, steps, |bit| step_position(bit).0, &mut scratch.words);
        let shift = |column: Column| step_position(column.bit()).1;
        vectorized!(simd, take_steps(&mut self.table.row, &mut self.table.column, steps, shift, self.layout));
        self.remove_emigrants(simd, moves, &mut scratch.compactor);
    }

    /// Takes everyone off the planes, and puts them back one step away.
    pub fn apply_sparse_moves<S: Simd>(&mut self, simd: S, moves: &mut BandMoves, scratch: &mut Scratch<S>) {
        let (cells, table, layout) = (self.cells.as_mut_slice(), &mut self.table, self.layout);
        for (&row, &column) in table.row.iter().zip(&table.column) {
            cells[layout.word_index(row, column) as usize] = Cells::default();
        }
        vectorized!(simd, take_steps(&mut table.row, &mut table.column, &moves.steps, |_| 0, layout));
        self.remove_emigrants(simd, moves, &mut scratch.compactor);
        let (cells, table) = (self.cells.as_mut_slice(), &self.table);
        vectorized!(simd, {
            for ((&row, &column), &state) in table.row.iter().zip(&table.column).zip(&table.state) {
                set_cell(&mut cells[layout.word_index(row, column) as usize], column.bit(), Some(state));
            }
        });
    }

    /// Ends the Move phase by taking in the people who stepped here from the bands above and below.
    pub fn receive_migrants(&mut self, above: &BandMoves, below: &BandMoves) {
        for (arrivals, row) in [(&above.emigrants[1], 0), (&below.emigrants[0], self.rows.len() as u32 - 1)] {
            for &person in arrivals {
                self.table.push(Person { row, ..person });
                if self.is_sparse {
                    let (cells, bit) = self.word_and_bit((row, person.column));
                    set_cell(cells, bit, Some(person.state));
                }
            }
        }
    }

    fn remove_emigrants(&mut self, simd: impl Simd, moves: &mut BandMoves, compactor: &mut Compactor) {
        let end = self.rows.len() as u32;
        let are_outside = self.table.row.iter().map(move |&row| row >= end);
        moves.emigrants.iter_mut().for_each(Vec::clear);
        for &index in compactor.indices_where(simd, are_outside).iter().rev() {
            let person = self.table.swap_remove(index as usize);
            moves.emigrants[usize::from(person.row == end)].push(person);
        }
    }
}

/// `shift` gives the position of a person's step within their word of `steps`.
#[inline(always)]
fn take_steps(
    rows: &mut [u32],
    columns: &mut [Column],
    steps: &[u32],
    shift: impl Fn(Column) -> u32,
    layout: StripLayout,
) {
    for ((row, column), steps) in rows.iter_mut().zip(columns).zip(steps) {
        let step = steps >> shift(*column);
        *row = row.wrapping_add(step >> DOWN & 1).wrapping_sub(step >> UP & 1);
        let unless_right = select_unpredictable(step & 1 << LEFT != 0, layout.left_of(*column), *column);
        *column = select_unpredictable(step & 1 << RIGHT != 0, layout.right_of(*column), unless_right);
    }
}
