//! One band of a `custom` grid and its step, whose phases [`super`] lists.

mod init;
mod interventions;

use ndarray::ArrayViewMut1;

use super::delay_queue::DelayQueue;
use crate::{
    Seed,
    geometry::Cell,
    lattice::{
        CellList, CellSlice, Halo, HaloPlane, InfectionLog, Layout, ListPosition, NeighborCounter, Plane, Scratch,
        Thresholds, Trial,
        background::{self, Background},
    },
    models::{
        custom::{rules::Rules, stream::Purpose},
        definition::{rule_set::Transition, run_state::Counts},
    },
    vector::Simd,
};

/// The inputs of one step, which all bands share. Each slice has an entry for each rule.
pub struct Step<'a> {
    pub rules: &'a Rules,
    pub transitions: &'a [Transition],
    pub thresholds: &'a [(f64, Thresholds)],
    pub backgrounds: &'a [Background],
    pub seed: Seed,
    pub number: u64,
    /// Whether actions follow, so that changes of state must be logged.
    pub has_actions: bool,
}

/// What a band keeps for one rule.
#[derive(Clone)]
struct RuleState {
    /// The cells in the rule's `near` states. While rules are tried, these are still the previous step's.
    near: Option<HaloPlane>,
    delay: Option<DelayQueue>,
    /// Where the cells for which the rule fired in this step end in `scratch.hits`.
    hits_end: ListPosition,
}

#[derive(Clone)]
pub struct Band<S> {
    simd: S,
    pub layout: Layout,
    pub counts: Counts,
    /// Roughly the work of the latest step, which decides whether the next one runs in parallel.
    pub tiles_visited: usize,
    states: Vec<Plane>,
    rule_states: Vec<RuleState>,
    /// The `map`'s cells in each state, if there is a map.
    map_planes: Option<Vec<Plane>>,
    /// The cells that an action is about to infect or move.
    chosen: CellList,
    departures: interventions::DepartureLog,
    pub log: InfectionLog,
}

impl<S: Simd> Band<S> {
    #[inline(always)]
    pub fn step(&mut self, step: &Step<'_>, halo: &mut Halo<'_>, scratch: &mut Scratch) {
        self.counts.start_step();
        self.tiles_visited = 0;
        scratch.hits.clear();
        for index in 0..self.rule_states.len() {
            if let Some(near) = &mut self.rule_states[index].near {
                near.receive(self.simd, &self.layout, halo);
            }
            self.try_rule(step, index, scratch);
            self.rule_states[index].hits_end = scratch.hits.end();
        }
        let (Scratch { hits, spare: [spare, _], .. }, mut start) = (scratch, ListPosition::default());
        for (index, rule) in step.transitions.iter().enumerate() {
            let end = self.rule_states[index].hits_end;
            self.counts.fired[index] = self.add_to_state(step, rule.from, rule.to, hits.between(start, end), spare);
            self.counts.changed += self.counts.fired[index];
            start = end;
        }
        self.tiles_visited += hits.all().tile_count();
        self.send_edges(halo);
    }

    /// Appends the cells for which rule `index` fires to `scratch.hits`, and removes them from their state.
    #[inline(always)]
    fn try_rule(&mut self, step: &Step<'_>, index: usize, scratch: &mut Scratch) {
        let (rule, start) = (&step.transitions[index], scratch.hits.end());
        let RuleState { near, delay, .. } = &mut self.rule_states[index];
        if let Some(delay) = delay {
            delay.take_due(self.simd, step.number, &mut scratch.hits);
            let due = scratch.hits.since(start);
            if rule.is_certain() && delay.eligible_count == 0 {
                return self.remove_from_state(step, rule.from, due, Some(index), &mut scratch.spare[0]);
            }
            delay.add_eligible(self.simd, due);
            if let Some(near) = near {
                near.active.activate_tiles_of::<S>(due);
            }
            scratch.hits.truncate(start);
        }
        if delay.as_ref().map_or(self.counts.states[rule.from], |delay| delay.eligible_count) == 0 {
            return;
        }
        self.sample_neighbors(step, index, scratch);
        self.remove_from_state(step, rule.from, scratch.hits.since(start), None, &mut scratch.spare[0]);
        let start = scratch.hits.end();
        self.sample_background(step, index, scratch);
        self.remove_from_state(step, rule.from, scratch.hits.since(start), None, &mut scratch.spare[0]);
    }

    /// Appends the cells for which rule `index` fires because of their neighbours.
    #[inline(always)]
    fn sample_neighbors(&mut self, step: &Step<'_>, index: usize, Scratch { sampler, hits, .. }: &mut Scratch) {
        let RuleState { near: Some(near), delay, .. } = &mut self.rule_states[index] else { return };
        let (simd, Transition { from, count, .. }) = (self.simd, step.transitions[index]);
        let eligible = delay.as_ref().map_or(&self.states[from], |delay| &delay.eligible).words();
        let site = Purpose::Neighbors(index).site(step.seed, step.number);
        let counter = NeighborCounter::new(&near.cells, &self.layout, step.rules.geometry.moore);
        self.tiles_visited += sampler.sample_active_tiles(
            simd,
            &mut near.active,
            &Trial { site, thresholds: &step.thresholds[index].1, layout: &self.layout },
            hits,
            #[inline(always)]
            move |offset| {
                let neighbors = counter.count::<S, true>(simd, offset);
                let has_trial = match count {
                    Some(counts) => neighbors.with_count_in(simd, counts),
                    None => neighbors.any,
                };
                (simd.load(&eligible[offset..offset + S::LANES]) & has_trial, neighbors.count)
            },
        );
    }

