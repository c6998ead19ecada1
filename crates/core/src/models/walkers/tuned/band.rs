//! A band of rows with the records of those who stand in it, and what it does in each phase of a day.

use std::{hint::select_unpredictable, ops::Range};

use super::{
    super::{
        fold::{Column, Fold},
        lottery::Ticket,
        rules::{Movement, State},
        stream::{Dart, Purpose},
    },
    Today,
    bulk::{Sieve, room},
    crew::Scratch,
    floor::{DOWN, LEFT, RIGHT, UP, step_at},
    grid::{Cells, MARKED, TAKEN, put},
    holders,
    plan::Plan,
    records::{Record, Records},
    tickets::Tickets,
};
use crate::vector::Simd;

/// Those who have stepped out of a band: upwards, and downwards.
pub type Leavers = [Vec<Record>; 2];

pub struct Band {
    pub rows: Range<usize>,
    pub fold: Fold,
    pub cells: Vec<Cells>,
    pub records: Records,
    /// How many records the band has opened in this run.
    pub opened: u64,
}

impl Band {
    pub fn new(rows: Range<usize>, fold: Fold) -> Self {
        let cells = vec![Cells::default(); rows.len() * fold.words as usize];
        Self { rows, fold, cells, records: Records::default(), opened: 0 }
    }

    /// Starts a run with susceptible people in the cells that are `taken` of the whole grid.
    pub fn populate(&mut self, taken: &[u32]) {
        self.records.clear();
        self.opened = 0;
        for (cells, &taken) in self.cells.iter_mut().zip(&taken[self.rows.start * self.fold.words as usize..]) {
            *cells = Cells::default();
            cells[TAKEN] = taken;
        }
    }

    /// The Heal phase. It also marks those who are too weak to move.
    pub fn heal<S: Simd>(&mut self, today: Today<'_, S>, tickets: &mut Tickets, scratch: &mut Scratch<S>) {
        let Today { simd, rules, day } = today;
        if let last @ Some(_) = Ticket::last_to_win(rules.p_fatal) {
            holders::recorded(simd, self, self.records.are_at_the_end(rules), scratch);
            tickets.issue(simd, day.site(Purpose::Fatal), scratch);
            tickets.list_winners(simd, last, scratch);
            self.look_up(today, scratch).iter().for_each(|&index| self.records.health[index as usize] = 0);
            self.remove_the_dead(simd, &mut scratch.sieve);
        }
        self.records.heal(simd, rules);
        scratch.sieve.keep(simd, self.records.have_changed()).iter().for_each(|&index| self.show(index as usize));
        if rules.movement != Movement::Still {
            let least = rules.move_min_health;
            for &index in scratch.sieve.keep(simd, self.records.health.iter().map(move |&health| health < least)) {
                let (cells, bit) = self.cell_at(self.records.place(index as usize));
                cells[MARKED] |= 1 << bit;
            }
        }
    }

    /// Carries out the plan, and sets aside the records of those who leave the band.
    pub fn follow<S: Simd>(&mut self, simd: S, plan: &mut Plan, leavers: &mut Leavers, scratch: &mut Scratch<S>) {
        std::mem::swap(&mut self.cells, &mut plan.cells);
        let steps = self.peek(simd, plan.steps(), |bit| step_at(bit).0, &mut scratch.words);
        simd.vectorize(
            #[inline(always)]
            || take_steps(&mut self.records.row, &mut self.records.column, steps, self.fold),
        );
        let end = self.rows.len() as u32;
        leavers.iter_mut().for_each(Vec::clear);
        for &index in scratch.sieve.keep(simd, self.records.row.iter().map(move |&row| row >= end)).iter().rev() {
            let record = self.records.swap_remove(index as usize);
            leavers[usize::from(record.row == end)].push(record);
        }
    }

    /// Ends the Move phase, given who has left the band above and the band below.
    pub fn admit(&mut self, [_, from_above]: &Leavers, [from_below, _]: &Leavers) {
        for (arrivals, row) in [(from_above, 0), (from_below, self.rows.len() as u32 - 1)] {
            arrivals.iter().for_each(|&record| self.records.push(Record { row, ..record }));
        }
    }

    /// Infects the susceptible people in `scratch.cells`, and says how many they are.
    pub fn catch<S: Simd>(&mut self, today: Today<'_, S>, scratch: &mut Scratch<S>) -> u64 {
        self.look_up(today, scratch);
        let Scratch { indices, darts, .. } = scratch;
        self.throw_darts(today, Purpose::Course, indices, darts);
        today.simd.vectorize(
            #[inline(always)]
            || {
                for (&index, dart) in indices.iter().zip(darts) {
                    self.records.catch(index as usize, dart.course(today.rules));
                }
            },
        );
        indices.iter().for_each(|&index| self.show(index as usize));
        indices.len() as u64
    }

    /// Vaccinates the people in `scratch.cells`.
    pub fn vaccinate<S: Simd>(&mut self, today: Today<'_, S>, scratch: &mut Scratch<S>) {
        for &index in self.look_up(today, scratch) {
            self.records.protect(index as usize, today.rules);
            self.show(index as usize);
        }
    }

