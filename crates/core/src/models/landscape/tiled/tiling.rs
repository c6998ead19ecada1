//! The division of a grid into square tiles, which are the units of memory and of parallel work.

use crate::{
    Size,
    models::landscape::population::{Population, Position},
};

/// Tiles are numbered in reading order, and so are the cells within a tile.
#[derive(Clone, Copy)]
pub struct Tiling {
    size: Size,
    /// The side of a tile is 2 to this power.
    bits: u32,
    /// The same for a row of a tile in memory, which is shorter on a narrow grid.
    row_bits: u32,
    tiles_per_row: u32,
}

impl Tiling {
    /// Tiles are as small as they can be while they hold enough hosts to outweigh their overhead.
    pub fn new(population: &Population) -> Self {
        const HOSTS_PER_TILE: u64 = 1 << 17;
        let size = population.size;
        let bits = (5..7).find(|bits| (population.total << (2 * bits)) / size.cells() >= HOSTS_PER_TILE).unwrap_or(7);
        let (row_bits, tiles_per_row) =
            (size.width.next_power_of_two().ilog2().min(bits), size.width.div_ceil(1 << bits) as u32);
        Self { size, bits, row_bits, tiles_per_row }
    }

    pub fn tiles(self) -> usize {
        self.size.height.div_ceil(1 << self.bits) * self.tiles_per_row as usize
    }

    pub fn cells_per_tile(self) -> usize {
        self.size.height.min(1 << self.bits) << self.row_bits
    }

    #[inline(always)]
    pub fn tile_of(self, position: Position) -> u32 {
        (position.y >> self.bits) * self.tiles_per_row + (position.x >> self.bits)
    }

    /// A cell's number within its tile.
    #[inline(always)]
    pub fn cell_of(self, position: Position) -> u16 {
        let mask = (1 << self.bits) - 1;
        ((position.y & mask) << self.row_bits | position.x & mask) as u16
    }

    /// The inverse of [`Self::cell_of`], for the tile with this corner.
    #[inline(always)]
    pub fn position(self, corner: Position, cell: u16) -> Position {
        Position {
            y: corner.y + (u32::from(cell) >> self.row_bits),
            x: corner.x + (u32::from(cell) & ((1 << self.row_bits) - 1)),
        }
    }

    /// The parts of a row of the grid that lie in each tile, with their first cells.
    #[inline(always)]
    pub fn split_row<T>(self, y: usize, row: &mut [T]) -> impl Iterator<Item = (Position, &mut [T])> {
        (0..).map(move |column| Position { y: y as u32, x: column << self.bits }).zip(row.chunks_mut(1 << self.bits))
    }

    /// The hosts of the tile with this corner.
    pub fn hosts_of(self, population: &Population, corner: Position) -> u64 {
        population.level(self.bits).block(corner.y >> self.bits, corner.x >> self.bits).hosts
    }

    /// A tile's first cell, and the row and column after its last.
    pub fn bounds(self, tile: u32) -> (Position, Position) {
        let [y, x] = [tile / self.tiles_per_row, tile % self.tiles_per_row].map(|at| at << self.bits);
        let end = |at: u32, side: usize| (at + (1 << self.bits)).min(side as u32);
        (Position { y, x }, Position { y: end(y, self.size.height), x: end(x, self.size.width) })
    }
}
