//! A band's part in the actions `infect` and `vaccinate`, at the end of a step.

use super::Band;
use crate::{
    Seed, Site,
    geometry::Cell,
    lattice::{Halo, Plane, Scratch},
    models::sir::{
        rules::{Rules, State},
        stream::Purpose,
    },
    random::Chance,
    vector::Simd,
};

impl<S: Simd> Band<S> {
    /// Sets a susceptible person aside for [`Self::apply_actions`] to infect.
    pub fn choose_for_infection(&mut self, cell: Cell) {
        self.chosen.push_word::<S>(self.susceptible.remove(self.layout.word_of(cell)));
    }

    /// Infects the chosen people, and then vaccinates.
    #[inline(always)]
    pub fn apply_actions(
        &mut self,
        rules: &Rules,
        seed: Seed,
        step: u64,
        vaccinate: Chance,
        halo: &mut Halo<'_>,
        scratch: &mut Scratch,
    ) {
        std::mem::swap(&mut self.chosen, &mut scratch.hits);
        self.chosen.clear();
        self.infect(rules, step, scratch.hits.all());
        self.infected.send(self.simd, &self.layout, halo);
        self.counts.changed += self.vaccinate(Purpose::Vaccinate.site(seed, step), vaccinate, scratch);
    }

    /// Vaccinates a susceptible person whom a campaign has chosen.
    pub fn vaccinate_cell(&mut self, cell: Cell) {
        let word = self.susceptible.remove(self.layout.word_of(cell));
        self.vaccinated.get_or_insert_with(|| Plane::empty(&self.layout)).insert(word);
        self.counts.transfer(State::Susceptible, State::Vaccinated, 1);
        self.counts.changed += 1;
        self.is_pristine = false;
    }

    /// `changed` compares with the previous step. Someone whose immunity waned in this step, and whom an action then
    /// moved on, was counted once too often. If they were infected before and after, they did not change at all.
    pub fn correct_changed(&mut self, rules: &Rules) {
        for word in self.waned.all().words() {
            let count = |plane: &Plane| u64::from((word.cells & plane.words()[word.offset as usize]).count_ones());
            self.counts.changed -= u64::from(word.cells.count_ones()) - count(&self.susceptible);
            self.counts.changed -= if rules.immune_steps == Some(0) { count(&self.infected.cells) } else { 0 };
        }
        self.waned.clear();
    }

    /// Vaccinates each susceptible person with probability `chance`, and returns their number.
    #[inline(always)]
    pub(super) fn vaccinate(&mut self, site: Site, chance: Chance, scratch: &mut Scratch) -> u64 {
        let people = self.sample_susceptible(site, chance, scratch);
        if people > 0 {
            self.is_pristine = false;
            self.susceptible.toggle(self.simd, scratch.hits.all());
            self.vaccinated.get_or_insert_with(|| Plane::empty(&self.layout)).toggle(self.simd, scratch.hits.all());
            self.counts.transfer(State::Susceptible, State::Vaccinated, people);
        }
        people
    }

    /// Replaces `scratch.hits` with a Bernoulli sample of the susceptible, and returns its size.
    #[inline(always)]
    pub(super) fn sample_susceptible(&self, site: Site, chance: Chance, scratch: &mut Scratch) -> u64 {
        let Scratch { sampler, hits, .. } = scratch;
        hits.clear();
        sampler.sample_plane(self.simd, &self.susceptible, &self.layout, site, chance, hits);
        hits.all().count()
    }
}
