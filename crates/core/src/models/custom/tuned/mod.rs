//! `custom` on vectors and threads. [`crate::lattice`] defines bit plane, tile, band and cell list.
//!
//! Each [`band`] has a bit plane for each state. A rule with `near` also has a *near plane* of all its `near` states,
//! with a halo and an active set. A rule with `after` has a queue of the cells that are still waiting, so that no cell
//! needs an age ([`delay_queue`], and [`calendar`] for random waits). The bands run a step in parallel (`band/mod.rs`):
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
//! makes the moves (`band/interventions.rs`). Campaigns then choose across the whole grid too.

mod band;
mod calendar;
mod delay_queue;

use band::{Band, Step};
use calendar::Calendar;
use ndarray::{ArrayView2, ArrayViewMut2};

use super::{rules::Rules, stream::Purpose};
use crate::{
    Actions, Params, Seed, Simulation, Site, Size, Tally, Value,
    campaign::People,
    geometry::Cell,
    lattice::{
        Bands, Cut, Halo, Layout, ListQueue, MIN_PARALLEL_TILES, REMEMBERED_CHANGES, Scratch, Thresholds,
        background::Background, candidates,
    },
    memo::Memo,
    models::definition::{
        rule_set::Transition,
        run_state::{Counts, RunState},
    },
    random::Chance,
    sampling::{self, Candidates},
    state_set::StateSet,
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
        near + match rule.after {
            _ if rule.has_random_wait => planes(3) + Calendar::memory(size),
            1 => 0,
            after => planes(2) + lists(after.min(max_steps) + 1),
        }
    };
    let (map, actions) = (if rules.maps.initial.is_some() { planes(states) } else { 0 }, planes(1) + lists(1));
    planes(states) + map + actions + rules.transitions.iter().map(of_rule).sum::<u64>()
}

/// A rule's probability of firing because of its neighbours, in bit-sliced form, with the `p` that it is for.
fn thresholds_of(rule: &Transition) -> (f64, Thresholds) {
    let thresholds = match rule.count {
        Some(_) => Thresholds::constant(Chance::new(rule.p)),
        None => Thresholds::by_count(|count| rule.neighbor_chance(count)),
    };
    (rule.p, thresholds)
}

#[derive(Clone)]
struct Grid<S> {
    bands: Bands<S, Band<S>>,
    /// The sum of the bands' counts.
    counts: Counts,
}

impl<S: Simd> Grid<S> {
    fn new(simd: S, rules: &Rules, cut: Cut) -> Self {
        let bands =
            Bands::new(simd, rules.geometry, cut, rules.transitions.len(), |layout| Band::new(simd, layout, rules));
        Self { bands, counts: Counts::new(rules) }
    }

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

    fn apply_actions(&mut self, step: &Step<'_>, actions: &Actions) {
        self.for_each_band(
            !actions.moves.is_empty(),
            #[inline(always)]
            |band, halo, scratch| band.apply_actions(step, actions, halo, scratch),
        );
    }
}

/// The grid as a campaign sees it, among the step's other `actions`.
struct Cells<'a, S> {
    grid: &'a Grid<S>,
    rules: &'a Rules,
    actions: &'a Actions,
}

impl<S: Simd> People for Cells<'_, S> {
    fn size(&self) -> Size {
        self.rules.geometry.size
    }

    fn is_torus(&self) -> bool {
        self.rules.geometry.torus
    }

    fn count(&self, states: StateSet) -> u64 {
        states.total(&self.grid.counts.states)
    }

    #[inline]
    fn is_in(&self, cell: Cell, states: StateSet) -> bool {
        states.iter().any(|state| self.grid.bands.containing(cell).is_in_state(cell, state))
    }

    fn list(&self, states: StateSet, cells: &mut Vec<Cell>) {
        self.grid.bands.all.iter().for_each(|band| states.iter().for_each(|state| band.list_state(state, cells)));
    }

    fn can_enter(&self, states: StateSet) -> bool {
        self.rules.can_enter(states, self.actions)
    }
}

#[derive(Clone)]
pub struct Tuned<S> {
    rules: Rules,
    run: RunState,
    thresholds: Vec<(f64, Thresholds)>,
    /// By the index of the rule and its `p`.
    earlier_thresholds: Memo<(usize, f64), (f64, Thresholds)>,
    backgrounds: Vec<Background>,
    grid: Grid<S>,
}

impl<S: Simd> Tuned<S> {
    pub fn new(simd: S, rules: &Rules) -> Self {
        let (grid, thresholds) =
            (Grid::new(simd, rules, Cut::ForPool), rules.transitions.iter().map(thresholds_of).collect());
        Self {
            rules: rules.clone(),
            run: RunState::new(rules),
            thresholds,
            earlier_thresholds: Memo::default(),
            backgrounds: Vec::new(),
            grid,
        }
    }
}

