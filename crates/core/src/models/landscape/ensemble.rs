//! Many runs of a single cell in step with each other, as a particle filter needs them.
//!
//! This is the step of [`crowded`](super::crowded) with a column in place of each count, so that a vector draws the
//! binomials of several runs. Each run has the same results as it would have alone.

use std::sync::Arc;

use super::{
    cohorts::{Cohorts, Count, Key},
    crowded::Crowded,
    gather::chance_of,
    hosts::Context,
    outbreak::Outbreak,
    stream::Purpose,
};
use crate::{
    Params, Seed,
    expression::Source,
    memo::map_repeating,
    model::JointSimulation,
    models::definition::run_state::RunState,
    random::draw_columns::{DrawColumns, SeedColumns},
    vector::MAX_LANES,
};

/// A number of hosts for each run, padded with zeros. It may be empty in place of all zeros.
#[derive(Clone, Default)]
struct Column(Vec<u32>);

impl Count for Column {
    fn is_zero(&self) -> bool {
        self.0.chunks(MAX_LANES).all(|chunk| chunk.iter().fold(0, |any, hosts| any | hosts) == 0)
    }

    fn add(&mut self, other: &Self) {
        self.0.resize(self.0.len().max(other.0.len()), 0);
        self.0.iter_mut().zip(&other.0).for_each(|(own, other)| *own += other);
    }
}

impl Column {
    fn subtract(&mut self, other: &Self) {
        self.0.iter_mut().zip(&other.0).for_each(|(own, other)| *own -= other);
    }

    /// Removes each host with its run's chance, and returns those that it removed.
    fn take(&mut self, chances: &Chances, draws: &mut DrawColumns<'_>) -> Self {
        let taken = Self(match *chances {
            Chances::Same(1.0..) => self.0.clone(),
            Chances::Same(chance) => draws.binomials(&self.0, |_| [chance; _]),
            Chances::ByRun(ref chances) => draws.binomials(&self.0, |chunk| chances.as_chunks().0[chunk]),
        });
        self.subtract(&taken);
        taken
    }
}

enum Chances {
    Same(f64),
    ByRun(Vec<f64>),
}

pub struct WellMixed {
    context: Arc<Context>,
    /// It holds the rules, which are the same in all runs.
    shared: RunState,
    runs: usize,
    seeds: SeedColumns,
    /// By state. None is empty.
    counts: Vec<Column>,
    cohorts: Cohorts<Column>,
    /// By rule, in the latest step. It is empty at step 0.
    fired: Vec<Column>,
}

impl WellMixed {
    /// Starts a run for each seed, with the help of a single simulation.
    pub fn new(mut single: Outbreak<Crowded>, seeds: &[Seed]) -> Self {
        let (context, columns) = (single.context().clone(), SeedColumns::new(seeds));
        let (rules, len) = (&context.rules.shared, columns.padded_len());
        let (mut counts, mut cohorts) = (vec![Column(vec![0; len]); rules.state_count()], Cohorts::<Column>::default());
        for (run, &seed) in seeds.iter().enumerate() {
            let (totals, hosts) = single.start(seed);
            counts.iter_mut().zip(totals).for_each(|(column, &total)| column.0[run] = total as u32);
            for (key, hosts) in hosts.cohorts() {
                let column = &mut cohorts.entry(key).0;
                column.resize(len, 0);
                column[run] = *hosts;
            }
        }
        Self {
            shared: RunState::new(rules),
            runs: seeds.len(),
            seeds: columns,
            counts,
            cohorts,
            fired: Vec::new(),
            context,
        }
    }

