//! The union of the discs around some cells, as spans of rows. Its cost does not depend on the size of the grid.

use std::ops::Range;

use crate::{Cell, Size};

/// The cells whose centres are within a radius of a cell's centre, the limit included.
pub struct Disc {
    size: Size,
    torus: bool,
    /// Entry `dy` is how many columns the disc reaches to each side, `dy` rows from its centre.
    half_widths: Vec<usize>,
}

impl Disc {
    /// `cell_sides` are the width and the height of a cell, in the unit of the radius.
    pub fn new(size: Size, torus: bool, radius: f64, cell_sides: [f64; 2]) -> Self {
        // Decimals are not exact, so three cells of 0.1 must still count as a distance of 0.3.
        let (radius, [width, height]) = (radius * (1.0 + 1e-12), cell_sides);
        let rows = ((radius / height) as usize).min(if torus { size.height / 2 } else { size.height - 1 });
        let half_width = |dy: usize| {
            let rise = dy as f64 * height;
            ((((radius - rise) * (radius + rise)).sqrt() / width) as usize).min(size.width)
        };
        Self { size, torus, half_widths: (0..=rows).map(half_width).collect() }
    }

    pub fn half_widths(&self) -> &[usize] {
        &self.half_widths
    }

    /// Whether the disc covers the whole grid, wherever its centre is.
    pub fn covers_grid(&self) -> bool {
        let farthest = |side: usize| if self.torus { side / 2 } else { side - 1 };
        self.half_widths.get(farthest(self.size.height)).is_some_and(|&reach| reach >= farthest(self.size.width))
    }

    /// Visits each row and range of columns that the disc around one cell covers, on a closed grid.
    #[inline]
    pub fn for_each_span_around(&self, center: Cell, mut visit: impl FnMut(usize, Range<usize>)) {
        let around = |at: usize, reach: usize, end: usize| at.saturating_sub(reach)..(at + reach + 1).min(end);
        for y in around(center.y, self.half_widths.len() - 1, self.size.height) {
            visit(y, around(center.x, self.half_widths[y.abs_diff(center.y)], self.size.width));
        }
    }

    /// Visits each row and range of columns that the discs around `centers` cover, once and in reading order.
    pub fn for_each_span(&self, centers: &mut [Cell], mut visit: impl FnMut(usize, Range<usize>)) {
        centers.sort_unstable();
        let (reach, height) = (self.half_widths.len() - 1, self.size.height);
        let mut rows = Vec::new();
        for row in centers.chunk_by(|a, b| a.y == b.y) {
            rows.extend(self.ranges_around(row[0].y, reach, height));
        }
        merge(&mut rows);
        let mut spans = Vec::new();
        for y in rows.into_iter().flatten() {
            spans.clear();
            for near in self.ranges_around(y, reach, height) {
                let [first, end] = [near.start, near.end].map(|row| centers.partition_point(|center| center.y < row));
                for center in &centers[first..end] {
                    let apart = center.y.abs_diff(y);
                    let half_width = self.half_widths[if self.torus { apart.min(height - apart) } else { apart }];
                    spans.extend(self.ranges_around(center.x, half_width, self.size.width));
                }
            }
            merge(&mut spans);
            spans.iter().for_each(|span| visit(y, span.clone()));
        }
    }

    /// The positions within `reach` of `at` on an axis of this `length`. On a torus they may form two ranges.
    fn ranges_around(&self, at: usize, reach: usize, length: usize) -> impl Iterator<Item = Range<usize>> + use<> {
        let wrapped = match self.torus {
            true if at < reach => (at + length).saturating_sub(reach)..length,
            true if at + reach >= length => 0..(at + reach + 1 - length).min(length),
            _ => 0..0,
        };
        [at.saturating_sub(reach)..(at + reach + 1).min(length), wrapped].into_iter().filter(|range| !range.is_empty())
    }
}

/// Sorts ranges, and joins those that touch or overlap.
fn merge(ranges: &mut Vec<Range<usize>>) {
    ranges.sort_by_key(|range| range.start);
    ranges.dedup_by(|later, earlier| {
        let touches = later.start <= earlier.end;
        earlier.end = if touches { earlier.end.max(later.end) } else { earlier.end };
        touches
    });
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::Seed;

    #[test]
    fn the_spans_hold_exactly_the_cells_within_the_radius() {
        let mut draws = Seed(1).site(0, 0).sequence(0);
        for case in 0..2000 {
            let size = Size { width: 1 + draws.below(14) as usize, height: 1 + draws.below(14) as usize };
            let (torus, radius) = (case % 2 == 0, [0.0, 1.0, 2f64.sqrt(), 2.5, 5.0, 9.0, 1e300][case % 7]);
            let mut centers: Vec<_> = (0..draws.below(4)).map(|_| size.cell(draws.below(size.cells()))).collect();
            let apart = |a: usize, b: usize, side: usize| {
                a.abs_diff(b).min(if torus { side - a.abs_diff(b) } else { side }) as f64
            };
            let is_near = |cell: &Cell| {
                let distance = |to: &Cell| apart(cell.x, to.x, size.width).hypot(apart(cell.y, to.y, size.height));
                centers.iter().any(|center| distance(center) <= radius + 1e-9)
            };
            let (expected, mut found): (Vec<_>, _) = (size.in_reading_order().filter(is_near).collect(), Vec::new());
            Disc::new(size, torus, radius, [1.0; 2])
                .for_each_span(&mut centers, |y, span| found.extend(span.map(|x| Cell { y, x })));
            assert_eq!(found, expected, "{size:?} {torus} {radius} {centers:?}");
        }
    }
}
