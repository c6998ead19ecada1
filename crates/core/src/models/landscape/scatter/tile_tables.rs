//! The proposal tables for the sources of one tile. [`super`] describes the zones that they cover.

use super::{
    NEAR_BLOCKS, RINGS, Scatter,
    alias::{AliasTables, Table},
    offset::{self, FURTHER, NO_TABLE},
};
use crate::{
    models::{
        definition::Mixing,
        landscape::population::{Population, Position},
    },
    vector::prefetch,
};

/// A far table lists the children of the blocks that are near the parent of the source's block.
pub const FAR_SIDE: u32 = 2 * (2 * NEAR_BLOCKS + 1);

/// The tables that the sources in one of the smallest blocks share.
#[derive(Clone, Copy, Default)]
pub struct SourceBlock {
    /// The block's own table of the near zone, if that is tighter than the rings.
    pub near: Table,
    /// An index into [`TileTables::far`].
    pub far: u32,
}

/// The proposals by rings for the sources in one of the smallest blocks.
#[derive(Clone, Copy, Default)]
pub struct RingBounds {
    /// The running total of the proposals' weights: the far zone, and then the rings from the outermost in.
    pub cumulative: [f64; RINGS + 1],
    /// For the same zones, the most hosts that a cell there has. The far zone has no such bound.
    pub most_hosts: [u32; RINGS + 1],
}

#[derive(Clone, Copy, Default)]
pub struct FarTable {
    pub table: Table,
    /// The side of the table's blocks is 2 to this power.
    pub bits: u32,
    pub parent: u32,
    pub weight: f64,
}

pub struct TileTables {
    pub aliases: AliasTables,
    /// In reading order within the tile, as is `rings`, which only frequency mixing has.
    blocks: Vec<SourceBlock>,
    rings: Vec<RingBounds>,
    /// The first entry stands for no table.
    pub far: Vec<FarTable>,
    pub has_near_tables: bool,
    /// The hosts of the fullest cell in any source's near zone.
    pub most_near_hosts: u32,
    /// The highest total weight of any source's far proposals.
    pub most_far_weight: f64,
    /// Under frequency mixing, the total weight of near proposals, summed over the smallest blocks.
    total_near_weight: f64,
    blocks_per_row: u32,
    corner: Position,
    block_bits: u32,
}

impl TileTables {
    pub fn new(scatter: &Scatter, population: &Population, tile: u32) -> Self {
        let ((corner, end), block_bits) = (scatter.tiling.bounds(tile), scatter.block_bits);
        let mut tables = Self {
            aliases: AliasTables::new(NO_TABLE),
            blocks: Vec::new(),
            rings: Vec::new(),
            far: vec![FarTable::default()],
            has_near_tables: false,
            most_near_hosts: most_hosts_around(population, corner, end, scatter.square.radius),
            most_far_weight: 0.0,
            total_near_weight: 0.0,
            blocks_per_row: (end.x - corner.x).div_ceil(1 << block_bits),
            corner,
            block_bits,
        };
        for (index, far) in (0..).zip(tables.add_far_tables(scatter, population, end)) {
            let [y, x] = [index / tables.blocks_per_row, index % tables.blocks_per_row].map(|at| at << block_bits);
            let (first, far_weight) = (Position { y: corner.y + y, x: corner.x + x }, tables.far[far as usize].weight);
            let near = match scatter.mixing {
                Mixing::Frequency => tables.add_near_proposals(scatter, population, first, far_weight),
                Mixing::Density => Table::default(),
            };
            tables.most_far_weight = tables.most_far_weight.max(far_weight);
            tables.blocks.push(SourceBlock { near, far });
        }
        tables.aliases.shrink_to_fit();
        tables
    }

    #[inline(always)]
    fn index_of(&self, source: Position) -> usize {
        let [row, column] = [source.y - self.corner.y, source.x - self.corner.x].map(|at| at >> self.block_bits);
        (row * self.blocks_per_row + column) as usize
    }

    #[inline(always)]
    pub fn block_of(&self, source: Position) -> &SourceBlock {
        &self.blocks[self.index_of(source)]
    }

    #[inline(always)]
    pub fn rings_of(&self, source: Position) -> &RingBounds {
        &self.rings[self.index_of(source)]
    }

    #[inline(always)]
    pub fn prefetch_rings(&self, population: &Population, source: Position) {
        prefetch(&self.rings, self.index_of(source));
        prefetch(&population.hosts, population.size.index(source.cell()));
    }