impl<S: Simd> Simulation for Tuned<S> {
    fn begin_batch(&mut self, seeds: &[Seed], _: u64) {
        if self.grid.bands.are_too_thin_for(seeds.len(), self.rules.geometry.size) {
            // The old planes go first, because memory was budgeted for one grid.
            self.grid.bands.all.clear();
            self.grid = Grid::new(self.grid.bands.simd, &self.rules, Cut::ForOneThread);
        }
    }

    fn reset(&mut self, seed: Seed, tally: &mut Tally) {
        let Self { rules, run, grid, .. } = self;
        if run.transitions != rules.transitions {
            self.thresholds = rules.transitions.iter().map(thresholds_of).collect();
        }
        self.earlier_thresholds.rewind();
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
            |band, halo, scratch| band.begin(rules, seed, halo, scratch),
        );
        run.begin(rules, seed, &grid.counts, tally);
    }

    fn step(&mut self, number: u64, actions: &Actions, tally: &mut Tally) {
        let Self { rules, run, thresholds, backgrounds, grid, .. } = self;
        backgrounds.clear();
        backgrounds.extend(run.backgrounds(&grid.counts));
        let infection = rules.infection().filter(|_| actions.infect > 0);
        let (seed, has_actions) =
            (run.seed, infection.is_some() || !actions.moves.is_empty() || !actions.campaigns.is_empty());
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
            grid.apply_actions(&step, actions);
            for campaign in &actions.campaigns {
                let cells = run.selector.choose(campaign, &Cells { grid, rules, actions }, seed, number);
                cells.iter().for_each(|&cell| grid.bands.containing_mut(cell).choose_for_campaign(cell));
                grid.for_each_band(
                    false,
                    #[inline(always)]
                    |band, halo, scratch| band.move_chosen(&step, campaign.from, campaign.to, halo, scratch),
                );
                tally.moved.push(cells.len() as u64);
            }
            grid.for_each_band(
                !actions.moves.is_empty(),
                #[inline(always)]
                |band, _, scratch| band.count_changed(scratch),
            );
        }
        run.report(rules, &grid.counts, tally);
    }

    fn set(&mut self, params: &Params) {
        self.run.set(&self.rules, params);
        for (index, (rule, thresholds)) in self.run.transitions.iter().zip(&mut self.thresholds).enumerate() {
            if rule.p != thresholds.0 && !rule.near.is_empty() {
                *thresholds = self.earlier_thresholds.get((index, rule.p), REMEMBERED_CHANGES, || thresholds_of(rule));
            }
        }
    }

    fn paint(&self, (top, left): (usize, usize), mut window: ArrayViewMut2<'_, u8>) {
        for (y, row) in (top..).zip(window.rows_mut()) {
            let first = Cell { y, x: left };
            self.grid.bands.containing(first).paint(first, row);
        }
    }

    fn infect_cells(&mut self, number: u64, cells: &[(usize, usize)], counts: &mut [u64]) {
        let Self { rules, run: RunState { transitions, seed, selector, .. }, thresholds, backgrounds, grid, .. } = self;
        selector.forget();
        let Some((from, _)) = rules.infection() else { return };
        sampling::listed(&mut grid.candidates(from, |band, cell| band.choose_for_infection(from, cell)), cells);
        let step = Step { rules, transitions, thresholds, backgrounds, seed: *seed, number, has_actions: false };
        grid.apply_actions(&step, &Actions::default());
        counts.copy_from_slice(&grid.counts.states);
    }

    fn assign(&mut self, number: u64, mask: ArrayView2<'_, bool>, to: usize, counts: &mut [u64]) -> Option<u64> {
        let Self { rules, run: RunState { transitions, seed, selector, .. }, thresholds, backgrounds, grid, .. } = self;
        let step = Step { rules, transitions, thresholds, backgrounds, seed: *seed, number, has_actions: false };
        selector.forget();
        grid.for_each_band(
            true,
            #[inline(always)]
            |band, halo, scratch| band.assign(&step, mask, to, halo, scratch),
        );
        counts.copy_from_slice(&grid.counts.states);
        Some(grid.counts.new_infections)
    }

    fn log_infections(&mut self) -> bool {
        self.grid.bands.all.iter_mut().for_each(|band| band.log.start());
        true
    }

    fn drain_infections(&mut self, visit: &mut dyn FnMut(Cell, u32)) {
        self.grid.bands.all.iter_mut().for_each(|band| band.log.drain(&band.layout, visit));
    }

    fn copy(&self) -> Option<Box<dyn Simulation>> {
        Some(Box::new(self.clone()))
    }

    fn reseed(&mut self, step: u64, seed: Seed) {
        self.run.seed = seed;
        self.grid.bands.all.iter_mut().for_each(|band| band.redraw_waits(seed, step));
    }

    fn run_outputs(&self, row: &mut Vec<Value>) {
        self.run.run_outputs(row);
    }
}
