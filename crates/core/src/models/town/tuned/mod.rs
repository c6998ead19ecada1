//! The tuned kernel of `town`. It gives the results of the reference implementation, on vectors and threads.
//!
//! # Data
//!
//! The grid is one byte per cell, cut into [`band`]s of 65,536 consecutive cells; one thread steps a band at a time.
//! Each band keeps its state counts and two lists of [`cases`], those at home and those in [`care`]. These lists are
//! the active set: where the reference scans every cell, a step here visits only the cases and their hits.
//!
//! # One step
//!
//! A *hit* is one infectious contact. [`transmission`](super::transmission) defines the two ways of sampling hits: a
//! case *scatters* them, or, if they are many or far, the people at risk *gather* them.
//!
//! 1. **Draw** ([`cases`]). Cases draw their outcomes in batches, with Philox on vectors. Under scatter sampling the
//!    remaining cases also draw their [`hits`], which are compacted into a list ([`lanes`]), and an alias table gives
//!    each target. People who are hit are added to the [`infection_set`], an atomic bit set. The grid is only read.
//! 2. **End illnesses** ([`band`]). Deaths and recoveries are written to the grid, and leave the lists.
//! 3. **Gather** (`transmission/gather.rs`), under gather sampling only. Everyone who can be infected samples their
//!    own hits by thinning, and is added to the set if hit. This phase scans the whole grid.
//! 4. **Infect** ([`band`]). Each band drains its part of the set into the grid and its lists.
//! 5. **Interventions** infect by sampling without replacement, and vaccinate in a vectorised pass ([`cell_draws`]).
//!
//! No one who can be infected changes state before phase 4, so the order of bands and of hits cannot affect results.
//!
//! A module imports only from those before it: `lanes`, `cell_draws`, `infection_set`, `hits`, `cases`, `band`, `care`,
//! then this one.

mod band;
mod care;
mod cases;
mod cell_draws;
mod hits;
mod infection_set;
mod lanes;

use std::sync::Arc;

use band::{BAND_CELLS, Band, Counts};
use infection_set::InfectionSet;
use ndarray::{ArrayViewMut2, Zip};
use rayon::prelude::*;

use super::{
    rules::{Outcomes, Rules},
    state::{Healthy, State},
    stream::Purpose,
    transmission::{Gather, LazySampler, Sampler, SpatialKernel},
};
use crate::{
    Actions, Params, Seed, Simulation, Tally, Value,
    campaign::Selector,
    geometry::Cell,
    memo::Memo,
    random::Chance,
    sampling::{self, Candidates},
    vector::Simd,
};

/// Below this many cases, handing bands to other threads costs more than it saves.
const MIN_PARALLEL_CASES: u64 = 4096;

pub fn memory(rules: &Rules) -> u64 {
    /// A cell's state, its care flag, and its bit in the infection set.
    const BYTES_PER_CELL: u64 = 3;
    /// A case's entries in the list of cases and the list of ending illnesses, doubled for spare capacity.
    const BYTES_PER_CASE: u64 = 2 * (4 + 8);
    let care_entries = if rules.care_radius_squared > 0 { rules.size.width + rules.size.height } else { 0 };
    rules.size.cells() * BYTES_PER_CELL
        + rules.max_people() * BYTES_PER_CASE
        + (care_entries * size_of::<usize>()) as u64
}

#[derive(Clone)]
struct Grid {
    cells: Vec<State>,
    bands: Vec<Band>,
}

