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

/// A step: three bits of direction (an index into `Geometry::MOORE`), then a bit for moving. Staying is all zeros.
pub type Step<W> = [W; 4];

/// Decodes steps into a mask of the movers in each direction.
#[inline(always)]
pub fn directions<W: Words>([ones, twos, fours, steps]: Step<W>) -> [W; 8] {
    let [a, b, c, d] = [steps & !(fours | twos), !fours & twos, fours & !twos, fours & twos];
    [a & !ones, a & ones, b & !ones, b & ones, c & !ones, c & ones, d & !ones, d & ones]
}

/// The bit-sliced form of `MoveDraws::choose`: keeps the first draw, the first below 7 (mod 8) and the first below 15.
pub struct RejectionSampler<W> {
    first: [W; 4],
    below_7: [W; 3],
    below_15: [W; 4],
}

impl<W: Words> RejectionSampler<W> {
    #[inline(always)]
    pub fn new(first @ [a, b, c, _]: [W; 4]) -> Self {
        Self { first, below_7: [a, b, c], below_15: first }
    }

    /// The cells that have no number below 7 yet. All other cells also have their number below 15.
    #[inline(always)]
    pub fn rejected(&self) -> W {
        self.below_7[0] & self.below_7[1] & self.below_7[2]
    }

    /// Replaces the rejected numbers, which are all ones, with the next draw.
    #[inline(always)]
    pub fn retry(&mut self, draw: [W; 4]) {
        let ([a, b, c, d], is_7) = (self.below_15, self.rejected());
        for (kept, drawn) in self.below_7.iter_mut().zip(draw) {
            *kept = is_7.select(drawn, *kept);
        }
        for (kept, drawn) in self.below_15.iter_mut().zip(draw) {
            *kept = (a & b & c & d).select(drawn, *kept);
        }
    }

    #[inline(always)]
    pub fn choices(&self, coin: W) -> Choices<W> {
        let [a, b, c, d] = self.below_15;
        Choices {
            of_5: [a & !(c & d), b & !(c & d), c & d],
            of_6: [coin, (a & b).select(c, a), (a & b).select(d, b)],
            of_7: self.below_7,
            of_8: [self.first[0], self.first[1], self.first[2]],
        }
    }
}

/// A uniform choice for each possible number of free cells. The choices among 2 and 4 are the low bits of `of_8`, and
/// the choice among 3 is the high bits of `of_6`.
#[derive(Clone, Copy)]
pub struct Choices<W> {
    of_5: [W; 3],
    of_6: [W; 3],
    of_7: [W; 3],
    of_8: [W; 3],
}

impl<W: Words> Choices<W> {
    #[inline(always)]
    pub fn none(simd: impl Simd<Words = W>) -> Self {
        RejectionSampler::new([simd.splat(0); 4]).choices(simd.splat(0))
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
        let Self { of_5, of_6, of_7, of_8 } = self;
        let mut five_to_seven = *of_5;
        for (bit, choice) in five_to_seven.iter_mut().enumerate() {
            *choice = twos.select(ones.select(of_7[bit], of_6[bit]), *choice);
        }
        let (is_over_4, is_3) = (fours & (ones | twos), ones & twos);
        [
            is_over_4.select(five_to_seven[0], is_3.select(of_6[1], of_8[0] & !ones)),
            is_over_4.select(five_to_seven[1], is_3.select(of_6[2], of_8[1] & (fours | eights))),
            is_over_4.select(five_to_seven[2], of_8[2] & eights),
        ]
    }
}
