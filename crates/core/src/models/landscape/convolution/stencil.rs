//! Convolution with a small table of weights that is symmetric about both axes.
//!
//! The symmetry saves three quarters of the products: the sources left and right of a column are added first, and each
//! weighted sum along a row goes to the rows above and below. Each result adds its terms from the top row down, so it
//! does not depend on the windows or on the width of the vectors.

use super::plane::{MARGIN, Plane, STRIP, Window};
use crate::vector::lanes;

/// Aligned, so that no vector of it lies across two cache lines.
#[derive(Clone)]
#[repr(align(64))]
struct Strip([f32; STRIP]);

impl Strip {
    #[inline(always)]
    fn values(&mut self) -> &mut [f32; STRIP] {
        &mut self.0
    }
}

pub struct Stencil {
    /// The weights of rows 0 and 1, of rows 2 and 3, and so on, by column. Two rows share the loads of their sources.
    row_pairs: Vec<Vec<[f32; 2]>>,
}

impl Stencil {
    /// Takes one quadrant. No row may be longer than the first.
    pub fn new(rows: &[Vec<f64>]) -> Self {
        let weight = |y: usize, x: usize| rows.get(y).and_then(|row| row.get(x)).map_or(0.0, |&weight| weight as f32);
        let pair = |y: usize| (0..rows[y].len()).map(|x| [weight(y, x), weight(y + 1, x)]).collect();
        Self { row_pairs: (0..rows.len()).step_by(2).map(pair).collect() }
    }

    /// The products for each cell.
    pub fn products(&self) -> usize {
        2 * self.row_pairs.iter().map(Vec::len).sum::<usize>()
    }

    /// Fills a window with the convolution of the sources.
    #[inline(always)]
    pub fn apply(&self, sources: &Plane, window: &mut Window<'_>) {
        const ROWS_AHEAD: usize = 8;
        let (rows, columns, first) = (2 * self.row_pairs.len() - 1, self.row_pairs[0].len() - 1, window.rows.start);
        let (mut sums, mut mirrored) = (vec![Strip([0.0; _]); window.rows.len()], vec![Strip([0.0; _]); columns + 1]);
        for x in window.columns.clone().step_by(STRIP) {
            for y in first.saturating_sub(rows)..sources.size.height.min(window.rows.end + rows) {
                let around = &sources.row_with_margins(y)[MARGIN + x - columns..][..STRIP + 2 * columns];
                sources.prefetch(y + ROWS_AHEAD, x.saturating_sub(columns)..x + STRIP + columns);
                if mirror(around, &mut mirrored) {
                    let outside = first.saturating_sub(y).max((y + 1).saturating_sub(window.rows.end));
                    self.add_row(&mirrored, y.wrapping_sub(first), outside / 2, &mut sums);
                }
            }
            for (y, sums) in window.rows.clone().zip(&mut sums) {
                *window.strip(y, x) = std::mem::take(&mut sums.0);
            }
        }
    }

    /// Adds the terms of the sources at `y`, which wraps around above the window. The first pairs of rows may be skipped.
    #[inline(always)]
    fn add_row(&self, mirrored: &[Strip], y: usize, skipped: usize, sums: &mut [Strip]) {
        for pair in skipped..self.row_pairs.len() {
            let [even, odd] = weighted_sums(&self.row_pairs[pair], mirrored);
            if pair > 0 {
                add_to(sums.get_mut(y.wrapping_sub(2 * pair)).map(Strip::values), &even);
            }
            add_to(sums.get_mut(y.wrapping_add(2 * pair)).map(Strip::values), &even);
            add_to(sums.get_mut(y.wrapping_sub(2 * pair + 1)).map(Strip::values), &odd);
            add_to(sums.get_mut(y.wrapping_add(2 * pair + 1)).map(Strip::values), &odd);
        }
    }
}

/// The sums of two rows. A strip is handled in quarters, because the compiler keeps only small arrays in registers.
#[inline(always)]
fn weighted_sums(weights: &[[f32; 2]], strips: &[Strip]) -> [[f32; STRIP]; 2] {
    type Quarter = [f32; STRIP / 4];
    let add = |sums: Quarter, weight: f32, sources: &Quarter| lanes(|at| sums[at] + weight * sources[at]);
    let [mut even, mut odd] = [[Quarter::default(); 4]; 2];
    for (&[first, second], Strip(sources)) in weights.iter().zip(strips) {
        let [a, b, c, d]: &[Quarter; 4] = bytemuck::cast_ref(sources);
        even = [add(even[0], first, a), add(even[1], first, b), add(even[2], first, c), add(even[3], first, d)];
        odd = [add(odd[0], second, a), add(odd[1], second, b), add(odd[2], second, c), add(odd[3], second, d)];
    }
    [bytemuck::cast(even), bytemuck::cast(odd)]
}

#[inline(always)]
fn add_to(sums: Option<&mut [f32; STRIP]>, terms: &[f32; STRIP]) {
    if let Some(sums) = sums {
        *sums = lanes(|at| sums[at] + terms[at]);
    }
}

/// Sums the sources at each distance left and right of a strip's cells. Returns whether there are any.
#[inline(always)]
fn mirror(around: &[f32], mirrored: &mut [Strip]) -> bool {
    let (columns, mut any) = (mirrored.len() - 1, [0; STRIP]);
    let strip = |first: usize| around[first..].first_chunk::<STRIP>().expect("a row has margins");
    for first in (0..2 * columns + STRIP).step_by(STRIP) {
        let sources = strip(first.min(2 * columns));
        any = lanes(|at| any[at] | sources[at].to_bits());
    }
    if any.iter().fold(0, |all, bits| all | bits) == 0 {
        return false;
    }
    mirrored[0].0 = *strip(columns);
    for (distance, Strip(sums)) in mirrored.iter_mut().enumerate().skip(1) {
        let (left, right) = (strip(columns - distance), strip(columns + distance));
        *sums = lanes(|at| left[at] + right[at]);
    }
    true
}
