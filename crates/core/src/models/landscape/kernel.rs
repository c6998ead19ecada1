//! Dispersal kernels: the weight K of a contact at each distance. No kernel rises with distance.

use crate::{Size, models::definition::KernelKind};

/// Gaussian and exponential kernels are 0 beyond this power of 1/e, which is about 10^-30.
const LAST_EXPONENT: f64 = 69.0;
/// Decimals are not exact, so three cells of 0.1 must still be within a disc of 0.3.
const DISC_TOLERANCE: f64 = 1e-12;

/// Lengths are in widths of a cell.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Kernel {
    pub kind: KernelKind,
    scale: f64,
    exponent: f64,
    cell_height: f64,
}

impl Kernel {
    /// `cell_sides` are the width and the height of a cell, in the unit of `scale`.
    pub fn new(kind: KernelKind, scale: f64, exponent: f64, [width, height]: [f64; 2]) -> Self {
        let kind = if scale / width == 0.0 && kind != KernelKind::Global { KernelKind::Local } else { kind };
        Self { kind, scale: scale / width, exponent, cell_height: height / width }
    }

    /// Whether the weight depends on how far away another cell is.
    pub fn is_spatial(&self) -> bool {
        !matches!(self.kind, KernelKind::Local | KernelKind::Global)
    }

    #[inline(always)]
    pub fn squared_distance(&self, rows: u32, columns: u32) -> f64 {
        let (down, across) = (f64::from(rows) * self.cell_height, f64::from(columns));
        down * down + across * across
    }

    /// The weight of a cell that is so many rows and columns away.
    pub fn at(&self, rows: u32, columns: u32) -> f64 {
        self.at_square(self.squared_distance(rows, columns))
    }

    /// The weight at this squared distance.
    pub fn at_square(&self, square: f64) -> f64 {
        let relative = square.sqrt() / self.scale;
        let decayed = |exponent: f64| if exponent < LAST_EXPONENT { libm::exp(-exponent) } else { 0.0 };
        match self.kind {
            KernelKind::Local => f64::from(square == 0.0),
            KernelKind::Global => 1.0,
            KernelKind::Disc => f64::from(relative <= 1.0 + DISC_TOLERANCE),
            KernelKind::Gaussian => decayed(relative * relative),
            KernelKind::Exponential => decayed(relative),
            KernelKind::Power => 1.0 / (1.0 + libm::pow(relative, self.exponent)),
        }
    }

    /// The most rows and the most columns that can lie between two cells of a grid whose weight is above 0.
    pub fn reach(&self, size: Size) -> [u32; 2] {
        let distance = match self.kind {
            KernelKind::Local => 0.0,
            KernelKind::Disc => self.scale * (1.0 + 2.0 * DISC_TOLERANCE),
            KernelKind::Gaussian => self.scale * LAST_EXPONENT.sqrt(),
            KernelKind::Exponential => self.scale * LAST_EXPONENT,
            KernelKind::Global | KernelKind::Power => f64::INFINITY,
        };
        [
            ((distance / self.cell_height) as u32).min(size.height as u32 - 1),
            (distance as u32).min(size.width as u32 - 1),
        ]
    }
}

/// A kernel at 32 squared distances in each octave. It gives bounds without evaluating the kernel.
pub struct Staircase {
    kernel: Kernel,
    first_step: usize,
    weights: Vec<f64>,
}

/// The step is the exponent and the first five bits of the mantissa.
const STEP_SHIFT: u32 = 47;

#[inline(always)]
fn step_of(square: f64) -> usize {
    (square.to_bits() >> STEP_SHIFT) as usize
}

impl Staircase {
    pub fn new(kernel: Kernel, size: Size) -> Self {
        let first_step = step_of(kernel.squared_distance(1, 0).min(1.0));
        let steps = first_step..=step_of(kernel.squared_distance(size.height as u32, size.width as u32)) + 1;
        let weights = steps.map(|step| kernel.at_square(f64::from_bits((step as u64) << STEP_SHIFT))).collect();
        Self { kernel, first_step, weights }
    }

    /// An upper bound on the weight of any other cell that is at least so many rows and columns away.
    #[inline(always)]
    pub fn bound(&self, rows: u32, columns: u32) -> f64 {
        self.weights[step_of(self.kernel.squared_distance(rows, columns)) - self.first_step]
    }

    /// Whether the weight of another cell is above `level`. This is exact, and seldom evaluates the kernel.
    #[inline(always)]
    pub fn exceeds(&self, rows: u32, columns: u32, level: f64) -> bool {
        let square = self.kernel.squared_distance(rows, columns);
        let step = step_of(square) - self.first_step;
        let (possibly, surely) = (self.weights[step] > level, self.weights[step + 1] > level);
        if possibly == surely { surely } else { self.kernel.at_square(square) > level }
    }
}
