//! What the sparse path needs from a band, and the band's part in the switch to the dense path.

use super::{Band, Stage};
use crate::{
    geometry::Cell,
    lattice::{Halo, Plane, Scratch},
    models::sir::rules::State,
    vector::Simd,
};

impl<S: Simd> Band<S> {
    /// Drops an initial case that the sparse path keeps in its own list.
    pub fn remove_initial_case(&mut self, cell: Cell) {
        self.infected.cells.remove(self.layout.word_of(cell));
        self.counts.transfer(State::Infected, State::Susceptible, 1);
    }

    /// A function that removes a cell from the susceptible plane, and returns whether it was susceptible.
    #[inline(always)]
    pub fn susceptible_remover(&mut self) -> impl FnMut(Cell) -> bool {
        self.is_pristine = false;
        self.susceptible.cell_remover(&self.layout)
    }

    /// The susceptible, for removing some of them.
    #[inline(always)]
    pub fn susceptible_mut(&mut self) -> &mut Plane {
        self.is_pristine = false;
        &mut self.susceptible
    }

    /// Takes over the sparse path's cases that lie in this band. Each cohort has a stage, a due step and its cells.
    #[inline(always)]
    pub fn add_sparse_cases(
        &mut self,
        cohorts: impl Iterator<Item = (Stage, u64, impl Iterator<Item = Cell>)>,
        halo: &mut Halo<'_>,
        Scratch { hits: list, .. }: &mut Scratch,
    ) {
        let (simd, rows) = (self.simd, self.layout.rows.clone());
        for (stage, due, cases) in cohorts {
            let cases = cases.filter(|cell| rows.contains(&cell.y));
            if let Stage::Recovered = stage {
                // Immunity is permanent on the sparse path, so the recovered need no cohort.
                self.counts.transfer(State::Susceptible, State::Recovered, cases.count() as u64);
                continue;
            }
            list.clear();
            cases.for_each(|cell| list.push_word::<S>(self.layout.word_of(cell)));
            let (cells, people) = (list.all(), list.all().count());
            if people == 0 {
                continue;
            }
            self.cohorts.add(stage, due, cells, people);
            if let Stage::Infected = stage {
                self.infected.toggle(simd, cells, |_, _| ());
                self.counts.transfer(State::Susceptible, State::Infected, people);
            } else {
                self.counts.transfer(State::Susceptible, State::Exposed, people);
            }
        }
        self.infected.send(simd, &self.layout, halo);
    }
}
