//! The moves themselves: one person after another, on an area that knows who stands where.

use super::{
    area::{Area, ROW},
    bulk::read_ahead,
    order::Mover,
};
use crate::geometry::Geometry;

/// In a cell's byte: someone stands here now.
pub const TAKEN: u8 = 1;
/// In a cell's byte: the step of the person who stood here this morning. It is 0 if there was none, and else 1 more
/// than its place in [`Geometry::AROUND`].
const STEP: u8 = 0b1_1110;
/// In a cell's byte: the person who stood here this morning is contagious.
pub const CONTAGIOUS: u8 = 0b10_0000;

/// The step that a cell's byte records.
#[inline(always)]
pub fn step_in(byte: u8) -> u8 {
    (byte & STEP) >> 1
}

/// The steps that are open to someone, as four bits each from the lowest.
#[derive(Clone, Copy)]
struct Open {
    steps: u32,
    count: u32,
}

impl Open {
    const NONE: Self = Self { steps: 0, count: 0 };

    #[inline(always)]
    const fn with(self, direction: usize, is_open: bool) -> Self {
        let step = (direction as u32 + 1) * is_open as u32;
        Self { steps: self.steps | step << (4 * self.count), count: self.count + is_open as u32 }
    }

    #[inline(always)]
    fn chosen_by(self, mover: Mover) -> usize {
        (self.steps >> (4 * mover.choose(self.count))) as usize % 16
    }
}

/// The [`TAKEN`] bits of a window as one number. From its lowest bit: the columns from the right, each from the top.
#[inline(always)]
fn pattern([above, level, below]: [u32; 3]) -> usize {
    /// Multiplying by this lines up the three columns at the top of the word.
    const GATHER: u32 = 1 << 29 | 1 << 18 | 1 << 7;
    let columns = (above & ROW) + 2 * (level & ROW) + 4 * (below & ROW);
    (columns.wrapping_mul(GATHER) >> 23) as usize
}

/// The open steps for each [`pattern`].
static OPEN: [Open; 512] = {
    let mut table = [Open::NONE; 512];
    let mut pattern = 0;
    while pattern < 512 {
        let mut direction = 0;
        while direction < 8 {
            let (dy, dx) = Geometry::AROUND[direction];
            table[pattern] = table[pattern].with(direction, pattern >> (3 * (1 - dx) + dy + 1) & 1 == 0);
            direction += 1;
        }
        pattern += 1;
    }
    table
};

/// The bits of a window that each step flips.
static FLIPS: [[u32; 4]; 16] = {
    let mut table = [[0; 4]; 16];
    let mut step = 1;
    while step <= 8 {
        let (dy, dx) = Geometry::AROUND[step - 1];
        table[step][1] = (TAKEN as u32 | (step as u32) << 1) << 8;
        table[step][(dy + 1) as usize] |= (TAKEN as u32) << (8 * (dx + 1));
        step += 1;
    }
    table
};

/// Moves each to any free neighbouring cell.
///
/// A move rewrites its whole window, not just the two cells that change. The addresses of its stores then do not
/// depend on the choice, so the next move need not wait for it.
#[inline(always)]
pub fn walk_at_random(mut floor: Area<'_>, movers: &[Mover]) {
    read_ahead(
        movers,
        #[inline(always)]
        |mover| {
            if floor.is_edge(mover.spot()) {
                return cross_edge(floor.reborrow(), mover);
            }
            floor.update_window(mover.spot(), |rows| {
                let flips = FLIPS[OPEN[pattern(rows)].chosen_by(mover)];
                [rows[0] ^ flips[0], rows[1] ^ flips[1], rows[2] ^ flips[2]]
            });
        },
    );
}

#[cold]
fn cross_edge(mut floor: Area<'_>, mover: Mover) {
    step_to_least(&mut floor, mover, |_| 0);
}

/// Moves each to a free cell with the fewest neighbours that they shun, given the morning's counts.
///
/// The count of `everyone` includes the mover, but does so in each cell that they can reach, which changes no choice.
#[inline(always)]
pub fn walk_avoiding(mut floor: Area<'_>, movers: &[Mover], contagious: &Area<'_>, everyone: &Area<'_>) {
    for &mover in movers {
        let shunned = if floor.bytes[mover.spot()] & CONTAGIOUS == 0 { contagious } else { everyone };
        step_to_least(&mut floor, mover, |spot| shunned.count(spot));
    }
}

/// Moves someone to one of the free neighbouring cells that cost least.
#[inline(always)]
fn step_to_least(floor: &mut Area<'_>, mover: Mover, cost: impl Fn(usize) -> u8) {
    const BARRED: u8 = u8::MAX;
    let around = floor.around(mover.spot());
    let costs = around.map(|spot| cost(spot) | ((floor.bytes[spot] & TAKEN) * BARRED));
    let least = costs.into_iter().fold(BARRED - 1, u8::min);
    let open = (0..8).fold(Open::NONE, |open, direction| open.with(direction, costs[direction] == least));
    if let step @ 1.. = open.chosen_by(mover) {
        floor.bytes[mover.spot()] ^= TAKEN | (step as u8) << 1;
        floor.bytes[around[step - 1]] ^= TAKEN;
    }
}
