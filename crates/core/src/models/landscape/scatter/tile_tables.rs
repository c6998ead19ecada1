//! The proposal tables for the sources of one tile. [`super`] describes the zones that they cover.

use super::{
    NEAR_BLOCKS, RINGS, Scatter,
    alias::{AliasTables, Table},
    encode_offset,
};
use crate::models::landscape::population::{Population, Position};

/// A far table lists the children of the blocks that are near the parent of the source's block.
pub const FAR_SIDE: u32 = 2 * (2 * NEAR_BLOCKS + 1);
/// The outcome of a table that leads on to the next larger blocks.
pub const FURTHER: u16 = 0x8080;

/// What the sources in one of the smallest blocks share.
#[derive(Clone, Copy, Default)]
pub struct SourceBlock {
    /// The running total of the proposals' weights: the far zone, and then the rings from the outermost in.
    pub cumulative: [f64; RINGS + 1],
    /// For the same zones, the most hosts that a cell there has. The far zone has no such bound.
    pub most_hosts: [u32; RINGS + 1],
    /// An index into [`TileTables::far`].
    pub far: u32,
    /// The block's own table of the near zone, with its total weight, if that is tighter than the rings.
    pub near: Option<(Table, f64)>,
}

#[derive(Clone, Copy, Default)]
pub struct FarTable {
    pub table: Table,
    /// The side of the table's blocks is 2 to this power.
    pub bits: u32,
    pub parent: u32,
    weight: f64,
}

pub struct TileTables {
    pub aliases: AliasTables,
    /// In reading order within the tile.
    blocks: Vec<SourceBlock>,
    /// The first entry stands for no table.
    pub far: Vec<FarTable>,
    pub has_near_tables: bool,
    /// The highest total weight of any source's proposals.
    pub max_weight: f64,
    blocks_per_row: u32,
    corner: Position,
    block_bits: u32,
}

impl TileTables {
    pub fn new(scatter: &Scatter, population: &Population, tile: u32) -> Self {
        let (corner, end) = scatter.tiling.bounds(tile);
        let mut tables = Self {
            aliases: AliasTables::new(),
            blocks: Vec::new(),
            far: vec![FarTable::default()],
            has_near_tables: false,
            max_weight: 0.0,
            blocks_per_row: (end.x - corner.x).div_ceil(1 << scatter.block_bits),
            corner,
            block_bits: scatter.block_bits,
        };
        let (far, mut outcomes) = (tables.add_far_tables(scatter, population, end), Vec::new());
        for (index, far) in (0..).zip(far) {
            let [y, x] =
                [index / tables.blocks_per_row, index % tables.blocks_per_row].map(|at| at << scatter.block_bits);
            let first = Position { y: corner.y + y, x: corner.x + x };
            let mut block = tables.source_block(scatter, population, first, far);
            let own = population
                .level(scatter.block_bits)
                .block(first.y >> scatter.block_bits, first.x >> scatter.block_bits);
            let fullest =
                own.cells.clone().map(|index| population.at(population.occupied[index as usize].position)).max();
            let by_rings = block.cumulative[RINGS] + f64::from(fullest.unwrap_or(0));
            if own.hosts >= scatter.crowded_hosts {
                near_outcomes(scatter, population, first, &mut outcomes);
                outcomes.push((FURTHER, block.cumulative[0]));
                let is_tighter = outcomes.iter().map(|outcome| outcome.1).sum::<f64>() < by_rings;
                block.near = is_tighter.then(|| tables.aliases.add(&mut outcomes));
                tables.has_near_tables |= is_tighter;
            }
            tables.max_weight = tables.max_weight.max(block.near.map_or(by_rings, |(_, weight)| weight));
            tables.blocks.push(block);
        }
        tables.aliases.shrink_to_fit();
        tables
    }

    #[inline(always)]
    pub fn block_of(&self, source: Position) -> &SourceBlock {
        let [row, column] = [source.y - self.corner.y, source.x - self.corner.x].map(|at| at >> self.block_bits);
        &self.blocks[(row * self.blocks_per_row + column) as usize]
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

    fn source_block(&self, scatter: &Scatter, population: &Population, corner: Position, far: u32) -> SourceBlock {
        let mut block = SourceBlock { far, cumulative: [self.far[far as usize].weight; _], ..SourceBlock::default() };
        let (size, side) = (population.size, 1 << self.block_bits);
        for (zone, ring) in (1..).zip(&scatter.rings) {
            let around = |at: u32, end: usize| {
                at.saturating_sub(ring.radius) as usize..end.min((at + side + ring.radius) as usize)
            };
            let most_in_row = |y: usize| {
                population.hosts[y * size.width..][around(corner.x, size.width)]
                    .iter()
                    .fold(0, |most, &hosts| most.max(hosts))
            };
            if far > 0 && ring.weight > 0.0 {
                block.most_hosts[zone] = around(corner.y, size.height).map(most_in_row).fold(0, u32::max);
            }
            block.cumulative[zone] = block.cumulative[zone - 1] + ring.weight * f64::from(block.most_hosts[zone]);
        }
        block
    }
}

/// Lists the near cells of the block at `corner`, by their offsets from that, with their hosts times the kernel's bound.
fn near_outcomes(scatter: &Scatter, population: &Population, corner: Position, outcomes: &mut Vec<(u16, f64)>) {
    let (side, size) = (1 << scatter.block_bits, population.size);
    let near =
        |at: u32, end: usize| at.saturating_sub(NEAR_BLOCKS * side)..(at + (NEAR_BLOCKS + 1) * side).min(end as u32);
    outcomes.clear();
    for y in near(corner.y, size.height) {
        outcomes.extend(near(corner.x, size.width).map(|x| {
            let offset = encode_offset(y as i32 - corner.y as i32, x as i32 - corner.x as i32);
            (offset, scatter.near_bound(offset) * f64::from(population.at(Position { y, x })))
        }));
    }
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
