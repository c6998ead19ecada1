//! One round of moves in one row of the subgrids.
//!
//! In a round, only about one cell in thirty holds someone who is ready to move. Adjacent words seldom have such a
//! person at the same bit, so their movers are merged into one vector, and the costly choice of a step is made once.

use super::{
    bit_sliced::{Choices, directions, merge},
    grid::{Cells, contagious},
    move_order::{DONE, MoveOrderRow, WAITING},
    planes::{HERE, Stencil},
    subgrids::Subgrids,
};
use crate::{
    geometry::Geometry,
    vector::{Simd, Words},
};

const MERGED_WORDS: usize = 4;

/// An unrolled loop over the first `$len` of the [`MERGED_WORDS`].
macro_rules! for_each_word {
    ($word:ident < $len:ident, $body:block) => {
        unrolled!($word in [0 1 2 3] { if const { $word < $len } $body })
    };
}

/// The row's part of each of the planes that `MoveKernel` describes.
pub struct RowMoves<'a, S: Simd> {
    pub subgrids: Subgrids<S>,
    pub people: Stencil<&'a mut [[S::Words; 2]]>,
    pub steps: &'a mut [[S::Words; 4]],
    pub order: MoveOrderRow<'a, S::Words>,
    pub avoidance: Option<Avoidance<'a, S::Words>>,
}

/// What `movement = avoid` needs besides.
pub struct Avoidance<'a, W> {
    pub start: Stencil<&'a [Cells<W>]>,
    pub neighbor_counts: Stencil<&'a [[W; 8]]>,
}

impl<S: Simd> RowMoves<'_, S> {
    /// Moves people who are ready. The result is not zero if anyone is left waiting.
    #[inline(always)]
    pub fn move_ready(mut self) -> S::Words {
        // Avoidance works word by word anyway. Merging would gain it little, and take the compiler very long.
        let merges = if self.avoidance.is_some() { 0 } else { self.subgrids.words() / MERGED_WORDS };
        let mut left_waiting = self.subgrids.simd.splat(0);
        for merge in 0..merges {
            left_waiting = left_waiting | self.move_merged::<MERGED_WORDS>(merge * MERGED_WORDS);
        }
        for word in merges * MERGED_WORDS..self.subgrids.words() {
            left_waiting = left_waiting | self.move_merged::<1>(word);
        }
        left_waiting
    }

    /// [`Self::move_ready`] for `N` words from `first` on.
    #[inline(always)]
    fn move_merged<const N: usize>(&mut self, first: usize) -> S::Words {
        let (mut people, order) = (self.people.window_mut(first, N), self.order.window(first, N));
        let (steps, zero) = (&mut self.steps[first..][..N], self.subgrids.simd.splat(0));
        let (mut movers, mut any_waiting) = ([zero; N], zero);
        for_each_word!(word < N, {
            movers[word] = people[(word, HERE)][WAITING] & self.subgrids.valid_bits((0, first + word));
            any_waiting = any_waiting | movers[word];
        });
        if any_waiting.nonzero() == 0 {
            return zero;
        }

        // Someone whose bit is taken by an earlier word waits for the next round.
        let (ready, mut all_movers, mut left_waiting) = (order.ready(movers, &people), zero, zero);
        let mut choices = Choices::none(self.subgrids.simd);
        for_each_word!(word < N, {
            let taken = ready[word] & !all_movers;
            left_waiting = (left_waiting | movers[word] ^ taken).pinned();
            (movers[word], all_movers) = (taken.pinned(), all_movers | taken);
            choices.merge(&order.choices[word], movers[word]);
        });

        let mut free = [zero; 8];
        for_each_word!(word < N, {
            let mut own_free = people.neighbors(
                word,
                #[inline(always)]
                |&[waiting, done]| !(waiting | done),
            );
            if const { N == 1 }
                && let Some(avoidance) = &self.avoidance
            {
                avoidance.keep_least_crowded(&mut own_free, first + word);
            }
            merge(&mut free, own_free, movers[word]);
        });
        let step @ [ones, twos, fours, moved] = choices.choose(all_movers, free);

        for_each_word!(word < N, {
            let [direction @ .., _] = &mut steps[word];
            merge(direction, [ones, twos, fours], movers[word]);
            let waiting = &mut people[(word, HERE)][WAITING];
            *waiting = *waiting & !movers[word];
        });
        unrolled!(direction in [0 1 2 3 4 5 6 7] {
            let stepping = directions(step)[direction].pinned();
            for_each_word!(word < N, {
                let done = &mut people[(word, Geometry::MOORE[direction])][DONE];
                *done = *done | stepping & movers[word];
            });
        });
        if (all_movers & !moved).nonzero() != 0 {
            for_each_word!(word < N, {
                let ([.., leaves], done) = (&mut steps[word], &mut people[(word, HERE)][DONE]);
                (*leaves, *done) = (*leaves ^ movers[word] & !moved, *done | movers[word] & !moved);
            });
        }
        left_waiting
    }
}

impl<W: Words> Avoidance<'_, W> {
    /// Narrows `free` to the cells with the fewest neighbours that the mover avoids: a bit-sliced minimum, top bit
    /// first.
    ///
    /// A contagious mover is counted too, but equally in every cell that they can reach, so no choice changes.
    #[inline(always)]
    fn keep_least_crowded(&self, free: &mut [W; 8], word: usize) {
        let avoids_all = contagious(&self.start[(word, HERE)]);
        for bit in (0..4).rev() {
            let mut lower = self.neighbor_counts.neighbors(
                word,
                #[inline(always)]
                |counts| !avoids_all.select(counts[4 + bit], counts[bit]),
            );
            for (lower, &free) in lower.iter_mut().zip(&*free) {
                *lower = *lower & free;
            }
            let [a, b, c, d, e, f, g, h] = lower;
            for (free, lower) in free.iter_mut().zip(lower) {
                *free = lower | *free & !(a | b | c | d | e | f | g | h);
            }
        }
    }
}
