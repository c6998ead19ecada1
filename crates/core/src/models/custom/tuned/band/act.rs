//! What is done to a band from outside, at the end of a step.

use super::{Band, Step};
use crate::{
    Actions,
    geometry::Cell,
    lattice::{Layout, Odds, Plane, Rims, Scratch, Word},
    random::Chance,
    vector::Simd,
};

/// Who has left which state in this step, in order. With actions a cell can move twice, and even come back.
#[derive(Default)]
pub struct Departures {
    words: Vec<Word>,
    /// A state, and how many of the words left it.
    groups: Vec<(usize, usize)>,
    /// Empty between steps, and absent until one is acted on.
    counted: Option<Plane>,
}

impl Departures {
    pub fn note(&mut self, state: usize, words: &[Word]) {
        self.words.extend_from_slice(words);
        self.groups.push((state, words.len()));
    }

    /// Counts the cells that are not in the state that they left first, and forgets them all.
    #[inline(always)]
    fn take_changed(&mut self, layout: &Layout, states: &[Plane]) -> u64 {
        let counted = self.counted.get_or_insert_with(|| Plane::empty(layout)).words_mut();
        let (mut words, mut changed) = (self.words.iter(), 0);
        for (state, length) in self.groups.drain(..) {
            for &Word { place, cells } in words.by_ref().take(length) {
                let place = place as usize;
                changed += u64::from((cells & !counted[place] & !states[state].words()[place]).count_ones());
                counted[place] |= cells;
            }
        }
        self.words.drain(..).for_each(|word| counted[word.place as usize] = 0);
        changed
    }
}

impl<S: Simd> Band<S> {
    /// Sets a cell aside for [`Self::act`] to infect.
    pub fn pick(&mut self, state: usize, cell: Cell) {
        self.picked.push(self.states[state].remove(self.layout.word_of(cell)));
    }

    /// Infects those who were picked, then makes the moves.
    pub fn act(
        &mut self,
        step: &Step<'_>,
        actions: &Actions,
        rims: Rims<'_>,
        Scratch { trials, hits, .. }: &mut Scratch,
    ) {
        self.simd.enter(
            #[inline(always)]
            || {
                if let Some((from, to)) = step.rules.infection() {
                    hits.clear();
                    hits.append(&mut self.picked);
                    // They were out of the plane only so that none was picked twice.
                    self.states[from].flip(hits);
                    self.depart(step, from, hits, None);
                    self.arrive(step, from, to, hits);
                }
                for (purpose, shift) in step.rules.moves(actions) {
                    let (site, odds) = (purpose.site(step.seed, step.number), Odds::flat(Chance::new(shift.chance)));
                    hits.clear();
                    trials.draw_plane(self.simd, &self.states[shift.from], &self.layout, site, &odds, hits);
                    self.depart(step, shift.from, hits, None);
                    self.arrive(step, shift.from, shift.to, hits);
                }
                self.counts.changed = self.departures.take_changed(&self.layout, &self.states);
                self.send_edges(rims);
            },
        );
    }
}
