//! Bit planes in the [`Subgrids`] layout, the halo exchange between subgrids, and access to neighbours.

use std::ops::{Deref, DerefMut, Index, IndexMut};

use super::{
    compaction::reuse,
    grid::Grid,
    subgrids::{HALO, LocalIndex, Staging, Subgrids, perfect_shuffle},
};
use crate::{
    geometry::Geometry,
    vector::{Simd, Words},
};

/// `N` bit planes, interleaved, with their halos.
pub(crate) struct Planes<S: Simd, const N: usize> {
    data: Vec<[S::Words; N]>,
    stride: usize,
}

impl<S: Simd, const N: usize> Default for Planes<S, N> {
    fn default() -> Self {
        Self { data: Vec::new(), stride: 0 }
    }
}

impl<S: Simd, const N: usize> Planes<S, N> {
    /// Makes room for `subgrids`, and leaves the contents unspecified.
    #[inline(always)]
    pub fn resize(&mut self, subgrids: Subgrids<S>) {
        self.stride = subgrids.words() + 2 * HALO;
        let len = self.stride * (subgrids.height + 2 * HALO);
        if self.data.len() < len {
            self.data.resize(len, [subgrids.simd.splat(0); N]);
        }
    }

    #[inline(always)]
    pub fn stencil(&self, subgrids: Subgrids<S>, row: usize) -> Stencil<&[[S::Words; N]]> {
        let stride = subgrids.words() + 2 * HALO;
        let (a, rest) = self.data[row * stride..].split_at(stride);
        let (b, rest) = rest.split_at(stride);
        let (c, rest) = rest.split_at(stride);
        let (d, rest) = rest.split_at(stride);
        Stencil([a, b, c, d, &rest[..stride]])
    }

    #[inline(always)]
    pub fn stencil_mut(&mut self, subgrids: Subgrids<S>, row: usize) -> Stencil<&mut [[S::Words; N]]> {
        let stride = subgrids.words() + 2 * HALO;
        let (a, rest) = self.data[row * stride..].split_at_mut(stride);
        let (b, rest) = rest.split_at_mut(stride);
        let (c, rest) = rest.split_at_mut(stride);
        let (d, rest) = rest.split_at_mut(stride);
        Stencil([a, b, c, d, &mut rest[..stride]])
    }

    #[inline(always)]
    pub fn row_mut(&mut self, subgrids: Subgrids<S>, row: usize) -> &mut [[S::Words; N]] {
        &mut self.data[(row + HALO) * self.stride + HALO..][..subgrids.words()]
    }

    /// Fills each subgrid's halo from the adjacent subgrids: sideways by bit shifts, vertically by lane rotations.
    #[inline(always)]
    pub fn exchange_halos(&mut self, subgrids: Subgrids<S>) {
        let (wide, stride) = (subgrids.wide_mask(), self.stride);
        for row in self.data.chunks_exact_mut(stride).skip(HALO).take(subgrids.height) {
            // A narrow subgrid's right halo begins one word earlier.
            let (last, end) = (stride - HALO - 1, stride - HALO);
            #[expect(clippy::needless_range_loop, reason = "it picks a plane at several indices")]
            for plane in 0..N {
                let (first, second) =
                    (subgrids.shifted_left(row[HALO][plane]), subgrids.shifted_left(row[HALO + 1][plane]));
                row[0][plane] = subgrids.shifted_right(wide.select(row[last - 1][plane], row[last - 2][plane]));
                row[1][plane] = subgrids.shifted_right(wide.select(row[last][plane], row[last - 1][plane]));
                row[last][plane] = wide.select(row[last][plane], first);
                (row[end][plane], row[end + 1][plane]) = (wide.select(first, second), second);
            }
        }
        let (halo, interior) = (HALO * stride * N, subgrids.height * stride * N);
        let (above, rest) = self.data.as_flattened_mut().split_at_mut(halo);
        let (interior, below) = rest.split_at_mut(interior);
        for (copy, last) in above.iter_mut().zip(&interior[interior.len() - halo..]) {
            *copy = last.rotated(S::LANES - 1);
        }
        for (copy, first) in below.iter_mut().zip(&interior[..halo]) {
            *copy = first.rotated(1);
        }
    }

    /// The reverse exchange, for one plane: ORs the inner ring of each halo into the cells that it is a copy of.
    #[inline(always)]
    pub fn merge_halos(&mut self, subgrids: Subgrids<S>, plane: usize) {
        let (wide, stride, interior) = (subgrids.wide_mask(), self.stride, subgrids.height * self.stride);
        let data = self.data.as_mut_slice();
        for above in (HALO - 1) * stride..HALO * stride {
            let (first, last, below) = (above + stride, above + interior, above + interior + stride);
            data[last][plane] = data[last][plane] | data[above][plane].rotated(1);
            data[first][plane] = data[first][plane] | data[below][plane].rotated(S::LANES - 1);
        }
        for row in data.chunks_exact_mut(stride).skip(HALO).take(subgrids.height) {
            let last = stride - HALO - 1;
            let (left, right) =
                (subgrids.shifted_left(row[HALO - 1][plane]), wide.select(row[last + 1][plane], row[last][plane]));
            row[HALO][plane] = row[HALO][plane] | subgrids.shifted_right(right);
            row[last][plane] = row[last][plane] | left & wide;
            row[last - 1][plane] = row[last - 1][plane] | left & !wide;
        }
    }
}

