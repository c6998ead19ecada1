//! A grid of 32-bit floats with zeros beside its rows, so that a stencil needs no test for the edge.

use std::ops::Range;

use rayon::prelude::*;

use crate::{
    Backend, Size,
    backend::dispatch,
    vector::{Simd, prefetch},
};

/// The zeros on each side of a row, which is also the furthest that a stencil can reach.
pub const MARGIN: usize = 48;
/// Rows are padded to whole strips of this many columns, which fill a few vector registers.
pub const STRIP: usize = 32;

/// Whether the work on a grid of this size is shared among threads. That changes no result.
fn is_parallel(backend: Backend, size: Size) -> bool {
    /// With fewer cells, handing work to other threads costs more than it saves.
    const MIN_PARALLEL_CELLS: u64 = 1 << 14;
    backend != Backend::REFERENCE && size.cells() >= MIN_PARALLEL_CELLS
}

/// Does two jobs on a grid of this size, in parallel if it is large enough.
pub fn join(backend: Backend, size: Size, first: impl FnOnce() + Send, second: impl FnOnce() + Send) {
    match is_parallel(backend, size) {
        true => rayon::join(first, second),
        false => (first(), second()),
    };
}

pub struct Plane {
    pub size: Size,
    stride: usize,
    values: Vec<f32>,
}

impl Plane {
    fn stride(size: Size) -> usize {
        size.width.next_multiple_of(STRIP) + 2 * MARGIN
    }

    pub fn bytes(size: Size) -> u64 {
        (Self::stride(size) * size.height * size_of::<f32>()) as u64
    }

    pub fn new(size: Size) -> Self {
        let stride = Self::stride(size);
        Self { size, stride, values: vec![0.0; stride * size.height] }
    }

    #[inline(always)]
    pub fn row(&self, y: usize) -> &[f32] {
        &self.row_with_margins(y)[MARGIN..][..self.size.width]
    }

    pub fn row_mut(&mut self, y: usize) -> &mut [f32] {
        &mut self.values[y * self.stride + MARGIN..][..self.size.width]
    }

    #[inline(always)]
    pub fn row_with_margins(&self, y: usize) -> &[f32] {
        &self.values[y * self.stride..][..self.stride]
    }

    /// Prepares the cache for these cells, which may be below the last row.
    #[inline(always)]
    pub fn prefetch(&self, y: usize, columns: Range<usize>) {
        const PER_LINE: usize = 16;
        for x in (columns.start..columns.end + PER_LINE - 1).step_by(PER_LINE) {
            prefetch(&self.values, y * self.stride + MARGIN + x);
        }
    }

    /// Calls `job` on bands of rows. It must be `#[inline(always)]`, to be compiled with the back end's instructions.
    pub fn for_each_band(&mut self, backend: Backend, job: impl Fn(Window<'_>) + Sync) {
        const ROWS: Range<usize> = 16..128;
        let is_parallel = is_parallel(backend, self.size);
        let bands = if is_parallel { 2 * rayon::current_num_threads() } else { 1 };
        let (rows, stride, width) =
            (self.size.height.div_ceil(bands).clamp(ROWS.start, ROWS.end), self.stride, self.size.width);
        let run = |(index, values): (usize, &mut [f32])| {
            let rows = index * rows..index * rows + values.len() / stride;
            let band = Window { rows, columns: 0..width, stride, values: &mut values[MARGIN..] };
            dispatch!(backend, simd => simd.vectorize(#[inline(always)] || job(band)), else job(band));
        };
        match is_parallel {
            true => self.values.par_chunks_mut(rows * stride).with_max_len(1).enumerate().for_each(run),
            false => self.values.chunks_mut(rows * stride).enumerate().for_each(run),
        }
    }
}

/// The values of a rectangle of the grid, whose first column is that of a strip.
pub struct Window<'a> {
    pub rows: Range<usize>,
    pub columns: Range<usize>,
    stride: usize,
    values: &'a mut [f32],
}

impl<'a> Window<'a> {
    /// The values are unspecified.
    pub fn new(rows: Range<usize>, columns: Range<usize>, buffer: &'a mut Vec<f32>) -> Self {
        let stride = columns.len().next_multiple_of(STRIP);
        buffer.resize(buffer.len().max(stride * rows.len()), 0.0);
        Self { rows, columns, stride, values: buffer }
    }

    #[inline(always)]
    pub fn row(&mut self, y: usize) -> &mut [f32] {
        &mut self.values[(y - self.rows.start) * self.stride..][..self.columns.len()]
    }

    /// A row with its padding, which is whole strips.
    #[inline(always)]
    pub fn padded_row(&mut self, y: usize) -> &mut [f32] {
        &mut self.values[(y - self.rows.start) * self.stride..][..self.columns.len().next_multiple_of(STRIP)]
    }

    /// The strip of a row that starts at column `x` of the grid.
    #[inline(always)]
    pub fn strip(&mut self, y: usize, x: usize) -> &mut [f32; STRIP] {
        let first = x - self.columns.start;
        self.padded_row(y)[first..].first_chunk_mut().expect("a row is padded to whole strips")
    }
}
