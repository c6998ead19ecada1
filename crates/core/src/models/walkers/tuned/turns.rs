//! The draws for a day's moves, and from them who goes before whom.

use super::{
    super::{
        fold::Column,
        stream::{Day, PRIORITY_BLOCKS, PRIORITY_DIGITS, Purpose},
    },
    bulk::{lanes, unrolled},
    floor::WAITING,
    frame::{Frame, Spot},
    pick::{Draws, Picks},
    sheet::{HERE, Near, Sheet},
};
use crate::vector::{MAX_LANES, Simd, Words, set_bits};

/// People can sway each other's move if they stand within two cells. These are the offsets `(dy, dx)` of the rivals who
/// come later in reading order. The others are their opposites.
const RIVALS: [(isize, isize); 12] =
    [(0, 1), (0, 2), (1, -2), (1, -1), (1, 0), (1, 1), (1, 2), (2, -2), (2, -1), (2, 0), (2, 1), (2, 2)];

pub struct Turns<S: Simd> {
    priorities: Sheet<S, PRIORITY_DIGITS>,
    /// For each of [`RIVALS`], the cells whose turn comes before that rival's.
    precedes: Sheet<S, { RIVALS.len() }>,
    picks: Vec<Picks<S::Words>>,
}

pub struct RowOfTurns<'a, W> {
    precedes: Near<&'a [[W; RIVALS.len()]]>,
    pub picks: &'a [Picks<W>],
}

impl<W: Words> RowOfTurns<'_, W> {
    /// Those of `movers` whose turn comes before that of each rival who is `waiting`.
    #[inline(always)]
    pub fn first_of(&self, movers: W, word: usize, waiting: &Near<&mut [[W; 2]]>) -> W {
        let (mut before_later, mut before_earlier) = (movers, movers);
        unrolled!(rival in [11 10 9 8 7 6 5 4 3 2 1 0] {
            let (later, earlier) = (RIVALS[rival], (-RIVALS[rival].0, -RIVALS[rival].1));
            before_later = before_later & (!waiting[(word, later)][WAITING] | self.precedes[(word, HERE)][rival]);
            // One instruction a rival, which the compiler would otherwise regroup into more.
            before_later = before_later.pinned();
            before_earlier = before_earlier & !(waiting[(word, earlier)][WAITING] & self.precedes[(word, earlier)][rival]);
        });
        before_later & before_earlier
    }
}

impl<S: Simd> Default for Turns<S> {
    fn default() -> Self {
        Self { priorities: Sheet::default(), precedes: Sheet::default(), picks: Vec::new() }
    }
}

impl<S: Simd> Turns<S> {
    /// Draws the turns of `movers`, and compares each with their rivals'.
    pub fn draw(&mut self, frame: Frame<S>, day: Day, movers: &Sheet<S, 2>) {
        frame.simd.vectorize(
            #[inline(always)]
            || self.draw_digits(frame, day, movers),
        );
        frame.simd.vectorize(
            #[inline(always)]
            || self.compare(frame, day, movers),
        );
    }

