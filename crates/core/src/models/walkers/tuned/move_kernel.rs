//! The Move phase for a range of rows, hundreds of people at a time.
//!
//! The reference implementation moves people one by one, in order of priority. But a move depends only on earlier moves
//! within two cells. Each round therefore moves everyone who has no such move to wait for, with the same outcome.

use std::ops::Range;

use super::{
    super::{rules::Movement, stream::Day},
    bit_sliced::{count, directions},
    grid::{Cells, FLAGGED, Grid, HIGH, LOW, OCCUPIED, contagious},
    move_order::{DONE, MoveOrder},
    planes::{HERE, Planes, Stencil},
    subgrids::{Staging, Subgrids},
};
use crate::{
    geometry::Geometry,
    vector::{Simd, Words},
};

/// The bits of a step as [`MoveKernel::write_steps`] packs it. A diagonal step sets two, and staying sets none.
pub const UP: u32 = 0;
pub const DOWN: u32 = 1;
pub const LEFT: u32 = 2;
pub const RIGHT: u32 = 3;

pub struct MoveKernel<S: Simd> {
    /// The grid before anyone has moved. People who are too weak to move are flagged.
    start: Planes<S, 4>,
    /// Where people stand now, in two planes: those who have yet to move, then [`DONE`].
    people: Planes<S, 2>,
    /// Each person's step, stored at the cell where they started.
    steps: Planes<S, 4>,
    /// For `movement = avoid`: the 4-bit counts of contagious neighbours and of all neighbours, before any move.
    neighbor_counts: Planes<S, 8>,
    order: MoveOrder<S>,
    staging: Vec<Staging>,
}

impl<S: Simd> Default for MoveKernel<S> {
    fn default() -> Self {
        let (start, people, steps, neighbor_counts, order, staging) = Default::default();
        Self { start, people, steps, neighbor_counts, order, staging }
    }
}

impl<S: Simd> MoveKernel<S> {
    /// Moves everyone in `subgrids`, treating those rows as a torus of their own.
    pub fn run(&mut self, subgrids: Subgrids<S>, grid: Grid<'_>, day: Day, movement: Movement) {
        let (simd, avoids) = (subgrids.simd, movement == Movement::Avoid);
        vectorized!(simd, self.load(subgrids, grid, avoids));
        self.order.draw(subgrids, day, &self.people);
        while vectorized!(simd, if avoids { self.round::<true>(subgrids) } else { self.round::<false>(subgrids) }) {}
    }

    /// Writes the bit planes of `rows` after the moves. Each cell takes its state from the person who stepped into it.
    pub fn write_cells(&mut self, subgrids: Subgrids<S>, rows: Range<isize>, out: &mut Vec<Cells>) {
        let Self { start, people, steps, staging, .. } = self;
        vectorized!(subgrids.simd, {
            steps.exchange_halos(subgrids);
            subgrids.store_rows(
                rows,
                out,
                staging,
                #[inline(always)]
                |at @ (row, word)| {
                    let (steps, start) = (steps.stencil(subgrids, row), start.stencil(subgrids, row));
                    let valid = subgrids.valid_bits(at);
                    let (stayed, before) = (!steps[(word, HERE)][3], start[(word, HERE)]);
                    let (mut low, mut high) = (stayed & before[LOW], stayed & before[HIGH]);
                    unrolled!(direction in [0 1 2 3 4 5 6 7] {
                        let source = (word, Geometry::MOORE[7 - direction]);
                        let (came, before) = (directions(steps[source])[direction], start[source]);
                        (low, high) = (low | came & before[LOW], high | came & before[HIGH]);
                    });
                    [people[at][DONE] & valid, low & valid, high & valid, subgrids.simd.splat(0)]
                },
            );
        });
    }

    /// Writes the steps taken from `rows`, each packed into four adjacent bits: see [`step_position`].
    pub fn write_steps(&mut self, subgrids: Subgrids<S>, rows: Range<isize>, out: &mut Vec<[u32; 4]>) {
        let Self { steps, staging, .. } = self;
        vectorized!(subgrids.simd, {
            subgrids.store_rows(
                rows,
                out,
                staging,
                #[inline(always)]
                |at| {
                    let [a, b, c, d, e, f, g, h] = directions(steps[at]);
                    let (mut quarters, valid) = ([subgrids.simd.splat(0); 4], subgrids.valid_bits(at));
                    for (plane, bits) in [(UP, a | b | c), (DOWN, f | g | h), (LEFT, a | d | f), (RIGHT, c | e | h)] {
                        for (quarter, packed) in (0..).zip(&mut quarters) {
                            *packed =
                                *packed | ((bits & valid).shr(quarter) & subgrids.simd.splat(0x1111_1111)).shl(plane);
                        }
                    }
                    quarters
                },
            );
        });
    }

