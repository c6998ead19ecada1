//! One band of a `sir` grid and its dense step, whose phases [`super`] lists.

mod assign;
mod from_sparse;
mod init;
mod inspect;
mod interventions;

use super::cohorts::{Cohorts, Stage};
use crate::{
    Seed, Tally,
    lattice::{
        CellList, CellSlice, Halo, HaloPlane, InfectionLog, Layout, NeighborCounter, Plane, Scratch, Thresholds, Trial,
        background::{self, Background},
    },
    models::sir::{
        rules::{Rules, State, Transmission},
        stream::Purpose,
    },
    vector::{Simd, prefetch},
};

/// A [`Transmission`] with its probabilities as bit-sliced thresholds.
#[derive(Clone)]
pub struct Probabilities {
    pub transmission: Transmission,
    neighbors: Thresholds,
    breakthrough: Thresholds,
}

impl Probabilities {
    pub fn new(transmission: Transmission) -> Self {
        let neighbors = Thresholds::by_count(|count| transmission.neighbor_chance(count));
        Self { transmission, neighbors, breakthrough: Thresholds::constant(transmission.breakthrough) }
    }
}

/// The inputs of one step, which all bands share.
pub struct Step<'a> {
    pub rules: &'a Rules,
    pub probabilities: &'a Probabilities,
    pub background: Background,
    pub seed: Seed,
    pub number: u64,
    pub has_actions: bool,
}

/// The tally of a band, or of the whole grid.
#[derive(Clone, Copy, Default)]
pub struct Counts {
    pub states: [u64; State::Empty as usize],
    pub new_infections: u64,
    pub changed: u64,
    /// Roughly the work of the latest step, which decides whether the next one runs in parallel.
    pub tiles_visited: usize,
}

impl Counts {
    #[inline(always)]
    pub fn transfer(&mut self, from: State, to: State, people: u64) {
        self.states[from as usize] -= people;
        self.states[to as usize] += people;
    }

    /// Makes a step in which these numbers of people are infected, become contagious and recover for good.
    #[inline(always)]
    pub fn advance(&mut self, rules: &Rules, infections: u64, contagious: u64, recovered: u64) {
        self.transfer(State::Susceptible, State::Exposed, infections);
        self.transfer(State::Exposed, State::Infected, contagious);
        self.transfer(State::Infected, State::Recovered, recovered);
        self.new_infections = infections;
        self.changed = infections + recovered + if rules.latent_steps > 0 { contagious } else { 0 };
    }

    #[inline(always)]
    pub fn report(&self, rules: &Rules, transmission: &Transmission, tally: &mut Tally) {
        tally.counts.copy_from_slice(&self.states);
        (tally.new_infections, tally.changed) = (self.new_infections, self.changed);
        tally.can_reignite = transmission.can_reignite(&self.states, rules.immune_steps.is_some());
    }

    #[inline(always)]
    pub fn sum<S>(bands: &[Band<S>]) -> Self {
        let mut sum = Self::default();
        for Band { counts, .. } in bands {
            sum.states.iter_mut().zip(&counts.states).for_each(|(sum, count)| *sum += count);
            sum.new_infections += counts.new_infections;
            sum.changed += counts.changed;
            sum.tiles_visited += counts.tiles_visited;
        }
        sum
    }
}

#[derive(Clone)]
pub struct Band<S> {
    simd: S,
    pub layout: Layout,
    counts: Counts,
    /// Whether the first and the last column have ever held an infected person.
    pub sides_reached: [bool; 2],
    susceptible: Plane,
    pub infected: HaloPlane,
    /// `None` until someone is vaccinated.
    vaccinated: Option<Plane>,
    /// The occupied cells. `None` if every cell starts with a person who is neither immune nor vaccinated.
    people: Option<Plane>,
    /// The `map`'s people in each state, if there is a map.
    map_planes: Option<Vec<Plane>>,
    cohorts: Cohorts,
    /// Whether every cell is still susceptible and the halo is empty, so that a reset has nothing to undo.
    is_pristine: bool,
    /// The people who became susceptible in this step. Kept only in a step with actions, to correct `counts.changed`.
    waned: CellList,
    /// The people whom an action is about to infect.
    chosen: CellList,
    pub log: InfectionLog,
}

