//! `town` on vectors and threads. A step costs its cases and their hits, not the grid.
//!
//! Those who catch it in a step are only marked until every hit has landed, and no one who could catch it changes
//! before then. So all is decided from the previous step's grid, and bands can be worked on in any order.

mod band;
mod care;
mod cases;
mod lanes;
mod marks;

use std::sync::Arc;

use band::{BAND_CELLS, Band, Counts};
use marks::Marks;
use ndarray::{ArrayViewMut2, Zip};
use rayon::prelude::*;

use super::{
    kernel::{Contagion, Gather, Kernel, LazyKernel},
    rules::{Fates, Purpose, Rules, State},
};
use crate::{
    Actions, Params, Seed, Simulation, Tally, Value,
    geometry::Cell,
    random::Chance,
    sampling::{self, Candidates},
    vector::Simd,
};

/// Below this many cases, handing bands to other threads costs more than it saves.
const WORTH_SHARING: u64 = 4096;

pub fn memory(rules: &Rules) -> u64 {
    /// Its state, whether it is in care, and its mark.
    const CELL: u64 = 3;
    /// Its place in the list of cases and in that of ending illnesses, both with room to grow.
    const CASE: u64 = 2 * (4 + 8);
    let sweeps = if rules.care_reach > 0 { (rules.size.width + rules.size.height) * size_of::<usize>() } else { 0 };
    rules.size.cells() * CELL + rules.most_people() * CASE + sweeps as u64
}

/// The cells, and the bands that they are cut into.
struct Grid {
    cells: Vec<State>,
    bands: Vec<Band>,
}

impl Grid {
    /// Does something to each band and its own cells. Idle threads may take bands if `shared`.
    fn each_band(&mut self, shared: bool, work: impl Fn(&mut Band, &mut [State]) + Sync) {
        if shared && self.bands.len() > 1 {
            let bands = self.bands.par_iter_mut().zip(self.cells.par_chunks_mut(BAND_CELLS));
            bands.for_each(|(band, cells)| work(band, cells));
        } else {
            self.bands.iter_mut().zip(self.cells.chunks_mut(BAND_CELLS)).for_each(|(band, cells)| work(band, cells));
        }
    }

    fn counts(&self) -> Counts {
        self.bands.iter().map(|band| &band.counts).fold(Counts::default(), Counts::add)
    }
}

pub struct Tuned<S> {
    simd: S,
    rules: Rules,
    fates: Fates,
    kernel: Arc<LazyKernel>,
    /// The last kernel that was used and is not the point's own. An intervention asks for the same one in every run.
    spare_kernel: Arc<LazyKernel>,
    seed: Seed,
    grid: Grid,
    /// For each cell, whether a case in it is in care. Empty if there is no care.
    in_care: Vec<bool>,
    caught: Marks,
    counts: Counts,
    dead_at_start: u64,
}

impl<S: Simd> Tuned<S> {
    pub fn new(simd: S, rules: &Rules) -> Self {
        let cells = rules.size.cells() as usize;
        Self {
            simd,
            rules: rules.clone(),
            fates: rules.fates,
            kernel: rules.kernel.clone(),
            spare_kernel: rules.kernel.clone(),
            seed: Seed(0),
            grid: Grid {
                cells: vec![State::Empty; cells],
                bands: (0..cells).step_by(BAND_CELLS).map(Band::new).collect(),
            },
            in_care: Vec::new(),
            caught: Marks::new(cells),
            counts: Counts::default(),
            dead_at_start: 0,
        }
    }

    /// Decides the fate of each case, and marks those whom its hits infect if the kernel is thrown.
    fn draw_cases(&mut self, step: u64, kernel: Option<&Kernel>, shared: bool) {
        let step = cases::Step {
            cells: &self.grid.cells,
            caught: &self.caught,
            throw: if let Some(Kernel::Throw(throw)) = kernel { Some(throw) } else { None },
            last_open_state: self.kernel.contagion.last_open_state(),
            cases: Purpose::Case.site(self.seed, step),
            breakthroughs: Purpose::Breakthrough.site(self.seed, step),
        };
        let (simd, fates) = (self.simd, self.fates);
        let draw = |band: &mut Band| {
            simd.vectorize(
                #[inline(always)]
                || band.draw(simd, fates, &step),
            )
        };
        if shared && self.grid.bands.len() > 1 {
            self.grid.bands.par_iter_mut().with_max_len(1).for_each(draw);
        } else {
            self.grid.bands.iter_mut().for_each(draw);
        }
    }

