//! `sir` on vectors and threads. [`crate::lattice`] defines bit plane, tile, band and cell list.
//!
//! A small outbreak cannot fill a vector, so a run starts on the *sparse path* where [`stream`] allows that. Its cases
//! are then a plain list ([`sparse`]), and a step jumps from one successful contact to the next ([`geometric_skips`]).
//! Once the outbreak is too large, or an intervention acts, the bands take the cases over, and the run stays on the
//! *dense path*.
//!
//! There, each [`band`] has bit planes of the susceptible, infected and vaccinated. No cell has a timer: people who
//! were infected in the same step wait as one cell list in a queue ([`cohorts`]). A dense step has these phases, and
//! the bands run the first five in parallel (`band/mod.rs`):
//!
//! 1. Halo exchange: receive the infected of the rows just above and below the band.
//! 2. For each tile of the active set, count infected neighbours with bit-sliced adders, and draw bit-sliced Bernoulli
//!    trials for the people at risk. The loop prefetches, because a large grid waits mostly for memory.
//! 3. Add the cells that are hit from outside the grid or by a distant case. If that is rare, draw those cells directly.
//!    A vaccinated person who is hit is infected only if a second draw says that the vaccine fails. Up to here the step
//!    has only listed hits and left the infected plane alone, so all cells update from the previous step's grid.
//! 4. Queue the hits as a new cohort, and move each cohort that is due to its next stage: infected, and then
//!    recovered. Each move toggles the cohort's bits in the planes, and activates the tiles that it affects.
//! 5. Send the band's edge rows to the adjacent bands, if the infected plane changed. Cohorts whose immunity ends then
//!    become susceptible.
//! 6. Apply any interventions (`band/interventions.rs`): infect people who are chosen across the whole grid, vaccinate
//!    at random, and then vaccinate those whom each campaign chooses.
//!
//! Paired runs, and runs with imports or far contacts, are dense from the start. If their outbreaks stay small, several
//! of them are computed at once ([`batch`]).

mod band;
mod batch;
mod campaign;
mod cohorts;
mod geometric_skips;
mod sparse;

use band::{Band, Counts, Probabilities, Step};
use campaign::Susceptible;
use ndarray::{ArrayView2, ArrayViewMut2};
use sparse::SparseOutbreak;

use super::{
    rules::{Rules, State, Transmission},
    stream::{self, Purpose},
};
use crate::{
    Actions, Params, Seed, Simulation, Tally, Value,
    campaign::Selector,
    geometry::Cell,
    lattice::{Bands, Cut, Layout, ListQueue, MIN_PARALLEL_TILES, REMEMBERED_CHANGES, candidates},
    memo::Memo,
    random::Chance,
    sampling::{self, Candidates},
    vector::Simd,
};

/// Reading fewer cases than this takes less time than handing bands to other threads.
const MIN_PARALLEL_CASES: usize = 1 << 15;

pub fn memory<S: Simd>(_: S, rules: &Rules, max_steps: u64) -> u64 {
    // A map is kept as a plane for each state.
    let planes = if rules.maps.initial.is_some() { 5 + State::Empty as u64 } else { 5 };
    let size = rules.geometry.size;
    let plane_bytes = Layout::total_words(size, S::LANES) * size_of::<u32>() as u64;
    let cohorts = (rules.latent_steps + rules.infectious_steps + rules.immune_steps.unwrap_or(0)).min(max_steps) + 1;
    planes * plane_bytes
        + ListQueue::<cohorts::Cohort>::memory::<S>(size, cohorts)
        + sparse::memory(rules)
        + batch::memory::<S>(rules)
}

pub fn simulation<S: Simd>(simd: S, rules: &Rules) -> Box<dyn Simulation> {
    Box::new(batch::Batched::new(Tuned::new(simd, rules, Cut::ForPool)))
}

#[inline(always)]
fn has_actions(Actions { infect, vaccinate, moves, campaigns }: &Actions) -> bool {
    *infect > 0 || *vaccinate != 0.0 || !moves.is_empty() || !campaigns.is_empty()
}

#[derive(Clone)]
pub struct Tuned<S> {
    rules: Rules,
    probabilities: Probabilities,
    earlier_probabilities: Memo<Transmission, Probabilities>,
    selector: Selector,
    seed: Seed,
    bands: Bands<S, Band<S>>,
    /// The counts of the whole grid.
    counts: Counts,
    /// The cases up to the run's last sparse step.
    sparse: SparseOutbreak,
    is_sparse: bool,
    /// How many of the sparse cases have been reported as infections.
    sparse_reported: usize,
}

impl<S: Simd> Tuned<S> {
    pub fn new(simd: S, rules: &Rules, cut: Cut) -> Self {
        let bands = Bands::new(simd, rules.geometry, cut, 1, |layout| Band::new(simd, layout, rules));
        Self {
            rules: rules.clone(),
            probabilities: Probabilities::new(rules.transmission),
            earlier_probabilities: Memo::default(),
            selector: Selector::default(),
            seed: Seed(0),
            counts: Counts::default(),
            sparse: SparseOutbreak::new(rules, &bands.all),
            bands,
            is_sparse: false,
            sparse_reported: 0,
        }
    }

