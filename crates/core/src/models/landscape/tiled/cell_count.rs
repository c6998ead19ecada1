//! The number of hosts that one state has in one cell. It is a single byte where that is enough, which saves cache misses.

use crate::models::landscape::population::Population;

pub trait CellCount: Copy + Default + Into<u32> + Send + Sync + 'static {
    fn new(hosts: u32) -> Self;

    /// The hosts of each cell, in reading order.
    fn of_population(population: &Population) -> &[Self];

    #[inline(always)]
    fn get(self) -> u32 {
        self.into()
    }

    #[inline(always)]
    fn add(&mut self, hosts: u32) {
        *self = Self::new(self.get() + hosts);
    }

    #[inline(always)]
    fn subtract(&mut self, hosts: u32) {
        *self = Self::new(self.get() - hosts);
    }
}

impl CellCount for u8 {
    #[inline(always)]
    fn new(hosts: u32) -> Self {
        hosts as u8
    }

    fn of_population(population: &Population) -> &[Self] {
        &population.hosts_as_bytes
    }
}

impl CellCount for u32 {
    #[inline(always)]
    fn new(hosts: u32) -> Self {
        hosts
    }

    fn of_population(population: &Population) -> &[Self] {
        &population.hosts
    }
}
