//! Scattering: finding the host that each of a source's contacts reaches, by exact rejection sampling.
//!
//! The target is a host of cell i with weight Kᵢⱼ. A *proposal* draws a host under an upper bound of that weight, and is
//! accepted with the true ratio, so no normalising sum is needed (Sellman et al. 2018, doi:10.1371/journal.pcbi.1006086).
//! The grid around a source has two zones. The *near* one is the 5 × 5 smallest blocks around the source's own. The *far*
//! one is ever larger blocks of the quadtree: a block is drawn by its hosts times the kernel at its nearest point, and
//! then a random host in it.
//!
//! - Under [`frequency`] mixing, a rejected contact is proposed again.
//! - Under [`density`] mixing it is dropped, which thins a Poisson process. An [`even`] map needs no quadtree for that.
//!
//! Contacts are processed in batches, one kind of proposal at a time, so that their cache misses overlap.

mod alias;
pub mod density;
pub mod even;
mod far;
pub mod frequency;
pub mod offset;
mod tile_tables;

use std::sync::OnceLock;

use alias::{AliasTables, Table};
use offset::{NO_OFFSET, OFFSETS};
use tile_tables::{FAR_SIDE, TileTables};

use super::{
    kernel::{Kernel, Staircase},
    population::{Population, Position, Source},
    tiled::Tiling,
};
use crate::models::definition::Mixing;

/// The near zone reaches this many blocks beyond the source's own.
const NEAR_BLOCKS: u32 = 2;
const RINGS: usize = 4;
/// A block with fewer hosts makes too few contacts to pay for a table of its near zone.
const MIN_CROWDED_HOSTS: u64 = 64;
/// The outcomes of all such tables together.
const MAX_NEAR_OUTCOMES: u64 = 1 << 24;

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
    /// The cells that contacts have reached, whose slots are still to be drawn.
    reached: Vec<Position>,
}

/// Starts a round, and returns the queue of the next round and that of this one.
fn next_round<T>(pair: &mut [Vec<T>; 2]) -> (&mut Vec<T>, &[T]) {
    pair.swap(0, 1);
    let [next, current] = pair;
    next.clear();
    (next, current)
}

/// The offsets within a square, without those of a smaller one, by their weights.
struct Ring {
    radius: u32,
    table: Table,
    weight: f64,
}

/// The tables of one kernel and one kind of mixing.
pub struct Scatter {
    tiling: Tiling,
    mixing: Mixing,
    /// The side of the smallest blocks is 2 to this power.
    block_bits: u32,
    /// A block with at least this many hosts may have a table of its near zone.
    crowded_hosts: u64,
    /// From the outermost in.
    rings: [Ring; RINGS],
    /// All rings and the source's own cell.
    square: Ring,
    ring_aliases: AliasTables,
    /// The kernel at each offset of the near zone.
    near_weights: Box<[f64; OFFSETS]>,
    /// For each offset from a block's corner, the kernel at the distance from the block's nearest cell.
    near_bounds: Box<[f64; OFFSETS]>,
    staircase: Staircase,
    tiles: Vec<OnceLock<TileTables>>,
}

/// Everything that the sources of one tile need to find their targets.
#[derive(Clone, Copy)]
pub struct Neighborhood<'a> {
    scatter: &'a Scatter,
    tables: &'a TileTables,
    population: &'a Population,
}

impl Neighborhood<'_> {
    /// Whether a cell, which may be outside the grid, is in the source's near zone.
    #[inline(always)]
    fn is_near(&self, source: Position, cell: Position) -> bool {
        let (bits, size) = (self.scatter.block_bits, self.population.size);
        let is_near = |at: u32, own: u32, end: usize| {
            (at < end as u32) & ((at >> bits).wrapping_sub(own >> bits).wrapping_add(NEAR_BLOCKS) <= 2 * NEAR_BLOCKS)
        };
        is_near(cell.y, source.y, size.height) & is_near(cell.x, source.x, size.width)
    }
}

