//! Moving values between a grid and one with twice its spacing, by the two-scale relation of the quintic B-spline.
//!
//! Coarse cell c covers the fine cells from 2c − 6 to 2c. So cell [`KNOT`] is at the same place on every grid.

use std::f64::consts::PI;

use super::plane::{MARGIN, Plane, STRIP, Window};
use crate::Size;

const MASK: [f32; 7] = [1.0 / 32.0, 6.0 / 32.0, 15.0 / 32.0, 20.0 / 32.0, 15.0 / 32.0, 6.0 / 32.0, 1.0 / 32.0];
const SPAN: usize = MASK.len() - 1;
pub const KNOT: usize = SPAN / 2;

pub fn coarser(size: Size) -> Size {
    let [width, height] = [size.width, size.height].map(|side| (side - 1 + SPAN) / 2 + 1);
    Size { width, height }
}

/// Shares each value of the fine plane among the coarse cells that cover it. The window has whole rows.
#[inline(always)]
pub fn restrict(fine: &Plane, mut coarse: Window<'_>) {
    let mut sums = vec![0.0; 2 * coarse.columns.len() + SPAN];
    for y in coarse.rows.clone() {
        sums.fill(0.0);
        for fine_y in (2 * y).saturating_sub(SPAN)..fine.size.height.min(2 * y + 1) {
            add_weighted(&mut sums, MASK[2 * y - fine_y], &fine.row_with_margins(fine_y)[MARGIN - SPAN..]);
        }
        let pairs = sums.as_chunks::<2>().0;
        let windows = pairs.iter().zip(&pairs[1..]).zip(&pairs[2..]).zip(&pairs[3..]);
        for (value, (((a, b), c), d)) in coarse.row(y).iter_mut().zip(windows) {
            *value = MASK[0] * (a[0] + d[0]) + MASK[1] * (a[1] + c[1]) + MASK[2] * (b[0] + c[0]) + MASK[3] * b[1];
        }
    }
}

/// Adds the spline of a coarse plane to a window.
#[inline(always)]
pub fn add_interpolated(coarse: &Plane, window: &mut Window<'_>) {
    let mut sums = vec![0.0; window.columns.len().next_multiple_of(STRIP) / 2 + KNOT];
    for y in window.rows.clone() {
        sums.fill(0.0);
        for coarse_y in y.div_ceil(2)..(y + SPAN) / 2 + 1 {
            add_weighted(
                &mut sums,
                MASK[2 * coarse_y - y],
                &coarse.row_with_margins(coarse_y)[MARGIN + window.columns.start / 2..],
            );
        }
        let windows = sums.iter().zip(&sums[1..]).zip(&sums[2..]).zip(&sums[3..]);
        for (pair, (((a, b), c), d)) in window.padded_row(y).as_chunks_mut::<2>().0.iter_mut().zip(windows) {
            *pair = [pair[0] + (MASK[0] * (a + d) + MASK[2] * (b + c)), pair[1] + (MASK[1] * (b + d) + MASK[3] * c)];
        }
    }
}

#[inline(always)]
fn add_weighted(sums: &mut [f32], weight: f32, values: &[f32]) {
    for (sum, value) in sums.iter_mut().zip(values) {
        *sum += weight * value;
    }
}

/// One half of the symmetric filter that undoes the blur of restricting so many times and interpolating back.
pub fn sharpening_filter(times: u32) -> Vec<f64> {
    const TAPS: u32 = 32;
    const FREQUENCIES: u32 = 48;
    if times == 0 {
        return vec![1.0];
    }
    let (spacing, aliases) = (f64::from(1u32 << times), (1i32 << (times - 1)).min(4));
    let inverse_gain = |frequency: f64| {
        let of_alias = |alias: i32| {
            let shifted = frequency / 2.0 + PI * f64::from(alias);
            libm::pow(libm::sin(frequency / 2.0) / (spacing * libm::sin(shifted / spacing)), 2.0 * SPAN as f64)
        };
        (frequency, 1.0 / (-aliases..aliases).map(of_alias).sum::<f64>())
    };
    let gains: Vec<_> =
        (0..FREQUENCIES).map(|at| inverse_gain((f64::from(at) + 0.5) * PI / f64::from(FREQUENCIES))).collect();
    let tap = |at: u32| gains.iter().map(|(frequency, gain)| gain * libm::cos(f64::from(at) * frequency)).sum::<f64>();
    let taps: Vec<_> = (0..TAPS).map(tap).collect();
    let total = 2.0 * taps.iter().sum::<f64>() - taps[0];
    taps.iter().map(|tap| tap / total).collect()
}