impl<S: Simd> Band<S> {
    #[inline(always)]
    pub fn step(&mut self, step: &Step<'_>, halo: &mut Halo<'_>, scratch: &mut Scratch) {
        (self.counts.new_infections, self.counts.changed) = (0, 0);
        self.is_pristine &= !self.infected.receive(self.simd, &self.layout, halo);

        scratch.hits.clear();
        self.sample_neighbors(step, scratch);
        self.sample_background(step, scratch);
        let has_leaky_vaccines = self.sample_breakthroughs(step, scratch);
        let Scratch { hits, spare: [susceptible_hits, _], .. } = scratch;
        if step.background != Background::None || has_leaky_vaccines {
            // These hits may be repeated or lie on cells in any state, so keep each susceptible person once.
            self.susceptible.take(self.simd, hits.all(), susceptible_hits);
            std::mem::swap(hits, susceptible_hits);
        }
        self.infect(step.rules, step.number, hits.all());
        self.recover(step);
        self.infected.send(self.simd, &self.layout, halo);
        self.wane(step);
    }

    /// Appends the susceptible and vaccinated people whom an infected neighbour hits.
    #[inline(always)]
    fn sample_neighbors(&mut self, step: &Step<'_>, Scratch { sampler, hits, .. }: &mut Scratch) {
        let site = Purpose::Neighbors.site(step.seed, step.number);
        let trial = Trial { site, thresholds: &step.probabilities.neighbors, layout: &self.layout };
        let (simd, susceptible) = (self.simd, self.susceptible.words());
        let infected = NeighborCounter::new(&self.infected.cells, &self.layout, step.rules.geometry.moore);
        let leaky = self.vaccinated.as_ref().filter(|_| !step.probabilities.breakthrough.is_never());
        // Without leaky vaccines the susceptible plane is loaded twice, which spares the loop a branch.
        let leaky = &leaky.map_or(susceptible, Plane::words)[..susceptible.len()];
        let (stride, queued, mut fetched) = (self.layout.stride, self.cohorts.next_accesses(), 0);
        self.counts.tiles_visited = sampler.sample_active_tiles(
            simd,
            &mut self.infected.active,
            &trial,
            hits,
            #[inline(always)]
            move |offset| {
                // A large grid does not fit in the caches. Prefetch the tile below, which is likely to be active too,
                // and this tile's approximate share of the cohorts that the step will move.
                prefetch(susceptible, offset + stride);
                queued.iter().for_each(|words| prefetch(words, fetched));
                fetched += S::LANES * 3 / 4;

                let (neighbors, tile) = (infected.count::<S, false>(simd, offset), offset..offset + S::LANES);
                let at_risk = simd.load(&susceptible[tile.clone()]) | simd.load(&leaky[tile]);
                (at_risk & neighbors.any, neighbors.count)
            },
        );
    }

    /// Appends the cells that an import or a far contact hits.
    #[inline(always)]
    fn sample_background(&mut self, step: &Step<'_>, Scratch { sampler, hits, .. }: &mut Scratch) {
        let layout = &self.layout;
        match step.background {
            Background::None => {}
            Background::PoissonHits(hazard) => {
                let site = Purpose::PoissonHits.site(step.seed, step.number);
                self.counts.tiles_visited += 1;
                background::for_each_poisson_hit(site, layout.size, layout.rows.clone(), hazard, |cell| {
                    hits.push_word::<S>(layout.word_of(cell));
                    self.counts.tiles_visited += 1;
                });
            }
            Background::PerCell(chance) => {
                let site = Purpose::Background.site(step.seed, step.number);
                for plane in [Some(&self.susceptible), self.vaccinated.as_ref()].into_iter().flatten() {
                    sampler.sample_plane(self.simd, plane, layout, site, chance, hits);
                }
                self.counts.tiles_visited += layout.offsets().len() / S::LANES;
            }
        }
    }

