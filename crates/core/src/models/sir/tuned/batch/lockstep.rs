//! Several runs of one point that make each dense step together.
//!
//! A step has the phases of a band's step, but each phase is one loop over all runs: their live words share one list,
//! and their new cases form one cohort.

use std::collections::VecDeque;

use super::{
    background::BackgroundRuns,
    grids::Grids,
    live_words::LiveWords,
    record::{MAX_RUNS, Record, Records},
};
use crate::{
    Seed,
    geometry::Cell,
    lattice::{LabelledWords, Thresholds},
    models::sir::{
        rules::{Rules, State},
        stream::Purpose,
        tuned::{Tuned, band::Counts},
    },
    random::Chance,
    vector::Simd,
};

/// A run with more infections than this in one step is quicker on tiles, so its record ends there.
pub const MAX_INFECTIONS: u32 = 160;
/// These limits bound the time and memory that are spent ahead of the caller.
const MAX_STEPS: u64 = 2048;
const MAX_ILLNESS_STEPS: u64 = 64;

pub struct Lockstep<S> {
    simd: S,
    thresholds: Thresholds,
    grids: Grids,
    live_words: LiveWords,
    background: BackgroundRuns,
    /// The cases of the latest steps, newest first. On a torus they include their copies in the halo.
    cohorts: VecDeque<LabelledWords>,
    initial_cases: LabelledWords,
    /// The new cases that may lie on an edge of the grid.
    on_edges: LabelledWords,
    /// The initial cases of the run that is being started.
    placed: Vec<Cell>,
}

impl<S: Simd> Lockstep<S> {
    /// Whether a lockstep can make runs with these rules.
    pub fn supports(rules: &Rules) -> bool {
        Grids::can_hold(rules.geometry.size)
            && rules.latent_steps + rules.infectious_steps <= MAX_ILLNESS_STEPS
            && rules.immune_steps.is_none()
            && rules.maps.initial.is_none()
            && (rules.p_vaccinated == Chance::NEVER || rules.transmission.breakthrough == Chance::NEVER)
    }

    pub fn memory(rules: &Rules) -> u64 {
        // A word has an entry, a place in the live list, and two in the cohort of a run's last step. Lists double.
        let words = Grids::max_words(rules.geometry.size) * (16 + 2 * 4 + 2 * 2 * 8);
        let cohorts = (rules.latent_steps + rules.infectious_steps + 2) * u64::from(MAX_INFECTIONS) * 2 * 8;
        size_of::<Self>() as u64 + words + (cohorts + MAX_STEPS * 4) * MAX_RUNS as u64
    }

    // The buffers pass through the stack, which would slow the caller's other paths.
    #[inline(never)]
    pub fn new(simd: S, rules: &Rules) -> Box<Self> {
        Box::new(Self {
            simd,
            thresholds: Thresholds::by_count(|count| rules.transmission.neighbor_chance(count)),
            grids: Grids::new(rules.geometry),
            live_words: LiveWords::new(),
            background: BackgroundRuns::default(),
            cohorts: VecDeque::new(),
            initial_cases: LabelledWords::default(),
            on_edges: LabelledWords::default(),
            placed: Vec::new(),
        })
    }

    /// Makes the runs of the first few `seeds`, and replaces `records`. `single` draws their people and initial cases.
    pub fn run(
        &mut self,
        single: &mut Tuned<S>,
        seeds: impl Iterator<Item = Seed>,
        max_steps: u64,
        records: &mut Records,
    ) {
        self.simd.vectorize(
            #[inline(always)]
            || {
                self.start(single, seeds, records);
                let (rules, steps) = (&single.rules, max_steps.min(MAX_STEPS));
                let mut last_recovery = rules.infectious_steps;
                for step in 1..steps + 1 {
                    if step > last_recovery && self.background.0.is_empty() {
                        return;
                    }
                    if self.step(rules, step, records) {
                        last_recovery = step + rules.latent_steps + rules.infectious_steps;
                    }
                }
                records.runs.iter_mut().for_each(|run| run.last_step = run.last_step.min(steps));
                self.grids.clear_infected();
            },
        );
    }

    #[inline(always)]
    fn start(&mut self, single: &mut Tuned<S>, seeds: impl Iterator<Item = Seed>, records: &mut Records) {
        let Self { simd, grids, live_words, background, cohorts, initial_cases, on_edges, placed, .. } = self;
        records.runs.clear();
        records.infections.clear();
        background.0.clear();
        live_words.clear(grids);
        cohorts.iter_mut().chain([&mut *initial_cases, on_edges]).for_each(|cases| cases.resize(0));
        for (run, seed) in seeds.take(MAX_RUNS).enumerate() {
            single.place_people(seed, |cell| placed.push(cell));
            grids.start(run, seed, single.bands.all.iter().flat_map(|band| band.susceptible_rows()));
            for word in placed.drain(..).map(|cell| grids.word_of(run, cell.y as isize, cell.x as isize)) {
                initial_cases.push(word);
                on_edges.push(word);
            }
            let initial = Counts { new_infections: single.counts.states[State::Infected as usize], ..single.counts };
            records.runs.push(Record { seed, initial, last_step: u64::MAX, sides_reached: [None; 2] });
            background.0.extend(single.rules.transmission.has_background().then_some((run, initial)));
        }
        grids.note_edges(on_edges, 0, &mut records.runs, initial_cases);
        grids.toggle_infected(initial_cases);
        live_words.add(grids, &initial_cases.labels);
        live_words.add_beside(*simd, grids, initial_cases);
    }

    /// Returns whether anyone was hit.
    #[inline(always)]
    fn step(&mut self, rules: &Rules, step: u64, records: &mut Records) -> bool {
        let Self { simd, grids, live_words, background, cohorts, on_edges, .. } = self;
        let illness = (rules.latent_steps + rules.infectious_steps) as usize;
        let mut hits = if cohorts.len() > illness { cohorts.pop_back() } else { None }.unwrap_or_default();
        hits.resize(0);
        live_words.sample(*simd, grids, Purpose::Neighbors.site(Seed(0), step), &self.thresholds, &mut hits);
        // Without a latent stage, a word in which a neighbour hit someone is still live when they turn contagious.
        let still_live = if rules.latent_steps == 0 { hits.labels.len() } else { 0 };
        if !background.0.is_empty() {
            let hit = |run, cell: Cell| hits.push(grids.word_of(run, cell.y as isize, cell.x as isize));
            background.sample(*simd, rules, step, records, hit);
        }
        let has_hits = !hits.labels.is_empty();

        on_edges.resize(0);
        let infections = grids.take_susceptible(&mut hits, on_edges);
        grids.note_edges(on_edges, step, &mut records.runs, &mut hits);
        cohorts.push_front(hits);
        if let Some(contagious) = cohorts.get_mut(rules.latent_steps as usize) {
            grids.toggle_infected(contagious);
            live_words.add(grids, &contagious.labels[still_live..]);
            live_words.add_beside(*simd, grids, contagious);
        }
        let recovered = if step == rules.infectious_steps { Some(&self.initial_cases) } else { cohorts.get(illness) };
        recovered.inspect(|recovered| grids.toggle_infected(recovered));

        records.infections.push(infections);
        background.advance(rules, step, records);
        if infections.iter().fold(0, |most, &people| people.max(most)) > MAX_INFECTIONS {
            for (run, record) in
                records.runs.iter_mut().enumerate().filter(|&(run, _)| infections[run] > MAX_INFECTIONS)
            {
                record.last_step = record.last_step.min(step);
                grids.stop(run);
            }
        }
        has_hits
    }
}
