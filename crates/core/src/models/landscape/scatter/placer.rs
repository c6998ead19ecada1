//! Placing a batch of contacts. Each kind of proposal has a queue and a loop of its own.

use std::hint::select_unpredictable;

use super::{
    NEAR_BLOCKS, RINGS, Scatter, add_offset,
    alias::Table,
    tile_tables::{FURTHER, TileTables, far_block, gap},
};
use crate::{
    Backend,
    models::landscape::{
        population::{Population, Position},
        sift::sift,
    },
    random::{Draws, to_below, to_unit},
};

/// The host in a slot of a cell.
#[derive(Clone, Copy, Default)]
pub struct Target {
    pub position: Position,
    pub slot: u32,
}

/// The contacts that wait for each kind of proposal, by their sources. A pair has the next round and the current one.
#[derive(Default)]
pub struct Queues {
    by_near_table: [Vec<Position>; 2],
    by_rings: [Vec<Position>; 2],
    /// With an index into the tile's far tables.
    by_far_table: [Vec<(Position, u32)>; 2],
    /// With the power of two of a block's side, and the block's outcome in the far table.
    in_far_block: Vec<(Position, u16, u16)>,
    rejected: Vec<Position>,
}

/// Starts a round, and returns the queue of the next round and that of this one.
fn next_round<T>(pair: &mut [Vec<T>; 2]) -> (&mut Vec<T>, &[T]) {
    pair.swap(0, 1);
    let [next, current] = pair;
    next.clear();
    (next, current)
}

/// Places the contacts of sources in one tile.
pub struct Placer<'a> {
    pub scatter: &'a Scatter,
    pub tables: &'a TileTables,
    pub population: &'a Population,
    /// Whether a contact has a single proposal, among [`TileTables::max_weight`], as under density mixing.
    pub is_thinned: bool,
    pub backend: Backend,
    pub draws: &'a mut Draws,
    pub words: &'a mut Vec<u64>,
}

