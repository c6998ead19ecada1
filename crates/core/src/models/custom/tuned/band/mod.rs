//! `custom` on the bit planes of one band.
//!
//! Each rule in turn lists the cells that it takes, and they leave their state at once, so that no later rule tries them.
//! Only when all rules are done do they arrive, and do the lookouts hear of it. So all cells update at once, from the
//! previous step's grid.

mod act;
mod start;

use ndarray::ArrayViewMut1;

use super::{lookout::Lookout, timer::Timer};
use crate::{
    Seed,
    geometry::Cell,
    lattice::{
        CellList, Cells, Event, Layout, Mark, Odds, Plane, Rims, Scratch,
        background::{self, Background},
    },
    models::custom::{
        course::Counts,
        rules::{Purpose, Rules, Transition},
    },
    vector::Simd,
};

/// What all bands share in one step. The slices have an entry for each rule.
pub struct Step<'a> {
    pub rules: &'a Rules,
    pub transitions: &'a [Transition],
    pub odds: &'a [Odds],
    pub backgrounds: &'a [Background],
    pub seed: Seed,
    pub number: u64,
    /// Whether actions follow, which need to know who has changed state.
    pub acted_on: bool,
}

/// What a band keeps for one rule.
struct Gear {
    lookout: Option<Lookout>,
    timer: Option<Timer>,
    /// Where the cells that it takes in this step end in the list of hits.
    hits_end: Mark,
}

pub struct Band<S> {
    simd: S,
    pub layout: Layout,
    pub counts: Counts,
    /// Roughly the patches visited in the latest step, as a guide to whether threads would pay.
    pub work: usize,
    states: Vec<Plane>,
    gears: Vec<Gear>,
    /// The `map`'s cells in each state, if there is one.
    mapped: Option<Vec<Plane>>,
    /// Those whom an action has picked to infect.
    picked: CellList,
    departures: act::Departures,
}

impl<S: Simd> Band<S> {
    pub fn step(&mut self, step: &Step<'_>, mut rims: Rims<'_>, scratch: &mut Scratch) {
        self.simd.vectorize(
            #[inline(always)]
            || {
                self.counts.start_step();
                self.work = 0;
                scratch.hits.clear();
                for index in 0..self.gears.len() {
                    if let Some(lookout) = &mut self.gears[index].lookout {
                        lookout.receive(self.simd, &self.layout, rims.of(index));
                    }
                    self.try_rule(step, index, scratch);
                    self.gears[index].hits_end = scratch.hits.end();
                }
                let (Scratch { hits, spare: [spare, _], .. }, mut start) = (scratch, Mark::default());
                for (index, rule) in step.transitions.iter().enumerate() {
                    let end = self.gears[index].hits_end;
                    self.counts.fired[index] = self.arrive(step, rule.from, rule.to, hits.between(start, end), spare);
                    self.counts.changed += self.counts.fired[index];
                    start = end;
                }
                self.work += hits.all().patch_count();
                self.send_edges(rims);
            },
        );
    }

    /// Appends the cells for which a rule fires to the hits, and takes them out of their state.
    #[inline(always)]
    fn try_rule(&mut self, step: &Step<'_>, index: usize, scratch: &mut Scratch) {
        let (rule, start) = (&step.transitions[index], scratch.hits.end());
        let Gear { lookout, timer, .. } = &mut self.gears[index];
        if let Some(timer) = timer {
            timer.take_due(self.simd, step.number, &mut scratch.hits);
            let due = scratch.hits.since(start);
            if rule.is_certain() && timer.ripe_cells == 0 {
                return self.depart(step, rule.from, due, Some(index), &mut scratch.spare[0]);
            }
            timer.ripen(self.simd, due);
            if let Some(lookout) = lookout {
                lookout.wake.within::<S>(due);
            }
            scratch.hits.truncate(start);
        }
        if timer.as_ref().map_or(self.counts.states[rule.from], |timer| timer.ripe_cells) == 0 {
            return;
        }
        if let Some(lookout) = lookout {
            let trying = timer.as_ref().map_or(&self.states[rule.from], |timer| &timer.ripe);
            self.work += lookout.try_neighbors(self.simd, &self.layout, step, index, trying, scratch);
            self.depart(step, rule.from, scratch.hits.since(start), None, &mut scratch.spare[0]);
        }
        let start = scratch.hits.end();
        self.try_background(step, index, scratch);
        self.depart(step, rule.from, scratch.hits.since(start), None, &mut scratch.spare[0]);
    }

