//! `custom` on vectors and threads: the bands of a grid, and what passes between them.
//!
//! A band has a plane for each state. A rule with `near` also has a [`lookout`], and one with `after` a [`timer`].

mod band;
mod lookout;
mod timer;

use band::{Band, Step};
use ndarray::ArrayViewMut2;

use super::{
    course::{Counts, Course},
    rules::{Purpose, Rules, Transition},
};
use crate::{
    Actions, Params, Seed, Simulation, Site, Tally, Value,
    geometry::Cell,
    lattice::{Borders, Layout, Odds, Queue, Rims, Scratch, WORTH_SHARING, background::Background},
    random::Chance,
    sampling::{self, Candidates},
    vector::Simd,
};

pub fn memory<S: Simd>(_: S, rules: &Rules, max_steps: u64) -> u64 {
    let (size, states) = (rules.geometry.size, rules.states() as u64);
    let words = Layout::total_words(size, S::LANES);
    let planes = |count: u64| count * words * size_of::<u32>() as u64;
    let list = |steps: u64| Queue::<u64>::memory::<S>(size, steps);
    let of_rule = |rule: &Transition| {
        // A lookout's borders and marks take less than its plane.
        let lookout = if rule.near.is_empty() { 0 } else { planes(2) };
        lookout + if rule.after > 1 { planes(2) + list(rule.after.min(max_steps) + 1) } else { 0 }
    };
    let (map, actions) = (if rules.maps.initial.is_some() { planes(states) } else { 0 }, planes(1) + list(1));
    planes(states) + map + actions + rules.transitions.iter().map(of_rule).sum::<u64>()
}

/// A rule's chances by the count of neighbours, ready for the kernel.
fn odds(rule: &Transition) -> Odds {
    match rule.count {
        Some(_) => Odds::flat(Chance::new(rule.p)),
        None => Odds::by_count([8, 1, 2, 3, 4, 5, 6, 7].map(|count| rule.among(count))),
    }
}

struct Grid<S> {
    bands: Vec<Band<S>>,
    borders: Borders,
    counts: Counts,
}

impl<S: Simd> Grid<S> {
    /// Does a job on every band and sums their counts. Idle threads may take bands if `shared`.
    fn each_band(&mut self, shared: bool, job: impl Fn(&mut Band<S>, Rims<'_>, &mut Scratch) + Sync) {
        self.borders.each_band(&mut self.bands, shared, job);
        self.counts.sum(self.bands.iter().map(|band| &band.counts));
    }

    fn band_of(&self, cell: Cell) -> usize {
        cell.y / self.bands[0].layout.rows.len()
    }

    /// Offers `take` as many random cells of a state as are wanted, or all. It must take each out of that state.
    fn pick(&mut self, state: usize, wanted: u64, site: Site, take: impl Fn(&mut Band<S>, Cell)) {
        let (size, eligible) = (self.bands[0].layout.size, self.counts.states[state]);
        sampling::without_replacement(
            &mut Picking { grid: self, state, take },
            size,
            eligible,
            wanted,
            site.sequence(0),
        );
        self.counts.states[state] -= wanted.min(eligible);
    }
}

pub struct Tuned<S> {
    rules: Rules,
    course: Course,
    odds: Vec<Odds>,
    backgrounds: Vec<Background>,
    grid: Grid<S>,
}

impl<S: Simd> Tuned<S> {
    pub fn new(simd: S, rules: &Rules) -> Self {
        let bands: Vec<_> =
            Layout::bands(rules.geometry.size, S::LANES).map(|layout| Band::new(simd, layout, rules)).collect();
        let borders = Borders::new(bands.len(), rules.transitions.len(), rules.geometry.torus);
        Self {
            rules: rules.clone(),
            course: Course::new(rules),
            odds: rules.transitions.iter().map(odds).collect(),
            backgrounds: Vec::new(),
            grid: Grid { bands, borders, counts: Counts::new(rules) },
        }
    }
}

impl<S: Simd> Simulation for Tuned<S> {
    fn reset(&mut self, seed: Seed, tally: &mut Tally) {
        let Self { rules, course, grid, .. } = self;
        if course.transitions != rules.transitions {
            self.odds = rules.transitions.iter().map(odds).collect();
        }
        grid.each_band(true, |band, _, scratch| band.populate(rules, seed, scratch));
        for (state, start) in rules.starts.iter().enumerate() {
            grid.pick(0, start.count, Purpose::Count(state).site(seed, 0), |band, cell| band.start_as(state, cell));
        }
        grid.each_band(true, |band, rims, scratch| band.begin(rules, rims, scratch));
        course.begin(rules, seed, &grid.counts, tally);
    }

    fn step(&mut self, number: u64, actions: &Actions, tally: &mut Tally) {
        let Self { rules, course, odds, backgrounds, grid } = self;
        backgrounds.clear();
        backgrounds.extend(course.backgrounds(&grid.counts));
        let infection = rules.infection().filter(|_| actions.infect > 0);
        let step = Step {
            rules,
            transitions: &course.transitions,
            odds,
            backgrounds,
            seed: course.seed,
            number,
            acted_on: infection.is_some() || !actions.moves.is_empty(),
        };
        grid.borders.turn();
        let shared = grid.bands.iter().map(|band| band.work).sum::<usize>() >= WORTH_SHARING;
        grid.each_band(shared, |band, rims, scratch| band.step(&step, rims, scratch));
        if let Some((from, _)) = infection {
            grid.pick(from, actions.infect, Purpose::Infect.site(step.seed, number), |band, cell| {
                band.pick(from, cell)
            });
        }
        if step.acted_on {
            grid.each_band(true, |band, rims, scratch| band.act(&step, actions, rims, scratch));
        }
        course.report(rules, &grid.counts, tally);
    }

    fn set(&mut self, params: &Params) {
        self.course.set(&self.rules, params);
        self.odds = self.course.transitions.iter().map(odds).collect();
        self.grid.bands.iter_mut().for_each(Band::wake_all);
    }

    fn paint(&self, (top, left): (usize, usize), mut window: ArrayViewMut2<'_, u8>) {
        for (y, row) in (top..).zip(window.rows_mut()) {
            let first = Cell { y, x: left };
            self.grid.bands[self.grid.band_of(first)].paint(first, row);
        }
    }

    fn infect_cells(&mut self, number: u64, cells: &[(usize, usize)], counts: &mut [u64]) {
        let Self { rules, course: Course { transitions, seed, .. }, odds, backgrounds, grid } = self;
        let Some((state, _)) = rules.infection() else { return };
        sampling::listed(&mut Picking { grid, state, take: |band: &mut Band<S>, cell| band.pick(state, cell) }, cells);
        let step = Step { rules, transitions, odds, backgrounds, seed: *seed, number, acted_on: false };
        grid.each_band(false, |band, rims, scratch| band.act(&step, &Actions::default(), rims, scratch));
        counts.copy_from_slice(&grid.counts.states);
    }

    fn run_outputs(&self, row: &mut Vec<Value>) {
        self.course.run_outputs(row);
    }
}

struct Picking<'a, S, Take> {
    grid: &'a mut Grid<S>,
    state: usize,
    take: Take,
}

impl<S: Simd, Take: Fn(&mut Band<S>, Cell)> Candidates for Picking<'_, S, Take> {
    fn is_eligible(&self, cell: Cell) -> bool {
        self.grid.bands[self.grid.band_of(cell)].holds(self.state, cell)
    }

    fn take(&mut self, cell: Cell) {
        let band = self.grid.band_of(cell);
        (self.take)(&mut self.grid.bands[band], cell);
    }
}
