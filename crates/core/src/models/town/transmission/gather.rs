//! Gather sampling: each person who can be infected draws hits from the surrounding cases, and stops at the first.
//!
//! Cases are sorted into square *bins*. Hits are proposed as if every case were as near as its bin allows, and each is
//! accepted with the ratio of the true hazard to that bound (Lewis and Shedler, "Simulation of nonhomogeneous Poisson
//! processes by thinning", 1979). Bins grow with `d_e`, so a person costs a few draws however many cases are in reach.

use std::ops::Range;

use super::SpatialKernel;
use crate::{Site, Size, geometry::Cell, models::town::state::State};

const MIN_BIN_SIDE: usize = 4;

/// The bytes of [`BinnedCases`] if every cell is a case.
pub fn memory(size: Size) -> u64 {
    let bins = size.width.div_ceil(MIN_BIN_SIDE) as u64 * size.height.div_ceil(MIN_BIN_SIDE) as u64;
    size.cells() * size_of::<u32>() as u64 + (bins + 2) * size_of::<usize>() as u64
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

    /// Sorts a step's cases into bins, by counting sort. The result does not depend on their order in `cases`.
    pub fn bin_cases(&self, cases: impl Iterator<Item = u32> + Clone) -> BinnedCases<'_> {
        let bin_of = |case: u32| {
            let cell = self.kernel.size.cell(case.into());
            self.bins.index(Cell { y: cell.y / self.side, x: cell.x / self.side })
        };
        // Each entry is first its bin's count, then its end, and finally, as the bin fills from the back, its start.
        let mut starts = vec![0; self.bins.cells() as usize + 1];
        cases.clone().for_each(|case| starts[bin_of(case)] += 1);
        (1..starts.len()).for_each(|bin| starts[bin] += starts[bin - 1]);
        let mut sorted = vec![0; starts[starts.len() - 1]];
        for case in cases {
            let start = &mut starts[bin_of(case)];
            *start -= 1;
            sorted[*start] = case;
        }
        starts.array_windows().for_each(|&[start, end]| sorted[start..end].sort_unstable());
        BinnedCases { gather: self, cases: sorted, starts }
    }
}

pub struct BinnedCases<'a> {
    gather: &'a Gather,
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
            let starts = &self.starts[bins.index(Cell { y, x: columns.start })..][..=columns.len()];
            if starts.first() == starts.last() {
                continue;
            }
            for (x, &[start, end]) in columns.clone().zip(starts.array_windows()) {
                let bound = bounds[y.abs_diff(bin.y)][x.abs_diff(bin.x)];
                if start < end && bound > 0.0 {
                    let before = sources.last().map_or(0.0, Source::end);
                    sources.push(Source { cases: &self.cases[start..end], bound, before });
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
