//! What a run can say about single cells: how many people each holds, and where infections happen.

use ndarray::{Array2, Array3};

use super::Run;
use crate::Cell;

impl Run {
    /// The people in each state, row and column.
    pub fn counts(&self) -> Array3<u32> {
        let (schema, size, mut grid) = (self.scenario.schema(), self.scenario.size(), None);
        let mut counts = Array3::zeros((schema.states.len(), size.height, size.width));
        for (state, mut counts) in counts.outer_iter_mut().enumerate() {
            self.count_by_cell(state, &mut grid, &mut |cell, people| counts[(cell.y, cell.x)] = people);
        }
        counts
    }

    /// Unless the model counts by cell itself, this uses the `grid`, which it paints if there is none yet.
    fn count_by_cell(&self, state: usize, grid: &mut Option<Array2<u8>>, visit: &mut dyn FnMut(Cell, u32)) {
        let schema = self.scenario.schema();
        if self.tally.counts[state] > 0
            && !self.simulation.count_by_cell(state, visit)
            && let Some(look) = schema.legend.iter().position(|look| look.name == schema.states[state].name)
        {
            for (y, row) in grid.get_or_insert_with(|| self.grid()).rows().into_iter().enumerate() {
                row.iter()
                    .enumerate()
                    .filter(|&(_, &own)| usize::from(own) == look)
                    .for_each(|(x, _)| visit(Cell { y, x }, 1));
            }
        }
    }

    /// Makes the steps of a run that is at step 0, while `go_on` holds. It visits the step, the cell and the number of
    /// each of its infections, first cases included.
    ///
    /// Returns false if the model could not place all its infections.
    #[doc(hidden)]
    pub fn trace_infections(
        &mut self,
        mut go_on: impl FnMut(&Self) -> bool,
        mut visit: impl FnMut(u64, Cell, u32),
    ) -> bool {
        let (scenario, mut grid, mut placed) = (self.scenario.clone(), None, 0);
        let mut place = |step, cell, people| {
            placed += u64::from(people);
            visit(step, cell, people);
        };
        for state in (0..self.tally.counts.len()).filter(|&state| scenario.schema().states[state].active) {
            self.count_by_cell(state, &mut grid, &mut |cell, people| place(0, cell, people));
        }
        let is_case: Vec<_> = scenario.schema().legend.iter().map(|look| scenario.schema().shows_case(look)).collect();
        let mut painted = (!self.simulation.log_infections()).then(|| grid.unwrap_or_else(|| self.grid()));
        while go_on(self) && self.step() {
            let step = self.steps();
            self.simulation.drain_infections(&mut |cell, people| place(step, cell, people));
            if let Some(before) = &mut painted {
                let now = self.grid();
                let changes = now
                    .indexed_iter()
                    .zip(&*before)
                    .filter(|&((_, &now), &before)| is_case[usize::from(now)] && !is_case[usize::from(before)]);
                changes.for_each(|(((y, x), _), _)| place(step, Cell { y, x }, 1));
                *before = now;
            }
        }
        placed == self.history.total_infections
    }
}
