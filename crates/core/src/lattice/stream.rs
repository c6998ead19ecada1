//! The definition of each cell's 32-bit uniform, in scalar form.
//!
//! The grid is cut into words of 4 columns by 8 rows, numbered in reading order. The cell in column `x` and row `y` is
//! bit `8 * (x % 4) + y % 8` of its word. The word's first eight Philox blocks hold 32 numbers, and the cell's bit of
//! each is one binary digit of the cell's uniform, most significant first.

use crate::{Site, Size, geometry::Cell, random::Chance};

pub const WORD_COLUMNS: usize = 4;
pub const WORD_ROWS: usize = 8;
pub const DIGITS: u32 = 32;
pub const DIGITS_PER_BLOCK: u32 = 4;

pub fn word_number(size: Size, cell: Cell) -> u32 {
    (cell.y / WORD_ROWS * size.width.div_ceil(WORD_COLUMNS) + cell.x / WORD_COLUMNS) as u32
}

pub fn bit(cell: Cell) -> u32 {
    1 << (cell.x % WORD_COLUMNS * WORD_ROWS + cell.y % WORD_ROWS)
}

/// Whether the cell's uniform is below the threshold of `chance`. The first digit in which they differ decides.
pub fn happens(site: Site, size: Size, cell: Cell, chance: Chance) -> bool {
    let Some(threshold @ 1..) = chance.threshold() else { return chance == Chance::ALWAYS };
    let numbers = (0..DIGITS / DIGITS_PER_BLOCK).flat_map(|block| site.block(word_number(size, cell), block));
    let uniform = numbers.map(|number| number & bit(cell) != 0);
    uniform.lt((0..DIGITS).rev().map(|digit| threshold >> digit & 1 != 0))
}

/// [`happens`] for all cells of word `number`, given the probability of each bit. Returns a bit for each success.
pub fn happens_in_word(site: Site, number: u32, chances: &[Chance; u32::BITS as usize]) -> u32 {
    let cells_with =
        |chance| (0..u32::BITS).fold(0, |cells, bit| cells | u32::from(chances[bit as usize] == chance) << bit);
    let thresholds = chances.map(|chance| chance.threshold().unwrap_or(0));
    let mut hits = cells_with(Chance::ALWAYS);
    let mut undecided = !(hits | cells_with(Chance::NEVER));
    for block in 0..DIGITS / DIGITS_PER_BLOCK {
        if undecided == 0 {
            break;
        }
        for (digit, drawn) in (block * DIGITS_PER_BLOCK..).zip(site.block(number, block)) {
            let threshold_digits = (0..u32::BITS).fold(0, |threshold_digits, bit| {
                threshold_digits | thresholds[bit as usize] << digit >> (DIGITS - 1) << bit
            });
            let decided = undecided & (drawn ^ threshold_digits);
            hits |= decided & threshold_digits;
            undecided ^= decided;
        }
    }
    hits
}
