//! The moves themselves: one person after another, on an area that knows who stands where.

use std::{
    hint::{cold_path, select_unpredictable},
    sync::LazyLock,
};

use super::{
    area::{Area, ROW, Window, ring},
    bulk::{pack_bytes, read_ahead},
    order::{CHOICES, Mover},
    span::Span,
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

/// The step that a choice makes of the open ones, which are a bit for each direction.
#[inline(always)]
fn choose(open: u8, choice: usize) -> u8 {
    /// For each set of bits, 1 more than the position of each, and then zeros.
    static NTH_STEP: [[u8; 8]; 256] = {
        let mut table = [[0; 8]; 256];
        let mut open = 1;
        while open < 256 {
            let rest = u64::from_le_bytes(table[open & (open - 1)]);
            table[open] = (rest << 8 | (open.trailing_zeros() + 1) as u64).to_le_bytes();
            open += 1;
        }
        table
    };
    NTH_STEP[usize::from(open)][choice * open.count_ones() as usize / CHOICES % 8]
}

/// The [`TAKEN`] bits of a window as one number. From its lowest bit: the columns from the right, each from the top.
#[inline(always)]
fn pattern([above, level, below]: Window) -> usize {
    /// Multiplying by this lines up the three columns at the top of the word.
    const GATHER: u32 = 1 << 29 | 1 << 18 | 1 << 7;
    let columns = (above & ROW) + 2 * (level & ROW) + 4 * (below & ROW);
    (columns.wrapping_mul(GATHER) >> 23) as usize
}

/// [`choose`] as a table by choice and [`pattern`].
///
/// Neighbouring choices mostly pick alike from any number of cells. They share a row, which leaves 22 rows.
struct Steps {
    row_of_choice: [u8; CHOICES.next_power_of_two()],
    rows: [[u8; 512]; 32],
}

static STEPS: LazyLock<Steps> = LazyLock::new(|| {
    let open = |pattern: usize| {
        let is_free = |(dy, dx): (isize, isize)| pattern >> (3 * (1 - dx) + dy + 1) & 1 == 0;
        (0..8).map(|direction| u8::from(is_free(Geometry::AROUND[direction])) << direction).sum()
    };
    let mut steps = Steps { row_of_choice: [0; _], rows: [[0; _]; _] };
    let mut rows = 0;
    for choice in 0..CHOICES {
        if (1..=8).any(|count| choice * count % CHOICES == 0) {
            steps.rows[rows] = std::array::from_fn(|pattern| choose(open(pattern), choice));
            rows += 1;
        }
        steps.row_of_choice[choice] = rows as u8 - 1;
    }
    steps
});

/// The bits of a window that each step flips. Any byte is an index, which spares a check.
static FLIPS: [[u32; 3]; 256] = {
    let mut table = [[0; 3]; 256];
    let mut step = 1;
    while step <= 8 {
        let (dy, dx) = Geometry::AROUND[step - 1];
        table[step][1] = (TAKEN as u32 | (step as u32) << 1) << 8;
        table[step][(dy + 1) as usize] |= (TAKEN as u32) << (8 * (dx + 1));
        step += 1;
    }
    table
};

#[inline(always)]
fn after_step([above, level, below]: Window, step: u8) -> Window {
    let flips = FLIPS[usize::from(step)];
    [above ^ flips[0], level ^ flips[1], below ^ flips[2]]
}

/// Moves each to any free neighbouring cell.
///
/// A move rewrites its whole window, not just the two cells that change. The addresses of its stores then do not
/// depend on the choice, so the next move need not wait for it.
#[inline(always)]
pub fn walk_at_random(mut floor: Area<'_>, movers: &[Mover]) {
    let Steps { row_of_choice, rows } = &*STEPS;
    read_ahead(
        movers,
        #[inline(always)]
        |mover| {
            let steps = &rows[usize::from(row_of_choice[mover.choice()]) % 32];
            if !floor.update_window(mover.spot(), |window| after_step(window, steps[pattern(window)])) {
                step_on_edge(floor.reborrow(), mover, None);
            }
        },
    );
}

/// Moves each to a free cell with the fewest neighbours that they shun, given the morning's counts.
///
/// The count of `everyone` includes the mover, but does so in each cell that they can reach, which changes no choice.
#[inline(always)]
pub fn walk_avoiding(mut floor: Area<'_>, movers: &[Mover], contagious: &Area<'_>, everyone: &Area<'_>) {
    for &mover in movers {
        let shunned = select_unpredictable(floor.bytes[mover.spot()] & CONTAGIOUS == 0, contagious, everyone);
        if let Some(counts) = shunned.window(mover.spot()) {
            floor.update_window(
                mover.spot(),
                #[inline(always)]
                |window| after_step(window, choose(emptiest(ring(window), ring(counts)), mover.choice())),
            );
        } else {
            step_on_edge(floor.reborrow(), mover, Some(shunned));
        }
    }
}

/// A bit for each of the free cells with the lowest count. Both words have a byte for each direction.
#[inline(always)]
fn emptiest(floor: u64, counts: u64) -> u8 {
    const EACH: u64 = u64::from_le_bytes([1; 8]);
    /// More than any count. It is added to those of the cells that are taken.
    const BARRED: u8 = 16;
    let costs = (counts & (EACH * u64::from(BARRED - 1))) + (floor & EACH) * u64::from(BARRED);
    // A chain of `min`s would be compiled to branches, which no processor can predict here.
    let costs_seen = costs.to_le_bytes().into_iter().fold(1u32 << (BARRED - 1), |seen, cost| seen | 1 << cost);
    let least = costs_seen.trailing_zeros();
    // A byte keeps its top bit only if its cost is no more than the least.
    pack_bytes((EACH * u64::from(0x80 + least) - costs) >> 7 & EACH)
}

/// One move where the neighbours wrap around.
#[cold]
fn step_on_edge(floor: Area<'_>, mover: Mover, shunned: Option<&Area<'_>>) {
    let around = floor.around(mover.spot());
    let ring = |area: &Area<'_>| around.iter().rfold(0, |ring, &spot| ring << 8 | u64::from(area.bytes[spot]));
    if let step @ 1.. = choose(emptiest(ring(&floor), shunned.map_or(0, ring)), mover.choice()) {
        floor.bytes[mover.spot()] ^= TAKEN | step << 1;
        floor.bytes[around[usize::from(step) - 1]] ^= TAKEN;
    }
}

/// Reads off where the people who stood in `cells` went.
#[inline(always)]
pub fn follow_steps(floor: Area<'_>, span: Span, cells: &[u32], destinations: &mut [u32]) {
    let by_step = floor.offsets();
    let by_byte: [i32; 128] =
        std::array::from_fn(|byte| *by_step.get(usize::from(step_in(byte as u8)).wrapping_sub(1)).unwrap_or(&0));
    // The lookups are a loop of their own, so that the two around it can be vector code.
    destinations.iter_mut().zip(cells).for_each(|(spot, &cell)| *spot = span.spot(cell));
    for spot in &mut *destinations {
        let byte = floor.bytes[*spot as usize];
        if !floor.is_edge(*spot as usize) {
            *spot = spot.wrapping_add_signed(by_byte[usize::from(byte)]);
        } else if let step @ 1.. = usize::from(step_in(byte)) {
            cold_path();
            *spot = floor.around(*spot as usize)[step - 1] as u32;
        }
    }
    destinations.iter_mut().for_each(|spot| *spot = span.cell(*spot));
}
