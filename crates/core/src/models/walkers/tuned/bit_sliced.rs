//! Bit-sliced arithmetic on the eight neighbours of every cell of a vector: counting them, and choosing one at random.
//!
//! A bit-sliced number is an array of vectors. Entry `i` holds bit `i` of every cell's number, the lowest bit first.

use crate::vector::{Simd, Words};

/// Counts how many of the eight inputs are set, with a network of adders.
#[inline(always)]
pub fn count<W: Words>([a, b, c, d, e, f, g, h]: [W; 8]) -> [W; 4] {
    let (first, second) = (count_of_four([a, b, c, d]), count_of_four([e, f, g, h]));
    let carry = first[0] & second[0];
    let fours = first[2] ^ second[2] ^ carry.majority(first[1], second[1]);
    [first[0] ^ second[0], first[1] ^ second[1] ^ carry, fours, first[2] & second[2]]
}

#[inline(always)]
fn count_of_four<W: Words>([a, b, c, d]: [W; 4]) -> [W; 3] {
    let (ones, twos) = (a ^ b ^ c, a.majority(b, c));
    [ones ^ d, twos ^ ones & d, twos & ones & d]
}

/// Sets the bits of `planes` that are set in both `from` and `cells`.
#[inline(always)]
pub fn merge<W: Words, const N: usize>(planes: &mut [W; N], from: [W; N], cells: W) {
    for (plane, bits) in planes.iter_mut().zip(from) {
        *plane = *plane | bits & cells;
    }
}

/// A step: three bits of direction (an index into `Geometry::MOORE`), then a bit for moving. Staying is all zeros.
pub type Step<W> = [W; 4];

/// Decodes steps into a mask of the movers in each direction.
#[inline(always)]
pub fn directions<W: Words>([ones, twos, fours, steps]: Step<W>) -> [W; 8] {
    let [a, b, c, d] = [steps & !(fours | twos), !fours & twos, fours & !twos, fours & twos];
    [a & !ones, a & ones, b & !ones, b & ones, c & !ones, c & ones, d & !ones, d & ones]
}

/// The bit-sliced form of `MoveDraws::choose`, which uses the first draw, the first below 7 (mod 8) or the first below
/// 15. Only draws of 7 and 15 are ever rejected, so seven bits are enough to tell all three.
#[derive(Clone, Copy)]
pub struct Choices<W> {
    /// The first draw that is neither 7 nor 15.
    accepted: [W; 4],
    /// Whether any draw came before it, and whether a 7 did.
    after_any: W,
    after_7: W,
    coin: W,
}

impl<W: Words> Choices<W> {
    #[inline(always)]
    pub fn new(first @ [a, b, c, d]: [W; 4], coin: W) -> Self {
        Self { accepted: first, after_any: a & b & c, after_7: a & b & c & !d, coin }
    }

    #[inline(always)]
    pub fn none(simd: impl Simd<Words = W>) -> Self {
        Self::new([simd.splat(0); 4], simd.splat(0))
    }

    /// The cells that need another draw.
    #[inline(always)]
    pub fn rejected(&self) -> W {
        self.accepted[0] & self.accepted[1] & self.accepted[2]
    }

    /// Replaces the rejected numbers with the next draw.
    #[inline(always)]
    pub fn retry(&mut self, draw: [W; 4]) {
        let rejected = self.rejected();
        self.after_7 = self.after_7 | rejected & !self.accepted[3];
        for (kept, drawn) in self.accepted.iter_mut().zip(draw) {
            *kept = rejected.select(drawn, *kept);
        }
    }

    /// Takes over the choices of `other` at the bits of `cells`, where these must be all zeros.
    #[inline(always)]
    pub fn merge(&mut self, other: &Self, cells: W) {
        merge(&mut self.accepted, other.accepted, cells);
        self.after_any = self.after_any | other.after_any & cells;
        self.after_7 = self.after_7 | other.after_7 & cells;
        self.coin = self.coin | other.coin & cells;
    }

    /// The step of each of `movers` to its chosen `free` neighbour, found by a binary search in three stages.
    #[inline(always)]
    pub fn choose(&self, movers: W, free @ [a, b, c, d, e, f, g, _]: [W; 8]) -> Step<W> {
        let (all, low_half) = (count(free), count_of_four([a, b, c, d]));
        let (choice, steps) = (self.among(all), movers & (all[0] | all[1] | all[2] | all[3]));

        // Each stage tests whether the choice is below the free count of the lower half, and otherwise subtracts it.
        let borrow = low_half[0] & !choice[0];
        let is_low = borrow.majority(!choice[1], low_half[1]).majority(!choice[2], low_half[2]);
        let choice = [choice[0] ^ low_half[0] & !is_low, choice[1] ^ (low_half[1] ^ borrow) & !is_low];
        let ([a, b, c], fours) = ([is_low.select(a, e), is_low.select(b, f), is_low.select(c, g)], steps & !is_low);

        let is_low = !choice[1] & a.majority(b, !choice[0]);
        let (choice, a, twos) = (choice[0] ^ (a ^ b) & !is_low, is_low.select(a, c), steps & !is_low);

        [steps & (choice | !a), twos, fours, steps]
    }

    /// Selects the choice for a bit-sliced number of free cells, from 1 to 8.
    #[inline(always)]
    fn among(&self, [ones, twos, fours, eights]: [W; 4]) -> [W; 3] {
        let Self { accepted: [a, b, c, d], after_any, after_7, coin } = *self;
        let (is_3, is_5, is_6) = (ones & twos & !fours, ones & fours & !twos, twos & fours & !ones);
        let (by_thirds, is_7) = (is_3 | is_6, ones & twos & fours);
        // The draw that counts is the accepted one, unless an earlier one does, whose three low bits are all set.
        let is_earlier = ones.majority(twos, fours).select(after_7 & !is_7, after_any);
        let [a, b, c, d] = [a | is_earlier, b | is_earlier, c | is_earlier, d & !after_7];
        let is_fifth = is_5 & c & d;
        let (low, high) = (a & !(by_thirds & b & !c | is_fifth), b & !(by_thirds & a & !d | is_fifth));
        let over_2 = is_3 | fours | eights;
        [
            is_6.select(coin, low & (over_2 | twos)),
            is_6.select(low, high & over_2),
            is_6 & high | is_fifth | c & (is_7 | eights),
        ]
    }
}
