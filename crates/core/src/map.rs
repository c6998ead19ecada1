//! Grids that come from a file, as the value of a parameter.

use ndarray::Array2;

use crate::Size;

/// A value for each cell, and the name of the file that gave them.
#[derive(Clone, Debug)]
pub struct Map<T> {
    name: String,
    cells: Array2<T>,
    digest: u128,
}

impl<T: bytemuck::Pod> Map<T> {
    /// Row 0 of `cells` is the top.
    pub fn new(name: &str, cells: Array2<T>) -> Self {
        let cells = if cells.is_standard_layout() { cells } else { cells.as_standard_layout().into_owned() };
        let bytes = bytemuck::cast_slice(cells.as_slice().unwrap_or_default());
        let digest = xxhash_rust::xxh3::xxh3_128_with_seed(bytes, cells.ncols() as u64);
        Self { name: name.into(), cells, digest }
    }
}

impl<T> Map<T> {
    /// What results tables call it.
    pub fn name(&self) -> &str {
        &self.name
    }

    /// The cells, in standard layout.
    pub fn cells(&self) -> &Array2<T> {
        &self.cells
    }

    /// The size that it gives the grid.
    pub fn size(&self) -> Size {
        Size { width: self.cells.ncols(), height: self.cells.nrows() }
    }

    /// A hash of the size and the cells, which stands for them in a run's identity.
    pub fn digest(&self) -> u128 {
        self.digest
    }
}

/// Maps are the same if their cells are, whatever their names.
impl<T> PartialEq for Map<T> {
    fn eq(&self, other: &Self) -> bool {
        self.digest == other.digest
    }
}
