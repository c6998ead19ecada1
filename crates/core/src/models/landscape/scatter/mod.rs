//! Scattering: finding the host that each of a source's contacts reaches, by exact rejection sampling.
//!
//! The target is a host of cell i with weight Kᵢⱼ. A *proposal* draws a host under an upper bound of that weight, and is
//! accepted with the true ratio, so no normalising sum is needed (Sellman et al. 2018, doi:10.1371/journal.pcbi.1006086).
//! Under frequency mixing a rejected contact is proposed again. Under density mixing it is dropped, which thins a
//! Poisson process. The grid around a source has two zones:
//!
//! - **Near**: the 5 × 5 smallest blocks around the source's own. A crowded block has a table of these cells, by their
//!   hosts times the kernel at the block's nearest point. Other sources draw an offset from one of a few square *rings*,
//!   and a slot below the most hosts that a cell of that ring has. They reach the host in that slot, if there is one.
//! - **Far**: ever larger blocks of the quadtree. A block is drawn by its hosts times the kernel at its nearest point,
//!   and then a random host in it.
//!
//! Contacts are processed in batches, one kind of proposal at a time, which [`placer`] does.

mod alias;
mod placer;
mod tile_tables;

use std::sync::OnceLock;

use alias::{AliasTables, Table};
pub use placer::{Placer, Queues, Target};
use tile_tables::{FAR_SIDE, TileTables};

use super::{
    kernel::{Kernel, Staircase},
    population::{Population, Position, Source},
    tiled::Tiling,
};

/// The near zone reaches this many blocks beyond the source's own.
const NEAR_BLOCKS: u32 = 2;
const RINGS: usize = 4;
/// The near zone reaches fewer cells than 2 to this power.
const NEAR_ROW_BITS: u32 = 5;
/// A block with fewer hosts makes too few contacts to pay for a table of its near zone.
const MIN_CROWDED_HOSTS: u64 = 64;
/// The outcomes of all such tables together.
const MAX_NEAR_OUTCOMES: u64 = 1 << 24;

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
    /// A block with at least this many hosts may have a table of its near zone.
    crowded_hosts: u64,
    /// From the outermost in.
    rings: [Ring; RINGS],
    ring_aliases: AliasTables,
    /// The kernel for each number of rows and columns in the near zone.
    near_weights: Vec<f64>,
    /// For each byte of an offset from a block's corner, the cells from the block along that axis.
    gaps: [u8; 256],
    staircase: Staircase,
    tiles: Vec<OnceLock<TileTables>>,
}

/// Small blocks make for tighter bounds, which only crowded cells need, but for more tables.
fn block_bits(occupied: u64, most_hosts: f64) -> u32 {
    if occupied <= 1 << 21 && most_hosts >= 64.0 { 2 } else { 3 }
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
        let crowded = blocks.min(source.total() as u64 / MIN_CROWDED_HOSTS);
        let outcomes = blocks * u64::from(FAR_SIDE * FAR_SIDE) + (crowded * near_cells(bits)).min(MAX_NEAR_OUTCOMES);
        outcomes * AliasTables::BYTES_PER_OUTCOME
    }

    pub fn new(kernel: Kernel, population: &Population, tiling: Tiling) -> Self {
        let block_bits = block_bits(population.occupied.len() as u64, population.most.into());
        let radii = [((NEAR_BLOCKS + 1) << block_bits) - 1, 2 << block_bits, 1 << block_bits, 1 << (block_bits - 1), 0];
        let near_weights =
            (0..1 << (2 * NEAR_ROW_BITS)).map(|at| kernel.at(at >> NEAR_ROW_BITS, at % (1 << NEAR_ROW_BITS))).collect();
        let gap = |offset: i32| (-offset).max(offset + 1 - (1 << block_bits)).clamp(0, radii[0] as i32) as u8;
        let gaps = std::array::from_fn(|byte| gap((byte as i8).into()));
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
        let (mut crowded_hosts, blocks) = (MIN_CROWDED_HOSTS, &population.level(block_bits).blocks);
        while blocks.iter().filter(|block| block.hosts >= crowded_hosts).count() as u64 * near_cells(block_bits)
            > MAX_NEAR_OUTCOMES
        {
            crowded_hosts += crowded_hosts / 2;
        }
        let (staircase, tiles) =
            (Staircase::new(kernel, population.size), (0..tiling.tiles()).map(|_| OnceLock::new()).collect());
        Self { tiling, block_bits, crowded_hosts, rings, ring_aliases, near_weights, gaps, staircase, tiles }
    }

    #[inline(always)]
    fn near_weight(&self, rows: u32, columns: u32) -> f64 {
        self.near_weights[((rows << NEAR_ROW_BITS) + columns) as usize]
    }

    /// The kernel between a block's nearest cell and the cell at this offset from the block's corner.
    #[inline(always)]
    fn near_bound(&self, offset: u16) -> f64 {
        let [rows, columns] = offset.to_le_bytes().map(|byte| self.gaps[usize::from(byte)].into());
        self.near_weight(rows, columns)
    }

    pub fn has_tables(&self, tile: u32) -> bool {
        self.tiles[tile as usize].get().is_some()
    }

    #[inline]
    pub fn tables(&self, population: &Population, tile: u32) -> &TileTables {
        self.tiles[tile as usize].get_or_init(|| TileTables::new(self, population, tile))
    }
}
