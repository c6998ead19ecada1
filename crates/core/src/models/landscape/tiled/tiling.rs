//! The division of a grid into square tiles, which are the units of memory and of parallel work.

use crate::{
    Size,
    models::landscape::{
        cell_set::CellWord,
        population::{Population, Position},
    },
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
        const ENOUGH_TILES: u64 = 16;
        let size = population.size;
        let bits = (5..7).find(|bits| (population.total << (2 * bits)) / size.cells() >= HOSTS_PER_TILE).unwrap_or(7);
        // With a byte for each count, a tile can have twice the side in the same memory.
        let is_doubled = !population.hosts_as_bytes.is_empty() && size.cells() >> (2 * bits + 2) >= ENOUGH_TILES;
        let bits = bits + u32::from(is_doubled);
        let (row_bits, tiles_per_row) =
            (size.width.next_power_of_two().ilog2().min(bits), size.width.div_ceil(1 << bits) as u32);
        Self { size, bits, row_bits, tiles_per_row }
    }

    pub fn tiles(self) -> usize {
        self.size.height.div_ceil(1 << self.bits) * self.tiles_per_row as usize
    }

    pub fn cells_per_row(self) -> usize {
        1 << self.row_bits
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

    /// The number of the cell at a wrapping offset from another, if that is in the same tile.
    #[inline(always)]
    pub fn shifted(self, cell: u16, offset: Position) -> usize {
        u32::from(cell).wrapping_add(offset.y << self.row_bits).wrapping_add(offset.x) as usize
    }

    /// The parts of a row of the grid that lie in each tile, with their first cells.
    #[inline(always)]
    pub fn split_row<T>(self, y: usize, row: &mut [T]) -> impl Iterator<Item = (Position, &mut [T])> {
        (0..).map(move |column| Position { y: y as u32, x: column << self.bits }).zip(row.chunks_mut(1 << self.bits))
    }

    /// Whether the cells within `reach` rows and columns of a word's lie in its tile, and among its 64 columns.
    #[inline(always)]
    pub fn has_room_around(self, CellWord { first, bits }: CellWord, reach: Position) -> bool {
        let (side, last_x) = (1 << self.bits, u64::BITS - 1 - bits.leading_zeros());
        let rows = (self.size.height as u32 - first.y).min(side - first.y % side);
        let columns = (self.size.width as u32 - first.x).min(side).min(u64::BITS);
        (first.y % side >= reach.y)
            & (reach.y < rows)
            & (bits.trailing_zeros() >= reach.x)
            & (last_x + reach.x < columns)
    }

    /// The parts of a word that lie in each tile.
    #[inline(always)]
    pub fn split_word(self, CellWord { first, bits }: CellWord) -> impl Iterator<Item = CellWord> {
        let mask = u64::MAX >> u64::BITS.saturating_sub(1 << self.bits);
        let part = move |x: u32| CellWord { first: Position { x: first.x + x, ..first }, bits: bits >> x & mask };
        (0..(u64::BITS >> self.bits).max(1)).map(move |index| part(index << self.bits))
    }

    /// Replaces `cells` by a tile's part of a whole `grid`, which is in reading order.
    pub fn copy_cells<T: Copy + Default>(self, tile: u32, grid: &[T], cells: &mut Vec<T>) {
        let (corner, end) = self.bounds(tile);
        cells.clear();
        for first in (corner.y..end.y).map(|y| Position { y, x: corner.x }) {
            cells.resize(self.cell_of(first).into(), T::default());
            cells.extend_from_slice(&grid[self.size.index(first.cell())..][..(end.x - corner.x) as usize]);
        }
        cells.resize(self.cells_per_tile(), T::default());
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
