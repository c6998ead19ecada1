//! A band's part in the actions `infect` and `move` at the end of a step, and in changes between two steps.

use ndarray::ArrayView2;

use super::{Band, Step};
use crate::{
    Actions, Move,
    geometry::Cell,
    lattice::{CellList, CellSlice, Halo, Layout, ListPosition, Plane, Scratch},
    models::custom::stream::Purpose,
    random::Chance,
    state_set::StateSet,
    vector::Simd,
};

/// The cells that left each state in this step, in order. With actions a cell can move twice or even return, so the log
/// is needed to count the cells that changed.
#[derive(Clone, Default)]
pub struct DepartureLog {
    cells: CellList,
    /// For each record, the state that was left, and where the record's cells end in `cells`.
    groups: Vec<(usize, ListPosition)>,
    /// The cells that `take_changed` has seen so far. Allocated by the first step with actions, and empty between
    /// steps.
    counted: Option<Plane>,
}

impl DepartureLog {
    pub fn record(&mut self, state: usize, cells: CellSlice<'_>) {
        self.cells.extend(cells);
        self.groups.push((state, self.cells.end()));
    }

    /// Counts the cells that are no longer in the state in which they began the step, and clears the log.
    #[inline(always)]
    fn take_changed<S: Simd>(&mut self, simd: S, layout: &Layout, states: &[Plane], changed: &mut CellList) -> u64 {
        let counted = self.counted.get_or_insert_with(|| Plane::empty(layout));
        let mut start = ListPosition::default();
        changed.clear();
        for (state, end) in self.groups.drain(..) {
            changed.extend_filtered(
                simd,
                self.cells.between(start, end),
                #[inline(always)]
                |offset, cells| {
                    let first = cells & !counted.tile(simd, offset);
                    counted.tile_toggler(simd)(offset, first);
                    first & !states[state].tile(simd, offset)
                },
            );
            start = end;
        }
        self.cells.all().for_each(
            simd,
            #[inline(always)]
            |offset, cells| _ = counted.take_tile(simd, offset, cells),
        );
        self.cells.clear();
        changed.all().count()
    }
}

impl<S: Simd> Band<S> {
    /// Sets a cell aside for [`Self::apply_actions`] to infect.
    pub fn choose_for_infection(&mut self, state: usize, cell: Cell) {
        self.chosen.push_word::<S>(self.states[state].remove(self.layout.word_of(cell)));
    }

    /// Infects the chosen cells, and then makes the moves.
    #[inline(always)]
    pub fn apply_actions(&mut self, step: &Step<'_>, actions: &Actions, halo: &mut Halo<'_>, scratch: &mut Scratch) {
        let Scratch { sampler, hits, spare: [spare, _] } = scratch;
        if let Some((from, to)) = step.rules.infection() {
            hits.clear();
            hits.extend(self.chosen.all());
            self.chosen.clear();
            // The chosen cells were out of their plane only so that none was chosen twice.
            self.states[from].toggle(self.simd, hits.all());
            self.remove_from_state(step, from, hits.all(), None, spare);
            self.add_to_state(step, from, to, hits.all(), spare);
        }
        for (index, &Move { from, to, chance }) in step.rules.valid_moves(actions) {
            let site = Purpose::Move(index).site(step.seed, step.number);
            hits.clear();
            sampler.sample_plane(self.simd, &self.states[from], &self.layout, site, Chance::new(chance), hits);
            self.remove_from_state(step, from, hits.all(), None, spare);
            self.add_to_state(step, from, to, hits.all(), spare);
        }
        self.send_edges(halo);
    }

    /// Sets a cell aside for [`Self::move_chosen`].
    pub fn choose_for_campaign(&mut self, cell: Cell) {
        self.chosen.push_word::<S>(self.layout.word_of(cell));
    }

    /// Moves the chosen cells, each of which is in one of the states `from`.
    #[inline(always)]
    pub fn move_chosen(
        &mut self,
        step: &Step<'_>,
        from: StateSet,
        to: usize,
        halo: &mut Halo<'_>,
        scratch: &mut Scratch,
    ) {
        let Scratch { hits, spare: [spare, _], .. } = scratch;
        for from in from.iter() {
            self.states[from].select(self.simd, self.chosen.all(), hits);
            self.remove_from_state(step, from, hits.all(), None, spare);
            self.add_to_state(step, from, to, hits.all(), spare);
        }
        self.chosen.clear();
        self.send_edges(halo);
    }

    /// Ends a step with actions.
    #[inline(always)]
    pub fn count_changed(&mut self, Scratch { spare: [spare, _], .. }: &mut Scratch) {
        self.counts.changed = self.departures.take_changed(self.simd, &self.layout, &self.states, spare);
    }

    /// Moves the people under `mask` to the state `to`, and counts in `new_infections` those who become active.
    #[inline(always)]
    pub fn assign(
        &mut self,
        step: &Step<'_>,
        mask: ArrayView2<'_, bool>,
        to: usize,
        halo: &mut Halo<'_>,
        scratch: &mut Scratch,
    ) {
        self.counts.start_step();
        Plane::from_mask(&self.layout, mask).to_list(self.simd, &self.layout, &mut self.chosen);
        self.move_chosen(step, step.rules.people.iter().filter(|&state| state != to).collect(), to, halo, scratch);
    }
}
