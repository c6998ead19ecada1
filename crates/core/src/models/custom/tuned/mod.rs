//! `custom` on vectors and threads. [`crate::lattice`] defines bit plane, tile, band and cell list.
//!
//! Each [`band`] has a bit plane for each state. A rule with `near` also has a *near plane* of all its `near` states,
//! with a halo and an active set. A rule with `after` has a queue of the cells that are still waiting, so that no cell
//! needs an age ([`delay_queue`]). The bands run a step in parallel (`band/mod.rs`):
//!
//! 1. Each rule in turn lists the cells for which it fires, and removes them from their state, so that no later rule
//!    tries them. With `after`, it first takes the cells that are due from its queue. With `near`, it receives its
//!    halo, counts neighbours in its active tiles with bit-sliced adders, and draws bit-sliced Bernoulli trials. Far
//!    contacts, and the `p` of a rule without `near`, are a background hazard (Poisson hits, if the hazard is small).
//! 2. Only then are the listed cells added to their new states, delay queues and near planes, which activates the
//!    tiles that they affect. So all cells update at once, from the previous step's grid.
//! 3. Each near plane that changed sends its edge rows to the adjacent bands (halo exchange).
//!
//! If the step has actions, the cells to infect are then chosen across the whole grid, and each band infects them and
//! makes the moves (`band/interventions.rs`).

mod band;
mod delay_queue;

use band::{Band, Step};
use ndarray::ArrayViewMut2;

use super::{
    rules::{Rules, Transition},
    run_state::{Counts, RunState},
    stream::Purpose,
};
use crate::{
    Actions, Params, Seed, Simulation, Site, Tally, Value,
    geometry::Cell,
    lattice::{
        Bands, Halo, Layout, ListQueue, MIN_PARALLEL_TILES, Scratch, Thresholds, background::Background, candidates,
    },
    random::Chance,
    sampling::{self, Candidates},
    vector::Simd,
};

pub fn memory<S: Simd>(_: S, rules: &Rules, max_steps: u64) -> u64 {
    let (size, states) = (rules.geometry.size, rules.state_count() as u64);
    let words = Layout::total_words(size, S::LANES);
    let planes = |count: u64| count * words * size_of::<u32>() as u64;
    let lists = |count: u64| ListQueue::<u64>::memory::<S>(size, count);
    let of_rule = |rule: &Transition| {
        // A near plane's edge rows and active set take less than a second plane.
        let near = if rule.near.is_empty() { 0 } else { planes(2) };
        near + if rule.after > 1 { planes(2) + lists(rule.after.min(max_steps) + 1) } else { 0 }
    };
    let (map, actions) = (if rules.maps.initial.is_some() { planes(states) } else { 0 }, planes(1) + lists(1));
    planes(states) + map + actions + rules.transitions.iter().map(of_rule).sum::<u64>()
}

/// Each rule's probability of firing because of its neighbours, in bit-sliced form.
fn thresholds_of(rules: &[Transition]) -> Vec<Thresholds> {
    let of_rule = |rule: &Transition| match rule.count {
        Some(_) => Thresholds::constant(Chance::new(rule.p)),
        None => Thresholds::by_count(|count| rule.neighbor_chance(count)),
    };
    rules.iter().map(of_rule).collect()
}

struct Grid<S> {
    bands: Bands<S, Band<S>>,
    /// The sum of the bands' counts.
    counts: Counts,
}

