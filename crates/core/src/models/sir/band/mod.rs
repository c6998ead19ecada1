//! `sir` on the bit planes of one band.
//!
//! A step first lists who catches it, reading planes that nothing writes meanwhile, and then applies that list and
//! the cohorts that are due. So all cells update at once, from the previous step's grid.

mod act;
mod adopt;
mod look;
mod start;

use super::{
    cohorts::{Cohorts, Stage},
    rules::{Purpose, Rules, State},
};
use crate::{
    Seed,
    lattice::{
        CellList, Cells, Event, Layout, Odds, Plane, Rim, Scratch, Surroundings, Wake,
        background::{self, Background},
    },
    vector::{Simd, prefetch},
};

/// What all bands share in one step.
pub struct Step<'a> {
    pub rules: &'a Rules,
    pub seed: Seed,
    pub number: u64,
    pub neighbors: &'a Odds,
    pub breakthrough: &'a Odds,
    pub background: Background,
    /// Whether actions follow, which need to know who has just become susceptible.
    pub acted_on: bool,
}

impl Step<'_> {
    #[inline(always)]
    fn vaccines_leak(&self) -> bool {
        !self.breakthrough.is_never()
    }
}

/// A band's share of a tally.
#[derive(Clone, Copy, Default)]
pub struct Counts {
    pub states: [u64; State::Empty as usize],
    pub new_infections: u64,
    pub changed: u64,
    /// Patches visited, as a guide to whether threads would pay.
    pub work: usize,
}

impl Counts {
    #[inline(always)]
    pub fn shift(&mut self, from: State, to: State, people: u64) {
        self.states[from as usize] -= people;
        self.states[to as usize] += people;
    }

    #[inline(always)]
    pub fn add(&mut self, other: &Self) {
        self.states.iter_mut().zip(&other.states).for_each(|(sum, count)| *sum += count);
        self.new_infections += other.new_infections;
        self.changed += other.changed;
        self.work += other.work;
    }
}

pub struct Band<S> {
    simd: S,
    pub layout: Layout,
    pub counts: Counts,
    /// Whether the first and the last column have held someone infected.
    sides_reached: [bool; 2],
    susceptible: Plane,
    infected: Plane,
    /// Absent while no one is vaccinated.
    vaccinated: Option<Plane>,
    /// Absent if every cell starts with a person who is not immune.
    people: Option<Plane>,
    /// The `map`'s people in each state, if there is one.
    mapped: Option<[Plane; State::Empty as usize]>,
    cohorts: Cohorts,
    wake: Wake,
    /// Whether every cell is still susceptible and the rim empty, so that a reset has nothing to undo.
    untouched: bool,
    /// Those who became susceptible in this step, if it is acted on.
    waned: CellList,
    /// Those whom an action has picked to infect.
    picked: CellList,
}

impl<S: Simd> Band<S> {
    #[inline(always)]
    pub fn step(&mut self, step: &Step<'_>, mut rim: Rim<'_>, scratch: &mut Scratch) {
        (self.counts.new_infections, self.counts.changed) = (0, 0);
        self.untouched &= !rim.receive(self.simd, &mut self.infected, &self.layout, &mut self.wake);

        scratch.hits.clear();
        self.try_neighbors(step, scratch);
        self.try_background(step, scratch);
        self.try_vaccines(step, scratch);
        let Scratch { hits, spare: [caught, _], .. } = scratch;
        if step.background != Background::None || self.vaccinated.is_some() && step.vaccines_leak() {
            // These reach cells whatever they hold, and some twice.
            self.susceptible.take(self.simd, hits.all(), caught);
            std::mem::swap(hits, caught);
        }
        if self.catch(step, hits.all()) | self.recover(step) {
            rim.send(self.simd, &mut self.infected, &self.layout, &mut self.wake);
        }
        self.wane(step);
    }

    /// Lists the susceptible and vaccinated people whom a neighbour reaches.
    #[inline(always)]
    fn try_neighbors(&mut self, step: &Step<'_>, Scratch { trials, hits, .. }: &mut Scratch) {
        let site = Purpose::Neighbors.site(step.seed, step.number);
        let event = Event { site, odds: step.neighbors, layout: &self.layout };
        let (simd, susceptible) = (self.simd, self.susceptible.words());
        let infected = Surroundings::new(&self.infected, &self.layout, step.rules.geometry.moore);
        let leaky = self.vaccinated.as_ref().filter(|_| step.vaccines_leak()).map_or(susceptible, Plane::words);
        let leaky = &leaky[..susceptible.len()];
        let (stride, queued, mut fetched) = (self.layout.stride, self.cohorts.storage_ahead(), 0);
        self.counts.work = trials.draw_awake(
            simd,
            &mut self.wake,
            &event,
            hits,
            #[inline(always)]
            move |place| {
                // A large grid lies beyond the caches. The patch below is likely to be awake too, and each patch
                // accounts for about this much of the cohorts that the step will move.
                prefetch(susceptible, place + stride);
                queued.iter().for_each(|words| prefetch(words, fetched));
                fetched += S::LANES * 3 / 4;

                let (neighbors, patch) = (infected.count(simd, place), place..place + S::LANES);
                let open = simd.load(&susceptible[patch.clone()]) | simd.load(&leaky[patch]);
                (open & neighbors.any, neighbors.count)
            },
        );
    }