impl Grid {
    /// Calls `work` with each band and its cells, on the thread pool if `parallel`.
    fn for_each_band(&mut self, parallel: bool, work: impl Fn(&mut Band, &mut [State]) + Sync) {
        if parallel && self.bands.len() > 1 {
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

#[derive(Clone)]
pub struct Tuned<S> {
    simd: S,
    rules: Rules,
    outcomes: Outcomes,
    sampler: Arc<LazySampler>,
    earlier_samplers: Memo<SpatialKernel, Arc<LazySampler>>,
    selector: Selector,
    seed: Seed,
    grid: Grid,
    /// For each cell, whether a case in it is in care. Empty if there is no care.
    in_care: Vec<bool>,
    infections: InfectionSet,
    counts: Counts,
    dead_at_start: u64,
}

impl<S: Simd> Tuned<S> {
    pub fn new(simd: S, rules: &Rules) -> Self {
        let cells = rules.size.cells() as usize;
        let bands = (0..cells).step_by(BAND_CELLS).map(Band::new).collect();
        Self {
            simd,
            rules: rules.clone(),
            outcomes: rules.outcomes,
            sampler: rules.sampler.clone(),
            earlier_samplers: Memo::default(),
            selector: Selector::default(),
            seed: Seed(0),
            grid: Grid { cells: rayon::iter::repeat_n(State::Empty, cells).with_min_len(BAND_CELLS).collect(), bands },
            in_care: Vec::new(),
            infections: InfectionSet::new(cells),
            counts: Counts::default(),
            dead_at_start: 0,
        }
    }

    /// Draws each case's outcome and, under scatter sampling, adds the people that it infects to the set.
    fn draw_cases(&mut self, step: u64, sampler: Option<&Sampler>, parallel: bool) {
        let step = hits::Step {
            cells: &self.grid.cells,
            infections: &self.infections,
            scatter: if let Some(Sampler::Scatter(scatter)) = sampler { Some(scatter) } else { None },
            last_infectable_state: self.sampler.kernel.last_infectable_state(),
            is_parallel: parallel && self.grid.bands.len() > 1,
            cases: Purpose::Case.site(self.seed, step),
            breakthroughs: Purpose::Breakthrough.site(self.seed, step),
        };
        let (simd, outcomes) = (self.simd, self.outcomes);
        let draw = |band: &mut Band| band.draw(simd, outcomes, &step);
        if step.is_parallel {
            self.grid.bands.par_iter_mut().with_max_len(1).for_each(draw);
        } else {
            self.grid.bands.iter_mut().for_each(draw);
        }
    }

    /// Adds the people who are infected under gather sampling to the set.
    fn gather(&self, step: u64, gather: &Gather) {
        let binned = gather.bin_cases(&self.grid.cells);
        let site = Purpose::Gather.site(self.seed, step);
        let visit =
            |row| binned.for_each_infectee(row, &self.grid.cells, site, |cell| self.infections.insert(cell, true));
        if self.grid.bands.len() > 1 {
            binned.bin_rows().into_par_iter().for_each(visit)
        } else {
            binned.bin_rows().for_each(visit)
        }
    }

    fn apply_actions(&mut self, step: u64, actions: &Actions, tally: &mut Tally) {
        let (simd, size, seed, coverage) = (self.simd, self.rules.size, self.seed, Chance::new(actions.vaccinate));
        if actions.infect > 0 {
            let healthy = self.grid.counts().states[State::Healthy as usize];
            let draws = Purpose::Infect.site(seed, step).sequence(0);
            sampling::without_replacement(self, size, healthy, actions.infect, draws);
        }
        if coverage != Chance::NEVER {
            let site = Purpose::Vaccinate.site(seed, step);
            self.grid.for_each_band(true, |band, cells| {
                simd.vectorize(
                    #[inline(always)]
                    || band.vaccinate(simd, cells, site, coverage),
                )
            });
        }
        for campaign in &actions.campaigns {
            let healthy =
                Healthy { size, cells: &self.grid.cells, count: self.grid.counts().states[State::Healthy as usize] };
            let cells = self.selector.choose(campaign, &healthy, seed, step);
            for number in cells.iter().map(|&cell| size.index(cell)) {
                self.grid.bands[number / BAND_CELLS].vaccinate_cell(&mut self.grid.cells[number]);
            }
            tally.moved.push(cells.len() as u64);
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
        (self.seed, self.outcomes, self.sampler) = (seed, self.rules.outcomes, self.rules.sampler.clone());
        self.earlier_samplers.rewind();
        self.selector.forget();
        let (simd, rules) = (self.simd, &self.rules);
        self.grid.for_each_band(true, |band, cells| {
            simd.vectorize(
                #[inline(always)]
                || cell_draws::populate(simd, band.first, cells, rules, seed),
            )
        });
        if rules.care_radius_squared > 0 {
            care::flag_cells(&self.grid.cells, rules.size.width, rules.care_radius_squared, &mut self.in_care);
        }
        self.grid.for_each_band(true, |band, cells| {
            simd.vectorize(
                #[inline(always)]
                || band.count_and_list(cells, &self.in_care),
            )
        });
        self.report(tally);
        self.dead_at_start = self.counts.states[State::Dead as usize];
    }

    fn step(&mut self, step: u64, actions: &Actions, tally: &mut Tally) {
        let (lazy, states) = (self.sampler.clone(), self.counts.states);
        let any_infectable = states[..=lazy.kernel.last_infectable_state() as usize].iter().any(|&people| people > 0);
        let sampler = any_infectable.then(|| lazy.get());
        let parallel = states[State::Infected as usize] >= MIN_PARALLEL_CASES;

        self.draw_cases(step, sampler, parallel);
        self.grid.for_each_band(parallel, Band::end_illnesses);
        if let Some(Sampler::Gather(gather)) = sampler {
            self.gather(step, gather);
        }
        self.grid.for_each_band(parallel, |band, cells| band.apply_infections(cells, &self.infections, &self.in_care));
        self.apply_actions(step, actions, tally);
        self.report(tally);
    }

    fn set(&mut self, params: &Params) {
        let kernel = SpatialKernel::read(params);
        if kernel == self.rules.sampler.kernel {
            self.sampler = self.rules.sampler.clone();
        } else if kernel != self.sampler.kernel {
            self.sampler = self.earlier_samplers.get(kernel, kernel.samplers_to_keep(), || LazySampler::new(kernel));
        }
        self.outcomes = Outcomes::read(params);
    }

    fn paint(&self, (top, left): (usize, usize), mut window: ArrayViewMut2<'_, u8>) {
        for (cells, looks) in self.grid.cells.chunks(self.rules.size.width).skip(top).zip(window.rows_mut()) {
            let cells = &cells[left..][..looks.len()];
            Zip::from(looks).and(cells).for_each(|look, &cell| *look = cell as u8);
        }
    }

    fn infect_cells(&mut self, _: u64, cells: &[(usize, usize)], counts: &mut [u64]) {
        sampling::listed(self, cells);
        self.counts = self.grid.counts();
        counts.copy_from_slice(&self.counts.states);
    }

    fn log_infections(&mut self) -> bool {
        true
    }

    fn drain_infections(&mut self, visit: &mut dyn FnMut(Cell, u32)) {
        let numbers = self.grid.bands.iter().flat_map(Band::new_cases);
        numbers.for_each(|&number| visit(self.rules.size.cell(number.into()), 1));
    }

    fn copy(&self) -> Option<Box<dyn Simulation>> {
        Some(Box::new(self.clone()))
    }

    fn reseed(&mut self, _: u64, seed: Seed) {
        self.seed = seed;
    }

    fn run_outputs(&self, row: &mut Vec<Value>) {
        row.push((self.counts.states[State::Dead as usize] - self.dead_at_start).into());
    }
}

/// The people whom an intervention can infect.
impl<S> Candidates for Tuned<S> {
    fn is_eligible(&self, cell: Cell) -> bool {
        self.grid.cells[self.rules.size.index(cell)] == State::Healthy
    }

    fn take(&mut self, cell: Cell) {
        let number = self.rules.size.index(cell);
        self.grid.bands[number / BAND_CELLS].infect(&mut self.grid.cells[number], number, &self.in_care);
    }
}
