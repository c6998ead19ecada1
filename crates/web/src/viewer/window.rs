//! Renders the visible part of a grid (the window) as one legend index for each pixel.
//!
//! When zoomed out, a pixel covers several cells and shows the first of them, which keeps the proportions of the states
//! unbiased. Sampling alone could hide a small outbreak. So the picture is divided into squares of 4 × 4 pixels, and
//! if a square covers cases but shows none, one of its pixels is changed to show a case.

use epigrid_core::{Cell, Schema, Size};
use ndarray::{Array2, ArrayView2, ArrayViewMut2, s};
use serde::{Deserialize, Serialize};

/// A frame has at most this many pixels, whatever is asked for.
pub const MAX_PIXELS: usize = 1 << 23;
/// The side of a square, in pixels.
const SQUARE_SIDE: usize = 4;
/// The grid is painted in chunks of at most this many cells, which stay in the cache while they are read.
pub const CHUNK_CELLS: usize = 1 << 21;
/// In a window with more cells than this, only the sampled rows are searched for cases.
const MAX_CELLS_SEARCHED: usize = 1 << 27;

/// A rectangle of the grid, with `stride` × `stride` cells to a pixel.
#[derive(Clone, Copy, Debug, Default, PartialEq, Deserialize, Serialize)]
#[serde(deny_unknown_fields)]
pub struct Window {
    top: usize,
    left: usize,
    rows: usize,
    columns: usize,
    stride: usize,
}

impl Window {
    /// Clips the window to the grid, and increases the stride if the window would have too many pixels.
    pub fn clip_to(self, grid: Size) -> Self {
        let (top, left) = (self.top.min(grid.height), self.left.min(grid.width));
        let (rows, columns) = (self.rows.min(grid.height - top), self.columns.min(grid.width - left));
        let mut window = Self { top, left, rows, columns, stride: self.stride.clamp(1, grid.width.max(grid.height)) };
        while window.pixels().0 * window.pixels().1 > MAX_PIXELS {
            window.stride *= 2;
        }
        window
    }

    fn pixels(self) -> (usize, usize) {
        (self.rows.div_ceil(self.stride), self.columns.div_ceil(self.stride))
    }

    /// Renders a window that has been [clipped](Self::clip_to). `paint` fills an array with the cells from a corner on.
    pub fn picture(self, schema: &Schema, paint: impl Fn((usize, usize), ArrayViewMut2<'_, u8>)) -> Array2<u8> {
        let mut looks = Array2::zeros(self.pixels());
        if looks.is_empty() {
            return looks;
        }
        if self.stride == 1 {
            paint((self.top, self.left), looks.view_mut());
            return looks;
        }
        let shows_case =
            Array2::from_elem((looks.nrows().div_ceil(SQUARE_SIDE), looks.ncols().div_ceil(SQUARE_SIDE)), false);
        let mut downsampler = Downsampler { looks, shows_case, stride: self.stride, cases: case_looks(schema) };
        let chunk_columns = self.columns.min(CHUNK_CELLS);
        let (chunk_rows, row_step) = match (self.rows * self.columns > MAX_CELLS_SEARCHED, CHUNK_CELLS / chunk_columns)
        {
            (true, _) => (1, self.stride),
            (false, rows) => (rows.min(self.rows), rows),
        };
        let mut chunk = Array2::zeros((chunk_rows, chunk_columns));
        for y in (0..self.rows).step_by(row_step) {
            for x in (0..self.columns).step_by(chunk_columns) {
                let mut chunk =
                    chunk.slice_mut(s![..chunk_rows.min(self.rows - y), ..chunk_columns.min(self.columns - x)]);
                paint((self.top + y, self.left + x), chunk.view_mut());
                downsampler.add((y, x), chunk.view());
            }
        }
        downsampler.looks
    }

    /// How dark each pixel is, from 0 to 255. `for_each_shade` visits the cells that are darker than 0.
    pub fn darkness(self, for_each_shade: impl FnOnce(&mut dyn FnMut(Cell, f64))) -> Array2<u8> {
        let mut darkness = Array2::zeros(self.pixels());
        let pixel =
            |cell: usize, first: usize| Some(cell.checked_sub(first).filter(|at| at % self.stride == 0)? / self.stride);
        for_each_shade(&mut |cell, shade| {
            if let Some(dark) =
                pixel(cell.y, self.top).zip(pixel(cell.x, self.left)).and_then(|at| darkness.get_mut(at))
            {
                *dark = (255.0 * (1.0 - shade)).round() as u8;
            }
        });
        darkness
    }
}

fn case_looks(schema: &Schema) -> Vec<u8> {
    (0..=u8::MAX).zip(&schema.legend).filter(|(_, look)| schema.shows_case(look)).map(|(index, _)| index).collect()
}

/// Builds a picture with several cells to a pixel, one chunk at a time.
struct Downsampler {
    looks: Array2<u8>,
    /// Whether each square already shows a case.
    shows_case: Array2<bool>,
    stride: usize,
    cases: Vec<u8>,
}

impl Downsampler {
    /// Adds the chunk whose corner is at `(top, left)` of the window. Chunks must come in row-major order.
    fn add(&mut self, (top, left): (usize, usize), chunk: ArrayView2<'_, u8>) {
        let rows = || (top..).zip(chunk.rows().into_iter().filter_map(|row| row.to_slice()));
        for (y, row) in rows().filter(|(y, _)| y % self.stride == 0) {
            let (y, first) = (y / self.stride, left.div_ceil(self.stride));
            for (x, &look) in (first..).zip(row.iter().skip(first * self.stride - left).step_by(self.stride)) {
                self.looks[(y, x)] = look;
                self.shows_case[(y / SQUARE_SIDE, x / SQUARE_SIDE)] |= self.cases.contains(&look);
            }
        }
        let span = SQUARE_SIDE * self.stride;
        for (y, row) in rows().filter(|(_, row)| contains_any(row, &self.cases)) {
            let squares = self.shows_case.row_mut(y / span).into_iter().enumerate().skip(left / span);
            for (square, shows_case) in squares.filter(|(_, shows_case)| !**shows_case) {
                let [start, end] =
                    [square, square + 1].map(|square| (square * span).saturating_sub(left).min(row.len()));
                if contains_any(&row[start..end], &self.cases)
                    && let Some(x) = (start..end).find(|&x| self.cases.contains(&row[x]))
                {
                    (self.looks[(y / self.stride, (left + x) / self.stride)], *shows_case) = (row[x], true);
                }
            }
        }
    }
}

/// The inner loop has no early exit, so that the compiler can vectorise it.
fn contains_any(cells: &[u8], looks: &[u8]) -> bool {
    looks.iter().any(|&look| cells.iter().fold(0, |found, &cell| found | u8::from(cell == look)) != 0)
}

#[cfg(test)]
mod tests {
    use epigrid_core::{Color, Look, State};

