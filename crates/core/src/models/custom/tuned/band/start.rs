//! A band at step 0: its cells from a map, shares and counts, and the timers and lookouts that follow from them.

use super::{Band, Gear, Lookout, Timer, act::Departures};
use crate::{
    Seed,
    geometry::Cell,
    lattice::{CellList, Cells, Event, Layout, Mark, Odds, Plane, Rims, Scratch, Word, stream},
    models::custom::{
        course::Counts,
        rules::{Purpose, Rules, Transition},
    },
    random::Chance,
    vector::Simd,
};

impl<S: Simd> Band<S> {
    pub fn new(simd: S, layout: Layout, rules: &Rules) -> Self {
        let gear = |rule: &Transition| Gear {
            lookout: (!rule.near.is_empty()).then(|| Lookout::new::<S>(&layout, rule)),
            timer: (rule.after > 1).then(|| Timer::new(&layout, rule.after)),
            hits_end: Mark::default(),
        };
        Self {
            simd,
            counts: Counts::new(rules),
            work: 0,
            states: vec![Plane::empty(&layout); rules.states()],
            gears: rules.transitions.iter().map(gear).collect(),
            mapped: rules.maps.initial.is_some().then(|| planes_of_map(&layout, rules)),
            picked: CellList::default(),
            departures: Departures::default(),
            layout,
        }
    }

    /// Gives every cell its state from the `map`, the shares and the `density_map`.
    pub fn populate(&mut self, rules: &Rules, seed: Seed, Scratch { trials, hits, spare, .. }: &mut Scratch) {
        self.simd.vectorize(
            #[inline(always)]
            || {
                self.lay_ground();
                for (state, start) in rules.starts.iter().enumerate() {
                    if start.chance != Chance::NEVER {
                        let (site, odds) = (Purpose::Share(state).site(seed, 0), &Odds::flat(start.chance));
                        hits.clear();
                        trials.draw_plane(
                            self.simd,
                            &self.states[0],
                            &Event { site, odds, layout: &self.layout },
                            hits,
                        );
                        self.relabel(0, state, hits.all());
                    }
                }
                if let Some(vacant) = rules.vacant {
                    self.thin_by_density_map(rules, seed, vacant, spare);
                }
            },
        );
    }

    #[inline(always)]
    fn lay_ground(&mut self) {
        self.counts.start_step();
        for (state, (plane, count)) in self.states.iter_mut().zip(&mut self.counts.states).enumerate() {
            if std::mem::take(count) > 0 {
                plane.clear();
            }
            if let Some(mapped) = &self.mapped {
                plane.add(&mapped[state]);
                *count = plane.count();
            } else if state == 0 {
                plane.fill(&self.layout);
                *count = (self.layout.rows.len() * self.layout.size.width) as u64;
            }
        }
    }

    #[inline(always)]
    fn thin_by_density_map(&mut self, rules: &Rules, seed: Seed, vacant: usize, [held, lost]: &mut [CellList; 2]) {
        let site = Purpose::Person.site(seed, 0);
        for state in (0..rules.states()).filter(|&state| !rules.empty.has(state)) {
            self.states[state].list(self.simd, &self.layout, held);
            lost.clear();
            for word in held.all().words() {
                let (number, cells) = (self.layout.number(word.place), self.layout.cells(word));
                let kept = stream::happens_in_word(site, number, cells, |cell| rules.density_at(cell));
                lost.push_word::<S>(Word { cells: word.cells & !kept, ..word });
            }
            self.relabel(state, vacant, lost.all());
        }
    }

    /// Gives a cell of the first state to another.
    pub fn start_as(&mut self, state: usize, cell: Cell) {
        let word = self.states[0].remove(self.layout.word_of(cell));
        self.states[state].insert(word);
        self.counts.states[0] -= 1;
        self.counts.states[state] += 1;
    }

    #[inline(always)]
    fn relabel(&mut self, from: usize, to: usize, cells: Cells<'_>) {
        self.states[from].flip(self.simd, cells);
        self.states[to].flip(self.simd, cells);
        let count = cells.count();
        self.counts.states[from] -= count;
        self.counts.states[to] += count;
    }

    /// Starts the timers and lookouts, once every cell has its state.
    pub fn begin(&mut self, rules: &Rules, mut rims: Rims<'_>, Scratch { hits, spare: [spare, _], .. }: &mut Scratch) {
        self.simd.vectorize(
            #[inline(always)]
            || {
                for (index, Gear { lookout, timer, .. }) in self.gears.iter_mut().enumerate() {
                    lookout.iter_mut().for_each(|lookout| lookout.clear(rims.of(index)));
                    timer.iter_mut().for_each(Timer::clear);
                }
                self.work = 0;
                for state in 0..rules.states() {
                    let minds = |rule: &Transition| rule.near.has(state) || rule.from == state && rule.after > 1;
                    if self.counts.states[state] > 0 && rules.transitions.iter().any(minds) {
                        self.states[state].list(self.simd, &self.layout, hits);
                        self.announce(&rules.transitions, 0, None, state, hits.all(), spare);
                        self.work += hits.all().patch_count();
                    }
                }
                self.send_edges(rims);
            },
        );
    }
}

fn planes_of_map(layout: &Layout, rules: &Rules) -> Vec<Plane> {
    let mut planes = vec![Plane::empty(layout); rules.states()];
    for cell in layout.rows.clone().flat_map(|y| (0..layout.size.width).map(move |x| Cell { y, x })) {
        planes[rules.mapped(cell)].insert(layout.word_of(cell));
    }
    planes
}
