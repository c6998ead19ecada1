//! The hosts of each cell, and a quadtree over them.
//!
//! Occupied cells are listed in the order of the quadtree, and hosts are numbered in that order. So the hosts of any
//! block are one range of numbers, and a random host of a block takes one draw. A host's *slot* is its number within its
//! cell.

use std::{ops::Range, sync::Arc};

use super::schema;
use crate::{Cell, ParamError, Params, Raster, Size, vector::prefetch};

pub const MAX_CELLS: u64 = Raster::MAX_CELLS as u64;
/// The smallest blocks have a side of 2 to this power.
pub const LEAF_BITS: u32 = 2;

/// A [`Cell`] in half the bytes.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Position {
    pub y: u32,
    pub x: u32,
}

impl Position {
    #[inline(always)]
    pub fn of(cell: Cell) -> Self {
        Self { y: cell.y as u32, x: cell.x as u32 }
    }

    #[inline(always)]
    pub fn cell(self) -> Cell {
        Cell { y: self.y as usize, x: self.x as usize }
    }
}

/// The parameters that decide the population.
#[derive(Clone, PartialEq)]
pub struct Source {
    pub size: Size,
    raster: Option<Arc<Raster>>,
    /// The factor on the raster or, without one, the hosts of each cell.
    factor: f64,
}

impl Source {
    pub fn read(params: &Params) -> Self {
        let factor = params.get("hosts").number().unwrap_or(1.0) * params.real("population_scale");
        Self { size: params.size(), raster: schema::population(params).cloned(), factor }
    }

    pub fn check(&self) -> Result<(), ParamError> {
        let most = self.most();
        if most > f64::from(u32::MAX) {
            let message = format!("a cell would have {most:e} hosts, and holds at most {}", u32::MAX);
            return Err(ParamError::new(&["population_scale", "population"], message));
        }
        Ok(())
    }

    /// The hosts of all cells, before rounding.
    pub fn total(&self) -> f64 {
        self.factor * self.raster.as_ref().map_or(self.size.cells() as f64, |raster| raster.statistics().sum)
    }

    /// The hosts of the fullest cell, before rounding.
    pub fn most(&self) -> f64 {
        self.factor * self.raster.as_ref().map_or(1.0, |raster| raster.statistics().max)
    }

    /// Whether a byte holds the hosts of any cell, after rounding.
    pub fn fits_in_bytes(&self) -> bool {
        self.most() + 1.0 <= f64::from(u8::MAX)
    }

    /// An upper bound on the cells that have hosts.
    pub fn occupied(&self) -> u64 {
        let above_zero = self.raster.as_ref().map_or(self.size.cells(), |raster| raster.statistics().above_zero);
        above_zero.min(self.total() as u64 + 1)
    }

    /// The hosts of each cell, in reading order.
    pub fn hosts(&self) -> impl Iterator<Item = u32> {
        let values = self.raster.as_ref().map(|raster| raster.map().in_reading_order());
        round_keeping_total(
            (0..self.size.cells() as usize).map(move |at| self.factor * values.map_or(1.0, |values| values[at])),
        )
    }
}

/// Gives each number the rise in the rounded running total.
pub fn round_keeping_total(numbers: impl Iterator<Item = f64>) -> impl Iterator<Item = u32> {
    numbers.scan((0.0, 0), |(sum, rounded), number| {
        *sum += number;
        let before = std::mem::replace(rounded, (*sum + 0.5) as i64);
        Some((*rounded - before).min(u32::MAX.into()) as u32)
    })
}

#[derive(Clone, Copy)]
pub struct OccupiedCell {
    pub position: Position,
    /// One more than the number of the cell's last host.
    hosts_end: u64,
}

/// A square of cells whose side is a power of two.
#[derive(Clone, Default)]
pub struct Block {
    pub first_host: u64,
    pub hosts: u64,
    /// Indices of occupied cells.
    pub cells: Range<u32>,
}

/// The blocks of one size, in reading order.
pub struct Level {
    pub rows: u32,
    pub columns: u32,
    pub blocks: Vec<Block>,
}

impl Level {
    #[inline(always)]
    pub fn block(&self, row: u32, column: u32) -> &Block {
        &self.blocks[(row * self.columns + column) as usize]
    }
}

pub struct Population {
    pub size: Size,
    /// In reading order.
    pub hosts: Vec<u32>,
    /// The same if [`Source::fits_in_bytes`], and otherwise empty.
    pub hosts_as_bytes: Vec<u8>,
    pub total: u64,
    /// The hosts of the fullest cell.
    pub most: u32,
    pub occupied: Vec<OccupiedCell>,
    /// From the leaves up to a single block.
    levels: Vec<Level>,
    /// The index of the cell of each host whose number is a multiple of 2 to the power `guide_shift`.
    guide: Vec<u32>,
    guide_shift: u32,
}

