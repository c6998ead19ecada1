//! Scattering: finding the host that each of a source's contacts reaches, by exact rejection sampling.
//!
//! The target is a host of cell i with weight Kᵢⱼ. A *proposal* draws a host under an upper bound of that weight, and is
//! accepted with the true ratio, so no normalising sum is needed (Sellman et al. 2018, doi:10.1371/journal.pcbi.1006086).
//! Under frequency mixing a rejected contact is proposed again. Under density mixing it is dropped, which thins a
//! Poisson process. The grid around a source has two zones:
//!
//! - **Near**: the 5 × 5 smallest blocks around the source's own. A crowded source has an exact table of these cells.
//!   Other sources draw an offset from one of a few square *rings*, and a slot below the most hosts that a cell of that
//!   ring has. They reach the host in that slot, if there is one.
//! - **Far**: ever larger blocks of the quadtree. A block is drawn by its hosts times the kernel at its nearest point,
//!   and then a random host in it.
//!
//! Contacts are processed in batches, one kind of proposal at a time. The loops have almost no branches, because
//! acceptance is unpredictable, and so the processor also overlaps their cache misses.

mod alias;
mod tile_tables;

use std::{hint::select_unpredictable, sync::OnceLock};

use alias::{AliasTables, Table};
pub use tile_tables::TileTables;
use tile_tables::{FAR_SIDE, FURTHER, far_block, gap};

use super::{
    kernel::{Kernel, Staircase},
    population::{Population, Position, Source},
    tiled::{Appender, Tiling},
};
use crate::{
    Backend,
    random::{Draws, to_below, to_unit},
};

/// The near zone reaches this many blocks beyond the source's own.
const NEAR_BLOCKS: u32 = 2;
const RINGS: usize = 4;
/// A cell with fewer hosts makes too few contacts to pay for an exact table.
const MIN_CROWDED_HOSTS: u32 = 64;
/// The outcomes of all exact tables together.
const MAX_EXACT_OUTCOMES: u64 = 1 << 24;

/// The host in a slot of a cell.
#[derive(Clone, Copy, Default)]
pub struct Target {
    pub position: Position,
    pub slot: u32,
}

/// The offsets up to a number of rows and columns, without those of the next smaller ring.
struct Ring {
    radius: u32,
    table: Table,
    weight: f64,
}

pub struct Scatter {
    tiling: Tiling,
    /// The side of the smallest blocks is 2 to this power.
    block_bits: u32,
    /// A cell with at least this many hosts has an exact table.
    crowded_hosts: u32,
    /// From the outermost in.
    rings: [Ring; RINGS],
    ring_aliases: AliasTables,
    /// The kernel for each number of rows and columns in the near zone.
    near_weights: Vec<f64>,
    staircase: Staircase,
    tiles: Vec<OnceLock<TileTables>>,
}

/// Small blocks make for tighter bounds, which only crowded cells need, but for more tables.
fn block_bits(occupied: u64, most_hosts: f64) -> u32 {
    if occupied <= 1 << 21 && most_hosts >= MIN_CROWDED_HOSTS.into() { 2 } else { 3 }
}

fn near_cells(block_bits: u32) -> u64 {
    u64::from((2 * NEAR_BLOCKS + 1) << block_bits).pow(2)
}

fn encode_offset(dy: i32, dx: i32) -> u16 {
    u16::from_le_bytes([dy as u8, dx as u8])
}

/// The result wraps around above and left of the grid.
#[inline(always)]
fn add_offset(from: Position, offset: u16) -> Position {
    let [dy, dx] = offset.to_le_bytes().map(|byte| i32::from(byte as i8));
    Position { y: from.y.wrapping_add_signed(dy), x: from.x.wrapping_add_signed(dx) }
}

impl Scatter {
    pub fn memory(source: &Source) -> u64 {
        let bits = block_bits(source.occupied(), source.most());
        let blocks = (source.size.cells() >> (2 * bits)).min(source.occupied()) + 1;
        let crowded = if source.most() < MIN_CROWDED_HOSTS.into() {
            0
        } else {
            source.total() as u64 / u64::from(MIN_CROWDED_HOSTS)
        };
        let outcomes = blocks * u64::from(FAR_SIDE * FAR_SIDE) + (crowded * near_cells(bits)).min(MAX_EXACT_OUTCOMES);
        outcomes * AliasTables::BYTES_PER_OUTCOME + 2 * source.size.cells()
    }

