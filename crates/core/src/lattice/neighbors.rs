//! Counting each cell's neighbours in a plane, a patch at a time, with full adders over bits.

use super::{Layout, Plane, stream::WORD_COLUMNS};
use crate::vector::{Simd, Words, prefetch};

/// The top row of each column of a word.
pub const TOP_ROW: u32 = 0x0101_0101;
pub const BOTTOM_ROW: u32 = 0x8080_8080;

/// How many neighbours of each cell are in a plane.
pub struct Neighbors<W> {
    /// The cells with at least one.
    pub any: W,
    /// The count's three low bits, lowest first. Eight reads as zero.
    pub count: [W; 3],
}

/// The low and high bit of the sum of three bits.
#[inline(always)]
fn add<W: Words>(a: W, b: W, c: W) -> (W, W) {
    (a ^ b ^ c, a.majority(b, c))
}

/// For each cell, the bits of the cells above and below it, given the words above, here and below.
#[inline(always)]
fn above_and_below<S: Simd>(simd: S, above: S::Words, here: S::Words, below: S::Words) -> (S::Words, S::Words) {
    let (top, bottom) = (simd.splat(TOP_ROW), simd.splat(BOTTOM_ROW));
    (here.shl(1) & !top | above.shr(7) & top, here.shr(1) & !bottom | below.shl(7) & bottom)
}

/// A plane whose rim is up to date, as seen from the row of words above, its own, and the one below.
///
/// The three are equally long and start a byte early, so that one bounds check serves for all nine loads of a patch.
#[derive(Clone, Copy)]
pub struct Surroundings<'a> {
    rows: [&'a [u8]; 3],
    first_place: usize,
    stride: usize,
    moore: bool,
}

impl<'a> Surroundings<'a> {
    #[inline(always)]
    pub fn new(plane: &'a Plane, layout: &Layout, moore: bool) -> Self {
        let length = layout.places().len() * WORD_COLUMNS + 2;
        let row = |row| &plane.bytes()[layout.row_start(row) * WORD_COLUMNS - 1..][..length];
        Self { rows: [row(-1), row(0), row(1)], first_place: layout.row_start(0), stride: layout.stride, moore }
    }

    /// Counts for the patch that starts at `place`. It holds for cells that are not in the plane themselves.
    #[inline(always)]
    pub fn count<S: Simd>(self, simd: S, place: usize) -> Neighbors<S::Words> {
        self.sum::<S, false>(simd, place)
    }

    /// Like [`Self::count`], and a little slower, for cells in the plane too.
    #[inline(always)]
    pub fn count_for_all<S: Simd>(self, simd: S, place: usize) -> Neighbors<S::Words> {
        self.sum::<S, true>(simd, place)
    }

    /// A patch of a row, between the same with each cell's left and right neighbour in its place.
    #[inline(always)]
    fn left_here_right<S: Simd>(self, simd: S, row: usize, place: usize) -> [S::Words; 3] {
        let start = (place - self.first_place) as u32 as usize * WORD_COLUMNS;
        let bytes = &self.rows[row][start..start + S::LANES * WORD_COLUMNS + 2];
        [simd.load_bytes(bytes), simd.load_bytes(&bytes[1..]), simd.load_bytes(&bytes[2..])]
    }

    #[inline(always)]
    fn sum<S: Simd, const FOR_ALL: bool>(self, simd: S, place: usize) -> Neighbors<S::Words> {
        let above = self.left_here_right(simd, 0, place);
        let here = self.left_here_right(simd, 1, place);
        let below = self.left_here_right(simd, 2, place);
        // What the patch below will need.
        prefetch(self.rows[2], (place - self.first_place + self.stride) * WORD_COLUMNS + 1);
        if !self.moore {
            let (up, down) = above_and_below(simd, above[1], here[1], below[1]);
            let (ones, twos) = add(up, down, here[0]);
            let carry = ones & here[2];
            return Neighbors { any: ones | twos | here[2], count: [ones ^ here[2], twos ^ carry, twos & carry] };
        }
        let beside = (here[0] ^ here[2], here[0] & here[2]);
        // Summing along rows first leaves two planes to shift vertically, not three.
        let (above, here, below) =
            (add(above[0], above[1], above[2]), add(here[0], here[1], here[2]), add(below[0], below[1], below[2]));
        let low = above_and_below(simd, above.0, here.0, below.0);
        let high = above_and_below(simd, above.1, here.1, below.1);
        let row = if FOR_ALL { beside } else { here };
        let ((ones, carry), (twos, fours)) = (add(low.0, low.1, row.0), add(high.0, high.1, row.1));
        Neighbors { any: ones | carry | twos | fours, count: [ones, twos ^ carry, fours ^ twos & carry] }
    }
}

impl<W: Words> Neighbors<W> {
    /// The cells whose count is one of those, from 0 to 8, that `counts` has a bit for.
    #[inline(always)]
    pub fn among<S: Simd<Words = W>>(&self, simd: S, mut counts: u16) -> W {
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
