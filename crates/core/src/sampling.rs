//! Choosing cells: at random without replacement, from a list, or by distance. All back ends share these functions.

use std::ops::RangeInclusive;

use crate::{
    Sequence, Size,
    geometry::{Cell, Geometry},
};

/// The cells to choose from. A cell that has been taken is no longer eligible.
pub(crate) trait Candidates {
    fn is_eligible(&self, cell: Cell) -> bool;
    fn take(&mut self, cell: Cell);
}

/// Takes a uniform random sample of `wanted` of the `eligible` cells, or all of them if there are too few.
pub(crate) fn without_replacement(
    from: &mut impl Candidates,
    size: Size,
    mut eligible: u64,
    wanted: u64,
    mut draws: Sequence,
) {
    let mut wanted = wanted.min(eligible);
    // Rejection sampling is quick for a small sample. For a large one, selection sampling in one pass is quicker.
    if wanted <= eligible / 2 {
        while wanted > 0 {
            let cell = size.cell(draws.below(size.cells()));
            if from.is_eligible(cell) {
                from.take(cell);
                wanted -= 1;
            }
        }
        return;
    }
    for cell in size.in_reading_order() {
        if from.is_eligible(cell) {
            if wanted == eligible || draws.below(eligible) < wanted {
                from.take(cell);
                wanted -= 1;
            }
            eligible -= 1;
        }
    }
}

/// Takes the eligible cells in a list of `(row, column)` pairs.
pub(crate) fn listed(from: &mut impl Candidates, cells: &[(usize, usize)]) {
    for &(y, x) in cells {
        if from.is_eligible(Cell { y, x }) {
            from.take(Cell { y, x });
        }
    }
}

/// Takes the `wanted` eligible cells that are nearest to `center`, breaking ties in reading order.
/// At least `wanted` cells must be eligible.
pub(crate) fn nearest(from: &mut impl Candidates, geometry: Geometry, center: Cell, mut wanted: u64) {
    let reach = |at: usize, side: usize| match geometry.torus {
        true => -((side as isize - 1) / 2)..=side as isize / 2,
        false => -(at as isize)..=(side - 1 - at) as isize,
    };
    let (rows, columns) = (reach(center.y, geometry.size.height), reach(center.x, geometry.size.width));
    let mut ring = Vec::new();
    for radius in 0.. {
        if wanted == 0 {
            return;
        }
        for_each_in_ring(radius, &rows, &columns, |dy, dx| {
            if let Some(cell) = geometry.offset(center, (dy, dx)).filter(|&cell| from.is_eligible(cell)) {
                ring.push((square(dy) + square(dx), cell));
            }
        });
        ring.sort_unstable();
        for (_, cell) in ring.drain(..).take(wanted as usize) {
            from.take(cell);
            wanted -= 1;
        }
    }
}

fn square(offset: isize) -> u128 {
    (offset.unsigned_abs() as u128).pow(2)
}

/// Visits the offsets `(dy, dx)` in the ranges whose length is at least `radius` and under `radius + 1`.
fn for_each_in_ring(
    radius: isize,
    rows: &RangeInclusive<isize>,
    columns: &RangeInclusive<isize>,
    mut visit: impl FnMut(isize, isize),
) {
    // Loop over the shorter axis and solve for the other, so that a long, thin grid does not take quadratic time.
    let by_row = rows.end() - rows.start() <= columns.end() - columns.start();
    let (walked, solved) = if by_row { (rows, columns) } else { (columns, rows) };
    for a in (*walked.start()).max(-radius)..=(*walked.end()).min(radius) {
        let reaching =
            |radius: isize| square(radius).checked_sub(square(a) + 1).map_or(0, |rest| rest.isqrt() as isize + 1);
        for length in reaching(radius)..reaching(radius + 1) {
            for b in [length, -length].into_iter().take(if length == 0 { 1 } else { 2 }).filter(|b| solved.contains(b))
            {
                if by_row { visit(a, b) } else { visit(b, a) }
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::Seed;

    /// The cells taken so far. Every third cell is ineligible.
    struct Taken(Size, Vec<Cell>);

    impl Candidates for Taken {
        fn is_eligible(&self, cell: Cell) -> bool {
            self.0.index(cell) % 3 != 1 && !self.1.contains(&cell)
        }

        fn take(&mut self, cell: Cell) {
            self.1.push(cell);
        }
    }

    #[test]
    fn nearest_equals_sorting_every_cell() {
        for (width, height, torus) in
            [(1, 1, false), (1, 9, false), (12, 7, false), (3, 3, true), (6, 11, true), (13, 4, true)]
        {
            let size = Size { width, height };
            for center in size.in_reading_order() {
                let apart = |a: usize, b: usize, side: usize| match a.abs_diff(b) {
                    direct if torus => direct.min(side - direct),
                    direct => direct,
                };
                let mut taken = Taken(size, Vec::new());
                let mut sorted: Vec<_> = size.in_reading_order().filter(|&cell| taken.is_eligible(cell)).collect();
                sorted
                    .sort_by_key(|cell| apart(cell.x, center.x, width).pow(2) + apart(cell.y, center.y, height).pow(2));
                nearest(&mut taken, Geometry { size, torus, moore: true }, center, sorted.len() as u64);
                assert_eq!(taken.1, sorted, "{size:?} around {center:?}");
            }
        }
    }

    #[test]
    fn without_replacement_is_fair_whether_few_or_most_are_wanted() {
        let (size, eligible, runs) = (Size { width: 4, height: 3 }, 8, 20_000);
        for wanted in [2, 7] {
            let mut times = [0.0; 12];
            for seed in 0..runs {
                let mut taken = Taken(size, Vec::new());
                without_replacement(&mut taken, size, eligible, wanted, Seed(seed).site(0, 0).sequence(0));
                assert_eq!(taken.1.len() as u64, wanted);
                taken.1.iter().for_each(|&cell| times[size.index(cell)] += 1.0);
            }
            for (number, times) in times.into_iter().enumerate() {
                let p = if number % 3 == 1 { 0.0 } else { wanted as f64 / eligible as f64 };
                let standard_error = (p * (1.0 - p) / runs as f64).sqrt();
                assert!((times / runs as f64 - p).abs() <= 4.0 * standard_error, "cell {number} of {wanted}");
            }
        }
    }
}