    /// Appends the cells for which rule `index` fires whatever their neighbours are.
    #[inline(always)]
    fn sample_background(&mut self, step: &Step<'_>, index: usize, Scratch { sampler, hits, .. }: &mut Scratch) {
        let (layout, start) = (&self.layout, hits.end());
        let eligible = match &mut self.rule_states[index].delay {
            Some(delay) => &mut delay.eligible,
            None => &mut self.states[step.transitions[index].from],
        };
        match step.backgrounds[index] {
            Background::None => {}
            Background::PoissonHits(hazard) => {
                let site = Purpose::PoissonHits(index).site(step.seed, step.number);
                // A cell may be hit twice. Removing it from the plane until the loop ends lists it only once.
                background::for_each_poisson_hit(site, layout.size, layout.rows.clone(), hazard, |cell| {
                    hits.push_word::<S>(eligible.remove(layout.word_of(cell)));
                    self.tiles_visited += 1;
                });
                eligible.toggle(self.simd, hits.since(start));
            }
            Background::PerCell(chance) => {
                let site = Purpose::Background(index).site(step.seed, step.number);
                sampler.sample_plane(self.simd, eligible, layout, site, chance, hits);
                self.tiles_visited += layout.offsets().len() / S::LANES;
            }
        }
    }

    /// Removes `cells` from `state` and its delay queues, except the queue of rule `dequeued_by`, which they have left.
    #[inline(always)]
    fn remove_from_state(
        &mut self,
        step: &Step<'_>,
        state: usize,
        cells: CellSlice<'_>,
        dequeued_by: Option<usize>,
        spare: &mut CellList,
    ) {
        if cells.is_empty() {
            return;
        }
        self.states[state].toggle(self.simd, cells);
        for (index, (RuleState { delay, .. }, rule)) in self.rule_states.iter_mut().zip(step.transitions).enumerate() {
            if let Some(delay) = delay.as_mut().filter(|_| rule.from == state && dequeued_by != Some(index)) {
                delay.remove(self.simd, cells, spare);
            }
        }
    }

    /// Adds `cells`, which were removed from state `from`, to state `to`. Returns their number.
    #[inline(always)]
    fn add_to_state(
        &mut self,
        step: &Step<'_>,
        from: usize,
        to: usize,
        cells: CellSlice<'_>,
        spare: &mut CellList,
    ) -> u64 {
        if cells.is_empty() {
            return 0;
        }
        self.states[to].toggle(self.simd, cells);
        self.notify_rules(step.transitions, (step.seed, step.number), Some(from), to, cells, spare);
        if step.has_actions {
            self.departures.record(from, cells);
        }
        if step.rules.is_infection(from, to) {
            self.log.record(cells);
        }
        let count = cells.count();
        self.counts.transfer(step.rules, from, to, count);
        count
    }

    /// Updates the delay queues and near planes for `cells` that entered state `to`. At step 0, `from` is `None`.
    #[inline(always)]
    fn notify_rules(
        &mut self,
        rules: &[Transition],
        (seed, step): (Seed, u64),
        from: Option<usize>,
        to: usize,
        cells: CellSlice<'_>,
        spare: &mut CellList,
    ) {
        for (RuleState { near, delay, .. }, rule) in self.rule_states.iter_mut().zip(rules) {
            match (delay, near.as_mut()) {
                _ if rule.from != to => {}
                (Some(delay), _) => delay.enqueue(self.simd, &self.layout, (seed, step), cells, spare),
                (None, Some(near)) => near.active.activate_tiles_of::<S>(cells),
                (None, None) => {}
            }
            match (near, from.is_some_and(|from| rule.near.contains(from)), rule.near.contains(to)) {
                (Some(near), false, true) => near.toggle(self.simd, cells, |_, _| ()),
                (Some(near), true, false) => near.remove(self.simd, cells),
                _ => {}
            }
        }
    }

    #[inline(always)]
    fn send_edges(&mut self, halo: &mut Halo<'_>) {
        for near in self.rule_states.iter_mut().filter_map(|rule| rule.near.as_mut()) {
            near.send(self.simd, &self.layout, halo);
        }
    }

    pub fn redraw_waits(&mut self, seed: Seed, step: u64) {
        let delays = self.rule_states.iter_mut().filter_map(|rule| rule.delay.as_mut());
        delays.for_each(|delay| delay.redraw(&self.layout, seed, step));
    }

    pub fn list_state(&self, state: usize, cells: &mut Vec<Cell>) {
        if self.counts.states[state] > 0 {
            self.states[state].list_cells(&self.layout, cells);
        }
    }

    #[inline]
    pub fn is_in_state(&self, cell: Cell, state: usize) -> bool {
        self.states[state].intersects(self.layout.word_of(cell))
    }

    /// Writes the states of a row of cells that starts at `first`.
    pub fn paint(&self, first: Cell, mut row: ArrayViewMut1<'_, u8>) {
        (0..).zip(&self.states).for_each(|(state, plane)| plane.paint(&self.layout, first, state, &mut row));
    }
}