/// Small blocks make for tighter bounds, which only crowded cells need, but for more tables.
fn block_bits(occupied: u64, most_hosts: f64) -> u32 {
    if occupied <= 1 << 21 && most_hosts >= 64.0 { 2 } else { 3 }
}

fn near_cells(block_bits: u32) -> u64 {
    u64::from((2 * NEAR_BLOCKS + 1) << block_bits).pow(2)
}

impl Scatter {
    pub fn memory(source: &Source) -> u64 {
        let bits = block_bits(source.occupied(), source.most());
        let blocks = (source.size.cells() >> (2 * bits)).min(source.occupied()) + 1;
        let crowded = blocks.min(source.total() as u64 / MIN_CROWDED_HOSTS);
        let outcomes = blocks * u64::from(FAR_SIDE * FAR_SIDE) + (crowded * near_cells(bits)).min(MAX_NEAR_OUTCOMES);
        outcomes * AliasTables::BYTES_PER_OUTCOME
    }

    pub fn new(kernel: Kernel, mixing: Mixing, population: &Population, tiling: Tiling) -> Self {
        let (size, block_bits) =
            (population.size, block_bits(population.occupied.len() as u64, population.most.into()));
        let (side, reach) = (1 << block_bits, ((NEAR_BLOCKS as i32 + 1) << block_bits) - 1);
        let by_offset = |distance: &dyn Fn(i32) -> i32| {
            Box::new(std::array::from_fn(|offset| match offset::decode(offset).map(distance) {
                [rows, columns] if rows.max(columns) <= reach => kernel.at(rows as u32, columns as u32),
                _ => 0.0,
            }))
        };
        let (near_weights, near_bounds) = (by_offset(&i32::abs), by_offset(&|at| (-at).max(at + 1 - side).max(0)));
        let mut ring_aliases = AliasTables::new(NO_OFFSET);
        let mut ring = |radius: i32, inner: i32| {
            let offsets = (0..OFFSETS).filter(|&offset| {
                let [rows, columns] = offset::decode(offset).map(i32::abs);
                let fits = (rows as usize) < size.height && (columns as usize) < size.width;
                fits && (inner + 1..=radius).contains(&rows.max(columns))
            });
            let (table, weight) = ring_aliases.add(&mut offsets.map(|at| (at as u16, near_weights[at])).collect());
            Ring { radius: radius as u32, table, weight }
        };
        let radii = [reach, 2 * side, side, side / 2, 0];
        let (rings, square) = (std::array::from_fn(|index| ring(radii[index], radii[index + 1])), ring(reach, -1));
        let (mut crowded_hosts, blocks) = (MIN_CROWDED_HOSTS, &population.level(block_bits).blocks);
        let crowded_blocks = |least: u64| blocks.iter().filter(|block| block.hosts >= least).count() as u64;
        while crowded_blocks(crowded_hosts) * near_cells(block_bits) > MAX_NEAR_OUTCOMES {
            crowded_hosts += crowded_hosts / 2;
        }
        let (staircase, tiles) = (Staircase::new(kernel, size), (0..tiling.tiles()).map(|_| OnceLock::new()).collect());
        Self {
            tiling,
            mixing,
            block_bits,
            crowded_hosts,
            rings,
            square,
            ring_aliases,
            near_weights,
            near_bounds,
            staircase,
            tiles,
        }
    }

    pub fn has_tables(&self, tile: u32) -> bool {
        self.tiles[tile as usize].get().is_some()
    }

    /// Builds the tile's tables when they are first needed.
    #[inline]
    pub fn neighborhood<'a>(&'a self, population: &'a Population, tile: u32) -> Neighborhood<'a> {
        let tables = self.tiles[tile as usize].get_or_init(|| TileTables::new(self, population, tile));
        Neighborhood { scatter: self, tables, population }
    }
}
