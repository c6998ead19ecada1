//! What one band does in each phase of a day. A phase that acts on selected people finds them in `scratch.cells`.

use std::hint::select_unpredictable;

use super::{
    super::{
        rules::{FULL, Movement, State},
        selection::Priority,
        stream::{Day, PolarPoint, Purpose},
        strip_layout::{Column, StripLayout},
    },
    band_moves::BandMoves,
    candidates,
    compaction::{Compactor, reuse},
    context::{Context, Scratch},
    grid::{Band, FLAGGED, set_cell},
    move_kernel::{DOWN, LEFT, RIGHT, UP, step_position},
    person_table::Person,
    priorities::Priorities,
};
use crate::vector::Simd;

impl Band {
    /// The Heal phase. It also flags the people who are too weak to move.
    pub fn heal<S: Simd>(&mut self, context: &Context<S>, priorities: &mut Priorities, scratch: &mut Scratch<S>) {
        let (simd, rules, day) = (context.simd, &context.rules, context.day);
        if let cutoff @ Some(_) = Priority::cutoff(rules.p_fatal) {
            candidates::in_table(simd, self, self.table.illness_ends_today(rules), scratch);
            priorities.draw(simd, day.site(Purpose::Fatal), scratch);
            priorities.list_selected(simd, cutoff, scratch);
            self.find_or_insert(context, scratch).iter().for_each(|&index| self.table.health[index as usize] = 0);
            self.remove_dead(simd, &mut scratch.compactor);
        }
        self.table.heal(simd, rules);
        let changed = scratch.compactor.indices_where(simd, self.table.changed_state());
        changed.iter().for_each(|&index| self.write_state(index as usize));
        if rules.movement != Movement::Still {
            let min_health = rules.move_min_health;
            let are_weak = self.table.health.iter().map(move |&health| health < min_health);
            for &index in scratch.compactor.indices_where(simd, are_weak) {
                let (cells, bit) = self.word_and_bit(self.table.position(index as usize));
                cells[FLAGGED] |= 1 << bit;
            }
        }
    }

    /// Adopts the grid after `moves`, updates the positions in the table, and takes out the people who left the band.
    pub fn apply_moves<S: Simd>(&mut self, simd: S, moves: &mut BandMoves, scratch: &mut Scratch<S>) {
        std::mem::swap(&mut self.cells, &mut moves.cells);
        let steps = self.gather(simd, moves.steps(), |bit| step_position(bit).0, &mut scratch.words);
        vectorized!(simd, take_steps(&mut self.table.row, &mut self.table.column, steps, self.layout));
        let end = self.rows.len() as u32;
        let are_outside = self.table.row.iter().map(move |&row| row >= end);
        moves.emigrants.iter_mut().for_each(Vec::clear);
        for &index in scratch.compactor.indices_where(simd, are_outside).iter().rev() {
            let person = self.table.swap_remove(index as usize);
            moves.emigrants[usize::from(person.row == end)].push(person);
        }
    }

    /// Ends the Move phase by taking in the people who stepped here from the bands above and below.
    pub fn receive_migrants(&mut self, above: &BandMoves, below: &BandMoves) {
        for (arrivals, row) in [(&above.emigrants[1], 0), (&below.emigrants[0], self.rows.len() as u32 - 1)] {
            arrivals.iter().for_each(|&person| self.table.push(Person { row, ..person }));
        }
    }

    /// Infects the selected people, who must be susceptible, and returns their number.
    pub fn infect<S: Simd>(&mut self, context: &Context<S>, scratch: &mut Scratch<S>) -> u64 {
        self.find_or_insert(context, scratch);
        let Scratch { indices, points, .. } = scratch;
        self.draw_polar_points(context.day, Purpose::Delays, indices, points);
        vectorized!(context.simd, {
            for (&index, point) in indices.iter().zip(points) {
                self.table.infect(index as usize, point.delays(&context.rules));
            }
        });
        indices.iter().for_each(|&index| self.write_state(index as usize));
        if let Some(mut log) = self.infection_log.take() {
            log.extend(indices.iter().map(|&index| self.cell_of(index as usize)));
            self.infection_log = Some(log);
        }
        indices.len() as u64
    }

    pub fn vaccinate<S: Simd>(&mut self, context: &Context<S>, scratch: &mut Scratch<S>) {
        for &index in self.find_or_insert(context, scratch) {
            self.table.vaccinate(index as usize, &context.rules);
            self.write_state(index as usize);
        }
    }

