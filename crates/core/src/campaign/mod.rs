//! Campaigns: interventions that move people within a ring, a region or a capacity.
//!
//! Everyone in the `from` states who is in the ring and the region is *picked* with the campaign's chance. If more are
//! picked than the capacity allows, those with the highest priority are moved, and ties are broken at random.
//!
//! [`Selector`] does this for every model with one person in a cell, and on every back end. [`ring`] finds the cells
//! within a distance of others.

pub(crate) mod ring;
mod selector;

use std::sync::Arc;

pub(crate) use selector::{People, Selector};

use crate::{Cell, Seed, Site, random::driver_purpose, raster::Raster, state_set::StateSet};

#[derive(Clone, Debug, PartialEq)]
pub(crate) struct Campaign {
    /// The intervention's position among those that are enabled. It addresses the campaign's random numbers.
    pub number: usize,
    pub from: StateSet,
    /// The new state. A model that vaccinates ignores it.
    pub to: usize,
    pub chance: f64,
    /// `u64::MAX` if there is no limit.
    pub capacity: u64,
    /// The states at the centres of the rings, and their radius.
    pub around: Option<(StateSet, f64)>,
    pub region: Option<Arc<Raster>>,
    pub priority: Option<Arc<Raster>>,
}

impl Campaign {
    /// A campaign over the whole grid, outside any intervention.
    pub fn plain(from: usize, to: usize, chance: f64, capacity: u64) -> Self {
        Self { number: 0, from: StateSet::of(from), to, chance, capacity, around: None, region: None, priority: None }
    }

    #[inline]
    pub fn is_in_region(&self, cell: Cell) -> bool {
        self.region.as_ref().is_none_or(|region| region.at(cell) > 0.0)
    }

    #[inline]
    pub fn priority_of(&self, cell: Cell) -> f64 {
        self.priority.as_ref().map_or(0.0, |priority| priority.at(cell))
    }

    /// The draws that belong to single cells.
    pub fn cell_draws(&self, seed: Seed, step: u64) -> Site {
        seed.site(driver_purpose::campaign_cells(self.number), step)
    }

    /// The draws that choose among the cells of a tier.
    pub fn tier_draws(&self, seed: Seed, step: u64) -> Site {
        seed.site(driver_purpose::campaign_tiers(self.number), step)
    }
}
