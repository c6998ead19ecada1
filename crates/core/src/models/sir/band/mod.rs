//! `sir` on the bit planes of one band.
//!
//! A step first lists who catches it, reading planes that nothing writes meanwhile, and then applies that list and
//! the cohorts that are due. So all cells update at once, from the previous step's grid.

mod start;

use ndarray::ArrayViewMut1;

use super::{
    cohorts::{Cohorts, Stage},
    rules::{Purpose, Rules, State},
};
use crate::{
    Seed,
    geometry::Cell,
    lattice::{
        Layout, Neighbors, Odds, Plane, Rim, Scratch, Wake, Word,
        background::{self, Background},
        count_cells,
        stream::{WORD_COLUMNS, WORD_ROWS},
    },
    random::Chance,
    vector::Simd,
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
    fn shift(&mut self, from: State, to: State, people: u64) {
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
    /// Whether the first and the last column have held a case.
    pub reached: [bool; 2],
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
    waned: Vec<Word>,
    /// Those whom an action has picked to infect.
    picked: Vec<Word>,
}

/// One step.
impl<S: Simd> Band<S> {
    #[inline(always)]
    pub fn step(&mut self, step: &Step<'_>, mut rim: Rim<'_>, scratch: &mut Scratch) {
        (self.counts.new_infections, self.counts.changed) = (0, 0);
        self.untouched &= !rim.receive::<S>(&mut self.infected, &self.layout, &mut self.wake);

        scratch.hits.clear();
        self.try_neighbors(step, scratch);
        self.try_background(step, scratch);
        self.try_vaccines(step, scratch);
        match step.background {
            Background::None => self.susceptible.flip(&scratch.hits),
            // The background reaches cells whatever they hold, and some twice.
            _ => scratch.hits.retain_mut(|word| {
                *word = self.susceptible.remove(*word);
                word.cells != 0
            }),
        }
        self.catch(step, &scratch.hits);

        if self.become_contagious(step) | self.recover(step) {
            rim.send::<S>(&mut self.infected, &self.layout, &mut self.wake);
        }
        self.wane(step);
    }

    /// Lists the susceptible and vaccinated people whom a neighbour reaches.
    #[inline(always)]
    fn try_neighbors(&mut self, step: &Step<'_>, Scratch { trials, hits, patches, .. }: &mut Scratch) {
        let (simd, site) = (self.simd, Purpose::Neighbors.site(step.seed, step.number));
        let awake = self.wake.take(simd, &self.layout, patches);
        self.counts.work = awake.count();
        if self.counts.work == 0 || step.neighbors.is_never() {
            return;
        }
        let (layout, moore) = (self.layout.clone(), step.rules.geometry.moore);
        let (susceptible, infected) = (self.susceptible.words(), self.infected.bytes());
        let leaky =
            self.vaccinated.as_ref().filter(|_| !step.breakthrough.is_never()).map_or(susceptible, Plane::words);
        awake.for_each::<S>(
            #[inline(always)]
            |place| {
                let neighbors = Neighbors::count(simd, infected, place, layout.stride, moore);
                let at_risk = (simd.load(&susceptible[place..]) | simd.load(&leaky[place..])) & neighbors.any;
                let any = trials.add_patch(simd, &layout, place, at_risk, neighbors.count);
                self.wake.patch::<S>(place, any);
                if trials.is_full() {
                    trials.settle(simd, site, step.neighbors, hits);
                }
            },
        );
        trials.settle(simd, site, step.neighbors, hits);
    }

    /// Adds the cells that an import or a far contact reaches.
    #[inline(always)]
    fn try_background(&mut self, step: &Step<'_>, Scratch { trials, hits, .. }: &mut Scratch) {
        let layout = &self.layout;
        match step.background {
            Background::None => {}
            Background::Sparse(hazard) => {
                let (site, before) = (Purpose::BackgroundHits.site(step.seed, step.number), hits.len());
                background::for_each_hit(site, layout.size, layout.rows.clone(), hazard, |cell| {
                    hits.push(layout.word_of(cell))
                });
                self.counts.work += 1 + hits.len() - before;
            }
            Background::Dense(chance) => {
                let (site, odds) = (Purpose::Background.site(step.seed, step.number), Odds::flat(chance));
                for plane in [Some(&self.susceptible), self.vaccinated.as_ref()].into_iter().flatten() {
                    trials.draw_plane(self.simd, plane, layout, site, &odds, hits);
                }
                self.counts.work += layout.places().len() / S::LANES;
            }
        }
    }

    /// Makes the listed people whose vaccine fails susceptible, for [`Self::catch`] to find.
    #[inline(always)]
    fn try_vaccines(&mut self, step: &Step<'_>, Scratch { trials, hits, spare: reached, .. }: &mut Scratch) {
        let Some(vaccinated) = self.vaccinated.as_mut().filter(|_| !step.breakthrough.is_never()) else { return };
        let site = Purpose::Breakthrough.site(step.seed, step.number);
        reached.clear();
        reached.extend_from_slice(hits);
        vaccinated.keep_held(reached);
        self.susceptible.keep_held(hits);
        let unvaccinated = hits.len();
        trials.draw_words(self.simd, reached, &self.layout, site, step.breakthrough, hits);
        for word in &mut hits[unvaccinated..] {
            *word = vaccinated.remove(*word);
            self.susceptible.flip(&[*word]);
            self.counts.shift(State::Vaccinated, State::Susceptible, word.cells.count_ones().into());
        }
    }

    /// Those listed, who have been taken out of the susceptible, catch it.
    #[inline(always)]
    fn catch(&mut self, step: &Step<'_>, listed: &[Word]) {
        let people = count_cells(listed);
        if people > 0 {
            self.untouched = false;
            self.note_columns(listed);
            self.cohorts.add(Stage::Exposed, step.number + step.rules.latent_steps, listed, people);
            self.counts.shift(State::Susceptible, State::Exposed, people);
            self.counts.new_infections += people;
            self.counts.changed += people;
        }
    }

    #[inline(always)]
    fn become_contagious(&mut self, step: &Step<'_>) -> bool {
        let mut any = false;
        while let Some((cohort, words)) = self.cohorts.due(Stage::Exposed, step.number) {
            for words in words {
                self.infected.flip(words);
                self.wake.around::<S>(words);
            }
            self.cohorts.advance(Stage::Exposed, step.rules.infectious_steps);
            self.counts.shift(State::Exposed, State::Infected, cohort.people);
            self.counts.changed += if step.rules.latent_steps > 0 { cohort.people } else { 0 };
            any = true;
        }
        any
    }

    #[inline(always)]
    fn recover(&mut self, step: &Step<'_>) -> bool {
        let mut any = false;
        while let Some((cohort, words)) = self.cohorts.due(Stage::Infected, step.number) {
            words.into_iter().for_each(|words| self.infected.flip(words));
            match step.rules.immune_steps {
                Some(steps) => self.cohorts.advance(Stage::Infected, steps),
                None => self.cohorts.release(Stage::Infected),
            }
            self.counts.shift(State::Infected, State::Recovered, cohort.people);
            self.counts.changed += cohort.people;
            any = true;
        }
        any
    }

    #[inline(always)]
    fn wane(&mut self, step: &Step<'_>) {
        self.waned.clear();
        while let Some((cohort, words)) = self.cohorts.due(Stage::Recovered, step.number) {
            for words in words {
                self.susceptible.flip(words);
                self.wake.within::<S>(words);
                if step.acted_on {
                    self.waned.extend_from_slice(words);
                }
            }
            self.cohorts.release(Stage::Recovered);
            self.counts.shift(State::Recovered, State::Susceptible, cohort.people);
            self.counts.changed += if step.rules.immune_steps != Some(0) { cohort.people } else { 0 };
        }
    }

    /// Notes whether any of these cases is in the first or the last column.
    #[inline(always)]
    fn note_columns(&mut self, cases: &[Word]) {
        for (reached, x) in self.reached.iter_mut().zip([0, self.layout.size.width - 1]) {
            let (column, cells) = ((x / WORD_COLUMNS) as u32, u32::from(u8::MAX) << (x % WORD_COLUMNS * WORD_ROWS));
            *reached = *reached
                || cases.iter().any(|word| self.layout.position(word.place).1 == column && word.cells & cells != 0);
        }
    }
}

/// Actions, and a look from outside.
impl<S: Simd> Band<S> {
    /// Sets a susceptible person aside for [`Self::act`] to infect.
    pub fn pick(&mut self, cell: Cell) {
        self.picked.push(self.susceptible.remove(self.layout.word_of(cell)));
    }

    /// Infects those who were picked, then vaccinates.
    #[inline(always)]
    pub fn act(&mut self, step: &Step<'_>, vaccinate: Chance, mut rim: Rim<'_>, scratch: &mut Scratch) {
        std::mem::swap(&mut self.picked, &mut scratch.hits);
        self.picked.clear();
        self.catch(step, &scratch.hits);
        if self.become_contagious(step) {
            rim.send::<S>(&mut self.infected, &self.layout, &mut self.wake);
        }
        self.counts.changed += self.vaccinate(Purpose::Vaccinate, step.seed, step.number, vaccinate, scratch);

        // Who became susceptible in this step and is no longer has changed once, or not at all if infected again.
        for word in self.waned.drain(..) {
            let count = |plane: &Plane| u64::from((word.cells & plane.words()[word.place as usize]).count_ones());
            self.counts.changed -= u64::from(word.cells.count_ones()) - count(&self.susceptible);
            self.counts.changed -= if step.rules.immune_steps == Some(0) { count(&self.infected) } else { 0 };
        }
    }

    /// Vaccinates each susceptible person with a chance, and returns how many that was.
    #[inline(always)]
    fn vaccinate(&mut self, purpose: Purpose, seed: Seed, step: u64, chance: Chance, scratch: &mut Scratch) -> u64 {
        let people = self.draw_susceptible(purpose, seed, step, chance, scratch);
        if people > 0 {
            self.untouched = false;
            self.susceptible.flip(&scratch.hits);
            self.vaccinated.get_or_insert_with(|| Plane::empty(&self.layout)).flip(&scratch.hits);
            self.counts.shift(State::Susceptible, State::Vaccinated, people);
        }
        people
    }

    /// Lists each susceptible person with a chance, and returns how many that was.
    #[inline(always)]
    fn draw_susceptible(&self, purpose: Purpose, seed: Seed, step: u64, chance: Chance, scratch: &mut Scratch) -> u64 {
        let Scratch { trials, hits, .. } = scratch;
        hits.clear();
        if chance != Chance::NEVER {
            trials.draw_plane(
                self.simd,
                &self.susceptible,
                &self.layout,
                purpose.site(seed, step),
                &Odds::flat(chance),
                hits,
            );
        }
        count_cells(hits)
    }

    /// After a change of parameters, people may be at risk in patches that were left asleep.
    pub fn wake_all(&mut self) {
        self.wake.all();
    }

    /// What a cell holds, but that the exposed read as recovered: they are in no plane. See [`Self::exposed`].
    #[inline(always)]
    pub fn state(&self, cell: Cell) -> State {
        let word = self.layout.word_of(cell);
        if self.susceptible.has_any(word) {
            State::Susceptible
        } else if self.infected.has_any(word) {
            State::Infected
        } else if self.vaccinated.as_ref().is_some_and(|plane| plane.has_any(word)) {
            State::Vaccinated
        } else if self.people.as_ref().is_none_or(|plane| plane.has_any(word)) {
            State::Recovered
        } else {
            State::Empty
        }
    }

    /// [`Self::state`] for a row of cells from `first` on.
    pub fn paint(&self, first: Cell, mut row: ArrayViewMut1<'_, u8>) {
        row.fill(if self.people.is_some() { State::Empty } else { State::Recovered } as u8);
        for (plane, state) in [
            (self.people.as_ref(), State::Recovered),
            (self.vaccinated.as_ref(), State::Vaccinated),
            (Some(&self.infected), State::Infected),
            (Some(&self.susceptible), State::Susceptible),
        ] {
            plane.inspect(|plane| plane.paint(&self.layout, first, state as u8, &mut row));
        }
    }

    pub fn exposed(&self) -> impl Iterator<Item = Cell> {
        self.cohorts.exposed().flat_map(|word| self.layout.cells(word))
    }
}
