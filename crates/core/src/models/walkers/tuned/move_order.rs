//! The draws for a day's moves, and the order that they impose on people whose moves can conflict.

use super::{
    super::{
        stream::{Day, PRIORITY_BITS, PRIORITY_BLOCKS, Purpose},
        strip_layout::Column,
    },
    bit_sliced::Choices,
    compaction::to_array,
    planes::{HERE, Planes, Stencil},
    subgrids::{LocalIndex, Subgrids},
};
use crate::vector::{MAX_LANES, Simd, Words, set_bits};

/// The two occupancy planes during the moves: people who have yet to move, and everyone else.
pub const WAITING: usize = 0;
pub const DONE: usize = 1;

/// Two moves can conflict if the people stand within two cells of each other. These are the `(dy, dx)` of the 12 such
/// cells that come later in reading order. The other 12 are their negations.
const CONFLICTS: [(isize, isize); 12] =
    [(0, 1), (0, 2), (1, -2), (1, -1), (1, 0), (1, 1), (1, 2), (2, -2), (2, -1), (2, 0), (2, 1), (2, 2)];

pub struct MoveOrder<S: Simd> {
    priorities: Planes<S, PRIORITY_BITS>,
    /// For each of [`CONFLICTS`], the cells whose occupant moves before the person at that offset.
    precedes: Planes<S, { CONFLICTS.len() }>,
    choices: Vec<Choices<S::Words>>,
}

pub struct MoveOrderRow<'a, W> {
    precedes: Stencil<&'a [[W; CONFLICTS.len()]]>,
    pub choices: &'a [Choices<W>],
}

impl<W: Words> MoveOrderRow<'_, W> {
    /// The part for `len` words from `first` on.
    #[inline(always)]
    pub fn window(&self, first: usize, len: usize) -> MoveOrderRow<'_, W> {
        MoveOrderRow { precedes: self.precedes.window(first, len), choices: &self.choices[first..][..len] }
    }

    /// The `movers` in each of up to four words who precede every waiting person within two cells, and so can move now.
    ///
    /// Loads are the bottleneck, so each word of `people` is loaded once, for all the words that it is near.
    #[inline(always)]
    #[expect(clippy::absurd_extreme_comparisons, reason = "some copies of the unrolled loops compare with 0")]
    pub fn ready<const N: usize>(&self, mut movers: [W; N], people: &Stencil<&mut [[W; 2]]>) -> [W; N] {
        unrolled!(y in [0 1 2 3 4] {
            unrolled!(x in [0 1 2 3 4 5 6 7] {
                if const { x < N + 4 } {
                    let waiting = people.at(y, x)[WAITING];
                    let absent = if y >= 2 { (!waiting).pinned() } else { waiting };
                    unrolled!(word in [0 1 2 3] {
                        if const { word < N && word <= x && x <= word + 4 && !(y == 2 && x == word + 2) } {
                            let offset @ (dy, dx) = (y as isize - 2, x as isize - 2 - word as isize);
                            // The index in `CONFLICTS` of the offset or its negation.
                            let conflict = (5 * dy + dx).unsigned_abs() - 1;
                            // Pinning keeps the compiler from regrouping these into more instructions.
                            movers[word] = if const { y > 2 || y == 2 && x > word + 2 } {
                                movers[word] & (absent | self.precedes[(word, HERE)][conflict])
                            } else {
                                movers[word] & !(waiting & self.precedes[(word, offset)][conflict])
                            }
                            .pinned();
                        }
                    });
                }
            });
        });
        movers
    }
}

impl<S: Simd> Default for MoveOrder<S> {
    fn default() -> Self {
        Self { priorities: Planes::default(), precedes: Planes::default(), choices: Vec::new() }
    }
}

impl<S: Simd> MoveOrder<S> {
    /// Draws each mover's priority and choices, and compares the priority with all others within two cells.
    pub fn draw(&mut self, subgrids: Subgrids<S>, day: Day, movers: &Planes<S, 2>) {
        vectorized!(subgrids.simd, self.draw_priorities_and_choices(subgrids, day, movers));
        vectorized!(subgrids.simd, self.compare_priorities(subgrids, day, movers));
    }

