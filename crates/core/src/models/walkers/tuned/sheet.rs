//! Planes of bits in the tiles of a [`Frame`], and the rims that join the tiles.

use std::ops::{Deref, DerefMut, Index, IndexMut};

use super::{
    bulk::{room, unrolled},
    frame::{Frame, Lanes, RIM, Spot, riffle},
    grid::Grid,
};
use crate::{
    geometry::Geometry,
    vector::{Simd, Words},
};

/// `N` planes of a [`Frame`].
pub(crate) struct Sheet<S: Simd, const N: usize> {
    spots: Vec<[S::Words; N]>,
    stride: usize,
}

impl<S: Simd, const N: usize> Default for Sheet<S, N> {
    fn default() -> Self {
        Self { spots: Vec::new(), stride: 0 }
    }
}

impl<S: Simd, const N: usize> Sheet<S, N> {
    /// Makes room for a frame. The spots hold anything.
    #[inline(always)]
    pub fn fit(&mut self, frame: Frame<S>) {
        self.stride = frame.words() + 2 * RIM;
        let spots = self.stride * (frame.depth + 2 * RIM);
        if self.spots.len() < spots {
            self.spots.resize(spots, [frame.simd.splat(0); N]);
        }
    }

    /// A row of the tiles with the rows around it.
    #[inline(always)]
    pub fn near(&self, frame: Frame<S>, row: usize) -> Near<&[[S::Words; N]]> {
        let stride = frame.words() + 2 * RIM;
        let (a, rest) = self.spots[row * stride..].split_at(stride);
        let (b, rest) = rest.split_at(stride);
        let (c, rest) = rest.split_at(stride);
        let (d, rest) = rest.split_at(stride);
        Near([a, b, c, d, &rest[..stride]])
    }

    #[inline(always)]
    pub fn near_mut(&mut self, frame: Frame<S>, row: usize) -> Near<&mut [[S::Words; N]]> {
        let stride = frame.words() + 2 * RIM;
        let (a, rest) = self.spots[row * stride..].split_at_mut(stride);
        let (b, rest) = rest.split_at_mut(stride);
        let (c, rest) = rest.split_at_mut(stride);
        let (d, rest) = rest.split_at_mut(stride);
        Near([a, b, c, d, &mut rest[..stride]])
    }

    #[inline(always)]
    pub fn row_mut(&mut self, frame: Frame<S>, row: usize) -> &mut [[S::Words; N]] {
        &mut self.spots[(row + RIM) * self.stride + RIM..][..frame.words()]
    }

    /// Copies into the rim of each tile what lies there.
    #[inline(always)]
    pub fn mend(&mut self, frame: Frame<S>) {
        let (wide, stride) = (frame.wide_tiles(), self.stride);
        for row in self.spots.chunks_exact_mut(stride).skip(RIM).take(frame.depth) {
            // A narrow tile's rim begins a word sooner.
            let (last, end) = (stride - RIM - 1, stride - RIM);
            #[expect(clippy::needless_range_loop, reason = "it picks a plane in several spots")]
            for plane in 0..N {
                let (first, second) = (frame.moved_left(row[RIM][plane]), frame.moved_left(row[RIM + 1][plane]));
                row[0][plane] = frame.moved_right(wide.select(row[last - 1][plane], row[last - 2][plane]));
                row[1][plane] = frame.moved_right(wide.select(row[last][plane], row[last - 1][plane]));
                row[last][plane] = wide.select(row[last][plane], first);
                (row[end][plane], row[end + 1][plane]) = (wide.select(first, second), second);
            }
        }
        let (rim, tiles) = (RIM * stride * N, frame.depth * stride * N);
        let (above, rest) = self.spots.as_flattened_mut().split_at_mut(rim);
        let (tiles, below) = rest.split_at_mut(tiles);
        for (copy, last) in above.iter_mut().zip(&tiles[tiles.len() - rim..]) {
            *copy = last.rotated(S::LANES - 1);
        }
        for (copy, first) in below.iter_mut().zip(&tiles[..rim]) {
            *copy = first.rotated(1);
        }
    }

