//! The moves themselves, hundreds at a time.
//!
//! A move depends only on earlier moves within two cells. So everyone who has no such rival left to wait for can move
//! at once, and with the same outcome as if all had gone one by one. The floor is swept until no one is waiting.

use std::ops::Range;

use super::{
    super::{rules::Movement, stream::Day},
    bulk::unrolled,
    frame::{Frame, Lanes},
    grid::{Cells, Grid, HIGH, LOW, MARKED, TAKEN, contagious, taken},
    pick::{count, directions},
    sheet::{HERE, Near, Sheet},
    turns::Turns,
};
use crate::{
    geometry::Geometry,
    vector::{Simd, Words},
};

/// The planes of a step. A diagonal one is in two, and staying in none.
pub const UP: u32 = 0;
pub const DOWN: u32 = 1;
pub const LEFT: u32 = 2;
pub const RIGHT: u32 = 3;

/// The plane of those whose turn is yet to come, and that of all others.
pub const WAITING: usize = 0;
const SETTLED: usize = 1;

pub struct Floor<S: Simd> {
    /// The grid before anyone has moved. Those who are too weak to move are marked.
    morning: Sheet<S, 4>,
    /// Where people stand now: the [`WAITING`] and the [`SETTLED`].
    people: Sheet<S, 2>,
    /// The step of whoever stood there in the morning.
    steps: Sheet<S, 4>,
    /// For avoiders: the morning's counts of contagious neighbours, and of any.
    crowds: Sheet<S, 8>,
    turns: Turns<S>,
    lanes: Vec<Lanes>,
}

impl<S: Simd> Default for Floor<S> {
    fn default() -> Self {
        let (morning, people, steps, crowds, turns, lanes) = Default::default();
        Self { morning, people, steps, crowds, turns, lanes }
    }
}

impl<S: Simd> Floor<S> {
    /// Makes the moves of everyone in the frame, as if it were all the world.
    pub fn play(&mut self, frame: Frame<S>, grid: Grid<'_>, day: Day, movement: Movement) {
        let (simd, avoids) = (frame.simd, movement == Movement::Avoid);
        simd.vectorize(
            #[inline(always)]
            || self.lay_out(frame, grid, avoids),
        );
        self.turns.draw(frame, day, &self.people);
        while simd.vectorize(
            #[inline(always)]
            || if avoids { self.sweep::<true>(frame) } else { self.sweep::<false>(frame) },
        ) {}
    }

    /// Writes out `rows` as the moves have left them.
    pub fn write_cells(&mut self, frame: Frame<S>, rows: Range<isize>, out: &mut Vec<Cells>) {
        let Self { morning, people, steps, lanes, .. } = self;
        frame.simd.vectorize(
            #[inline(always)]
            || {
                steps.mend(frame);
                frame.unload(
                    rows,
                    out,
                    lanes,
                    #[inline(always)]
                    |spot @ (row, word)| {
                        let (steps, morning, real) =
                            (steps.near(frame, row), morning.near(frame, row), frame.cells_in(spot));
                        let (stayed, before) = (!steps[(word, HERE)][3], morning[(word, HERE)]);
                        let (mut low, mut high) = (stayed & before[LOW], stayed & before[HIGH]);
                        unrolled!(direction in [0 1 2 3 4 5 6 7] {
                            let source = (word, Geometry::MOORE[7 - direction]);
                            let (came, before) = (directions(steps[source])[direction], morning[source]);
                            (low, high) = (low | came & before[LOW], high | came & before[HIGH]);
                        });
                        [people[spot][SETTLED] & real, low & real, high & real, frame.simd.splat(0)]
                    },
                );
            },
        );
    }

    /// Writes out the steps that were taken from `rows`. The four bits of a step lie side by side: see [`step_at`].
    pub fn write_steps(&mut self, frame: Frame<S>, rows: Range<isize>, out: &mut Vec<[u32; 4]>) {
        let Self { steps, lanes, .. } = self;
        frame.simd.vectorize(
            #[inline(always)]
            || {
                frame.unload(
                    rows,
                    out,
                    lanes,
                    #[inline(always)]
                    |spot| {
                        let [a, b, c, d, e, f, g, h] = directions(steps[spot]);
                        let (mut quarters, real) = ([frame.simd.splat(0); 4], frame.cells_in(spot));
                        for (plane, bits) in [(UP, a | b | c), (DOWN, f | g | h), (LEFT, a | d | f), (RIGHT, c | e | h)]
                        {
                            for (quarter, packed) in (0..).zip(&mut quarters) {
                                *packed =
                                    *packed | ((bits & real).shr(quarter) & frame.simd.splat(0x1111_1111)).shl(plane);
                            }
                        }
                        quarters
                    },
                );
            },
        );
    }