    pub fn new(kernel: Kernel, population: &Population, tiling: Tiling) -> Self {
        let block_bits = block_bits(population.occupied.len() as u64, population.most.into());
        let radii = [((NEAR_BLOCKS + 1) << block_bits) - 1, 2 << block_bits, 1 << block_bits, 1 << (block_bits - 1), 0];
        let near_weights = (0..=radii[0]).flat_map(|dy| (0..=radii[0]).map(move |dx| kernel.at(dy, dx))).collect();
        let mut ring_aliases = AliasTables::new();
        let rings = std::array::from_fn(|ring| {
            let (radius, inner) = (radii[ring] as i32, radii[ring + 1] as i32);
            let fits = |dy: i32, dx: i32| {
                (dy.abs() as usize) < population.size.height && (dx.abs() as usize) < population.size.width
            };
            let offsets = (-radius..=radius).flat_map(|dy| (-radius..=radius).map(move |dx| (dy, dx)));
            let offsets = offsets.filter(|&(dy, dx)| dy.abs().max(dx.abs()) > inner && fits(dy, dx));
            let weighted =
                offsets.map(|(dy, dx)| (encode_offset(dy, dx), kernel.at(dy.unsigned_abs(), dx.unsigned_abs())));
            let (table, weight) = ring_aliases.add(&mut weighted.collect());
            Ring { radius: radii[ring], table, weight }
        });
        let (mut crowded_hosts, most_tables) =
            (MIN_CROWDED_HOSTS, (MAX_EXACT_OUTCOMES / near_cells(block_bits)) as usize);
        while population.hosts.iter().filter(|&&hosts| hosts >= crowded_hosts).count() > most_tables {
            crowded_hosts += crowded_hosts / 2;
        }
        let (staircase, tiles) =
            (Staircase::new(kernel, population.size), (0..tiling.tiles()).map(|_| OnceLock::new()).collect());
        Self { tiling, block_bits, crowded_hosts, rings, ring_aliases, near_weights, staircase, tiles }
    }

    fn near_weight(&self, dy: i32, dx: i32) -> f64 {
        self.near_weights[(dy.unsigned_abs() * (self.rings[0].radius + 1) + dx.unsigned_abs()) as usize]
    }

    pub fn has_tables(&self, tile: u32) -> bool {
        self.tiles[tile as usize].get().is_some()
    }

    #[inline]
    pub fn tables(&self, population: &Population, tile: u32) -> &TileTables {
        self.tiles[tile as usize].get_or_init(|| TileTables::new(self, population, tile))
    }
}

