//! Convolution of a whole grid with a kernel, at a cost in proportion to its cells.
//!
//! This is multilevel summation (Brandt and Lubrecht 1990; Hardy et al. 2016, doi:10.1063/1.4943868). The kernel is
//! split into its peak, which a small [`stencil`] covers, and a smooth rest. The rest is convolved on a grid with twice
//! the spacing, in the same way, and interpolated by a [`spline`]. Unlike an FFT's, the error of each weight is small
//! relative to that weight, so the far tail is right too. A convolution is used only if it passes a check of that error.

mod plane;
mod spline;
mod splitting;
mod stencil;

use std::ops::Range;

pub use plane::{Plane, Window};
use stencil::Stencil;

use super::kernel::Kernel;
use crate::{Backend, Size, models::definition::KernelKind};

/// The model allows an error of 0.1 % in the weights above [`LEAST_WEIGHT`]. The check leaves a reserve.
const TOLERANCE: f64 = 8e-4;
const LEAST_WEIGHT: f64 = 1e-12;

pub struct Convolution {
    size: Size,
    /// From the finest grid on.
    stencils: Vec<Stencil>,
}

/// Working memory: the sources and the sums of each coarser grid.
#[derive(Default)]
pub struct Pyramid(Vec<[Plane; 2]>);

impl Convolution {
    /// `None` if no convolution is accurate enough.
    pub fn new(kernel: Kernel, size: Size, backend: Backend) -> Option<Self> {
        let splits = splitting::SPLITS.iter().filter(|_| kernel.kind == KernelKind::Power);
        let mut split = splits.filter_map(|split| Some(Self { size, stencils: split.stencils(kernel, size)? }));
        // The checked cells are those near the source, and on its row, column and diagonals.
        let checked_columns = |rows: usize| match rows {
            0 => [0..size.width, 0..0],
            1..32 => [0..32, 0..0],
            _ => [0..1, rows..rows + 1],
        };
        let places = [0, 1, 2, 4, 8, 16, 32].map(|shift| spline::KNOT + shift);
        split
            .find(|convolution| convolution.worst_error(kernel, backend, &places, checked_columns) <= TOLERANCE)
            .or_else(|| Some(Self { size, stencils: vec![splitting::single_stencil(kernel, size)?] }))
    }

    /// The products that it makes on all its grids.
    pub fn products(&self) -> f64 {
        let sizes = std::iter::successors(Some(self.size), |&size| Some(spline::coarser(size)));
        let cells = |size: Size| size.width.next_multiple_of(plane::STRIP) * size.height;
        self.stencils.iter().zip(sizes).map(|(stencil, size)| (stencil.products() * cells(size)) as f64).sum()
    }

    pub fn apply(&self, backend: Backend, sources: &Plane, pyramid: &mut Pyramid, sums: &mut Plane) {
        self.prepare(backend, sources, pyramid);
        sums.for_each_band(
            backend,
            #[inline(always)]
            |mut band| self.finish(sources, pyramid, &mut band),
        );
    }

    /// Does the work on the coarser grids.
    pub fn prepare(&self, backend: Backend, sources: &Plane, pyramid: &mut Pyramid) {
        while pyramid.0.len() + 1 < self.stencils.len() {
            let size = spline::coarser(pyramid.0.last().map_or(self.size, |[plane, _]| plane.size));
            pyramid.0.push([Plane::new(size), Plane::new(size)]);
        }
        convolve_coarser(&self.stencils[1..], backend, sources, &mut pyramid.0);
    }

    /// Fills a window with its part of the convolution, once that is [prepared](Self::prepare).
    #[inline(always)]
    pub fn finish(&self, sources: &Plane, pyramid: &Pyramid, window: &mut Window<'_>) {
        self.stencils[0].apply(sources, window);
        if self.stencils.len() > 1 {
            spline::add_interpolated(&pyramid.0[0][1], window);
        }
    }