impl Population {
    pub fn memory(source: &Source) -> u64 {
        source.size.cells() * 7 + source.occupied() * (size_of::<OccupiedCell>() + size_of::<u32>()) as u64
    }

    pub fn new(source: &Source) -> Self {
        let (size, hosts): (_, Vec<_>) = (source.size, source.hosts().collect());
        let top_bits = size.width.max(size.height).next_power_of_two().ilog2().max(LEAF_BITS);
        let level = |bits: u32| {
            let [rows, columns] = [size.height, size.width].map(|side| side.div_ceil(1 << bits));
            Level { rows: rows as u32, columns: columns as u32, blocks: vec![Block::default(); rows * columns] }
        };
        let mut population = Self {
            size,
            total: 0,
            most: hosts.iter().copied().max().unwrap_or(0),
            occupied: Vec::with_capacity(hosts.iter().filter(|&&hosts| hosts > 0).count()),
            hosts_as_bytes: if source.fits_in_bytes() { hosts.iter().map(|&n| n as u8).collect() } else { Vec::new() },
            hosts,
            levels: (LEAF_BITS..=top_bits).map(level).collect(),
            guide: Vec::new(),
            guide_shift: 0,
        };
        population.add_block(top_bits, 0, 0);
        population.guide_shift =
            (population.total / population.occupied.len().max(1) as u64 + 1).next_power_of_two().ilog2();
        for (index, cell) in (0..).zip(&population.occupied) {
            population.guide.resize(cell.hosts_end.div_ceil(1 << population.guide_shift) as usize, index);
        }
        population
    }

    fn add_block(&mut self, bits: u32, row: u32, column: u32) {
        let (first_host, first_cell, &Level { rows, columns, .. }) =
            (self.total, self.occupied.len() as u32, self.level(bits));
        if row >= rows || column >= columns {
            return;
        }
        if bits > LEAF_BITS {
            for quarter in 0..4 {
                self.add_block(bits - 1, 2 * row + quarter / 2, 2 * column + quarter % 2);
            }
        } else {
            for y in row << bits..((row + 1) << bits).min(self.size.height as u32) {
                for x in column << bits..((column + 1) << bits).min(self.size.width as u32) {
                    let (position, hosts) = (Position { y, x }, self.at(Position { y, x }));
                    self.total += u64::from(hosts);
                    if hosts > 0 {
                        self.occupied.push(OccupiedCell { position, hosts_end: self.total });
                    }
                }
            }
        }
        self.levels[(bits - LEAF_BITS) as usize].blocks[(row * columns + column) as usize] =
            Block { first_host, hosts: self.total - first_host, cells: first_cell..self.occupied.len() as u32 };
    }

    #[inline(always)]
    pub fn at(&self, position: Position) -> u32 {
        self.hosts[self.size.index(position.cell())]
    }

    /// The blocks whose side is 2 to the power `bits`. Above [`Self::top_bits`], that is still a single block.
    #[inline(always)]
    pub fn level(&self, bits: u32) -> &Level {
        &self.levels[((bits - LEAF_BITS) as usize).min(self.levels.len() - 1)]
    }

    pub fn top_bits(&self) -> u32 {
        LEAF_BITS + self.levels.len() as u32 - 1
    }

    /// The cell and the slot of the host with this number.
    #[inline(always)]
    pub fn locate(&self, host: u64) -> (Position, u32) {
        let mut index = self.guide[(host >> self.guide_shift) as usize] as usize;
        while self.occupied[index].hosts_end <= host {
            index += 1;
        }
        (self.occupied[index].position, (self.occupied[index].hosts_end - 1 - host) as u32)
    }

    /// Prepares the cache for [`Self::locate`].
    #[inline(always)]
    pub fn prefetch(&self, host: u64) {
        prefetch(&self.occupied, self.guide[(host >> self.guide_shift) as usize] as usize);
    }

    /// The index of a cell among the occupied ones.
    pub fn index_of(&self, position: Position) -> Option<u32> {
        let leaf = self.level(LEAF_BITS).block(position.y >> LEAF_BITS, position.x >> LEAF_BITS);
        leaf.cells.clone().find(|&index| self.occupied[index as usize].position == position)
    }

    /// Ranges of indices that include every occupied cell within `reach` rows and columns of `center`.
    pub fn cells_near(&self, center: Position, reach: [u32; 2]) -> impl Iterator<Item = Range<u32>> {
        let bits = (reach[0].max(reach[1]) / 2).next_power_of_two().ilog2().clamp(LEAF_BITS, self.top_bits());
        let level = self.level(bits);
        let around = move |at: u32, reach: u32, end: u32| {
            at.saturating_sub(reach) >> bits..(((at + reach) >> bits) + 1).min(end)
        };
        around(center.y, reach[0], level.rows).flat_map(move |row| {
            around(center.x, reach[1], level.columns).map(move |column| level.block(row, column).cells.clone())
        })
    }
}
