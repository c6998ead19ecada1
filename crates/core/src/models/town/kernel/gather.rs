//! A person gathers hits from the cases around, and stops at the first.
//!
//! The grid is cut into square tiles. Hits arrive as if every case were as near as its tile allows, and each is kept
//! with the ratio of the true hazard to that bound (Lewis and Shedler, "Simulation of nonhomogeneous Poisson processes
//! by thinning", 1979). Tiles grow with `d_e`, so a person costs a few draws however many cases are in reach.

use std::ops::Range;

use super::Contagion;
use crate::{Site, Size, geometry::Cell, models::town::rules::State};

const SMALLEST_TILE: usize = 4;

/// The bytes of a crowd of everyone.
pub fn memory(size: Size) -> u64 {
    let tiles = size.width.div_ceil(SMALLEST_TILE) as u64 * size.height.div_ceil(SMALLEST_TILE) as u64;
    size.cells() * size_of::<u32>() as u64 + (tiles + 2) * size_of::<usize>() as u64
}

pub struct Gather {
    contagion: Contagion,
    /// The side of a tile, in cells.
    side: usize,
    /// The grid, in tiles.
    tiles: Size,
    /// For a tile so many rows and columns of tiles away, the highest hazard that a case in it can be.
    bounds: Vec<Vec<f64>>,
}

impl Gather {
    pub fn new(contagion: Contagion) -> Self {
        let (Size { width, height }, (rows, columns)) = (contagion.size, contagion.reach());
        let side = (libm::ceil(contagion.d_e / 2.0) as usize).min(width.max(height)).max(SMALLEST_TILE);
        let gap = |tiles: usize| tiles.checked_sub(1).map_or(0, |between| between * side + 1);
        let bound = |down, across| match (down, across) {
            (0, 0) => contagion.hazard(0, 1, 1.0),
            _ => contagion.hazard(gap(down), gap(across), 1.0),
        };
        let row_of_bounds = |down| (0..=columns.div_ceil(side)).map(|across| bound(down, across)).collect();
        Self {
            contagion,
            side,
            tiles: Size { width: width.div_ceil(side), height: height.div_ceil(side) },
            bounds: (0..=rows.div_ceil(side)).map(row_of_bounds).collect(),
        }
    }

    /// Sorts a step's cases into their tiles. The order in which they come makes no difference.
    pub fn crowd(&self, cases: impl Iterator<Item = u32> + Clone) -> Crowd<'_> {
        let tile_of = |case: u32| {
            let cell = self.contagion.size.cell(case.into());
            self.tiles.index(Cell { y: cell.y / self.side, x: cell.x / self.side })
        };
        // Each entry is first its tile's count, then its end, and then, as the tile fills from the back, its start.
        let mut starts = vec![0; self.tiles.cells() as usize + 1];
        cases.clone().for_each(|case| starts[tile_of(case)] += 1);
        (1..starts.len()).for_each(|tile| starts[tile] += starts[tile - 1]);
        let mut sorted = vec![0; starts[starts.len() - 1]];
        for case in cases {
            let start = &mut starts[tile_of(case)];
            *start -= 1;
            sorted[*start] = case;
        }
        starts.array_windows().for_each(|&[start, end]| sorted[start..end].sort_unstable());
        Crowd { gather: self, cases: sorted, starts }
    }
}

/// The cases of one step, by tile.
pub struct Crowd<'a> {
    gather: &'a Gather,
    cases: Vec<u32>,
    /// Where each tile's cases start, and where the last one's end.
    starts: Vec<usize>,
}

/// The cases of one tile, as seen from another.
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

impl Crowd<'_> {
    /// The rows of tiles, which can be worked on in any order.
    pub fn strips(&self) -> Range<usize> {
        0..self.gather.tiles.height
    }

    /// Hands over the number of each cell in a strip whose person catches it.
    pub fn for_each_victim(&self, strip: usize, cells: &[State], site: Site, mut infect: impl FnMut(usize)) {
        let Gather { contagion, side, tiles, .. } = self.gather;
        let (size, mut sources) = (contagion.size, Vec::new());
        let span = |tile: usize, cells: usize| tile * side..cells.min((tile + 1) * side);
        for column in 0..tiles.width {
            let tile = span(strip, size.height).flat_map(|y| span(column, size.width).map(move |x| Cell { y, x }));
            let mut open = tile.filter(|&cell| cells[size.index(cell)] <= contagion.last_open_state()).peekable();
            if open.peek().is_none() {
                continue;
            }
            self.find_sources(Cell { y: strip, x: column }, &mut sources);
            for cell in open {
                let susceptibility = if cells[size.index(cell)] == State::Healthy { 1.0 } else { contagion.leak };
                if self.catches_it(cell, susceptibility, &sources, site) {
                    infect(size.index(cell));
                }
            }
        }
    }

    /// Lists the tiles with cases that are in reach of one, in reading order.
    fn find_sources<'a>(&'a self, tile: Cell, sources: &mut Vec<Source<'a>>) {
        let Gather { tiles, bounds, .. } = self.gather;
        let within = |at: usize, bounds: usize, side: usize| at.saturating_sub(bounds - 1)..side.min(at + bounds);
        let columns = within(tile.x, bounds[0].len(), tiles.width);
        sources.clear();
        for y in within(tile.y, bounds.len(), tiles.height) {
            let starts = &self.starts[tiles.index(Cell { y, x: columns.start })..][..=columns.len()];
            if starts.first() == starts.last() {
                continue;
            }
            for (x, &[start, end]) in columns.clone().zip(starts.array_windows()) {
                let bound = bounds[y.abs_diff(tile.y)][x.abs_diff(tile.x)];
                if start < end && bound > 0.0 {
                    let before = sources.last().map_or(0.0, Source::end);
                    sources.push(Source { cases: &self.cases[start..end], bound, before });
                }
            }
        }
    }

    /// A hazard is convex in the chance, so `susceptibility` times a bound is still a bound.
    fn catches_it(&self, cell: Cell, susceptibility: f64, sources: &[Source<'_>], site: Site) -> bool {
        let Some(total) = sources.last().map(Source::end) else { return false };
        let contagion = &self.gather.contagion;
        let mut draws = site.sequence(contagion.size.index(cell) as u32);
        let mut time = draws.exponential();
        while time < susceptibility * total {
            let position = draws.uniform() * total;
            let source = &sources[sources.partition_point(|source| source.before <= position) - 1];
            let case = contagion.size.cell(source.cases[draws.below(source.cases.len() as u64) as usize].into());
            let hazard = contagion.hazard(case.y.abs_diff(cell.y), case.x.abs_diff(cell.x), susceptibility);
            if draws.uniform() * susceptibility * source.bound < hazard {
                return true;
            }
            time += draws.exponential();
        }
        false
    }
}
