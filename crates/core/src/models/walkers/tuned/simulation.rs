//! The phases of a day across all bands, and the data that passes between bands.

use std::{
    ops::Add,
    sync::{
        LazyLock,
        atomic::{AtomicU64, Ordering::Relaxed},
    },
};

use ndarray::ArrayViewMut2;
use rayon::prelude::*;

use super::{
    super::{
        outputs::{StateCounts, Totals},
        placement::initial_occupancy,
        rules::{FULL, Movement, Rules, State},
        selection::{Pool, Priority, Selection},
        stream::{Day, Delays, Purpose},
        strip_layout::StripLayout,
    },
    band_moves::{BandMoves, OVERLAP},
    candidates,
    context::{Context, Scratch, ScratchPool},
    grid::{Band, Grid, legend_index},
    person_table::Person,
    priorities::Priorities,
    subgrids::HALO,
};
use crate::{
    Actions, Cell, Params, Seed, Simulation, Size, Tally, Value,
    campaign::{Campaign, Selector},
    vector::{MAX_LANES, Simd},
};

/// The rows of a band: enough to outweigh the overlap and to be worth a thread. The last band adds the remainder.
fn band_rows(size: Size) -> usize {
    const MIN_ROWS: usize = 128;
    const MIN_CELLS: usize = 1 << 16;
    MIN_CELLS.div_ceil(size.width).max(MIN_ROWS).next_multiple_of(MAX_LANES).min(size.height)
}

pub fn memory(rules: &Rules) -> u64 {
    static THREADS: LazyLock<usize> = LazyLock::new(|| std::thread::available_parallelism().map_or(1, usize::from));
    /// Allows for the spare capacity of lists.
    const SLACK: f64 = 2.0;
    /// Four planes each for the grid, the grid after the moves and the steps, and one for the placement.
    const GRID_PLANES: f64 = 13.0;
    const SCRATCH_PLANES: f64 = 60.0;
    const SCRATCH_PER_PERSON: f64 = 40.0;

    let (size, people, words) = (rules.size, rules.people as f64, StripLayout::new(rules.size.width).words as usize);
    let plane = |rows: usize| ((words + 2 * HALO) * rows * size_of::<u32>()) as f64;
    // Everyone draws a priority when the first cases are selected. Later, a denser grid has more contacts per person.
    let priorities = 1.0f64.max(2.0 * people / size.cells() as f64);
    let per_person = size_of::<Person>() as f64 + priorities * size_of::<Priority>() as f64;
    let bands = size.height / band_rows(size);
    let max_rows = size.height - (bands - 1) * band_rows(size);
    let planes = SCRATCH_PLANES * plane(max_rows + 6 * OVERLAP + 2 * HALO * MAX_LANES);
    let scratch = planes + SCRATCH_PER_PERSON * people * max_rows as f64 / size.height as f64;
    (SLACK * (per_person * people + bands.min(*THREADS + 1) as f64 * scratch) + GRID_PLANES * plane(size.height)) as u64
}

/// `moves` and `priorities` have one entry per band. They are kept outside [`Band`] so that a job can write its own
/// entry while it reads all bands, or write its own band while it reads other entries.
pub struct Tuned<S: Simd> {
    initial_rules: Rules,
    context: Context<S>,
    bands: Vec<Band>,
    moves: Vec<BandMoves>,
    priorities: Vec<Priorities>,
    scratch: ScratchPool<S>,
    hit_pool: Pool,
    crit_pool: Pool,
    totals: Totals,
}

impl<S: Simd> Tuned<S> {
    pub fn new(simd: S, rules: &Rules) -> Self {
        let (size, rows) = (rules.size, band_rows(rules.size));
        let (count, layout) = (size.height / rows, StripLayout::new(size.width));
        let end = |band| if band + 1 < count { (band + 1) * rows } else { size.height };
        Self {
            initial_rules: *rules,
            context: Context { simd, rules: *rules, day: Day::default() },
            bands: (0..count).map(|band| Band::new(band * rows..end(band), layout)).collect(),
            moves: (0..count).map(|_| BandMoves::default()).collect(),
            priorities: (0..count).map(|_| Priorities::default()).collect(),
            scratch: ScratchPool::new(),
            hit_pool: Pool::default(),
            crit_pool: Pool::default(),
            totals: Totals::default(),
        }
    }

    fn heal(&mut self) {
        let Self { context, bands, priorities, scratch, .. } = self;
        scratch.par_zip(bands, priorities, |band, priorities, scratch| band.heal(context, priorities, scratch));
    }

    fn move_people(&mut self) {
        if self.context.rules.movement == Movement::Still {
            return;
        }
        self.compute_moves();
        let Self { context, bands, moves, scratch, .. } = self;
        let (simd, count) = (context.simd, bands.len());
        scratch.par_zip(&mut *bands, &mut *moves, |band, moves, scratch| band.apply_moves(simd, moves, scratch));
        scratch.par_zip(bands, 0..count, |band, own, _| {
            band.receive_migrants(&moves[(own + count - 1) % count], &moves[(own + 1) % count]);
        });
    }

