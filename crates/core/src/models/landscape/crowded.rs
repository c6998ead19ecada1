//! Hosts as counts, for few or crowded cells. The cost of a step does not depend on the number of hosts.
//!
//! The hosts of a cell that entered a state with waits in the same step form a *cohort*. A step first ends the waits
//! of a binomial share of each cohort, by the wait's discrete hazard at that age. Each rule then takes a binomial share
//! of the hosts that may try it. Nothing is drawn ahead, and a cell has no entry until one of its hosts changes state.

use super::{
    cohorts::{Cohorts, Key},
    gather::{CellValue, chance_of},
    hosts::{Context, Group, Hosts, Step, Transient},
    population::Position,
    rules::{Rules, Stage, Timing},
    stream::Purpose,
};
use crate::random::Draws;

const UNTOUCHED: u32 = u32::MAX;

pub fn memory(rules: &Rules, max_steps: u64) -> u64 {
    let ages = |stage: &Stage| {
        let random: u64 = stage.random_waits.iter().map(|wait| wait.rough_span()).sum();
        (random + u64::from(stage.longest_fixed_wait)).min(max_steps) + 1
    };
    let cohorts =
        rules.stages.iter().filter(|stage| stage.has_waits()).map(ages).sum::<u64>() * rules.source.occupied();
    let per_cell = size_of::<Patch>() + 4 * (rules.stages.len() + 3) + 32 * rules.contacts.len();
    rules.source.occupied() * per_cell as u64 + cohorts.min(rules.source.total() as u64) * Cohorts::<u32>::BYTES_EACH
}

/// A cell that has been touched.
#[derive(Clone)]
struct Patch {
    /// The cell's index among the occupied ones.
    cell: u32,
    cohorts: Cohorts<u32>,
}

#[derive(Default)]
struct Scratch {
    /// For each rule, the cells that its sources reach.
    hazards: Vec<Vec<CellValue>>,
    sums: Vec<f64>,
    /// A patch, a rule, and the hosts that the rule took there in this step.
    departures: Vec<(usize, usize, u32)>,
}

#[derive(Clone)]
pub struct Crowded {
    states: usize,
    /// For each occupied cell, its index in `patches` or [`UNTOUCHED`].
    patch_of: Vec<u32>,
    patches: Vec<Patch>,
    /// By patch and then by state.
    counts: Vec<u32>,
    scratch: Transient<Scratch>,
}

impl Crowded {
    /// The cohorts of all cells.
    pub fn cohorts(&mut self) -> impl Iterator<Item = (Key, &mut u32)> {
        self.patches.iter_mut().flat_map(|patch| patch.cohorts.iter_mut())
    }

    fn count_at(&self, context: &Context, state: usize, cell: u32) -> u32 {
        let population = context.population();
        match self.patch_of[cell as usize] {
            UNTOUCHED if state == 0 => population.at(population.occupied[cell as usize].position),
            UNTOUCHED => 0,
            patch => self.counts[patch as usize * self.states + state],
        }
    }

    fn touch(&mut self, context: &Context, cell: u32) -> usize {
        if self.patch_of[cell as usize] == UNTOUCHED {
            let hosts = self.count_at(context, 0, cell);
            self.patch_of[cell as usize] = self.patches.len() as u32;
            self.patches.push(Patch { cell, cohorts: Cohorts::default() });
            self.counts.resize(self.patches.len() * self.states, 0);
            self.enter(context, self.patches.len() - 1, 0, hosts, 0);
        }
        self.patch_of[cell as usize] as usize
    }

    fn enter(&mut self, context: &Context, patch: usize, state: usize, hosts: u32, step: u64) {
        self.counts[patch * self.states + state] += hosts;
        if context.rules.stages[state].has_waits() {
            *self.patches[patch].cohorts.entry(Key::new(state, step)) += hosts;
        }
    }

    /// The hazards of a rule with `near`, from the counts of the previous step.
    fn gather(&self, step: &Step<'_>, rule: usize, cells: &mut Vec<CellValue>, sums: &mut Vec<f64>) {
        cells.clear();
        let rate = step.transitions[rule].far;
        let Some((contact, tables)) = step.context.contact(rule).filter(|_| rate > 0.0) else { return };
        let mut draws = step.draws(Purpose::Spread(rule), 0);
        for (patch, counts) in self.patches.iter().zip(self.counts.chunks(self.states)) {
            let strength = contact.strength_of_cell(|state| counts[state], &mut draws);
            cells.extend((strength > 0.0).then_some((patch.cell, strength)));
        }
        tables.gather.hazards(step.context.population(), contact, rate, cells, sums);
    }

    /// Takes each host of a cell that may try the rule with this chance, and returns its patch and how many it took.
    fn fire(
        &mut self,
        step: &Step<'_>,
        rule: usize,
        (cell, chance): CellValue,
        draws: &mut Draws,
    ) -> Option<(usize, u32)> {
        let (context, from) = (step.context, step.transitions[rule].from);
        let present = Some(self.count_at(context, from, cell)).filter(|&hosts| hosts > 0)?;
        let taken = if context.rules.stages[from].has_waits() {
            let cohorts = &mut self.patches[self.patch_of[cell as usize] as usize].cohorts;
            cohorts.ready(from, context.rules.timings[rule], step.number).map(|hosts| take(hosts, chance, draws)).sum()
        } else {
            draws.binomial(present.into(), chance) as u32
        };
        let patch = (taken > 0).then(|| self.touch(context, cell))?;
        self.counts[patch * self.states + from] -= taken;
        Some((patch, taken))
    }
}

