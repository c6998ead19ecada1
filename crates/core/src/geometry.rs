//! The shape of a grid: its size, its boundary condition and its neighbourhood.

use crate::{Domain, Param, ParamError, Params};

/// The width and height of a grid, in cells.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Size {
    /// Columns.
    pub width: usize,
    /// Rows.
    pub height: usize,
}

impl Size {
    const MAX_CELLS: u64 = 1 << 32;

    /// Width times height.
    pub fn cells(self) -> u64 {
        (self.width as u64).saturating_mul(self.height as u64)
    }

    pub(crate) fn check(self) -> Result<(), ParamError> {
        let Self { width, height } = self;
        if self.cells() <= Self::MAX_CELLS {
            return Ok(());
        }
        let message = format!("a `width` of {width} and a `height` of {height} are over the limit of 2^32 cells");
        Err(ParamError::new(&["width", "height"], message))
    }

    /// On a smaller torus a cell would be its own neighbour, or another's twice.
    pub(crate) fn check_torus(self) -> Result<(), ParamError> {
        match [("width", self.width), ("height", self.height)].into_iter().find(|&(_, side)| side < 3) {
            Some((name, side)) => {
                Err(ParamError::new(&[name], format!("`{name}` must be at least 3 on a torus, not {side}")))
            }
            None => Ok(()),
        }
    }

    /// The cell at this index in reading order. It is the inverse of [`Self::index`].
    #[inline]
    pub fn cell(self, index: u64) -> Cell {
        Cell { y: (index / self.width as u64) as usize, x: (index % self.width as u64) as usize }
    }

    /// The index of a cell in reading order: `y * width + x`.
    #[inline]
    pub fn index(self, cell: Cell) -> usize {
        cell.y * self.width + cell.x
    }

    /// Every cell in reading (row-major) order: left to right, then top to bottom.
    pub fn in_reading_order(self) -> impl Iterator<Item = Cell> {
        (0..self.height).flat_map(move |y| (0..self.width).map(move |x| Cell { y, x }))
    }
}

/// A position on the grid. Cells are ordered in reading order.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Cell {
    /// The row, from 0 at the top.
    pub y: usize,
    /// The column, from 0 at the left.
    pub x: usize,
}

/// A grid's size, boundary and neighbourhood.
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub struct Geometry {
    /// The size of the grid.
    pub size: Size,
    /// Whether opposite edges are joined. Otherwise the boundary is closed.
    pub torus: bool,
    /// Whether the four diagonal cells are neighbours too (the Moore neighbourhood).
    pub moore: bool,
}

impl Geometry {
    /// The offsets `(dy, dx)` of the eight surrounding cells, in reading order.
    pub(crate) const MOORE: [(isize, isize); 8] =
        [(-1, -1), (-1, 0), (-1, 1), (0, -1), (0, 1), (1, -1), (1, 0), (1, 1)];
    const VON_NEUMANN: [(isize, isize); 4] = [(-1, 0), (0, -1), (0, 1), (1, 0)];

    /// The parameters `boundary` and `neighborhood`, for a model to add to its schema.
    pub fn params() -> [Param; 2] {
        [
            Param::new(
                "boundary",
                Domain::choice(["closed", "torus"]),
                "closed",
                "Whether the edges end the world or wrap around.",
            ),
            Param::new("neighborhood", Domain::choice(["moore", "von_neumann"]), "moore", "Eight neighbours, or four.")
                .also_spelt("neighbourhood"),
        ]
    }

    /// Reads the size and the values of [`Self::params`]. A torus with a side under 3 is an error.
    pub fn read(params: &Params) -> Result<Self, ParamError> {
        let (size, torus) = (params.size(), params.word("boundary") == "torus");
        if torus {
            size.check_torus()?;
        }
        Ok(Self { size, torus, moore: params.word("neighborhood") == "moore" })
    }

    /// The cell that is `dy` rows and `dx` columns away from `from`, or `None` if it lies beyond a closed edge.
    #[inline(always)]
    pub fn offset(self, from: Cell, (dy, dx): (isize, isize)) -> Option<Cell> {
        let (y, x, Size { width, height }) =
            (from.y.wrapping_add_signed(dy), from.x.wrapping_add_signed(dx), self.size);
        if y < height && x < width {
            return Some(Cell { y, x });
        }
        let wrapped = |at: usize, side: usize| (at as isize).rem_euclid(side as isize) as usize;
        self.torus.then(|| Cell { y: wrapped(y, height), x: wrapped(x, width) })
    }

    /// The offsets of a cell's neighbours, in reading order.
    #[inline(always)]
    pub(crate) fn offsets(self) -> &'static [(isize, isize)] {
        if self.moore { &Self::MOORE } else { &Self::VON_NEUMANN }
    }

    /// The neighbours of a cell. A cell at a closed edge has fewer than the others.
    #[inline]
    pub fn neighbors(self, of: Cell) -> impl Iterator<Item = Cell> {
        self.offsets().iter().filter_map(move |&offset| self.offset(of, offset))
    }
}
