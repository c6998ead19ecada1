//! A band at step 0: its cells, from a map, shares and counts, and the delay queues and near planes that follow.

use super::{Band, DelayQueue, RuleState, interventions::DepartureLog};
use crate::{
    Seed,
    geometry::Cell,
    lattice::{CellList, Halo, HaloPlane, Layout, ListPosition, Plane, Scratch},
    models::{
        custom::{rules::Rules, stream::Purpose},
        definition::{rule_set::Transition, run_state::Counts},
    },
    vector::Simd,
};

impl<S: Simd> Band<S> {
    pub fn new(simd: S, layout: Layout, rules: &Rules) -> Self {
        let rule_state = |(index, rule): (usize, &Transition)| RuleState {
            near: (!rule.near.is_empty()).then(|| HaloPlane::new::<S>(&layout, index, rule.count.is_some())),
            delay: rule.has_wait().then(|| DelayQueue::new(&layout, rule.after, rules.waits[index].clone())),
            hits_end: ListPosition::default(),
        };
        let map_planes = || Plane::partition(&layout, rules.state_count(), |cell| Some(rules.map_state(cell)));
        Self {
            simd,
            counts: Counts::new(rules),
            tiles_visited: 0,
            states: vec![Plane::empty(&layout); rules.state_count()],
            rule_states: rules.transitions.iter().enumerate().map(rule_state).collect(),
            map_planes: rules.maps.initial.is_some().then(map_planes),
            chosen: CellList::default(),
            log: Default::default(),
            departures: DepartureLog::default(),
            layout,
        }
    }

    /// Gives every cell its state from the `map`, then the shares, and then the `density_map`.
    #[inline(always)]
    pub fn populate(&mut self, rules: &Rules, seed: Seed, Scratch { sampler, hits, .. }: &mut Scratch) {
        self.reset_states();
        for (state, initial) in rules.initial.iter().enumerate().skip(1) {
            let site = Purpose::Share(state).site(seed, 0);
            hits.clear();
            sampler.sample_plane(self.simd, &self.states[0], &self.layout, site, initial.chance, hits);
            self.states[0].toggle(self.simd, hits.all());
            self.states[state].toggle(self.simd, hits.all());
            self.counts.transfer(rules, 0, state, hits.all().count());
        }
        let Some(vacant) = rules.vacant_state else { return };
        for state in (0..rules.state_count()).filter(|&state| !rules.empty.contains(state)) {
            let (site, density) = (Purpose::Occupied.site(seed, 0), |cell| rules.density_at(cell));
            hits.clear();
            self.states[state].thin(&self.layout, site, density, |word| hits.push_word::<S>(word));
            self.states[vacant].toggle(self.simd, hits.all());
            self.counts.transfer(rules, state, vacant, hits.all().count());
        }
    }

    /// Copies the `map`, or else puts every cell in the first state.
    #[inline(always)]
    fn reset_states(&mut self) {
        self.counts.start_step();
        for (state, (plane, count)) in self.states.iter_mut().zip(&mut self.counts.states).enumerate() {
            if std::mem::take(count) > 0 {
                plane.clear();
            }
            if let Some(map_planes) = &self.map_planes {
                plane.union_with(&map_planes[state]);
                *count = plane.count();
            } else if state == 0 {
                plane.fill(&self.layout);
                *count = (self.layout.rows.len() * self.layout.size.width) as u64;
            }
        }
    }

    /// Moves a cell from the first state to `state`, for an `initial_count`.
    pub fn start_in(&mut self, state: usize, cell: Cell) {
        let word = self.states[0].remove(self.layout.word_of(cell));
        self.states[state].insert(word);
        self.counts.states[0] -= 1;
        self.counts.states[state] += 1;
    }

    /// Fills the delay queues and near planes, once every cell has its initial state.
    #[inline(always)]
    pub fn begin(
        &mut self,
        rules: &Rules,
        seed: Seed,
        halo: &mut Halo<'_>,
        Scratch { hits, spare: [spare, _], .. }: &mut Scratch,
    ) {
        for RuleState { near, delay, .. } in &mut self.rule_states {
            near.iter_mut().for_each(HaloPlane::clear);
            delay.iter_mut().for_each(DelayQueue::clear);
        }
        self.tiles_visited = 0;
        for state in 0..rules.state_count() {
            let tracks_state = |rule: &Transition| rule.near.contains(state) || rule.from == state && rule.has_wait();
            if self.counts.states[state] > 0 && rules.transitions.iter().any(tracks_state) {
                self.states[state].to_list(self.simd, &self.layout, hits);
                self.notify_rules(&rules.transitions, (seed, 0), None, state, hits.all(), spare);
                self.tiles_visited += hits.all().tile_count();
            }
        }
        self.send_edges(halo);
    }
}
