//! Bit-sliced neighbour counts: full adders sum the shifted copies of a plane for all cells of a tile at once.

use super::{Layout, Plane, stream::WORD_COLUMNS};
use crate::vector::{Simd, Words, prefetch};

/// The top row of each column of a word.
pub const TOP_ROW: u32 = 0x0101_0101;
pub const BOTTOM_ROW: u32 = 0x8080_8080;

/// For each cell of a tile, how many of its neighbours are in a plane.
pub struct NeighborCounts<W> {
    /// The cells with at least one such neighbour.
    pub any: W,
    /// The count's three low bits, lowest first. A count of 8 reads as 0, but has `any` set.
    pub count: [W; 3],
}

/// The low and high bit of the sum of three bits.
#[inline(always)]
fn full_adder<W: Words>(a: W, b: W, c: W) -> (W, W) {
    (a ^ b ^ c, a.majority(b, c))
}

/// For each cell, the bits of the cells above and below it, given the words above, here and below.
#[inline(always)]
fn above_and_below<S: Simd>(simd: S, above: S::Words, here: S::Words, below: S::Words) -> (S::Words, S::Words) {
    let (top, bottom) = (simd.splat(TOP_ROW), simd.splat(BOTTOM_ROW));
    (here.shl(1) & !top | above.shr(7) & top, here.shr(1) & !bottom | below.shl(7) & bottom)
}

/// Counts neighbours in a plane whose halo is up to date.
#[derive(Clone, Copy)]
pub struct NeighborCounter<'a> {
    /// The plane shifted by -1, 0 and 1 rows of words. The slices are equally long and start one byte early, so that
    /// one bounds check covers all nine loads of a tile.
    rows: [&'a [u8]; 3],
    first_offset: usize,
    stride: usize,
    moore: bool,
}

impl<'a> NeighborCounter<'a> {
    #[inline(always)]
    pub fn new(plane: &'a Plane, layout: &Layout, moore: bool) -> Self {
        let length = layout.offsets().len() * WORD_COLUMNS + 2;
        let row = |row| &plane.bytes()[layout.row_start(row) * WORD_COLUMNS - 1..][..length];
        Self { rows: [row(-1), row(0), row(1)], first_offset: layout.row_start(0), stride: layout.stride, moore }
    }

    /// Loads a tile from `rows[row]` three times: with each cell's left neighbour, itself, and its right neighbour.
    #[inline(always)]
    fn left_here_right<S: Simd>(self, simd: S, row: usize, offset: usize) -> [S::Words; 3] {
        let start = (offset - self.first_offset) as u32 as usize * WORD_COLUMNS;
        let bytes = &self.rows[row][start..start + S::LANES * WORD_COLUMNS + 2];
        [simd.load_bytes(bytes), simd.load_bytes(&bytes[1..]), simd.load_bytes(&bytes[2..])]
    }

    /// Counts for the tile at `offset`. Without `EXCLUDE_SELF` this is slightly faster, but the result is valid only
    /// for cells that are not in the plane themselves.
    #[inline(always)]
    pub fn count<S: Simd, const EXCLUDE_SELF: bool>(self, simd: S, offset: usize) -> NeighborCounts<S::Words> {
        let above = self.left_here_right(simd, 0, offset);
        let here = self.left_here_right(simd, 1, offset);
        let below = self.left_here_right(simd, 2, offset);
        // The tile below is likely to be counted too.
        prefetch(self.rows[2], (offset - self.first_offset + self.stride) * WORD_COLUMNS + 1);
        NeighborCounts::new::<S, EXCLUDE_SELF>(simd, self.moore, [above, here, below])
    }
}

impl<W: Words> NeighborCounts<W> {
    /// Sums the words above, here and below. Each is given with its cells' left neighbours, as it is, and with their
    /// right neighbours.
    #[inline(always)]
    pub fn new<S: Simd<Words = W>, const EXCLUDE_SELF: bool>(
        simd: S,
        moore: bool,
        [above, here, below]: [[W; 3]; 3],
    ) -> Self {
        if !moore {
            let (up, down) = above_and_below(simd, above[1], here[1], below[1]);
            let (ones, twos) = full_adder(up, down, here[0]);
            let carry = ones & here[2];
            return Self { any: ones | twos | here[2], count: [ones ^ here[2], twos ^ carry, twos & carry] };
        }
        let beside = (here[0] ^ here[2], here[0] & here[2]);
        // Summing along rows first leaves two planes to shift vertically, not three.
        let (above, here, below) = (
            full_adder(above[0], above[1], above[2]),
            full_adder(here[0], here[1], here[2]),
            full_adder(below[0], below[1], below[2]),
        );
        let low = above_and_below(simd, above.0, here.0, below.0);
        let high = above_and_below(simd, above.1, here.1, below.1);
        let row = if EXCLUDE_SELF { beside } else { here };
        let ((ones, carry), (twos, fours)) = (full_adder(low.0, low.1, row.0), full_adder(high.0, high.1, row.1));
        Self { any: ones | carry | twos | fours, count: [ones, twos ^ carry, fours ^ twos & carry] }
    }

    /// The cells whose count is in `counts`, a bit set of the numbers 0 to 8.
    #[inline(always)]
    pub fn with_count_in<S: Simd<Words = W>>(&self, simd: S, mut counts: u16) -> W {
        let mut cells = if counts & 1 != 0 { !self.any } else { simd.splat(0) };
        counts &= !1;
        while counts != 0 {
            let (count, mut equal) = (counts.trailing_zeros(), self.any);
            for (bit, &digits) in self.count.iter().enumerate() {
                equal = equal & (digits ^ simd.splat((count >> bit & 1).wrapping_sub(1)));
            }
            cells = cells | equal;
            counts &= counts - 1;
        }
        cells
    }
}