    /// Computes each band's moves, and repeats those beside a disagreeing boundary until all boundaries agree.
    fn compute_moves(&mut self) {
        let (grid, count) = (Grid::new(&self.bands), self.bands.len());
        let mut agree = vec![false; count];
        for attempt in 0.. {
            self.scratch.par_zip(0..count, &mut self.moves, |own, moves, scratch| {
                if !agree[own] || !agree[(own + count - 1) % count] {
                    if attempt > 0 {
                        moves.widen_overlap();
                    }
                    moves.compute(&self.context, grid, own, &mut scratch.kernel);
                }
            });
            for (above, agree) in agree.iter_mut().enumerate() {
                *agree = self.moves[above].agrees_with(&self.moves[(above + 1) % count]);
            }
            if !agree.contains(&false) {
                return;
            }
        }
    }

    fn infect(&mut self) {
        let (simd, day, grid) = (self.context.simd, self.context.day, Grid::new(&self.bands));
        self.scratch.par_zip(&self.bands, &mut self.priorities, |band, priorities, scratch| {
            candidates::with_contacts(simd, band, grid, scratch);
            priorities.draw_per_contact(simd, day.site(Purpose::Contact), scratch);
        });
        let contacts = self.priorities.iter().map(Priorities::len).sum();
        let selection = self.hit_pool.selection(self.context.rules.p_infect, contacts);
        let selected = self.infect_selected(selection);
        self.totals.today.contacts = contacts as u64;
        // Two priorities of one person can tie at the cutoff. Both are then selected, but only one counts as a hit.
        self.totals.today.hits = if let Selection::WithoutReplacement(hits) = selection { hits } else { selected };
    }

    fn damage(&mut self) {
        let (simd, p_crit, mut crits) = (self.context.simd, self.context.rules.p_crit, Selection::Bernoulli(0.0));
        if p_crit > 0.0 {
            self.draw_priorities(Purpose::Crit, |band, scratch| {
                candidates::in_table(simd, band, band.table.takes_damage(), scratch);
            });
            crits = self.crit_pool.selection(p_crit, self.priorities.iter().map(Priorities::len).sum());
        }
        self.apply_to_selected(crits, Band::damage);
    }

    fn infect_at_random(&mut self, cases: u64) {
        if cases > 0 {
            self.draw_priorities(Purpose::Infect, candidates::susceptible);
            self.infect_selected(Selection::WithoutReplacement(cases));
        }
    }

    fn vaccinate(&mut self, p: f64) {
        if p > 0.0 {
            self.draw_priorities(Purpose::Vaccinate, candidates::susceptible);
            self.apply_to_selected(Selection::Bernoulli(p), Band::vaccinate);
        }
    }

    /// Vaccinates the people whom a campaign chooses, and returns their number.
    fn run_campaign(&mut self, campaign: &Campaign) -> u64 {
        let Self { context, bands, scratch, .. } = self;
        let (size, day) = (context.rules.size, context.day);
        let chosen = Selector::default().choose(
            campaign,
            &candidates::Susceptible(size, Grid::new(bands)),
            day.seed,
            day.number,
        );
        for band in bands {
            scratch.with(|scratch| {
                scratch.cells.clear();
                scratch.cells.extend(
                    chosen.iter().filter(|cell| band.rows.contains(&cell.y)).map(|&cell| size.index(cell) as u32),
                );
                band.vaccinate(context, scratch);
            });
        }
        chosen.len() as u64
    }

    /// Starts a selection: each band draws a priority for each candidate that `list` puts in `scratch.cells`.
    fn draw_priorities(&mut self, purpose: Purpose, list: impl Fn(&Band, &mut Scratch<S>) + Sync) {
        self.scratch.par_zip(&self.bands, &mut self.priorities, |band, priorities, scratch| {
            list(band, scratch);
            priorities.draw(self.context.simd, self.context.day.site(purpose), scratch);
        });
    }

    /// Ends a selection: each band runs `job`, with the cell of each of its selected priorities in `scratch.cells`.
    fn apply_to_selected(&mut self, how: Selection, job: impl Fn(&mut Band, &Context<S>, &mut Scratch<S>) + Sync) {
        let cutoff = Priorities::cutoff(self.context.simd, &self.priorities, how, &self.scratch);
        self.scratch.par_zip(&mut self.bands, &self.priorities, |band, priorities, scratch| {
            priorities.list_selected(self.context.simd, cutoff, scratch);
            job(band, &self.context, scratch);
        });
    }

    /// Ends a selection by infecting the selected people, and returns how many priorities were selected.
    fn infect_selected(&mut self, selection: Selection) -> u64 {
        let (selected, infections) = (AtomicU64::new(0), AtomicU64::new(0));
        self.apply_to_selected(selection, |band, context, scratch| {
            selected.fetch_add(scratch.cells.len() as u64, Relaxed);
            infections.fetch_add(band.infect(context, scratch), Relaxed);
        });
        self.totals.today.infections += infections.into_inner();
        selected.into_inner()
    }

