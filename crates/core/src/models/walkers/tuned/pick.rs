//! Counting among eight neighbours and picking one of them, for every bit of a vector at once.
//!
//! A number is an array of binary digits here, the lowest first.

use crate::vector::{Simd, Words};

/// How many of the eight are set.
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

/// Someone's step: the three digits of its direction, and then whether they step at all. Staying is all zeros.
pub type Step<W> = [W; 4];

/// Those who step in each direction.
#[inline(always)]
pub fn directions<W: Words>([ones, twos, fours, steps]: Step<W>) -> [W; 8] {
    let [a, b, c, d] = [steps & !(fours | twos), !fours & twos, fours & !twos, fours & twos];
    [a & !ones, a & ones, b & !ones, b & ones, c & !ones, c & ones, d & !ones, d & ones]
}

/// Draws that go on until each is below 7, and below 15, as in [`Turn::pick`](super::super::stream::Turn::pick).
pub struct Draws<W> {
    first: [W; 4],
    below_7: [W; 3],
    below_15: [W; 4],
}

impl<W: Words> Draws<W> {
    #[inline(always)]
    pub fn new(first @ [a, b, c, _]: [W; 4]) -> Self {
        Self { first, below_7: [a, b, c], below_15: first }
    }

    /// Those who are yet to draw a number below 7. All others have one below 15 too.
    #[inline(always)]
    pub fn unfit(&self) -> W {
        self.below_7[0] & self.below_7[1] & self.below_7[2]
    }

    /// Takes the next draw in place of those that are too high, which are all ones.
    #[inline(always)]
    pub fn offer(&mut self, draw: [W; 4]) {
        let ([a, b, c, d], is_7) = (self.below_15, self.unfit());
        for (kept, drawn) in self.below_7.iter_mut().zip(draw) {
            *kept = is_7.select(drawn, *kept);
        }
        for (kept, drawn) in self.below_15.iter_mut().zip(draw) {
            *kept = (a & b & c & d).select(drawn, *kept);
        }
    }

    #[inline(always)]
    pub fn picks(&self, coin: W) -> Picks<W> {
        let [a, b, c, d] = self.below_15;
        Picks {
            of_5: [a & !(c & d), b & !(c & d), c & d],
            of_6: [coin, (a & b).select(c, a), (a & b).select(d, b)],
            of_7: self.below_7,
            of_8: [self.first[0], self.first[1], self.first[2]],
        }
    }
}

/// Someone's pick among so many cells. Among 2 and 4 it is the low digits of `of_8`, and among 3 the high ones of `of_6`.
#[derive(Clone, Copy)]
pub struct Picks<W> {
    of_5: [W; 3],
    of_6: [W; 3],
    of_7: [W; 3],
    of_8: [W; 3],
}

impl<W: Words> Picks<W> {
    #[inline(always)]
    pub fn none(simd: impl Simd<Words = W>) -> Self {
        Draws::new([simd.splat(0); 4]).picks(simd.splat(0))
    }

    /// The step of `movers` in the picked one of the `open` directions. It is found by halving them three times.
    #[inline(always)]
    pub fn choose(&self, movers: W, open @ [a, b, c, d, e, f, g, _]: [W; 8]) -> Step<W> {
        let (all, first_half) = (count(open), count_of_four([a, b, c, d]));
        let (pick, steps) = (self.among(all), movers & (all[0] | all[1] | all[2] | all[3]));

        let borrow = first_half[0] & !pick[0];
        let early = borrow.majority(!pick[1], first_half[1]).majority(!pick[2], first_half[2]);
        let pick = [pick[0] ^ first_half[0] & !early, pick[1] ^ (first_half[1] ^ borrow) & !early];
        let ([a, b, c], fours) = ([early.select(a, e), early.select(b, f), early.select(c, g)], steps & !early);

        let early = !pick[1] & a.majority(b, !pick[0]);
        let (pick, a, twos) = (pick[0] ^ (a ^ b) & !early, early.select(a, c), steps & !early);

        [steps & (pick | !a), twos, fours, steps]
    }

    /// The pick among so many, from 1 to 8.
    #[inline(always)]
    fn among(&self, [ones, twos, fours, eights]: [W; 4]) -> [W; 3] {
        let Self { of_5, of_6, of_7, of_8 } = self;
        let mut five_to_seven = *of_5;
        for (digit, pick) in five_to_seven.iter_mut().enumerate() {
            *pick = twos.select(ones.select(of_7[digit], of_6[digit]), *pick);
        }
        let (is_over_4, is_3) = (fours & (ones | twos), ones & twos);
        [
            is_over_4.select(five_to_seven[0], is_3.select(of_6[1], of_8[0] & !ones)),
            is_over_4.select(five_to_seven[1], is_3.select(of_6[2], of_8[1] & (fours | eights))),
            is_over_4.select(five_to_seven[2], of_8[2] & eights),
        ]
    }
}
