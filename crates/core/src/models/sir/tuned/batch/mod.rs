//! Small outbreaks on the dense path, computed several runs at a time.
//!
//! A dense step of a small outbreak has a few dozen words at risk, so it mostly waits for the latency of Philox and
//! for short loops. When the seeds of the next runs are known, those runs step together ([`lockstep`]) and share
//! their vectors. Each leaves a [`record`] of its infections, from which its steps are then reported.
//!
//! A record holds only counts. If anything else is asked of a run, or it goes on past the end of its record, it is
//! made again on its own up to the current step.

mod background;
mod grids;
mod history;
mod live_words;
mod lockstep;
mod record;

use history::History;
use lockstep::Lockstep;
use ndarray::{ArrayView2, ArrayViewMut2};
use record::Records;

use super::{Tuned, band::Counts, has_actions};
use crate::{
    Actions, Params, Seed, Simulation, Tally, Value, geometry::Cell, lattice::background::Background,
    models::sir::rules::Rules, vector::Simd,
};

/// A lockstep of fewer runs saves nothing.
const MIN_RUNS: usize = 4;

pub fn memory<S: Simd>(rules: &Rules) -> u64 {
    if Lockstep::<S>::supports(rules) { Lockstep::<S>::memory(rules) } else { 0 }
}

/// A run that is being reported from its record.
#[derive(Clone, Copy)]
struct Replay {
    /// The run's index in the records.
    run: usize,
    step: u64,
    counts: Counts,
}

pub struct Batched<S> {
    single: Tuned<S>,
    /// The announced seeds that have not been started, last first.
    upcoming: Vec<Seed>,
    max_steps: u64,
    lockstep: Option<Box<Lockstep<S>>>,
    records: Records,
    /// The index in the records of the run that is expected next.
    next: usize,
    replay: Option<Replay>,
    history: History,
}

impl<S: Simd> Batched<S> {
    pub fn new(single: Tuned<S>) -> Self {
        let (upcoming, records, history) = Default::default();
        Self { single, upcoming, max_steps: 0, lockstep: None, records, next: 0, replay: None, history }
    }

    /// Starts to replay the run with `seed` if it is the next announced one. This may first compute it and some more.
    fn start_replay(&mut self, seed: Seed) -> Option<Replay> {
        self.upcoming.pop_if(|next| *next == seed)?;
        if self.records.runs.get(self.next).is_none_or(|run| run.seed != seed) {
            if self.upcoming.len() + 1 < MIN_RUNS || !self.history.favors_lockstep(self.single.rules.geometry.size) {
                return None;
            }
            let lockstep =
                self.lockstep.get_or_insert_with(|| Lockstep::new(self.single.bands.simd, &self.single.rules));
            let seeds = [seed].into_iter().chain(self.upcoming.iter().rev().copied()).take(self.history.runs_ahead());
            lockstep.run(&mut self.single, seeds, self.max_steps, &mut self.records);
            self.next = 0;
        }
        let run = self.next;
        self.next += 1;
        Some(Replay { run, step: 0, counts: self.records.runs[run].initial })
    }

    /// Ends any replay, and returns the simulation with which the run goes on.
    #[inline]
    fn single(&mut self) -> &mut Tuned<S> {
        if self.replay.is_some() {
            self.end_replay();
        }
        &mut self.single
    }

    #[cold]
    #[inline(never)]
    fn end_replay(&mut self) {
        (self.single, self.replay) = (self.caught_up_copy(), None);
        self.history.mark_large();
    }

    fn caught_up_copy(&self) -> Tuned<S> {
        let mut single = self.single.clone();
        if let Some(replay) = &self.replay {
            let mut tally = Tally { counts: replay.counts.states.to_vec(), ..Tally::default() };
            single.reset(self.records.runs[replay.run].seed, &mut tally);
            (1..=replay.step).for_each(|step| single.step(step, &Actions::default(), &mut tally));
        }
        single
    }
}

impl<S: Simd> Simulation for Batched<S> {
    fn begin_batch(&mut self, seeds: &[Seed], max_steps: u64) {
        self.single.begin_batch(seeds, max_steps);
        self.upcoming.clear();
        let rules = &self.single.rules;
        if Lockstep::<S>::supports(rules) {
            // The other runs may take the sparse path.
            let one_case = [rules.geometry.size.cells() - 1, 0, 1, 0, 0];
            let has_background = rules.transmission.background(&one_case) != Background::None;
            let is_dense = |seed: &&Seed| !seed.is_unpaired() || has_background;
            self.upcoming.extend(seeds.iter().rev().filter(is_dense));
        }
        self.max_steps = max_steps;
    }

    fn reset(&mut self, seed: Seed, tally: &mut Tally) {
        self.replay = self.start_replay(seed);
        self.history.start_run();
        match &self.replay {
            Some(replay) => replay.counts.report(&self.single.rules, &self.single.rules.transmission, tally),
            None => self.single.reset(seed, tally),
        }
    }

    fn step(&mut self, step: u64, actions: &Actions, tally: &mut Tally) {
        self.history.add_step(tally.new_infections);
        let rules = &self.single.rules;
        if let Some(replay) = &mut self.replay
            && step <= self.records.runs[replay.run].last_step
            && !has_actions(actions)
        {
            replay.step = step;
            self.records.advance(rules, replay.run, step, &mut replay.counts);
            return replay.counts.report(rules, &rules.transmission, tally);
        }
        self.single().step(step, actions, tally);
    }

    fn set(&mut self, params: &Params) {
        self.single().set(params);
    }

    fn paint(&self, corner: (usize, usize), window: ArrayViewMut2<'_, u8>) {
        match self.replay {
            Some(_) => self.caught_up_copy().paint(corner, window),
            None => self.single.paint(corner, window),
        }
    }

    fn log_infections(&mut self) -> bool {
        self.upcoming.clear();
        self.single().log_infections()
    }

    fn drain_infections(&mut self, visit: &mut dyn FnMut(Cell, u32)) {
        self.single().drain_infections(visit);
    }

    fn infect_cells(&mut self, step: u64, cells: &[(usize, usize)], counts: &mut [u64]) {
        self.single().infect_cells(step, cells, counts);
    }

    fn assign(&mut self, step: u64, mask: ArrayView2<'_, bool>, state: usize, counts: &mut [u64]) -> Option<u64> {
        self.single().assign(step, mask, state, counts)
    }

    fn copy(&self) -> Option<Box<dyn Simulation>> {
        Some(Box::new(self.caught_up_copy()))
    }

    fn reseed(&mut self, step: u64, seed: Seed) {
        self.single().reseed(step, seed);
    }

    fn run_outputs(&self, row: &mut Vec<Value>) {
        match &self.replay {
            Some(replay) => row.push(self.records.runs[replay.run].has_spanned(replay.step).into()),
            None => self.single.run_outputs(row),
        }
    }
}
