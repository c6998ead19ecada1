//! A band at step 0: its people, drawn at random or read from a map, and its initial cases.

use super::{Band, Cohorts, Counts, Stage};
use crate::{
    Seed,
    geometry::Cell,
    lattice::{CellList, Halo, HaloPlane, Layout, Plane, Scratch},
    models::sir::{
        rules::{Rules, State},
        stream::Purpose,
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
            infected: HaloPlane::new::<S>(&layout, 0, false),
            vaccinated: None,
            people: None,
            map_planes: rules.maps.initial.is_some().then(|| planes_of_map(&layout, rules)),
            cohorts: Cohorts::default(),
            is_pristine: false,
            waned: CellList::default(),
            chosen: CellList::default(),
            log: Default::default(),
            layout,
        }
    }

    /// Resets the band, and draws which cells are occupied and who is immune or vaccinated.
    #[inline(always)]
    pub fn populate(&mut self, rules: &Rules, seed: Seed, scratch: &mut Scratch) {
        self.counts = Counts::default();
        self.counts.states[State::Susceptible as usize] = (self.layout.rows.len() * self.layout.size.width) as u64;
        if !std::mem::replace(&mut self.is_pristine, true) {
            self.susceptible.fill(&self.layout);
            self.infected.clear();
            self.sides_reached = [false; 2];
            self.vaccinated.iter_mut().for_each(Plane::clear);
            self.cohorts.clear();
        }
        let density = Chance::new(rules.density);
        let full = density == Chance::ALWAYS && self.map_planes.is_none() && rules.maps.density.is_none();
        if full && rules.p_immune == Chance::NEVER && rules.p_vaccinated == Chance::NEVER {
            return;
        }
        self.is_pristine = false;
        if rules.maps.density.is_some() {
            self.susceptible.thin(&self.layout, Purpose::Occupied.site(seed, 0), |cell| rules.density_at(cell), drop);
            self.counts.states[State::Susceptible as usize] = self.susceptible.count();
        } else if density != Chance::ALWAYS {
            self.counts.states[State::Susceptible as usize] =
                self.sample_susceptible(Purpose::Occupied.site(seed, 0), density, scratch);
            self.susceptible.clear();
            self.susceptible.toggle(self.simd, scratch.hits.all());
        }
        let people = self.people.get_or_insert_with(|| Plane::empty(&self.layout));
        people.words_mut().copy_from_slice(self.susceptible.words());
        self.copy_map();

        let immune = self.sample_susceptible(Purpose::StartsImmune.site(seed, 0), rules.p_immune, scratch);
        self.susceptible.toggle(self.simd, scratch.hits.all());
        // Keep the immune aside while the others are vaccinated. With `immune_steps = 0` they are then put back.
        std::mem::swap(&mut scratch.hits, &mut scratch.spare[0]);
        self.vaccinate(Purpose::StartsVaccinated.site(seed, 0), rules.p_vaccinated, scratch);
        match rules.immune_steps {
            Some(0) => self.susceptible.toggle(self.simd, scratch.spare[0].all()),
            _ => self.counts.transfer(State::Susceptible, State::Recovered, immune),
        }
        if let (Some(map), Some(0)) = (&self.map_planes, rules.immune_steps) {
            self.susceptible.union_with(&map[State::Recovered as usize]);
            self.counts.transfer(State::Recovered, State::Susceptible, self.counts.states[State::Recovered as usize]);
        }
    }

    /// Replaces a full band of susceptible people with the people of the `map`, if there is one.
    #[inline(always)]
    fn copy_map(&mut self) {
        let (Some(map), Some(people)) = (&self.map_planes, &mut self.people) else { return };
        people.clear();
        for (plane, count) in map.iter().zip(&mut self.counts.states) {
            people.union_with(plane);
            *count = plane.count();
        }
        self.susceptible.clear();
        self.susceptible.union_with(&map[State::Susceptible as usize]);
        self.infected.cells.union_with(&map[State::Infected as usize]);
        if self.counts.states[State::Vaccinated as usize] > 0 {
            let vaccinated = self.vaccinated.get_or_insert_with(|| Plane::empty(&self.layout));
            vaccinated.union_with(&map[State::Vaccinated as usize]);
        }
    }

    pub fn add_initial_case(&mut self, cell: Cell) {
        let word = self.layout.word_of(cell);
        self.counts.transfer(self.state(cell), State::Infected, 1);
        self.susceptible.remove(word);
        self.vaccinated.iter_mut().for_each(|vaccinated| _ = vaccinated.remove(word));
        self.infected.cells.insert(word);
        self.is_pristine = false;
    }

    /// Starts the dense path at step 0, once the initial cases are placed: queues the cohorts and sends the edge rows.
    #[inline(always)]
    pub fn begin_dense(&mut self, rules: &Rules, halo: &mut Halo<'_>, Scratch { hits: list, .. }: &mut Scratch) {
        let (simd, [_, exposed, infected, recovered, _]) = (self.simd, self.counts.states);
        let exposed_plane = self.map_planes.as_ref().map(|planes| &planes[State::Exposed as usize]);
        // If immunity wanes, the recovered need a cohort. They are the people who are in no other plane.
        if let (Some(steps), Some(people), 1..) = (rules.immune_steps, &self.people, recovered) {
            let others = [Some(&self.susceptible), Some(&self.infected.cells), self.vaccinated.as_ref(), exposed_plane];
            list.clear();
            for offset in self.layout.offsets().step_by(S::LANES) {
                let mut cells = people.tile(simd, offset);
                for plane in others.into_iter().flatten() {
                    cells = cells & !plane.tile(simd, offset);
                }
                list.push(offset, cells);
            }
            self.cohorts.add(Stage::Recovered, steps, list.all(), recovered);
        }
        if infected > 0 {
            self.infected.cells.to_list(simd, &self.layout, list);
            self.cohorts.add(Stage::Infected, rules.infectious_steps, list.all(), infected);
            self.update_sides_reached();
            self.infected.active.activate_around(simd, list.all(), |_, _| ());
            self.infected.unsent = true;
            self.infected.send(simd, &self.layout, halo);
            self.counts.tiles_visited = list.all().tile_count();
        }
        if let (Some(map), 1..) = (&self.map_planes, exposed) {
            map[State::Exposed as usize].to_list(simd, &self.layout, list);
            self.cohorts.add(Stage::Exposed, rules.latent_steps, list.all(), exposed);
        }
        self.counts.new_infections = infected + exposed;
    }
}

/// The `map`'s people by state. Without a latent stage, its exposed start as infected.
fn planes_of_map(layout: &Layout, rules: &Rules) -> Vec<Plane> {
    Plane::partition(layout, State::Empty as usize, |cell| match rules.map_state(cell)? {
        State::Empty => None,
        State::Exposed if rules.latent_steps == 0 => Some(State::Infected as usize),
        state => Some(state as usize),
    })
}