    /// Appends the cells for which a rule fires whatever their neighbours are.
    #[inline(always)]
    fn try_background(&mut self, step: &Step<'_>, index: usize, Scratch { trials, hits, .. }: &mut Scratch) {
        let (layout, start) = (&self.layout, hits.end());
        let trying = match &mut self.gears[index].timer {
            Some(timer) => &mut timer.ripe,
            None => &mut self.states[step.transitions[index].from],
        };
        match step.backgrounds[index] {
            Background::None => {}
            Background::Sparse(hazard) => {
                let site = Purpose::BackgroundHits(index).site(step.seed, step.number);
                // A cell may be hit twice. Taking it out for the moment lists it once.
                background::for_each_hit(site, layout.size, layout.rows.clone(), hazard, |cell| {
                    hits.push_word::<S>(trying.remove(layout.word_of(cell)));
                    self.work += 1;
                });
                trying.flip(self.simd, hits.since(start));
            }
            Background::Dense(chance) => {
                let site = Purpose::Background(index).site(step.seed, step.number);
                trials.draw_plane(self.simd, trying, &Event { site, odds: &Odds::flat(chance), layout }, hits);
                self.work += layout.places().len() / S::LANES;
            }
        }
    }

    /// Takes cells out of a state. If they come straight from a rule's timer, that has already forgotten them.
    #[inline(always)]
    fn depart(
        &mut self,
        step: &Step<'_>,
        state: usize,
        cells: Cells<'_>,
        timed_by: Option<usize>,
        spare: &mut CellList,
    ) {
        if cells.is_empty() {
            return;
        }
        self.states[state].flip(self.simd, cells);
        for (index, (gear, rule)) in self.gears.iter_mut().zip(step.transitions).enumerate() {
            if let Some(timer) = gear.timer.as_mut().filter(|_| rule.from == state && timed_by != Some(index)) {
                timer.leave(self.simd, cells, spare);
            }
        }
    }

    /// Puts cells that have departed from one state into another, and returns how many they are.
    #[inline(always)]
    fn arrive(&mut self, step: &Step<'_>, from: usize, to: usize, cells: Cells<'_>, spare: &mut CellList) -> u64 {
        if cells.is_empty() {
            return 0;
        }
        self.states[to].flip(self.simd, cells);
        self.announce(step.transitions, step.number, Some(from), to, cells, spare);
        if step.acted_on {
            self.departures.note(from, cells);
        }
        let count = cells.count();
        self.counts.shift(step.rules, from, to, count);
        count
    }

    /// Tells the timers and lookouts that cells have entered a state, from another unless the run is starting.
    #[inline(always)]
    fn announce(
        &mut self,
        rules: &[Transition],
        step: u64,
        from: Option<usize>,
        to: usize,
        cells: Cells<'_>,
        spare: &mut CellList,
    ) {
        for (Gear { lookout, timer, .. }, rule) in self.gears.iter_mut().zip(rules) {
            match (timer, lookout.as_mut()) {
                _ if rule.from != to => {}
                (Some(timer), _) => timer.vectorize(self.simd, step, cells, spare),
                (None, Some(lookout)) => lookout.wake.within::<S>(cells),
                (None, None) => {}
            }
            let (was_near, is_near) = (from.is_some_and(|from| rule.near.has(from)), rule.near.has(to));
            if let Some(lookout) = lookout.as_mut().filter(|_| was_near != is_near) {
                lookout.flip(self.simd, cells, is_near);
            }
        }
    }

    #[inline(always)]
    fn send_edges(&mut self, mut rims: Rims<'_>) {
        for (index, gear) in self.gears.iter_mut().enumerate() {
            if let Some(lookout) = &mut gear.lookout {
                lookout.send(self.simd, &self.layout, rims.of(index));
            }
        }
    }

    /// After a change of parameters, rules may fire in patches that were left asleep.
    pub fn wake_all(&mut self) {
        self.gears.iter_mut().filter_map(|gear| gear.lookout.as_mut()).for_each(|lookout| lookout.wake.all());
    }

    pub fn holds(&self, state: usize, cell: Cell) -> bool {
        self.states[state].has_any(self.layout.word_of(cell))
    }

    /// Fills in the states of a row of cells from `first` on.
    pub fn paint(&self, first: Cell, mut row: ArrayViewMut1<'_, u8>) {
        (0..).zip(&self.states).for_each(|(state, plane)| plane.paint(&self.layout, first, state, &mut row));
    }
}
