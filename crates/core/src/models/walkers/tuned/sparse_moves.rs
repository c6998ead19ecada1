//! The moves of a nearly empty grid, at a cost that follows the people. Everyone must have a table entry.
//!
//! Most people have no one within two cells, and take the first direction that they draw. Anyone else's step follows
//! from the steps of those within two cells who move earlier, which are found in the same way, by recursion. Only the
//! grid before the moves is read, so bands need nothing else from each other.

use super::{
    super::{
        rules::Movement,
        stream::{Day, PRIORITY_BLOCKS, Purpose},
        strip_layout::Column,
    },
    context::{Context, Scratch},
    grid::{Band, Cells, FLAGGED, Grid, OCCUPIED, contagious},
    move_kernel::{DOWN, LEFT, RIGHT, UP},
};
use crate::{
    geometry::Geometry,
    vector::{Simd, set_bits},
};

/// The step in a direction of [`Geometry::MOORE`]. The table is the digits of one word, so that lookups vectorise.
#[inline(always)]
fn step_towards(direction: u32) -> u32 {
    let (up, down, left, right) = (1 << UP, 1 << DOWN, 1 << LEFT, 1 << RIGHT);
    let steps: [u32; 8] = [up | left, up, up | right, left, right, down | left, down, down | right];
    steps.iter().rfold(0, |table, step| table << 4 | step) >> (4 * direction) & 0xF
}

/// Lists the step of each person in the band's table.
pub fn compute<S: Simd>(
    context: &Context<S>,
    grid: Grid<'_>,
    band: &Band,
    steps: &mut Vec<u32>,
    scratch: &mut Scratch<S>,
) {
    let Context { simd, ref rules, day } = *context;
    let (table, top, layout) = (&band.table, band.rows.start as u32, grid.layout);
    let places = table.row.iter().zip(&table.column).map(move |(&row, &column)| layout.word_index(top + row, column));
    let [ones, twos, fours] = scratch.blocks.draw(simd, (day.site(Purpose::Move), PRIORITY_BLOCKS), places);
    let min_health = rules.move_min_health;
    steps.resize(table.row.len(), 0);
    vectorized!(simd, {
        let draws = ones.iter().zip(twos).zip(fours);
        for (((step, ((ones, twos), fours)), column), &health) in
            steps.iter_mut().zip(draws).zip(&table.column).zip(&table.health)
        {
            let digit = |word: &u32| word >> column.bit() & 1;
            *step = step_towards(digit(ones) + 2 * digit(twos) + 4 * digit(fours)) * u32::from(health >= min_health);
        }
    });
    let crowd = Crowd { simd, grid, day, avoids: rules.movement == Movement::Avoid };
    for &index in scratch.company.find(simd, band, rules.size.width, &mut scratch.compactor) {
        let (step, (row, column)) = (&mut steps[index as usize], table.position(index as usize));
        if *step == 0 {
            continue;
        }
        vectorized!(simd, {
            let window = Window::around(grid, (top + row) as usize, column);
            if window.occupied != CENTER {
                *step = crowd.direction(&window).map_or(0, |direction| step_towards(direction as u32));
            }
        });
    }
}

/// The 5 × 5 cells around a person. On a torus that is smaller than that, some cells appear twice.
struct Window<'a> {
    row_numbers: [usize; 5],
    rows: [&'a [Cells]; 5],
    columns: [Column; 5],
    occupied: u64,
}

/// In a mask of a window's cells, `(y, x)` is bit `8 * (y + 1) + x + 1`. The margin takes steps out of the window.
const CENTER: u64 = 1 << 27;

/// A mask with every cell moved by `(dy, dx)`.
#[inline(always)]
fn shifted(mask: u64, (dy, dx): (isize, isize)) -> u64 {
    mask.rotate_left((8 * dy + dx).rem_euclid(64) as u32)
}