    #[inline(always)]
    fn sparse_path_applies(&self) -> bool {
        let (transmission, cases) = (&self.probabilities.transmission, self.sparse.total_cases());
        stream::sparse_path_applies(&self.rules, transmission, &self.counts.states, cases)
    }

    /// Draws the people of step 0 and chooses the initial cases, each of which is also passed to `visit_case`.
    fn place_people(&mut self, seed: Seed, mut visit_case: impl FnMut(Cell)) {
        self.bands.swap_halo_buffers();
        self.bands.for_each(
            true,
            #[inline(always)]
            |band, _, scratch| band.populate(&self.rules, seed, scratch),
        );
        let [susceptible, _, _, recovered, vaccinated] = Counts::sum(&self.bands.all).states;
        self.sparse.restart(seed);
        let uninfected = candidates(
            &mut self.bands,
            |bands, cell| {
                !matches!(bands.containing(cell).state(cell), State::Infected | State::Empty)
                    && self.rules.map_state(cell) != Some(State::Exposed)
            },
            |bands, cell| {
                bands.containing_mut(cell).add_initial_case(cell);
                self.sparse.add_initial_case(cell);
                visit_case(cell);
            },
        );
        let (eligible, site) = (susceptible + recovered + vaccinated, Purpose::InitialCases.site(seed, 0));
        self.rules.initial_cases.choose(uninfected, eligible, self.rules.geometry, site);
        self.counts = Counts::sum(&self.bands.all);
    }

    fn switch_to_dense(&mut self) {
        if std::mem::take(&mut self.is_sparse) {
            // Each band reads all the cases.
            self.bands.for_each(
                self.bands.all.len() * self.sparse.total_cases() >= MIN_PARALLEL_CASES,
                #[inline(always)]
                |band, halo, scratch| band.add_sparse_cases(self.sparse.cohorts(&self.rules), halo, scratch),
            );
            self.counts = Counts::sum(&self.bands.all);
        }
    }

    /// The susceptible people. Those who are taken are infected by the next [`Self::apply_actions`].
    fn susceptible(&mut self) -> impl Candidates {
        candidates(
            &mut self.bands,
            |bands, cell| bands.containing(cell).state(cell) == State::Susceptible,
            |bands, cell| bands.containing_mut(cell).choose_for_infection(cell),
        )
    }

    fn apply_actions(&mut self, step: u64, vaccinate: Chance) {
        self.bands.for_each(
            vaccinate != Chance::NEVER,
            #[inline(always)]
            |band, halo, scratch| band.apply_actions(&self.rules, self.seed, step, vaccinate, halo, scratch),
        );
        self.counts = Counts::sum(&self.bands.all);
    }

    fn report(&self, tally: &mut Tally) {
        self.counts.report(&self.rules, &self.probabilities.transmission, tally);
    }
}

impl<S: Simd> Simulation for Tuned<S> {
    fn begin_batch(&mut self, seeds: &[Seed], _: u64) {
        if self.bands.are_too_thin_for(seeds.len(), self.rules.geometry.size) {
            // The old planes go first, because memory was budgeted for one grid.
            self.bands.all.clear();
            *self = Self::new(self.bands.simd, &self.rules, Cut::ForOneThread);
        }
    }

    fn reset(&mut self, seed: Seed, tally: &mut Tally) {
        self.seed = seed;
        self.earlier_probabilities.rewind();
        self.selector.forget();
        if self.probabilities.transmission != self.rules.transmission {
            self.probabilities = Probabilities::new(self.rules.transmission);
        }
        self.place_people(seed, |_| ());
        self.is_sparse = seed.is_unpaired() && self.sparse_path_applies();
        if self.is_sparse {
            self.sparse.begin(&self.rules, &mut self.bands);
            self.counts.new_infections = self.sparse.total_cases() as u64;
        } else {
            self.bands.for_each(
                true,
                #[inline(always)]
                |band, halo, scratch| band.begin_dense(&self.rules, halo, scratch),
            );
            self.counts = Counts::sum(&self.bands.all);
        }
        self.report(tally);
    }