    fn report_day(&mut self, tally: &mut Tally) {
        let (simd, people) = (self.context.simd, self.context.rules.people);
        let without_entry = people - self.bands.iter().map(|band| band.inserted).sum::<u64>();
        let per_band = self.bands.par_iter().map(|band| band.table.count_states(simd));
        let mut counts = per_band.reduce(StateCounts::default, Add::add);
        counts.by_state[State::Susceptible as usize] += without_entry;
        counts.health += without_entry * u64::from(FULL);
        self.totals.report_day(people, counts, tally);
    }
}

impl<S: Simd> Simulation for Tuned<S> {
    fn reset(&mut self, seed: Seed, tally: &mut Tally) {
        let (rules, day) = (self.initial_rules, Day { seed, number: 0 });
        (self.context.rules, self.context.day, self.totals) = (rules, day, Totals::default());
        self.hit_pool = Pool::new(rules.pool, day, Purpose::Contact);
        self.crit_pool = Pool::new(rules.pool, day, Purpose::Crit);
        let occupied = initial_occupancy(day, &rules);
        self.bands.par_iter_mut().for_each(|band| band.reset(&occupied));
        self.infect_at_random(rules.initial_infected);
        self.report_day(tally);
    }

    fn step(&mut self, step: u64, actions: &Actions, tally: &mut Tally) {
        self.context.day.number = step;
        self.heal();
        self.move_people();
        self.infect();
        self.damage();
        self.infect_at_random(actions.infect);
        self.vaccinate(actions.vaccinate);
        tally.moved.extend(actions.campaigns.iter().map(|campaign| self.run_campaign(campaign)));
        self.report_day(tally);
    }

    fn set(&mut self, params: &Params) {
        self.context.rules = Rules::read(params);
    }

    fn paint(&self, (top, left): (usize, usize), mut window: ArrayViewMut2<'_, u8>) {
        let grid = Grid::new(&self.bands);
        let columns: Vec<_> = (left..left + window.ncols()).map(|x| grid.layout.column(x as u32)).collect();
        for (y, mut looks) in (top..).zip(window.rows_mut()) {
            let row = grid.row(y);
            looks.iter_mut().zip(&columns).for_each(|(look, &column)| *look = legend_index(row, column));
        }
    }

    fn for_each_shade(&self, visit: &mut dyn FnMut(Cell, f64)) {
        let width = self.context.rules.size.width;
        for band in &self.bands {
            for (index, &health) in band.table.health.iter().enumerate().filter(|&(_, &health)| health < FULL) {
                let number = band.cell_of(index) as usize;
                visit(Cell { y: number / width, x: number % width }, f64::from(health) / f64::from(FULL));
            }
        }
    }

    fn infect_cells(&mut self, step: u64, cells: &[(usize, usize)], counts: &mut [u64]) {
        self.context.day.number = step;
        let (grid, width) = (Grid::new(&self.bands), self.context.rules.size.width);
        let look = |y, x| legend_index(grid.row(y), grid.layout.column(x as u32));
        let susceptible: Vec<_> = cells.iter().filter(|&&(y, x)| look(y, x) == State::Susceptible as u8).collect();
        for band in &mut self.bands {
            let inside = susceptible.iter().filter(|(y, _)| band.rows.contains(y));
            let cells = inside.map(|(y, x)| (y * width + x) as u32).collect();
            self.totals.today.infections += band.infect(&self.context, &mut Scratch { cells, ..Scratch::default() });
        }
        self.totals.report_late_infections(counts);
    }

    fn log_infections(&mut self) -> bool {
        self.bands.iter_mut().for_each(|band| band.infection_log = Some(Vec::new()));
        true
    }

    fn drain_infections(&mut self, visit: &mut dyn FnMut(Cell, u32)) {
        let numbers = self.bands.iter_mut().flat_map(|band| &mut band.infection_log).flat_map(|log| log.drain(..));
        numbers.for_each(|number| visit(self.context.rules.size.cell(number.into()), 1));
    }

    fn copy(&self) -> Option<Box<dyn Simulation>> {
        Some(Box::new(Self {
            context: self.context.clone(),
            bands: self.bands.clone(),
            moves: self.bands.iter().map(|_| BandMoves::default()).collect(),
            priorities: self.bands.iter().map(|_| Priorities::default()).collect(),
            scratch: ScratchPool::new(),
            totals: self.totals.clone(),
            ..*self
        }))
    }

    fn reseed(&mut self, _: u64, seed: Seed) {
        self.context.day.seed = seed;
        let Context { day, rules, .. } = &self.context;
        for band in &mut self.bands {
            for index in 0..band.table.state.len() {
                let (cell, table) = (band.cell_of(index), &mut band.table);
                if table.state[index].is_ill() {
                    let old = Delays { incubation: table.incubation[index], damage_delay: table.damage_delay[index] };
                    let new = day.redraw_delays(rules, cell, table.state[index], table.elapsed[index], old);
                    (table.incubation[index], table.damage_delay[index]) = (new.incubation, new.damage_delay);
                }
            }
        }
    }

    fn run_outputs(&self, row: &mut Vec<Value>) {
        row.extend(self.totals.run_outputs());
    }
}