/// The contacts of a batch that wait for each kind of proposal.
#[derive(Default)]
pub struct Queues {
    by_ring: [Vec<Position>; 2],
    by_exact_table: Vec<Position>,
    /// A source, and an index into its tile's far tables.
    far: [Vec<(Position, u32)>; 2],
    /// A source, the power of two of a block's side, and the block's outcome in the far table.
    far_blocks: Vec<(Position, u16, u16)>,
    rejected: Vec<Position>,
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
        self.enqueue(sources, queues);
        loop {
            self.propose_by_exact_tables(queues, targets);
            while !queues.by_ring[0].is_empty() {
                self.propose_by_rings(queues, targets);
            }
            while !queues.far[0].is_empty() {
                self.draw_far_blocks(queues);
            }
            self.propose_in_far_blocks(queues, targets);
            if queues.rejected.is_empty() {
                return;
            }
            let mut rejected = std::mem::take(&mut queues.rejected);
            self.enqueue(&rejected, queues);
            rejected.clear();
            queues.rejected = rejected;
        }
    }

    fn enqueue(&self, sources: &[Position], Queues { by_ring: [by_ring, _], by_exact_table, .. }: &mut Queues) {
        if self.tables.exact_of.is_empty() {
            return by_ring.extend_from_slice(sources);
        }
        let (mut by_ring, mut exact) =
            (Appender::new(by_ring, sources.len()), Appender::new(by_exact_table, sources.len()));
        for &source in sources {
            let is_crowded = self.tables.exact_of[usize::from(self.scatter.tiling.cell_of(source))] > 0;
            exact.push_if(is_crowded, source);
            by_ring.push_if(!is_crowded, source);
        }
    }

    fn propose_by_exact_tables(
        &mut self,
        Queues { by_exact_table: sources, far: [far, _], .. }: &mut Queues,
        targets: &mut Vec<Target>,
    ) {
        let (tables, tiling, count) = (self.tables, self.scatter.tiling, sources.len());
        let words = self.draws.many(self.backend, 3 * count, self.words).as_chunks().0;
        let (mut far, mut targets) = (Appender::new(far, count), Appender::new(targets, count));
        for (source, &[zone, offset, slot]) in sources.drain(..).zip(words) {
            let exact = &tables.exact[usize::from(tables.exact_of[usize::from(tiling.cell_of(source))])];
            let level = to_unit(zone) * if self.is_thinned { tables.max_weight } else { exact.total_weight };
            let position = add_offset(source, tables.aliases.draw(exact.table, offset));
            let slot = to_below(slot, self.population.at(position).into()) as u32;
            far.push_if(level < exact.far_weight, (source, exact.far));
            targets.push_if((level >= exact.far_weight) & (level < exact.total_weight), Target { position, slot });
        }
    }

    fn propose_by_rings(&mut self, Queues { by_ring, far: [far, _], .. }: &mut Queues, targets: &mut Vec<Target>) {
        by_ring.swap(0, 1);
        let ([again, sources], scatter, tables, population) = (by_ring, self.scatter, self.tables, self.population);
        let (count, size, bits) = (sources.len(), population.size, scatter.block_bits);
        let words = self.draws.many(self.backend, 3 * count, self.words).as_chunks().0;
        let (mut again, mut far, mut targets) =
            (Appender::new(again, count), Appender::new(far, count), Appender::new(targets, count));
        // The zones are the far one, the rings, and the source's own cell.
        let zone_tables: [_; RINGS + 2] = std::array::from_fn(|zone| {
            scatter.rings.get(zone.wrapping_sub(1)).map_or(Table::default(), |ring| ring.table)
        });
        for (source, &[zone, offset, slot]) in sources.drain(..).zip(words) {
            let (block, own_hosts) = (tables.block_of(source), population.at(source));
            let total = block.cumulative[RINGS] + f64::from(own_hosts);
            let level = to_unit(zone) * if self.is_thinned { tables.max_weight } else { total };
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
            far.push_if(zone == 0, (source, block.far));
            targets.push_if((zone > 0) & is_accepted, Target { position, slot });
            again.push_if((zone > 0) & !is_accepted & !self.is_thinned, source);
        }
    }

    /// Draws a block from each contact's far table, or else sends it on to the table of larger blocks.
    fn draw_far_blocks(&mut self, Queues { far, far_blocks, .. }: &mut Queues) {
        far.swap(0, 1);
        let ([further, contacts], tables) = (far, self.tables);
        let words = self.draws.many(self.backend, contacts.len(), self.words);
        let (mut further, mut blocks) = (Appender::new(further, words.len()), Appender::new(far_blocks, words.len()));
        for ((source, index), &word) in contacts.drain(..).zip(words) {
            let far = &tables.far[index as usize];
            let outcome = tables.aliases.draw(far.table, word);
            further.push_if(outcome == FURTHER, (source, far.parent));
            blocks.push_if(outcome != FURTHER, (source, far.bits as u16, outcome));
        }
    }

    fn propose_in_far_blocks(&mut self, Queues { far_blocks, rejected, .. }: &mut Queues, targets: &mut Vec<Target>) {
        let (staircase, count) = (&self.scatter.staircase, far_blocks.len());
        let words = self.draws.many(self.backend, 2 * count, self.words).as_chunks().0;
        let (mut rejected, mut targets) = (Appender::new(rejected, count), Appender::new(targets, count));
        for ((source, bits, outcome), &[host, level]) in far_blocks.drain(..).zip(words) {
            let bits = u32::from(bits);
            let own @ [own_row, own_column] = [source.y >> bits, source.x >> bits];
            let [row, column] = far_block(own, outcome);
            let block = self.population.level(bits).block(row, column);
            let (position, slot) = self.population.locate(block.first_host + to_below(host, block.hosts));
            let level = to_unit(level) * staircase.bound(gap(own_row, row, bits), gap(own_column, column, bits));
            let is_accepted = staircase.exceeds(position.y.abs_diff(source.y), position.x.abs_diff(source.x), level);
            targets.push_if(is_accepted, Target { position, slot });
            rejected.push_if(!is_accepted & !self.is_thinned, source);
        }
    }
}
