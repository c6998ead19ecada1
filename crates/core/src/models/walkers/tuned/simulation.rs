//! The phases of a day across all bands, and the data that passes between bands.

use std::{
    ops::Add,
    sync::atomic::{AtomicU64, Ordering::Relaxed},
};

use ndarray::ArrayViewMut2;
use rayon::prelude::*;

use super::{
    super::{
        outputs::{StateCounts, Totals},
        rules::{FULL, Movement, Rules, State},
        selection::{Pool, Selection},
        stream::{Day, Delays, Purpose},
        strip_layout::StripLayout,
    },
    band_moves::BandMoves,
    candidates::{self, Susceptible},
    contacts,
    context::{Context, Scratch, ScratchPool},
    dense_moves::DenseMoves,
    grid::{Band, Grid, legend_index, rows_of},
    initial_grid::place_people,
    priorities::Priorities,
    sizing, sparse_moves,
};
use crate::{
    Actions, Cell, Params, Seed, Simulation, Tally, Value,
    campaign::{Campaign, Selector},
    vector::Simd,
};

/// `moves` and `priorities` have one entry per band. They are kept outside [`Band`] so that a job can write its own
/// entry while it reads all bands, or write its own band while it reads other entries.
pub struct Tuned<S: Simd> {
    initial_rules: Rules,
    context: Context<S>,
    bands: Vec<Band>,
    moves: Vec<BandMoves>,
    priorities: Vec<Priorities>,
    dense_moves: DenseMoves,
    scratch: ScratchPool<S>,
    hit_pool: Pool,
    crit_pool: Pool,
    totals: Totals,
}

impl<S: Simd> Tuned<S> {
    pub fn new(simd: S, rules: &Rules) -> Self {
        let (count, layout) = (sizing::bands(rules, rayon::current_num_threads()), StripLayout::new(rules.size.width));
        let bands = (0..count).into_par_iter().map(|band| Band::new(rows_of(band, count, rules.size.height), layout));
        Self::with_bands(simd, rules, bands.collect())
    }

    fn with_bands(simd: S, rules: &Rules, bands: Vec<Band>) -> Self {
        Self {
            initial_rules: *rules,
            context: Context { simd, rules: *rules, day: Day::default() },
            moves: bands.iter().map(|_| BandMoves::default()).collect(),
            priorities: bands.iter().map(|_| Priorities::default()).collect(),
            bands,
            dense_moves: DenseMoves::default(),
            scratch: ScratchPool::new(),
            hit_pool: Pool::default(),
            crit_pool: Pool::default(),
            totals: Totals::default(),
        }
    }