    fn step(&mut self, number: u64, actions: &Actions, tally: &mut Tally) {
        let has_actions = has_actions(actions);
        if self.is_sparse && !has_actions && self.sparse_path_applies() {
            let Self { rules, bands, counts, sparse, .. } = self;
            bands.simd.vectorize(
                #[inline(always)]
                || sparse.step(rules, number, bands, counts),
            );
            return self.report(tally);
        }
        self.switch_to_dense();
        let background = self.probabilities.transmission.background(&self.counts.states);
        let (rules, probabilities, seed) = (&self.rules, &self.probabilities, self.seed);
        let step = Step { rules, probabilities, background, seed, number, has_actions };
        self.bands.swap_halo_buffers();
        self.bands.for_each(
            self.counts.tiles_visited >= MIN_PARALLEL_TILES,
            #[inline(always)]
            |band, halo, scratch| band.step(&step, halo, scratch),
        );
        self.counts = Counts::sum(&self.bands.all);
        if has_actions {
            let (size, eligible) = (rules.geometry.size, self.counts.states[State::Susceptible as usize]);
            let draws = Purpose::Infect.site(seed, number).sequence(0);
            sampling::without_replacement(&mut self.susceptible(), size, eligible, actions.infect, draws);
            self.apply_actions(number, Chance::new(actions.vaccinate));
            for campaign in &actions.campaigns {
                let susceptible =
                    Susceptible { bands: &self.bands.all, row_shift: self.bands.row_shift, rules: &self.rules };
                let cells = self.selector.choose(campaign, &susceptible, seed, number);
                cells.iter().for_each(|&cell| self.bands.containing_mut(cell).vaccinate_cell(cell));
                tally.moved.push(cells.len() as u64);
            }
            self.bands.all.iter_mut().for_each(|band| band.correct_changed(&self.rules));
            self.counts = Counts::sum(&self.bands.all);
        }
        self.report(tally);
    }

    fn set(&mut self, params: &Params) {
        let transmission = Transmission::read(params, self.rules.live_positions);
        if self.probabilities.transmission.breakthrough == Chance::NEVER && transmission.breakthrough != Chance::NEVER {
            // The vaccinated are now at risk, also in inactive tiles.
            self.bands.all.iter_mut().for_each(|band| band.infected.active.activate_all());
        }
        self.probabilities =
            self.earlier_probabilities.get(transmission, REMEMBERED_CHANGES, || Probabilities::new(transmission));
    }

    fn paint(&self, (top, left): (usize, usize), mut window: ArrayViewMut2<'_, u8>) {
        let paint_cell = |window: &mut ArrayViewMut2<'_, u8>, cell: Cell, state: State| {
            if let Some(value) = window.get_mut((cell.y.wrapping_sub(top), cell.x.wrapping_sub(left))) {
                *value = state as u8;
            }
        };
        for band in &self.bands.all {
            let rows = band.layout.rows.start.max(top)..band.layout.rows.end.min(top + window.nrows());
            if !rows.is_empty() {
                rows.for_each(|y| band.paint(Cell { y, x: left }, window.row_mut(y - top)));
                band.exposed().for_each(|cell| paint_cell(&mut window, cell, State::Exposed));
            }
        }
        if self.is_sparse {
            self.sparse.exposed().for_each(|cell| paint_cell(&mut window, cell, State::Exposed));
            self.sparse.infected().for_each(|cell| paint_cell(&mut window, cell, State::Infected));
        }
    }

    fn infect_cells(&mut self, step: u64, cells: &[(usize, usize)], counts: &mut [u64]) {
        self.switch_to_dense();
        sampling::listed(&mut self.susceptible(), cells);
        self.apply_actions(step, Chance::NEVER);
        counts.copy_from_slice(&self.counts.states);
    }

    fn assign(&mut self, step: u64, mask: ArrayView2<'_, bool>, state: usize, counts: &mut [u64]) -> Option<u64> {
        self.switch_to_dense();
        self.selector.forget();
        let to = self.rules.after_entering(State::ALL[state]);
        self.bands.for_each(
            true,
            #[inline(always)]
            |band, halo, scratch| band.assign(&self.rules, step, mask, to, halo, scratch),
        );
        self.counts = Counts::sum(&self.bands.all);
        counts.copy_from_slice(&self.counts.states);
        Some(self.counts.new_infections)
    }

    fn log_infections(&mut self) -> bool {
        self.bands.all.iter_mut().for_each(|band| band.log.start());
        self.sparse_reported = self.sparse.total_cases();
        true
    }

    fn drain_infections(&mut self, visit: &mut dyn FnMut(Cell, u32)) {
        let reported = std::mem::replace(&mut self.sparse_reported, self.sparse.total_cases());
        self.sparse.cells(reported.min(self.sparse_reported)..self.sparse_reported).for_each(|cell| visit(cell, 1));
        self.bands.all.iter_mut().for_each(|band| band.log.drain(&band.layout, visit));
    }

    fn copy(&self) -> Option<Box<dyn Simulation>> {
        Some(Box::new(self.clone()))
    }

    fn reseed(&mut self, step: u64, seed: Seed) {
        self.seed = seed;
        self.sparse.skips.restart(seed, step);
    }

    fn run_outputs(&self, row: &mut Vec<Value>) {
        let reached = |side: usize, x: usize| {
            self.bands.all.iter().any(|band| band.sides_reached[side] || band.exposed().any(|cell| cell.x == x))
                || self.bands.simd.vectorize(
                    #[inline(always)]
                    || self.sparse.has_reached_column(x),
                )
        };
        row.push((reached(0, 0) && reached(1, self.rules.geometry.size.width - 1)).into());
    }
}