    /// Adds the far tables of every level, and returns those of the smallest blocks in reading order.
    fn add_far_tables(&mut self, scatter: &Scatter, population: &Population, end: Position) -> Vec<u32> {
        let (corner, mut parents, mut outcomes) = (self.corner, vec![0], Vec::new());
        let span = |first: u32, end: u32, bits: u32| first >> bits..((end - 1) >> bits) + 1;
        for bits in (self.block_bits..=population.top_bits().max(self.block_bits)).rev() {
            let (level, parent_columns, mut own) =
                (population.level(bits), span(corner.x, end.x, bits + 1), Vec::new());
            for (row, column) in
                span(corner.y, end.y, bits).flat_map(|row| span(corner.x, end.x, bits).map(move |column| (row, column)))
            {
                if level.block(row, column).hosts == 0 {
                    own.push(0);
                    continue;
                }
                let parent_row = row / 2 - (corner.y >> (bits + 1));
                let parent =
                    parents[(parent_row * parent_columns.len() as u32 + column / 2 - parent_columns.start) as usize];
                for outcome in 0..(FAR_SIDE * FAR_SIDE) as u16 {
                    let [to_row, to_column] = far_block([row, column], outcome);
                    let is_far = row.abs_diff(to_row).max(column.abs_diff(to_column)) > NEAR_BLOCKS;
                    if to_row < level.rows && to_column < level.columns && is_far {
                        let bound = scatter.staircase.bound(gap(row, to_row, bits), gap(column, to_column, bits));
                        outcomes.push((outcome, level.block(to_row, to_column).hosts as f64 * bound));
                    }
                }
                outcomes.push((FURTHER, self.far[parent as usize].weight));
                let (table, weight) = self.aliases.add(&mut outcomes);
                own.push(self.far.len() as u32);
                self.far.push(FarTable { table, bits, parent, weight });
            }
            parents = own;
        }
        parents
    }

    /// Adds the rings of the block at `corner`, and returns its table of the near zone.
    fn add_near_proposals(
        &mut self,
        scatter: &Scatter,
        population: &Population,
        corner: Position,
        far_weight: f64,
    ) -> Table {
        let (bits, mut rings) = (self.block_bits, RingBounds { cumulative: [far_weight; _], most_hosts: [0; _] });
        let hosts = population.level(bits).block(corner.y >> bits, corner.x >> bits).hosts;
        let end = Position { y: corner.y + (1 << bits), x: corner.x + (1 << bits) };
        for (zone, ring) in (1..).zip(&scatter.rings) {
            if hosts > 0 && ring.weight > 0.0 {
                rings.most_hosts[zone] = most_hosts_around(population, corner, end, ring.radius);
            }
            rings.cumulative[zone] = rings.cumulative[zone - 1] + ring.weight * f64::from(rings.most_hosts[zone]);
        }
        self.rings.push(rings);
        let (mut table, mut weight) = (Table::default(), rings.cumulative[RINGS]);
        if hosts >= scatter.crowded_hosts {
            let mut outcomes = near_outcomes(scatter, population, corner);
            outcomes.push((FURTHER, far_weight));
            let by_rings = weight + f64::from(most_hosts_around(population, corner, end, 0));
            if outcomes.iter().map(|outcome| outcome.1).sum::<f64>() < by_rings {
                (table, weight) = self.aliases.add(&mut outcomes);
                self.has_near_tables = true;
            }
        }
        self.total_near_weight += weight - far_weight;
        table
    }

    /// Roughly the proposals that a contact needs under frequency mixing, in a tile with so many hosts.
    pub fn proposals_per_contact(&self, scatter: &Scatter, hosts: u64) -> f64 {
        let accepted = scatter.square.weight * hosts as f64 / f64::from(1 << (2 * self.block_bits));
        (self.total_near_weight / accepted).clamp(1.0, 30.0)
    }
}

/// The hosts of the fullest cell within `radius` rows and columns of the rectangle from `corner` up to `end`.
fn most_hosts_around(population: &Population, corner: Position, end: Position, radius: u32) -> u32 {
    let size = population.size;
    let around = |at: u32, end: u32, last: usize| at.saturating_sub(radius) as usize..last.min((end + radius) as usize);
    let row = |y: usize| &population.hosts[y * size.width..][around(corner.x, end.x, size.width)];
    around(corner.y, end.y, size.height)
        .map(|y| row(y).iter().fold(0, |most, &hosts| most.max(hosts)))
        .fold(0, u32::max)
}

/// The near cells of the block at `corner`, by their offsets from that, with their hosts times the kernel's bound.
fn near_outcomes(scatter: &Scatter, population: &Population, corner: Position) -> Vec<(u16, f64)> {
    let (side, size) = (1 << scatter.block_bits, population.size);
    let near =
        |at: u32, end: usize| at.saturating_sub(NEAR_BLOCKS * side)..(at + (NEAR_BLOCKS + 1) * side).min(end as u32);
    let mut outcomes = Vec::with_capacity(super::near_cells(scatter.block_bits) as usize + 1);
    for y in near(corner.y, size.height) {
        outcomes.extend(near(corner.x, size.width).map(|x| {
            let offset = offset::encode(y as i32 - corner.y as i32, x as i32 - corner.x as i32);
            (offset, scatter.near_bounds[usize::from(offset)] * f64::from(population.at(Position { y, x })))
        }));
    }
    outcomes
}

/// The row and column of the block that an outcome of a far table stands for. They wrap around above and left of the grid.
#[inline(always)]
pub fn far_block([row, column]: [u32; 2], outcome: u16) -> [u32; 2] {
    let place = |own: u32, offset: u32| ((own & !1) + offset).wrapping_sub(2 * NEAR_BLOCKS);
    [place(row, u32::from(outcome) / FAR_SIDE), place(column, u32::from(outcome) % FAR_SIDE)]
}

/// The least number of cells between two blocks along one axis.
#[inline(always)]
pub fn gap(one: u32, other: u32, bits: u32) -> u32 {
    ((one.abs_diff(other) << bits) + 1).saturating_sub(1 << bits)
}