impl<S: Simd> Grid<S> {
    /// [`Bands::for_each`], after which the counts are summed again.
    fn for_each_band(&mut self, parallel: bool, job: impl Fn(&mut Band<S>, &mut Halo<'_>, &mut Scratch) + Sync) {
        self.bands.for_each(parallel, job);
        self.counts.set_to_sum(self.bands.all.iter().map(|band| &band.counts));
    }

    /// The cells in `state`. `take` must remove a cell from that state's plane.
    fn candidates(&mut self, state: usize, take: impl Fn(&mut Band<S>, Cell)) -> impl Candidates {
        candidates(
            &mut self.bands,
            move |bands, cell| bands.containing(cell).is_in_state(cell, state),
            move |bands, cell| take(bands.containing_mut(cell), cell),
        )
    }

    /// Samples `wanted` cells of `state` without replacement, or all if there are fewer, and passes each to `take`.
    fn sample(&mut self, state: usize, wanted: u64, site: Site, take: impl Fn(&mut Band<S>, Cell)) {
        let (size, eligible) = (self.bands.all[0].layout.size, self.counts.states[state]);
        sampling::without_replacement(&mut self.candidates(state, take), size, eligible, wanted, site.sequence(0));
        self.counts.states[state] -= wanted.min(eligible);
    }

    fn apply_actions(&mut self, parallel: bool, step: &Step<'_>, actions: &Actions) {
        self.for_each_band(
            parallel,
            #[inline(always)]
            |band, halo, scratch| band.apply_actions(step, actions, halo, scratch),
        );
    }
}

pub struct Tuned<S> {
    rules: Rules,
    run: RunState,
    thresholds: Vec<Thresholds>,
    backgrounds: Vec<Background>,
    grid: Grid<S>,
}

impl<S: Simd> Tuned<S> {
    pub fn new(simd: S, rules: &Rules) -> Self {
        let bands = Bands::new(simd, rules.geometry, rules.transitions.len(), |layout| Band::new(simd, layout, rules));
        let (grid, thresholds) = (Grid { bands, counts: Counts::new(rules) }, thresholds_of(&rules.transitions));
        Self { rules: rules.clone(), run: RunState::new(rules), thresholds, backgrounds: Vec::new(), grid }
    }
}

impl<S: Simd> Simulation for Tuned<S> {
    fn reset(&mut self, seed: Seed, tally: &mut Tally) {
        let Self { rules, run, grid, .. } = self;
        if run.transitions != rules.transitions {
            self.thresholds = thresholds_of(&rules.transitions);
        }
        grid.bands.swap_halo_buffers();
        grid.for_each_band(
            true,
            #[inline(always)]
            |band, _, scratch| band.populate(rules, seed, scratch),
        );
        for (state, initial) in rules.initial.iter().enumerate() {
            grid.sample(0, initial.count, Purpose::Count(state).site(seed, 0), |band, cell| band.start_in(state, cell));
        }
        grid.for_each_band(
            true,
            #[inline(always)]
            |band, halo, scratch| band.begin(rules, halo, scratch),
        );
        run.begin(rules, seed, &grid.counts, tally);
    }

    fn step(&mut self, number: u64, actions: &Actions, tally: &mut Tally) {
        let Self { rules, run, thresholds, backgrounds, grid } = self;
        backgrounds.clear();
        backgrounds.extend(run.backgrounds(&grid.counts));
        let infection = rules.infection().filter(|_| actions.infect > 0);
        let (seed, has_actions) = (run.seed, infection.is_some() || !actions.moves.is_empty());
        let step = Step { rules, transitions: &run.transitions, thresholds, backgrounds, seed, number, has_actions };
        grid.bands.swap_halo_buffers();
        grid.for_each_band(
            grid.bands.all.iter().map(|band| band.tiles_visited).sum::<usize>() >= MIN_PARALLEL_TILES,
            #[inline(always)]
            |band, halo, scratch| band.step(&step, halo, scratch),
        );
        if let Some((from, _)) = infection {
            let site = Purpose::Infect.site(seed, number);
            grid.sample(from, actions.infect, site, |band, cell| band.choose_for_infection(from, cell));
        }
        if has_actions {
            grid.apply_actions(true, &step, actions);
        }
        run.report(rules, &grid.counts, tally);
    }

    fn set(&mut self, params: &Params) {
        self.run.set(&self.rules, params);
        self.thresholds = thresholds_of(&self.run.transitions);
        // With the new probabilities, rules may fire in inactive tiles.
        self.grid.bands.all.iter_mut().flat_map(Band::near_planes).for_each(|near| near.active.activate_all());
    }

    fn paint(&self, (top, left): (usize, usize), mut window: ArrayViewMut2<'_, u8>) {
        for (y, row) in (top..).zip(window.rows_mut()) {
            let first = Cell { y, x: left };
            self.grid.bands.containing(first).paint(first, row);
        }
    }

    fn infect_cells(&mut self, number: u64, cells: &[(usize, usize)], counts: &mut [u64]) {
        let Self { rules, run: RunState { transitions, seed, .. }, thresholds, backgrounds, grid } = self;
        let Some((from, _)) = rules.infection() else { return };
        sampling::listed(&mut grid.candidates(from, |band, cell| band.choose_for_infection(from, cell)), cells);
        let step = Step { rules, transitions, thresholds, backgrounds, seed: *seed, number, has_actions: false };
        grid.apply_actions(false, &step, &Actions::default());
        counts.copy_from_slice(&grid.counts.states);
    }

    fn run_outputs(&self, row: &mut Vec<Value>) {
        self.run.run_outputs(row);
    }
}
