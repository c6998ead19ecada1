//! Splitting a kernel into a stencil for each grid.

use super::{plane::MARGIN, spline, stencil::Stencil};
use crate::{Size, models::landscape::kernel::Kernel};

/// A single stencil leaves out the weights below this.
const NEGLIGIBLE: f64 = 1e-13;
/// The coarsest grid is at most this wide and high, and its stencil reaches all over it.
const MAX_COARSEST_SIDE: usize = 16;

/// How a grid hands the kernel on to the next: with a smooth top in place of its peak. Lengths are in the grid's cells.
#[derive(Clone, Copy)]
struct Smoothing {
    /// The smooth kernel at a squared distance is the true one at this longer squared distance.
    lengthen: fn(f64) -> f64,
    /// The difference between the two is negligible beyond this.
    radius: f64,
}

/// The smoothing of the finest grid, and that of the others.
#[derive(Clone, Copy)]
pub struct Split([Smoothing; 2]);

/// From the cheapest to the most accurate. The first suits exponents up to 3, and the last those up to about 5.
pub const SPLITS: [Split; 3] = [
    Split([Smoothing { lengthen: fitted, radius: 9.5 }, Smoothing { lengthen: |at| ewald(at, 4.75), radius: 11.5 }]),
    Split([Smoothing { lengthen: |at| ewald(at, 5.75), radius: 15.5 }; 2]),
    Split([Smoothing { lengthen: |at| ewald(at, 7.5), radius: 21.5 }; 2]),
];

/// For the kernel 1 / d², and without the small quadratic term, this gives the long-range part of an Ewald sum.
fn ewald(square: f64, core: f64) -> f64 {
    let x = square / (core * core);
    if x > 0.0 { square / -libm::expm1(-x * (1.0 + 0.05 * x)) } else { core * core }
}

/// The finest grid costs the most, so its shape was fitted to need the least radius for exponents 2 and 3.
fn fitted(square: f64) -> f64 {
    let x = square / 17.3756;
    square + libm::exp(-x) * (15.2743 + x * (7.2783 + x * (0.9613 - x * 0.4443)))
}

/// The whole kernel as one stencil, if it fits in one.
pub fn single_stencil(kernel: Kernel, size: Size) -> Option<Stencil> {
    let row = |y: u32| -> Vec<_> {
        let weights = (0..size.width.min(MARGIN + 2) as u32).map(|x| kernel.at(y, x));
        weights.take_while(|&weight| weight > NEGLIGIBLE).collect()
    };
    let rows: Vec<_> = (0..size.height.min(MARGIN + 2) as u32).map(row).take_while(|row| !row.is_empty()).collect();
    (rows.len().max(rows[0].len()) <= MARGIN + 1).then(|| Stencil::new(&rows))
}

impl Split {
    /// A stencil for each grid from the finest on, unless the cells are so oblong that they would reach too far.
    pub fn stencils(self, kernel: Kernel, mut size: Size) -> Option<Vec<Stencil>> {
        let (longer_side, mut stencils) = (kernel.squared_distance(1, 0).max(1.0), Vec::new());
        let smoothing = |level: u32| self.0[level.min(1) as usize];
        // The part of the kernel that a grid gets from the finer one.
        let received = |level: u32, square: f64| {
            let Some(finer) = level.checked_sub(1) else { return kernel.at_square(square) };
            let unit = longer_side * (1u64 << (2 * finer)) as f64;
            kernel.at_square(unit * (smoothing(finer).lengthen)(square / unit))
        };
        for level in 0.. {
            let is_coarsest = size.width.max(size.height) <= MAX_COARSEST_SIDE;
            let weight = |y: usize, x: usize| {
                let square = kernel.squared_distance(y as u32, x as u32) * (1u64 << (2 * level)) as f64;
                received(level, square) - if is_coarsest { 0.0 } else { received(level + 1, square) }
            };
            let radius = if is_coarsest { f64::INFINITY } else { smoothing(level).radius };
            let is_within =
                |y: usize, x: usize| kernel.squared_distance(y as u32, x as u32) <= radius * radius * longer_side;
            let length = |y: usize| (0..size.width).take_while(|&x| is_within(y, x)).count();
            let lengths: Vec<_> = (0..size.height).map(length).take_while(|&length| length > 0).collect();
            if lengths.len().max(lengths[0]) > MARGIN + 1 {
                return None;
            }
            stencils.push(Stencil::new(&filtered(&lengths, &spline::sharpening_filter(level), weight)));
            if is_coarsest {
                break;
            }
            size = spline::coarser(size);
        }
        Some(stencils)
    }
}

/// Rows of these lengths from one quadrant of a symmetric function, after a symmetric filter along both axes.
fn filtered(lengths: &[usize], filter: &[f64], function: impl Fn(usize, usize) -> f64) -> Vec<Vec<f64>> {
    let apply = |at: usize, value: &dyn Fn(usize) -> f64| {
        let sides = (1..filter.len()).map(|by| filter[by] * (value(at + by) + value(at.abs_diff(by))));
        filter[0] * value(at) + sides.sum::<f64>()
    };
    let filtered_row = |y: usize| -> Vec<_> {
        let values: Vec<_> = (0..lengths[0] + filter.len() - 1).map(|x| function(y, x)).collect();
        (0..lengths[0]).map(|x| apply(x, &|x| values[x])).collect()
    };
    let rows: Vec<_> = (0..lengths.len() + filter.len() - 1).map(filtered_row).collect();
    (0..lengths.len()).map(|y| (0..lengths[y]).map(|x| apply(y, &|y| rows[y][x])).collect()).collect()
}