    #[inline(always)]
    fn lay_out(&mut self, frame: Frame<S>, grid: Grid<'_>, avoids: bool) {
        self.morning.load(frame, grid, &mut self.lanes);
        self.people.fit(frame);
        self.steps.fit(frame);
        for spot in frame.spots() {
            let cells = self.morning[spot];
            self.people[spot] = [cells[TAKEN] & !cells[MARKED], cells[MARKED]];
            self.steps[spot] = [frame.simd.splat(0); 4];
        }
        self.people.mend(frame);
        if avoids {
            self.crowds.fit(frame);
            for spot @ (row, word) in frame.spots() {
                let morning = self.morning.near(frame, row);
                let ([a, b, c, d], [e, f, g, h]) =
                    (count(morning.around(word, contagious)), count(morning.around(word, taken)));
                self.crowds[spot] = [a, b, c, d, e, f, g, h];
            }
            self.crowds.mend(frame);
        }
    }

    /// Moves those whose turn has come, and says whether anyone is still waiting.
    ///
    /// Later spots see the moves at once. Other tiles see them only afterwards, and until then go on waiting for them.
    #[inline(always)]
    fn sweep<const AVOID: bool>(&mut self, frame: Frame<S>) -> bool {
        let mut left = frame.simd.splat(0);
        for row in 0..frame.depth {
            let (mut people, turns) = (self.people.near_mut(frame, row), self.turns.in_row(frame, row));
            for (word, (steps, picks)) in self.steps.row_mut(frame, row).iter_mut().zip(turns.picks).enumerate() {
                let [waiting, settled] = people[(word, HERE)];
                let movers = waiting & frame.cells_in((row, word));
                if movers.nonzero() == 0 {
                    continue;
                }
                let ready = turns.first_of(movers, word, &people);
                left = left | movers & !ready;
                if ready.nonzero() == 0 {
                    continue;
                }
                // Pinned, or the compiler spreads each negation over all its uses.
                let mut open = people.around(
                    word,
                    #[inline(always)]
                    |&[waiting, settled]| (!(waiting | settled)).pinned(),
                );
                if AVOID {
                    keep_emptiest(
                        &mut open,
                        contagious(&self.morning[(row, word)]),
                        self.crowds.near(frame, row),
                        word,
                    );
                }
                let step @ [.., moved] = picks.choose(ready, open);
                unrolled!(direction in [0 1 2 3 4 5 6 7] {
                    let [_, settled] = &mut people[(word, Geometry::MOORE[direction])];
                    *settled = *settled | directions(step)[direction];
                });
                people[(word, HERE)] = [waiting & !ready, settled | ready & !moved];
                steps.iter_mut().zip(step).for_each(
                    #[inline(always)]
                    |(plane, bits)| *plane = *plane | bits,
                );
            }
        }
        self.people.collect_rim(frame, SETTLED);
        self.people.mend(frame);
        left.nonzero() != 0
    }
}

/// Leaves open the cells with the fewest neighbours that the mover shuns, a digit of the counts at a time.
///
/// A contagious mover is counted too, but in each cell that they can reach, which changes no choice.
#[inline(always)]
fn keep_emptiest<W: Words>(open: &mut [W; 8], shuns_all: W, crowds: Near<&[[W; 8]]>, word: usize) {
    for digit in (0..4).rev() {
        let mut lower = crowds.around(
            word,
            #[inline(always)]
            |counts| !shuns_all.select(counts[4 + digit], counts[digit]),
        );
        for (lower, &open) in lower.iter_mut().zip(&*open) {
            *lower = *lower & open;
        }
        let [a, b, c, d, e, f, g, h] = lower;
        for (open, lower) in open.iter_mut().zip(lower) {
            *open = lower | *open & !(a | b | c | d | e | f | g | h);
        }
    }
}

/// Where [`Floor::write_steps`] puts the step for a bit: in which of the four words, and how far up.
#[inline(always)]
pub fn step_at(bit: u32) -> (u32, u32) {
    (bit % 4, bit / 4 * 4)
}
