//! How some rows of the grid are laid out so that the neighbours of a vector's cells are whole vectors too.
//!
//! The [`Fold`] gives each bit of a word a strip of columns. Here each lane of a vector gets a stack of rows in the
//! same way. So every bit of a vector has a small tile of the grid to itself, and a *spot* is the same cell of every
//! tile. Around the tiles lies a rim of copies from the tiles next to them, and only mending it takes any shifts.

use std::ops::Range;

use super::{
    super::fold::Fold,
    bulk::room,
    grid::{Cells, Grid},
};
use crate::vector::{MAX_LANES, Simd, Words};

/// The width of the rim.
pub const RIM: usize = 2;

/// A row of the tiles, and a word of the fold.
pub type Spot = (usize, usize);

/// The rows of the grid that sheets hold. They make a torus of their own: the last lies above the first.
#[derive(Clone, Copy)]
pub struct Frame<S> {
    pub simd: S,
    pub fold: Fold,
    /// The rows of a tile.
    pub depth: usize,
    /// Whether its torus is the grid's.
    pub is_whole: bool,
    grid_height: usize,
    /// The first row. The rows may run off either end of the grid, and around it several times.
    top: isize,
}

impl<S: Simd> Frame<S> {
    /// A frame for `rows` and at least `halo` more on each side. It needs none where it can be the whole torus.
    pub fn around(simd: S, grid: Grid<'_>, rows: &Range<usize>, halo: usize) -> Self {
        let is_whole =
            rows.len() == grid.height && grid.height.is_multiple_of(S::LANES) && grid.height >= RIM * S::LANES;
        let depth = (rows.len() + if is_whole { 0 } else { 2 * halo }).div_ceil(S::LANES).max(RIM);
        let top = rows.start as isize - ((depth * S::LANES - rows.len()) / 2) as isize;
        Self { simd, fold: grid.fold, depth, is_whole, grid_height: grid.height, top }
    }

    #[inline(always)]
    pub fn words(self) -> usize {
        self.fold.words as usize
    }

    /// The spots of a tile, in reading order.
    #[inline(always)]
    pub fn spots(self) -> impl Iterator<Item = Spot> {
        let (mut next, words, depth) = ((0, 0), self.words(), self.depth);
        std::iter::from_fn(move || {
            let (row, word) = next;
            next = if word + 1 < words { (row, word + 1) } else { (row + 1, 0) };
            (row < depth).then_some((row, word))
        })
    }

    /// The bits of a spot that stand for cells. The others are unused, or a part of the rim.
    #[inline(always)]
    pub fn cells_in(self, (_, word): Spot) -> S::Words {
        self.simd.splat(self.fold.cells_in(word))
    }

    /// The row that a lane has in a row of the tiles, which may be off the grid.
    #[inline(always)]
    pub fn row(self, row: usize, lane: usize) -> isize {
        self.top + (lane * self.depth + row) as isize
    }

    /// The row of the grid that this stands for. A `row` in the rim below the last lane is one of the first lane's.
    #[inline(always)]
    pub fn grid_row(self, row: usize, lane: usize) -> usize {
        let y = if row < self.depth { self.row(row, lane) } else { self.row(row - self.depth, (lane + 1) % S::LANES) };
        if (y as usize) < self.grid_height { y as usize } else { y.rem_euclid(self.grid_height as isize) as usize }
    }

    /// Writes out `rows`, in the order of the grid, with what `make` gives for each spot.
    #[inline(always)]
    pub fn unload(
        self,
        rows: Range<isize>,
        out: &mut Vec<Cells>,
        lanes: &mut Vec<Lanes>,
        make: impl Fn(Spot) -> Cells<S::Words>,
    ) {
        let (lanes, words) = (room(lanes, self.words()), self.words());
        out.resize(rows.len() * words, Cells::default());
        for row in 0..self.depth {
            for (word, lanes) in lanes.iter_mut().enumerate() {
                for (part, vector) in riffle(make((row, word)), 4).into_iter().enumerate() {
                    vector.store(&mut lanes.as_flattened_mut()[part * S::LANES..]);
                }
            }
            for lane in (0..S::LANES).filter(|&lane| rows.contains(&self.row(row, lane))) {
                let out = &mut out[(self.row(row, lane) - rows.start) as usize * words..];
                out.iter_mut().zip(&*lanes).for_each(|(cells, lanes)| *cells = lanes[lane]);
            }
        }
    }

    /// Gives each tile the bits of the tile to its left.
    #[inline(always)]
    pub fn moved_right(self, tiles: S::Words) -> S::Words {
        let last = self.fold.strips - 1;
        tiles.shl(1) | tiles.shr(last) & self.simd.splat(1)
    }

    /// Gives each tile the bits of the tile to its right.
    #[inline(always)]
    pub fn moved_left(self, tiles: S::Words) -> S::Words {
        let last = self.fold.strips - 1;
        self.simd.splat(1 << last).select(tiles.shl(last), tiles.shr(1))
    }

    #[inline(always)]
    pub fn wide_tiles(self) -> S::Words {
        self.simd.splat(self.fold.cells_in(self.words() - 1))
    }
}

/// One spot's cells, lane by lane.
pub type Lanes = [Cells; MAX_LANES];

/// Cuts the words of four vectors into so many piles, and takes from the piles in turn.
#[inline(always)]
pub fn riffle<W: Words>(mut vectors: [W; 4], piles: usize) -> [W; 4] {
    for _ in 0..piles.ilog2() {
        let ([a, b], [c, d]) = (vectors[0].interleave(vectors[2]), vectors[1].interleave(vectors[3]));
        vectors = [a, b, c, d];
    }
    vectors
}