impl<S: Simd> Planes<S, 4> {
    /// Transposes the covered rows of the grid into this layout, and fills the halos.
    #[inline(always)]
    pub fn load(&mut self, subgrids: Subgrids<S>, grid: Grid<'_>, staging: &mut Vec<Staging>) {
        let (simd, staging) = (subgrids.simd, reuse(staging, subgrids.words()));
        self.resize(subgrids);
        for row in 0..subgrids.height {
            for lane in 0..S::LANES {
                let cells = grid.row(subgrids.grid_row(row, lane));
                staging.iter_mut().zip(cells).for_each(|(lanes, cells)| lanes[lane] = *cells);
            }
            for (word, lanes) in staging.iter().enumerate() {
                let mut vectors = [simd.splat(0); 4];
                for (part, vector) in vectors.iter_mut().enumerate() {
                    *vector = simd.load(&lanes.as_flattened()[part * S::LANES..]);
                }
                self[(row, word)] = perfect_shuffle(vectors, S::LANES);
            }
        }
        self.exchange_halos(subgrids);
    }
}

impl<S: Simd, const N: usize> Index<LocalIndex> for Planes<S, N> {
    type Output = [S::Words; N];

    #[inline(always)]
    fn index(&self, (row, word): LocalIndex) -> &Self::Output {
        &self.data[(row + HALO) * self.stride + word + HALO]
    }
}

impl<S: Simd, const N: usize> IndexMut<LocalIndex> for Planes<S, N> {
    #[inline(always)]
    fn index_mut(&mut self, (row, word): LocalIndex) -> &mut Self::Output {
        &mut self.data[(row + HALO) * self.stride + word + HALO]
    }
}

/// Five adjacent rows of planes, indexed by a word of the middle row and an offset `(dy, dx)` from that word. A kernel
/// makes one per row, and then reaches each neighbour without index arithmetic or bounds checks.
pub struct Stencil<Row>([Row; 2 * HALO + 1]);

pub const HERE: (isize, isize) = (0, 0);

impl<W: Words, const N: usize, Row: Deref<Target = [[W; N]]>> Stencil<Row> {
    /// Applies `plane` to each of the eight neighbours of `word`, in the order of [`Geometry::MOORE`].
    #[inline(always)]
    pub fn neighbors(&self, word: usize, plane: impl Fn(&[W; N]) -> W) -> [W; 8] {
        let mut neighbors = [self[(word, HERE)][0]; 8];
        unrolled!(index in [0 1 2 3 4 5 6 7] { neighbors[index] = plane(&self[(word, Geometry::MOORE[index])]) });
        neighbors
    }
}

impl<T> Stencil<&[T]> {
    /// The stencil for `len` words from `first` on. With a constant `len`, indexing it needs no bounds checks.
    #[inline(always)]
    pub fn window(&self, first: usize, len: usize) -> Stencil<&[T]> {
        let ([a, b, c, d, e], words) = (self.0, first..first + len + 2 * HALO);
        Stencil([&a[words.clone()], &b[words.clone()], &c[words.clone()], &d[words.clone()], &e[words]])
    }
}

impl<T> Stencil<&mut [T]> {
    /// Entry `x` of row `y`, counted from the top left corner of the halo.
    #[inline(always)]
    pub fn at(&self, y: usize, x: usize) -> &T {
        &self.0[y][x]
    }

    #[inline(always)]
    pub fn window_mut(&mut self, first: usize, len: usize) -> Stencil<&mut [T]> {
        let ([a, b, c, d, e], words) = (&mut self.0, first..first + len + 2 * HALO);
        Stencil([
            &mut a[words.clone()],
            &mut b[words.clone()],
            &mut c[words.clone()],
            &mut d[words.clone()],
            &mut e[words],
        ])
    }
}

impl<T, Row: Deref<Target = [T]>> Index<(usize, (isize, isize))> for Stencil<Row> {
    type Output = T;

    #[inline(always)]
    fn index(&self, (word, (dy, dx)): (usize, (isize, isize))) -> &T {
        &self.0[HALO.wrapping_add_signed(dy)][word..][..2 * HALO + 1][HALO.wrapping_add_signed(dx)]
    }
}

impl<T, Row: DerefMut<Target = [T]>> IndexMut<(usize, (isize, isize))> for Stencil<Row> {
    #[inline(always)]
    fn index_mut(&mut self, (word, (dy, dx)): (usize, (isize, isize))) -> &mut T {
        &mut self.0[HALO.wrapping_add_signed(dy)][word..][..2 * HALO + 1][HALO.wrapping_add_signed(dx)]
    }
}
