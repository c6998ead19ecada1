//! A band's part in a [`Young`] outbreak, and in its end.

use super::Band;
use crate::{
    geometry::Cell,
    lattice::{Rim, Scratch},
    models::sir::{
        cohorts::Stage,
        rules::{Rules, State},
        young::{Case, Cohort, Young},
    },
    vector::Simd,
};

impl<S: Simd> Band<S> {
    /// Forgets a first case, who is kept in the list from now on.
    pub fn release(&mut self, cell: Cell) {
        self.infected.remove(self.layout.word_of(cell));
        self.counts.shift(State::Infected, State::Susceptible, 1);
    }

    /// Something that takes a cell out of the plane of the susceptible, and says whether it was in.
    #[inline(always)]
    pub fn taker(&mut self) -> impl FnMut(Cell) -> bool {
        self.untouched = false;
        self.susceptible.cell_taker(&self.layout)
    }

    /// Takes over the cases that live here.
    #[inline(always)]
    pub fn adopt(
        &mut self,
        rules: &Rules,
        young: &Young,
        mut rim: Rim<'_>,
        Scratch { hits: listed, .. }: &mut Scratch,
    ) {
        let (simd, rows) = (self.simd, self.layout.rows.clone());
        let lives_here = |cell: &Cell| rows.contains(&cell.y);
        let (recovered, cohorts) = young.cohorts(rules);
        let recovered = recovered.iter().map(Case::cell).filter(lives_here).count();
        self.counts.shift(State::Susceptible, State::Recovered, recovered as u64);
        for Cohort { cases, stage, due } in cohorts {
            listed.clear();
            cases
                .iter()
                .map(Case::cell)
                .filter(lives_here)
                .for_each(|cell| listed.push_word::<S>(self.layout.word_of(cell)));
            let (cells, people) = (listed.all(), listed.all().count());
            if people == 0 {
                continue;
            }
            self.cohorts.add(stage, due, cells, people);
            if let Stage::Infected = stage {
                self.wake.around(simd, cells, self.infected.flipper(simd));
                self.counts.shift(State::Susceptible, State::Infected, people);
            } else {
                self.counts.shift(State::Susceptible, State::Exposed, people);
            }
        }
        rim.forget();
        if self.counts.states[State::Infected as usize] > 0 {
            rim.send(simd, &mut self.infected, &self.layout, &mut self.wake);
        }
    }
}