    /// The Damage phase, with crits for the people in `scratch.cells`.
    pub fn damage<S: Simd>(&mut self, today: Today<'_, S>, scratch: &mut Scratch<S>) {
        self.look_up(today, scratch);
        self.records.damage(today.simd, &scratch.indices, today.rules, &mut scratch.words);
        self.remove_the_dead(today.simd, &mut scratch.sieve);
    }

    /// The number of the cell where the person with this record stands.
    pub fn cell_of(&self, index: usize) -> u32 {
        let (row, column) = self.records.place(index);
        self.fold.cell(self.rows.start as u32 + row, column)
    }

    /// The index of the record of each person in `scratch.cells`, once each. It opens those that are missing.
    fn look_up<'a, S: Simd>(&mut self, today: Today<'_, S>, scratch: &'a mut Scratch<S>) -> &'a [u32] {
        let Scratch { sieve, cells: sought, words, indices, darts, .. } = scratch;
        indices.clear();
        if sought.is_empty() {
            return indices;
        }
        for &cell in &*sought {
            let (cells, bit) = self.cell_at(self.place_of(cell));
            cells[MARKED] |= 1 << bit;
        }
        let marks = self.peek(today.simd, self.cells.as_flattened(), |_| MARKED as u32, words);
        let are_marked = marks.iter().zip(&self.records.column).map(|(marks, column)| marks >> column.bit() & 1 != 0);
        indices.extend(sieve.keep(today.simd, are_marked));
        indices.iter().for_each(|&index| self.show(index as usize));
        let (found, first_new) = (indices.len(), self.records.row.len());
        for &cell in &*sought {
            let place = self.place_of(cell);
            let (cells, bit) = self.cell_at(place);
            if cells[MARKED] >> bit & 1 != 0 {
                put(cells, bit, Some(State::Susceptible));
                indices.push(self.records.row.len() as u32);
                self.records.push(Record::new(place));
                self.opened += 1;
            }
        }
        self.throw_darts(today, Purpose::Defense, &indices[found..], darts);
        for (defense, dart) in self.records.defense[first_new..].iter_mut().zip(darts) {
            *defense = dart.defense(today.rules);
        }
        indices
    }

    /// One for each of these records. In a loop of their own, the processor works on several at once.
    fn throw_darts<S: Simd>(&self, today: Today<'_, S>, purpose: Purpose, indices: &[u32], darts: &mut Vec<Dart>) {
        darts.clear();
        darts.extend(indices.iter().map(|&index| today.day.dart(purpose, self.cell_of(index as usize))));
    }

    /// For each record, one of the four `words` that lie like the band's cells: the one that `which` names for its bit.
    fn peek<'a>(&self, simd: impl Simd, words: &[u32], which: impl Fn(u32) -> u32, out: &'a mut Vec<u32>) -> &'a [u32] {
        let (out, fold) = (room(out, self.records.row.len()), self.fold);
        // The lookups are a loop of their own, so that the loops before and after can be vector code.
        simd.vectorize(
            #[inline(always)]
            || {
                for ((out, &row), &column) in out.iter_mut().zip(&self.records.row).zip(&self.records.column) {
                    *out = 4 * fold.place(row, column) + which(column.bit());
                }
            },
        );
        let (fours, rest) = out.as_chunks_mut::<4>();
        fours.iter_mut().for_each(|four| *four = four.map(|index| words[index as usize]));
        rest.iter_mut().for_each(|index| *index = words[*index as usize]);
        out
    }

    fn place_of(&self, cell: u32) -> (u32, Column) {
        let (row, column) = self.fold.locate(cell);
        (row - self.rows.start as u32, column)
    }

    /// The word and the bit of a cell.
    fn cell_at(&mut self, (row, column): (u32, Column)) -> (&mut Cells, u32) {
        (&mut self.cells[self.fold.place(row, column) as usize], column.bit())
    }

    /// Puts a record's state on the grid, unmarked.
    fn show(&mut self, index: usize) {
        let state = self.records.state[index];
        let (cells, bit) = self.cell_at(self.records.place(index));
        put(cells, bit, Some(state));
    }

    fn remove_the_dead(&mut self, simd: impl Simd, sieve: &mut Sieve) {
        for &index in sieve.keep(simd, self.records.health.iter().map(|&health| health == 0)).iter().rev() {
            let Record { row, column, .. } = self.records.swap_remove(index as usize);
            let (cells, bit) = self.cell_at((row, column));
            put(cells, bit, None);
        }
    }
}

#[inline(always)]
fn take_steps(rows: &mut [u32], columns: &mut [Column], steps: &[u32], fold: Fold) {
    for ((row, column), steps) in rows.iter_mut().zip(columns).zip(steps) {
        let step = steps >> step_at(column.bit()).1;
        *row = row.wrapping_add(step >> DOWN & 1).wrapping_sub(step >> UP & 1);
        let unless_right = select_unpredictable(step & 1 << LEFT != 0, fold.left_of(*column), *column);
        *column = select_unpredictable(step & 1 << RIGHT != 0, fold.right_of(*column), unless_right);
    }
}