/// Removes each of the hosts with this chance, and returns how many that was.
#[inline]
fn take(hosts: &mut u32, chance: f64, draws: &mut Draws) -> u32 {
    let taken = draws.binomial((*hosts).into(), chance) as u32;
    *hosts -= taken;
    taken
}

impl Hosts for Crowded {
    fn new(context: &Context) -> Self {
        let (states, patch_of) = (context.rules.stages.len(), vec![UNTOUCHED; context.population().occupied.len()]);
        Self { states, patch_of, patches: Vec::new(), counts: Vec::new(), scratch: Transient::default() }
    }

    fn reset(&mut self, &Step { context, .. }: &Step<'_>) {
        self.patches.drain(..).for_each(|patch| self.patch_of[patch.cell as usize] = UNTOUCHED);
        self.counts.clear();
        if context.rules.stages[0].is_listed {
            (0..self.patch_of.len() as u32).for_each(|cell| _ = self.touch(context, cell));
        }
    }

    fn count(&self, context: &Context, state: usize, position: Position) -> u32 {
        context.population().index_of(position).map_or(0, |cell| self.count_at(context, state, cell))
    }

    fn for_each_group(&self, context: &Context, state: usize, mut visit: impl FnMut(Group)) {
        for number in 0..if state == 0 { self.patch_of.len() } else { self.patches.len() } {
            let cell = if state == 0 { number as u32 } else { self.patches[number].cell };
            let hosts = self.count_at(context, state, cell);
            if hosts > 0 {
                visit(Group { position: context.population().occupied[cell as usize].position, hosts });
            }
        }
    }

    fn transfer(&mut self, step: &Step<'_>, from: usize, to: usize, groups: &[Group], draws: &mut Draws) {
        for group in groups.iter().filter(|group| group.hosts > 0) {
            let cell = step.context.population().index_of(group.position).expect("a group's cell has hosts");
            let patch = self.touch(step.context, cell);
            let cohorts: Vec<_> = self.patches[patch].cohorts.ready(from, Timing::Always, 0).collect();
            let mut leaving: Vec<_> = cohorts.iter().map(|hosts| **hosts).collect();
            draws.choose_among(&mut leaving, group.hosts.into());
            cohorts.into_iter().zip(leaving).for_each(|(hosts, leaving)| *hosts -= leaving);
            self.counts[patch * self.states + from] -= group.hosts;
            self.enter(step.context, patch, to, group.hosts, step.number);
        }
    }

    fn apply_rules(&mut self, step: &Step<'_>, totals: &[u64], fired: &mut [u64], mut log: Option<&mut Vec<Group>>) {
        let (context, mut scratch) = (step.context, std::mem::take(&mut self.scratch.0));
        let Scratch { hazards, sums, departures } = &mut scratch;
        let rules = || (0..fired.len()).filter(|&rule| totals[step.transitions[rule].from] > 0);
        hazards.resize(fired.len(), Vec::new());
        rules().for_each(|rule| self.gather(step, rule, &mut hazards[rule], sums));
        let mut draws = step.draws(Purpose::Waits, 0);
        for patch in &mut self.patches {
            patch
                .cohorts
                .end_waits(&context.rules.stages, step.number, |hosts, chance| take(hosts, chance, &mut draws));
        }

        for rule in rules() {
            let (chances, transition) = (&mut hazards[rule], &step.transitions[rule]);
            chances.iter_mut().for_each(|(_, hazard)| *hazard = chance_of(*hazard));
            match transition.from {
                _ if transition.p == 0.0 => {}
                0 => chances.extend((0..self.patch_of.len() as u32).map(|cell| (cell, transition.p))),
                _ => chances.extend(self.patches.iter().map(|patch| (patch.cell, transition.p))),
            }
            let mut draws = step.draws(Purpose::Fire(rule), 0);
            let taken = chances.iter().filter_map(|&cell| self.fire(step, rule, cell, &mut draws));
            departures.extend(taken.map(|(patch, hosts)| (patch, rule, hosts)));
        }
        for (patch, rule, hosts) in departures.drain(..) {
            self.enter(context, patch, step.transitions[rule].to, hosts, step.number);
            fired[rule] += u64::from(hosts);
            if let Some(log) = log.as_mut().filter(|_| step.is_infection(rule)) {
                log.push(Group {
                    position: context.population().occupied[self.patches[patch].cell as usize].position,
                    hosts,
                });
            }
        }
        self.patches.iter_mut().for_each(|patch| patch.cohorts.tidy(&context.rules.stages, step.number));
        self.scratch.0 = scratch;
    }

    fn redraw_waits(&mut self, _: &Step<'_>) {}
}
