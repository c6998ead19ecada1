//! The cells of a band that were infected since they were last asked for. Maps of risk are made from these.

use super::{CellList, CellSlice, Layout};
use crate::Cell;

/// It records nothing until it is started.
#[derive(Clone, Default)]
pub struct InfectionLog(Option<Box<CellList>>);

impl InfectionLog {
    pub fn start(&mut self) {
        self.0 = Some(Box::default());
    }

    #[inline(always)]
    pub fn record(&mut self, cells: CellSlice<'_>) {
        if let Some(list) = &mut self.0 {
            list.extend(cells);
        }
    }

    pub fn drain(&mut self, layout: &Layout, visit: &mut dyn FnMut(Cell, u32)) {
        if let Some(list) = &mut self.0 {
            list.all().words().flat_map(|word| layout.cells(word)).for_each(|cell| visit(cell, 1));
            list.clear();
        }
    }
}
