//! The grid as a campaign sees it.

use super::band::{Band, Counts};
use crate::{
    Size,
    campaign::People,
    geometry::Cell,
    models::sir::rules::{Rules, State},
    state_set::StateSet,
    vector::Simd,
};

/// The people whom a campaign can vaccinate. It never asks about another state.
pub struct Susceptible<'a, S> {
    pub bands: &'a [Band<S>],
    pub row_shift: u32,
    pub rules: &'a Rules,
}

impl<S: Simd> People for Susceptible<'_, S> {
    fn size(&self) -> Size {
        self.rules.geometry.size
    }

    fn count(&self, _: StateSet) -> u64 {
        Counts::sum(self.bands).states[State::Susceptible as usize]
    }

    #[inline]
    fn is_in(&self, cell: Cell, _: StateSet) -> bool {
        self.bands[cell.y >> self.row_shift].is_susceptible(cell)
    }

    fn list(&self, _: StateSet, cells: &mut Vec<Cell>) {
        self.bands.iter().for_each(|band| band.list_susceptible(cells));
    }

    fn can_enter(&self, _: StateSet) -> bool {
        self.rules.immune_steps.is_some()
    }
}