    /// The Damage phase, with crits for the selected people.
    pub fn damage<S: Simd>(&mut self, context: &Context<S>, scratch: &mut Scratch<S>) {
        self.find_or_insert(context, scratch);
        self.table.damage(context.simd, &scratch.indices, &context.rules, &mut scratch.words);
        self.remove_dead(context.simd, &mut scratch.compactor);
    }

    /// The table index of each distinct person in `scratch.cells`, inserting entries for people who have none.
    ///
    /// There is no map from cells to entries. Instead the cells are flagged, and one pass over the table finds the
    /// entries that stand on a flag. Any flag that is left belongs to a person without an entry.
    fn find_or_insert<'a, S: Simd>(&mut self, context: &Context<S>, scratch: &'a mut Scratch<S>) -> &'a [u32] {
        let Scratch { compactor, cells: sought, words, indices, points, .. } = scratch;
        indices.clear();
        if sought.is_empty() {
            return indices;
        }
        for &cell in &*sought {
            let (cells, bit) = self.word_and_bit(self.position_of(cell));
            cells[FLAGGED] |= 1 << bit;
        }
        let flags = self.gather(context.simd, self.cells.as_flattened(), |_| FLAGGED as u32, words);
        let are_flagged = flags.iter().zip(&self.table.column).map(|(flags, column)| flags >> column.bit() & 1 != 0);
        indices.extend(compactor.indices_where(context.simd, are_flagged));
        indices.iter().for_each(|&index| self.write_state(index as usize));
        let (found, first_new) = (indices.len(), self.table.row.len());
        for &cell in &*sought {
            let (row, column) = self.position_of(cell);
            let (cells, bit) = self.word_and_bit((row, column));
            if cells[FLAGGED] >> bit & 1 != 0 {
                set_cell(cells, bit, Some(State::Susceptible));
                indices.push(self.table.row.len() as u32);
                self.table.push(Person { row, column, health: FULL, ..Person::default() });
                self.inserted += 1;
            }
        }
        self.draw_polar_points(context.day, Purpose::Defense, &indices[found..], points);
        for (defense, point) in self.table.defense[first_new..].iter_mut().zip(points) {
            *defense = point.defense(&context.rules);
        }
        indices
    }

    /// Draws a point for each table index. In a loop of its own, the processor overlaps successive draws.
    fn draw_polar_points(&self, day: Day, purpose: Purpose, indices: &[u32], points: &mut Vec<PolarPoint>) {
        points.clear();
        points.extend(indices.iter().map(|&index| day.polar_point(purpose, self.cell_of(index as usize))));
    }

    /// For each table entry, gathers one of the four words at its position in `from`, which is laid out like the band's
    /// cells. `pick` chooses among the four, given the entry's bit.
    fn gather<'a>(&self, simd: impl Simd, from: &[u32], pick: impl Fn(u32) -> u32, out: &'a mut Vec<u32>) -> &'a [u32] {
        let (out, layout) = (reuse(out, self.table.row.len()), self.layout);
        // The loads have a loop of their own, so that the loops before and after them can be vectorised.
        vectorized!(simd, {
            for ((out, &row), &column) in out.iter_mut().zip(&self.table.row).zip(&self.table.column) {
                *out = 4 * layout.word_index(row, column) + pick(column.bit());
            }
        });
        let (fours, rest) = out.as_chunks_mut::<4>();
        fours.iter_mut().for_each(|four| *four = four.map(|index| from[index as usize]));
        rest.iter_mut().for_each(|index| *index = from[*index as usize]);
        out
    }

    fn remove_dead(&mut self, simd: impl Simd, compactor: &mut Compactor) {
        for &index in compactor.indices_where(simd, self.table.health.iter().map(|&health| health == 0)).iter().rev() {
            let Person { row, column, .. } = self.table.swap_remove(index as usize);
            let (cells, bit) = self.word_and_bit((row, column));
            set_cell(cells, bit, None);
        }
    }
}

#[inline(always)]
fn take_steps(rows: &mut [u32], columns: &mut [Column], steps: &[u32], layout: StripLayout) {
    for ((row, column), steps) in rows.iter_mut().zip(columns).zip(steps) {
        let step = steps >> step_position(column.bit()).1;
        *row = row.wrapping_add(step >> DOWN & 1).wrapping_sub(step >> UP & 1);
        let unless_right = select_unpredictable(step & 1 << LEFT != 0, layout.left_of(*column), *column);
        *column = select_unpredictable(step & 1 << RIGHT != 0, layout.right_of(*column), unless_right);
    }
}
