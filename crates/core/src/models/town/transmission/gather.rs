//! Gather sampling: each person who can be infected draws hits from the surrounding cases, and stops at the first.
//!
//! Cases are sorted into square *bins*. Hits are proposed as if every case were as near as its bin allows, and each is
//! accepted with the ratio of the true hazard to that bound (Lewis and Shedler, "Simulation of nonhomogeneous Poisson
//! processes by thinning", 1979). Bins grow with `d_e`, so a person costs a few draws however many cases are in reach.

use std::ops::Range;

use rayon::prelude::*;

use super::SpatialKernel;
use crate::{Site, Size, geometry::Cell, models::town::state::State};

const MIN_BIN_SIDE: usize = 4;
/// Fewer cells than this are not worth handing to another thread.
const MIN_CELLS_PER_JOB: usize = 1 << 16;

/// The bytes of [`BinnedCases`] if every cell is a case.
pub fn memory(size: Size) -> u64 {
    let row = (size.width.div_ceil(MIN_BIN_SIDE) + 1) * size_of::<usize>() + size_of::<BinRow>();
    size.cells() * size_of::<u32>() as u64 + (size.height.div_ceil(MIN_BIN_SIDE) * row) as u64
}

pub struct Gather {
    kernel: SpatialKernel,
    /// The side of a bin, in cells.
    side: usize,
    /// The size of the grid, in bins.
    bins: Size,
    /// `bounds[dy][dx]` is the highest hazard from a case that is `dy` rows and `dx` columns of bins away.
    bounds: Vec<Vec<f64>>,
}

impl Gather {
    pub fn new(kernel: SpatialKernel) -> Self {
        let (Size { width, height }, (rows, columns)) = (kernel.size, kernel.reach());
        let side = (libm::ceil(kernel.d_e / 2.0) as usize).min(width.max(height)).max(MIN_BIN_SIDE);
        let gap = |bins: usize| bins.checked_sub(1).map_or(0, |between| between * side + 1);
        let bound = |down, across| match (down, across) {
            (0, 0) => kernel.hazard(0, 1, 1.0),
            _ => kernel.hazard(gap(down), gap(across), 1.0),
        };
        let row_of_bounds = |down| (0..=columns.div_ceil(side)).map(|across| bound(down, across)).collect();
        Self {
            kernel,
            side,
            bins: Size { width: width.div_ceil(side), height: height.div_ceil(side) },
            bounds: (0..=rows.div_ceil(side)).map(row_of_bounds).collect(),
        }
    }

    /// Sorts the cases on a grid into bins. Threads share a large grid.
    pub fn bin_cases(&self, cells: &[State]) -> BinnedCases<'_> {
        let row_len = self.side * self.kernel.size.width;
        let rows = cells.par_chunks(row_len).with_min_len(MIN_CELLS_PER_JOB.div_ceil(row_len)).enumerate();
        BinnedCases { gather: self, rows: rows.map(|(row, cells)| self.bin_row(row * row_len, cells)).collect() }
    }

    /// A counting sort of the cases among `cells`, which begin at cell number `first`.
    fn bin_row(&self, first: usize, cells: &[State]) -> BinRow {
        /// So many cells are searched for a case at once, which the compiler vectorises.
        const CHUNK: usize = 64;
        let mut found = Vec::new();
        for (first, cells) in (first..).step_by(CHUNK).zip(cells.chunks(CHUNK)) {
            if cells.iter().fold(false, |any, &state| any | (state == State::Infected)) {
                let cases = (first..).zip(cells).filter(|&(_, &state)| state == State::Infected);
                found.extend(cases.map(|(case, _)| case as u32));
            }
        }
        // Each entry is first its bin's count, then its end, and finally, as the bin fills from the back, its start.
        let mut starts = vec![0; self.bins.width + 1];
        let bin_of = |case: u32| case as usize % self.kernel.size.width / self.side;
        found.iter().for_each(|&case| starts[bin_of(case)] += 1);
        (1..starts.len()).for_each(|bin| starts[bin] += starts[bin - 1]);
        let mut cases = vec![0; found.len()];
        for &case in found.iter().rev() {
            let start = &mut starts[bin_of(case)];
            *start -= 1;
            cases[*start] = case;
        }
        BinRow { cases, starts }
    }
}

