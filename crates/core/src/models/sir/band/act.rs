//! What is done to a band from outside, at the end of a step.

use super::{Band, Step};
use crate::{
    Site,
    geometry::Cell,
    lattice::{Event, Odds, Plane, Rim, Scratch},
    models::sir::rules::{Purpose, State},
    random::Chance,
    vector::Simd,
};

impl<S: Simd> Band<S> {
    /// Sets a susceptible person aside for [`Self::act`] to infect.
    pub fn pick(&mut self, cell: Cell) {
        self.picked.push_word::<S>(self.susceptible.remove(self.layout.word_of(cell)));
    }

    /// Infects those who were picked, then vaccinates.
    #[inline(always)]
    pub fn act(&mut self, step: &Step<'_>, vaccinate: Chance, mut rim: Rim<'_>, scratch: &mut Scratch) {
        std::mem::swap(&mut self.picked, &mut scratch.hits);
        self.picked.clear();
        if self.catch(step, scratch.hits.all()) {
            rim.send(self.simd, &mut self.infected, &self.layout, &mut self.wake);
        }
        self.counts.changed += self.vaccinate(Purpose::Vaccinate.site(step.seed, step.number), vaccinate, scratch);

        // Who became susceptible in this step and is no longer has changed once, or not at all if infected again.
        for word in self.waned.all().words() {
            let count = |plane: &Plane| u64::from((word.cells & plane.words()[word.place as usize]).count_ones());
            self.counts.changed -= u64::from(word.cells.count_ones()) - count(&self.susceptible);
            self.counts.changed -= if step.rules.immune_steps == Some(0) { count(&self.infected) } else { 0 };
        }
        self.waned.clear();
    }

    /// Vaccinates each susceptible person with a chance, and returns how many that was.
    #[inline(always)]
    pub(super) fn vaccinate(&mut self, site: Site, chance: Chance, scratch: &mut Scratch) -> u64 {
        let people = self.draw_susceptible(site, chance, scratch);
        if people > 0 {
            self.untouched = false;
            self.susceptible.flip(self.simd, scratch.hits.all());
            self.vaccinated.get_or_insert_with(|| Plane::empty(&self.layout)).flip(self.simd, scratch.hits.all());
            self.counts.shift(State::Susceptible, State::Vaccinated, people);
        }
        people
    }

    /// Lists each susceptible person with a chance, and returns how many that was.
    #[inline(always)]
    pub(super) fn draw_susceptible(&self, site: Site, chance: Chance, scratch: &mut Scratch) -> u64 {
        let Scratch { trials, hits, .. } = scratch;
        hits.clear();
        if chance != Chance::NEVER {
            let event = Event { site, odds: &Odds::flat(chance), layout: &self.layout };
            trials.draw_plane(self.simd, &self.susceptible, &event, hits);
        }
        hits.all().count()
    }
}