    #[inline(always)]
    pub fn row(&self, subgrids: Subgrids<S>, row: usize) -> MoveOrderRow<'_, S::Words> {
        let choices = &self.choices[row * subgrids.words()..][..subgrids.words()];
        MoveOrderRow { precedes: self.precedes.stencil(subgrids, row), choices }
    }

    #[inline(always)]
    fn draw_priorities_and_choices(&mut self, subgrids: Subgrids<S>, day: Day, movers: &Planes<S, 2>) {
        let (simd, generator) = (subgrids.simd, day.site(Purpose::Move).vectorized(subgrids.simd));
        self.priorities.resize(subgrids);
        self.choices.resize(subgrids.height * subgrids.words(), Choices::none(simd));
        for (row, choices) in self.choices.chunks_exact_mut(subgrids.words()).enumerate() {
            let mut row_starts = [0; MAX_LANES];
            for (lane, first) in row_starts[..S::LANES].iter_mut().enumerate() {
                *first = subgrids.grid_row(row, lane) as u32 * subgrids.layout.words;
            }
            for (word, choices) in choices.iter_mut().enumerate() {
                let (at, places) = ((row, word), simd.load(&row_starts).add(simd.splat(word as u32)));
                let movers = movers[at][WAITING] & subgrids.valid_bits(at);
                if movers.nonzero() == 0 {
                    continue;
                }
                let [low, middle, high] = generator.successive_blocks(places, 0);
                self.priorities[at].copy_from_slice(&[low, middle, high].as_flattened()[..PRIORITY_BITS]);
                let [first, second, third] = generator.successive_blocks(places, PRIORITY_BLOCKS);
                let (mut draws, mut block) = (Choices::new(first, high[3]), PRIORITY_BLOCKS + 3);
                draws.retry(second);
                draws.retry(third);
                while (movers & draws.rejected()).nonzero() != 0 {
                    draws.retry(generator.successive_blocks::<1>(places, block)[0]);
                    block += 1;
                }
                *choices = draws;
            }
        }
        self.priorities.exchange_halos(subgrids);
    }

    #[inline(always)]
    fn compare_priorities(&mut self, subgrids: Subgrids<S>, day: Day, movers: &Planes<S, 2>) {
        self.precedes.resize(subgrids);
        for row in 0..subgrids.height {
            let (priorities, movers) = (self.priorities.stencil(subgrids, row), movers.stencil(subgrids, row));
            let precedes = self.precedes.row_mut(subgrids, row);
            for word in 0..subgrids.words() {
                let here = movers[(word, HERE)][WAITING] & subgrids.valid_bits((row, word));
                if here.nonzero() == 0 {
                    continue;
                }
                let (precedes, mut tied, mut any_tied) =
                    (&mut precedes[word], [here; CONFLICTS.len()], subgrids.simd.splat(0));
                unrolled!(first in [0 6] {
                    let (lower, differs) = compare(&priorities, word, first, subgrids.simd.splat(0));
                    unrolled!(i in [0 1 2 3 4 5] {
                        precedes[first + i] = lower[i];
                        tied[first + i] = here & movers[(word, CONFLICTS[first + i])][WAITING] & !differs[i];
                        any_tied = any_tied | tied[first + i];
                    });
                });
                if any_tied.nonzero() != 0 {
                    for ((precedes, &tied), offset) in precedes.iter_mut().zip(&tied).zip(CONFLICTS) {
                        if tied.nonzero() != 0 {
                            *precedes = *precedes
                                | subgrids.simd.load(&break_ties(subgrids, day, (row, word), offset, to_array(tied)));
                        }
                    }
                }
            }
        }
        self.precedes.exchange_halos(subgrids);
    }
}

/// Bit-sliced comparison of the priorities at `word` with those at six [`CONFLICTS`], which is as many as fit in the
/// registers. Returns the masks of the cells whose own priority is lower, and of those where the two differ.
///
/// The highest bit that differs decides, and the own priority is lower if that bit of it is 0. The loop keeps the
/// verdict so far XOR the complement of the current own bit, since a differing bit then just clears that value.
#[inline(always)]
fn compare<W: Words>(
    priorities: &Stencil<&[[W; PRIORITY_BITS]]>,
    word: usize,
    first: usize,
    zero: W,
) -> ([W; 6], [W; 6]) {
    let own = &priorities[(word, HERE)];
    let (mut verdicts, mut differs) = ([!own[0]; 6], [zero; 6]);
    unrolled!(bit in [0 1 2 3 4 5 6 7 8 9 10] {
        let to_next_bit = own.get(bit + 1).map_or(!own[bit], |&next| own[bit] ^ next).pinned();
        unrolled!(i in [0 1 2 3 4 5] {
            let difference = own[bit] ^ priorities[(word, CONFLICTS[first + i])][bit];
            differs[i] = (differs[i] | difference).pinned();
            verdicts[i] = (verdicts[i] & !difference ^ to_next_bit).pinned();
        });
    });
    (verdicts, differs)
}

/// The `tied` cells whose occupant moves before the person at `(dy, dx)`, decided one cell at a time.
#[cold]
fn break_ties<S: Simd>(
    subgrids: Subgrids<S>,
    day: Day,
    (row, word): LocalIndex,
    (dy, dx): (isize, isize),
    mut tied: [u32; MAX_LANES],
) -> [u32; MAX_LANES] {
    let layout = subgrids.layout;
    for (lane, tied) in tied.iter_mut().enumerate().filter(|(_, tied)| **tied != 0) {
        let (own_row, other_row) = (subgrids.grid_row(row, lane), subgrids.grid_row(row + dy as usize, lane));
        for bit in set_bits((*tied).into()) {
            let own = Column::new(word as u32, bit as u32);
            let other = (0..dx.abs())
                .fold(own, |column, _| if dx < 0 { layout.left_of(column) } else { layout.right_of(column) });
            let is_later =
                day.tiebreak(layout.cell(own_row as u32, own)) > day.tiebreak(layout.cell(other_row as u32, other));
            *tied ^= u32::from(is_later) << bit;
        }
    }
    tied
}
