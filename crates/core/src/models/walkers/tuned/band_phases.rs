//! What one band does in each phase of a day. A phase that acts on selected people finds them in `scratch.cells`.

use super::{
    super::{
        rules::{FULL, Movement, State},
        selection::Priority,
        stream::{PolarPoint, Purpose},
    },
    batched_draws::Blocks,
    candidates,
    compaction::Compactor,
    context::{Context, Scratch},
    grid::{Band, FLAGGED, set_cell},
    person_table::Person,
    priorities::Priorities,
};
use crate::vector::Simd;

impl Band {
    /// Gives everyone a table entry, as the moves on a sparse grid require.
    pub fn make_sparse<S: Simd>(&mut self, simd: S, scratch: &mut Scratch<S>) {
        candidates::susceptible(self, scratch);
        self.find_or_insert(simd, scratch);
        self.is_sparse = true;
    }

    /// The Heal phase. It also flags the people who are too weak to move.
    pub fn heal<S: Simd>(&mut self, context: &Context<S>, priorities: &mut Priorities, scratch: &mut Scratch<S>) {
        let (simd, rules, day) = (context.simd, &context.rules, context.day);
        if let cutoff @ Some(_) = Priority::cutoff(rules.p_fatal) {
            candidates::in_table(simd, self, self.table.illness_ends_today(rules), scratch);
            priorities.draw(simd, day.site(Purpose::Fatal), rules.p_fatal, scratch);
            priorities.list_selected(simd, cutoff, scratch);
            self.find_or_insert(simd, scratch).iter().for_each(|&index| self.table.health[index as usize] = 0);
            self.remove_dead(simd, &mut scratch.compactor);
        }
        self.table.heal(simd, rules);
        let changed = scratch.compactor.indices_where(simd, self.table.changed_state());
        self.write_states(simd, changed, &mut scratch.located);
        if rules.movement != Movement::Still {
            let min_health = rules.move_min_health;
            let are_weak = self.table.health.iter().map(move |&health| health < min_health);
            let weak = scratch.compactor.indices_where(simd, are_weak);
            self.update_cells(weak, &mut scratch.located, |cells, bit, _| cells[FLAGGED] |= 1 << bit);
        }
    }

    /// Infects the selected people, who must be susceptible, and returns their number.
    pub fn infect<S: Simd>(&mut self, context: &Context<S>, scratch: &mut Scratch<S>) -> u64 {
        self.find_or_insert(context.simd, scratch);
        self.draw_defenses(context, scratch);
        let Scratch { indices, blocks, located, points, .. } = scratch;
        self.draw_polar_points(context, Purpose::Delays, indices, blocks, points);
        vectorized!(context.simd, {
            for (&index, point) in indices.iter().zip(points) {
                self.table.infect(index as usize, point.delays(&context.rules));
            }
        });
        self.write_states(context.simd, indices, located);
        if let Some(mut log) = self.infection_log.take() {
            log.extend(indices.iter().map(|&index| self.cell_of(index as usize)));
            self.infection_log = Some(log);
        }
        indices.len() as u64
    }

    pub fn vaccinate<S: Simd>(&mut self, context: &Context<S>, scratch: &mut Scratch<S>) {
        self.find_or_insert(context.simd, scratch);
        self.draw_defenses(context, scratch);
        scratch.indices.iter().for_each(|&index| self.table.vaccinate(index as usize, &context.rules));
        self.write_states(context.simd, &scratch.indices, &mut scratch.located);
    }

    /// The Damage phase, with crits for the selected people.
    pub fn damage<S: Simd>(&mut self, context: &Context<S>, scratch: &mut Scratch<S>) {
        self.find_or_insert(context.simd, scratch);
        self.table.damage(context.simd, &scratch.indices, &context.rules, &mut scratch.words);
        self.remove_dead(context.simd, &mut scratch.compactor);
    }

    /// The table index of each distinct person in `scratch.cells`, inserting entries for people who have none.
    ///
    /// There is no map from cells to entries. Instead the cells are flagged, and one pass over the table finds the
    /// entries that stand on a flag. Any flag that is left belongs to a person without an entry.
    fn find_or_insert<'a, S: Simd>(&mut self, simd: S, scratch: &'a mut Scratch<S>) -> &'a [u32] {
        let Scratch { compactor, cells: sought, words, indices, positions, located, .. } = scratch;
        indices.clear();
        if sought.is_empty() {
            return indices;
        }
        positions.clear();
        positions.extend(sought.iter().map(|&cell| self.position_of(cell)));
        for &position in &*positions {
            let (cells, bit) = self.word_and_bit(position);
            cells[FLAGGED] |= 1 << bit;
        }
        let flags = self.gather(simd, self.cells.as_flattened(), |_| FLAGGED as u32, words);
        let are_flagged = flags.iter().zip(&self.table.column).map(|(flags, column)| flags >> column.bit() & 1 != 0);
        indices.extend(compactor.indices_where(simd, are_flagged));
        self.write_states(simd, indices, located);
        for &(row, column) in &*positions {
            let (cells, bit) = self.word_and_bit((row, column));
            if cells[FLAGGED] >> bit & 1 != 0 {
                set_cell(cells, bit, Some(State::Susceptible));
                indices.push(self.table.row.len() as u32);
                self.table.push(Person { row, column, health: FULL, ..Person::default() });
                self.inserted += 1;
            }
        }
        indices
    }

    /// Draws the defence of those people in `scratch.indices` who have none yet.
    fn draw_defenses<S: Simd>(&mut self, context: &Context<S>, scratch: &mut Scratch<S>) {
        let Scratch { compactor, indices, words: lacking, blocks, points, .. } = scratch;
        let lacks_defense = indices.iter().map(|&index| !self.table.has_defense[index as usize]);
        lacking.clear();
        lacking.extend(compactor.indices_where(context.simd, lacks_defense).iter().map(|&nth| indices[nth as usize]));
        self.draw_polar_points(context, Purpose::Defense, lacking, blocks, points);
        vectorized!(context.simd, {
            for (&index, point) in lacking.iter().zip(points) {
                self.table.defense[index as usize] = point.defense(&context.rules);
                self.table.has_defense[index as usize] = true;
            }
        });
    }

    /// Draws a point for each table index. The first block is enough for 95 % of them, and is drawn on vectors.
    fn draw_polar_points<S: Simd>(
        &self,
        Context { simd, day, .. }: &Context<S>,
        purpose: Purpose,
        indices: &[u32],
        blocks: &mut Blocks,
        points: &mut Vec<PolarPoint>,
    ) {
        let cell = |nth: usize| self.cell_of(indices[nth] as usize);
        let [a, b, c, d] = blocks.draw(*simd, (day.site(purpose), 0), (0..indices.len()).map(cell));
        points.clear();
        points.extend((0..indices.len()).map(|nth| {
            PolarPoint::from_block([a[nth], b[nth], c[nth], d[nth]])
                .unwrap_or_else(|| day.polar_point(purpose, cell(nth)))
        }));
    }

    fn remove_dead(&mut self, simd: impl Simd, compactor: &mut Compactor) {
        for &index in compactor.indices_where(simd, self.table.health.iter().map(|&health| health == 0)).iter().rev() {
            let Person { row, column, .. } = self.table.swap_remove(index as usize);
            let (cells, bit) = self.word_and_bit((row, column));
            set_cell(cells, bit, None);
        }
    }
}