    fn chances(&self, rule: usize, step: u64) -> Chances {
        let (context, transition) = (&*self.context, &self.shared.transitions[rule]);
        let Some((contact, tables)) = context.contact(rule).filter(|_| transition.far > 0.0) else {
            return Chances::Same(transition.p);
        };
        let mut values = vec![0.0; self.seeds.padded_len()];
        if contact.dispersion.is_some() {
            let mut draws = DrawColumns::new(context.backend, &self.seeds, Purpose::Spread(rule).number(), step);
            for (run, strength) in values[..self.runs].iter_mut().enumerate() {
                *strength =
                    draws.of_run(run, |draws| contact.strength_of_cell(|state| self.counts[state].0[run], draws));
            }
        } else {
            for &(state, weight) in &contact.sources {
                values
                    .iter_mut()
                    .zip(&self.counts[state].0)
                    .for_each(|(sum, &hosts)| *sum += weight * f64::from(hosts));
            }
        }
        let (mut cells, mut sums) = (Vec::new(), Vec::new());
        map_repeating(&mut values[..self.runs], |strength| {
            cells.extend((strength > 0.0).then_some((0, strength)));
            tables.gather.hazards(context.population(), contact, transition.far, &mut cells, &mut sums);
            cells.pop().map_or(0.0, |(_, hazard)| chance_of(hazard))
        });
        Chances::ByRun(values)
    }
}

impl JointSimulation for WellMixed {
    fn step(&mut self, step: u64) {
        let (rules, transitions) = (&*self.context.rules, &self.shared.transitions);
        let chances: Vec<_> = (0..transitions.len()).map(|rule| self.chances(rule, step)).collect();
        let draws = |purpose: Purpose| DrawColumns::new(self.context.backend, &self.seeds, purpose.number(), step);
        let mut waits = draws(Purpose::Waits);
        self.cohorts.end_waits(&rules.stages, step, |hosts, chance| hosts.take(&Chances::Same(chance), &mut waits));

        self.fired.clear();
        for (rule, (transition, chances)) in transitions.iter().zip(&chances).enumerate() {
            let (present, draws, mut taken) =
                (&mut self.counts[transition.from], &mut draws(Purpose::Fire(rule)), Column::default());
            if rules.stages[transition.from].has_waits() {
                let ready = self.cohorts.ready(transition.from, rules.timings[rule], step);
                ready.for_each(|hosts| taken.add(&hosts.take(chances, draws)));
                present.subtract(&taken);
            } else {
                taken = present.take(chances, draws);
            }
            self.fired.push(taken);
        }
        for (transition, hosts) in transitions.iter().zip(&self.fired) {
            self.counts[transition.to].add(hosts);
            if rules.stages[transition.to].has_waits() {
                self.cohorts.entry(Key::new(transition.to, step)).add(hosts);
            }
        }
        self.cohorts.tidy(&rules.stages, step);
    }

    fn set(&mut self, params: &Params) {
        self.shared.set(&self.context.rules.shared, params);
    }

    fn add_tallies(&self, source: Source, sums: &mut [f64]) {
        let rules = &self.context.rules.shared;
        let mut add =
            |column: &Column| sums.iter_mut().zip(&column.0).for_each(|(sum, &hosts)| *sum += f64::from(hosts));
        match source {
            Source::Count(state) => add(&self.counts[state]),
            Source::NewInfections if self.fired.is_empty() => {
                rules.active.iter().for_each(|state| add(&self.counts[state]))
            }
            _ => {
                for ((rule, counter), fired) in rules.transitions.iter().zip(&rules.program.counters).zip(&self.fired) {
                    if source == Source::NewInfections && rules.is_infection(rule.from, rule.to)
                        || counter.map(Source::Output) == Some(source)
                    {
                        add(fired);
                    }
                }
            }
        }
    }

    fn copy_runs(&mut self, copies: &[(usize, usize, Seed)]) {
        let columns = self.counts.iter_mut().chain(self.cohorts.iter_mut().map(|(_, column)| column));
        for Column(hosts) in columns.filter(|column| !column.0.is_empty()) {
            copies.iter().for_each(|&(from, to, _)| hosts[to] = hosts[from]);
        }
        copies.iter().for_each(|&(_, to, seed)| self.seeds.set(to, seed));
    }
}