    #[inline(always)]
    fn load(&mut self, subgrids: Subgrids<S>, grid: Grid<'_>, avoids: bool) {
        self.start.load(subgrids, grid, &mut self.staging);
        self.people.resize(subgrids);
        self.steps.resize(subgrids);
        for at in subgrids.local_indices() {
            let cells = self.start[at];
            self.people[at] = [cells[OCCUPIED] & !cells[FLAGGED], cells[FLAGGED]];
            self.steps[at] = [subgrids.simd.splat(0); 4];
        }
        self.people.exchange_halos(subgrids);
        if avoids {
            self.neighbor_counts.resize(subgrids);
            for at @ (row, word) in subgrids.local_indices() {
                let start = self.start.stencil(subgrids, row);
                let [a, b, c, d] = count(start.neighbors(word, contagious));
                let [e, f, g, h] = count(start.neighbors(word, |cells| cells[OCCUPIED]));
                self.neighbor_counts[at] = [a, b, c, d, e, f, g, h];
            }
            self.neighbor_counts.exchange_halos(subgrids);
        }
    }

    /// Moves everyone who is ready, and returns whether anyone is still waiting.
    ///
    /// A move is visible at once within its subgrid. Other subgrids see it after the halo exchange that ends the round,
    /// and until then keep waiting for it.
    #[inline(always)]
    fn round<const AVOID: bool>(&mut self, subgrids: Subgrids<S>) -> bool {
        let mut blocked = subgrids.simd.splat(0);
        for row in 0..subgrids.height {
            let (mut people, order) = (self.people.stencil_mut(subgrids, row), self.order.row(subgrids, row));
            let steps = self.steps.row_mut(subgrids, row);
            for (word, (steps, choices)) in steps.iter_mut().zip(order.choices).enumerate() {
                let [waiting, done] = people[(word, HERE)];
                let movers = waiting & subgrids.valid_bits((row, word));
                if movers.nonzero() == 0 {
                    continue;
                }
                let ready = order.ready(movers, word, &people);
                blocked = blocked | movers & !ready;
                if ready.nonzero() == 0 {
                    continue;
                }
                // Without pinning, the compiler repeats each negation at all of its uses.
                let mut free = people.neighbors(
                    word,
                    #[inline(always)]
                    |&[waiting, done]| (!(waiting | done)).pinned(),
                );
                if AVOID {
                    let avoids_all = contagious(&self.start[(row, word)]);
                    keep_least_crowded(&mut free, avoids_all, self.neighbor_counts.stencil(subgrids, row), word);
                }
                let step @ [.., moved] = choices.choose(ready, free);
                unrolled!(direction in [0 1 2 3 4 5 6 7] {
                    let [_, done] = &mut people[(word, Geometry::MOORE[direction])];
                    *done = *done | directions(step)[direction];
                });
                people[(word, HERE)] = [waiting & !ready, done | ready & !moved];
                steps.iter_mut().zip(step).for_each(
                    #[inline(always)]
                    |(plane, bits)| *plane = *plane | bits,
                );
            }
        }
        self.people.merge_halos(subgrids, DONE);
        self.people.exchange_halos(subgrids);
        blocked.nonzero() != 0
    }
}

/// Narrows `free` to the cells with the fewest neighbours that the mover avoids: a bit-sliced minimum, top bit first.
///
/// A contagious mover is counted too, but equally in every cell that they can reach, so no choice changes.
#[inline(always)]
fn keep_least_crowded<W: Words>(free: &mut [W; 8], avoids_all: W, neighbor_counts: Stencil<&[[W; 8]]>, word: usize) {
    for bit in (0..4).rev() {
        let mut lower = neighbor_counts.neighbors(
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

/// Where [`MoveKernel::write_steps`] puts the step of the cell at `bit`: which of the four words, and at what shift.
#[inline(always)]
pub fn step_position(bit: u32) -> (u32, u32) {
    (bit % 4, bit / 4 * 4)
}
