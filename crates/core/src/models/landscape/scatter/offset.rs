//! Offsets within the near zone, packed so that they index tables.

use crate::models::landscape::population::Position;

const ROW_BITS: u32 = 6;
/// Rows and columns are stored with this added. The near zone reaches less far.
const BIAS: u32 = 24;
pub const OFFSETS: usize = 1 << (2 * ROW_BITS);
pub const NO_OFFSET: u16 = encode(0, 0);
/// Two outcomes that are no offset of the near zone: a block has no table of it, or the proposal lies further out.
pub const NO_TABLE: u16 = OFFSETS as u16 - 2;
pub const FURTHER: u16 = OFFSETS as u16 - 1;

pub const fn encode(rows: i32, columns: i32) -> u16 {
    (((rows + BIAS as i32) << ROW_BITS) + columns + BIAS as i32) as u16
}

pub fn decode(offset: usize) -> [i32; 2] {
    [offset >> ROW_BITS, offset % (1 << ROW_BITS)].map(|part| part as i32 - BIAS as i32)
}

/// The result wraps around above and left of the grid.
#[inline(always)]
pub fn add(from: Position, offset: u16) -> Position {
    let [y, x] = [from.y + (u32::from(offset) >> ROW_BITS), from.x + u32::from(offset) % (1 << ROW_BITS)];
    Position { y: y.wrapping_sub(BIAS), x: x.wrapping_sub(BIAS) }
}

/// Turns an offset from the corner of a block into one from a cell that is so far inside the block.
#[inline(always)]
pub fn rebase(offset: u16, inside: Position) -> usize {
    (usize::from(offset) - ((inside.y << ROW_BITS) + inside.x) as usize) % OFFSETS
}