    /// Sets in each tile of a plane the bits that are set in the inner ring of another's rim.
    #[inline(always)]
    pub fn collect_rim(&mut self, frame: Frame<S>, plane: usize) {
        let (wide, stride, tile) = (frame.wide_tiles(), self.stride, frame.depth * self.stride);
        let spots = self.spots.as_mut_slice();
        for above in (RIM - 1) * stride..RIM * stride {
            let (first, last, below) = (above + stride, above + tile, above + tile + stride);
            spots[last][plane] = spots[last][plane] | spots[above][plane].rotated(1);
            spots[first][plane] = spots[first][plane] | spots[below][plane].rotated(S::LANES - 1);
        }
        for row in spots.chunks_exact_mut(stride).skip(RIM).take(frame.depth) {
            let last = stride - RIM - 1;
            let (left, right) =
                (frame.moved_left(row[RIM - 1][plane]), wide.select(row[last + 1][plane], row[last][plane]));
            row[RIM][plane] = row[RIM][plane] | frame.moved_right(right);
            row[last][plane] = row[last][plane] | left & wide;
            row[last - 1][plane] = row[last - 1][plane] | left & !wide;
        }
    }
}

impl<S: Simd> Sheet<S, 4> {
    /// Takes a copy of the grid.
    #[inline(always)]
    pub fn load(&mut self, frame: Frame<S>, grid: Grid<'_>, lanes: &mut Vec<Lanes>) {
        let (simd, lanes) = (frame.simd, room(lanes, frame.words()));
        self.fit(frame);
        for row in 0..frame.depth {
            for lane in 0..S::LANES {
                let cells = grid.row(frame.grid_row(row, lane));
                lanes.iter_mut().zip(cells).for_each(|(lanes, cells)| lanes[lane] = *cells);
            }
            for (word, lanes) in lanes.iter().enumerate() {
                let mut vectors = [simd.splat(0); 4];
                for (part, vector) in vectors.iter_mut().enumerate() {
                    *vector = simd.load(&lanes.as_flattened()[part * S::LANES..]);
                }
                self[(row, word)] = riffle(vectors, S::LANES);
            }
        }
        self.mend(frame);
    }
}

impl<S: Simd, const N: usize> Index<Spot> for Sheet<S, N> {
    type Output = [S::Words; N];

    #[inline(always)]
    fn index(&self, (row, word): Spot) -> &Self::Output {
        &self.spots[(row + RIM) * self.stride + word + RIM]
    }
}

impl<S: Simd, const N: usize> IndexMut<Spot> for Sheet<S, N> {
    #[inline(always)]
    fn index_mut(&mut self, (row, word): Spot) -> &mut Self::Output {
        &mut self.spots[(row + RIM) * self.stride + word + RIM]
    }
}

/// Five rows of a sheet, indexed by a word of the middle one and an offset `(dy, dx)` from there.
///
/// A kernel takes these once for each row, and then needs no arithmetic and no checks to reach a neighbour.
pub struct Near<Row>([Row; 2 * RIM + 1]);

/// The offset of a spot from itself.
pub const HERE: (isize, isize) = (0, 0);

impl<W: Words, const N: usize, Row: Deref<Target = [[W; N]]>> Near<Row> {
    /// What `plane` makes of each of the eight spots around one, in the order of [`Geometry::MOORE`].
    #[inline(always)]
    pub fn around(&self, word: usize, plane: impl Fn(&[W; N]) -> W) -> [W; 8] {
        let mut around = [self[(word, HERE)][0]; 8];
        unrolled!(index in [0 1 2 3 4 5 6 7] { around[index] = plane(&self[(word, Geometry::MOORE[index])]) });
        around
    }
}

impl<T, Row: Deref<Target = [T]>> Index<(usize, (isize, isize))> for Near<Row> {
    type Output = T;

    #[inline(always)]
    fn index(&self, (word, (dy, dx)): (usize, (isize, isize))) -> &T {
        &self.0[RIM.wrapping_add_signed(dy)][word..][..2 * RIM + 1][RIM.wrapping_add_signed(dx)]
    }
}

impl<T, Row: DerefMut<Target = [T]>> IndexMut<(usize, (isize, isize))> for Near<Row> {
    #[inline(always)]
    fn index_mut(&mut self, (word, (dy, dx)): (usize, (isize, isize))) -> &mut T {
        &mut self.0[RIM.wrapping_add_signed(dy)][word..][..2 * RIM + 1][RIM.wrapping_add_signed(dx)]
    }
}