impl Placer<'_> {
    /// Appends the target of a contact from each of `sources`, unless it is thinned out.
    pub fn place(&mut self, sources: &[Position], queues: &mut Queues, targets: &mut Vec<Target>) {
        self.enqueue(sources, &mut queues.by_near_table[0], &mut queues.by_rings[0]);
        while !(queues.by_near_table[0].is_empty() && queues.by_rings[0].is_empty()) {
            while !queues.by_near_table[0].is_empty() {
                self.propose_by_near_tables(queues, targets);
            }
            while !queues.by_rings[0].is_empty() {
                self.propose_by_rings(queues, targets);
            }
            while !queues.by_far_table[0].is_empty() {
                self.draw_far_blocks(queues);
            }
            self.propose_in_far_blocks(queues, targets);
            self.enqueue(&queues.rejected, &mut queues.by_near_table[0], &mut queues.by_rings[0]);
            queues.rejected.clear();
        }
    }

    #[inline(never)]
    fn enqueue(&self, sources: &[Position], by_near_table: &mut Vec<Position>, by_rings: &mut Vec<Position>) {
        if !self.tables.has_near_tables {
            return by_rings.extend_from_slice(sources);
        }
        let choose = |source, []: [u64; 0]| {
            let has_table = self.tables.block_of(source).near.is_some();
            ((), [has_table, !has_table])
        };
        sift(sources, &[], choose, |[with_table, without]| {
            with_table.append_to(by_near_table, |source, ()| source);
            without.append_to(by_rings, |source, ()| source);
        });
    }

    #[inline(never)]
    fn propose_by_near_tables(&mut self, queues: &mut Queues, targets: &mut Vec<Target>) {
        let (scatter, tables, population, is_thinned) = (self.scatter, self.tables, self.population, self.is_thinned);
        let (again, sources) = next_round(&mut queues.by_near_table);
        let (first_of_block, words) =
            (u32::MAX << scatter.block_bits, self.draws.many(self.backend, 3 * sources.len(), self.words));
        let propose = |source: Position, [outcome, level, slot]: [u64; 3]| {
            let (table, weight) = tables.block_of(source).near.unwrap_or_default();
            let offset = tables.aliases.draw(table, outcome);
            let (is_far, level) =
                (offset == FURTHER, to_unit(level) * if is_thinned { tables.max_weight / weight } else { 1.0 });
            let offset = select_unpredictable(is_far, 0, offset);
            let position = add_offset(Position { y: source.y & first_of_block, x: source.x & first_of_block }, offset);
            let is_accepted = level * scatter.near_bound(offset)
                < scatter.near_weight(position.y.abs_diff(source.y), position.x.abs_diff(source.x));
            let slot = to_below(slot, population.at(position).into()) as u32;
            (
                Target { position, slot },
                [is_far & (level < 1.0), !is_far & is_accepted, !is_far & !is_accepted & !is_thinned],
            )
        };
        sift(sources, words, propose, |[far, accepted, rejected]| {
            far.append_to(&mut queues.by_far_table[0], |source, _| (source, tables.block_of(source).far));
            accepted.append_to(targets, |_, target| target);
            rejected.append_to(again, |source, _| source);
        });
    }

    #[inline(never)]
    fn propose_by_rings(&mut self, queues: &mut Queues, targets: &mut Vec<Target>) {
        let (scatter, tables, population, is_thinned) = (self.scatter, self.tables, self.population, self.is_thinned);
        let ((again, sources), size, bits) = (next_round(&mut queues.by_rings), population.size, scatter.block_bits);
        let words = self.draws.many(self.backend, 3 * sources.len(), self.words);
        // The zones are the far one, the rings, and the source's own cell.
        let zone_tables: [_; RINGS + 2] = std::array::from_fn(|zone| {
            scatter.rings.get(zone.wrapping_sub(1)).map_or(Table::default(), |ring| ring.table)
        });
        let propose = |source: Position, [level, offset, slot]: [u64; 3]| {
            let (block, own_hosts) = (tables.block_of(source), population.at(source));
            let total = block.cumulative[RINGS] + f64::from(own_hosts);
            let level = to_unit(level) * if is_thinned { tables.max_weight } else { total };
            let zone = block.cumulative.iter().map(|&end| usize::from(level >= end)).sum::<usize>();
            let most_hosts = select_unpredictable(zone > RINGS, own_hosts, block.most_hosts[zone.min(RINGS)]);
            let (position, slot) = (
                add_offset(source, scatter.ring_aliases.draw(zone_tables[zone], offset)),
                to_below(slot, most_hosts.into()) as u32,
            );
            let is_near = |at: u32, own: u32, end: usize| {
                ((at as usize) < end)
                    & ((at >> bits).wrapping_sub(own >> bits).wrapping_add(NEAR_BLOCKS) <= 2 * NEAR_BLOCKS)
            };
            let is_inside = is_near(position.y, source.y, size.height) & is_near(position.x, source.x, size.width);
            let is_accepted =
                is_inside & (slot < population.at(select_unpredictable(is_inside, position, source))) & (level < total);
            (Target { position, slot }, [zone == 0, (zone > 0) & is_accepted, (zone > 0) & !is_accepted & !is_thinned])
        };
        sift(sources, words, propose, |[far, accepted, rejected]| {
            far.append_to(&mut queues.by_far_table[0], |source, _| (source, tables.block_of(source).far));
            accepted.append_to(targets, |_, target| target);
            rejected.append_to(again, |source, _| source);
        });
    }

    /// Draws a block from each contact's far table, or else sends it on to the table of larger blocks.
    #[inline(never)]
    fn draw_far_blocks(&mut self, queues: &mut Queues) {
        let ((again, contacts), tables) = (next_round(&mut queues.by_far_table), self.tables);
        let words = self.draws.many(self.backend, contacts.len(), self.words);
        let draw = |(_, index): (Position, u32), [word]: [u64; 1]| {
            let outcome = tables.aliases.draw(tables.far[index as usize].table, word);
            (outcome, [outcome == FURTHER, outcome != FURTHER])
        };
        sift(contacts, words, draw, |[further, found]| {
            further.append_to(again, |(source, index), _| (source, tables.far[index as usize].parent));
            found.append_to(&mut queues.in_far_block, |(source, index), outcome| {
                (source, tables.far[index as usize].bits as u16, outcome)
            });
        });
    }

    #[inline(never)]
    fn propose_in_far_blocks(&mut self, Queues { in_far_block, rejected, .. }: &mut Queues, targets: &mut Vec<Target>) {
        let (staircase, population, is_thinned) = (&self.scatter.staircase, self.population, self.is_thinned);
        let count = self.draws.many(self.backend, 2 * in_far_block.len(), self.words).len();
        // Each pair of words becomes a host's number and a level. Looking the hosts up in a later loop hides their misses.
        for (&(source, bits, outcome), [host, level]) in in_far_block.iter().zip(self.words[..count].as_chunks_mut().0)
        {
            let bits = u32::from(bits);
            let own @ [own_row, own_column] = [source.y >> bits, source.x >> bits];
            let [row, column] = far_block(own, outcome);
            let block = population.level(bits).block(row, column);
            *host = block.first_host + to_below(*host, block.hosts);
            *level =
                (to_unit(*level) * staircase.bound(gap(own_row, row, bits), gap(own_column, column, bits))).to_bits();
        }
        self.words[..count].iter().step_by(2).for_each(|&host| population.prefetch(host));
        let propose = |(source, ..): (Position, u16, u16), [host, level]: [u64; 2]| {
            let (position, slot) = population.locate(host);
            let is_accepted =
                staircase.exceeds(position.y.abs_diff(source.y), position.x.abs_diff(source.x), f64::from_bits(level));
            (Target { position, slot }, [is_accepted, !is_accepted & !is_thinned])
        };
        sift(in_far_block, self.words, propose, |[accepted, refused]| {
            accepted.append_to(targets, |_, target| target);
            refused.append_to(rejected, |(source, ..), _| source);
        });
        in_far_block.clear();
    }
}
