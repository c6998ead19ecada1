//! What is done to a band from outside, at the end of a step.

use super::{Band, Step};
use crate::{
    Actions,
    geometry::Cell,
    lattice::{CellList, Cells, Event, Layout, Mark, Odds, Plane, Rims, Scratch},
    random::Chance,
    vector::Simd,
};

/// Who has left which state in this step, in order. With actions a cell can move twice, and even come back.
#[derive(Default)]
pub struct Departures {
    cells: CellList,
    /// A state, and where the cells that left it end.
    groups: Vec<(usize, Mark)>,
    /// Empty between steps, and absent until one is acted on.
    counted: Option<Plane>,
}

impl Departures {
    pub fn note(&mut self, state: usize, cells: Cells<'_>) {
        self.cells.extend(cells);
        self.groups.push((state, self.cells.end()));
    }

    /// Counts the cells that are not in the state that they left first, and forgets them all.
    #[inline(always)]
    fn take_changed<S: Simd>(&mut self, simd: S, layout: &Layout, states: &[Plane], changed: &mut CellList) -> u64 {
        let (counted, mut start) = (self.counted.get_or_insert_with(|| Plane::empty(layout)), Mark::default());
        changed.clear();
        for (state, end) in self.groups.drain(..) {
            changed.extend_with_some(
                simd,
                self.cells.between(start, end),
                #[inline(always)]
                |place, cells| {
                    let first = cells & !counted.patch(simd, place);
                    counted.flipper(simd)(place, first);
                    first & !states[state].patch(simd, place)
                },
            );
            start = end;
        }
        self.cells.all().for_each(
            simd,
            #[inline(always)]
            |place, cells| _ = counted.take_patch(simd, place, cells),
        );
        self.cells.clear();
        changed.all().count()
    }
}

impl<S: Simd> Band<S> {
    /// Sets a cell aside for [`Self::act`] to infect.
    pub fn pick(&mut self, state: usize, cell: Cell) {
        self.picked.push_word::<S>(self.states[state].remove(self.layout.word_of(cell)));
    }

    /// Infects those who were picked, then makes the moves.
    pub fn act(
        &mut self,
        step: &Step<'_>,
        actions: &Actions,
        rims: Rims<'_>,
        Scratch { trials, hits, spare: [spare, _], .. }: &mut Scratch,
    ) {
        self.simd.vectorize(
            #[inline(always)]
            || {
                if let Some((from, to)) = step.rules.infection() {
                    hits.clear();
                    hits.extend(self.picked.all());
                    self.picked.clear();
                    // They were out of the plane only so that none was picked twice.
                    self.states[from].flip(self.simd, hits.all());
                    self.depart(step, from, hits.all(), None, spare);
                    self.arrive(step, from, to, hits.all(), spare);
                }
                for (purpose, shift) in step.rules.moves(actions) {
                    let (site, odds) = (purpose.site(step.seed, step.number), &Odds::flat(Chance::new(shift.chance)));
                    hits.clear();
                    trials.draw_plane(
                        self.simd,
                        &self.states[shift.from],
                        &Event { site, odds, layout: &self.layout },
                        hits,
                    );
                    self.depart(step, shift.from, hits.all(), None, spare);
                    self.arrive(step, shift.from, shift.to, hits.all(), spare);
                }
                self.counts.changed = self.departures.take_changed(self.simd, &self.layout, &self.states, spare);
                self.send_edges(rims);
            },
        );
    }
}