    #[inline(always)]
    pub fn in_row(&self, frame: Frame<S>, row: usize) -> RowOfTurns<'_, S::Words> {
        RowOfTurns {
            precedes: self.precedes.near(frame, row),
            picks: &self.picks[row * frame.words()..][..frame.words()],
        }
    }

    #[inline(always)]
    fn draw_digits(&mut self, frame: Frame<S>, day: Day, movers: &Sheet<S, 2>) {
        let (simd, generator) = (frame.simd, day.site(Purpose::Move).vectorized(frame.simd));
        self.priorities.fit(frame);
        self.picks.resize(frame.depth * frame.words(), Picks::none(simd));
        for (row, picks) in self.picks.chunks_exact_mut(frame.words()).enumerate() {
            let mut firsts = [0; MAX_LANES];
            for (lane, first) in firsts[..S::LANES].iter_mut().enumerate() {
                *first = frame.grid_row(row, lane) as u32 * frame.fold.words;
            }
            for (word, picks) in picks.iter_mut().enumerate() {
                let (spot, places) = ((row, word), simd.load(&firsts).add(simd.splat(word as u32)));
                let movers = movers[spot][WAITING] & frame.cells_in(spot);
                if movers.nonzero() == 0 {
                    continue;
                }
                let [low, middle, high] = generator.successive_blocks(places, 0);
                self.priorities[spot].copy_from_slice(&[low, middle, high].as_flattened()[..PRIORITY_DIGITS]);
                let [first, second, third] = generator.successive_blocks(places, PRIORITY_BLOCKS);
                let (mut draws, mut block) = (Draws::new(first), PRIORITY_BLOCKS + 3);
                draws.offer(second);
                draws.offer(third);
                while (movers & draws.unfit()).nonzero() != 0 {
                    draws.offer(generator.successive_blocks::<1>(places, block)[0]);
                    block += 1;
                }
                *picks = draws.picks(high[3]);
            }
        }
        self.priorities.mend(frame);
    }

    #[inline(always)]
    fn compare(&mut self, frame: Frame<S>, day: Day, movers: &Sheet<S, 2>) {
        self.precedes.fit(frame);
        for row in 0..frame.depth {
            let (priorities, movers) = (self.priorities.near(frame, row), movers.near(frame, row));
            let precedes = self.precedes.row_mut(frame, row);
            for word in 0..frame.words() {
                let (own, here) =
                    (priorities[(word, HERE)], movers[(word, HERE)][WAITING] & frame.cells_in((row, word)));
                if here.nonzero() == 0 {
                    continue;
                }
                let (precedes, mut tied, mut any_tied) =
                    (&mut precedes[word], [here; RIVALS.len()], frame.simd.splat(0));
                unrolled!(rival in [0 1 2 3 4 5 6 7 8 9 10 11] {
                    let equal;
                    (precedes[rival], equal) = compare(&own, &priorities[(word, RIVALS[rival])]);
                    tied[rival] = equal & movers[(word, RIVALS[rival])][WAITING] & here;
                    any_tied = any_tied | tied[rival];
                });
                if any_tied.nonzero() != 0 {
                    for ((precedes, &tied), offset) in precedes.iter_mut().zip(&tied).zip(RIVALS) {
                        if tied.nonzero() != 0 {
                            *precedes =
                                *precedes | frame.simd.load(&break_ties(frame, day, (row, word), offset, lanes(tied)));
                        }
                    }
                }
            }
        }
        self.precedes.mend(frame);
    }
}

/// Where the first number is lower than the second, and where they are equal.
#[inline(always)]
fn compare<W: Words>(first: &[W; PRIORITY_DIGITS], second: &[W; PRIORITY_DIGITS]) -> (W, W) {
    let (mut lower, mut not_higher) = (!first[0] & second[0], !first[0] | second[0]);
    unrolled!(digit in [1 2 3 4 5 6 7 8 9 10] {
        lower = lower.majority(!first[digit], second[digit]);
        not_higher = not_higher.majority(!first[digit], second[digit]);
    });
    (lower, not_higher & !lower)
}

/// Those of the `tied` who go before the rival at `(dy, dx)`.
#[cold]
fn break_ties<S: Simd>(
    frame: Frame<S>,
    day: Day,
    (row, word): Spot,
    (dy, dx): (isize, isize),
    mut tied: [u32; MAX_LANES],
) -> [u32; MAX_LANES] {
    let fold = frame.fold;
    for (lane, tied) in tied.iter_mut().enumerate().filter(|(_, tied)| **tied != 0) {
        let (own_row, other_row) = (frame.grid_row(row, lane), frame.grid_row(row + dy as usize, lane));
        for bit in set_bits((*tied).into()) {
            let own = Column::new(word as u32, bit as u32);
            let other =
                (0..dx.abs()).fold(own, |column, _| if dx < 0 { fold.left_of(column) } else { fold.right_of(column) });
            let is_later =
                day.tiebreak(fold.cell(own_row as u32, own)) > day.tiebreak(fold.cell(other_row as u32, other));
            *tied ^= u32::from(is_later) << bit;
        }
    }
    tied
}