    /// The highest relative error of the weights around single sources at these places on the diagonal. For each
    /// distance in rows, `checked_columns` gives distances in columns.
    fn worst_error(
        &self,
        kernel: Kernel,
        backend: Backend,
        places: &[usize],
        checked_columns: impl Fn(usize) -> [Range<usize>; 2],
    ) -> f64 {
        let ([mut sources, mut sums], mut pyramid, mut worst) =
            ([self.size; 2].map(Plane::new), Pyramid::default(), 0.0f64);
        for &place in places {
            let (row, column) = (place.min(self.size.height - 1), place.min(self.size.width - 1));
            sources.row_mut(row)[column] = 1.0;
            self.apply(backend, &sources, &mut pyramid, &mut sums);
            sources.row_mut(row)[column] = 0.0;
            for (y, rows) in (0..self.size.height).map(|y| (y, y.abs_diff(row))) {
                for columns in checked_columns(rows).into_iter().flatten() {
                    let weight = kernel.at(rows as u32, columns as u32);
                    // A weight below the least may be off by as much as that.
                    let unit = if weight > LEAST_WEIGHT { weight } else { 1000.0 * LEAST_WEIGHT };
                    for &found in
                        [column.wrapping_sub(columns), column + columns].iter().filter_map(|&x| sums.row(y).get(x))
                    {
                        worst = worst.max((f64::from(found) - weight).abs() / unit);
                    }
                }
            }
        }
        worst
    }
}

/// Fills in the grid of each stencil, from the sources of the next finer one.
fn convolve_coarser(stencils: &[Stencil], backend: Backend, finer: &Plane, grids: &mut [[Plane; 2]]) {
    let ([stencil, others @ ..], [[sources, sums], coarser @ ..]) = (stencils, grids) else { return };
    sources.for_each_band(
        backend,
        #[inline(always)]
        |band| spline::restrict(finer, band),
    );
    // The coarsest grids are too small to share among threads, so they are worked on beside this one.
    let peak = || {
        sums.for_each_band(
            backend,
            #[inline(always)]
            |mut band| stencil.apply(sources, &mut band),
        )
    };
    plane::join(backend, sources.size, || convolve_coarser(others, backend, sources, coarser), peak);
    if !others.is_empty() {
        sums.for_each_band(
            backend,
            #[inline(always)]
            |mut band| spline::add_interpolated(&coarser[0][1], &mut band),
        );
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_weight_is_within_a_thousandth() {
        let power = |scale, exponent, cell_height| Kernel::new(KernelKind::Power, scale, exponent, [1.0, cell_height]);
        let short = |kind, scale| Kernel::new(kind, scale, 0.0, [1.0; 2]);
        for (kernel, width, height) in [
            (power(4.0, 3.0, 1.0), 300, 200),
            (power(0.01, 3.0, 1.0), 129, 131),
            (power(1.0, 2.0, 1.5), 100, 257),
            (power(2.0, 4.0, 0.7), 150, 150),
            (power(20.0, 4.0, 1.0), 200, 190),
            (power(1.0, 5.0, 1.0), 160, 90),
            (power(300.0, 0.5, 1.0), 1000, 1),
            (power(3.0, 3.0, 1.0), 2, 700),
            (power(3.0, 9.0, 1.0), 40, 33),
            (short(KernelKind::Disc, 7.5), 70, 50),
            (short(KernelKind::Gaussian, 6.0), 70, 90),
            (short(KernelKind::Exponential, 1.5), 99, 60),
        ] {
            let convolution = Convolution::new(kernel, Size { width, height }, Backend::fastest());
            let convolution = convolution.unwrap_or_else(|| panic!("{kernel:?}"));
            let error = convolution
                .worst_error(kernel, Backend::fastest(), &[0, 6, 13, 46, 67, 131, 999], |_| [0..width, 0..0]);
            assert!(error < 1e-3, "{error} for {kernel:?}");
        }
    }

    #[test]
    fn a_kernel_that_is_too_steep_and_too_wide_has_no_convolution() {
        for (kind, exponent) in [(KernelKind::Power, 30.0), (KernelKind::Disc, 0.0)] {
            let (kernel, size) = (Kernel::new(kind, 60.0, exponent, [1.0; 2]), Size { width: 150, height: 150 });
            assert!(Convolution::new(kernel, size, Backend::fastest()).is_none());
        }
    }
}
