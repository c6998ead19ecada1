//! A band at step 0: its people, from chances or a map, and its first cases.

use super::{Band, Counts};
use crate::{
    Seed,
    geometry::Cell,
    lattice::{CellList, Layout, Plane, Rim, Scratch, Wake, Word, stream},
    models::sir::{
        cohorts::{Cohorts, Stage},
        rules::{Purpose, Rules, State},
    },
    random::Chance,
    vector::Simd,
};

impl<S: Simd> Band<S> {
    pub fn new(simd: S, layout: Layout, rules: &Rules) -> Self {
        Self {
            simd,
            counts: Counts::default(),
            sides_reached: [false; 2],
            susceptible: Plane::empty(&layout),
            infected: Plane::empty(&layout),
            vaccinated: None,
            people: None,
            mapped: rules.maps.initial.is_some().then(|| planes_of_map(&layout, rules)),
            cohorts: Cohorts::default(),
            wake: Wake::new::<S>(&layout),
            untouched: false,
            waned: CellList::default(),
            picked: CellList::default(),
            layout,
        }
    }

    /// Draws who lives here, and who is immune or vaccinated.
    #[inline(always)]
    pub fn populate(&mut self, rules: &Rules, seed: Seed, scratch: &mut Scratch) {
        self.counts = Counts::default();
        self.counts.states[State::Susceptible as usize] = (self.layout.rows.len() * self.layout.size.width) as u64;
        if !std::mem::replace(&mut self.untouched, true) {
            self.susceptible.fill(&self.layout);
            self.infected.clear();
            self.sides_reached = [false; 2];
            self.vaccinated.iter_mut().for_each(Plane::clear);
            self.cohorts.clear();
            self.wake.none();
        }
        let density = Chance::new(rules.density);
        let full = density == Chance::ALWAYS && self.mapped.is_none() && rules.maps.density.is_none();
        if full && rules.p_immune == Chance::NEVER && rules.p_vaccinated == Chance::NEVER {
            return;
        }
        self.untouched = false;
        if rules.maps.density.is_some() {
            self.thin_by_density_map(rules, seed, scratch);
        } else if density != Chance::ALWAYS {
            self.counts.states[State::Susceptible as usize] =
                self.draw_susceptible(Purpose::Person.site(seed, 0), density, scratch);
            self.susceptible.clear();
            self.susceptible.flip(self.simd, scratch.hits.all());
        }
        self.people
            .get_or_insert_with(|| Plane::empty(&self.layout))
            .words_mut()
            .copy_from_slice(self.susceptible.words());
        self.copy_map();

        let immune = self.draw_susceptible(Purpose::StartsImmune.site(seed, 0), rules.p_immune, scratch);
        self.susceptible.flip(self.simd, scratch.hits.all());
        std::mem::swap(&mut scratch.hits, &mut scratch.spare[0]);
        self.vaccinate(Purpose::StartsVaccinated.site(seed, 0), rules.p_vaccinated, scratch);
        match rules.immune_steps {
            Some(0) => self.susceptible.flip(self.simd, scratch.spare[0].all()),
            _ => self.counts.shift(State::Susceptible, State::Recovered, immune),
        }
        if let (Some(mapped), Some(0)) = (&self.mapped, rules.immune_steps) {
            self.susceptible.add(&mapped[State::Recovered as usize]);
            self.counts.shift(State::Recovered, State::Susceptible, self.counts.states[State::Recovered as usize]);
        }
    }

    /// Keeps each person of a full band with the chance of their own cell.
    #[inline(always)]
    fn thin_by_density_map(&mut self, rules: &Rules, seed: Seed, scratch: &mut Scratch) {
        self.susceptible.list(self.simd, &self.layout, &mut scratch.hits);
        for word in scratch.hits.all().words() {
            let (site, number) = (Purpose::Person.site(seed, 0), self.layout.number(word.place));
            let kept = stream::happens_in_word(site, number, self.layout.cells(word), |cell| rules.density_at(cell));
            self.susceptible.remove(Word { cells: !kept, ..word });
        }
        self.counts.states[State::Susceptible as usize] = self.susceptible.count();
    }

    /// Replaces a full band of susceptible people with the `map`'s, if there is one.
    #[inline(always)]
    fn copy_map(&mut self) {
        let (Some(mapped), Some(people)) = (&self.mapped, &mut self.people) else { return };
        people.clear();
        for (plane, count) in mapped.iter().zip(&mut self.counts.states) {
            people.add(plane);
            *count = plane.count();
        }
        self.susceptible.clear();
        self.susceptible.add(&mapped[State::Susceptible as usize]);
        self.infected.add(&mapped[State::Infected as usize]);
        if self.counts.states[State::Vaccinated as usize] > 0 {
            self.vaccinated.get_or_insert_with(|| Plane::empty(&self.layout)).add(&mapped[State::Vaccinated as usize]);
        }
    }

    /// Makes a first case of whoever is in the cell.
    pub fn seed_case(&mut self, cell: Cell) {
        let word = self.layout.word_of(cell);
        self.counts.shift(self.state(cell), State::Infected, 1);
        self.susceptible.remove(word);
        self.vaccinated.iter_mut().for_each(|vaccinated| _ = vaccinated.remove(word));
        self.infected.insert(word);
        self.untouched = false;
    }

    /// Turns the start state into cohorts, once the first cases are in.
    #[inline(always)]
    pub fn begin(&mut self, rules: &Rules, mut rim: Rim<'_>, Scratch { hits: listed, .. }: &mut Scratch) {
        rim.forget();
        let (simd, [_, exposed, infected, recovered, _]) = (self.simd, self.counts.states);
        let exposed_plane = self.mapped.as_ref().map(|mapped| &mapped[State::Exposed as usize]);
        if let (Some(steps), Some(people), 1..) = (rules.immune_steps, &self.people, recovered) {
            let others = [Some(&self.susceptible), Some(&self.infected), self.vaccinated.as_ref(), exposed_plane];
            listed.clear();
            for place in self.layout.places().step_by(S::LANES) {
                let mut cells = people.patch(simd, place);
                for plane in others.into_iter().flatten() {
                    cells = cells & !plane.patch(simd, place);
                }
                listed.push(place, cells);
            }
            self.cohorts.add(Stage::Recovered, steps, listed.all(), recovered);
        }
        if infected > 0 {
            self.infected.list(simd, &self.layout, listed);
            self.cohorts.add(Stage::Infected, rules.infectious_steps, listed.all(), infected);
            self.look_at_sides();
            self.wake.around(simd, listed.all(), |_, _| ());
            rim.send(self.simd, &mut self.infected, &self.layout, &mut self.wake);
            self.counts.work = listed.all().patch_count();
        }
        if let (Some(mapped), 1..) = (&self.mapped, exposed) {
            mapped[State::Exposed as usize].list(simd, &self.layout, listed);
            self.cohorts.add(Stage::Exposed, rules.latent_steps, listed.all(), exposed);
        }
        self.counts.new_infections = infected + exposed;
    }
}

/// The exposed of a map are infected at once if there is no latent stage.
fn planes_of_map(layout: &Layout, rules: &Rules) -> [Plane; State::Empty as usize] {
    let mut planes = std::array::from_fn(|_| Plane::empty(layout));
    for cell in layout.rows.clone().flat_map(|y| (0..layout.size.width).map(move |x| Cell { y, x })) {
        let state = match rules.mapped(cell) {
            None | Some(State::Empty) => continue,
            Some(State::Exposed) if rules.latent_steps == 0 => State::Infected,
            Some(state) => state,
        };
        planes[state as usize].insert(layout.word_of(cell));
    }
    planes
}