    use super::*;

    const CASE: u8 = 2;

    /// The picture of a grid that holds `look(row, column)`.
    fn picture(window: Window, look: impl Fn(usize, usize) -> u8) -> Array2<u8> {
        let mut schema = Schema::new("test", "");
        schema.legend = ["a", "b", "ill"].map(|name| Look::new(name, '.', Color::RED)).into();
        schema.states = vec![State::inactive("a"), State::active("ill")];
        window.picture(&schema, |(top, left), mut cells| {
            cells.indexed_iter_mut().for_each(|((y, x), cell)| *cell = look(top + y, left + x));
        })
    }

    #[test]
    fn a_pixel_shows_its_first_cell_but_a_lone_case_is_never_lost() {
        // One chunk, several one above another, and several side by side.
        for (rows, columns, stride) in [(9, 7, 1), (50, 31, 3), (1500, 3001, 7), (2, CHUNK_CELLS + 99, 1000)] {
            let window = Window { top: 5, left: 11, rows, columns, stride };
            let ground = |y: usize, x: usize| ((y / 2 + x / 3) % 2) as u8;
            for (y, x) in [(0, 0), (1, columns - 2), (rows - 1, columns / 2), (rows - 1, columns - 1)] {
                let first_cell = |(y, x)| ground(5 + y * stride, 11 + x * stride);
                let mut expected = Array2::from_shape_fn(window.pixels(), first_cell);
                expected[(y / stride, x / stride)] = CASE;
                let look = |row, column| if (row, column) == (5 + y, 11 + x) { CASE } else { ground(row, column) };
                assert!(picture(window, look) == expected, "({y}, {x}) of {window:?}");
            }
        }
    }

    #[test]
    fn scattered_cases_do_not_flood_the_picture() {
        let window = Window { top: 0, left: 0, rows: 320, columns: 320, stride: 8 };
        let looks = picture(window, |y, x| if y % 8 == 3 && x % 8 == 3 { CASE } else { 0 });
        assert_eq!(looks.iter().filter(|&&look| look == CASE).count(), looks.len() / (SQUARE_SIDE * SQUARE_SIDE));
    }

    #[test]
    fn any_window_is_cut_to_the_grid_and_to_a_bounded_frame() {
        let (grid, most) = (Size { width: 65_536, height: 65_536 }, usize::MAX);
        let whole = Window { top: 0, left: 0, rows: most, columns: most, stride: 0 }.clip_to(grid);
        assert_eq!((whole.rows, whole.columns, whole.pixels()), (65_536, 65_536, (2048, 2048)));
        let beyond = Window { top: most, left: 3, rows: most, columns: 9, stride: most }.clip_to(grid);
        assert!(picture(beyond, |_, _| unreachable!()).is_empty());
    }
}