    /// Adds the cells that an import or a far contact reaches.
    #[inline(always)]
    fn try_background(&mut self, step: &Step<'_>, Scratch { trials, hits, .. }: &mut Scratch) {
        let layout = &self.layout;
        match step.background {
            Background::None => {}
            Background::Sparse(hazard) => {
                let site = Purpose::BackgroundHits.site(step.seed, step.number);
                self.counts.work += 1;
                background::for_each_hit(site, layout.size, layout.rows.clone(), hazard, |cell| {
                    hits.push_word::<S>(layout.word_of(cell));
                    self.counts.work += 1;
                });
            }
            Background::Dense(chance) => {
                let event =
                    Event { site: Purpose::Background.site(step.seed, step.number), odds: &Odds::flat(chance), layout };
                for plane in [Some(&self.susceptible), self.vaccinated.as_ref()].into_iter().flatten() {
                    trials.draw_plane(self.simd, plane, &event, hits);
                }
                self.counts.work += layout.places().len() / S::LANES;
            }
        }
    }

    /// Makes the listed people whose vaccine fails susceptible, for [`Self::catch`] to find.
    #[inline(always)]
    fn try_vaccines(&mut self, step: &Step<'_>, Scratch { trials, hits, spare: [reached, failed], .. }: &mut Scratch) {
        let Some(vaccinated) = self.vaccinated.as_mut().filter(|_| step.vaccines_leak()) else { return };
        let (simd, site) = (self.simd, Purpose::Breakthrough.site(step.seed, step.number));
        let event = Event { site, odds: step.breakthrough, layout: &self.layout };
        vaccinated.select(simd, hits.all(), reached);
        failed.clear();
        trials.draw_cells(simd, reached.all(), &event, failed);
        vaccinated.take(simd, failed.all(), reached);
        self.susceptible.flip(simd, reached.all());
        self.counts.shift(State::Vaccinated, State::Susceptible, reached.all().count());
    }

    /// Those listed catch it, and those who are due become contagious. Returns whether any did that.
    ///
    /// The listed are susceptible, or were until they were listed.
    #[inline(always)]
    fn catch(&mut self, step: &Step<'_>, listed: Cells<'_>) -> bool {
        let (simd, rules, mut any) = (self.simd, step.rules, false);
        if !listed.is_empty() {
            let people = listed.count();
            self.untouched = false;
            self.cohorts.add(Stage::Exposed, step.number + rules.latent_steps, listed, people);
            self.counts.shift(State::Susceptible, State::Exposed, people);
            self.counts.new_infections += people;
            self.counts.changed += people;
        }
        // Without a latent stage, one pass over the cohort serves both planes.
        if rules.latent_steps > 0 {
            listed.for_each(simd, self.susceptible.remover(simd));
        }
        while let Some((cells, people)) = self.cohorts.leave(Stage::Exposed, step.number, Some(rules.infectious_steps))
        {
            let (mut leave, mut enter) = (self.susceptible.remover(simd), self.infected.flipper(simd));
            self.wake.around(
                simd,
                cells,
                #[inline(always)]
                move |place, cells| {
                    leave(place, cells);
                    enter(place, cells);
                },
            );
            self.counts.shift(State::Exposed, State::Infected, people);
            self.counts.changed += if rules.latent_steps > 0 { people } else { 0 };
            any = true;
        }
        if any {
            self.look_at_sides();
        }
        any
    }

    #[inline(always)]
    fn look_at_sides(&mut self) {
        for (reached, x) in self.sides_reached.iter_mut().zip([0, self.layout.size.width - 1]) {
            *reached = *reached || self.infected.has_any_in_column(&self.layout, x);
        }
    }

    #[inline(always)]
    fn recover(&mut self, step: &Step<'_>) -> bool {
        let mut any = false;
        while let Some((cells, people)) = self.cohorts.leave(Stage::Infected, step.number, step.rules.immune_steps) {
            self.infected.flip(self.simd, cells);
            self.counts.shift(State::Infected, State::Recovered, people);
            self.counts.changed += people;
            any = true;
        }
        any
    }

    #[inline(always)]
    fn wane(&mut self, step: &Step<'_>) {
        self.waned.clear();
        while let Some((cells, people)) = self.cohorts.leave(Stage::Recovered, step.number, None) {
            self.susceptible.flip(self.simd, cells);
            self.wake.within::<S>(cells);
            if step.acted_on {
                self.waned.extend(cells);
            }
            self.counts.shift(State::Recovered, State::Susceptible, people);
            self.counts.changed += if step.rules.immune_steps != Some(0) { people } else { 0 };
        }
    }

    /// After a change of parameters, people may be at risk in patches that were left asleep.
    pub fn wake_all(&mut self) {
        self.wake.all();
    }
}