    /// No one is born, so a grid that is sparse stays so for the rest of the run.
    fn switch_if_sparse(&mut self) {
        let Self { context: Context { simd, rules, .. }, bands, scratch, totals, .. } = self;
        if !bands[0].is_sparse && sizing::is_sparse(rules.size, rules.people - totals.deaths()) {
            bands.par_iter_mut().for_each(|band| scratch.with(|scratch| band.make_sparse(*simd, scratch)));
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
        let Self { context, bands, moves, dense_moves, scratch, .. } = self;
        let (simd, count, grid) = (context.simd, bands.len(), Grid::new(bands));
        if bands[0].is_sparse {
            scratch.par_zip(&*bands, &mut *moves, |band, moves, scratch| {
                sparse_moves::compute(context, grid, band, &mut moves.steps, scratch);
            });
            scratch.par_zip(&mut *bands, &mut *moves, |band, moves, scratch| {
                band.apply_sparse_moves(simd, moves, scratch)
            });
        } else {
            dense_moves.compute(context, grid, moves, scratch);
            scratch.par_zip(bands.par_iter_mut().enumerate(), &mut *moves, |(own, band), moves, scratch| {
                band.apply_dense_moves(simd, moves, dense_moves.steps(own, band), scratch);
            });
        }
        bands.par_iter_mut().enumerate().for_each(|(own, band)| {
            band.receive_migrants(&moves[(own + count - 1) % count], &moves[(own + 1) % count]);
        });
    }

    fn infect(&mut self) {
        let (simd, day, grid) = (self.context.simd, self.context.day, Grid::new(&self.bands));
        self.scratch.par_zip(&self.bands, &mut self.priorities, |band, priorities, scratch| {
            contacts::list(simd, band, grid, scratch);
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
            self.draw_priorities(Purpose::Crit, 1.0, |band, scratch| {
                candidates::in_table(simd, band, band.table.takes_damage(), scratch);
            });
            crits = self.crit_pool.selection(p_crit, self.priorities.iter().map(Priorities::len).sum());
        }
        self.apply_to_selected(crits, Band::damage);
    }

    fn infect_at_random(&mut self, cases: u64) {
        if cases == 0 {
            return;
        }
        // Of a large population, it is enough to keep the priorities that have a fair chance to be among the lowest.
        let susceptible = self.count_states().by_state[State::Susceptible as usize];
        let mut share = 2.0 * cases as f64 / susceptible as f64;
        loop {
            self.draw_priorities(Purpose::Infect, share, candidates::susceptible);
            if self.priorities.iter().map(Priorities::len).sum::<usize>() as u64 >= cases.min(susceptible) {
                break;
            }
            share *= 8.0;
        }
        self.infect_selected(Selection::WithoutReplacement(cases));
    }

    fn vaccinate(&mut self, p: f64) {
        if p > 0.0 {
            self.draw_priorities(Purpose::Vaccinate, p, candidates::susceptible);
            self.apply_to_selected(Selection::Bernoulli(p), Band::vaccinate);
        }
    }

    /// Vaccinates the people whom a campaign chooses, and returns their number.
    fn run_campaign(&mut self, campaign: &Campaign) -> u64 {
        let (size, day, grid) = (self.context.rules.size, self.context.day, Grid::new(&self.bands));
        let people = Susceptible { size, grid, count: self.count_states().by_state[State::Susceptible as usize] };
        let mut chosen = Selector::default().choose(campaign, &people, day.seed, day.number);
        chosen.par_sort_unstable_by_key(|cell| cell.y);
        self.bands.par_iter_mut().for_each(|band| {
            let [first, end] = [band.rows.start, band.rows.end].map(|y| chosen.partition_point(|cell| cell.y < y));
            self.scratch.with(|scratch| {
                scratch.cells.clear();
                scratch.cells.extend(chosen[first..end].iter().map(|&cell| size.index(cell) as u32));
                band.vaccinate(&self.context, scratch);
            });
        });
        chosen.len() as u64
    }

    /// Starts a selection: each band draws a priority for each candidate that `list` puts in `scratch.cells`, and
    /// keeps those in the lowest `share` of all values.
    fn draw_priorities(&mut self, purpose: Purpose, share: f64, list: impl Fn(&Band, &mut Scratch<S>) + Sync) {
        self.scratch.par_zip(&self.bands, &mut self.priorities, |band, priorities, scratch| {
            list(band, scratch);
            priorities.draw(self.context.simd, self.context.day.site(purpose), share, scratch);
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

    fn count_states(&self) -> StateCounts {
        let (simd, people) = (self.context.simd, self.context.rules.people);
        let without_entry = people - self.bands.iter().map(|band| band.inserted).sum::<u64>();
        let per_band = self.bands.par_iter().map(|band| band.table.count_states(simd));
        let mut counts = per_band.reduce(StateCounts::default, Add::add);
        counts.by_state[State::Susceptible as usize] += without_entry;
        counts.health += without_entry * u64::from(FULL);
        counts
    }

    fn report_day(&mut self, tally: &mut Tally) {
        self.totals.report_day(self.context.rules.people, self.count_states(), tally);
    }
}

impl<S: Simd> Simulation for Tuned<S> {
    fn reset(&mut self, seed: Seed, tally: &mut Tally) {
        let (rules, day) = (self.initial_rules, Day { seed, number: 0 });
        (self.context.rules, self.context.day, self.totals) = (rules, day, Totals::default());
        self.hit_pool = Pool::new(rules.pool, day, Purpose::Contact);
        self.crit_pool = Pool::new(rules.pool, day, Purpose::Crit);
        self.bands.iter_mut().for_each(Band::reset);
        place_people(&self.context, &mut self.bands);
        self.switch_if_sparse();
        self.infect_at_random(rules.initial_infected);
        self.report_day(tally);
    }

    fn step(&mut self, step: u64, actions: &Actions, tally: &mut Tally) {
        self.context.day.number = step;
        self.switch_if_sparse();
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
            hit_pool: self.hit_pool,
            crit_pool: self.crit_pool,
            totals: self.totals.clone(),
            ..Self::with_bands(self.context.simd, &self.initial_rules, self.bands.clone())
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