impl<'a> Window<'a> {
    #[inline(always)]
    fn around(grid: Grid<'a>, row: usize, column: Column) -> Self {
        let (layout, above, below) = (grid.layout, grid.row_above(row), grid.row_below(row));
        let (left, right) = (layout.left_of(column), layout.right_of(column));
        let row_numbers = [grid.row_above(above), above, row, below, grid.row_below(below)];
        let columns = [layout.left_of(left), left, column, right, layout.right_of(right)];
        let [a, b, c, d, e] = row_numbers;
        let rows = [grid.row(a), grid.row(b), grid.row(c), grid.row(d), grid.row(e)];
        let window = Self { row_numbers, rows, columns, occupied: 0 };
        Self { occupied: window.mask(|cells| cells[OCCUPIED]), ..window }
    }

    #[inline(always)]
    fn mask(&self, plane: impl Fn(&Cells) -> u32) -> u64 {
        let mut mask = 0;
        for (x, column) in self.columns.iter().enumerate() {
            for (y, row) in self.rows.iter().enumerate() {
                mask |= u64::from(plane(&row[column.word() as usize]) >> column.bit() & 1) << (8 * (y + 1) + x + 1);
            }
        }
        mask
    }

    /// The row and column of a bit of a mask.
    #[inline(always)]
    fn position(&self, bit: usize) -> (usize, Column) {
        (self.row_numbers[bit / 8 - 1], self.columns[bit % 8 - 1])
    }
}

/// The moves of people who have others nearby.
struct Crowd<'a, S> {
    simd: S,
    grid: Grid<'a>,
    day: Day,
    avoids: bool,
}

impl<S: Simd> Crowd<'_, S> {
    /// The direction in which the mover at this position steps. The recursion is shallow, because each level needs
    /// another person nearby, with an even earlier turn.
    fn direction_from(&self, row: usize, column: Column) -> Option<usize> {
        vectorized!(self.simd, self.direction(&Window::around(self.grid, row, column)))
    }

    /// The direction in which the mover at the centre steps, unless no cell is free.
    #[inline(always)]
    fn direction(&self, window: &Window<'_>) -> Option<usize> {
        let ((row, column), layout) = (window.position(CENTER.ilog2() as usize), self.grid.layout);
        let draws_at = |row: usize, column| self.day.move_draws_at(row as u32, column, layout);
        let tiebreak = |row: usize, column| self.day.tiebreak(layout.cell(row as u32, column));
        let (draws, occupied) = (draws_at(row, column), window.occupied);
        let (mut vacated, mut entered) = (0, 0);
        for bit in set_bits(occupied ^ CENTER) {
            let (other_row, other_column) = window.position(bit);
            let is_weak =
                window.rows[bit / 8 - 1][other_column.word() as usize][FLAGGED] >> other_column.bit() & 1 != 0;
            let order = draws_at(other_row, other_column).compare_priority(draws);
            if !is_weak
                && order.then_with(|| tiebreak(other_row, other_column).cmp(&tiebreak(row, column))).is_lt()
                && let Some(direction) = self.direction_from(other_row, other_column)
            {
                vacated |= 1 << bit;
                entered |= shifted(1 << bit, Geometry::MOORE[direction]);
            }
        }
        let mut free = directions_where(|cell| (occupied & !vacated | entered) & cell == 0);
        if self.avoids {
            let contagious = window.mask(contagious);
            free = least_crowded(free, if contagious & CENTER != 0 { occupied } else { contagious });
        }
        set_bits(free).nth(draws.choose(free.count_ones() as usize))
    }
}

/// A bit for each direction whose cell, given as a mask, passes the test.
#[inline(always)]
fn directions_where(test: impl Fn(u64) -> bool) -> u64 {
    Geometry::MOORE.iter().rfold(0, |directions, &offset| directions << 1 | u64::from(test(shifted(CENTER, offset))))
}

/// Those of the `free` directions that lead next to the fewest `avoided` people. A contagious mover is among these
/// people, but is next to every cell that they can reach, so no choice changes.
fn least_crowded(free: u64, avoided: u64) -> u64 {
    let beside = |cell| Geometry::MOORE.iter().filter(|&&offset| avoided & shifted(cell, offset) != 0).count();
    let fewest = set_bits(free).map(|direction| beside(shifted(CENTER, Geometry::MOORE[direction]))).min();
    free & directions_where(|cell| Some(beside(cell)) == fewest)
}
