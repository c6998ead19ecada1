//! The Move phase for a range of rows, hundreds of people at a time.
//!
//! The reference implementation moves people one by one, in order of priority. But a move depends only on earlier moves
//! within two cells. Each round therefore moves people who have no such move to wait for, with the same outcome.

use super::{
    super::{rules::Movement, stream::Day},
    bit_sliced::{count, directions},
    grid::{Cells, FLAGGED, Grid, HIGH, LOW, OCCUPIED, contagious},
    move_order::{DONE, MoveOrder},
    planes::{HERE, Planes},
    row_moves::{Avoidance, RowMoves},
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
    /// Each person's step, stored at the cell where they started. Movers are assumed to find a free cell.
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
        // Going down and up in turn, a round begins with the rows that are still in the cache.
        for upwards in [false, true].into_iter().cycle() {
            let is_anyone_waiting = if avoids {
                vectorized!(simd, self.round::<true>(subgrids, upwards))
            } else {
                vectorized!(simd, self.round::<false>(subgrids, upwards))
            };
            if !is_anyone_waiting {
                return;
            }
        }
    }

    /// Writes the bit planes after the moves, from row `top` on. Each cell takes the state of whoever stepped into it.
    pub fn write_cells(&mut self, subgrids: Subgrids<S>, top: isize, rows: &mut [&mut [Cells]]) {
        let Self { start, people, steps, staging, .. } = self;
        vectorized!(subgrids.simd, {
            steps.exchange_halos(subgrids);
            subgrids.store_rows(
                (top, rows),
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

    /// Writes the steps taken from row `top` on, each packed into four adjacent bits: see [`step_position`].
    pub fn write_steps(&mut self, subgrids: Subgrids<S>, top: isize, rows: &mut [&mut [[u32; 4]]]) {
        let Self { steps, staging, .. } = self;
        vectorized!(subgrids.simd, {
            subgrids.store_rows(
                (top, rows),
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
            let (movers, zero) = (cells[OCCUPIED] & !cells[FLAGGED], subgrids.simd.splat(0));
            (self.people[at], self.steps[at]) = ([movers, cells[FLAGGED]], [zero, zero, zero, movers]);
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

    /// Moves people who are ready, and returns whether anyone is still waiting.
    ///
    /// A move is visible at once within its subgrid. Other subgrids see it after the halo exchange that ends the round,
    /// and until then keep waiting for it.
    #[inline(always)]
    fn round<const AVOID: bool>(&mut self, subgrids: Subgrids<S>, upwards: bool) -> bool {
        let mut left_waiting = subgrids.simd.splat(0);
        for nth in 0..subgrids.height {
            let row = if upwards { subgrids.height - 1 - nth } else { nth };
            let moves = RowMoves {
                subgrids,
                people: self.people.stencil_mut(subgrids, row),
                order: self.order.row(subgrids, row),
                steps: self.steps.row_mut(subgrids, row),
                avoidance: AVOID.then(|| Avoidance {
                    start: self.start.stencil(subgrids, row),
                    neighbor_counts: self.neighbor_counts.stencil(subgrids, row),
                }),
            };
            left_waiting = left_waiting | moves.move_ready();
        }
        self.people.merge_halos(subgrids, DONE);
        self.people.exchange_halos(subgrids);
        left_waiting.nonzero() != 0
    }
}

/// Where [`MoveKernel::write_steps`] puts the step of the cell at `bit`: which of the four words, and at what shift.
#[inline(always)]
pub fn step_position(bit: u32) -> (u32, u32) {
    (bit % 4, bit / 4 * 4)
}