    /// Marks those who catch it from the cases that are left.
    fn gather(&self, step: u64, gather: &Gather) {
        let crowd = gather.crowd(self.grid.bands.iter().flat_map(Band::cases));
        let site = Purpose::Gather.site(self.seed, step);
        let visit = |strip| crowd.for_each_victim(strip, &self.grid.cells, site, |victim| self.caught.mark(victim));
        if self.grid.bands.len() > 1 {
            crowd.strips().into_par_iter().for_each(visit)
        } else {
            crowd.strips().for_each(visit)
        }
    }

    fn act(&mut self, step: u64, actions: &Actions) {
        let (simd, size, seed, chance) = (self.simd, self.rules.size, self.seed, Chance::new(actions.vaccinate));
        if actions.infect > 0 {
            let healthy = self.grid.counts().states[State::Healthy as usize];
            sampling::without_replacement(
                self,
                size,
                healthy,
                actions.infect,
                Purpose::Infect.site(seed, step).sequence(0),
            );
        }
        if chance != Chance::NEVER {
            let site = Purpose::Vaccinate.site(seed, step);
            self.grid.each_band(true, |band, cells| {
                simd.vectorize(
                    #[inline(always)]
                    || band.vaccinate(simd, cells, site, chance),
                )
            });
        }
    }

    fn report(&mut self, tally: &mut Tally) {
        self.counts = self.grid.counts();
        tally.counts.copy_from_slice(&self.counts.states);
        (tally.new_infections, tally.changed) = (self.counts.new_infections, self.counts.changed);
    }
}

impl<S: Simd> Simulation for Tuned<S> {
    fn reset(&mut self, seed: Seed, tally: &mut Tally) {
        (self.seed, self.fates, self.kernel) = (seed, self.rules.fates, self.rules.kernel.clone());
        let (simd, rules) = (self.simd, &self.rules);
        self.grid.each_band(true, |band, cells| {
            simd.vectorize(
                #[inline(always)]
                || band.populate(simd, cells, rules, seed),
            )
        });
        if rules.care_reach > 0 {
            care::find(&self.grid.cells, rules.size.width, rules.care_reach, &mut self.in_care);
        }
        self.grid.each_band(true, |band, cells| {
            simd.vectorize(
                #[inline(always)]
                || band.begin(cells, &self.in_care),
            )
        });
        self.report(tally);
        self.dead_at_start = self.counts.states[State::Dead as usize];
    }

    fn step(&mut self, step: u64, actions: &Actions, tally: &mut Tally) {
        let (lazy, states) = (self.kernel.clone(), self.counts.states);
        let anyone_open = states[..=lazy.contagion.last_open_state() as usize].iter().any(|&people| people > 0);
        let (kernel, shared) = (anyone_open.then(|| lazy.get()), states[State::Infected as usize] >= WORTH_SHARING);
        if !std::ptr::eq(&*lazy, &*self.rules.kernel) {
            self.spare_kernel = lazy.clone();
        }

        self.draw_cases(step, kernel, shared);
        self.grid.each_band(shared, Band::end_illnesses);
        if let Some(Kernel::Gather(gather)) = kernel {
            self.gather(step, gather);
        }
        self.grid.each_band(shared, |band, cells| band.infect_marked(cells, &self.caught, &self.in_care));
        self.act(step, actions);
        self.report(tally);
    }

    fn set(&mut self, params: &Params) {
        let contagion = Contagion::read(params);
        let known = [&self.rules.kernel, &self.spare_kernel].into_iter().find(|kernel| kernel.contagion == contagion);
        self.kernel = known.cloned().unwrap_or_else(|| LazyKernel::new(contagion));
        self.fates = Fates::read(params);
    }

    fn paint(&self, (top, left): (usize, usize), mut window: ArrayViewMut2<'_, u8>) {
        for (looks, cells) in window.rows_mut().into_iter().zip(self.grid.cells.chunks(self.rules.size.width).skip(top))
        {
            let cells = &cells[left..][..looks.len()];
            Zip::from(looks).and(cells).for_each(|look, &cell| *look = cell as u8);
        }
    }

    fn infect_cells(&mut self, _: u64, cells: &[(usize, usize)], counts: &mut [u64]) {
        sampling::listed(self, cells);
        self.counts = self.grid.counts();
        counts.copy_from_slice(&self.counts.states);
    }

    fn run_outputs(&self, row: &mut Vec<Value>) {
        row.push((self.counts.states[State::Dead as usize] - self.dead_at_start).into());
    }
}

/// Those whom an action can infect.
impl<S> Candidates for Tuned<S> {
    fn is_eligible(&self, cell: Cell) -> bool {
        self.grid.cells[self.rules.size.index(cell)] == State::Healthy
    }

    fn take(&mut self, cell: Cell) {
        let number = self.rules.size.index(cell);
        self.grid.bands[number / BAND_CELLS].infect(&mut self.grid.cells[number], number, &self.in_care);
    }
}
