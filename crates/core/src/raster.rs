//! A raster: a number of at least 0 for each cell, such as a region or a priority.

use std::sync::OnceLock;

use ndarray::Array2;

use crate::{Cell, Map, ParamError, Size};

/// A finite number of at least 0 for each cell.
#[derive(Debug)]
pub struct Raster {
    map: Map<f64>,
    /// Built when first needed, and shared by all points that use the raster.
    ranking: OnceLock<Ranking>,
    statistics: OnceLock<Statistics>,
}

#[derive(Debug, Default)]
pub(crate) struct Statistics {
    pub sum: f64,
    pub max: f64,
    pub above_zero: u64,
}

impl From<Map<f64>> for Raster {
    fn from(map: Map<f64>) -> Self {
        Self { map, ranking: OnceLock::new(), statistics: OnceLock::new() }
    }
}

/// A raster's cells from the highest value to the lowest. A *tier* is all cells of one value.
#[derive(Debug)]
pub(crate) struct Ranking {
    /// Indices in reading order.
    cells: Vec<u32>,
    /// Where each tier starts in `cells`, followed by the number of cells.
    tier_starts: Vec<u32>,
    above_zero: usize,
}

impl Raster {
    /// The most cells that a raster may have.
    #[doc(hidden)]
    pub const MAX_CELLS: usize = 1 << 28;

    /// Row 0 of `cells` is the top.
    pub fn new(name: &str, cells: Array2<f64>) -> Self {
        Map::new(name, cells).into()
    }

    /// The raster's name and cells.
    pub fn map(&self) -> &Map<f64> {
        &self.map
    }

    /// A hash that represents the raster in a run's identity.
    #[doc(hidden)]
    pub fn digest(&self) -> u128 {
        self.map.digest()
    }

    #[inline]
    pub(crate) fn at(&self, cell: Cell) -> f64 {
        *self.map.at(cell)
    }

    /// Refuses a raster that is the value of `key` and does not have the grid's size.
    pub(crate) fn check_size(&self, key: &str, grid: Size) -> Result<(), ParamError> {
        let (own @ Size { width, height }, name) = (self.map.size(), self.map.name());
        let problem = || {
            format!(
                "the `{key}` {name} is {width} wide and {height} high, but the grid is {} wide and {} high",
                grid.width, grid.height
            )
        };
        if own == grid { Ok(()) } else { Err(ParamError::new(&[key], problem())) }
    }

    #[inline]
    pub(crate) fn statistics(&self) -> &Statistics {
        self.statistics.get_or_init(|| {
            self.map.in_reading_order().iter().fold(
                Statistics::default(),
                |Statistics { sum, max, above_zero }, &value| Statistics {
                    sum: sum + value,
                    max: max.max(value),
                    above_zero: above_zero + u64::from(value > 0.0),
                },
            )
        })
    }

    pub(crate) fn ranking(&self) -> &Ranking {
        self.ranking.get_or_init(|| {
            let values = self.map.in_reading_order();
            let value = |cell: &u32| values[*cell as usize];
            let mut cells: Vec<_> = (0..values.len() as u32).collect();
            cells.sort_by(|a, b| value(b).total_cmp(&value(a)));
            let mut tier_starts = vec![0];
            for tier in cells.chunk_by(|a, b| value(a) == value(b)) {
                tier_starts.push(tier_starts[tier_starts.len() - 1] + tier.len() as u32);
            }
            Ranking { above_zero: cells.partition_point(|cell| value(cell) > 0.0), cells, tier_starts }
        })
    }
}

impl Ranking {
    pub fn above_zero(&self) -> &[u32] {
        &self.cells[..self.above_zero]
    }

    pub fn tier(&self, number: usize) -> Option<&[u32]> {
        Some(&self.cells[*self.tier_starts.get(number)? as usize..*self.tier_starts.get(number + 1)? as usize])
    }
}

/// Two rasters are equal if their cells are equal.
impl PartialEq for Raster {
    fn eq(&self, other: &Self) -> bool {
        self.map == other.map
    }
}