pub struct BinnedCases<'a> {
    gather: &'a Gather,
    rows: Vec<BinRow>,
}

struct BinRow {
    /// Bin after bin, and in reading order within each.
    cases: Vec<u32>,
    /// The index at which each bin's cases start, followed by the total.
    starts: Vec<usize>,
}

/// The cases of one bin, with the bound on their hazard to the people of another bin.
struct Source<'a> {
    cases: &'a [u32],
    bound: f64,
    /// The sum of the bounds of all cases in the sources before this one.
    before: f64,
}

impl Source<'_> {
    fn end(&self) -> f64 {
        self.before + self.bound * self.cases.len() as f64
    }
}

impl BinnedCases<'_> {
    /// The rows of bins, which can be processed in any order.
    pub fn bin_rows(&self) -> Range<usize> {
        0..self.gather.bins.height
    }

    /// Calls `infect` with the cell number of each person in a row of bins who is infected.
    pub fn for_each_infectee(&self, bin_row: usize, cells: &[State], site: Site, mut infect: impl FnMut(usize)) {
        let Gather { kernel, side, bins, .. } = self.gather;
        let (size, mut sources) = (kernel.size, Vec::new());
        let span = |bin: usize, cells: usize| bin * side..cells.min((bin + 1) * side);
        for column in 0..bins.width {
            let bin = span(bin_row, size.height).flat_map(|y| span(column, size.width).map(move |x| Cell { y, x }));
            let mut at_risk = bin.filter(|&cell| cells[size.index(cell)] <= kernel.last_infectable_state()).peekable();
            if at_risk.peek().is_none() {
                continue;
            }
            self.find_sources(Cell { y: bin_row, x: column }, &mut sources);
            for cell in at_risk {
                let susceptibility = if cells[size.index(cell)] == State::Healthy { 1.0 } else { kernel.vaccine_leak };
                if self.is_infected(cell, susceptibility, &sources, site) {
                    infect(size.index(cell));
                }
            }
        }
    }

    /// Lists the bins within reach of `bin` that have cases, in reading order.
    fn find_sources<'a>(&'a self, bin: Cell, sources: &mut Vec<Source<'a>>) {
        let Gather { bins, bounds, .. } = self.gather;
        let within = |at: usize, bounds: usize, side: usize| at.saturating_sub(bounds - 1)..side.min(at + bounds);
        let columns = within(bin.x, bounds[0].len(), bins.width);
        sources.clear();
        for y in within(bin.y, bounds.len(), bins.height) {
            let (cases, starts) = (&self.rows[y].cases, &self.rows[y].starts[columns.start..=columns.end]);
            if starts.first() == starts.last() {
                continue;
            }
            for (x, &[start, end]) in columns.clone().zip(starts.array_windows()) {
                let bound = bounds[y.abs_diff(bin.y)][x.abs_diff(bin.x)];
                if start < end && bound > 0.0 {
                    let before = sources.last().map_or(0.0, Source::end);
                    sources.push(Source { cases: &cases[start..end], bound, before });
                }
            }
        }
    }

    /// The hazard is convex in the probability, so `susceptibility` times a bound is still a bound.
    fn is_infected(&self, cell: Cell, susceptibility: f64, sources: &[Source<'_>], site: Site) -> bool {
        let Some(total) = sources.last().map(Source::end) else { return false };
        let kernel = &self.gather.kernel;
        let mut draws = site.sequence(kernel.size.index(cell) as u32);
        let mut time = draws.exponential();
        while time < susceptibility * total {
            let position = draws.uniform() * total;
            let source = &sources[sources.partition_point(|source| source.before <= position) - 1];
            let case = kernel.size.cell(source.cases[draws.below(source.cases.len() as u64) as usize].into());
            let hazard = kernel.hazard(case.y.abs_diff(cell.y), case.x.abs_diff(cell.x), susceptibility);
            if draws.uniform() * susceptibility * source.bound < hazard {
                return true;
            }
            time += draws.exponential();
        }
        false
    }
}
