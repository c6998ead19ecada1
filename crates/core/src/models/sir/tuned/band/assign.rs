//! Putting a band's people in any state between two steps.

use ndarray::ArrayView2;

use super::{Band, Stage};
use crate::{
    lattice::{Halo, Plane, Scratch},
    models::sir::rules::{Rules, State},
    vector::Simd,
};

impl<S: Simd> Band<S> {
    /// Moves the people under `mask` to the state `to`, and counts in `new_infections` those who become active.
    #[inline(always)]
    pub fn assign(
        &mut self,
        rules: &Rules,
        step: u64,
        mask: ArrayView2<'_, bool>,
        to: State,
        halo: &mut Halo<'_>,
        scratch: &mut Scratch,
    ) {
        let (simd, Scratch { hits: moving, spare: [spare, _], .. }) = (self.simd, scratch);
        let (mut mask, mut exposed) = (Plane::from_mask(&self.layout, mask), Plane::empty(&self.layout));
        self.cohorts.exposed().for_each(|word| exposed.insert(word));
        // An exposed person has reached a side even if they are never contagious.
        for (reached, x) in self.sides_reached.iter_mut().zip([0, self.layout.size.width - 1]) {
            *reached |= exposed.intersects_column(&self.layout, x);
        }
        (self.is_pristine, self.counts.new_infections) = (false, 0);

        // Each state in turn takes its cells out of the mask. The people who then remain in it are the recovered.
        moving.clear();
        for from in [State::Susceptible, State::Exposed, State::Infected, State::Vaccinated, State::Recovered] {
            let plane = match from {
                State::Susceptible => Some(&self.susceptible),
                State::Exposed => Some(&exposed),
                State::Infected => Some(&self.infected.cells),
                State::Vaccinated if self.vaccinated.is_none() => continue,
                State::Vaccinated => self.vaccinated.as_ref(),
                _ => self.people.as_ref(),
            };
            spare.clear();
            for offset in self.layout.offsets().step_by(S::LANES) {
                let cells = if let Some(plane) = plane { plane.tile(simd, offset) } else { simd.splat(!0) };
                spare.push(offset, mask.take_tile(simd, offset, cells));
            }
            if from == to {
                continue;
            }
            match (from, &mut self.vaccinated) {
                (State::Susceptible, _) => self.susceptible.toggle(simd, spare.all()),
                (State::Infected, _) => self.infected.remove(simd, spare.all()),
                (State::Vaccinated, Some(vaccinated)) => vaccinated.toggle(simd, spare.all()),
                _ => {}
            }
            self.counts.transfer(from, to, spare.all().count());
            self.counts.new_infections += if to.is_active() && !from.is_active() { spare.all().count() } else { 0 };
            moving.extend(spare.all());
        }

        // Rebuild the queue without the people who move, and with a new cohort of them at the end of their stage.
        let (mut old, mut moved) = (std::mem::take(&mut self.cohorts), Plane::empty(&self.layout));
        moved.toggle(simd, moving.all());
        for (stage, state, steps) in [
            (Stage::Recovered, State::Recovered, rules.immune_steps),
            (Stage::Infected, State::Infected, Some(rules.infectious_steps)),
            (Stage::Exposed, State::Exposed, Some(rules.latent_steps)),
        ] {
            for (due, cells) in old.of_stage(stage) {
                spare.clear();
                spare.extend_filtered(
                    simd,
                    cells,
                    #[inline(always)]
                    |offset, cells| cells & !moved.tile(simd, offset),
                );
                if !spare.all().is_empty() {
                    self.cohorts.add(stage, due, spare.all(), spare.all().count());
                }
            }
            if let Some(steps) = steps.filter(|_| state == to && !moving.all().is_empty()) {
                self.cohorts.add(stage, step + steps, moving.all(), moving.all().count());
            }
        }
        match to {
            State::Susceptible => self.susceptible.toggle(simd, moving.all()),
            State::Infected => self.infected.toggle(simd, moving.all(), |_, _| ()),
            State::Vaccinated => {
                self.vaccinated.get_or_insert_with(|| Plane::empty(&self.layout)).toggle(simd, moving.all())
            }
            _ => {}
        }
        self.infected.active.activate_tiles_of::<S>(moving.all());
        self.update_sides_reached();
        self.infected.send(simd, &self.layout, halo);
    }
}