    /// Makes the hit people whose vaccine fails susceptible, so that [`Self::infect`] infects them. Returns false if no
    /// vaccine in the band can fail.
    #[inline(always)]
    fn sample_breakthroughs(&mut self, step: &Step<'_>, scratch: &mut Scratch) -> bool {
        let (simd, thresholds) = (self.simd, &step.probabilities.breakthrough);
        let Some(vaccinated) = self.vaccinated.as_mut().filter(|_| !thresholds.is_never()) else { return false };
        let Scratch { sampler, hits, spare: [cells, failures] } = scratch;
        let site = Purpose::Breakthrough.site(step.seed, step.number);
        let trial = Trial { site, thresholds, layout: &self.layout };
        vaccinated.select(simd, hits.all(), cells);
        failures.clear();
        sampler.sample_list(simd, cells.all(), &trial, failures);
        vaccinated.take(simd, failures.all(), cells);
        self.susceptible.toggle(simd, cells.all());
        self.counts.transfer(State::Vaccinated, State::Susceptible, cells.all().count());
        true
    }

    /// Infects `hits`, who were susceptible when they were listed, and makes the exposed who are due contagious.
    #[inline(always)]
    fn infect(&mut self, rules: &Rules, step: u64, hits: CellSlice<'_>) {
        let simd = self.simd;
        if !hits.is_empty() {
            let people = hits.count();
            self.is_pristine = false;
            self.log.record(hits);
            self.cohorts.add(Stage::Exposed, step + rules.latent_steps, hits, people);
            self.counts.transfer(State::Susceptible, State::Exposed, people);
            self.counts.new_infections += people;
            self.counts.changed += people;
        }
        // Without a latent stage the new cohort is due at once, and the loop below updates both planes in one pass.
        if rules.latent_steps > 0 {
            hits.for_each(simd, self.susceptible.tile_remover(simd));
        }
        while let Some((cells, people)) = self.cohorts.advance_due(Stage::Exposed, step, Some(rules.infectious_steps)) {
            self.infected.toggle(simd, cells, self.susceptible.tile_remover(simd));
            self.counts.transfer(State::Exposed, State::Infected, people);
            self.counts.changed += if rules.latent_steps > 0 { people } else { 0 };
            self.update_sides_reached();
        }
    }

    #[inline(always)]
    fn update_sides_reached(&mut self) {
        for (reached, x) in self.sides_reached.iter_mut().zip([0, self.layout.size.width - 1]) {
            *reached = *reached || self.infected.cells.intersects_column(&self.layout, x);
        }
    }

    /// Moves the infected who are due to the recovered.
    #[inline(always)]
    fn recover(&mut self, step: &Step<'_>) {
        let immune_steps = step.rules.immune_steps;
        while let Some((cells, people)) = self.cohorts.advance_due(Stage::Infected, step.number, immune_steps) {
            self.infected.remove(self.simd, cells);
            self.counts.transfer(State::Infected, State::Recovered, people);
            self.counts.changed += people;
        }
    }

    /// Makes the recovered whose immunity ends susceptible again.
    #[inline(always)]
    fn wane(&mut self, step: &Step<'_>) {
        self.waned.clear();
        while let Some((cells, people)) = self.cohorts.advance_due(Stage::Recovered, step.number, None) {
            self.susceptible.toggle(self.simd, cells);
            self.infected.active.activate_tiles_of::<S>(cells);
            if step.has_actions {
                self.waned.extend(cells);
            }
            self.counts.transfer(State::Recovered, State::Susceptible, people);
            self.counts.changed += if step.rules.immune_steps != Some(0) { people } else { 0 };
        }
    }
}
